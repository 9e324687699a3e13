//! Keeps invalid values from the neighbours of a thread that has failed.
//!
//! Such a thread exits. A shuffle that reads its lane, and shared memory that it has not written, then
//! give any bits in place of its items.

use core::mem::{MaybeUninit, zeroed};

use super::Element;

/// What any bits are, when they stand in for an item.
#[derive(Clone, Copy)]
pub enum Garbage {
    /// A value as they are: the item has only numbers.
    Valid,
    /// A value once they have been [mended](mend): it also has `Option`s of numbers.
    Mendable,
    /// Perhaps no value, as for a `bool` or an enum. Before threads take such an item from another,
    /// they check that all are still there.
    Invalid,
}

impl Garbage {
    const fn worse(self, other: Self) -> Self {
        if self as u8 > other as u8 { self } else { other }
    }
}

/// The item that another thread has passed, or some item if it has failed.
///
/// # Safety
///
/// The bits are a `T`. Unless its garbage is invalid, they can be any that a shuffle or a load gave.
#[inline(always)]
pub(crate) unsafe fn mend<T: Mend>(mut bits: MaybeUninit<T>) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        if const { matches!(T::GARBAGE, Garbage::Mendable) } {
            T::mend_in_place(bits.as_mut_ptr());
        }
        bits.assume_init()
    }
}

/// What every [`Item`](super::Item) knows about garbage. It also seals that trait.
pub trait Mend: Copy {
    const GARBAGE: Garbage;

    /// # Safety
    ///
    /// The garbage is not invalid, and the bits are as for [`mend`].
    #[inline(always)]
    unsafe fn mend_in_place(_bits: *mut Self) {}
}

impl<T: Element> Mend for T {
    const GARBAGE: Garbage = if T::ANY_BITS_ARE_VALID { Garbage::Valid } else { Garbage::Invalid };
}

/// One bit of the flag decides, which is all that a GPU tests anyway. So mending costs nothing.
impl<T: Mend> Mend for Option<T> {
    const GARBAGE: Garbage =
        if is_flag_then_value::<T>() { Garbage::Mendable } else { Garbage::Invalid };

    #[inline(always)]
    unsafe fn mend_in_place(bits: *mut Self) {
        // SAFETY: the caller's promise, so it has that layout and any bits are a `T`.
        unsafe {
            let model = (bits.cast::<u8>().read() & 1 == 1).then_some(zeroed::<T>());
            let flag_bytes = size_of::<Self>() - size_of::<T>();
            bits.cast::<u8>().copy_from_nonoverlapping((&raw const model).cast(), flag_bytes);
        }
    }
}

/// Whether any bits are a `T`, and an `Option` of it starts with a byte of 0 or 1 and ends with the
/// value. Rust does not promise that layout, so this looks.
const fn is_flag_then_value<T: Mend>() -> bool {
    if !matches!(T::GARBAGE, Garbage::Valid) || size_of::<Option<T>>() == size_of::<T>() {
        return false;
    }
    // SAFETY: zeros are a `T`. Only constants call this, where an undefined byte stops the build.
    unsafe {
        let (none, some) = (None::<T>, Some(zeroed::<T>()));
        let Some(value) = &some else { return false };
        let offset = (&raw const *value).byte_offset_from_unsigned(&raw const some);
        (&raw const none).cast::<u8>().read() == 0
            && (&raw const some).cast::<u8>().read() == 1
            && offset + size_of::<T>() == size_of::<Option<T>>()
    }
}

macro_rules! tuples {
    ($(($($field:tt $Type:ident),*))*) => {$(
        impl<$($Type: Mend),*> Mend for ($($Type),*) {
            const GARBAGE: Garbage = Garbage::Valid$(.worse($Type::GARBAGE))*;

            #[inline(always)]
            unsafe fn mend_in_place(bits: *mut Self) {
                // SAFETY: the caller's promise.
                unsafe { $($Type::mend_in_place(&raw mut (*bits).$field);)* }
            }
        }
    )*};
}

tuples! {
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
