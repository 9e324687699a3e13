//! Items of any type, at a random alignment between random guards.

use std::fmt::{Debug, Display};
use std::ops::Range;

use warpfold::prelude::Element;
use warpfold::{Buffer, Slice, SliceMut, Stream};

use crate::harness::Outcome;
use crate::sample::Sample;

/// An element type with random values.
pub trait Arbitrary: Element + PartialEq + Debug {
    /// A random value, which is no NaN.
    fn arbitrary() -> Self;
}

impl<T: Sample> Arbitrary for T {
    fn arbitrary() -> Self {
        T::random()
    }
}

impl Arbitrary for bool {
    fn arbitrary() -> Self {
        fastrand::bool()
    }
}

impl Arbitrary for u128 {
    fn arbitrary() -> Self {
        fastrand::u128(..)
    }
}

impl Arbitrary for i128 {
    fn arbitrary() -> Self {
        fastrand::i128(..)
    }
}

impl<T: Arbitrary, const N: usize> Arbitrary for [T; N] {
    fn arbitrary() -> Self {
        std::array::from_fn(|_| T::arbitrary())
    }
}

/// `len` random items.
pub fn arbitrary<T: Arbitrary>(len: usize) -> Vec<T> {
    (0..len).map(|_| T::arbitrary()).collect()
}

const GUARDS: usize = 16;

/// Items in the middle of a buffer. A job that strays reads garbage or spoils a guard.
pub struct Guarded<T: Element> {
    buffer: Buffer<T>,
    uploaded: Vec<T>,
    items: Range<usize>,
}

impl<T: Arbitrary> Guarded<T> {
    /// Uploads `items`, half the time at an offset that may be misaligned.
    pub fn new(stream: &Stream, items: &[T]) -> Outcome<Self> {
        let offset = if fastrand::bool() { GUARDS } else { fastrand::usize(..GUARDS) };
        Self::at(stream, offset, items)
    }

    /// Uploads `items`, `offset` items past an aligned address.
    pub fn at(stream: &Stream, offset: usize, items: &[T]) -> Outcome<Self> {
        let uploaded = [&arbitrary(offset), items, &arbitrary(GUARDS)].concat();
        let buffer = stream.upload(&uploaded)?;
        Ok(Self { buffer, uploaded, items: offset..offset + items.len() })
    }

    /// Uploads `len` random items.
    pub fn random(stream: &Stream, len: usize) -> Outcome<Self> {
        Self::new(stream, &arbitrary(len))
    }

    /// The items as they were uploaded.
    pub fn items(&self) -> &[T] {
        &self.uploaded[self.items.clone()]
    }

    /// Copies of the [`items`](Self::items).
    pub fn iter(&self) -> std::iter::Copied<std::slice::Iter<'_, T>> {
        self.items().iter().copied()
    }

    /// The items, as an input.
    pub fn slice(&self) -> Slice<'_, T> {
        self.buffer.slice(self.items.clone())
    }

    /// The items, as an output.
    pub fn slice_mut(&mut self) -> SliceMut<'_, T> {
        self.buffer.slice_mut(self.items.clone())
    }

    /// Asserts that the items are now `expected`, and that the guards are intact.
    #[track_caller]
    pub fn assert_holds(&self, expected: impl IntoIterator<Item = T>) {
        self.assert_holds_for(expected, "the buffer");
    }

    /// As [`assert_holds`](Self::assert_holds), naming the case in a failure.
    #[track_caller]
    pub fn assert_holds_for(&self, expected: impl IntoIterator<Item = T>, case: impl Display) {
        let Range { start, end } = self.items;
        let mut wanted = self.uploaded.clone();
        wanted.splice(start..end, expected);
        assert_eq!(wanted.len(), self.uploaded.len(), "the expected items have another length");

        let actual = self.buffer.to_vec();
        let Ok(actual) = actual else { panic!("{case}: {}", actual.unwrap_err()) };
        if let Some(at) = actual.iter().zip(&wanted).position(|(a, b)| a != b) {
            let (index, len) = (at as isize - start as isize, end - start);
            panic!(
                "{case}: item {index} of {len} at offset {start} is {:?}, not {:?}",
                actual[at], wanted[at]
            );
        }
    }
}
