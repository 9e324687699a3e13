//! The algorithms as a [`Scope`] runs them: tile after tile, one chunk a thread.

use super::carry::Carry;
use super::scope::{Done, Scope, Team};
use super::tuning::{self, with_sizes};
use crate::fault::Fault;
use crate::iter::{Batch, Discard, Footprint, Rows, Sink, Source};
use crate::op::{Reducer, Scanner, merge};

/// What a team does with each tile of a source: one chunk a thread, or none past the end.
trait Pass<T, A> {
    /// # Safety
    ///
    /// The whole team calls this, and the items are those of the source from `first`.
    unsafe fn tile<const N: usize>(
        &mut self,
        team: &mut impl Team<A>,
        first: u64,
        items: Option<[T; N]>,
    );
}

/// Takes the items from `start` to `end`, a whole number of chunks, tile by tile.
///
/// # Safety
///
/// The whole team calls this, once for these items of the source.
#[inline(always)]
unsafe fn walk_chunks<S: Source, A, const N: usize>(
    source: &S,
    (start, end): (u64, u64),
    team: &mut impl Team<A>,
    pass: &mut impl Pass<S::Item, A>,
) {
    let (rank, size) = team.rank_and_size();
    let mut tile = start;
    while tile < end {
        let first = tile.saturating_add(u64::from(rank) * N as u64);
        let rows = Rows { first, stride: 0, count: 1 };
        // SAFETY: each chunk is one thread's.
        unsafe {
            let items = if first < end {
                Some(Batch::<S, N, 1>::load(source, rows).items(0))
            } else {
                None
            };
            pass.tile(team, first, items);
        }
        tile = tile.saturating_add(u64::from(size) * N as u64);
    }
}

/// Takes all `len` items, in wide chunks and then one by one.
///
/// # Safety
///
/// As for [`walk_chunks`].
#[inline(always)]
unsafe fn walk<S: Source, K: Sink<T>, T: Copy, A>(
    source: &S,
    len: u64,
    team: &mut impl Team<A>,
    pass: &mut impl Pass<S::Item, A>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        with_sizes!(N = tuning::chunk_len(Footprint::and(S::FOOTPRINT, K::FOOTPRINT)), {
            let chunks_end = len - len % N as u64;
            walk_chunks::<S, A, N>(source, (0, chunks_end), team, pass);
            walk_chunks::<S, A, 1>(source, (chunks_end, len), team, pass);
        });
    }
}

struct Storing<'k, K>(&'k K);

impl<T: Copy, K: Sink<T>> Pass<T, ()> for Storing<'_, K> {
    #[inline(always)]
    unsafe fn tile<const N: usize>(
        &mut self,
        _: &mut impl Team<()>,
        first: u64,
        items: Option<[T; N]>,
    ) {
        if let Some(items) = items {
            // SAFETY: the sink fits the source.
            unsafe { self.0.store::<N, false>(first, items) }
        }
    }
}

#[inline(always)]
pub(super) fn transform<S: Source, K: Sink<S::Item>>(
    scope: impl Scope,
    source: &S,
    sink: &K,
) -> Result<Done<()>, Fault> {
    let (items, mut team) = (sink.fit(source.extent()?)?.len, scope.team::<()>());
    // SAFETY: the scope's promise.
    unsafe { walk::<S, K, _, _>(source, items, &mut team, &mut Storing(sink)) };
    team.finish(false);
    Ok(Done { result: (), items })
}

struct Folding<'r, R, A>(&'r R, Option<A>);

impl<T: Copy, R: Reducer<T>> Pass<T, R::Acc> for Folding<'_, R, R::Acc> {
    #[inline(always)]
    unsafe fn tile<const N: usize>(
        &mut self,
        team: &mut impl Team<R::Acc>,
        _: u64,
        items: Option<[T; N]>,
    ) {
        let Self(reducer, acc) = self;
        let op = |left, right| reducer.combine(left, right);
        if const { !R::COMMUTES } {
            *acc = merge(*acc, team.scan(items.map(|items| reducer.fold(None, items)), op).1, op);
        } else if let Some(items) = items {
            *acc = Some(reducer.fold(*acc, items));
        }
    }
}

#[inline(always)]
pub(super) fn reduce<S: Source, R: Reducer<S::Item>>(
    scope: impl Scope,
    source: &S,
    reducer: &R,
) -> Result<Done<R::Output>, Fault> {
    let (items, mut team) = (source.extent()?.len, scope.team::<R::Acc>());
    let mut pass = Folding(reducer, None);
    // SAFETY: the scope's promise.
    unsafe { walk::<S, Discard, (), _>(source, items, &mut team, &mut pass) };
    let op = |left, right| reducer.combine(left, right);
    let total = if R::COMMUTES { team.scan(pass.1, op).1 } else { pass.1 };
    team.finish(false);
    Ok(Done { result: reducer.finish(total)?, items })
}

struct Scanning<'p, O, K, A, const EXCLUSIVE: bool> {
    op: &'p O,
    sink: &'p K,
    len: u64,
    prefix: Option<A>,
    fits: bool,
}

impl<T: Copy, O: Scanner<T>, K: Sink<T>, const EXCLUSIVE: bool> Pass<T, O::Acc>
    for Scanning<'_, O, K, O::Acc, EXCLUSIVE>
{
    #[inline(always)]
    unsafe fn tile<const N: usize>(
        &mut self,
        team: &mut impl Team<O::Acc>,
        first: u64,
        items: Option<[T; N]>,
    ) {
        let op = |left, right| self.op.combine(left, right);
        let (before, total) = team.scan(items.map(|items| self.op.fold(None, items)), op);
        if let Some(items) = items {
            let mut carry = Carry::<_, EXCLUSIVE>::new(self.op, merge(self.prefix, before, op));
            // SAFETY: the sink fits the source.
            unsafe { self.sink.store::<N, false>(first, carry.scan(self.op, items)) }
            self.fits &= carry.fits(first + N as u64 == self.len);
        }
        self.prefix = merge(self.prefix, total, op);
    }
}

#[inline(always)]
pub(super) fn scan<S: Source, O: Scanner<S::Item>, K: Sink<S::Item>, const EXCLUSIVE: bool>(
    scope: impl Scope,
    source: &S,
    (op, prefix): (&O, Option<O::Acc>),
    sink: &K,
) -> Result<Done<()>, Fault> {
    let (len, mut team) = (sink.fit(source.extent()?)?.len, scope.team::<O::Acc>());
    let mut pass = Scanning::<_, _, _, EXCLUSIVE> { op, sink, len, prefix, fits: true };
    // SAFETY: the scope's promise.
    unsafe { walk::<S, K, _, _>(source, len, &mut team, &mut pass) };
    if team.finish(!pass.fits) { Err(Fault::Overflow) } else { Ok(Done { result: (), items: len }) }
}
