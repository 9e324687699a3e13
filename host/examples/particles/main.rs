//! A simulation step that is recorded once and replayed, with no wait between steps: move particles,
//! remove those that left the box, sort the rest by cell, and reduce their energy and bounds.

#[path = "../common/mod.rs"]
mod common;
mod jobs;

use common::{Result, open_device};

use crate::jobs::physics::{Particle, Summary};
use crate::jobs::{STEPS, record_step};

const PARTICLES: usize = 20_000;

fn main() -> Result<()> {
    let gpu = open_device()?;
    fastrand::seed(1);
    let between = |low: f32, high: f32| [(); 2].map(|()| low + (high - low) * fastrand::f32());
    let particle = |_| Particle { position: between(0.0, 0.5), velocity: between(-0.5, 0.5) };
    let mut expected: Vec<Particle> = (0..PARTICLES).map(particle).collect();
    let mut particles = gpu.upload(&expected)?;

    let mut count = gpu.upload(&[PARTICLES as u64])?;
    let (step, summary) = record_step(&gpu, &mut particles, &mut count)?;
    for _ in 0..STEPS {
        gpu.replay(&step)?;
    }

    let particles = particles.take(&count).to_vec()?;
    let Summary { energy, low, high } = summary.get()?.ok_or("no particle is left")?;
    println!("{} of {PARTICLES} particles are left after {STEPS} steps", particles.len());
    println!("energy {energy:.3}, bounds {low:.3?} to {high:.3?}");

    for _ in 0..STEPS {
        expected = expected.into_iter().map(Particle::moved).filter(Particle::is_inside).collect();
        expected.sort_by_key(Particle::cell);
    }
    assert!(particles == expected, "the particles differ");
    let plain =
        expected.into_iter().map(Summary::of).reduce(Summary::merge).ok_or("none is left")?;
    assert_eq!((low, high), (plain.low, plain.high));
    assert!((energy / plain.energy - 1.0).abs() < 1e-9, "{energy} is not {}", plain.energy);
    println!("The particles, their order and the summary match plain Rust.");
    Ok(())
}
