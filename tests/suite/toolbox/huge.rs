//! A select and a sort of more than 2^32 items, which the device itself makes and checks.

use std::sync::{Mutex, PoisonError};

use warpfold_tests::prelude::*;

use super::data::TILE;
use super::{selections, sorts};

cases! {
    select_and_sort_count_past_32_bits,
}

#[gpu]
mod plans {
    fn mix(value: u64) -> u64 {
        let value = value.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (value ^ value >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    }

    pub(crate) fn noise(out: Out<u32>) -> impl Plan<Output = ()> {
        range(0..out.len()).map(|index| (mix(index) >> 32) as u32).write(out)
    }

    /// The number of items below `limit`, and a hash that depends on their order.
    pub(crate) fn digest(x: In<u32>, limit: u32) -> impl Plan<Output = Option<[u64; 3]>> {
        let kept = x.filter(move |&x| x < limit).map(|x| [1, mix(x.into()) | 1, x.into()]);
        kept.reduce(|[n, a, b], [m, c, d]| {
            [n + m, a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
        })
    }

    /// The number of items that are less than the one before, and a hash that ignores order.
    pub(crate) fn falls(x: In<u32>) -> impl Plan<Output = (u64, u64)> {
        let each =
            x.with_previous().map(|(before, x)| (u64::from(before > Some(x)), mix(x.into())));
        each.fold((0, 0), |a, b| (a.0 + b.0, a.1.wrapping_add(b.1)))
    }
}

fn or_skip<T>(result: warpfold::Result<T>) -> Outcome<T> {
    match result {
        Err(error @ Error::OutOfMemory { .. }) => Err(Stop::Skipped(error.to_string())),
        result => Ok(result?),
    }
}

/// The simulator cannot go that far, and checks only that the test itself is right.
fn select_and_sort_count_past_32_bits(gpu: &Device) -> Outcome {
    // It takes 35 GB, and is listed twice for one GPU.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);

    // All but one item in 256 are kept, so the output passes 2^32 too.
    const LIMIT: u32 = 255 << 24;
    let least = repeats(gpu, 1 << 32, TILE / 2);
    let len = least + least / 64 + 5;
    let (mut x, mut kept) = (or_skip(gpu.zeros(len))?, or_skip(gpu.zeros(len))?);
    gpu.run(plans::noise(&mut x))?;
    let count = gpu.run(selections::plans::below(&x, LIMIT, &mut kept))?;
    let expected = gpu.run(plans::digest(&x, LIMIT))?.get()?;
    assert_eq!(gpu.run(plans::digest(kept.slice(..).take(&count), LIMIT))?.get()?, expected);
    assert_eq!(Some(count.get()?), expected.map(|[count, ..]| count));
    assert!(count.get()? > least as u64);
    drop(kept);

    let (falls, hash) = gpu.run(plans::falls(&x))?.get()?;
    assert!(falls > len as u64 / 3, "the input is not shuffled");
    or_skip(gpu.run(sorts::plans::in_place(&mut x, [0, 32], false)))?;
    assert_eq!(gpu.run(plans::falls(&x))?.get()?, (0, hash));
    sizes::past_32_bits(gpu)
}
