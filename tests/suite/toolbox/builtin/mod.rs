//! The built-in forms, for every type that each takes.
//!
//! Their plans are tested at every size elsewhere, so a few sizes do for each of these many kernels.

mod by_key;
mod differences;
mod histograms;
mod segments;
mod selections;
mod sorts;

use std::cmp::Ordering;

use warpfold_tests::prelude::*;

use super::data::TILE;

pub(super) fn cases() -> Vec<Case> {
    let topics = [
        sorts::cases(),
        segments::cases(),
        by_key::cases(),
        histograms::cases(),
        selections::cases(),
        differences::cases(),
    ];
    topics.into_iter().flatten().collect()
}

/// A length of several tiles.
fn long(gpu: &Device) -> usize {
    repeats(gpu, 4 * TILE, TILE / 2) + 37
}

/// No items, and then random, all-equal, sorted, reversed and skewed ones. The seed gives each its length.
fn samples<T: Sample>(gpu: &Device) -> [Vec<T>; 6] {
    let mut lengths = [fastrand::usize(1..4), 33, fastrand::usize(100..1000), 2049, long(gpu)];
    fastrand::shuffle(&mut lengths);
    let common = [vec![T::of(0), T::LEAST, T::GREATEST], random(50)].concat();
    let mut sorted = [lengths[2], lengths[3]].map(|len| picks(&common, len));
    sorted[0].sort_by(total_order);
    sorted[1].sort_by(|a, b| total_order(b, a));
    let [rising, falling] = sorted;
    let skewed = (0..lengths[4]).map(|_| common[fastrand::u32(..).leading_zeros() as usize]);
    [vec![], random(lengths[0]), vec![T::random(); lengths[1]], rising, falling, skewed.collect()]
}

fn picks<T: Copy>(from: &[T], len: usize) -> Vec<T> {
    (0..len).map(|_| from[fastrand::usize(..from.len())]).collect()
}

/// That of `total_cmp`, for anything but NaN: of two zeros, the one with a sign bit comes first.
fn total_order<T: Sample>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap().then(b.bits().cmp(&a.bits()))
}

/// Zeros, ones, infinities and NaNs of both signs, at random.
fn odd_floats<T: Float>(len: usize) -> Vec<T> {
    let odd = [0.0, 1.0, f64::INFINITY, f64::NAN].map(|value| [value, -value].map(T::round));
    picks(odd.as_flattened(), len)
}

/// The offsets that bound the runs of equal keys.
fn runs<K: PartialEq>(keys: &[K]) -> Vec<usize> {
    let ends = keys.chunk_by(K::eq).scan(0, |end, run| {
        *end += run.len();
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// Items whose prefix sums span their type and fit in it, within each segment.
fn summable_between<T: Sample>(offsets: &[usize]) -> Vec<T> {
    offsets.windows(2).flat_map(|ends| T::summable(ends[1] - ends[0])).collect()
}

/// The exact sum of each item and those before it in its segment, or of only those.
fn prefix_sums<T: Sample>(offsets: &[usize], items: &[T], is_inclusive: bool) -> Vec<i128> {
    let step = move |sum: &mut i128, item: &T| {
        let before = std::mem::replace(sum, *sum + item.whole());
        Some(if is_inclusive { *sum } else { before })
    };
    super::data::between(offsets, items).flat_map(|items| items.iter().scan(0, step)).collect()
}

/// Asserts that a job gave these whole numbers, or else that one does not fit and it said so.
#[track_caller]
fn assert_exact<T: Sample>(out: &Guarded<T>, expected: impl IntoIterator<Item = i128>) {
    match expected.into_iter().map(T::checked).collect::<Option<Vec<_>>>() {
        Some(expected) => out.assert_holds(expected),
        None => assert_fails!(out.slice().to_vec(), Error::Overflow),
    }
}

/// Short lists of integers whose sums or differences just fit, or just do not.
fn near_overflow<T: Integer>() -> Vec<[T; 3]> {
    let (least, greatest) = (T::LEAST.whole(), T::GREATEST.whole());
    let lists = [
        [greatest - 1, 1, 0],
        [greatest, 0, 1],
        [1, greatest, 0],
        [greatest, greatest, greatest],
        [least + 1, -1, 0],
        [least, -1, 1],
        [least, greatest, greatest],
        [-1, greatest - 1, -2],
    ];
    lists.map(|list| list.map(T::of)).to_vec()
}
