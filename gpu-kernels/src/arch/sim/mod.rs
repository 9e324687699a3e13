//! The simulator. Each function has the meaning and the safety conditions of its twin in `ptx`.

mod atomic;
mod float;
mod memory;
mod packed;
mod sync;

pub(crate) use warpfold_sim::lane::{
    block_count, block_index, block_size as thread_count, is_running as on_device, thread_index,
    thread_index as thread_x,
};

pub(crate) use self::{float::*, memory::*, packed::*, sync::*};

/// The simulator's launches have one dimension, which this folds into three.
fn unflatten(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

pub(crate) fn thread_xyz(size: [u32; 3]) -> [u32; 3] {
    unflatten(thread_index(), size)
}

pub(crate) fn block_xyz(size: [u32; 3]) -> [u32; 3] {
    unflatten(block_index(), size)
}

pub(crate) fn lane_index() -> u32 {
    thread_index() % 32
}

macro_rules! unroll {
    ($count:expr, |$index:pat_param| $body:expr) => {
        for $index in 0..$count {
            $body
        }
    };
}

pub(crate) use unroll;

pub(crate) fn keep_loop_rolled() {}

pub(crate) use keep_loop_rolled as keep_short_loop_rolled;
