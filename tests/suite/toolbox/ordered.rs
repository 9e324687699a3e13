//! Segmented plans whose operators do not commute.

pub(super) use plans::*;
use warpfold_tests::prelude::*;

#[gpu]
mod plans {
    /// Joins spans that touch. An operand that is made up, or out of order, panics.
    pub(crate) fn join(left: [u32; 2], right: [u32; 2]) -> [u32; 2] {
        assert!(left[1] == right[0]);
        [left[0], right[1]]
    }

    /// Composes maps `x -> a * x + b`, left first.
    pub(crate) fn then([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
        [c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d)]
    }

    pub(crate) fn join_by_key(
        keys: In<i64>,
        x: In<[u32; 2]>,
        firsts: Out<i64>,
        out: Out<[u32; 2]>,
    ) -> impl Plan<Output = u64> {
        x.by_key(keys).reduce(join).write(firsts, out)
    }

    pub(crate) fn scan_by_key(
        keys: In<u16>,
        x: In<[u32; 2]>,
        out: Out<[u32; 2]>,
    ) -> impl Plan<Output = ()> {
        x.by_key(keys).scan(join).write(out)
    }

    pub(crate) fn exclusive_scan_by_key(
        keys: In<i32>,
        init: Val<[u32; 2]>,
        x: InOut<[u32; 2]>,
    ) -> impl Plan<Output = ()> {
        let (x, out) = x.split();
        x.by_key(keys).exclusive_scan(init, then).write(out)
    }

    pub(crate) fn join_segments(
        offsets: In<i64>,
        x: In<[u32; 2]>,
        out: Out<[u32; 2]>,
    ) -> impl Plan<Output = ()> {
        x.segments(offsets).reduce(join).map(Option::unwrap_or_default).write(out)
    }

    pub(crate) fn join_chunks(
        x: In<[u32; 2]>,
        len: u64,
        out: Out<[u32; 2]>,
    ) -> impl Plan<Output = ()> {
        x.chunks(len).reduce(join).map(Option::unwrap).write(out)
    }

    pub(crate) fn scan_segments(
        offsets: In<i32>,
        x: In<[u32; 2]>,
        out: Out<[u32; 2]>,
    ) -> impl Plan<Output = ()> {
        x.segments(offsets).scan(then).write(out)
    }

    pub(crate) fn exclusive_scan_chunks(
        x: In<[u32; 2]>,
        len: u64,
        init: Val<[u32; 2]>,
        out: Out<[u32; 2]>,
    ) -> impl Plan<Output = ()> {
        x.chunks(len).exclusive_scan(init, then).write(out)
    }
}
