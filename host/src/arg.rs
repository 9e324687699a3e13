//! What a caller can pass for each kind of parameter.

use warpfold_kernels::entry::{Param, SliceWire, ValWire};
use warpfold_kernels::iter::{Atomic, Atomics, Global, In, InOut, Out, Val};
use warpfold_kernels::op::{Element, Item, Pair};

use crate::bindings::Bindings;
use crate::ledger::Mode;
use crate::{Buffer, Pending, Slice, SliceMut, Take};

/// What can be passed for a parameter of type `P`, in a job that borrows for `'a`.
///
/// | Parameter | Arguments |
/// |---|---|
/// | `In<T>` | `&Buffer<T>`, `Slice<T>`, `&SliceMut<T>` |
/// | `Out<T>`, `InOut<T>`, `Atomics<T>`, `Global<T>` | `&mut Buffer<T>`, `SliceMut<T>`, `&mut SliceMut<T>` |
/// | `Val<T>` | `T`, `&Pending<T>`, or what an `In<T>` takes, with one element |
/// | plain data | itself |
///
/// In a task, [logical data](crate::task) stands in for a buffer.
/// A slice can also be cut to a length from the device, with [`Slice::take`].
///
/// # Safety
///
/// `bind` lists all that its wire lets a job touch, and the borrow allows that.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a parameter of type `{P}`",
    note = "an `In` takes `&buffer` or a slice; an `Out`, `InOut` or `Atomics` takes `&mut buffer` \
            or a mutable slice; the element types must be the same"
)]
pub unsafe trait Arg<'a, P: Param> {
    #[doc(hidden)]
    fn bind(self, bindings: &mut Bindings<'a>) -> P::Wire;
}

// SAFETY: touches nothing.
unsafe impl<T: Element> Arg<'_, T> for T {
    fn bind(self, _: &mut Bindings<'_>) -> T {
        self
    }
}

// SAFETY: as its parts.
unsafe impl<'a, P: Param, Q: Param, A: Arg<'a, P>, B: Arg<'a, Q>> Arg<'a, (P, Q)> for Pair<A, B> {
    fn bind(self, bindings: &mut Bindings<'a>) -> Pair<P::Wire, Q::Wire> {
        Pair(self.0.bind(bindings), self.1.bind(bindings))
    }
}

// SAFETY: touches nothing.
unsafe impl<T: Item> Arg<'_, Val<T>> for T {
    fn bind(self, _: &mut Bindings<'_>) -> ValWire<T::Wire> {
        ValWire::of(self.to_wire())
    }
}

// SAFETY: lists the result.
unsafe impl<'a, T: Item> Arg<'a, Val<T>> for &'a Pending<T> {
    fn bind(self, bindings: &mut Bindings<'a>) -> ValWire<T::Wire> {
        ValWire::at(bindings.result(self))
    }
}

macro_rules! shortened {
    ($($Param:ident<$Bound:ident>: $Slice:ident, $slice:path, $mode:ident;)*) => {$(
        // SAFETY: lists the slice and the count, and the length can only shrink.
        unsafe impl<'a, T: $Bound> Arg<'a, $Param<'a, T>> for Take<'a, $Slice<'a, T>> {
            fn bind(self, bindings: &mut Bindings<'a>) -> SliceWire {
                let whole = bindings.slice($slice(self.slice), Mode::$mode);
                SliceWire { limit: self.count.bind(bindings), ..whole }
            }
        }
    )*};
}

// An output that is cut short keeps the rest of its elements, so it is an update.
shortened! {
    In<Element>: Slice, Slice::from, Read;
    Out<Element>: SliceMut, SliceMut::into_slice, Update;
    InOut<Element>: SliceMut, SliceMut::into_slice, Update;
    Global<Element>: SliceMut, SliceMut::into_slice, Update;
    Atomics<Atomic>: SliceMut, SliceMut::into_slice, Update;
}

macro_rules! inputs {
    ($($Input:ty),*) => {$(
        // SAFETY: lists the slice, which is only read.
        unsafe impl<'a, T: Element> Arg<'a, In<'a, T>> for $Input {
            fn bind(self, bindings: &mut Bindings<'a>) -> SliceWire {
                bindings.slice(self.into(), Mode::Read)
            }
        }

        // SAFETY: lists the element, which is only read.
        unsafe impl<'a, T: Element> Arg<'a, Val<T>> for $Input {
            fn bind(self, bindings: &mut Bindings<'a>) -> ValWire<T> {
                ValWire::at(bindings.element(self.into(), Mode::Read))
            }
        }
    )*};
}

inputs!(&'a Buffer<T>, Slice<'a, T>, &'a SliceMut<'_, T>);

/// Where [`Job::write_to`](crate::Job::write_to) can put a result of type `O`: a buffer or mutable
/// slice of one element, or two of them for a pair. `O` can also be an `Option` of those.
///
/// # Safety
///
/// `bind` lists the addresses that it returns, each with room for its part of `O`.
pub unsafe trait Destination<'a, O> {
    #[doc(hidden)]
    fn bind(self, bindings: &mut Bindings<'a>) -> [u64; 2];
}

macro_rules! outputs {
    ($($Output:ty),*) => {$(
        outputs!(@param $Output, Out<Element>, Write);
        outputs!(@param $Output, InOut<Element>, Update);
        outputs!(@param $Output, Global<Element>, Update);
        outputs!(@param $Output, Atomics<Atomic>, Update);
        outputs!(@destination $Output, T);
        outputs!(@destination $Output, Option<T>);
    )*};
    (@param $Output:ty, $Param:ident<$Bound:ident>, $mode:ident) => {
        // SAFETY: lists the slice, which is borrowed mutably.
        unsafe impl<'a, T: $Bound> Arg<'a, $Param<'a, T>> for $Output {
            fn bind(self, bindings: &mut Bindings<'a>) -> SliceWire {
                bindings.slice(SliceMut::into_slice(self.into()), Mode::$mode)
            }
        }
    };
    (@destination $Output:ty, $Result:ty) => {
        // SAFETY: lists the element, which is borrowed mutably.
        unsafe impl<'a, T: Element> Destination<'a, $Result> for $Output {
            fn bind(self, bindings: &mut Bindings<'a>) -> [u64; 2] {
                [bindings.element(SliceMut::into_slice(self.into()), Mode::Write), 0]
            }
        }
    };
}

outputs!(&'a mut Buffer<T>, SliceMut<'a, T>, &'a mut SliceMut<'_, T>);

macro_rules! pair_destinations {
    ($($Result:ty),*) => {$(
        // SAFETY: lists both elements, which are borrowed mutably.
        unsafe impl<'a, A: Element, B: Element, X, Y> Destination<'a, $Result> for (X, Y)
        where
            X: Into<SliceMut<'a, A>>,
            Y: Into<SliceMut<'a, B>>,
        {
            fn bind(self, bindings: &mut Bindings<'a>) -> [u64; 2] {
                [
                    bindings.element(self.0.into().into_slice(), Mode::Write),
                    bindings.element(self.1.into().into_slice(), Mode::Write),
                ]
            }
        }
    )*};
}

pair_destinations!((A, B), Option<(A, B)>);
