//! Logical data, and what one task does with it.

use std::marker::PhantomData;
use std::sync::OnceLock;

use smallvec::SmallVec;
use warpfold_kernels::entry::{SliceWire, ValWire};
use warpfold_kernels::iter::{Atomic, Atomics, Global, In, InOut, Out, Val};
use warpfold_kernels::op::Element;

use crate::backend::Step;
use crate::bindings::Bindings;
use crate::context::Allocation;
use crate::ledger::{Access, Mode};
use crate::{Arg, Destination, Error, Result, Slice};

/// The part of logical data that never changes.
pub(crate) struct Datum {
    /// Its place in its scope.
    pub(super) index: usize,
    pub(super) name: &'static str,
    pub(super) len: usize,
    pub(super) bytes: usize,
    pub(super) device: Allocation,
    /// A second copy on the device, for a task that both reads and writes the data.
    pub(super) shadow: OnceLock<Allocation>,
}

impl Datum {
    pub(super) fn access(&self, mode: Mode) -> Access {
        self.device.access(self.device.address, self.bytes, mode)
    }

    /// Whether a region is one of its copies on the device.
    pub(super) fn holds(&self, region: usize) -> bool {
        self.shadow.get().into_iter().chain([&self.device]).any(|copy| copy.region == region)
    }

    fn shadow(&self) -> Result<&Allocation> {
        if let Some(shadow) = self.shadow.get() {
            return Ok(shadow);
        }
        let context = &self.device.context;
        let shadow = Allocation::new(context, context.transfer_stream, self.bytes)?;
        Ok(self.shadow.get_or_init(|| shadow))
    }

    /// A copy to the shadow, or back from it.
    pub(super) fn shadow_copy(&self, is_back: bool) -> (Step, [Access; 2]) {
        let (own, shadow) = (&self.device, self.shadow.get().expect("a task uses the shadow"));
        let (from, to) = if is_back { (shadow, own) } else { (own, shadow) };
        let whole = |copy: &Allocation, mode| copy.access(copy.address, self.bytes, mode);
        let step = Step::Copy { from: from.address, to: to.address, bytes: self.bytes };
        (step, [whole(from, Mode::Read), whole(to, Mode::Write)])
    }
}

/// All that one task does with one piece of data.
#[derive(Clone, Copy)]
pub(super) struct Use<'t> {
    pub(super) datum: &'t Datum,
    pub(super) mode: Mode,
    /// Where a task both reads and writes, whichever of the two came second is done in the shadow.
    pub(super) in_shadow: Option<Mode>,
}

impl Use<'_> {
    /// What the task touches on the device.
    pub(super) fn accesses(&self) -> impl Iterator<Item = Access> {
        let Self { datum, mode, in_shadow } = *self;
        let shadow = in_shadow.zip(datum.shadow.get());
        let shadow = shadow.map(|(mode, shadow)| shadow.access(shadow.address, datum.bytes, mode));
        [datum.access(mode)].into_iter().chain(shadow)
    }
}

/// The logical data of one task, each piece once.
#[doc(hidden)]
#[derive(Default)]
pub struct Uses<'t> {
    pub(super) list: SmallVec<[Use<'t>; 4]>,
    pub(super) error: Option<Box<Error>>,
}

impl<'t> Uses<'t> {
    /// Notes an argument, and returns whether it belongs in the shadow.
    pub(super) fn add(&mut self, datum: &'t Datum, mode: Mode) -> bool {
        let Some(earlier) = self.list.iter_mut().find(|it| std::ptr::eq(it.datum, datum)) else {
            self.list.push(Use { datum, mode, in_shadow: None });
            return false;
        };
        match (earlier.mode, mode) {
            (Mode::Read, Mode::Read) => false,
            (Mode::Read, _) | (_, Mode::Read) => {
                earlier.mode = Mode::Update;
                *earlier.in_shadow.get_or_insert(mode) == mode
            }
            _ => {
                self.error = Some(Error::WrittenTwice(datum.name).into());
                false
            }
        }
    }

    /// As [`add`](Self::add), and returns the memory that the argument stands for.
    pub(super) fn add_on_device<T: Element>(
        &mut self,
        data: Data<'t, T>,
        mode: Mode,
    ) -> Slice<'t, T> {
        let datum = data.datum;
        let memory = match self.add(datum, mode).then(|| datum.shadow()) {
            None => &datum.device,
            Some(Ok(shadow)) => shadow,
            Some(Err(error)) => {
                self.error = Some(error.into());
                &datum.device
            }
        };
        Slice::whole(memory, datum.len)
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.list.clear();
        self.error = None;
    }

    /// Fails a job that has logical data and is no task.
    #[inline]
    pub(crate) fn check_none(&self) -> Result<()> {
        self.list.first().map_or(Ok(()), |first| Err(Error::WrongScope(first.datum.name)))
    }
}

/// Logical data that tasks can read.
#[derive(Clone, Copy)]
pub struct Data<'t, T> {
    pub(super) datum: &'t Datum,
    pub(super) elements: PhantomData<&'t [T]>,
}

impl<T> Data<'_, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.datum.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The data itself, for code that names each of a closure's uses.
    pub fn read(self) -> Self {
        self
    }
}

/// Logical data that tasks can also write. As a job's `Out`, it is replaced and not uploaded first.
#[derive(Clone, Copy)]
pub struct DataMut<'t, T>(pub(super) Data<'t, T>);

impl<'t, T> DataMut<'t, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For a closure that only reads it.
    pub fn read(self) -> Data<'t, T> {
        self.0
    }

    /// For a closure that replaces every element. One that it leaves out gets an unspecified value.
    pub fn write(self) -> Written<'t, T> {
        Written { data: self.0, mode: Mode::Write }
    }

    /// For a closure that reads and writes it, or that writes only some elements.
    pub fn update(self) -> Written<'t, T> {
        Written { data: self.0, mode: Mode::Update }
    }
}

/// Logical data that a closure [writes](DataMut::write) or [updates](DataMut::update).
#[derive(Clone, Copy)]
pub struct Written<'t, T> {
    pub(super) data: Data<'t, T>,
    pub(super) mode: Mode,
}

impl<'t> Bindings<'t> {
    fn logical<T: Element>(&mut self, data: Data<'t, T>, mode: Mode) -> SliceWire {
        let slice = self.uses.add_on_device(data, mode);
        self.slice(slice, mode)
    }

    fn logical_element<T: Element>(&mut self, data: Data<'t, T>, mode: Mode) -> u64 {
        let slice = self.uses.add_on_device(data, mode);
        self.element(slice, mode)
    }
}

macro_rules! arguments {
    ($($Param:ident<$Bound:ident>: $Data:ident, $mode:ident;)*) => {$(
        // SAFETY: lists the data. `Uses` keeps a write apart from the other arguments.
        unsafe impl<'a, 't: 'a, T: $Bound> Arg<'a, $Param<'a, T>> for $Data<'t, T> {
            fn bind(self, bindings: &mut Bindings<'a>) -> SliceWire {
                bindings.logical(self.read(), Mode::$mode)
            }
        }
    )*};
}

arguments! {
    In<Element>: Data, Read;
    In<Element>: DataMut, Read;
    Out<Element>: DataMut, Write;
    InOut<Element>: DataMut, Update;
    Global<Element>: DataMut, Update;
    Atomics<Atomic>: DataMut, Update;
}

macro_rules! values {
    ($($Data:ident),*) => {$(
        // SAFETY: lists the element, which is only read.
        unsafe impl<'a, 't: 'a, T: Element> Arg<'a, Val<T>> for $Data<'t, T> {
            fn bind(self, bindings: &mut Bindings<'a>) -> ValWire<T> {
                ValWire::at(bindings.logical_element(self.read(), Mode::Read))
            }
        }
    )*};
}

values!(Data, DataMut);

macro_rules! destinations {
    ($($Result:ty),*) => {$(
        // SAFETY: lists the element. `Uses` keeps it apart from the other arguments.
        unsafe impl<'a, 't: 'a, T: Element> Destination<'a, $Result> for DataMut<'t, T> {
            fn bind(self, bindings: &mut Bindings<'a>) -> [u64; 2] {
                [bindings.logical_element(self.0, Mode::Write), 0]
            }
        }
    )*};
}

destinations!(T, Option<T>);
