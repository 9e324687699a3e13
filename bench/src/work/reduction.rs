//! Work that gives one value.

use anyhow::{Context, Result, ensure};
use warpfold::Job;
use warpfold::kernels::op::Item;
use warpfold::prelude::*;

use super::{Arrays, Inputs, Place, Queue, Work};
use crate::data::{Array, Data};
use crate::sample::Sample;

/// A reduction's result as an index, which is zero if it has none, and a value.
pub(crate) trait Outcome: Item {
    type Value: Sample;
    const HAS_INDEX: bool = false;

    fn parts(self) -> Option<(u64, Self::Value)>;

    fn write<'a>(
        job: Job<'a, Self>,
        to: &'a mut (Buffer<u64>, Buffer<Self::Value>),
    ) -> Job<'a, Self>;
}

impl<T: Sample> Outcome for T {
    type Value = T;

    fn parts(self) -> Option<(u64, T)> {
        Some((0, self))
    }

    fn write<'a>(job: Job<'a, Self>, to: &'a mut (Buffer<u64>, Buffer<T>)) -> Job<'a, Self> {
        job.write_to(&mut to.1)
    }
}

impl<T: Sample> Outcome for Option<T> {
    type Value = T;

    fn parts(self) -> Option<(u64, T)> {
        Some((0, self?))
    }

    fn write<'a>(job: Job<'a, Self>, to: &'a mut (Buffer<u64>, Buffer<T>)) -> Job<'a, Self> {
        job.write_to(&mut to.1)
    }
}

impl<T: Sample> Outcome for Option<(u64, T)> {
    type Value = T;
    const HAS_INDEX: bool = true;

    fn parts(self) -> Self {
        self
    }

    fn write<'a>(job: Job<'a, Self>, to: &'a mut (Buffer<u64>, Buffer<T>)) -> Job<'a, Self> {
        job.write_to((&mut to.0, &mut to.1))
    }
}

struct Reduction<I, O: Outcome> {
    n: usize,
    inputs: I,
    job: fn(&I, u64) -> Job<'_, O>,
    expected: (u64, O::Value),
    on_device: (Buffer<u64>, Buffer<O::Value>),
    on_host: (u64, O::Value),
}

/// Work whose `job` gives one value, which is `expected` for the checked call.
pub(crate) fn reduction<I: Inputs, O: Outcome>(
    data: &Data,
    inputs: I,
    job: fn(&I, u64) -> Job<'_, O>,
    expected: O,
) -> Result<Box<dyn Work>> {
    Ok(Box::new(Reduction {
        n: data.n,
        inputs,
        job,
        expected: expected.parts().context("the reference has no result")?,
        on_device: (data.stream.zeros(1)?, data.stream.zeros(1)?),
        on_host: (0, Sample::ZERO),
    }))
}

impl<I: Inputs, O: Outcome> Work for Reduction<I, O> {
    fn arrays(&mut self, place: Place) -> Arrays {
        let (index, value) = match place {
            Place::Device => (self.on_device.0.as_device_ptr(), self.on_device.1.as_device_ptr()),
            Place::Host => (&raw mut self.on_host.0 as u64, &raw mut self.on_host.1 as u64),
        };
        Arrays::new(&self.inputs, Array::single(value), index, self.n)
    }

    fn submit(&mut self, queue: Queue, call: u64) -> warpfold::Result<()> {
        queue.run(O::write((self.job)(&self.inputs, call), &mut self.on_device))
    }

    fn finish(&mut self, stream: &Stream, call: u64) -> Result<()> {
        let outcome = stream.run((self.job)(&self.inputs, call))?.get()?;
        self.on_host = outcome.parts().context("no result")?;
        Ok(())
    }

    fn clear(&mut self, _: &Stream) -> Result<()> {
        // A narrow sum can wrap to zero.
        let zero = O::Value::ZERO;
        let wrong = if zero.matches(self.expected.1) { Sample::random(1) } else { zero };
        self.on_host = (if O::HAS_INDEX { u64::MAX } else { 0 }, wrong);
        self.on_device.0.copy_from(&[self.on_host.0])?;
        Ok(self.on_device.1.copy_from(&[self.on_host.1])?)
    }

    fn check(&self, place: Place) -> Result<()> {
        let expected = self.expected;
        let found = match place {
            Place::Device => (self.on_device.0.to_vec()?[0], self.on_device.1.to_vec()?[0]),
            // Thrust's `max_element` gives no value.
            Place::Host if O::HAS_INDEX => (self.on_host.0, expected.1),
            Place::Host => self.on_host,
        };
        let is_right = found.0 == expected.0 && found.1.matches(expected.1);
        ensure!(is_right, "(index, value) is {found:?}, and should be {expected:?}");
        Ok(())
    }
}
