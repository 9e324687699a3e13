//! Stable radix sort, one byte of the key at a time, from the least significant.
//!
//! A first launch counts the bins of every digit. Each digit then takes one launch, which reads and
//! writes each item once, back and forth between the output and a copy in the workspace. A small input
//! is sorted in one launch, in shared memory.

mod bin_look_back;
mod buffer;
mod order;
mod scatter;
mod share;
mod tile;
mod tuples;
mod workspace;

use core::ops::Range;

use self::share::Share;
use self::tuples::Tuples;
use self::workspace::Workspace;
use super::histogram::{self, COUNTERS};
use super::{Grid, Passes, Plan, Resources, Shape};
use crate::arch;
use crate::block::tile::Part;
use crate::fault::{Fault, or_raise};
use crate::iter::{Rereadable, Source};
use crate::op::{Item, RadixKey};

const DIGIT_BITS: u32 = 8;
const BINS: u32 = 1 << DIGIT_BITS;
/// A block has a thread for each bin.
const THREADS: u32 = BINS;
/// The most digits of any key, and one to bring an input that is sorted in place back.
const MAX_DIGITS: u32 = u128::BITS / DIGIT_BITS + 1;
/// An input that is too small for full tiles is spread over up to this many.
const SPREAD_TILES: u64 = 128;

/// A [sort](crate::plan::Sorts) that has yet to be [written](Self::write).
#[must_use = "a sort does nothing until it is written"]
pub struct Sort<S, F> {
    source: S,
    key: F,
    descending: bool,
    bits: Range<u32>,
}

impl<S: Source, F: Fn(&S::Item) -> Key, Key: RadixKey> Sort<S, F> {
    #[inline(always)]
    pub(crate) fn new(source: S, key: F) -> Self {
        Self { source, key, descending: false, bits: 0..Key::BITS }
    }

    /// Puts the greatest key first. Equal keys still keep their order.
    #[inline(always)]
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// Compares only these bits of each key, which takes fewer passes. Bit 0 is the least significant,
    /// and the bits of a signed key or a float are those of its [rank](RadixKey).
    ///
    /// # Panics
    ///
    /// If the key has no such bits.
    #[inline(always)]
    #[track_caller]
    pub fn bits(self, bits: Range<u32>) -> Self {
        assert!(bits.start <= bits.end && bits.end <= Key::BITS, "the key has no such bits");
        Self { bits, ..self }
    }

    /// Writes the sorted items to an `Out`, or tuples to a tuple of them. Unequal lengths are an error.
    #[inline(always)]
    pub fn write(self, sink: impl Rereadable<S::Item>) -> impl Plan<Output = ()>
    where
        S::Item: Item,
    {
        SortInto { sort: self, sink }
    }

    /// In place the first digit must go to the copy, so their number is even.
    #[inline(always)]
    fn digits(&self) -> u32 {
        let digits = (self.bits.end - self.bits.start).div_ceil(DIGIT_BITS).max(1);
        if S::FOOTPRINT.is_overwritten { digits.next_multiple_of(2) } else { digits }
    }

    #[inline(always)]
    fn digit(&self, index: u32) -> Digit {
        let shift = self.bits.start + index * DIGIT_BITS;
        let mask = (1 << self.bits.end.saturating_sub(shift).min(DIGIT_BITS)) - 1;
        Digit {
            shift: shift.min(Key::BITS - 1),
            mask,
            flip: if self.descending { mask } else { 0 },
        }
    }
}

/// Which bits of a key make its bin.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    mask: u32,
    flip: u32,
}

impl Digit {
    #[inline(always)]
    fn bin(self, key: impl RadixKey) -> u32 {
        key.rank_from(self.shift) & self.mask ^ self.flip
    }
}

/// What one launch moves.
#[derive(Clone, Copy)]
struct Stride {
    digit: u32,
    portion: u32,
}

struct SortInto<S, F, K> {
    sort: Sort<S, F>,
    sink: K,
}

impl<T: Item, S: Source<Item = T>, F: Fn(&T) -> Key, Key: RadixKey, K: Rereadable<T>>
    SortInto<S, F, K>
{
    const TILE_LEN: u64 = (THREADS * Self::ROWS) as u64;
    const BAND: u32 = Share::band(Self::ROWS);
    /// A digit takes a further launch for every so many tiles. Each has 2 KiB of boards, which so stay
    /// within 64 MiB and 5% of the items.
    const PORTION_TILES: u64 =
        if Self::TILE_LEN as usize * K::FOOTPRINT.stored >= 48 << 10 { 1 << 16 } else { 1 << 15 };

    #[inline(always)]
    fn len(&self) -> Result<u64, Fault> {
        Ok(self.sink.fit(self.sort.source.extent()?)?.len)
    }

    #[inline(always)]
    fn is_one_tile(len: u64) -> bool {
        Self::STAGES && len <= Self::TILE_LEN
    }

    /// The items that each thread has of a tile.
    #[inline(always)]
    fn rows(len: u64) -> u32 {
        let tiles = if Self::is_one_tile(len) { 1 } else { SPREAD_TILES };
        let spread =
            len.div_ceil(THREADS.into()).div_ceil(tiles).max(1).next_multiple_of(Self::BAND.into());
        spread.min(Self::ROWS.into()) as u32
    }

    /// The blocks of a pass that moves items.
    #[inline(always)]
    fn blocks(len: u64) -> u32 {
        let tiles = |rows: u32| len.div_ceil(u64::from(THREADS * rows));
        tiles(Self::ROWS).min(Self::PORTION_TILES).max(tiles(Self::BAND).clamp(1, SPREAD_TILES))
            as u32
    }

    #[inline(always)]
    fn workspace(grid: &Grid, len: u64) -> Workspace {
        Workspace { start: grid.workspace(), tiles: Self::blocks(len) }
    }

    /// Only a launch of full tiles has more than one portion.
    #[inline(always)]
    fn portions(len: u64) -> u64 {
        len.div_ceil(Self::PORTION_TILES * Self::TILE_LEN)
    }

    /// Counts the bins of every digit, and clears the board of the next pass.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`], in the first pass.
    #[inline(always)]
    unsafe fn count_bins(&self, grid: &Grid, len: u64) {
        let Sort { source, key, .. } = &self.sort;
        let (digits, workspace) = (self.sort.digits(), Self::workspace(grid, len));
        let output = (workspace.count(0, 0), digits * BINS);
        // SAFETY: the caller's promise, each digit has its own bins, and blocks clear different tiles.
        unsafe {
            histogram::count_in_shared(
                grid,
                (source, len),
                (Self::SHARED.counters, digits * BINS),
                #[inline(always)]
                |counters, item| {
                    let key = key(&item);
                    arch::unroll!(
                        (Key::BITS / DIGIT_BITS) as usize + S::FOOTPRINT.is_overwritten as usize,
                        |index| if (index as u32) < digits {
                            counters
                                .add(index as u32 * BINS + self.sort.digit(index as u32).bin(key));
                        }
                    );
                },
                output,
                Some,
            );
            Part { start: arch::block_index(), end: workspace.tiles }.each(
                arch::block_count(),
                |tile| {
                    workspace.board(1).clear(tile, grid.block.thread());
                },
            );
        }
    }
}

// SAFETY: see `move_tile`. Each pass reads what the one before has written, and writes elsewhere.
unsafe impl<T: Item, S: Source<Item = T>, F: Fn(&T) -> Key, Key: RadixKey, K: Rereadable<T>> Plan
    for SortInto<S, F, K>
{
    type Output = ();
    const RESOURCES: Resources = {
        assert!(MAX_DIGITS * BINS <= COUNTERS);
        Resources {
            uses_mailbox: true,
            has_passes: true,
            ..Resources::new(THREADS, &Self::SHARED.layout)
        }
    };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let len = self.len()?;
        if Self::is_one_tile(len) {
            return Self::RESOURCES.shape(1, 0);
        }
        let (blocks, digits) = (Self::blocks(len), self.sort.digits());
        let rest_bytes =
            self.borrowed_arrays(len).map_or(0, |_| Tuples::<T>::rest_bytes(Self::TILE_LEN));
        let passes = Passes {
            count: u32::try_from(1 + u64::from(digits) * Self::portions(len))
                .map_err(|_| Fault::TooLong)?,
            first_blocks: histogram::blocks(len) as u32,
            workspace_bytes: Workspace::bytes_before_copy(blocks)
                + if digits > 1 { K::copy_bytes(len) + rest_bytes } else { 0 },
        };
        let shape = Self::RESOURCES.shape(blocks.into(), 1)?;
        Ok(Shape { passes, resident_blocks: 2, ..shape })
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let len = or_raise(self.len());
        // SAFETY: the caller's promise. Where the device has cut the length, passes are left over.
        unsafe {
            let stride = match (Self::is_one_tile(len), grid.pass, Self::portions(len) as u32) {
                (true, pass, _) => (pass == 0).then_some(Stride { digit: 0, portion: 0 }),
                (false, 0, _) => {
                    self.count_bins(grid, len);
                    return None;
                }
                (false, pass, 0 | 1) => Some(Stride { digit: pass - 1, portion: 0 }),
                (false, pass, portions) => {
                    Some(Stride { digit: (pass - 1) / portions, portion: (pass - 1) % portions })
                }
            };
            match stride.filter(|stride| stride.digit < self.sort.digits()) {
                Some(stride) => self.move_tile(grid, len, stride),
                None => _ = grid.check_in(),
            }
        }
        None
    }
}
