//! How an operation's arguments become a job of a built-in program.

use std::marker::PhantomData;

use warpfold_kernels::builtin::{Builtin, Primitive};
use warpfold_kernels::entry::{SliceWire, Wire};
use warpfold_kernels::iter::{In, InOut, Out};

use crate::bindings::{Bindings, BoxedBindings};
use crate::code::{Code, Ptx};
use crate::{Arg, Job};

/// A list of arguments or of their wires.
macro_rules! pairs {
    () => { () };
    ($first:expr $(, $rest:expr)*) => { warpfold_kernels::op::Pair($first, pairs!($($rest),*)) };
}

pub(super) use pairs;

pub(super) fn job<'a, P: Builtin>(args: impl Arg<'a, P::Args<'a>>) -> Job<'a, P::Output> {
    let mut bindings = BoxedBindings::new();
    let wire = args.bind(&mut bindings);
    // SAFETY: `Arg` promises it.
    unsafe { bound_job::<P>(bindings, wire) }
}

/// # Safety
///
/// `bindings` lists all that the plan touches through `wire`.
pub(super) unsafe fn bound_job<'a, P: Builtin>(
    bindings: BoxedBindings<'a>,
    wire: Wire<'a, P>,
) -> Job<'a, P::Output> {
    let code = Code { ptx: Ptx::Builtin { family: P::FAMILY, kernel: P::KERNEL }, origin: None };
    // SAFETY: the caller's promise, and the bundle holds this program's kernel.
    unsafe { Job::from_wire::<P>(code, bindings, wire) }
}

/// A buffer of `T`s, passed as one of another primitive of that size.
pub(super) struct Cast<T, A>(A, PhantomData<T>);

pub(super) fn cast<T, A>(buffer: A) -> Cast<T, A> {
    Cast(buffer, PhantomData)
}

macro_rules! casts {
    ($($Param:ident),*) => {$(
        // SAFETY: as the buffer. Primitives of one size are aligned alike, and all their bits are values.
        unsafe impl<'a, T: Primitive, U: Primitive, A> Arg<'a, $Param<'a, U>> for Cast<T, A>
        where
            A: Arg<'a, $Param<'a, T>>,
        {
            fn bind(self, bindings: &mut Bindings<'a>) -> SliceWire {
                const { assert!(size_of::<T>() == size_of::<U>()) }
                self.0.bind(bindings)
            }
        }
    )*};
}

casts!(In, Out, InOut);

/// A job whose buffers are bound, and whose options can still change.
pub(super) struct Draft<'a, A> {
    pub(super) bindings: BoxedBindings<'a>,
    pub(super) arguments: A,
    pub(super) make_job: fn(BoxedBindings<'a>, A) -> Job<'a, ()>,
}

/// Lets a wrapper of a [`Draft`] stand in for its job.
macro_rules! runs_as_job {
    ($Name:ident$(<$T:ident>)?) => {
        impl<'a $(, $T: Primitive)?> $Name<'a $(, $T)?> {
            /// As [`Job::scratch_bytes`].
            pub fn scratch_bytes(&self) -> crate::Result<usize> {
                // This job lists nothing, but it is never run.
                (self.0.make_job)(BoxedBindings::new(), self.0.arguments).scratch_bytes()
            }

            /// As [`Job::with_scratch`].
            pub fn with_scratch(self, scratch: impl Into<crate::SliceMut<'a, u8>>) -> Job<'a, ()> {
                Job::from(self).with_scratch(scratch)
            }
        }

        impl<'a $(, $T: Primitive)?> From<$Name<'a $(, $T)?>> for Job<'a, ()> {
            fn from($Name(draft): $Name<'a $(, $T)?>) -> Self {
                (draft.make_job)(draft.bindings, draft.arguments)
            }
        }
    };
}

pub(super) use runs_as_job;
