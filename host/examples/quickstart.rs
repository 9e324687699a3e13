//! A first look: three `#[gpu]` functions and a built-in operation.

mod common;

use warpfold::prelude::*;

#[gpu]
fn dot(a: In<f32>, b: In<f32>) -> impl Plan<Output = f32> {
    a.zip(b).map(|(x, y)| x * y).sum()
}

#[gpu]
fn running_peak(x: In<f32>, gain: f32, peaks: Out<f32>) -> impl Plan<Output = ()> {
    x.map(move |v| v * gain).scan(f32::max).write(peaks)
}

#[gpu]
fn compose(maps: In<[u32; 2]>) -> impl Plan<Output = Option<[u32; 2]>> {
    maps.reduce(|[a, b], [c, d]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)])
}

fn main() -> common::Result<()> {
    let gpu = common::open_device()?; // Device::new(0)?, or Device::simulated()
    let x = gpu.upload(&[1.0f32, 3.0, 2.0])?;
    let mut peaks = gpu.zeros::<f32>(3)?;

    gpu.run(running_peak(&x, 2.0, &mut peaks))?;
    assert_eq!(peaks.to_vec()?, [2.0, 6.0, 6.0]);
    assert_eq!(gpu.run(dot(&x, &x))?.get()?, 14.0);
    assert_eq!(gpu.run(ops::argmax(&x))?.get()?, Some((1, 3.0))); // built in

    // The maps x -> ax + b do not commute, and keep their order.
    let maps = gpu.upload(&[[2, 1], [3, 0], [1, 5]])?;
    assert_eq!(gpu.run(compose(&maps))?.get()?, Some([6, 8]));
    println!("All four results are right.");
    Ok(())
}
