//! A hand-written kernel: the softmax of each row, with one block reduction over a struct.

mod common;

use common::{Result, open_device};
use warpfold::prelude::*;

#[gpu]
mod rows {
    /// The largest of some logits, and the sum of their exponentials relative to it.
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct MaxSum {
        max: f32,
        sum: f32,
    }

    fn merge(a: MaxSum, b: MaxSum) -> MaxSum {
        let (high, low) = if a.max >= b.max { (a, b) } else { (b, a) };
        MaxSum { max: high.max, sum: high.sum + low.sum * (low.max - high.max).exp() }
    }

    /// One block a row, for finite logits.
    #[kernel]
    pub fn softmax(
        place: Place,
        block: Block,
        mut storage: Storage<MaxSum>,
        logits: In<f32>,
        columns: u64,
        out: Global<f32>,
    ) {
        let row = place.block_index() * columns;
        let own =
            (row + u64::from(block.thread())..row + columns).step_by(block.threads() as usize);
        let partial =
            own.clone().map(|at| MaxSum { max: logits[at as usize], sum: 1.0 }).reduce(merge);
        if let Some(MaxSum { max, sum }) = block.reduce_some(&mut storage, partial, merge) {
            own.for_each(|at| out.set(at, (logits[at as usize] - max).exp() / sum));
        }
    }
}

const ROWS: usize = 64;
const COLUMNS: usize = 1000;

fn main() -> Result<()> {
    let gpu = open_device()?;
    let logits: Vec<f32> = (0..ROWS * COLUMNS).map(|at| 90.0 + 10.0 * (at as f32).sin()).collect();
    let (input, mut output) = (gpu.upload(&logits)?, gpu.zeros(logits.len())?);

    let geometry = Geometry::new(ROWS as u32, 256);
    // SAFETY: each element of the output is one thread's.
    gpu.run(unsafe { rows::softmax(geometry, &input, COLUMNS as u64, &mut output) })?;

    let mut worst = 0.0f64;
    for (logits, actual) in logits.chunks(COLUMNS).zip(output.to_vec()?.chunks(COLUMNS)) {
        let exponentials = logits.iter().map(|&logit| f64::from(logit).exp());
        let sum: f64 = exponentials.clone().sum();
        for (exponential, &actual) in exponentials.zip(actual) {
            let error = (f64::from(actual) * sum / exponential - 1.0).abs();
            assert!(error < 1e-5, "{actual} is not {}", exponential / sum);
            worst = worst.max(error);
        }
    }
    println!("softmax of {ROWS} rows of {COLUMNS}: within {worst:.1e} of the CPU's, in f64");
    Ok(())
}
