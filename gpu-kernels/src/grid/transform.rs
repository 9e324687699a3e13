//! Element-wise work: each block moves one tile from the source to the sink.

use super::tuning::{self, with_sizes};
use super::{Done, Grid, Plan, Resources, Scope, Shape, nested};
use crate::arch::{self, unroll};
use crate::fault::{Fault, or_raise};
use crate::iter::{Batch, Rows, Sink, Source, item_at};

const THREADS: u32 = 256;
/// The loads that one thread has in flight.
const BYTES_IN_FLIGHT: usize = 16;
/// So few leave room on every multiprocessor, and the next kernel's blocks spread out as they would later.
const FEW_BLOCKS: u32 = 256;

/// The plan of every [element-wise write](crate::plan::Writes).
pub(crate) struct Transform<S, K> {
    pub(crate) source: S,
    pub(crate) sink: K,
}

impl<S: Source, K: Sink<S::Item>> Transform<S, K> {
    const CHUNK_LEN: usize = tuning::chunk_len(S::FOOTPRINT.and(K::FOOTPRINT));
    const ROWS: usize = tuning::rows_in_flight(S::FOOTPRINT, Self::CHUNK_LEN, BYTES_IN_FLIGHT);
    const TILE_LEN: u64 = THREADS as u64 * (Self::CHUNK_LEN * Self::ROWS) as u64;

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
        let row_len = THREADS * N as u32;
        let first =
            head + u64::from(arch::block_index()) * Self::TILE_LEN + u64::from(thread) * N as u64;
        let ahead = chunks_end.saturating_sub(first).min(Self::TILE_LEN) as u32;
        let rows = Rows { first, stride: row_len.into(), count: ahead.div_ceil(row_len) };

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
        Self::RESOURCES.shape(self.len()?.div_ceil(Self::TILE_LEN).max(1), 0)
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
