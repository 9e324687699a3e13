//! Runs an operation and compares its result with plain sequential Rust.
//!
//! Sums are compared exactly, so floats must be whole numbers here.

use std::fmt::Display;

use warpfold::ops::{self, PrefixSum};
use warpfold::prelude::In;
use warpfold::{Arg, Error};

use crate::harness::Outcome;
use crate::sample::{Integer, Sample};
use crate::scan::Scan;
use crate::way::Stream;

/// Asserts that a result is an error that matches a pattern.
#[macro_export]
macro_rules! assert_fails {
    ($result:expr, $error:pat) => {
        match $result {
            Err($error) => {}
            Err(other) => panic!("expected {}, got: {other}", stringify!($error)),
            Ok(_) => panic!("expected {}, got success", stringify!($error)),
        }
    };
}

/// A buffer, a slice, or a slice with a length from the device.
pub trait Input<'a, T: Sample>: Arg<'a, In<'a, T>> + Copy {}

impl<'a, T: Sample, A: Arg<'a, In<'a, T>> + Copy> Input<'a, T> for A {}

/// Asserts that two slices hold the same bits, and names only the first difference.
#[track_caller]
pub fn assert_same<T: Sample>(actual: &[T], expected: &[T], what: impl Display) {
    let len = expected.len();
    assert_eq!(actual.len(), len, "the length of {what}");
    if let Some(index) = actual.iter().zip(expected).position(|(a, b)| a.bits() != b.bits()) {
        panic!("{what}: item {index} of {len} is {:?}, not {:?}", actual[index], expected[index]);
    }
}

/// The sum of whole numbers.
pub fn total<T: Sample>(items: &[T]) -> i128 {
    items.iter().map(|item| item.whole()).sum()
}

/// Checks `sum` of `input`, which holds `items`.
pub fn sum<'a, T: Sample>(stream: &Stream, input: impl Input<'a, T>, items: &[T]) -> Outcome {
    let actual = unless_overflow(stream.run(ops::sum(input))?.get())?;
    assert_eq!(actual, T::Sum::checked(total(items)), "sum of {} items", items.len());
    Ok(())
}

/// Checks `wrapping_sum` of `input`, which holds `items`.
pub fn wrapping_sum<'a, T: Integer>(
    stream: &Stream,
    input: impl Input<'a, T>,
    items: &[T],
) -> Outcome {
    let actual = stream.run(ops::wrapping_sum(input))?.get()?;
    assert_eq!(actual, T::of(total(items)), "wrapping_sum of {} items", items.len());
    Ok(())
}

/// Checks `min`, `max`, `argmin` and `argmax` of `input`, which holds `items`.
pub fn extremes<'a, T: Sample>(stream: &Stream, input: impl Input<'a, T>, items: &[T]) -> Outcome {
    let len = items.len();
    let compare = |name: &str, value: Option<T>, pair: Option<(u64, T)>, beats: fn(&T, &T) -> _| {
        let expected = first_extreme(items, beats);
        let bits = |pair: Option<(u64, T)>| pair.map(|(index, item)| (index, item.bits()));
        assert!(bits(pair) == bits(expected), "arg{name} of {len} is {pair:?}, not {expected:?}");
        let expected = expected.map(|(_, item)| item);
        let agrees = value.map(T::bits) == expected.map(T::bits);
        assert!(agrees, "{name} of {len} is {value:?}, not {expected:?}");
    };
    let (min, argmin) = (stream.run(ops::min(input))?, stream.run(ops::argmin(input))?);
    let (max, argmax) = (stream.run(ops::max(input))?, stream.run(ops::argmax(input))?);
    compare("min", min.get()?, argmin.get()?, T::lt);
    compare("max", max.get()?, argmax.get()?, T::gt);
    Ok(())
}

/// Checks a prefix sum of `items` into another buffer, and that it leaves its input alone.
pub fn scan<T: Sample>(stream: &Stream, scan: Scan<T>, init: Option<T>, items: &[T]) -> Outcome {
    let input = stream.upload(items)?;
    let mut output = stream.upload(&vec![T::of(99); items.len()])?;
    stream.run(starting_from(init, (scan.job)(input.slice(..), output.slice_mut(..))))?;
    assert_scanned(unless_overflow(output.to_vec())?, scan, "", init, items);
    assert_same(&input.to_vec()?, items, format_args!("the input of {scan}"));
    Ok(())
}

/// Checks a prefix sum of `items` in place.
pub fn scan_in_place<T: Sample>(
    stream: &Stream,
    scan: Scan<T>,
    init: Option<T>,
    items: &[T],
) -> Outcome {
    let mut buffer = stream.upload(items)?;
    stream.run(starting_from(init, (scan.job_in_place)(buffer.slice_mut(..))))?;
    assert_scanned(unless_overflow(buffer.to_vec())?, scan, "_in_place", init, items);
    Ok(())
}

/// Checks a sum, the extremes and an inclusive prefix sum of `len` fresh items.
pub fn one_of_each<T: Sample>(stream: &Stream, len: usize) -> Outcome {
    let items = T::summable(len);
    let input = stream.upload(&items)?;
    sum(stream, &input, &items)?;
    extremes(stream, &input, &items)?;
    scan(stream, Scan::exact()[0], None, &items)
}

fn starting_from<T: Sample>(init: Option<T>, job: PrefixSum<'_, T>) -> PrefixSum<'_, T> {
    match init {
        Some(init) => job.init(init),
        None => job,
    }
}

fn assert_scanned<T: Sample>(
    actual: Option<Vec<T>>,
    scan: Scan<T>,
    suffix: &str,
    init: Option<T>,
    items: &[T],
) {
    let what = format!("{scan}{suffix} of {} items from {init:?}", items.len());
    match (actual, scan.expected(init, items)) {
        (Some(actual), Some(expected)) => assert_same(&actual, &expected, what),
        (Some(_), None) => panic!("{what} missed an overflow"),
        (None, Some(_)) => panic!("{what} reported an overflow, though every output fits"),
        (None, None) => {}
    }
}

fn unless_overflow<T>(result: warpfold::Result<T>) -> warpfold::Result<Option<T>> {
    match result {
        Err(Error::Overflow) => Ok(None),
        other => other.map(Some),
    }
}

/// The first NaN, or else the first item that no other beats.
fn first_extreme<T: Sample>(items: &[T], beats: fn(&T, &T) -> bool) -> Option<(u64, T)> {
    let indexed = || (0..).zip(items.iter().copied());
    let nan = indexed().find(|(_, item)| item.partial_cmp(item).is_none());
    nan.or_else(|| indexed().reduce(|best, next| if beats(&next.1, &best.1) { next } else { best }))
}
