//! The jobs of one step. The benchmark times them too.

use warpfold::prelude::*;
use warpfold::{Graph, Result};

use self::physics::{Particle, Summary};

pub(crate) const STEPS: usize = 20;

#[gpu]
pub(crate) mod physics {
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

/// `count` carries the number of particles from one replay to the next.
pub(crate) fn record_step(
    gpu: &Stream,
    particles: &mut Buffer<Particle>,
    count: &mut Buffer<u64>,
) -> Result<(Graph, Pending<Option<Summary>>)> {
    let mut left = gpu.zeros(1)?;
    gpu.record(|step| {
        step.run(physics::advance(particles.take_mut(&*count)).write_to(&mut left))?;
        step.copy(&left, &mut *count)?;
        step.run(physics::sort_by_cell(particles.take_mut(&*count)))?;
        step.run(physics::summarize(particles.take(&*count)))
    })
}
