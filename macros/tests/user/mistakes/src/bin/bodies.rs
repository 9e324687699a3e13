use warpfold::prelude::*;

fn outside(v: i32) -> i32 {
    v
}

#[gpu]
fn wrong_type(x: In<i32>) -> impl Plan<Output = i64> {
    let factor: i32 = 1.5; // error: mismatched types
    x.map(move |v| v * factor).sum()
}

#[gpu]
fn lone(x: In<i32>) -> impl Plan<Output = i64> {
    x.map(outside).sum() // error: cannot find value `outside`
}

#[gpu(T = [i32])]
fn count<T: Element>(x: In<T>) -> impl Plan<Output = u64> {
    x.count()
}

fn main() {
    count::<u8>(&Device::simulated().zeros::<u8>(1).unwrap()); // error: `count` is not built for `T = u8`
}
