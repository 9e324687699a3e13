use warpfold::prelude::*;

#[gpu] // error: items and accumulators of 1 to 1,280 bytes
fn last(x: In<[u8; 2000]>) -> impl Plan<Output = Option<[u8; 2000]>> {
    x.reduce(|_, b| b)
}

fn main() {}
