//! The kernels of the warp and block tests, and operands that do not commute.

use std::fmt::Debug;

pub(super) use device::{Cut, Operand, Span, Triangle, Wide};
use warpfold_tests::prelude::*;

#[gpu(T = [Triangle, Span, Wide], I = [i8, i32, u32, u64])]
pub(super) mod device {
    use warpfold::kernels::op::Integer;

    pub(crate) trait Operand: Element {
        fn then(self, next: Self) -> Self;
    }

    /// An upper triangular matrix, which is smaller than a word.
    pub(crate) type Triangle = [u8; 3];

    impl Operand for Triangle {
        fn then(self, [d, e, f]: Self) -> Self {
            let [a, b, c] = self;
            let corner = a.wrapping_mul(e).wrapping_add(b.wrapping_mul(f));
            [a.wrapping_mul(d), corner, c.wrapping_mul(f)]
        }
    }

    /// It has padding, and panics on an operand that is not its neighbour.
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    pub(crate) struct Span {
        pub(crate) start: u32,
        pub(crate) matrix: Triangle,
        pub(crate) end: u64,
    }

    impl Operand for Span {
        fn then(self, next: Self) -> Self {
            assert!(self.end == next.start.into() && self.end < next.end);
            Self { start: self.start, matrix: self.matrix.then(next.matrix), end: next.end }
        }
    }

    /// The maps `x -> ax + b` and `x -> cx + d`, and a sum: too large for a slot a thread.
    pub(crate) type Wide = [u32; 5];

    impl Operand for Wide {
        fn then(self, [f, g, h, i, j]: Self) -> Self {
            let ([a, b, c, d, e], map) = (self, |x: u32, a, b| x.wrapping_mul(a).wrapping_add(b));
            [map(a, f, 0), map(b, f, g), map(c, h, 0), map(d, h, i), e.wrapping_add(j)]
        }
    }

    /// The steps from a warp to logical warps, in order. Zero and `false` skip a step.
    #[derive(Clone, Copy, Debug, Default, Element)]
    #[repr(C)]
    pub(crate) struct Cut {
        pub(crate) split: u32,
        pub(crate) at_heads: bool,
        pub(crate) first: u32,
    }

    #[inline(always)]
    fn logical_warp(block: Block, cut: Cut, heads: In<bool>) -> Option<Warp> {
        let mut warp = block.warp();
        if cut.split > 0 {
            warp = warp.split(cut.split);
        }
        if cut.at_heads {
            warp = warp.segments(heads[block.thread() as usize]);
        }
        if cut.first > 0 { warp.first(cut.first) } else { Some(warp) }
    }

    /// Each lane has an initial value, an item, and one that counts only if it is `present`.
    #[kernel]
    pub(crate) fn warp_combine<T: Operand>(
        block: Block,
        cut: Cut,
        heads: In<bool>,
        operands: In<[T; 3]>,
        present: In<bool>,
        out: Global<[T; 4]>,
    ) {
        let Some(warp) = logical_warp(block, cut, heads) else { return };
        let [init, item, sparse] = operands[block.thread() as usize];
        let sparse = present[block.thread() as usize].then_some(sparse);
        let results = [
            warp.reduce(item, T::then),
            warp.inclusive_scan(item, T::then),
            warp.exclusive_scan(init, item, T::then),
            warp.inclusive_scan_some(sparse, T::then).unwrap_or(init),
        ];
        out.set(block.thread().into(), results);
    }

    #[kernel]
    pub(crate) fn warp_shuffle<T: Operand>(
        block: Block,
        cut: Cut,
        heads: In<bool>,
        items: In<T>,
        by: u32,
        out: Global<[T; 4]>,
    ) {
        let Some(warp) = logical_warp(block, cut, heads) else { return };
        let item = items[block.thread() as usize];
        let results = [
            warp.shuffle(item, by.wrapping_sub(warp.lane())),
            warp.shuffle_up(item, by),
            warp.shuffle_down(item, by),
            warp.shuffle_xor(item, by),
        ];
        out.set(block.thread().into(), results);
    }

    #[kernel]
    pub(crate) fn warp_vote(
        block: Block,
        cells: Shared<bool, 1024>,
        cut: Cut,
        heads: In<bool>,
        votes: In<bool>,
        out: Global<[u32; 6]>,
    ) {
        let Some(warp) = logical_warp(block, cut, heads) else { return };
        let vote = votes[block.thread() as usize];
        cells.set(block.thread(), vote);
        warp.sync();
        let first = cells.get(block.thread() - warp.lane()).into();
        let (any, all) = (warp.any(vote).into(), warp.all(vote).into());
        let results = [warp.lane(), warp.lanes(), warp.ballot(vote), any, all, first];
        out.set(block.thread().into(), results);
    }

    #[kernel]
    pub(crate) fn warp_integers<I: Integer>(
        block: Block,
        cut: Cut,
        heads: In<bool>,
        items: In<I>,
        out: Global<[I; 3]>,
        matches: Global<u32>,
    ) {
        let Some(warp) = logical_warp(block, cut, heads) else { return };
        let item = items[block.thread() as usize];
        out.set(block.thread().into(), [warp.wrapping_sum(item), warp.min(item), warp.max(item)]);
        matches.set(block.thread().into(), warp.matching(item));
    }

    #[kernel]
    pub(crate) fn block_integers<I: Integer>(
        block: Block,
        mut storage: Storage<I>,
        items: In<I>,
        out: Global<[I; 3]>,
    ) {
        let (item, storage) = (items[block.thread() as usize], &mut storage);
        let results =
            [block.wrapping_sum(storage, item), block.min(storage, item), block.max(storage, item)];
        out.set(block.thread().into(), results);
    }

    /// Takes a round for each `threads` items, with no barrier of its own.
    #[kernel]
    pub(crate) fn block_combine<T: Operand>(
        block: Block,
        mut storage: Storage<T>,
        items: In<T>,
        out: Global<[T; 3]>,
    ) {
        for at in (block.thread().into()..items.len()).step_by(block.threads() as usize) {
            let item = items[at as usize];
            let reduced = block.reduce(&mut storage, item, T::then);
            let ([scanned], total) = block.inclusive_scan(&mut storage, None, [item], T::then);
            out.set(at, [reduced, scanned, total]);
        }
    }

    /// Writes `none` for a result that is missing.
    #[kernel]
    pub(crate) fn block_combine_some<T: Operand>(
        block: Block,
        mut storage: Storage<T>,
        items: In<T>,
        present: In<bool>,
        none: T,
        out: Global<[T; 3]>,
    ) {
        let item = present[block.thread() as usize].then_some(items[block.thread() as usize]);
        let reduced = block.reduce_some(&mut storage, item, T::then);
        let (before, total) = block.exclusive_scan_some(&mut storage, item, T::then);
        out.set(block.thread().into(), [reduced, before, total].map(|item| item.unwrap_or(none)));
    }

    /// Scans tile after tile: inclusively from nothing, and exclusively from `init`.
    #[kernel]
    pub(crate) fn block_scan<T: Operand>(
        block: Block,
        mut storage: Storage<T>,
        init: T,
        items: In<[T; 3]>,
        out: Global<[[T; 3]; 2]>,
        totals: Global<[T; 2]>,
    ) {
        let (mut prefix, mut seeded) = (None, init);
        for at in (block.thread().into()..items.len()).step_by(block.threads() as usize) {
            let items = items[at as usize];
            let inclusive = block.inclusive_scan(&mut storage, prefix, items, T::then);
            let exclusive = block.exclusive_scan(&mut storage, seeded, items, T::then);
            (prefix, seeded) = (Some(inclusive.1), exclusive.1);
            out.set(at, [inclusive.0, exclusive.0]);
            totals.set(at, [inclusive.1, exclusive.1]);
        }
    }

    /// A size that the compiler knows, and two storages side by side.
    #[kernel(THREADS = [48, 256])]
    pub(crate) fn ones_then_twos<const THREADS: u32>(
        block: Block,
        mut storage: Storage<u32>,
        mut other: Storage<f64>,
        out: Global<[u32; 5]>,
    ) {
        let (block, add) = (block.of_size(THREADS), |a, b| a + b);
        let results = [
            block.reduce(&mut storage, 1, add),
            block.reduce(&mut storage, 2, add),
            block.inclusive_scan(&mut other, None, [0.5], |a, b| a + b).0[0] as u32,
            block.wrapping_sum(&mut storage, 3),
            block.exclusive_scan(&mut storage, 7, [4], add).0[0],
        ];
        out.set(block.thread().into(), results);
    }
}

/// The host's side of an [`Operand`].
pub(super) trait Link: Operand + Arbitrary + Debug {
    /// A random operand that may follow the one before it. An even factor would erase those.
    fn at(place: u32) -> Self;

    /// `len` operands that may be combined in order.
    fn chain(len: usize) -> Vec<Self> {
        (0..len as u32).map(Self::at).collect()
    }

    /// A chain through the places that are `present`, with garbage between.
    fn sparse_chain(present: &[bool]) -> Vec<Self> {
        let mut chain = (0..).map(Self::at);
        let item = |&present| if present { chain.next().unwrap() } else { Self::arbitrary() };
        present.iter().map(item).collect()
    }
}

impl Link for Triangle {
    fn at(_: u32) -> Self {
        [fastrand::u8(..) | 1, fastrand::u8(..), fastrand::u8(..) | 1]
    }
}

impl Link for Span {
    fn at(start: u32) -> Self {
        Self { start, matrix: Triangle::at(start), end: u64::from(start) + 1 }
    }
}

impl Arbitrary for Span {
    fn arbitrary() -> Self {
        Self { start: u32::arbitrary(), matrix: Triangle::arbitrary(), end: u64::arbitrary() }
    }
}

impl Link for Wide {
    fn at(_: u32) -> Self {
        let [a, b, c, d, e] = Self::arbitrary();
        [a | 1, b, c | 1, d, e]
    }
}

/// For each count from zero to all, the combination of those of so many items that are `present`.
pub(super) fn prefixes<T: Link>(
    init: Option<T>,
    items: &[T],
    present: impl Fn(usize) -> bool,
) -> Vec<Option<T>> {
    let mut prefixes = vec![init];
    for (at, &item) in items.iter().enumerate() {
        let extended = || Some(prefixes[at].map_or(item, |prefix: T| prefix.then(item)));
        prefixes.push(if present(at) { extended() } else { prefixes[at] });
    }
    prefixes
}

/// The wrapping sum, the least and the greatest.
pub(super) fn statistics<I: Integer>(items: &[I]) -> [I; 3] {
    let [least, greatest] = [items.iter().min(), items.iter().max()].map(|item| *item.unwrap());
    [I::of(check::total(items)), least, greatest]
}
