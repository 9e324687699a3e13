//! `gen` is a keyword from edition 2024 on.

use warpfold::prelude::*;

#[gpu(crates = [user_helper])]
fn angles(gen: In<f32>) -> impl Plan<Output = f32> {
    gen.map(user_helper::wrap_degrees).sum()
}

#[test]
fn the_gpu_has_the_edition_of_the_crate() -> warpfold::Result<()> {
    let gpu = Device::simulated();
    assert_eq!(gpu.run(angles(&gpu.upload(&[370.0, 20.0])?))?.get()?, 30.0);
    Ok(())
}
