//! What a stream can be asked to do.

use std::ptr::NonNull;
use std::sync::Arc;

use crate::Panic;

/// One step of a stream.
#[derive(Clone)]
pub enum Work {
    /// Runs a kernel.
    Launch(Launch),
    /// Sets every byte of a range.
    Fill {
        /// The start of the range.
        to: *mut u8,
        /// The value of each byte.
        byte: u8,
        /// The length of the range.
        bytes: usize,
    },
    /// Copies a range. Either side may be ordinary host memory.
    Copy {
        /// The start of the source.
        from: *const u8,
        /// The start of the destination.
        to: *mut u8,
        /// The length of both.
        bytes: usize,
    },
    /// Poisons an allocation and makes any later access to it an error.
    Free(NonNull<u8>),
}

// SAFETY: the pointers are only followed after `Machine::enqueue`, whose caller vouches for them on
// whichever thread runs the work.
unsafe impl Send for Work {}
// SAFETY: a shared reference gives only the pointers' values.
unsafe impl Sync for Work {}

/// A kernel with its grid.
#[derive(Clone)]
pub struct Launch {
    /// The number of blocks, at least one.
    pub blocks: u32,
    /// The threads of each block, from 1 to 1,024.
    pub threads: u32,
    /// The shared memory of each block.
    pub shared_bytes: u32,
    /// Run by every lane.
    pub kernel: Arc<dyn Fn() + Send + Sync>,
    /// Run in a lane that panicked, before its block ends as by [`abort`](crate::lane::abort).
    pub on_panic: Arc<dyn Fn(&Panic) + Send + Sync>,
}
