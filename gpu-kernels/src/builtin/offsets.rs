//! Offsets whose type only the arguments tell.

use super::{Encoding, SignlessWord};
use crate::fault::Fault;
use crate::iter::{Extent, Footprint, In, Pure, Rows, Source};
use crate::thread;

/// How offsets are passed: in one of two buffers, of which the other is empty, and with their encoding.
pub type OffsetArgs<'a> = ((In<'a, u32>, In<'a, u64>), Encoding);

/// A source of such offsets. A negative one yields 2^63 or more.
pub(super) struct AnyOffsets<'a> {
    narrow: In<'a, u32>,
    wide: In<'a, u64>,
    encoding: Encoding,
}

impl<'a> AnyOffsets<'a> {
    #[inline(always)]
    pub(super) fn new(((narrow, wide), encoding): OffsetArgs<'a>) -> Self {
        Self { narrow, wide, encoding }
    }
}

// SAFETY: only the buffer that gives the extent is read.
unsafe impl Source for AnyOffsets<'_> {
    type Item = u64;
    type Loaded<const N: usize, const R: usize> = ([[u32; N]; R], [[u64; N]; R]);
    const FOOTPRINT: Footprint = Footprint::load::<u64>();

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        if self.wide.is_empty() { self.narrow.extent() } else { self.wide.extent() }
    }

    #[inline(always)]
    unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
        let none = Rows { count: 0, ..rows };
        let (narrow, wide) = if self.wide.is_empty() { (rows, none) } else { (none, rows) };
        // SAFETY: the caller's promise.
        unsafe { (self.narrow.load(narrow), self.wide.load(wide)) }
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        (narrow, wide): &Self::Loaded<N, R>,
        row: usize,
        _first: u64,
    ) -> [u64; N] {
        thread::array(|index| match self.wide.is_empty() {
            true => narrow[row][index].to_exact(self.encoding),
            false => wide[row][index],
        })
    }
}

// SAFETY: as its buffers.
unsafe impl Pure for AnyOffsets<'_> {}
