//! A sum, an argmax and a prefix sum with the built-in operations, checked against the CPU and timed.

mod common;

use std::time::Instant;

use common::{Result, open_device};
use warpfold::prelude::*;

fn main() -> Result<()> {
    let gpu = open_device()?;
    let n: u32 = if gpu.is_simulated() { 1 << 20 } else { 1 << 26 };
    let items: Vec<i32> =
        (0..n).map(|i| (i.wrapping_mul(2_654_435_761) >> 12) as i32 - 9).collect();
    let x = gpu.upload(&items)?;
    let mut prefixes = gpu.zeros::<i32>(items.len())?;
    let bytes = size_of_val(&items[..]);
    println!("{n} items of i32");

    let sum = gpu.run(ops::sum(&x))?.get()?;
    assert_eq!(sum, items.iter().copied().map(i64::from).sum::<i64>());
    time(&gpu, &format!("sum = {sum}"), bytes, || gpu.run(ops::sum(&x)))?;

    let (index, max) = gpu.run(ops::argmax(&x))?.get()?.ok_or("there are items")?;
    assert_eq!(Some(&max), items.iter().max());
    assert_eq!(Some(index as usize), items.iter().position(|&item| item == max));
    time(&gpu, &format!("max = {max}, at {index}"), bytes, || gpu.run(ops::argmax(&x)))?;

    gpu.run(ops::wrapping_prefix_sum(&x, &mut prefixes))?;
    let mut total = 0i32;
    for (i, (item, prefix)) in items.iter().zip(prefixes.to_vec()?).enumerate() {
        total = total.wrapping_add(*item);
        assert_eq!(prefix, total, "prefix {i}");
    }
    time(&gpu, "wrapping prefix sum", 2 * bytes, || {
        gpu.run(ops::wrapping_prefix_sum(&x, &mut prefixes))
    })?;

    println!("All three match the CPU.");
    Ok(())
}

/// Prints the throughput of a job that reads and writes `bytes` in all.
fn time<O>(
    gpu: &Device,
    label: &str,
    bytes: usize,
    mut run: impl FnMut() -> warpfold::Result<Pending<O>>,
) -> Result<()> {
    let repeats = if gpu.is_simulated() { 1 } else { 50 };
    let start = Instant::now();
    for _ in 0..repeats {
        run()?;
    }
    gpu.synchronize()?;
    let each = start.elapsed() / repeats;
    println!("{label:32} {each:9.1?} {:8.2} GB/s", bytes as f64 / each.as_secs_f64() / 1e9);
    Ok(())
}
