//! What one thread does with an array in its registers.

mod accumulate;
mod bits;
pub(crate) mod memory;

use core::mem::MaybeUninit;

pub use self::accumulate::{Accumulate, accumulate};
pub use self::bits::{all_bits, any_bit};
use crate::arch::unroll;

/// [`core::array::from_fn`], unrolled so that the array can stay in registers.
///
/// ```
/// assert_eq!(warpfold_kernels::thread::array(|index| index * 2), [0, 2, 4]);
/// ```
#[inline(always)]
pub fn array<T, const N: usize>(mut item: impl FnMut(usize) -> T) -> [T; N] {
    let mut items = MaybeUninit::<[T; N]>::uninit();
    let first = items.as_mut_ptr().cast::<T>();
    // SAFETY: each index is below `N`.
    unroll!(N, |index| unsafe { first.add(index).write(item(index)) });
    // SAFETY: every item has been written.
    unsafe { items.assume_init() }
}

/// At the top of a loop's body, keeps it from being unrolled, as `#pragma unroll 1` does in CUDA C++.
/// A loop of only a few turns may be unrolled all the same.
///
/// ```
/// for _ in 0..256 {
///     warpfold_kernels::thread::keep_loop_rolled();
/// }
/// ```
#[inline(always)]
pub fn keep_loop_rolled() {
    crate::arch::keep_short_loop_rolled();
}

/// `op` of each pair of items.
///
/// ```
/// assert_eq!(warpfold_kernels::thread::zip_with([1, 5], [4, 2], i32::max), [4, 5]);
/// ```
#[inline(always)]
pub fn zip_with<A: Copy, B: Copy, C, const N: usize>(
    left: [A; N],
    right: [B; N],
    op: impl Fn(A, B) -> C,
) -> [C; N] {
    array(|index| op(left[index], right[index]))
}

/// Combines one or more items, from the left.
///
/// ```
/// assert_eq!(warpfold_kernels::thread::reduce([1, 2, 3], |a, b| 10 * a + b), 123);
/// ```
#[inline(always)]
pub fn reduce<T: Copy, const N: usize>(items: [T; N], op: impl Fn(T, T) -> T) -> T {
    inclusive_scan(None, items, op)[N - 1]
}

/// For each item, `prefix` combined with the items before it.
///
/// ```
/// assert_eq!(warpfold_kernels::thread::exclusive_scan(10, [1, 2, 3], |a, b| a + b), [10, 11, 13]);
/// ```
#[inline(always)]
pub fn exclusive_scan<T: Copy, const N: usize>(
    prefix: T,
    items: [T; N],
    op: impl Fn(T, T) -> T,
) -> [T; N] {
    inclusive_scan(None, array(|index| if index == 0 { prefix } else { items[index - 1] }), op)
}

/// Each item combined with `prefix` and with the items before it.
///
/// ```
/// use warpfold_kernels::thread::inclusive_scan;
///
/// assert_eq!(inclusive_scan(Some(10), [1, 2, 3], |a, b| a + b), [11, 13, 16]);
/// assert_eq!(inclusive_scan(None, [1, 2, 3], |a, b| a + b), [1, 3, 6]);
/// ```
#[inline(always)]
pub fn inclusive_scan<T: Copy, const N: usize>(
    prefix: Option<T>,
    mut items: [T; N],
    op: impl Fn(T, T) -> T,
) -> [T; N] {
    if let Some(prefix) = prefix {
        items[0] = op(prefix, items[0]);
    }
    unroll!(N - 1, |index| items[index + 1] = op(items[index], items[index + 1]));
    items
}
