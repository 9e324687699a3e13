//! Plans that scan each segment.

use super::{Chunks, Keys, Offsets, Segments};
use crate::grid::{Plan, ScanByKey, ScanSegments};
use crate::iter::{Pure, Range, Sink, Source, Val};
use crate::op::{Integer, Item};

impl<T: Item, S: Source<Item = T>, C> Segments<S, C> {
    /// Combines each item with those before it in its segment.
    #[inline(always)]
    pub fn scan<F: Fn(T, T) -> T>(self, op: F) -> Prefixes<S, C, F, false> {
        Prefixes { segments: self, init: None, op }
    }

    /// For each item, combines `init` with those before it in its segment.
    #[inline(always)]
    pub fn exclusive_scan<F: Fn(T, T) -> T>(
        self,
        init: impl Into<Val<T>>,
        op: F,
    ) -> Prefixes<S, C, F, true> {
        Prefixes { segments: self, init: Some(init.into()), op }
    }
}

/// A scan of each segment, which has yet to be written.
#[must_use = "a scan does nothing until it is written"]
pub struct Prefixes<S: Source, C, F, const EXCLUSIVE: bool> {
    segments: Segments<S, C>,
    init: Option<Val<S::Item>>,
    op: F,
}

impl<T: Item, S: Pure<Item = T>, O: Pure<Item: Integer>, F: Fn(T, T) -> T, const EXCLUSIVE: bool>
    Prefixes<S, Offsets<O>, F, EXCLUSIVE>
{
    /// Writes the prefixes. Unequal lengths are an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<T>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Offsets(offsets) }, init, op } = self;
        ScanSegments::<_, _, _, _, EXCLUSIVE> { offsets, values, init, op, sink }
    }
}

impl<T: Item, S: Pure<Item = T>, F: Fn(T, T) -> T, const EXCLUSIVE: bool>
    Prefixes<S, Chunks, F, EXCLUSIVE>
{
    /// Writes the prefixes. Unequal lengths are an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<T>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Chunks(len) }, init, op } = self;
        let items = values.extent().unwrap_or_default();
        // No product then overflows, for a length that the plan takes.
        let len = len.min(items.len.max(1));
        let count = Range::up_to(items.map(|items| items.div_ceil(len).saturating_add(1)));
        let offsets = count.map(move |chunk| items.len.min(chunk.wrapping_mul(len)));
        ScanSegments::<_, _, _, _, EXCLUSIVE> { offsets, values, init, op, sink }
    }
}

impl<
    T: Item,
    S: Source<Item = T>,
    K: Pure<Item: PartialEq>,
    F: Fn(T, T) -> T,
    const EXCLUSIVE: bool,
> Prefixes<S, Keys<K>, F, EXCLUSIVE>
{
    /// Writes the prefixes. Unequal lengths are an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<T>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Keys(keys) }, init, op } = self;
        ScanByKey::<_, _, _, _, EXCLUSIVE> { keys, values, init, op, sink }
    }
}
