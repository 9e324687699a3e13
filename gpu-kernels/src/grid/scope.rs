//! Who runs a plan inside a hand-written kernel: one thread, or a block.

use crate::block::{Array, Block, Layout, Storage};
use crate::op::Item;
use crate::warp::LANES;

/// What [`run_by`](super::Plan::run_by) gives every thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Done<O> {
    /// The plan's result.
    pub result: O,
    /// The number of items that it took from its source.
    pub items: u64,
}

/// The threads that run a plan inside a kernel: [`Block::alone`] or [`Block::together`].
///
/// # Safety
///
/// Each rank below the size is one thread's, and all of them make the same calls.
pub unsafe trait Scope {
    #[doc(hidden)]
    type Team<A: Item>: Team<A>;

    #[doc(hidden)]
    fn team<A: Item>(self) -> Self::Team<A>;
}

/// A scope at work on partial results of type `A`.
#[doc(hidden)]
pub trait Team<A> {
    fn rank_and_size(&self) -> (u32, u32);

    /// See [`Block::exclusive_scan_some`].
    fn scan(&mut self, value: Option<A>, op: impl Fn(A, A) -> A) -> (Option<A>, Option<A>);

    /// Whether any thread has failed. It also shows each thread what the others wrote.
    fn finish(self, failed: bool) -> bool;
}

/// One thread. See [`Block::alone`].
pub struct Alone(());

// SAFETY: one thread.
unsafe impl Scope for Alone {
    type Team<A: Item> = Self;

    #[inline(always)]
    fn team<A: Item>(self) -> Self {
        self
    }
}

impl<A> Team<A> for Alone {
    #[inline(always)]
    fn rank_and_size(&self) -> (u32, u32) {
        (0, 1)
    }

    #[inline(always)]
    fn scan(&mut self, value: Option<A>, _: impl Fn(A, A) -> A) -> (Option<A>, Option<A>) {
        (None, value)
    }

    #[inline(always)]
    fn finish(self, failed: bool) -> bool {
        failed
    }
}

/// The shared memory in which a block runs plans, whose partial results take up to `BYTES` bytes.
pub struct Workspace<const BYTES: usize = 32>(Array<u8>);

impl<const BYTES: usize> Workspace<BYTES> {
    /// With room for the tag of an `Option`, however it is aligned.
    const SLOT_BYTES: usize = 2 * BYTES;

    /// Places the memory.
    ///
    /// # Safety
    ///
    /// As for [`Storage::new`].
    #[inline(always)]
    pub const unsafe fn new(layout: &mut Layout, threads: u32) -> Self {
        let half = threads.div_ceil(LANES) * Self::SLOT_BYTES as u32;
        Self(layout.array(2 * half.next_multiple_of(16)))
    }
}

/// A whole block. See [`Block::together`].
pub struct Together<'w, const BYTES: usize>(Block, &'w mut Workspace<BYTES>);

// SAFETY: the promise of `Block::current`.
unsafe impl<const BYTES: usize> Scope for Together<'_, BYTES> {
    type Team<A: Item> = (Block, Storage<A>);

    #[inline(always)]
    fn team<A: Item>(self) -> (Block, Storage<A>) {
        const {
            let fits = size_of::<Option<A>>() <= Workspace::<BYTES>::SLOT_BYTES;
            assert!(fits, "the plan's partial results need a larger `Workspace<BYTES>`");
        }
        // SAFETY: it fits, and the workspace's last use ended in a barrier.
        (self.0, unsafe { Storage::within(self.1.0) })
    }
}

impl<A: Item> Team<A> for (Block, Storage<A>) {
    #[inline(always)]
    fn rank_and_size(&self) -> (u32, u32) {
        (self.0.thread(), self.0.threads())
    }

    #[inline(always)]
    fn scan(&mut self, value: Option<A>, op: impl Fn(A, A) -> A) -> (Option<A>, Option<A>) {
        self.0.exclusive_scan_some(&mut self.1, value, op)
    }

    #[inline(always)]
    fn finish(self, failed: bool) -> bool {
        self.0.count(failed) != 0
    }
}

impl Block {
    /// This thread, as the scope of a plan. The block's other threads need do nothing.
    #[inline(always)]
    pub fn alone(self) -> Alone {
        Alone(())
    }

    /// The whole block, as the scope of a plan that each thread builds alike. It ends in a
    /// [`sync`](Self::sync).
    #[inline(always)]
    pub fn together<const BYTES: usize>(
        self,
        workspace: &mut Workspace<BYTES>,
    ) -> Together<'_, BYTES> {
        Together(self, workspace)
    }
}
