//! What a closure says that it uses, and the slices that it gets for that.

use warpfold_kernels::op::Element;

use super::data::{Data, Uses, Written};
use crate::ledger::Mode;
use crate::{Slice, SliceMut};

/// Gives the start and the length of each argument's copy on the host, in order.
pub(super) type HostSlices<'a> = dyn Iterator<Item = (*mut u8, usize)> + 'a;

/// The logical data of a closure: `data.read()`, `data.write()`, `data.update()`, or a tuple of up to
/// eight of those.
///
/// # Safety
///
/// Each method goes through the same arguments in the same order, and only a write gives a slice
/// that can be written.
pub unsafe trait Needs<'t>: Copy {
    /// `&[T]` for each read, and `&mut [T]` for each write or update.
    type OnHost<'a>;
    /// [`Slice`] for each read, and [`SliceMut`] for each write or update.
    type OnDevice<'a>;

    #[doc(hidden)]
    fn list(self, uses: &mut Uses<'t>, arguments: &mut Vec<(usize, bool)>);

    /// # Safety
    ///
    /// The slices are those of `list`'s arguments, and can be used as they say for `'a`.
    #[doc(hidden)]
    unsafe fn on_host<'a>(slices: &mut HostSlices<'_>) -> Self::OnHost<'a>;

    /// # Safety
    ///
    /// The result is used only if `uses` has no error, and no other task runs meanwhile.
    #[doc(hidden)]
    unsafe fn on_device(self, uses: &mut Uses<'t>) -> Self::OnDevice<'t>;
}

// SAFETY: one argument, which is read.
unsafe impl<'t, T: Element> Needs<'t> for Data<'t, T> {
    type OnHost<'a> = &'a [T];
    type OnDevice<'a> = Slice<'a, T>;

    fn list(self, uses: &mut Uses<'t>, arguments: &mut Vec<(usize, bool)>) {
        uses.add(self.datum, Mode::Read);
        arguments.push((self.datum.index, false));
    }

    unsafe fn on_host<'a>(slices: &mut HostSlices<'_>) -> &'a [T] {
        let (start, len) = slices.next().expect("each argument has a slice");
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(start.cast(), len) }
    }

    unsafe fn on_device(self, uses: &mut Uses<'t>) -> Slice<'t, T> {
        uses.add_on_device(self, Mode::Read)
    }
}

// SAFETY: one argument, which is written.
unsafe impl<'t, T: Element> Needs<'t> for Written<'t, T> {
    type OnHost<'a> = &'a mut [T];
    type OnDevice<'a> = SliceMut<'a, T>;

    fn list(self, uses: &mut Uses<'t>, arguments: &mut Vec<(usize, bool)>) {
        uses.add(self.data.datum, self.mode);
        arguments.push((self.data.datum.index, true));
    }

    unsafe fn on_host<'a>(slices: &mut HostSlices<'_>) -> &'a mut [T] {
        let (start, len) = slices.next().expect("each argument has a slice");
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(start.cast(), len) }
    }

    unsafe fn on_device(self, uses: &mut Uses<'t>) -> SliceMut<'t, T> {
        // SAFETY: without an error, `uses` has kept this apart from the other arguments.
        unsafe { SliceMut::new(uses.add_on_device(self.data, self.mode)) }
    }
}

macro_rules! tuples {
    ($(($($Part:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "for the empty tuple")]
        // SAFETY: as its parts.
        unsafe impl<'t, $($Part: Needs<'t>),*> Needs<'t> for ($($Part,)*) {
            type OnHost<'a> = ($($Part::OnHost<'a>,)*);
            type OnDevice<'a> = ($($Part::OnDevice<'a>,)*);

            fn list(self, uses: &mut Uses<'t>, arguments: &mut Vec<(usize, bool)>) {
                $(self.$index.list(uses, arguments);)*
            }

            unsafe fn on_host<'a>(slices: &mut HostSlices<'_>) -> Self::OnHost<'a> {
                // SAFETY: the caller's promise.
                unsafe { ($($Part::on_host(slices),)*) }
            }

            unsafe fn on_device(self, uses: &mut Uses<'t>) -> Self::OnDevice<'t> {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$index.on_device(uses),)*) }
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
