//! A simulation step that is recorded once and replayed, with no wait between steps: move particles,
//! remove those that left the box, sort the rest by cell, and reduce their energy and bounds.

mod common;

use common::{Result, open_device};
use warpfold::prelude::*;

use crate::physics::{Particle, Summary};

#[gpu]
mod physics {
    const TIME_STEP: f32 = 0.02;
    const GRAVITY: f32 = -1.0;
    /// The cells along each side of the unit box.
    const SIDE: u16 = 64;

    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    pub(crate) struct Particle {
        pub(crate) position: [f32; 2],
        pub(crate) velocity: [f32; 2],
    }

    impl Particle {
        pub(crate) fn moved(self) -> Self {
            let Self { position: [x, y], velocity: [u, v] } = self;
            let v = v + GRAVITY * TIME_STEP;
            Self { position: [x + u * TIME_STEP, y + v * TIME_STEP], velocity: [u, v] }
        }

        pub(crate) fn is_inside(&self) -> bool {
            self.position.iter().all(|at| (0.0..1.0).contains(at))
        }

        pub(crate) fn cell(&self) -> u16 {
            let [x, y] = self.position;
            (y * f32::from(SIDE)) as u16 * SIDE + (x * f32::from(SIDE)) as u16
        }
    }

    /// The kinetic energy and the bounding box of some particles.
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub(crate) struct Summary {
        pub(crate) energy: f64,
        pub(crate) low: [f32; 2],
        pub(crate) high: [f32; 2],
    }

    impl Summary {
        pub(crate) fn of(Particle { position, velocity: [u, v] }: Particle) -> Self {
            Self { energy: f64::from(u * u + v * v) / 2.0, low: position, high: position }
        }

        pub(crate) fn merge(self, other: Self) -> Self {
            Self {
                energy: self.energy + other.energy,
                low: [self.low[0].min(other.low[0]), self.low[1].min(other.low[1])],
                high: [self.high[0].max(other.high[0]), self.high[1].max(other.high[1])],
            }
        }
    }

    /// Moves and removes in one pass, and gives the number that are left.
    pub(crate) fn advance(particles: InOut<Particle>) -> impl Plan<Output = u64> {
        let (particles, left) = particles.split();
        particles.map(Particle::moved).filter(Particle::is_inside).write(left)
    }

    pub(crate) fn sort_by_cell(particles: InOut<Particle>) -> impl Plan<Output = ()> {
        particles.sort_by_key(Particle::cell)
    }

    pub(crate) fn summarize(particles: In<Particle>) -> impl Plan<Output = Option<Summary>> {
        particles.map(Summary::of).reduce(Summary::merge)
    }
}

const PARTICLES: usize = 20_000;
const STEPS: usize = 20;

fn main() -> Result<()> {
    let gpu = open_device()?;
    fastrand::seed(1);
    let between = |low: f32, high: f32| [(); 2].map(|()| low + (high - low) * fastrand::f32());
    let particle = |_| Particle { position: between(0.0, 0.5), velocity: between(-0.5, 0.5) };
    let mut expected: Vec<Particle> = (0..PARTICLES).map(particle).collect();
    let mut particles = gpu.upload(&expected)?;

    // `count` carries the number of particles from one replay to the next.
    let (mut count, mut left) = (gpu.upload(&[PARTICLES as u64])?, gpu.zeros(1)?);
    let (step, summary) = gpu.record(|step| {
        step.run(physics::advance(particles.take_mut(&count)).write_to(&mut left))?;
        step.copy(&left, &mut count)?;
        step.run(physics::sort_by_cell(particles.take_mut(&count)))?;
        step.run(physics::summarize(particles.take(&count)))
    })?;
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
