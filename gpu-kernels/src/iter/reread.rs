//! Sinks that a sort can use as one of its two buffers.

use core::marker::PhantomData;

use super::{In, Out, Sink, Source, Span};
use crate::arch;
use crate::op::Element;

/// A sink that can be read back: an [`Out`], or a tuple of them.
///
/// # Safety
///
/// What is stored at an index is what is read there.
#[diagnostic::on_unimplemented(
    message = "items of type `{T}` cannot be sorted into `{Self}`",
    note = "write to an `Out` of the same type, or a tuple of items to a tuple of `Out`s"
)]
pub unsafe trait Rereadable<T: Copy>: Sink<T> + Sized {
    /// The memory of a copy with `len` items, a multiple of 256 bytes.
    #[doc(hidden)]
    fn copy_bytes(len: u64) -> u64;

    /// # Safety
    ///
    /// Before the copy is used, `memory` has its bytes and is aligned to 256.
    #[doc(hidden)]
    unsafe fn copy_in(&self, memory: *mut u8, len: u64) -> Self;

    /// Where it starts, if it is one array.
    #[doc(hidden)]
    #[inline(always)]
    fn array(&self) -> Option<*mut u8> {
        None
    }

    /// The same, if it is two.
    #[doc(hidden)]
    #[inline(always)]
    fn two_arrays(&self) -> Option<[*mut u8; 2]> {
        None
    }

    /// The same memory, with each index `shift` less, wrapping.
    ///
    /// # Safety
    ///
    /// Stores through the two do not race, and stay within this one.
    #[doc(hidden)]
    unsafe fn alias(&self, shift: u64) -> Self;

    /// # Safety
    ///
    /// An earlier launch stored an item at `index`.
    #[doc(hidden)]
    unsafe fn reread(&self, index: u64) -> T;

    /// # Safety
    ///
    /// As for [`Source::prefetch`].
    #[doc(hidden)]
    unsafe fn prefetch(&self, first: u64, count: u32);
}

// SAFETY: plain memory.
unsafe impl<T: Element> Rereadable<T> for Out<'_, T> {
    #[inline(always)]
    fn copy_bytes(len: u64) -> u64 {
        (len * size_of::<T>() as u64).next_multiple_of(256)
    }

    #[inline(always)]
    unsafe fn copy_in(&self, memory: *mut u8, len: u64) -> Self {
        Out(Span::new(memory.cast(), len), PhantomData)
    }

    #[inline(always)]
    fn array(&self) -> Option<*mut u8> {
        Some(self.0.first.cast())
    }

    #[inline(always)]
    unsafe fn alias(&self, shift: u64) -> Self {
        let first = self.0.first.wrapping_add(shift as usize);
        Out(Span { first: arch::opaque_address(first), ..self.0 }, PhantomData)
    }

    #[inline(always)]
    unsafe fn reread(&self, index: u64) -> T {
        // SAFETY: the caller's promise.
        unsafe { arch::load_global::<T, false>(self.0.first.add(index as usize)) }
    }

    #[inline(always)]
    unsafe fn prefetch(&self, first: u64, count: u32) {
        // SAFETY: the caller's promise.
        unsafe { In(self.0, PhantomData).prefetch(first, count) }
    }
}

macro_rules! tuples {
    ($(($($field:tt $Item:ident $Part:ident),*))*) => {$(
        // SAFETY: as its parts, whose copies lie one after another.
        unsafe impl<$($Item: Copy, $Part: Rereadable<$Item>),*> Rereadable<($($Item),*)> for ($($Part),*) {
            #[inline(always)]
            fn copy_bytes(len: u64) -> u64 {
                0 $(+ $Part::copy_bytes(len))*
            }

            #[inline(always)]
            unsafe fn copy_in(&self, mut memory: *mut u8, len: u64) -> Self {
                let mut take = |bytes: u64| {
                    let next = memory.wrapping_add(bytes as usize);
                    core::mem::replace(&mut memory, next)
                };
                // SAFETY: the caller's promise.
                unsafe { ($(self.$field.copy_in(take($Part::copy_bytes(len)), len)),*) }
            }

            #[inline(always)]
            fn two_arrays(&self) -> Option<[*mut u8; 2]> {
                match [$(self.$field.array()),*][..] {
                    [Some(first), Some(second)] => Some([first, second]),
                    _ => None,
                }
            }

            #[inline(always)]
            unsafe fn alias(&self, shift: u64) -> Self {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$field.alias(shift)),*) }
            }

            #[inline(always)]
            unsafe fn reread(&self, index: u64) -> ($($Item),*) {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$field.reread(index)),*) }
            }

            #[inline(always)]
            unsafe fn prefetch(&self, first: u64, count: u32) {
                // SAFETY: the caller's promise.
                unsafe { $(self.$field.prefetch(first, count);)* }
            }
        }
    )*};
}

each_tuple!(tuples);
