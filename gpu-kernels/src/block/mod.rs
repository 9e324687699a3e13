//! Collectives of the threads of a block.

mod exchange;
mod rake;
mod reduce;
mod scan;
mod shared;
mod storage;
pub(crate) mod tile;

pub use self::exchange::Exchange;
pub(crate) use self::shared::Array;
pub use self::shared::{Layout, Shared};
pub use self::storage::Storage;
use crate::arch;
use crate::op::{Garbage, Item};
use crate::warp::{LANES, Warp};

/// One thread's handle on its block, of 1 to 1,024 threads in one to three dimensions.
///
/// All threads make the same calls in the same order. Operators need only be associative, and see
/// only real operands, in thread order.
///
/// Where each thread has `N` items, they are *blocked* if thread `t` has items `t * N..(t + 1) * N`
/// of the tile, and *striped* if it has items `t`, `t + threads`, and so on.
///
/// ```
/// use warpfold_kernels::block::{Block, Storage};
///
/// /// How far this thread's value is from the block's mean.
/// fn deviation(block: Block, storage: &mut Storage<f32>, value: f32) -> f32 {
///     value - block.reduce(storage, value, |a, b| a + b) / block.threads() as f32
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Block {
    thread: u32,
    threads: u32,
}

impl Block {
    /// The calling thread's block. A `#[kernel]` takes it as a parameter instead.
    ///
    /// # Safety
    ///
    /// The caller is a thread of a kernel. All threads of the block make the same calls on this
    /// handle, and all lanes of each [`Warp`] that comes from it make the same calls on that.
    #[inline(always)]
    pub unsafe fn current() -> Self {
        Self { thread: arch::thread_index(), threads: arch::thread_count() }
    }

    /// # Safety
    ///
    /// As for [`current`](Self::current), in a block of one dimension and this size.
    #[inline(always)]
    pub(crate) unsafe fn along_x(threads: u32) -> Self {
        Self { thread: arch::thread_x(), threads }
    }

    /// The same block, whose size the compiler now knows. That makes its collectives faster.
    ///
    /// # Panics
    ///
    /// If it has another size.
    #[inline(always)]
    #[track_caller]
    pub fn of_size(self, threads: u32) -> Self {
        assert!(self.threads == threads, "the kernel was launched with another block size");
        Self { threads, ..self }
    }

    /// The number of threads.
    #[inline(always)]
    pub fn threads(self) -> u32 {
        self.threads
    }

    /// This thread's index, counting along x, then y, then z.
    #[inline(always)]
    pub fn thread(self) -> u32 {
        self.thread
    }

    /// The number of warps. The last may be partial.
    #[inline(always)]
    pub fn warps(self) -> u32 {
        self.threads.div_ceil(LANES)
    }

    /// The index of this thread's warp.
    #[inline(always)]
    pub fn warp_index(self) -> u32 {
        self.thread / LANES
    }

    /// This thread's warp.
    #[inline(always)]
    pub fn warp(self) -> Warp {
        let lanes = if self.threads.is_multiple_of(LANES) {
            LANES
        } else {
            LANES.min(self.threads - self.warp_index() * LANES)
        };
        // SAFETY: the promise of `current`.
        unsafe { Warp::new(self.thread % LANES, lanes) }
    }

    /// Waits for the block, and makes each thread's stores visible to the others.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        // SAFETY: the promise of `current`.
        unsafe { arch::barrier() }
    }

    /// A [`sync`](Self::sync) that also counts the threads whose predicate is true.
    #[inline(always)]
    #[track_caller]
    pub fn count(self, predicate: bool) -> u32 {
        // SAFETY: the promise of `current`.
        unsafe { arch::barrier_count(predicate) }
    }

    /// A [`sync`](Self::sync) at which the whole block exits if any thread has.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn sync_or_exit(self) {
        if self.count(true) != self.threads {
            arch::exit();
        }
    }

    /// The barrier between writing `T`s to shared memory and reading other threads'. If one of them
    /// has exited, any bits are a `T` or the whole block exits too.
    #[inline(always)]
    #[track_caller]
    fn sync_to_read<T: Item>(self) {
        if const { matches!(T::GARBAGE, Garbage::Valid) } {
            self.sync()
        } else {
            self.sync_or_exit()
        }
    }

    /// The same block, for a `zero` that the compilers cannot know. What they derive from the thread's
    /// index is then computed again, and not kept in registers.
    #[inline(always)]
    pub(crate) fn moved_by(self, zero: u32) -> Self {
        Self { thread: self.thread + zero, ..self }
    }
}
