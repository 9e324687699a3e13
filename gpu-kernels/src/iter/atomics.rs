//! Buffers that many threads update at once.

use core::marker::PhantomData;

use super::{Gate, Span};
use crate::arch::{AtomicInteger, AtomicWord};
use crate::op::{Element, Natural, Order};

/// A number that [`Atomics`] can hold: `u32`, `i32`, `u64`, `i64`, `f32` or `f64`.
pub trait Atomic: Element + PartialOrd + AtomicWord {
    /// # Safety
    ///
    /// As for [`AtomicWord`].
    #[doc(hidden)]
    unsafe fn atomic_extreme<const MAX: bool>(at: *mut Self, value: Self) -> Self;

    #[doc(hidden)]
    fn same_bits(self, other: Self) -> bool;
}

macro_rules! atomics {
    ($extreme:ident: $($type:ty),*) => {$(
        impl Atomic for $type {
            #[inline(always)]
            unsafe fn atomic_extreme<const MAX: bool>(at: *mut Self, value: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $extreme::<Self, MAX>(at, value) }
            }

            #[inline(always)]
            fn same_bits(self, other: Self) -> bool {
                self.to_ne_bytes() == other.to_ne_bytes()
            }
        }
    )*};
}

atomics!(extreme_by_instruction: u32, i32, u64, i64);
atomics!(extreme_by_retrying: f32, f64);

#[inline(always)]
unsafe fn extreme_by_instruction<T: AtomicInteger, const MAX: bool>(at: *mut T, value: T) -> T {
    // SAFETY: the caller's promise.
    unsafe { if MAX { T::atomic_max(at, value) } else { T::atomic_min(at, value) } }
}

#[inline(always)]
unsafe fn extreme_by_retrying<T: Atomic, const MAX: bool>(at: *mut T, value: T) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        let mut old = T::atomic_load(at);
        while Natural::<MAX>.beats(&value, &old) {
            let seen = T::atomic_compare_swap(at, old, value);
            if seen.same_bits(old) {
                break;
            }
            old = seen;
        }
        old
    }
}

/// A buffer whose elements closures update atomically, with relaxed ordering.
///
/// Each update returns the old value. An index out of range fails the job, and so does an update
/// while the plan is being built: in its body, or in [`Val::map`](super::Val::map).
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn count_bytes(text: In<u8>, counts: Atomics<u64>) -> impl Plan<Output = ()> {
///     text.for_each(move |byte| _ = counts.fetch_add(byte.into(), 1))
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Atomics<'a, T>(pub(crate) Span<T>, pub(crate) PhantomData<&'a [T]>);

macro_rules! methods {
    ($($(#[$doc:meta])* fn $name:ident($($value:ident),*) = $operation:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[track_caller]
        pub fn $name(&self, index: usize $(, $value: T)*) -> T {
            let at = self.element(index);
            // SAFETY: in bounds, and the job accesses the buffer only through these methods.
            unsafe { $operation(at $(, $value)*) }
        }
    )*};
}

impl<T: Atomic> Atomics<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn element(&self, index: usize) -> *mut T {
        let element = self.0.element(index as u64);
        // SAFETY: a kernel with such an argument keeps the gate.
        assert!(unsafe { Gate::is_open() }, "an atomic was used while the plan was being built");
        element
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.0.extent.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    methods! {
        /// Reads an element.
        fn load() = T::atomic_load;
        /// Replaces an element.
        fn swap(value) = T::atomic_swap;
        /// Adds to an element. Integers wrap, as in `std`. Floats are added in no fixed order, and
        /// a GPU takes a subnormal `f32` for zero.
        fn fetch_add(value) = T::atomic_add;
        /// Lowers an element to `value`. NaN is lower than every number.
        fn fetch_min(value) = T::atomic_extreme::<false>;
        /// Raises an element to `value`. NaN is higher than every number.
        fn fetch_max(value) = T::atomic_extreme::<true>;
    }

    /// Replaces an element if it has the bits of `current`. The old value is `Ok` if it did.
    #[inline(always)]
    #[track_caller]
    pub fn compare_exchange(&self, index: usize, current: T, new: T) -> Result<T, T> {
        let at = self.element(index);
        // SAFETY: in bounds, and the job accesses the buffer only through these methods.
        let old = unsafe { T::atomic_compare_swap(at, current, new) };
        if old.same_bits(current) { Ok(old) } else { Err(old) }
    }
}
