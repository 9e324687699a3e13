//! Typed views of a block's shared memory.

use core::marker::PhantomData;

use crate::arch;

/// Hands out the block's dynamic shared memory, front to back.
///
/// It is `const`, so that the code that places a kernel's arrays also gives the size to launch with.
///
/// ```
/// use warpfold_kernels::block::Layout;
///
/// let mut layout = Layout::after(0);
/// let (flags, sums) = (layout.array::<bool>(3), layout.array::<f32>(8));
/// assert_eq!(layout.bytes(), 48);
/// ```
pub struct Layout {
    bytes: u32,
}

impl Layout {
    /// A layout that leaves the first `bytes` bytes alone.
    pub const fn after(bytes: u32) -> Self {
        Self { bytes }
    }

    /// Places `len` values, from the next multiple of 16 bytes.
    pub const fn array<T>(&mut self, len: u32) -> Shared<T> {
        let offset = self.bytes.next_multiple_of(16);
        self.bytes = offset + len * size_of::<T>() as u32;
        Shared { offset, values: PhantomData }
    }

    /// The shared memory that the block needs.
    pub const fn bytes(&self) -> u32 {
        self.bytes
    }
}

/// An array in shared memory.
#[derive(Clone, Copy)]
pub struct Shared<T> {
    offset: u32,
    values: PhantomData<T>,
}

impl<T: Copy> Shared<T> {
    /// The address of a value, in the shared state space.
    #[inline(always)]
    pub(crate) fn address(self, index: u32) -> u32 {
        arch::shared_base() + self.offset + index * size_of::<T>() as u32
    }

    /// Reads a value.
    ///
    /// # Safety
    ///
    /// `index` is in bounds, and a barrier lies between this and any other thread's write to it,
    /// one of which has happened.
    #[inline(always)]
    pub unsafe fn get(self, index: u32) -> T {
        // SAFETY: the caller's promise. The array starts at a multiple of 16.
        unsafe { arch::load_shared::<T, true>(self.address(index)) }
    }

    /// Writes a value.
    ///
    /// # Safety
    ///
    /// `index` is in bounds, and a barrier lies between this and any other thread's access to it.
    #[inline(always)]
    pub unsafe fn set(self, index: u32, value: T) {
        // SAFETY: the caller's promise. The array starts at a multiple of 16.
        unsafe { arch::store_shared::<T, true>(self.address(index), value) }
    }
}
