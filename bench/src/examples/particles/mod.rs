//! Moves particles, removes those that left the box, sorts the rest by cell, and sums them up.

// A link to the example's own file.
mod jobs;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpfold::Graph;
use warpfold::prelude::*;

use self::jobs::physics::{Particle, Summary};
use self::jobs::{STEPS, record_step};
use super::Example;
use crate::data::{Array, Data, Input};
use crate::sample::{Sample, random_bits};
use crate::work::Arrays;

#[repr(C)]
struct Answer {
    left: u64,
    summary: Summary,
}

const NO_ANSWER: Answer =
    Answer { left: 0, summary: Summary { energy: 0.0, low: [0.0; 2], high: [0.0; 2] } };

struct Particles {
    /// The particles and their number before the first step.
    first: (Input<Particle>, Buffer<u64>),
    particles: Buffer<Particle>,
    count: Buffer<u64>,
    step: Graph,
    summary: Pending<Option<Summary>>,
    answer: Answer,
    expected: Vec<Particle>,
}

pub(super) fn prepare(data: &Data, len: usize) -> Result<Box<dyn Example>> {
    let particle = |index: usize| {
        let [x, y, u, v] = <[f32; 4]>::random(random_bits(index as u64));
        Particle { position: [x / 2.0, y / 2.0], velocity: [u - 0.5, v - 0.5] }
    };
    let mut expected: Vec<_> = (0..len).into_par_iter().map(particle).collect();
    let gpu = &data.stream;
    let first = (data.whole_input(&expected)?, gpu.upload(&[len as u64])?);
    for _ in 0..STEPS {
        expected =
            expected.into_par_iter().map(Particle::moved).filter(Particle::is_inside).collect();
        expected.par_sort_by_key(Particle::cell);
    }

    let (mut particles, mut count) = (gpu.zeros(len)?, gpu.zeros(1)?);
    let (step, summary) = record_step(gpu, &mut particles, &mut count)?;
    Ok(Box::new(Particles { first, particles, count, step, summary, answer: NO_ANSWER, expected }))
}

impl Example for Particles {
    fn arrays(&mut self) -> Arrays {
        let output = Array::single(self.particles.as_device_ptr());
        Arrays::new(&self.first.0, output, &raw mut self.answer as u64, self.particles.len())
    }

    fn run(&mut self, gpu: &Stream) -> Result<()> {
        gpu.copy(self.first.0.at(0), &mut self.particles)?;
        gpu.copy(&self.first.1, &mut self.count)?;
        (0..STEPS).try_for_each(|_| gpu.replay(&self.step))?;
        let summary = self.summary.get()?.context("none is left")?;
        self.answer = Answer { left: self.count.to_vec()?[0], summary };
        Ok(())
    }

    fn clear(&mut self, gpu: &Stream) -> Result<()> {
        self.answer = NO_ANSWER;
        Ok(gpu.copy(&gpu.zeros(self.particles.len())?, &mut self.particles)?)
    }

    fn check(&self) -> Result<()> {
        let (Answer { left, summary }, expected) = (&self.answer, &self.expected);
        ensure!(*left == expected.len() as u64, "{left} are left, not {}", expected.len());
        ensure!(
            self.particles.slice(..expected.len()).to_vec()? == *expected,
            "the particles differ"
        );
        let plain = expected.par_iter().copied().map(Summary::of).reduce_with(Summary::merge);
        let plain = plain.context("none is left")?;
        ensure!((summary.low, summary.high) == (plain.low, plain.high), "the bounds differ");
        ensure!((summary.energy / plain.energy - 1.0).abs() < 1e-9, "the energy differs");
        Ok(())
    }
}
