//! Work whose outputs are compared with lists on the host: those of any length, and pairs of them.

use anyhow::{Result, ensure};
use warpfold::kernels::op::Item;
use warpfold::prelude::*;
use warpfold::{Job, SliceMut};

use super::mapping::compare;
use super::{Arrays, Inputs, Place, Queue, Work};
use crate::data::{Array, Data, Output};
use crate::sample::Sample;

/// One or two outputs, with what the checked call should write to them.
pub(crate) trait Columns: 'static {
    /// The peer's first output and its second.
    fn arrays(&self) -> [Array; 2];

    /// The length of the expected lists.
    fn rows(&self) -> usize;

    fn clear(&mut self, stream: &Stream) -> Result<()>;

    fn check(&self) -> Result<()>;
}

/// An output that should start with `expected`.
pub(crate) struct Column<T: Sample> {
    output: Output<T>,
    expected: Vec<T>,
}

impl<T: Sample> Column<T> {
    /// Each call gets a window with room for as many items as it reads.
    pub(crate) fn rotating(data: &Data, expected: Vec<T>) -> Result<Self> {
        Ok(Self { output: data.output()?, expected })
    }

    /// Each call writes all of it.
    pub(crate) fn whole(data: &Data, expected: Vec<T>) -> Result<Self> {
        Ok(Self { output: data.whole_output(expected.len())?, expected })
    }

    pub(crate) fn at(&mut self, call: u64) -> SliceMut<'_, T> {
        self.output.at(call)
    }
}

impl<T: Sample> Columns for Column<T> {
    fn arrays(&self) -> [Array; 2] {
        [self.output.array(), Array::default()]
    }

    fn rows(&self) -> usize {
        self.expected.len()
    }

    fn clear(&mut self, stream: &Stream) -> Result<()> {
        self.output.clear(stream)
    }

    fn check(&self) -> Result<()> {
        let found = self.output.checked().slice(..self.rows());
        compare(found, |start| self.expected[start..].iter().copied())
    }
}

/// Counts, which warpfold writes with 64 bits and CUB with 32.
pub(crate) struct Counts {
    ours: Output<u64>,
    peers: Column<u32>,
}

impl Counts {
    pub(crate) fn rotating(data: &Data, expected: Vec<u32>) -> Result<Self> {
        Ok(Self { ours: data.output()?, peers: Column::rotating(data, expected)? })
    }

    pub(crate) fn whole(data: &Data, expected: Vec<u32>) -> Result<Self> {
        Ok(Self { ours: data.whole_output(expected.len())?, peers: Column::whole(data, expected)? })
    }

    pub(crate) fn at(&mut self, call: u64) -> SliceMut<'_, u64> {
        self.ours.at(call)
    }
}

impl Columns for Counts {
    fn arrays(&self) -> [Array; 2] {
        self.peers.arrays()
    }

    fn rows(&self) -> usize {
        self.peers.rows()
    }

    fn clear(&mut self, stream: &Stream) -> Result<()> {
        self.ours.clear(stream)?;
        self.peers.clear(stream)
    }

    fn check(&self) -> Result<()> {
        // Only one side has run since both were cleared, and some count is above zero.
        let ours = self.ours.checked().slice(..self.rows());
        if ours.to_vec()?.iter().all(|&count| count == 0) {
            return self.peers.check();
        }
        compare(ours, |start| self.peers.expected[start..].iter().map(|&count| count.into()))
    }
}

impl<T: Sample, Second: Columns> Columns for (Column<T>, Second) {
    fn arrays(&self) -> [Array; 2] {
        [self.0.arrays()[0], self.1.arrays()[0]]
    }

    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn clear(&mut self, stream: &Stream) -> Result<()> {
        self.0.clear(stream)?;
        self.1.clear(stream)
    }

    fn check(&self) -> Result<()> {
        self.0.check()?;
        self.1.check()
    }
}

/// What a job gives beside its outputs: the number of rows that it wrote, or nothing.
pub(crate) trait RowCount: Item {
    const IS_GIVEN: bool;

    fn get(self) -> u64;

    fn write<'a>(job: Job<'a, Self>, to: &'a mut Buffer<u64>) -> Job<'a, Self>;
}

impl RowCount for u64 {
    const IS_GIVEN: bool = true;

    fn get(self) -> u64 {
        self
    }

    fn write<'a>(job: Job<'a, Self>, to: &'a mut Buffer<u64>) -> Job<'a, Self> {
        job.write_to(to)
    }
}

impl RowCount for () {
    const IS_GIVEN: bool = false;

    fn get(self) -> u64 {
        0
    }

    fn write<'a>(job: Job<'a, Self>, _: &'a mut Buffer<u64>) -> Job<'a, Self> {
        job
    }
}

/// Makes the job of one call from the inputs `I` and the columns `C`.
pub(crate) type Filling<I, C, R> = for<'a> fn(&'a I, &'a mut C, u64) -> Job<'a, R>;

struct Listing<I, C, R: RowCount> {
    n: usize,
    inputs: I,
    columns: C,
    job: Filling<I, C, R>,
    rows_on_device: Buffer<u64>,
    rows_on_host: u64,
}

/// Work whose `job` fills `columns`.
pub(crate) fn listing<I: Inputs, C: Columns, R: RowCount>(
    data: &Data,
    inputs: I,
    columns: C,
    job: Filling<I, C, R>,
) -> Result<Box<dyn Work>> {
    let rows_on_device = data.stream.zeros(1)?;
    Ok(Box::new(Listing { n: data.n, inputs, columns, job, rows_on_device, rows_on_host: 0 }))
}

impl<I: Inputs, C: Columns, R: RowCount> Work for Listing<I, C, R> {
    fn arrays(&mut self, place: Place) -> Arrays {
        let rows = match place {
            Place::Device => self.rows_on_device.as_device_ptr(),
            Place::Host => &raw mut self.rows_on_host as u64,
        };
        let [first, second] = self.columns.arrays();
        Arrays::new(&self.inputs, first, rows, self.n).with_second_output(second)
    }

    fn traffic(&mut self) -> Arrays {
        let [first, second] = self.columns.arrays();
        let written = self.columns.rows() as u64 * (first.width + second.width);
        Arrays::new(&self.inputs, first, 0, self.n).writing(written)
    }

    fn submit(&mut self, queue: Queue, call: u64) -> warpfold::Result<()> {
        let job = (self.job)(&self.inputs, &mut self.columns, call);
        queue.run(R::write(job, &mut self.rows_on_device))
    }

    fn finish(&mut self, stream: &Stream, call: u64) -> Result<()> {
        let rows = stream.run((self.job)(&self.inputs, &mut self.columns, call))?.get()?;
        self.rows_on_host = rows.get();
        Ok(())
    }

    fn clear(&mut self, stream: &Stream) -> Result<()> {
        self.rows_on_host = u64::MAX;
        self.rows_on_device.copy_from(&[u64::MAX])?;
        self.columns.clear(stream)
    }

    fn check(&self, place: Place) -> Result<()> {
        let found = match place {
            Place::Device => self.rows_on_device.to_vec()?[0],
            Place::Host => self.rows_on_host,
        };
        let expected = self.columns.rows() as u64;
        ensure!(
            !R::IS_GIVEN || found == expected,
            "the count is {found}, and should be {expected}"
        );
        self.columns.check()
    }
}
