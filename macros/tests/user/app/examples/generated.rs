//! Jobs that a macro writes.

use warpfold::prelude::*;

macro_rules! weighted_sum {
    ($name:ident, $input:ty, $weight:expr) => {
        #[gpu]
        fn $name(x: $input) -> impl Plan<Output = i64> {
            x.map(|v| $weight * v).sum()
        }
    };
}

weighted_sum!(tripled, In<i32>, 1 + 2);

fn main() -> warpfold::Result<()> {
    let gpu = Device::simulated();
    assert_eq!(gpu.run(tripled(&gpu.upload(&[10, 20])?))?.get()?, 90);
    Ok(())
}
