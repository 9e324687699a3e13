//! Random arrays on the device, and the windows of them that successive calls rotate over.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use rayon::prelude::*;
use warpfold::prelude::*;
use warpfold::{Slice, SliceMut};

use crate::sample::{Sample, random_bits};

/// The number of the call whose result is checked. It uses the last window of every array.
pub const CHECKED_CALL: u64 = u32::MAX as u64;

/// Arrays move to and from the host in pieces of this many items.
pub(crate) const PIECE: usize = 1 << 22;

/// Which of a type's random sequences an input holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sequence {
    First,
    Second,
    /// `First`, but for one item in eight.
    MostlyFirst,
    /// Integers of which one in a hundred is odd.
    RarelyOdd,
    /// Runs of equal items, of geometric length with a mean of 16.
    Runs,
    Constant,
    /// Half the items are equal, and half of the rest, and so on.
    Skewed,
    /// Integers from one to three, whose sums fit.
    Small,
}

/// A sequence from some index on. Any item can be computed alone, so the host keeps no array.
#[derive(Clone, Copy)]
pub(crate) struct Items<T> {
    sequence: Sequence,
    start: usize,
    item: PhantomData<T>,
}

impl<T: Sample> Items<T> {
    pub(crate) fn get(self, i: usize) -> T {
        let first = 2 * (self.start + i) as u64;
        let one_in = |count| u64::from(random_bits(!first).is_multiple_of(count));
        T::random(match self.sequence {
            Sequence::First => random_bits(first),
            Sequence::Second => random_bits(first + 1),
            Sequence::MostlyFirst => random_bits(first + one_in(8)),
            // Bit 1 is set because a zero would be replaced by an odd number.
            Sequence::RarelyOdd => random_bits(first) & !1 | 2 | one_in(100),
            Sequence::Runs => random_bits(run_start(first / 2)),
            Sequence::Constant => random_bits(0),
            Sequence::Skewed => random_bits(random_bits(first).leading_zeros().into()),
            Sequence::Small => random_bits(first) % 4,
        })
    }
}

/// Where the run with item `i` starts. Each item starts one with a chance of one in 16.
fn run_start(i: u64) -> u64 {
    let starts = |word: u64| (0..4).fold(!0, |bits, k| bits & random_bits(!(4 * word + k)));
    let mut word = i / 64;
    let mut bits = starts(word) & (!0 >> (63 - i % 64));
    while bits == 0 && word > 0 {
        word -= 1;
        bits = starts(word);
    }
    64 * word + u64::from(bits.checked_ilog2().unwrap_or(0))
}

/// An array as the peer sees it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Array {
    address: u64,
    /// Bytes an item. Zero for a single result, or for no array.
    pub(crate) width: u64,
    span: u64,
}

impl Array {
    pub(crate) fn single(address: u64) -> Self {
        Self { address, width: 0, span: 1 }
    }

    /// Each window of up to `n` items as one item, cut to `max_bytes` and to whole 16-byte vectors.
    pub(crate) fn lumped(self, n: u64, max_bytes: u64) -> Self {
        let width = (self.span.min(n) * self.width).min(max_bytes) / 16 * 16;
        Self { width, span: (self.span / n).max(1), ..self }
    }
}

/// Windows of `n` items, which start among the `span` items that follow the first `skew`. The span is
/// a power of two, unless it is `n`. With an odd `n`, the windows take every alignment in turn.
#[derive(Clone, Copy)]
struct Rotation {
    n: usize,
    span: usize,
    skew: usize,
}

impl Rotation {
    /// Every call uses all `len` items.
    fn whole(len: usize) -> Self {
        Self { n: len, span: len, skew: 0 }
    }

    /// The items that hold every window.
    fn len(self) -> usize {
        self.skew + self.span + if self.span.is_multiple_of(self.n) { 0 } else { self.n }
    }

    fn window(self, call: u64) -> Range<usize> {
        let start =
            if self.n == self.span { 0 } else { (call as usize * self.n) & (self.span - 1) };
        self.skew + start..self.skew + start + self.n
    }

    fn array<T: Element>(self, buffer: &Buffer<T>) -> Array {
        let address = buffer.slice(self.skew..).as_device_ptr();
        Array { address, width: size_of::<T>() as u64, span: self.span as u64 }
    }
}

pub(crate) struct Input<T: Element> {
    buffer: Rc<Buffer<T>>,
    rotation: Rotation,
}

impl<T: Element> Input<T> {
    pub(crate) fn at(&self, call: u64) -> Slice<'_, T> {
        self.buffer.slice(self.rotation.window(call))
    }

    pub(crate) fn array(&self) -> Array {
        self.rotation.array(&self.buffer)
    }
}

pub(crate) struct Output<T: Element> {
    buffer: Buffer<T>,
    rotation: Rotation,
}

impl<T: Element> Output<T> {
    pub(crate) fn at(&mut self, call: u64) -> SliceMut<'_, T> {
        self.buffer.slice_mut(self.rotation.window(call))
    }

    /// Zeroes what the checked call writes.
    pub(crate) fn clear(&mut self, stream: &Stream) -> Result<()>
    where
        T: Sample,
    {
        Ok(stream.copy(&stream.zeros::<T>(self.rotation.n)?, self.at(CHECKED_CALL))?)
    }

    /// What the checked call writes.
    pub(crate) fn checked(&self) -> Slice<'_, T> {
        self.buffer.slice(self.rotation.window(CHECKED_CALL))
    }

    pub(crate) fn array(&self) -> Array {
        self.rotation.array(&self.buffer)
    }
}

/// Makes the cells' arrays. Inputs are kept, and shared among cells.
pub struct Data {
    pub(crate) stream: Stream,
    /// The size of the cell that is being prepared.
    pub(crate) n: usize,
    /// What a cell gets when it asks for [`Sequence::First`].
    pub(crate) first: Sequence,
    seed: u32,
    /// The least that an array rotates over: several times any L2 cache.
    rotation_bytes: usize,
    inputs: HashMap<(TypeId, Sequence), Rc<dyn Any>>,
}

impl Data {
    /// Arrays on `stream` that rotate over at least 256 MiB.
    pub fn new(stream: &Stream) -> Self {
        Self::rotating_over(256 << 20, stream)
    }

    pub(crate) fn rotating_over(rotation_bytes: usize, stream: &Stream) -> Self {
        let (stream, inputs) = (stream.clone(), HashMap::new());
        Self { stream, n: 0, first: Sequence::First, seed: 0, rotation_bytes, inputs }
    }

    /// Other random items.
    pub fn with_seed(self, seed: u32) -> Self {
        Self { seed, inputs: HashMap::new(), ..self }
    }

    /// An input, and the items that the checked call reads from it.
    pub(crate) fn input<T: Sample>(&mut self, sequence: Sequence) -> Result<(Input<T>, Items<T>)> {
        let rotation = self.rotation::<T>();
        let sequence = if sequence == Sequence::First { self.first } else { sequence };
        let items = Items { sequence, start: (self.seed as usize) << 28, item: PhantomData };
        let key = (TypeId::of::<T>(), sequence);
        let kept = self.inputs.get(&key).and_then(|kept| kept.clone().downcast::<Buffer<T>>().ok());
        let buffer = match kept.filter(|buffer| buffer.len() >= rotation.len()) {
            Some(buffer) => buffer,
            None => Rc::new(self.upload(items, rotation.len())?),
        };
        self.inputs.insert(key, buffer.clone());
        let checked = Items { start: items.start + rotation.window(CHECKED_CALL).start, ..items };
        Ok((Input { buffer, rotation }, checked))
    }

    pub(crate) fn output<T: Sample>(&self) -> Result<Output<T>> {
        // In the sweep, an output is seldom aligned as its input is.
        let skew =
            if self.n.is_power_of_two() { 0 } else { random_bits(self.n as u64) as usize % 16 };
        let rotation = Rotation { skew, ..self.rotation::<T>() };
        Ok(Output { buffer: self.stream.zeros(rotation.len())?, rotation })
    }

    /// An input of which every call reads all.
    pub(crate) fn whole_input<T: Element>(&self, items: &[T]) -> Result<Input<T>> {
        let buffer = Rc::new(self.stream.upload(items)?);
        Ok(Input { buffer, rotation: Rotation::whole(items.len()) })
    }

    /// An output of which every call writes all.
    pub(crate) fn whole_output<T: Sample>(&self, len: usize) -> Result<Output<T>> {
        Ok(Output { buffer: self.stream.zeros(len)?, rotation: Rotation::whole(len) })
    }

    fn rotation<T>(&self) -> Rotation {
        let span = self.rotation_bytes.div_ceil(size_of::<T>()).next_power_of_two();
        // A window that is too large for the cache moves only to change its alignment.
        let least = if self.n.is_power_of_two() { self.n } else { 16 };
        Rotation { n: self.n, span: if self.n < span { span } else { least }, skew: 0 }
    }

    fn upload<T: Sample>(&self, items: Items<T>, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.stream.zeros(len)?;
        let mut piece = Vec::new();
        for start in (0..len).step_by(PIECE) {
            let range = start..len.min(start + PIECE);
            range.clone().into_par_iter().map(|i| items.get(i)).collect_into_vec(&mut piece);
            buffer.slice_mut(range).copy_from(&piece)?;
        }
        Ok(buffer)
    }
}
