//! How long a source is, how much memory it moves, and which part of it a thread loads.

use crate::fault::Fault;

/// The length of a source or sink.
#[derive(Clone, Copy, Debug, Default)]
#[doc(hidden)]
pub struct Extent {
    /// The length, or an upper bound on it.
    pub len: u64,
    /// False on the host for a length that only the device knows.
    pub exact: bool,
}

impl Extent {
    #[inline(always)]
    pub(crate) fn exactly(len: u64) -> Self {
        Self { len, exact: true }
    }

    /// A length that rises with this one.
    #[inline(always)]
    pub(crate) fn map(self, f: impl FnOnce(u64) -> u64) -> Self {
        Self { len: f(self.len), ..self }
    }

    /// The common length of two sequences, unless they cannot be equally long.
    #[inline(always)]
    pub(crate) fn zip(self, other: Self) -> Result<Self, Fault> {
        if (self.exact && self.len > other.len) || (other.exact && other.len > self.len) {
            return Err(Fault::LengthMismatch { left: self.len, right: other.len });
        }
        Ok(Self { len: self.len.min(other.len), exact: self.exact && other.exact })
    }
}

/// The memory traffic of one item, from which an algorithm picks its chunks.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Footprint {
    /// The size of the largest element.
    pub widest: usize,
    /// The bytes loaded, over all buffers.
    pub loaded: usize,
    /// The bytes stored, if every item is.
    pub stored: usize,
    /// Whether the job may write what is loaded.
    pub is_overwritten: bool,
}

impl Footprint {
    pub(crate) const NONE: Self = Self { widest: 0, loaded: 0, stored: 0, is_overwritten: false };

    pub(crate) const fn load<T>() -> Self {
        Self { widest: size_of::<T>(), loaded: size_of::<T>(), ..Self::NONE }
    }

    pub(crate) const fn store<T>() -> Self {
        Self { widest: size_of::<T>(), stored: size_of::<T>(), ..Self::NONE }
    }

    /// The same, with items that pass through shared memory as `T`s.
    pub(crate) const fn staging<T>(self) -> Self {
        self.and(Self { widest: size_of::<T>(), ..Self::NONE })
    }

    pub(crate) const fn and(self, other: Self) -> Self {
        let widest = if self.widest > other.widest { self.widest } else { other.widest };
        let is_overwritten = self.is_overwritten || other.is_overwritten;
        let (loaded, stored) = (self.loaded + other.loaded, self.stored + other.stored);
        Self { widest, loaded, stored, is_overwritten }
    }
}

/// The chunks that one thread loads together, evenly spaced.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Rows {
    /// The index of the first row's first item.
    pub first: u64,
    /// The items from one row to the next, a multiple of the chunk length.
    pub stride: i64,
    /// The number of rows.
    pub count: u32,
}

impl Rows {
    #[inline(always)]
    pub(crate) fn has(self, row: usize) -> bool {
        (row as u32) < self.count
    }

    #[inline(always)]
    pub(crate) fn first_of(self, row: usize) -> u64 {
        self.first.wrapping_add_signed(self.stride * row as i64)
    }
}
