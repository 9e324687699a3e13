//! Tasks on logical data, under each schedule.

mod copies;
mod failures;
mod order;

use warpfold_tests::prelude::*;

pub(crate) fn cases() -> Vec<Case> {
    [copies::cases(), failures::cases(), order::cases()].into_iter().flatten().collect()
}

fn under_each_schedule(test: impl FnMut(Schedule) -> Outcome) -> Outcome {
    [Schedule::Streams, Schedule::Graph].into_iter().try_for_each(test)
}

#[gpu]
mod plans {
    pub(super) fn mix(a: u32, b: u32) -> u32 {
        a.wrapping_mul(31).wrapping_add(b)
    }

    /// Reading backwards would show it if `b` and `out` were the same memory.
    pub(super) fn combine(a: In<u32>, b: In<u32>, out: Out<u32>) -> impl Plan<Output = ()> {
        a.zip(b.rev()).map(|(a, b)| mix(a, b)).write(out)
    }

    pub(super) fn absorb(x: InOut<u32>, other: In<u32>) -> impl Plan<Output = ()> {
        let (x, out) = x.split();
        x.zip(other.rev()).map(|(a, b)| mix(a, b)).write(out)
    }

    pub(super) fn increment(x: InOut<u32>) -> impl Plan<Output = ()> {
        let (x, out) = x.split();
        x.map(|x| x + 1).write(out)
    }

    pub(super) fn copy_twice(
        x: In<u32>,
        first: Out<u32>,
        second: Out<u32>,
    ) -> impl Plan<Output = ()> {
        x.map(|x| (x, x)).write((first, second))
    }

    #[kernel]
    pub(super) fn number(block: Block, out: Global<u32>) {
        out.set(block.thread().into(), block.thread());
    }
}
