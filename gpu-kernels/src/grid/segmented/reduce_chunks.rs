//! Reduces segments of one length, here called *rows*.
//!
//! A warp stages several short rows in shared memory, and its lanes fold them there. A long row is
//! reduced as a whole input is, by as many warps and blocks as it has work for.

use super::team::{RESIDENT_WARPS, Team};
use crate::arch;
use crate::block::tile::{Part, Tile};
use crate::block::{Array, Block, Layout};
use crate::fault::{Fault, or_raise};
use crate::grid::mailbox::Mailbox;
use crate::grid::staging::stage;
use crate::grid::tuning::{self, with_sizes};
use crate::grid::{Grid, Plan, Reduce, Resources, Shape};
use crate::iter::{Pure, Sink};
use crate::op::{Item, Reducer, check_size};
use crate::warp::LANES;

const MAX_WARPS: usize = 4;
/// The part of a warp's staged rows that is one lane's has at most these bytes.
const RUN_BYTES: usize = 128;
/// A row is cut further only if each block is left with this many batches a warp.
const BATCHES_A_WARP: u64 = 4;

/// The plan of a reduction of [chunks](crate::plan::Segmenting::chunks).
pub(crate) struct ReduceChunks<S, R, K> {
    pub(crate) reduce: Reduce<S, R>,
    pub(crate) row_len: u64,
    pub(crate) sink: K,
}

/// The source as rows, of which the last can be shorter.
#[derive(Clone, Copy)]
struct Matrix {
    items: u64,
    rows: u64,
    row_len: u64,
}

/// How rows are shared out.
#[derive(Clone, Copy)]
enum Split {
    /// Each warp takes so many.
    Short { rows: u32 },
    /// Each is taken by so many warps, a power of two, of each of so many blocks.
    Long { warps: u32, blocks: u32 },
}

impl<T: Item, S: Pure<Item = T>, R: Reducer<T>, K: Sink<R::Output>> ReduceChunks<S, R, K> {
    const WARPS: u32 = tuning::min(MAX_WARPS, tuning::how_many(size_of::<T>(), 1024)) as u32;
    const THREADS: u32 = Self::WARPS * LANES;
    const CHUNK_LEN: usize = tuning::chunk_len(S::FOOTPRINT.staging::<T>());
    const RUN_CHUNKS: usize = tuning::how_many(Self::CHUNK_LEN * size_of::<T>(), RUN_BYTES);
    const RUN_LEN: u32 = (Self::CHUNK_LEN * Self::RUN_CHUNKS) as u32;
    const STAGED_LEN: u32 = LANES * Self::RUN_LEN;
    const STAGED_BYTES: u32 = LANES * (Self::RUN_LEN * size_of::<T>() as u32 + 16);

    /// Each warp's total, and its staged rows.
    const SHARED: (Array<Option<R::Acc>>, Array<u8>, Layout) = {
        check_size::<T>();
        check_size::<R::Acc>();
        let (_, mut layout) = Grid::shared_header();
        (layout.array(2 * Self::WARPS), layout.array(Self::WARPS * Self::STAGED_BYTES), layout)
    };

    #[inline(always)]
    fn matrix(&self) -> Result<Matrix, Fault> {
        let extent = self.reduce.extent()?;
        let row_len = self.row_len.min(extent.len).max(1);
        let rows = self.sink.fit(extent.map(|items| items.div_ceil(row_len)))?.len;
        Ok(Matrix { items: extent.len, rows, row_len })
    }

    #[inline(always)]
    fn split(Matrix { rows, row_len, .. }: Matrix) -> Split {
        if row_len <= Self::STAGED_LEN.into() {
            // Whole chunks leave the next warp's rows aligned.
            let (rows, chunk) = (Self::STAGED_LEN / row_len as u32, Self::CHUNK_LEN as u32);
            return Split::Short { rows: if rows < chunk { rows } else { rows - rows % chunk } };
        }
        let batches = row_len.div_ceil(Reduce::<S, R>::BATCH_LEN);
        let blocks = batches.div_ceil(BATCHES_A_WARP * u64::from(Self::WARPS));
        Split::Long {
            warps: Self::WARPS.min(1 << Team::warps_log2(rows, rows * batches)),
            blocks: blocks.min(Mailbox::max_gathered::<R::Acc>(Self::THREADS).into()) as u32,
        }
    }

    /// # Safety
    ///
    /// The row exists, and is this thread's.
    #[inline(always)]
    unsafe fn write(&self, row: u64, total: Option<R::Acc>) {
        // SAFETY: the sink has an element for each row.
        unsafe { self.sink.store::<1, false>(row, [or_raise(self.reduce.reducer.finish(total))]) }
    }

    /// # Safety
    ///
    /// The piece is staged, and starts and ends at multiples of `M`.
    #[inline(always)]
    unsafe fn fold_piece<const N: usize, const M: usize>(
        &self,
        tile: Tile<T, N>,
        piece: Part,
    ) -> Option<R::Acc> {
        let mut total = None;
        piece.each(M as u32, |at| {
            // SAFETY: the caller's promise.
            total = Some(self.reduce.reducer.fold(total, unsafe { tile.place::<M>(at).get() }));
        });
        total
    }

    /// Reduces up to `rows` short rows in each warp.
    ///
    /// # Safety
    ///
    /// The whole block calls this, in a launch of the plan's shape.
    #[inline(always)]
    unsafe fn reduce_short<const N: usize, const ROWS: usize>(
        &self,
        block: Block,
        matrix: Matrix,
        rows: u32,
    ) {
        let (Reduce { source, reducer }, warp) = (&self.reduce, block.warp());
        let warps_before = u64::from(arch::block_index()) * u64::from(Self::WARPS);
        let first_row = (warps_before + u64::from(block.warp_index())) * u64::from(rows);
        let (first, row_len) = (first_row * matrix.row_len, matrix.row_len as u32);
        let filled = matrix.items.saturating_sub(first).min((rows * row_len).into()) as u32;
        let memory = Self::SHARED.1.view(Self::STAGED_BYTES * block.warp_index());
        let mut tile = Tile::<T, N>::new(memory, Self::RUN_LEN.ilog2());

        // Fewer rows than lanes get several lanes each.
        let lanes_log2 = LANES.ilog2().saturating_sub(rows.next_power_of_two().ilog2());
        let (lane, piece_len) =
            (warp.lane() % (1 << lanes_log2), row_len.div_ceil(1 << lanes_log2));
        // SAFETY: the memory and the rows are this warp's, and its barrier follows the staging.
        unsafe {
            stage::<S, N, ROWS>(warp, source, (first, Part { start: 0, end: filled }), &mut tile);
            warp.sync_or_exit();
            for turn in 0..rows.div_ceil(LANES) {
                arch::keep_loop_rolled();
                let row = turn * LANES + (warp.lane() >> lanes_log2);
                let Part { start, end } = Part::of(filled, row_len, row);
                let piece = Part::of(end - start, piece_len, lane);
                let piece = Part { start: start + piece.start, end: start + piece.end };
                let mut total = match (row_len | piece_len | filled).is_multiple_of(N as u32) {
                    true => self.fold_piece::<N, N>(tile, piece),
                    false => self.fold_piece::<N, 1>(tile, piece),
                };
                if lanes_log2 > 0 {
                    total =
                        warp.segmented_scan_some(lane == 0, total, |a, b| reducer.combine(a, b));
                }
                if start < end && lane + 1 == 1 << lanes_log2 {
                    self.write(first_row + u64::from(row), total);
                }
            }
        }
    }

    /// Reduces long rows. Of the blocks that share one, the last to start folds their totals.
    ///
    /// # Safety
    ///
    /// The whole block calls this with its place, in a launch of the plan's shape.
    #[inline(always)]
    unsafe fn reduce_long(
        &self,
        (block, place, mailbox): (Block, u32, Mailbox),
        matrix: Matrix,
        (warps, blocks): (u32, u32),
    ) {
        let (warp, op) = (block.warp(), |left, right| self.reduce.reducer.combine(left, right));
        let team = Team { block, warps_log2: warps.ilog2() };
        let (rank, row) = (place % blocks, team.index(place / blocks));
        let first = matrix.items.min(row.saturating_mul(matrix.row_len));
        let len = matrix.row_len.min(matrix.items - first);
        let span =
            matrix.row_len.div_ceil(Reduce::<S, R>::ROW_LEN).div_ceil((warps * blocks).into())
                * Reduce::<S, R>::ROW_LEN;
        let start = u64::from(rank * warps + team.rank()) * span;
        // SAFETY: warps take different spans. Successive turns use different halves of the totals.
        // Each block has a slot, and waits only for lower places.
        unsafe {
            let mut own =
                self.reduce.fold_span(warp, first + start, first + len.min(start + span), None);
            // A loop, so that the kernel holds one copy of the reduction for both its uses.
            let (mut totals, mut is_final) = (Self::SHARED.0, blocks == 1);
            let total = loop {
                arch::keep_loop_rolled();
                let total = team.reduce(totals, own, op);
                if core::mem::replace(&mut is_final, true) {
                    break total;
                }
                if let Some(total) = total {
                    mailbox.slot(place).send(total);
                }
                if rank < blocks - 1 {
                    return;
                }
                let has_items = |rank| u64::from(rank * warps) * span < len;
                own = mailbox.gather(block, place - rank..place + 1, has_items, op);
                totals = totals.view(Self::WARPS * size_of::<Option<R::Acc>>() as u32);
            };
            if total.is_some() {
                self.write(row, total);
            }
        }
    }
}

// SAFETY: see `reduce_short` and `reduce_long`. Each row has one writer.
unsafe impl<T: Item, S: Pure<Item = T>, R: Reducer<T>, K: Sink<R::Output>> Plan
    for ReduceChunks<S, R, K>
{
    type Output = ();
    const RESOURCES: Resources =
        Resources { uses_mailbox: true, ..Resources::new(Self::THREADS, &Self::SHARED.2) };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let matrix @ Matrix { rows, .. } = self.matrix()?;
        let (blocks, slots) = match Self::split(matrix) {
            Split::Short { rows: each } => (rows.div_ceil((each * Self::WARPS).into()).max(1), 0),
            Split::Long { warps, blocks: 1 } => {
                // If the device cuts the rows so far that they start together, each can get more warps.
                let least = if Team::start_together(rows, Self::WARPS.ilog2()) {
                    0
                } else {
                    RESIDENT_WARPS
                };
                ((rows * u64::from(warps)).max(least).div_ceil(Self::WARPS.into()), 0)
            }
            Split::Long { blocks, .. } => (rows * u64::from(blocks), rows * u64::from(blocks)),
        };
        Self::RESOURCES.shape(blocks, Mailbox::words_for::<R::Acc>(slots))
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let (block, matrix) = (grid.block, or_raise(self.matrix()));
        // SAFETY: the caller's promise.
        unsafe {
            match Self::split(matrix) {
                Split::Short { rows } => {
                    with_sizes!(
                        N = Self::CHUNK_LEN,
                        ROWS = tuning::min(
                            Self::RUN_CHUNKS,
                            tuning::rows_in_flight(S::FOOTPRINT, Self::CHUNK_LEN, RUN_BYTES)
                        ),
                        {
                            self.reduce_short::<N, ROWS>(block, matrix, rows);
                        }
                    );
                    grid.check_in();
                }
                Split::Long { warps, blocks } => {
                    let (place, mailbox) = grid.check_in();
                    self.reduce_long((block, place, mailbox), matrix, (warps, blocks));
                }
            }
        }
        None
    }
}
