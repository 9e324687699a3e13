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
        T::random(random_bits(match self.sequence {
            Sequence::First => first,
            Sequence::Second => first + 1,
            Sequence::MostlyFirst => first + u64::from(random_bits(!first).is_multiple_of(8)),
        }))
    }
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
}

/// Windows of `n` items over an array of `span`. Both are powers of two.
#[derive(Clone, Copy)]
struct Rotation {
    n: usize,
    span: usize,
}

impl Rotation {
    fn window(self, call: u64) -> Range<usize> {
        let start = (call as usize * self.n) & (self.span - 1);
        start..start + self.n
    }

    fn array<T: Element>(self, buffer: &Buffer<T>) -> Array {
        let width = size_of::<T>() as u64;
        Array { address: buffer.as_device_ptr(), width, span: self.span as u64 }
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
        Self { stream: stream.clone(), n: 0, rotation_bytes, inputs: HashMap::new() }
    }

    /// An input, and the items that the checked call reads from it.
    pub(crate) fn input<T: Sample>(&mut self, sequence: Sequence) -> Result<(Input<T>, Items<T>)> {
        let rotation = self.rotation::<T>();
        let items = Items { sequence, start: 0, item: PhantomData };
        let key = (TypeId::of::<T>(), sequence);
        let kept = self.inputs.get(&key).and_then(|kept| kept.clone().downcast::<Buffer<T>>().ok());
        let buffer = match kept.filter(|buffer| buffer.len() >= rotation.span) {
            Some(buffer) => buffer,
            None => Rc::new(self.upload(items, rotation.span)?),
        };
        self.inputs.insert(key, buffer.clone());
        let checked = Items { start: rotation.window(CHECKED_CALL).start, ..items };
        Ok((Input { buffer, rotation }, checked))
    }

    pub(crate) fn output<T: Sample>(&self) -> Result<Output<T>> {
        let rotation = self.rotation::<T>();
        Ok(Output { buffer: self.stream.zeros(rotation.span)?, rotation })
    }

    fn rotation<T>(&self) -> Rotation {
        assert!(self.n.is_power_of_two());
        let span = self.rotation_bytes.div_ceil(size_of::<T>()).next_power_of_two();
        Rotation { n: self.n, span: span.max(self.n) }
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
