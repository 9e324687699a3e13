//! The GPU.
//!
//! rustc's back end names an architecture `sm_*`. rust-cuda's names it `compute_*`, with all the
//! older ones, so `compute_75` means that back end and its LLVM 7.

mod atomic;
mod float;
mod memory;
mod packed;
mod sync;
mod unroll;

pub(crate) use self::{float::*, memory::*, packed::*, sync::*, unroll::*};

macro_rules! special_registers {
    ($($(#[$doc:meta])* $name:ident = $register:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub(crate) fn $name() -> u32 {
            unsafe extern "C" {
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register)]
                safe fn read() -> u32;
            }
            read()
        }
    )*};
}

special_registers! {
    /// This thread's index in a block of one dimension.
    thread_x = "tid.x";
    thread_y = "tid.y";
    thread_z = "tid.z";
    threads_x = "ntid.x";
    threads_y = "ntid.y";
    threads_z = "ntid.z";
    /// This thread's index in its warp.
    lane_index = "laneid";
    /// This block's index in a grid of one dimension.
    block_index = "ctaid.x";
    block_y = "ctaid.y";
    block_z = "ctaid.z";
    /// The number of blocks in a grid of one dimension.
    block_count = "nctaid.x";
}

/// This thread's index in its block, counting along x, then y, then z.
#[inline(always)]
pub(crate) fn thread_index() -> u32 {
    thread_x() + threads_x() * (thread_y() + threads_y() * thread_z())
}

/// The number of threads in the block.
#[inline(always)]
pub(crate) fn thread_count() -> u32 {
    threads_x() * threads_y() * threads_z()
}

/// This thread's position in a block of the given size.
#[inline(always)]
pub(crate) fn thread_xyz(_size: [u32; 3]) -> [u32; 3] {
    [thread_x(), thread_y(), thread_z()]
}

/// This block's position in a grid of the given size.
#[inline(always)]
pub(crate) fn block_xyz(_size: [u32; 3]) -> [u32; 3] {
    [block_index(), block_y(), block_z()]
}

/// Whether this is a kernel, and not the host building a plan to learn its shape.
#[inline(always)]
pub(crate) fn on_device() -> bool {
    true
}
