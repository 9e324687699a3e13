//! The expected results. Plain folds, over blocks so that every core helps.

use rayon::prelude::*;

/// Outputs are computed and compared in blocks of this many items.
pub(crate) const BLOCK: usize = 1 << 14;

/// `op` over `item(0)` to `item(n - 1)`, in order.
pub(crate) fn reduce<A: Send>(
    n: usize,
    item: impl Fn(usize) -> A + Sync,
    op: impl Fn(A, A) -> A + Sync,
) -> A {
    block_totals(n, &item, &op).into_iter().reduce(op).expect("a cell has items")
}

/// The sum of the items between each two offsets.
pub(crate) fn segment_sums(offsets: &[u32], item: impl Fn(usize) -> f32 + Sync) -> Vec<f32> {
    let sum = |ends: &[u32]| (ends[0]..ends[1]).map(|i| f64::from(item(i as usize))).sum::<f64>();
    offsets.par_windows(2).map(|ends| sum(ends) as f32).collect()
}

/// How often each of `bins` bins is among `bin(0)` to `bin(n - 1)`.
pub(crate) fn histogram(n: usize, bins: usize, bin: impl Fn(usize) -> usize + Sync) -> Vec<u32> {
    let of_block = |block: usize| {
        let mut counts = vec![0; bins];
        (block * BLOCK..n.min((block + 1) * BLOCK)).for_each(|i| counts[bin(i)] += 1);
        counts
    };
    let add = |a: Vec<u32>, b: Vec<u32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    (0..n.div_ceil(BLOCK)).into_par_iter().map(of_block).reduce(|| vec![0; bins], add)
}

/// The inclusive scan of `item(0)` to `item(n - 1)`, which can be read from any block on.
pub(crate) struct Prefixes<A, Item, Op> {
    item: Item,
    op: Op,
    /// The total of the items before each block.
    carries: Vec<Option<A>>,
}

impl<A, Item, Op> Prefixes<A, Item, Op>
where
    A: Copy + Send,
    Item: Fn(usize) -> A + Copy + Sync,
    Op: Fn(A, A) -> A + Copy + Sync,
{
    pub(crate) fn new(n: usize, item: Item, op: Op) -> Self {
        let totals = running(None, block_totals(n, &item, &op).into_iter(), op);
        Self { item, op, carries: [None].into_iter().chain(totals.map(Some)).collect() }
    }

    /// The outputs from `start` on, which is a multiple of [`BLOCK`].
    pub(crate) fn from(&self, start: usize) -> impl Iterator<Item = A> + use<A, Item, Op> {
        running(self.carries[start / BLOCK], (start..).map(self.item), self.op)
    }
}

fn running<A: Copy>(
    carry: Option<A>,
    items: impl Iterator<Item = A>,
    op: impl Fn(A, A) -> A,
) -> impl Iterator<Item = A> {
    items.scan(carry, move |total, item| {
        *total = Some(total.map_or(item, |total| op(total, item)));
        *total
    })
}

fn block_totals<A: Send>(
    n: usize,
    item: &(impl Fn(usize) -> A + Sync),
    op: &(impl Fn(A, A) -> A + Sync),
) -> Vec<A> {
    let starts = (0..n).into_par_iter().step_by(BLOCK);
    starts.filter_map(|start| (start..n.min(start + BLOCK)).map(item).reduce(op)).collect()
}
