//! Typed views of a block's shared memory.

use core::marker::PhantomData;

use super::Block;
use crate::arch;
use crate::op::{Garbage, Item, zeroed};

/// Hands out the block's dynamic shared memory, front to back.
///
/// It is `const`, so that the code that places a kernel's arrays also gives the size to launch with.
/// A `#[kernel]` needs none: it lists its storage among its parameters.
///
/// ```
/// use warpfold_kernels::block::{Layout, Shared, Storage};
///
/// const SHARED: (Shared<f32, 3>, Storage<u32>, u32) = {
///     let mut layout = Layout::after(0);
///     // SAFETY: the kernel is launched with these bytes and 128 threads.
///     unsafe { (Shared::new(&mut layout), Storage::new(&mut layout, 128), layout.bytes()) }
/// };
/// assert_eq!(SHARED.2, 80);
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
    #[inline(always)]
    pub(crate) const fn array<T>(&mut self, len: u32) -> Array<T> {
        // A mask shows the alignment to the compiler, which can then join neighbouring loads.
        let offset = (self.bytes + 15) & !15;
        self.bytes = offset + len * size_of::<T>() as u32;
        Array { offset, values: PhantomData }
    }

    /// The shared memory that the block needs.
    pub const fn bytes(&self) -> u32 {
        self.bytes
    }
}

/// Values in shared memory, from a multiple of 16 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Array<T> {
    offset: u32,
    values: PhantomData<T>,
}

impl<T: Copy> Array<T> {
    /// The values of another type from `bytes` on, a multiple of 16.
    #[inline(always)]
    pub(crate) const fn view<U>(self, bytes: u32) -> Array<U> {
        Array { offset: self.offset + bytes, values: PhantomData }
    }

    /// The address of a value, in the shared state space.
    #[inline(always)]
    pub(crate) fn address(self, index: u32) -> u32 {
        arch::shared_base() + self.offset + index * size_of::<T>() as u32
    }

    /// # Safety
    ///
    /// `index` is in bounds and has been written, and a barrier lies between this and any other
    /// thread's write to it.
    #[inline(always)]
    #[track_caller]
    pub(crate) unsafe fn get(self, index: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { arch::load_shared::<T, true>(self.address(index)) }
    }

    /// # Safety
    ///
    /// `index` is in bounds, and a barrier lies between this and any other thread's access to it.
    #[inline(always)]
    #[track_caller]
    pub(crate) unsafe fn set(self, index: u32, value: T) {
        // SAFETY: the caller's promise.
        unsafe { arch::store_shared::<T, true>(self.address(index), value) }
    }
}

/// An array of `LEN` values that the threads of a block share. It starts undefined.
///
/// A value is written before it is read, and a [`sync`](Block::sync) lies between one
/// thread's write and another's access. The simulator checks the second.
///
/// ```
/// use warpfold_kernels::block::{Block, Shared};
///
/// fn reverse(block: Block, cells: Shared<f32, 256>, value: f32) -> f32 {
///     cells.set(block.thread(), value);
///     block.sync();
///     cells.get(block.threads() - 1 - block.thread())
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Shared<T, const LEN: usize>(Array<T>);

impl<T: Item, const LEN: usize> Shared<T, LEN> {
    /// Places the array.
    ///
    /// # Safety
    ///
    /// The block has the layout's shared memory, and keeps the rules above.
    #[inline(always)]
    pub const unsafe fn new(layout: &mut Layout) -> Self {
        const { assert!(LEN * size_of::<T>() < 1 << 20, "no GPU has so much shared memory") }
        Self(layout.array(LEN as u32))
    }

    /// Fills the array unless any bits are a `T`, since a thread can fail before it writes its part.
    ///
    /// # Safety
    ///
    /// The whole block calls this before it uses the array.
    #[inline(always)]
    pub(crate) unsafe fn made_valid(self, block: Block) -> Self {
        if const { !matches!(T::GARBAGE, Garbage::Valid) } {
            for index in (block.thread()..LEN as u32).step_by(block.threads() as usize) {
                // SAFETY: in bounds, and each index is one thread's.
                unsafe { self.0.set(index, T::from_wire(zeroed())) }
            }
            block.sync_or_exit();
        }
        self
    }

    /// Reads a value. Panics if `index` is out of range.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: u32) -> T {
        assert!((index as usize) < LEN, "index out of range for a shared array");
        // SAFETY: in bounds, and the promise of `new`.
        unsafe { self.0.get(index) }
    }

    /// Writes a value. Panics if `index` is out of range.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: u32, value: T) {
        assert!((index as usize) < LEN, "index out of range for a shared array");
        // SAFETY: in bounds, and the promise of `new`.
        unsafe { self.0.set(index, value) }
    }
}
