//! Element-wise work: each block moves one tile from the source to the sink.

use super::tuning::{self, with_sizes};
use super::{Done, Grid, Plan, Resources, Scope, Shape, nested};
use crate::arch::{self, unroll};
use crate::fault::{Fault, or_raise};
use crate::iter::{Batch, Rows, Sink, Source, item_at};

const THREADS: u32 = 128;
/// The least that one thread loads at once.
const BYTES_IN_FLIGHT: usize = 16;
/// Finding its place costs a thread more than moving a chunk of up to this size, so it moves two.
const SMALL_CHUNK_BYTES: usize = 64;
/// So few leave room on every multiprocessor, and the next kernel's blocks spread out as they would later.
const FEW_BLOCKS: u32 = 512;

/// The plan of every [element-wise write](crate::plan::Writes).
pub(crate) struct Transform<S, K> {
    pub(crate) source: S,
    pub(crate) sink: K,
}

impl<S: Source, K: Sink<S::Item>> Transform<S, K> {
    const CHUNK_LEN: usize = tuning::chunk_len(S::FOOTPRINT.and(K::FOOTPRINT));
    const CHUNK_BYTES: usize =
        Self::CHUNK_LEN * tuning::max(S::FOOTPRINT.loaded, K::FOOTPRINT.widest);
    const ROWS: usize = tuning::max(
        tuning::rows_in_flight(S::FOOTPRINT, Self::CHUNK_LEN, BYTES_IN_FLIGHT),
        if Self::CHUNK_BYTES <= SMALL_CHUNK_BYTES { 2 } else { 1 },
    );
    const ROW_LEN: u32 = THREADS * Self::CHUNK_LEN as u32;
    const TILE_LEN: u32 = Self::ROW_LEN * Self::ROWS as u32;
    /// Up to this length a tile is one row, so that a slow closure runs on more threads.
    const SHORT_LEN: u64 = (FEW_BLOCKS * Self::ROW_LEN) as u64;

    #[inline(always)]
    fn len(&self) -> Result<u64, Fault> {
        Ok(self.sink.fit(self.source.extent()?)?.len)
    }

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn move_tile<const N: usize, const ROWS: usize>(&self, thread: u32) {
        let Self { source, sink } = self;
        let len = or_raise(self.len());
        // Chunks start where the sink is aligned: a misaligned store costs more than such a load.
        let head = if sink.is_aligned::<N>(0) {
            0
        } else {
            (1..N as u64).find(|&first| sink.is_aligned::<N>(first)).unwrap_or(0).min(len)
        };
        let chunks_end = len - (len - head) % N as u64;
        let tile_len =
            u64::from(if len <= Self::SHORT_LEN { Self::ROW_LEN } else { Self::TILE_LEN });
        let first = head + u64::from(arch::block_index()) * tile_len + u64::from(thread) * N as u64;
        let ahead = chunks_end.saturating_sub(first).min(tile_len) as u32;
        let rows =
            Rows { first, stride: Self::ROW_LEN.into(), count: ahead.div_ceil(Self::ROW_LEN) };

        // SAFETY: threads take different whole chunks, and those of block 0 different items of the
        // two ends.
        unsafe {
            let batch = Batch::<S, N, ROWS>::load(source, rows);
            unroll!(ROWS, |row| if batch.has(row) {
                sink.store::<N, false>(rows.first_of(row), batch.items(row));
            });
            if arch::block_count() <= FEW_BLOCKS {
                arch::admit_next_kernel();
            }
            if arch::block_index() == 0 {
                let thread = u64::from(thread);
                let index = if thread < head { thread } else { chunks_end + thread - head };
                if index < len {
                    sink.store::<1, false>(index, [item_at(source, index)]);
                }
            }
        }
    }
}

// SAFETY: each index is one thread's, which reads it before it writes it.
unsafe impl<S: Source, K: Sink<S::Item>> Plan for Transform<S, K> {
    type Output = ();

    const RESOURCES: Resources = Resources::new(THREADS, &Grid::shared_header().1);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let len = self.len()?;
        // The device may cut a long input short, so the blocks never get fewer as it grows.
        let short = (len.min(Self::SHORT_LEN) as u32).div_ceil(Self::ROW_LEN).max(1);
        Self::RESOURCES.shape(len.div_ceil(Self::TILE_LEN.into()).max(short.into()), 0)
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::CHUNK_LEN, ROWS = Self::ROWS, {
                self.move_tile::<N, ROWS>(grid.block.thread());
            });
        }
        None
    }

    #[inline(always)]
    fn run_by(self, scope: impl Scope) -> Result<Done<()>, Fault> {
        nested::transform(scope, &self.source, &self.sink)
    }
}
