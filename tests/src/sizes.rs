//! Lengths and positions at which kernels change what they do.
//!
//! Chunks, warps and tiles all hold a power of two of items, so the tests need not know the tuning.

use crate::harness::{Outcome, Stop, skip_if_brief};
use crate::options::is_brief;
use crate::way::Device;

/// The length of a large input.
pub const LARGE: usize = 5_000_000;

/// No tile is larger, unless it has just one item for each thread.
const TILE_BYTES: usize = 32 << 10;
const THREADS: usize = 256;

/// A whole number of tiles: one, where they are largest.
pub const fn tile<T>() -> usize {
    let len = TILE_BYTES / size_of::<T>().next_power_of_two();
    if len < THREADS { THREADS } else { len }
}

/// Each power of two up to `limit` with its two neighbours, in order from 0.
///
/// A brief run keeps 0, 1, a length past a warp, half the limit, and one past the limit.
pub fn around_powers_of_two(limit: usize) -> Vec<usize> {
    let powers = (0..=limit.ilog2()).map(|exponent| 1usize << exponent);
    let mut sizes: Vec<usize> = powers.flat_map(|power| [power - 1, power, power + 1]).collect();
    sizes.sort_unstable();
    sizes.dedup();
    let top = 1 << limit.ilog2();
    sizes.retain(|size| !is_brief() || [0, 1, 33, top / 2, top + 1].contains(size));
    sizes
}

/// The lengths around every edge up to two tiles, and a few random ones.
pub fn edges<T>() -> Vec<usize> {
    let mut lengths = around_powers_of_two(2 * tile::<T>());
    lengths
        .extend(some([100, tile::<T>(), 4 * tile::<T>()], 1).map(|limit| fastrand::usize(..limit)));
    lengths
}

/// The [`edges`], and a length at which tiles are full-sized on a GPU.
pub fn lengths<T>(gpu: &Device) -> Vec<usize> {
    let mut lengths = edges::<T>();
    lengths.extend((!gpu.is_slow()).then(|| 300 * tile::<T>() + fastrand::usize(..100)));
    lengths
}

/// A length of a few tiles and a ragged end.
pub const fn ragged<T>() -> usize {
    2 * tile::<T>() + 37
}

/// The indices on both sides of every edge in [`ragged`] items, and the last.
pub fn positions<T>() -> Vec<usize> {
    let mut positions = around_powers_of_two(2 * tile::<T>());
    positions.push(ragged::<T>() - 1);
    positions
}

/// `pattern` by itself, and straddling each edge of a longer input of `filler`.
pub fn placements<T: Copy>(pattern: &[T], filler: T) -> impl Iterator<Item = Vec<T>> + use<T> {
    let pattern = pattern.to_vec();
    std::iter::once(pattern.clone()).chain(positions::<T>().into_iter().map(move |position| {
        let mut items = vec![filler; ragged::<T>()];
        let start = position.saturating_sub(1).min(items.len() - pattern.len());
        items[start..][..pattern.len()].copy_from_slice(&pattern);
        items
    }))
}

/// All of `choices`, or in a brief run `count` of them, which the seed picks.
pub fn some<T>(choices: impl IntoIterator<Item = T>, count: usize) -> impl Iterator<Item = T> {
    let all: Vec<T> = choices.into_iter().collect();
    if is_brief() { fastrand::choose_multiple(all, count) } else { all }.into_iter()
}

/// How often to repeat a test. The simulator and the sanitizers are slower, but find a race without
/// having to lose it.
pub fn repeats(gpu: &Device, on_gpu: usize, if_slow: usize) -> usize {
    if gpu.is_slow() { if_slow } else { on_gpu }
}

/// Skips the rest of a test, unless there is time for 2^32 items.
pub fn past_32_bits(gpu: &Device) -> Outcome {
    if gpu.is_simulated() {
        return Err(Stop::Skipped("2^32 items are too many for the simulator".into()));
    }
    skip_if_brief("2^32 items")
}
