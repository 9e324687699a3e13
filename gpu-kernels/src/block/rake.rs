//! Combines one value a thread through shared memory: each lane of the first warp *rakes* a run of
//! them.
//!
//! Shuffles cost every warp five steps. Here only one warp shuffles, and the others each store once
//! and load once or twice.

use core::mem::MaybeUninit;

use super::scan::Prefixes;
use super::tile::{Part, Place, Run, Tile};
use super::{Array, Block, Layout};
use crate::arch::{self, unroll};
use crate::op::Item;
use crate::thread;
use crate::warp::LANES;

/// The most values that a lane moves at once.
const CHUNK: usize = 4;

/// Larger values would take too much shared memory.
const MAX_BYTES: usize = 16;

/// One row of shared memory's banks.
const ROW_BYTES: usize = 128;

/// A slot for each thread, and one for each run.
///
/// It can be used again at once: outside the two barriers of a call, the runs' slots are only read,
/// and a scan ends by waiting for all threads that could next write the slots that it has read.
#[derive(Clone, Copy)]
pub(super) struct Rake<T> {
    values: Array<u8>,
    runs: Array<T>,
}

impl<T: Item> Rake<T> {
    /// A gap after each row, or each run if that is longer, keeps threads and runs from colliding.
    const ROW_LEN: u32 = (ROW_BYTES / size_of::<T>().next_power_of_two()) as u32;

    const IS_LARGE: bool = size_of::<T>() > 8;

    /// Places the memory, if values of this size are worth it.
    ///
    /// # Safety
    ///
    /// As for [`Storage::new`](super::Storage::new).
    #[inline(always)]
    pub(super) const unsafe fn new(layout: &mut Layout, threads: u32) -> Option<Self> {
        if size_of::<T>() > MAX_BYTES {
            return None;
        }
        let bytes = threads * size_of::<T>() as u32 + threads / Self::ROW_LEN * 16;
        Some(Self { runs: layout.array(LANES), values: layout.array(bytes) })
    }

    /// Whether the block's values make runs of whole chunks, with no gap inside.
    #[inline(always)]
    pub(super) fn suits(block: Block) -> bool {
        block.threads().is_power_of_two() && block.warps() >= CHUNK as u32
    }

    /// The runs of a reduction. For large values, shuffles cost as much as the loads: a small block
    /// saves a step with half as many, and the largest halves its long runs for two warps to rake.
    #[inline(always)]
    fn reduced_runs(block: Block) -> u32 {
        match block.warps() {
            4 if Self::IS_LARGE => LANES / 2,
            LANES if Self::IS_LARGE => 2 * LANES,
            _ => LANES,
        }
    }

    /// Combines the values of all threads.
    #[inline(always)]
    pub(super) fn reduce(self, block: Block, value: T, op: impl Fn(T, T) -> T) -> T {
        let (warp, runs) = (block.warp(), Self::reduced_runs(block));
        // Two lanes that read one run cost no more than one, and keep the warp together.
        let (len, lanes_per_run) = (block.threads() / runs, LANES.div_ceil(runs));
        // SAFETY: see the type.
        unsafe {
            self.tile(len).place(block.thread()).set([value]);
            block.sync_to_read::<T>();
            if block.thread() < runs * lanes_per_run {
                let mut total = self.rake::<false>(block.thread() / lanes_per_run, len, &op);
                unroll!(LANES.ilog2() as usize, |step| if 1 << step >= lanes_per_run {
                    let right = warp.shuffle_xor(total, 1 << step);
                    if warp.lane().is_multiple_of(2 << step) {
                        total = op(total, right);
                    }
                });
                if warp.lane() == 0 {
                    self.runs.set(block.warp_index(), total);
                }
            }
            block.sync_to_read::<T>();
            if runs > LANES { op(self.runs.get(0), self.runs.get(1)) } else { self.runs.get(0) }
        }
    }

    /// Scans the values of all threads.
    #[inline(always)]
    pub(super) fn scan(self, block: Block, value: T, op: impl Fn(T, T) -> T) -> Prefixes<T> {
        let (thread, len) = (block.thread(), block.warps());
        let (run, is_first) = (thread / len, thread.is_multiple_of(len));
        let [lower, own] =
            [thread - u32::from(!is_first), thread].map(|at| self.tile(len).place(at));
        // SAFETY: see the type. A run lies within one warp.
        let ([lower], [own], before_run, total) = unsafe {
            own.set([value]);
            block.sync_to_read::<T>();
            if block.warp_index() == 0 {
                let total = self.rake::<true>(thread, len, &op);
                self.runs.set(thread, block.warp().inclusive_scan(total, &op));
            }
            block.sync_to_read::<T>();
            (lower.get(), own.get(), self.runs.get(run.saturating_sub(1)), self.runs.get(LANES - 1))
        };
        // A reduction with other runs has other slots.
        if Self::reduced_runs(block) != LANES {
            block.sync()
        } else {
            block.warp().sync()
        }
        let in_block = |in_run| if run > 0 { op(before_run, in_run) } else { in_run };
        let before = if is_first { before_run } else { in_block(lower) };
        Prefixes { before, through: in_block(own), total }
    }

    /// Combines the `len` values of a run. If it `SCANS`, it also scans them in place.
    #[inline(always)]
    fn rake<const SCANS: bool>(self, run: u32, len: u32, op: impl Fn(T, T) -> T) -> T {
        let run = self.tile(len).run(Part { start: run * len, end: (run + 1) * len });
        // Unrolled, a long run that is scanned is loaded all at once, and its registers cost occupancy.
        if const { Self::IS_LARGE } {
            Self::fold::<SCANS, 2>(run, len, SCANS && len > 8, &op)
        } else {
            Self::fold::<SCANS, CHUNK>(run, len, SCANS && len > 16, &op)
        }
    }

    /// Combines the `len` values of this lane's run, `N` at a time.
    #[inline(always)]
    fn fold<const SCANS: bool, const N: usize>(
        run: Run<T, CHUNK>,
        len: u32,
        stays_rolled: bool,
        op: impl Fn(T, T) -> T,
    ) -> T {
        let mut total = Self::extend::<SCANS, N>(None, run.place(0), &op);
        // LLVM unrolls any short loop whose length it knows.
        let len = if stays_rolled { arch::freeze(MaybeUninit::new(len)) } else { len };
        let mut done = N as u32;
        while done < len {
            if stays_rolled {
                arch::keep_loop_rolled();
            }
            total = Self::extend::<SCANS, N>(Some(total), run.place(done), &op);
            done += N as u32;
        }
        total
    }

    /// Combines some values of this lane's run with those `before` them.
    #[inline(always)]
    fn extend<const SCANS: bool, const N: usize>(
        before: Option<T>,
        slots: Place<[T; N]>,
        op: impl Fn(T, T) -> T,
    ) -> T {
        // SAFETY: between the barriers, a run is its lane's alone.
        let scanned = thread::inclusive_scan(before, unsafe { slots.get() }, op);
        if SCANS {
            // SAFETY: as above.
            unsafe { slots.set(scanned) }
        }
        scanned[N - 1]
    }

    #[inline(always)]
    fn tile(self, run_len: u32) -> Tile<T, CHUNK> {
        Tile::new(self.values, run_len.max(Self::ROW_LEN).ilog2())
    }
}
