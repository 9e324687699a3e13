//! Seeded inputs: items in every order, and cuts into segments of every mix of lengths.

use warpfold_tests::prelude::*;

/// No tile of these plans has more items.
pub(super) const TILE: usize = 16_384;
/// A few tiles and a ragged end.
pub(super) const RAGGED: usize = 2 * TILE + 37;

/// Each length around an edge with each variant. The simulator has time for one variant of each
/// length, and the seed picks it.
fn combinations<V: Copy>(gpu: &Device, variants: [V; 5]) -> Vec<(usize, V)> {
    let mut lengths = sizes::around_powers_of_two(TILE);
    lengths.extend([fastrand::usize(..TILE), RAGGED]);
    if gpu.is_slow() {
        let variants = variants.into_iter().cycle().skip(fastrand::usize(..5));
        return lengths.into_iter().zip(variants).collect();
    }
    lengths.extend([3 * 512, 15 * 512 + 1, 8 * TILE + 1, 150 * TILE + fastrand::usize(..TILE)]);
    lengths.into_iter().flat_map(|len| variants.map(|variant| (len, variant))).collect()
}

#[derive(Clone, Copy)]
enum Order {
    Random,
    Equal,
    Sorted,
    Reversed,
    Skewed,
}

/// Random, all-equal, sorted, reversed and skewed items, of the lengths around every edge.
pub(super) fn samples<T: Sample>(gpu: &Device) -> impl Iterator<Item = Vec<T>> + use<T> {
    let orders = [Order::Random, Order::Equal, Order::Sorted, Order::Reversed, Order::Skewed];
    combinations(gpu, orders).into_iter().map(|(len, order)| {
        let (mut items, common) = (random::<T>(len), random::<T>(33));
        match order {
            Order::Random => {}
            Order::Equal => items.fill(common[0]),
            Order::Sorted => items.sort_by(|a, b| a.partial_cmp(b).unwrap()),
            Order::Reversed => items.sort_by(|a, b| b.partial_cmp(a).unwrap()),
            Order::Skewed => items.fill_with(|| common[fastrand::u32(..).leading_zeros() as usize]),
        }
        items
    })
}

/// Random floats, among which are zeros, infinities and NaNs of both signs, and the least subnormal.
pub(super) fn odd_floats(len: usize) -> Vec<f32> {
    let odd = [0.0, f32::INFINITY, f32::NAN, f32::from_bits(0x7fc0_1234), f32::from_bits(1)];
    let float = |_| {
        let float = odd.get(fastrand::usize(..20)).copied().unwrap_or_else(f32::random);
        if fastrand::bool() { float } else { -float }
    };
    (0..len).map(float).collect()
}

/// Rising offsets from 0 to `len`, for segments with lengths from `segment`.
pub(super) fn cut(len: usize, segment: impl Fn() -> usize) -> Vec<usize> {
    let next = |&offset: &usize| (offset < len).then(|| len.min(offset + segment()));
    std::iter::successors(Some(0), next).collect()
}

/// Rising offsets from 0 to each length around an edge.
pub(super) fn cuts(gpu: &Device) -> impl Iterator<Item = Vec<usize>> + use<> {
    let mixes: [fn() -> usize; 5] = [
        || 1,
        || usize::MAX / 2,
        || fastrand::usize(1..20),
        || 512 << fastrand::u32(..4),
        || if fastrand::u8(..100) == 0 { fastrand::usize(1..TILE) } else { fastrand::usize(1..4) },
    ];
    combinations(gpu, mixes).into_iter().map(|(len, mix)| cut(len, mix))
}

/// The items between each offset and the next.
pub(super) fn between<'a, T>(
    offsets: &'a [usize],
    items: &'a [T],
) -> impl Iterator<Item = &'a [T]> {
    offsets.windows(2).map(|ends| &items[ends[0]..ends[1]])
}

/// Items of which each starts where the one before ends.
pub(super) fn spans(len: usize) -> Vec<[u32; 2]> {
    random(len + 1).windows(2).map(|ends| [ends[0], ends[1]]).collect()
}

/// Maps `x -> a * x + b`. With an odd `a`, no product forgets a factor.
pub(super) fn affine_maps(len: usize) -> Vec<[u32; 2]> {
    (0..len).map(|_| [u32::random() | 1, u32::random()]).collect()
}
