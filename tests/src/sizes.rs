//! Lengths and positions at which kernels change what they do.
//!
//! Chunks, warps and tiles all hold a power of two of items, so the tests need not know the tuning.

use warpfold::Device;

/// The length of a large input.
pub const LARGE: usize = 5_000_000;

/// No tile is larger.
const TILE_BYTES: usize = 32 << 10;

/// A whole number of tiles: one, where they are largest.
pub const fn tile<T>() -> usize {
    TILE_BYTES / size_of::<T>()
}

/// Each power of two up to `limit` with its two neighbours, in order from 0.
pub fn around_powers_of_two(limit: usize) -> Vec<usize> {
    let powers = (0..=limit.ilog2()).map(|exponent| 1usize << exponent);
    let mut sizes: Vec<usize> = powers.flat_map(|power| [power - 1, power, power + 1]).collect();
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

/// The lengths around every edge up to two tiles, and a few random ones.
pub fn edges<T>() -> Vec<usize> {
    let mut lengths = around_powers_of_two(2 * tile::<T>());
    lengths.extend([100, tile::<T>(), 4 * tile::<T>()].map(|limit| fastrand::usize(..limit)));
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

/// How often to repeat a test. The simulator is slower, but finds a race without having to lose it.
pub fn repeats(gpu: &Device, on_gpu: usize, on_simulator: usize) -> usize {
    if gpu.is_simulated() { on_simulator } else { on_gpu }
}
