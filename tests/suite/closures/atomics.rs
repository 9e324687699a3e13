//! Atomic updates lose nothing, and return the old value.

use plans::{ADD, COMPARE_EXCHANGE, MAX, MIN, SWAP};
use warpfold_tests::prelude::*;

cases! {
    each_update_returns_the_old_value for [u32, i32, u64, i64, f32, f64],
    contended_updates_are_not_lost for [u32, i32, u64, i64, f32, f64],
    an_index_out_of_range_is_an_error,
    threads_cannot_build_different_plans,
}

#[gpu]
mod plans {
    pub(crate) const ADD: u8 = 0;
    pub(crate) const MIN: u8 = 1;
    pub(crate) const MAX: u8 = 2;
    pub(crate) const SWAP: u8 = 3;
    /// Adds by retrying.
    pub(crate) const COMPARE_EXCHANGE: u8 = 4;

    /// Updates `cells[at]` with each value, and writes what it held before.
    #[gpu(T = [u32, i32, u64, i64, f32, f64])]
    pub(crate) fn update<T: warpfold::kernels::iter::Atomic + core::ops::Add<Output = T>>(
        operation: u8,
        at: In<u32>,
        values: In<T>,
        cells: Atomics<T>,
        old: Out<T>,
    ) -> impl Plan<Output = ()> {
        let update = move |at, value| match operation {
            ADD => cells.fetch_add(at, value),
            MIN => cells.fetch_min(at, value),
            MAX => cells.fetch_max(at, value),
            SWAP => cells.swap(at, value),
            _ => {
                let mut seen = cells.load(at);
                loop {
                    match cells.compare_exchange(at, seen, seen + value) {
                        Ok(old) => break old,
                        Err(newer) => seen = newer,
                    }
                }
            }
        };
        at.zip(values).map(move |(at, value)| update(at as usize, value)).write(old)
    }

    /// The host sees the whole of `x`, and so does not take the branch.
    pub(crate) fn sum_by_ticket(x: In<u32>, tickets: Atomics<u64>) -> impl Plan<Output = u64> {
        let len = if x.len() < 100 { tickets.fetch_add(0, 1) % 50 } else { x.len() };
        x.slice(0..len).sum()
    }
}

trait Cell: Sample {
    /// The old values that the updates return, and the cells after them.
    fn update(
        gpu: &Device,
        operation: u8,
        at: &[u32],
        values: &[Self],
        cells: &[Self],
    ) -> Outcome<[Vec<Self>; 2]>;
}

macro_rules! cells {
    ($($type:ty),*) => {$(
        impl Cell for $type {
            fn update(
                gpu: &Device,
                operation: u8,
                at: &[u32],
                values: &[Self],
                cells: &[Self],
            ) -> Outcome<[Vec<Self>; 2]> {
                let (at, values) = (gpu.upload(at)?, gpu.upload(values)?);
                let (mut cells, mut old) = (gpu.upload(cells)?, gpu.zeros(at.len())?);
                gpu.run(plans::update(operation, &at, &values, &mut cells, &mut old))?;
                Ok([old.to_vec()?, cells.to_vec()?])
            }
        }
    )*};
}

cells!(u32, i32, u64, i64, f32, f64);

fn apply<T: Sample>(operation: u8, old: T, value: T) -> T {
    match operation {
        ADD | COMPARE_EXCHANGE => T::of(old.whole() + value.whole()),
        MIN if old < value => old,
        MAX if old > value => old,
        _ => value,
    }
}

/// Negative numbers wrap to large unsigned ones, which a signed comparison would get wrong.
fn whole_numbers<T: Sample>(len: usize, operation: u8) -> Vec<T> {
    let least = if operation == COMPARE_EXCHANGE { 0 } else { -500 };
    (0..len).map(|_| T::of(fastrand::i128(least..500))).collect()
}

fn each_update_returns_the_old_value<T: Cell>(gpu: &Device) -> Outcome {
    let at = Vec::from_iter(0..300);
    for operation in [ADD, MIN, MAX, SWAP, COMPARE_EXCHANGE] {
        let (values, cells) = (whole_numbers(300, operation), whole_numbers(300, operation));
        let [old, new] = T::update(gpu, operation, &at, &values, &cells)?;
        assert_same(&old, &cells, format_args!("the old values of operation {operation}"));
        let expected = cells.iter().zip(values).map(|(&old, value)| apply(operation, old, value));
        assert_same(&new, &Vec::from_iter(expected), format_args!("operation {operation}"));
    }
    Ok(())
}

/// In whatever order the updates ran, each one's result is the old value of the next.
fn contended_updates_are_not_lost<T: Cell>(gpu: &Device) -> Outcome {
    let len = repeats(gpu, 20_000, 2100);
    let at: Vec<u32> = (0..len).map(|_| fastrand::u32(..7)).collect();
    for operation in [ADD, MIN, MAX, SWAP, COMPARE_EXCHANGE] {
        let (values, cells) = (whole_numbers(len, operation), whole_numbers(7, operation));
        let [old, last] = T::update(gpu, operation, &at, &values, &cells)?;
        let results = old.iter().zip(values).map(|(&old, value)| apply(operation, old, value));
        let by_cell = |values: Vec<T>| {
            let cells = at.iter().copied().chain(0..7);
            let mut pairs = Vec::from_iter(cells.zip(values.into_iter().map(T::bits)));
            pairs.sort_unstable();
            pairs
        };
        let written = by_cell(results.chain(cells).collect());
        assert!(written == by_cell([old, last].concat()), "operation {operation} lost an update");
    }
    Ok(())
}

fn an_index_out_of_range_is_an_error(gpu: &Device) -> Outcome {
    let (at, values) = (gpu.upload(&[1, 2])?, gpu.upload(&[5u32, 5])?);
    for operation in [ADD, MIN, MAX, SWAP, COMPARE_EXCHANGE] {
        let (mut cells, mut old) = (gpu.upload(&[7; 3])?, gpu.zeros(2)?);
        gpu.run(plans::update(operation, &at, &values, cells.slice_mut(..2), &mut old))?;
        assert_fails!(old.to_vec(), Error::OutOfRange { index: 2, len: 2 });
        assert_eq!(cells.slice(2..).to_vec()?, [7]);
    }
    Ok(())
}

fn threads_cannot_build_different_plans(gpu: &Device) -> Outcome {
    let (x, count, mut tickets) = (gpu.zeros(100)?, gpu.upload(&[50])?, gpu.zeros(1)?);
    assert_eq!(gpu.run(plans::sum_by_ticket(&x, &mut tickets))?.get()?, 0);
    let sum = gpu.run(plans::sum_by_ticket(x.take(&count), &mut tickets))?;
    assert_fails!(sum.get(), Error::Panic { .. });
    Ok(())
}
