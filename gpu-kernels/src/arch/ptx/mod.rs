//! The GPU.

mod atomic;
mod float;
mod memory;
mod sync;
mod unroll;

pub(crate) use self::{float::*, memory::*, sync::*, unroll::*};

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
    /// This thread's index in its block.
    thread_index = "tid.x";
    /// This thread's index in its warp.
    lane_index = "laneid";
    /// This block's index in the grid.
    block_index = "ctaid.x";
    /// The number of blocks in the grid.
    block_count = "nctaid.x";
}

/// Whether this is a kernel, and not the host building a plan to learn its shape.
#[inline(always)]
pub(crate) fn on_device() -> bool {
    true
}
