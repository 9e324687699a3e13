//! Work that writes one item for each that it reads.

use anyhow::{Result, bail};
use rayon::prelude::*;
use warpfold::{Job, Slice, Stream};

use super::{Arrays, Inputs, Place, Queue, Work};
use crate::data::{Data, Output, PIECE};
use crate::reference::BLOCK;
use crate::sample::Sample;

/// Makes the job of one call from the inputs `I` and an output.
pub(crate) type Writing<I, T> = for<'a> fn(&'a I, &'a mut Output<T>, u64) -> Job<'a, ()>;

struct Mapping<I, T: Sample, E> {
    n: usize,
    inputs: I,
    output: Output<T>,
    job: Writing<I, T>,
    expected: E,
}

/// Work whose `job` writes an array. `expected(i)` yields the checked call's from index `i` on.
pub(crate) fn mapping<I: Inputs, T: Sample, Items: Iterator<Item = T>>(
    data: &Data,
    inputs: I,
    job: Writing<I, T>,
    expected: impl Fn(usize) -> Items + Sync + 'static,
) -> Result<Box<dyn Work>> {
    Ok(Box::new(Mapping { n: data.n, inputs, output: data.output()?, job, expected }))
}

impl<I: Inputs, T: Sample, Items, E> Work for Mapping<I, T, E>
where
    Items: Iterator<Item = T>,
    E: Fn(usize) -> Items + Sync,
{
    fn arrays(&mut self, _: Place) -> Arrays {
        Arrays::new(&self.inputs, self.output.array(), 0, self.n)
    }

    fn submit(&mut self, queue: Queue, call: u64) -> warpfold::Result<()> {
        queue.run((self.job)(&self.inputs, &mut self.output, call))
    }

    fn finish(&mut self, stream: &Stream, call: u64) -> Result<()> {
        Ok(stream.run((self.job)(&self.inputs, &mut self.output, call))?.get()?)
    }

    fn clear(&mut self, stream: &Stream) -> Result<()> {
        self.output.clear(stream)
    }

    fn check(&self, _: Place) -> Result<()> {
        compare(self.output.checked(), &self.expected)
    }
}

/// Passes if `found` has the items that `expected(i)` yields from index `i` on.
pub(super) fn compare<T: Sample, Items: Iterator<Item = T>>(
    found: Slice<T>,
    expected: impl Fn(usize) -> Items + Sync,
) -> Result<()> {
    let mut piece = Vec::new();
    for start in (0..found.len()).step_by(PIECE) {
        piece.resize(PIECE.min(found.len() - start), T::ZERO);
        found.slice(start..start + piece.len()).copy_to(&mut piece)?;
        let mismatch = piece.par_chunks(BLOCK).enumerate().find_map_first(|(block, found)| {
            let start = start + block * BLOCK;
            let mut pairs = (start..).zip(found.iter().zip(expected(start)));
            pairs.find(|&(_, (found, expected))| !found.matches(expected))
        });
        if let Some((i, (found, expected))) = mismatch {
            bail!("item {i} is {found:?}, and should be {expected:?}");
        }
    }
    Ok(())
}
