//! Kernels written with `#[kernel]`, and the collectives that they call.
//!
//! Block sizes and lane counts are arguments, so that a few kernels cover them all.

mod block;
mod collectives;
mod launches;
mod nested;
mod thread;
mod tiles;
mod warp;

use warpfold_tests::prelude::*;

pub(crate) fn cases() -> Vec<Case> {
    let topics = [
        block::cases(),
        warp::cases(),
        launches::cases(),
        nested::cases(),
        thread::cases(),
        tiles::cases(),
    ];
    topics.into_iter().flatten().collect()
}

/// Single blocks around each size at which a collective changes its way, in one to three dimensions.
fn blocks() -> impl Iterator<Item = (Geometry, usize)> {
    let lines = [1, 2, 31, 32, 33, 48, 64, 65, 128, 129, 160, 256, 288, 384, 512, 545, 1023, 1024];
    let boxes = [[5, 7, 1], [1, 96, 1], [16, 16, 1], [3, 5, 11], [1, 2, 64], [8, 16, 8]];
    lines.map(|x| [x, 1, 1]).into_iter().chain(boxes).map(one_block)
}

/// The launch, and its number of threads.
fn one_block(size: [u32; 3]) -> (Geometry, usize) {
    let geometry = Geometry::new(1, size);
    (geometry, geometry.threads() as usize)
}

/// Random flags, of which none, few, half, most or all are set.
fn flags(len: usize) -> Vec<bool> {
    let share = [0.0, 0.03, 0.2, 0.5, 0.97, 1.0][fastrand::usize(..6)];
    (0..len).map(|_| fastrand::f32() < share).collect()
}
