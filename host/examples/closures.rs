//! Ordinary closures as the operators of a reduction, a transform and a scan.

mod common;

use common::{Result, open_device};
use warpfold::prelude::*;

#[gpu]
fn sum_up_to(last: i32) -> impl Plan<Output = Option<i32>> {
    range(1..=last).reduce(|a, b| a + b)
}

#[gpu]
fn square_plus_one(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
    x.map(|x| x * x + 1).write(out)
}

#[gpu]
fn running_sum_of_evens(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
    let if_even = |x: i32| if x % 2 == 0 { x } else { 0 };
    x.scan(move |a, b| if_even(a) + if_even(b)).init(0).write(out)
}

fn main() -> Result<()> {
    let gpu = open_device()?;

    let sum = gpu.run(sum_up_to(10))?.get()?.ok_or("the range is not empty")?;
    println!("sum of 1..=10: {sum}");
    assert_eq!(sum, 55);

    let (x, mut out) = (gpu.upload(&[0, 1, 2, 3, 4, 5, 6, 7])?, gpu.zeros(8)?);
    gpu.run(square_plus_one(&x, &mut out))?;
    let squares = out.to_vec()?;
    println!("x * x + 1 over 0..8: {squares:?}");
    assert_eq!(squares, [1, 2, 5, 10, 17, 26, 37, 50]);

    gpu.run(running_sum_of_evens(x.slice(1..=6), out.slice_mut(..6)))?;
    let sums = out.slice(..6).to_vec()?;
    println!("running sum of the evens in 1..=6: {sums:?}");
    assert_eq!(sums, [0, 2, 2, 6, 6, 12]);
    Ok(())
}
