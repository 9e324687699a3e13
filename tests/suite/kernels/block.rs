//! Reductions and scans of a block. Every kernel uses its storage again at once.

use std::array;

use warpfold_tests::prelude::*;

use super::collectives::device::__jobs as jobs;
use super::collectives::{Link, Span, Triangle, Wide, device, prefixes, statistics};
use super::{blocks, flags, one_block};

cases! {
    any_size_works,
    one_item_a_thread for [Triangle, Span, Wide],
    scans_with_a_running_prefix for [Triangle, Span, Wide],
    missing_values_and_valid_counts for [Triangle, Span, Wide],
    integer_operators for [i8, i32, u32, u64],
    ones_then_twos,
}

/// The third would overwrite what a slow thread still reads of the first.
const ROUNDS: usize = 3;

fn combine<T: Link>(gpu: &Device, (geometry, threads): (Geometry, usize)) -> Outcome
where
    (): jobs::block_combine_is_built_for<T>,
{
    let items = Guarded::new(gpu, &T::chain(ROUNDS * threads))?;
    let mut out = Guarded::random(gpu, ROUNDS * threads)?;
    // SAFETY: all threads take the same rounds, and each writes its own elements.
    gpu.run(unsafe { device::block_combine::<T>(geometry, items.slice(), out.slice_mut()) })?;
    let expected = items.items().chunks(threads).flat_map(|round| {
        let prefixes = prefixes(None, round, |_| true);
        (1..=threads).map(move |end| [threads, end, threads].map(|end| prefixes[end].unwrap()))
    });
    out.assert_holds_for(expected, format_args!("{geometry:?}"));
    Ok(())
}

fn scan<T: Link>(gpu: &Device, (geometry, threads): (Geometry, usize)) -> Outcome
where
    (): jobs::block_scan_is_built_for<T>,
{
    let len = ROUNDS * threads;
    let chain = T::chain(1 + 3 * len);
    let (init, items) = (chain[0], &chain[1..]);
    let x = gpu.upload(items.as_chunks().0)?;
    let (mut out, mut totals) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
    // SAFETY: as in `combine`.
    gpu.run(unsafe {
        device::block_scan::<T>(geometry, init, &x, out.slice_mut(), totals.slice_mut())
    })?;

    let [plain, seeded] = [None, Some(init)].map(|init| prefixes(init, items, |_| true));
    let three = |prefixes: &[Option<T>]| array::from_fn(|item| prefixes[item].unwrap());
    let expected = (0..len).map(|at| [three(&plain[3 * at + 1..]), three(&seeded[3 * at..])]);
    out.assert_holds_for(expected, format_args!("{geometry:?}"));
    let ends = (0..len).map(|at| 3 * (at + 1).next_multiple_of(threads));
    let expected = ends.map(|end| [plain[end].unwrap(), seeded[end].unwrap()]);
    totals.assert_holds_for(expected, format_args!("the totals of {geometry:?}"));
    Ok(())
}

fn combine_integers<I: Integer>(gpu: &Device, (geometry, threads): (Geometry, usize)) -> Outcome
where
    (): jobs::block_integers_is_built_for<I>,
{
    let (items, mut out) = (Guarded::<I>::random(gpu, threads)?, Guarded::random(gpu, threads)?);
    // SAFETY: each thread writes its own element.
    gpu.run(unsafe { device::block_integers::<I>(geometry, items.slice(), out.slice_mut()) })?;
    out.assert_holds_for(vec![statistics(items.items()); threads], format_args!("{geometry:?}"));
    Ok(())
}

/// All sizes on a GPU. The simulator takes a sample, and each power of two.
fn any_size_works(gpu: &Device) -> Outcome {
    let is_taken = |size: &u32| size.is_power_of_two() || fastrand::u32(..100) == 0;
    for size in (1..=1024).filter(|size| !gpu.is_slow() || is_taken(size)) {
        let block = one_block([size, 1, 1]);
        combine::<Span>(gpu, block)?;
        scan::<Triangle>(gpu, block)?;
        combine_integers::<i32>(gpu, block)?;
    }
    Ok(())
}

fn one_item_a_thread<T: Link>(gpu: &Device) -> Outcome
where
    (): jobs::block_combine_is_built_for<T>,
{
    blocks().try_for_each(|block| combine::<T>(gpu, block))
}

fn scans_with_a_running_prefix<T: Link>(gpu: &Device) -> Outcome
where
    (): jobs::block_scan_is_built_for<T>,
{
    blocks().try_for_each(|block| scan::<T>(gpu, block))
}

fn integer_operators<I: Integer>(gpu: &Device) -> Outcome
where
    (): jobs::block_integers_is_built_for<I>,
{
    blocks().try_for_each(|block| combine_integers::<I>(gpu, block))
}

fn missing_values_and_valid_counts<T: Link>(gpu: &Device) -> Outcome
where
    (): jobs::block_combine_some_is_built_for<T>,
{
    for (geometry, threads) in blocks() {
        let valid = fastrand::usize(..=threads);
        for present in [flags(threads), (0..threads).map(|at| at < valid).collect()] {
            let (items, none) = (T::sparse_chain(&present), T::arbitrary());
            let (x, mask) = (gpu.upload(&items)?, gpu.upload(&present)?);
            let mut out = Guarded::random(gpu, threads)?;
            // SAFETY: each thread writes its own element.
            gpu.run(unsafe {
                device::block_combine_some::<T>(geometry, &x, &mask, none, out.slice_mut())
            })?;
            let prefixes = prefixes(None, &items, |at| present[at]);
            let or_none = |at: usize| prefixes[at].unwrap_or(none);
            let expected = (0..threads).map(|at| [threads, at, threads].map(or_none));
            out.assert_holds_for(expected, format_args!("{geometry:?}"));
        }
    }
    Ok(())
}

fn ones_then_twos(gpu: &Device) -> Outcome {
    let expected = |n: u32| (0..n).map(move |at| [n, 2 * n, at.div_ceil(2), 3 * n, 7 + 4 * at]);
    let (mut small, mut large) = (Guarded::random(gpu, 48)?, Guarded::random(gpu, 256)?);
    // SAFETY: each thread writes its own element.
    unsafe {
        gpu.run(device::ones_then_twos::<48>(Geometry::new(1, 48), small.slice_mut()))?;
        gpu.run(device::ones_then_twos::<256>(Geometry::new(1, [64, 4]), large.slice_mut()))?;
    }
    small.assert_holds(expected(48));
    large.assert_holds(expected(256));
    Ok(())
}
