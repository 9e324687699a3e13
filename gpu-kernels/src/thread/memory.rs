//! Moves a chunk of consecutive elements in the widest accesses that its address allows.

use core::mem::MaybeUninit;

use crate::arch::{self, access_width, unroll};

/// Whether a chunk at this address can move in wide accesses.
#[inline(always)]
pub(crate) fn is_aligned<C>(address: *const C) -> bool {
    let width = const { access_width::<C>(true) };
    width <= align_of::<C>() || address.addr().is_multiple_of(width)
}

/// Loads a chunk that has only its elements' alignment, touching no byte outside it.
///
/// # Safety
///
/// As for [`arch::load_global`].
#[inline(always)]
pub(crate) unsafe fn load_unaligned<C>(from: *const C) -> C {
    // SAFETY: the caller's promise.
    unsafe {
        if const { align_of::<C>() >= 4 || access_width::<C>(true) < 8 } {
            arch::load_global::<C, false>(from)
        } else if const { align_of::<C>() == 2 } {
            load_shifted::<C, u16>(from)
        } else {
            load_shifted::<C, u8>(from)
        }
    }
}

/// Loads the aligned words inside a chunk of narrow elements, and shifts them into place.
///
/// The bytes before the first of those words and after the last add up to one more word. It is
/// gathered in `Unit`s, and serves as both the first and the last.
///
/// # Safety
///
/// As for [`arch::load_global`]. The chunk is whole words long, and aligned to `Unit`.
#[inline(always)]
unsafe fn load_shifted<C, Unit: Copy>(from: *const C) -> C {
    let skew = from.addr() % 4;
    let first_word = from.cast::<u8>().wrapping_sub(skew);
    let mut ends = MaybeUninit::<u32>::uninit();
    let mut chunk = MaybeUninit::<C>::uninit();
    // SAFETY: bytes of the first word before the chunk are replaced by those a chunk further on,
    // which are its last. Every other word lies inside it, and all of `chunk` is written.
    unsafe {
        unroll!(4 / size_of::<Unit>(), |unit| {
            let byte = unit * size_of::<Unit>();
            let offset = if byte < skew { byte + size_of::<C>() } else { byte };
            let from = first_word.wrapping_add(offset).cast::<MaybeUninit<Unit>>();
            let to = ends.as_mut_ptr().cast::<MaybeUninit<Unit>>().add(unit);
            to.write(arch::load_global::<_, false>(from));
        });
        let ends = arch::freeze(ends);
        let mut low = ends;
        unroll!(size_of::<C>() / 4, |word| {
            let high = if word + 1 == size_of::<C>() / 4 {
                ends
            } else {
                let from = first_word.wrapping_add(4 * (word + 1)).cast();
                arch::freeze(arch::load_global::<_, false>(from))
            };
            let shifted = (u64::from(high) << 32 | u64::from(low)) >> (8 * skew);
            chunk.as_mut_ptr().cast::<u32>().add(word).write_unaligned(shifted as u32);
            low = high;
        });
        chunk.assume_init()
    }
}

/// Passes a chunk between its two views: words in accesses, and items.
///
/// Where items straddle words, as those of 3 bytes do, LLVM keeps the chunk in registers only if it
/// is copied byte by byte in between.
#[inline(always)]
pub(crate) fn regroup<C: Copy>(chunk: C) -> C {
    if const {
        align_of::<C>() >= 4
            || size_of::<C>().is_power_of_two()
            || !size_of::<C>().is_multiple_of(4)
    } {
        return chunk;
    }
    let mut copy = MaybeUninit::<C>::uninit();
    let from = (&raw const chunk).cast::<MaybeUninit<u8>>();
    let to = copy.as_mut_ptr().cast::<MaybeUninit<u8>>();
    // SAFETY: copies each byte of a `C`.
    unsafe {
        unroll!(size_of::<C>() / 4, |word| {
            unroll!(4, |byte| to.add(4 * word + byte).write(from.add(4 * word + byte).read()));
        });
        copy.assume_init()
    }
}

/// Loads a chunk at any address that suits its elements, with no check if it is known to be `ALIGNED`.
///
/// # Safety
///
/// As for [`arch::load_global`].
#[inline(always)]
pub(crate) unsafe fn load<C: Copy, const ALIGNED: bool>(from: *const C) -> C {
    // SAFETY: the caller's promise, and the check.
    regroup(unsafe {
        if ALIGNED || is_aligned(from) {
            arch::load_global::<C, true>(from)
        } else {
            load_unaligned(from)
        }
    })
}

/// Stores a chunk at any address that suits its elements, with no check if it is known to be `ALIGNED`.
///
/// # Safety
///
/// As for [`arch::store_global`].
#[inline(always)]
pub(crate) unsafe fn store<C: Copy, const ALIGNED: bool>(to: *mut C, chunk: C) {
    let chunk = regroup(chunk);
    // SAFETY: the caller's promise, and the check.
    unsafe {
        if ALIGNED || is_aligned(to) {
            arch::store_global::<C, true>(to, chunk);
        } else {
            arch::store_global::<C, false>(to, chunk);
        }
    }
}

/// The number of 32-bit words that hold a `T`.
pub(crate) const fn word_count<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// A value seen as 32-bit words, the unit of shuffles and of messages between blocks.
#[repr(C)]
pub(crate) struct Words<T> {
    value: MaybeUninit<T>,
    /// Rounds the size up to whole words.
    align: [u32; 0],
}

impl<T> Words<T> {
    #[inline(always)]
    pub(crate) fn new(value: MaybeUninit<T>) -> Self {
        Self { value, align: [] }
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> u32 {
        assert!(index < word_count::<T>());
        // SAFETY: in bounds by the assertion.
        arch::freeze(unsafe { (&raw const *self).cast::<MaybeUninit<u32>>().add(index).read() })
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, index: usize, word: u32) {
        assert!(index < word_count::<T>());
        // SAFETY: in bounds by the assertion.
        unsafe { (&raw mut *self).cast::<u32>().add(index).write(word) }
    }

    #[inline(always)]
    pub(crate) fn value(&self) -> MaybeUninit<T> {
        let from = &raw const self.value;
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: copies each byte of a `T`.
        unsafe {
            if const { align_of::<T>() < 16 } {
                return from.read();
            }
            // By halves, or rust-cuda's back end assembles a 128-bit integer on the stack.
            let (from, to) =
                (from.cast::<MaybeUninit<u64>>(), value.as_mut_ptr().cast::<MaybeUninit<u64>>());
            unroll!(size_of::<T>() / 8, |half| to.add(half).write(from.add(half).read()));
        }
        value
    }
}
