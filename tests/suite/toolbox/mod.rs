//! Select, by-key, segment, histogram, search and sort: as `#[gpu]` plans, and in `builtin` as `ops`.
//!
//! Kernels are slow to compile, sorts most of all, so tests share them and pass options as arguments.

mod builtin;
mod by_key;
mod chains;
mod data;
mod histograms;
mod huge;
mod ordered;
mod rows;
mod segments;
mod selections;
mod sorts;
mod taking;
mod teams;

use warpfold_tests::prelude::*;

pub(crate) fn cases() -> Vec<Case> {
    let topics = [
        direct_only(huge::cases()),
        sorts::cases(),
        chains::cases(),
        taking::cases(),
        segments::cases(),
        teams::cases(),
        rows::cases(),
        by_key::cases(),
        histograms::cases(),
        selections::cases(),
        builtin::cases(),
    ];
    topics.into_iter().flatten().collect()
}

/// Asserts that an output starts with `expected`, and that its guards are intact.
#[track_caller]
fn assert_starts_with<T: Arbitrary>(output: &Guarded<T>, expected: &[T]) -> Outcome {
    let rest = output.slice().slice(expected.len()..).to_vec()?;
    output.assert_holds([expected, &rest].concat());
    Ok(())
}

/// Asserts that the guards of an output are intact, though its job may have failed.
#[track_caller]
fn assert_no_overrun<T: Arbitrary>(output: &mut Guarded<T>) -> Outcome {
    let items = output.items().to_vec();
    output.slice_mut().copy_from(&items)?;
    output.assert_holds(items);
    Ok(())
}

/// Asserts that a job had `needed` items for an output of `len`.
#[track_caller]
fn assert_too_short(result: warpfold::Result<u64>, expected: (usize, usize)) {
    match result {
        Err(Error::TooShort { needed, len }) => {
            assert_eq!((needed as usize, len as usize), expected);
        }
        other => panic!("expected TooShort for {expected:?}, got {other:?}"),
    }
}
