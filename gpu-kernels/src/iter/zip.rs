//! Two sources in step.

use super::{Extent, Footprint, Pure, Rows, Source};
use crate::fault::Fault;
use crate::thread;

/// See [`Source::zip`].
#[derive(Clone, Copy)]
pub struct Zip<A, B>(pub(crate) A, pub(crate) B);

// SAFETY: as its parts, whose extents both contain its own.
unsafe impl<A: Source, B: Source> Source for Zip<A, B> {
    type Item = (A::Item, B::Item);
    type Loaded<const N: usize, const R: usize> = (A::Loaded<N, R>, B::Loaded<N, R>);
    const FOOTPRINT: Footprint = A::FOOTPRINT.and(B::FOOTPRINT);

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.0.extent()?.zip(self.1.extent()?)
    }

    #[inline(always)]
    unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
        // SAFETY: the caller's promise.
        unsafe { (self.0.load(rows), self.1.load(rows)) }
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        (left, right): &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [Self::Item; N] {
        // SAFETY: the caller's promise.
        let (left, right) =
            unsafe { (self.0.items(left, row, first), self.1.items(right, row, first)) };
        thread::array(|index| (left[index], right[index]))
    }

    #[inline(always)]
    unsafe fn prefetch(&self, first: u64, count: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0.prefetch(first, count);
            self.1.prefetch(first, count);
        }
    }
}

// SAFETY: as its parts.
unsafe impl<A: Pure, B: Pure> Pure for Zip<A, B> {}

/// Zips any number of sources into flat tuples. Unequal lengths are an error.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn weighted(a: In<i8>, b: In<i64>, weight: In<f32>) -> impl Plan<Output = f64> {
///     zip!(a, b, weight).map(|(a, b, weight)| (a as i64 + b) as f64 * weight as f64).sum()
/// }
/// ```
#[macro_export]
macro_rules! zip {
    ($first:expr $(, $rest:expr)+ $(,)?) => {
        $crate::zip!(@nest $first, item, (item), $($rest),+)
    };
    (@nest $source:expr, $pattern:pat, ($($name:ident),*), $next:expr $(, $rest:expr)*) => {
        $crate::zip!(
            @nest $crate::iter::Source::zip($source, $next), ($pattern, item), ($($name,)* item),
            $($rest),*
        )
    };
    (@nest $source:expr, $pattern:pat, ($($name:ident),*),) => {
        $crate::iter::Source::map($source, |$pattern| ($($name),*))
    };
}
