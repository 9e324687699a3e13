//! Loads, stores, exchanges and head flags of a block's tile.

use std::array;

use device::{Bytes, Words};
use warpfold_tests::prelude::*;

use self::device::__jobs as jobs;
use super::{blocks, flags};

cases! {
    loads_and_stores_stop_at_a_ragged_end for [Bytes, f32],
    exchanges for [Bytes, f32, Words],
    head_flags_and_counts,
}

#[gpu]
mod device {
    pub(super) type Bytes = [u8; 3];
    pub(super) type Words = [u64; 3];

    #[kernel(T = [Bytes, f32])]
    pub(super) fn load<T: Element>(block: Block, x: In<T>, fill: T, out: Global<[[T; 4]; 2]>) {
        out.set(block.thread().into(), [block.load_blocked(x, fill), block.load_striped(x, fill)]);
    }

    #[kernel(T = [Bytes, f32])]
    pub(super) fn store<T: Element>(
        block: Block,
        items: In<[T; 4]>,
        blocked: Global<T>,
        striped: Global<T>,
    ) {
        block.store_blocked(blocked, items[block.thread() as usize]);
        block.store_striped(striped, items[block.thread() as usize]);
    }

    #[kernel(T = [Bytes, f32, Words])]
    pub(super) fn exchange<T: Element>(
        block: Block,
        mut memory: Exchange<T, 2>,
        items: In<[T; 2]>,
        out: Global<[[T; 2]; 2]>,
    ) {
        let items = items[block.thread() as usize];
        // The next call overwrites what other threads read in this one.
        block.blocked_to_striped(&mut memory, [items[1], items[0]]);
        let striped = block.blocked_to_striped(&mut memory, items);
        out.set(block.thread().into(), [striped, block.striped_to_blocked(&mut memory, items)]);
    }

    /// The first item is before the first tile, and counts if there `is_previous`.
    #[kernel]
    pub(super) fn rises(
        block: Block,
        mut storage: Storage<u16>,
        x: In<u16>,
        is_previous: bool,
        heads: Global<bool>,
        counts: Global<u32>,
    ) {
        for start in (0..heads.len()).step_by(3 * block.threads() as usize) {
            let previous = (start > 0 || is_previous).then_some(x[start as usize]);
            let items: [u16; 3] = block.load_blocked(x.slice(start + 1..x.len()), 0);
            let flags = block.head_flags(&mut storage, previous, items, |a, b| a < b);
            block.store_blocked(heads.slice(start..heads.len()), flags);
        }
        counts.set(block.thread().into(), block.count(x[block.thread() as usize] > 0));
    }
}

fn loads_and_stores_stop_at_a_ragged_end<T: Arbitrary>(gpu: &Device) -> Outcome
where
    (): jobs::load_is_built_for<T> + jobs::store_is_built_for<T>,
{
    for (geometry, threads) in blocks() {
        let tile = 4 * threads;
        for len in [0, fastrand::usize(1..tile), tile - 1, tile, tile + 3] {
            let what = format!("{len} items in {geometry:?}");
            let (x, fill) = (Guarded::<T>::random(gpu, len)?, T::arbitrary());
            let mut loaded = Guarded::random(gpu, threads)?;
            // SAFETY: each thread writes its own element.
            gpu.run(unsafe { device::load::<T>(geometry, x.slice(), fill, loaded.slice_mut()) })?;
            let item = |at| *x.items().get(at).unwrap_or(&fill);
            let expected = (0..threads).map(|thread| {
                let blocked = array::from_fn(|i| item(4 * thread + i));
                [blocked, array::from_fn(|i| item(i * threads + thread))]
            });
            loaded.assert_holds_for(expected, &what);

            let held = Guarded::<[T; 4]>::random(gpu, threads)?;
            let (mut blocked, mut striped) =
                (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
            // SAFETY: either order gives each element to one thread.
            gpu.run(unsafe {
                device::store::<T>(geometry, held.slice(), blocked.slice_mut(), striped.slice_mut())
            })?;
            let stored = 0..len.min(tile);
            let expected = stored.clone().map(|at| held.items()[at / 4][at % 4]);
            blocked.assert_holds_for(expected.chain(blocked.iter().skip(tile)), &what);
            let expected = stored.map(|at| held.items()[at % threads][at / threads]);
            striped.assert_holds_for(expected.chain(striped.iter().skip(tile)), &what);
        }
    }
    Ok(())
}

fn exchanges<T: Arbitrary>(gpu: &Device) -> Outcome
where
    (): jobs::exchange_is_built_for<T>,
{
    for (geometry, threads) in blocks() {
        let (x, mut out) =
            (Guarded::<[T; 2]>::random(gpu, threads)?, Guarded::random(gpu, threads)?);
        // SAFETY: each thread writes its own element.
        gpu.run(unsafe { device::exchange::<T>(geometry, x.slice(), out.slice_mut()) })?;
        let if_blocked = |at: usize| x.items()[at / 2][at % 2];
        let if_striped = |at: usize| x.items()[at % threads][at / threads];
        let expected = (0..threads)
            .map(|at| [[at, threads + at].map(if_blocked), [2 * at, 2 * at + 1].map(if_striped)]);
        out.assert_holds_for(expected, format_args!("{geometry:?}"));
    }
    Ok(())
}

fn head_flags_and_counts(gpu: &Device) -> Outcome {
    for ((geometry, threads), is_previous) in blocks().zip([true, false].into_iter().cycle()) {
        let len = 6 * threads + fastrand::usize(1..=3 * threads);
        let item = |is_set| if is_set { fastrand::u16(1..4) } else { fastrand::u16(..2) };
        let items = Vec::from_iter(flags(len + 1).into_iter().map(item));
        let x = gpu.upload(&items)?;
        let (mut heads, mut counts) = (Guarded::random(gpu, len)?, Guarded::random(gpu, threads)?);
        // SAFETY: all threads take the same tiles, and each writes its own elements.
        gpu.run(unsafe {
            device::rises(geometry, &x, is_previous, heads.slice_mut(), counts.slice_mut())
        })?;
        let expected = (0..len).map(|at| items[at] < items[at + 1] || at == 0 && !is_previous);
        heads.assert_holds_for(expected, format_args!("{geometry:?}"));
        let count = items[..threads].iter().filter(|&&item| item > 0).count();
        counts.assert_holds_for(vec![count as u32; threads], format_args!("{geometry:?}"));
    }
    Ok(())
}
