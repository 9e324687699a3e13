//! What buffers hold, and what plans pass between threads.

use half::{bf16, f16};

use super::garbage::Mend;
use crate::arch;
use crate::fault::Fault;

/// The size of the largest item or accumulator: 1 KiB, and room for an index or a key beside it.
pub const MAX_ITEM_BYTES: usize = 1280;

/// Stops the build if `T` is larger than [`MAX_ITEM_BYTES`] or has no size.
#[inline(always)]
#[doc(hidden)]
pub const fn check_size<T>() {
    const {
        assert!(
            size_of::<T>() >= 1 && size_of::<T>() <= MAX_ITEM_BYTES,
            "warpfold takes items and accumulators of 1 to 1,280 bytes"
        );
    }
}

/// Plain data, which a buffer can hold: numbers, `bool`, arrays, and structs that derive it.
///
/// # Safety
///
/// The type has the same layout on the host and on the GPU, and holds no pointer. All zeros is a
/// value, and so is any bytewise mix of two values.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data that a GPU buffer can hold",
    note = "use a number, `bool`, an array, or a `#[repr(C)]` struct with `#[derive(Element)]`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// Whether values that compare as equal cannot be told apart, so that ties need no order.
    #[doc(hidden)]
    const TIES_ARE_IDENTICAL: bool = false;

    /// Whether all bits are a value. Threads then pass it on with no check that none has failed.
    #[doc(hidden)]
    const ANY_BITS_ARE_VALID: bool = false;
}

/// The element whose bytes are all zero.
#[inline(always)]
#[doc(hidden)]
pub const fn zeroed<T: Element>() -> T {
    // SAFETY: `Element` promises that this is a value.
    unsafe { core::mem::zeroed() }
}

macro_rules! elements {
    ($identical:literal: $($type:ty),*) => {$(
        // SAFETY: a primitive, with one layout on all 64-bit little-endian targets.
        unsafe impl Element for $type {
            const TIES_ARE_IDENTICAL: bool = $identical;
            const ANY_BITS_ARE_VALID: bool = true;
        }
    )*};
}

elements!(true: (), u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
elements!(false: f16, bf16, f32, f64);

// SAFETY: one byte, zero or one.
unsafe impl Element for bool {
    const TIES_ARE_IDENTICAL: bool = true;
}

// SAFETY: an array is its elements, side by side.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const TIES_ARE_IDENTICAL: bool = T::TIES_ARE_IDENTICAL;
    const ANY_BITS_ARE_VALID: bool = T::ANY_BITS_ARE_VALID;
}

/// Two values in a fixed layout, which a tuple does not have.
#[doc(hidden)]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<A, B>(pub A, pub B);

// SAFETY: a `repr(C)` struct of elements.
unsafe impl<A: Element, B: Element> Element for Pair<A, B> {}

/// A value that can pass between threads and be a result: an [`Element`], or a tuple or `Option`
/// of items.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data that can pass between GPU threads",
    note = "use a number, `bool`, an array, a `#[repr(C)]` struct with `#[derive(Element)]`, \
            or a tuple or `Option` of these"
)]
pub trait Item: Copy + Send + Sync + 'static + Mend {
    /// The same value in a layout that the host and the GPU agree on.
    #[doc(hidden)]
    type Wire: Element;

    #[doc(hidden)]
    fn to_wire(self) -> Self::Wire;

    #[doc(hidden)]
    fn from_wire(wire: Self::Wire) -> Self;

    /// Stores an element at the first address, or the two elements of a pair at one each.
    ///
    /// # Safety
    ///
    /// The item is one of those, or an `Option` of one, and the addresses are this thread's to write.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn store_parts(self, _to: [*mut u8; 2]) -> Result<(), Fault> {
        Ok(())
    }
}

impl<T: Element> Item for T {
    type Wire = T;

    #[inline(always)]
    fn to_wire(self) -> T {
        self
    }

    #[inline(always)]
    fn from_wire(wire: T) -> T {
        wire
    }

    #[inline(always)]
    unsafe fn store_parts(self, to: [*mut u8; 2]) -> Result<(), Fault> {
        // SAFETY: the caller's promise.
        unsafe { arch::store_global::<T, false>(to[0].cast(), self) }
        Ok(())
    }
}

impl<T: Item> Item for Option<T> {
    type Wire = Pair<T::Wire, bool>;

    #[inline(always)]
    fn to_wire(self) -> Self::Wire {
        match self {
            Some(value) => Pair(value.to_wire(), true),
            None => zeroed(),
        }
    }

    #[inline(always)]
    fn from_wire(Pair(value, present): Self::Wire) -> Self {
        present.then_some(T::from_wire(value))
    }

    #[inline(always)]
    unsafe fn store_parts(self, to: [*mut u8; 2]) -> Result<(), Fault> {
        // SAFETY: the caller's promise.
        unsafe { self.ok_or(Fault::Empty)?.store_parts(to) }
    }
}

impl<A: Item, B: Item> Item for (A, B) {
    type Wire = Pair<A::Wire, B::Wire>;

    #[inline(always)]
    fn to_wire(self) -> Self::Wire {
        Pair(self.0.to_wire(), self.1.to_wire())
    }

    #[inline(always)]
    fn from_wire(Pair(first, second): Self::Wire) -> Self {
        (A::from_wire(first), B::from_wire(second))
    }

    #[inline(always)]
    unsafe fn store_parts(self, [first, second]: [*mut u8; 2]) -> Result<(), Fault> {
        // SAFETY: the caller's promise.
        unsafe { self.0.store_parts([first; 2]).and(self.1.store_parts([second; 2])) }
    }
}

/// A longer tuple travels as its first field and a tuple of the rest.
macro_rules! longer_tuples {
    ($(($($field:ident $Type:ident),*))*) => {$(
        impl<A: Item, $($Type: Item),*> Item for (A, $($Type),*) {
            type Wire = <(A, ($($Type),*)) as Item>::Wire;

            #[inline(always)]
            fn to_wire(self) -> Self::Wire {
                let (a, $($field),*) = self;
                (a, ($($field),*)).to_wire()
            }

            #[inline(always)]
            fn from_wire(wire: Self::Wire) -> Self {
                let (a, ($($field),*)) = <(A, ($($Type),*))>::from_wire(wire);
                (a, $($field),*)
            }
        }
    )*};
}

longer_tuples! {
    (b B, c C)
    (b B, c C, d D)
    (b B, c C, d D, e E)
    (b B, c C, d D, e E, f F)
    (b B, c C, d D, e E, f F, g G)
    (b B, c C, d D, e E, f F, g G, h H)
}
