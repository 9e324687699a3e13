//! Collectives of whole, partial and logical warps.

use std::ops::Range;

use warpfold_tests::prelude::*;

use super::collectives::device::__jobs as jobs;
use super::collectives::{Cut, Link, Span, Triangle, Wide, device, prefixes, statistics};
use super::{flags, one_block};

cases! {
    reductions_and_scans for [Triangle, Span, Wide],
    shuffles for [Triangle, Span, Wide],
    votes,
    integer_operators_and_matches for [i8, i32, u32, u64],
}

/// A block of two whole warps and a partial one, cut into logical warps.
struct Warps {
    geometry: Geometry,
    threads: usize,
    cut: Cut,
    heads: Buffer<bool>,
    /// The threads of each.
    members: Vec<Range<usize>>,
}

impl Warps {
    fn new(gpu: &Device, cut: Cut) -> Outcome<Self> {
        let size = if fastrand::bool() { [fastrand::u32(65..96), 1, 1] } else { [3, 5, 5] };
        let (geometry, threads) = one_block(size);
        let heads = flags(threads);
        let split = if cut.split > 0 { cut.split as usize } else { 32 };
        let is_start = |&at: &usize| (at % 32).is_multiple_of(split) || cut.at_heads && heads[at];
        let starts = Vec::from_iter((0..threads).filter(is_start).chain([threads]));
        let most = if cut.first > 0 { cut.first as usize } else { 32 };
        let members = starts.windows(2).map(|ends| ends[0]..ends[1].min(ends[0] + most)).collect();
        Ok(Self { geometry, threads, cut, heads: gpu.upload(&heads)?, members })
    }

    /// Every width and valid count, some segments, and cuts of cuts.
    fn each(gpu: &Device, mut test: impl FnMut(&Self) -> Outcome) -> Outcome {
        let whole = Cut::default();
        let simple = (0..=33).flat_map(|n| [Cut { split: n, ..whole }, Cut { first: n, ..whole }]);
        let segments = [Cut { at_heads: true, ..whole }; 12];
        let nested = [2, 4, 8, 16, 7, 20].into_iter().flat_map(|split| {
            [false, true].map(|at_heads| Cut { split, at_heads, first: fastrand::u32(..split) })
        });
        simple.chain(segments).chain(nested).try_for_each(|cut| test(&Self::new(gpu, cut)?))
    }

    /// Asserts that each member has written `expected(members, lane)`, and the others nothing.
    #[track_caller]
    fn assert_wrote<T: Arbitrary>(
        &self,
        out: &Guarded<T>,
        expected: impl Fn(Range<usize>, usize) -> T,
    ) {
        let mut all = out.items().to_vec();
        for members in &self.members {
            for (lane, thread) in members.clone().enumerate() {
                all[thread] = expected(members.clone(), lane);
            }
        }
        out.assert_holds_for(all, format_args!("{:?} of {:?}", self.cut, self.geometry.block));
    }
}

fn reductions_and_scans<T: Link>(gpu: &Device) -> Outcome
where
    (): jobs::warp_combine_is_built_for<T>,
{
    Warps::each(gpu, |warps| {
        let present = flags(warps.threads);
        let (chain, sparse) = (T::chain(warps.threads + 1), T::sparse_chain(&present));
        let items = &chain[1..];
        let mut operands = arbitrary(warps.threads);
        for members in &warps.members {
            members
                .clone()
                .for_each(|at| operands[at] = [chain[members.start], items[at], sparse[at]]);
        }
        let (operands, mut out) = (gpu.upload(&operands)?, Guarded::random(gpu, warps.threads)?);
        let (Warps { geometry, cut, heads, .. }, mask) = (warps, gpu.upload(&present)?);
        // SAFETY: each thread writes its own element.
        gpu.run(unsafe {
            device::warp_combine::<T>(*geometry, *cut, heads, &operands, &mask, out.slice_mut())
        })?;
        warps.assert_wrote(&out, |members, lane| {
            let (first, init) = (members.start, chain[members.start]);
            let inclusive = prefixes(None, &items[members.clone()], |_| true);
            let exclusive = prefixes(Some(init), &items[members.clone()], |_| true);
            let some = prefixes(None, &sparse[members.clone()], |lane| present[first + lane]);
            [inclusive[members.len()], inclusive[lane + 1], exclusive[lane], some[lane + 1]]
                .map(|result| result.unwrap_or(init))
        });
        Ok(())
    })
}

fn shuffles<T: Link>(gpu: &Device) -> Outcome
where
    (): jobs::warp_shuffle_is_built_for<T>,
{
    Warps::each(gpu, |warps| {
        let Warps { geometry, cut, heads, .. } = warps;
        let items = Guarded::<T>::random(gpu, warps.threads)?;
        let beyond = [32, 33, 64, u32::MAX][fastrand::usize(..4)];
        for by in [fastrand::u32(..4), fastrand::u32(..32), beyond] {
            let mut out = Guarded::random(gpu, warps.threads)?;
            // SAFETY: each thread writes its own element.
            gpu.run(unsafe {
                device::warp_shuffle::<T>(
                    *geometry,
                    *cut,
                    heads,
                    items.slice(),
                    by,
                    out.slice_mut(),
                )
            })?;
            warps.assert_wrote(&out, |members, lane| {
                let (items, by) = (&items.items()[members], by as usize);
                [by.wrapping_sub(lane), lane.wrapping_sub(by), lane + by, lane ^ by]
                    .map(|source| *items.get(source).unwrap_or(&items[lane]))
            });
        }
        Ok(())
    })
}

/// One bit for each flag, from the least significant.
fn bits(flags: impl DoubleEndedIterator<Item = bool>) -> u32 {
    flags.rfold(0, |bits, flag| bits << 1 | u32::from(flag))
}

fn votes(gpu: &Device) -> Outcome {
    Warps::each(gpu, |warps| {
        let Warps { geometry, cut, heads, .. } = warps;
        let votes = Guarded::new(gpu, &flags(warps.threads))?;
        let mut out = Guarded::random(gpu, warps.threads)?;
        // SAFETY: each thread writes its own elements, and reads another's after a `sync`.
        gpu.run(unsafe {
            device::warp_vote(*geometry, *cut, heads, votes.slice(), out.slice_mut())
        })?;
        warps.assert_wrote(&out, |members, lane| {
            let votes = &votes.items()[members];
            let (any, all) = (votes.contains(&true).into(), (!votes.contains(&false)).into());
            [
                lane as u32,
                votes.len() as u32,
                bits(votes.iter().copied()),
                any,
                all,
                votes[0].into(),
            ]
        });
        Ok(())
    })
}

fn integer_operators_and_matches<I: Integer>(gpu: &Device) -> Outcome
where
    (): jobs::warp_integers_is_built_for<I>,
{
    Warps::each(gpu, |warps| {
        let Warps { geometry, cut, heads, .. } = warps;
        // Few values, some of which differ only in the highest bit.
        let twins = |key: I| [key, I::of(key.whole() ^ 1 << (8 * size_of::<I>() - 1))];
        let keys = Vec::from_iter(random(4).into_iter().flat_map(twins));
        let items = Vec::from_iter((0..warps.threads).map(|_| keys[fastrand::usize(..8)]));
        let (x, mut out) = (gpu.upload(&items)?, Guarded::random(gpu, warps.threads)?);
        let mut matches = Guarded::random(gpu, warps.threads)?;
        // SAFETY: each thread writes its own elements.
        gpu.run(unsafe {
            let (out, matches) = (out.slice_mut(), matches.slice_mut());
            device::warp_integers::<I>(*geometry, *cut, heads, &x, out, matches)
        })?;
        warps.assert_wrote(&out, |members, _| statistics(&items[members]));
        warps.assert_wrote(&matches, |members, lane| {
            bits(items[members.clone()].iter().map(|&item| item == items[members.start + lane]))
        });
        Ok(())
    })
}
