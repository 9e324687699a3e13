//! Lengths that only the device knows.

use warpfold_kernels::op::Element;

use crate::bindings::Bindings;
use crate::ledger::Mode;
use crate::{Buffer, Pending, Result, Slice, SliceMut};

/// A slice whose length only the device knows. See [`Slice::take`].
#[derive(Clone, Copy)]
pub struct Take<'a, S> {
    pub(crate) slice: S,
    pub(crate) count: Count<'a>,
}

impl<'a, T: Element> Take<'a, Slice<'a, T>> {
    /// Waits for the count and for the jobs that write the buffer, and copies these elements to the host.
    pub fn to_vec(self) -> Result<Vec<T>> {
        let len = self.count.get()?.min(self.slice.len() as u64);
        self.slice.slice(..len as usize).to_vec()
    }
}

impl<T: Element> Buffer<T> {
    /// The first `count` elements, to read. See [`Slice::take`].
    ///
    /// ```
    /// use warpfold::prelude::*;
    ///
    /// let gpu = Device::simulated();
    /// let (mut x, two) = (gpu.upload(&[3, 2, 1])?, gpu.upload(&[2u64])?);
    /// gpu.run(ops::sort_in_place(x.take_mut(&two)))?;
    /// assert_eq!(x.take(&two).to_vec()?, [2, 3]);
    /// # Ok::<(), warpfold::Error>(())
    /// ```
    pub fn take<'a>(&'a self, count: impl Into<Count<'a>>) -> Take<'a, Slice<'a, T>> {
        self.slice(..).take(count)
    }

    /// The first `count` elements, to write.
    pub fn take_mut<'a>(&'a mut self, count: impl Into<Count<'a>>) -> Take<'a, SliceMut<'a, T>> {
        self.slice_mut(..).take(count)
    }
}

/// A number of elements on the device: a `&Pending<u64>`, or a buffer or slice of one `u64`. A buffer can
/// carry a count from one replay of a graph to the next.
#[derive(Clone, Copy)]
pub struct Count<'a>(Place<'a>);

#[derive(Clone, Copy)]
enum Place<'a> {
    Result(&'a Pending<u64>),
    Element(Slice<'a, u64>),
}

impl<'a> Count<'a> {
    /// Lists the count as read, and returns its address.
    pub(crate) fn bind(self, bindings: &mut Bindings<'a>) -> u64 {
        match self.0 {
            Place::Result(result) => bindings.result(result),
            Place::Element(slice) => bindings.element(slice, Mode::Read),
        }
    }

    fn get(self) -> Result<u64> {
        match self.0 {
            Place::Result(result) => result.get(),
            Place::Element(slice) => {
                let mut count = [0];
                slice.copy_to(&mut count).map(|()| count[0])
            }
        }
    }
}

impl<'a> From<&'a Pending<u64>> for Count<'a> {
    fn from(result: &'a Pending<u64>) -> Self {
        Self(Place::Result(result))
    }
}

impl<'a, S: Into<Slice<'a, u64>>> From<S> for Count<'a> {
    fn from(slice: S) -> Self {
        Self(Place::Element(slice.into()))
    }
}
