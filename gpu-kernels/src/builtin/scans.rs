//! Prefix sums, and the differences that undo them.

use super::{Encoding, Primitive, PrimitiveInteger, SignlessWord, UnsignedWord};
use crate::prelude::*;

programs! {
    /// The inclusive prefix sum.
    fn PrefixSum<T: Primitive>(x: In<'a, T>, out: Out<'a, T>, init: Val<T>) -> () {
        x.prefix_sum().init(init).write(out)
    }

    /// The exclusive prefix sum.
    fn ExclusivePrefixSum<T: Primitive>(x: In<'a, T>, out: Out<'a, T>, init: Val<T>) -> () {
        x.exclusive_prefix_sum().init(init).write(out)
    }

    /// The inclusive prefix sum, wrapping.
    fn WrappingPrefixSum<T: PrimitiveInteger>(x: In<'a, T>, out: Out<'a, T>, init: Val<T>) -> () {
        x.wrapping_prefix_sum().init(init).write(out)
    }

    /// The exclusive prefix sum, wrapping.
    fn WrappingExclusivePrefixSum<T: PrimitiveInteger>(
        x: In<'a, T>,
        out: Out<'a, T>,
        init: Val<T>,
    ) -> () {
        x.wrapping_exclusive_prefix_sum().init(init).write(out)
    }

    /// Each item less the one before it.
    fn AdjacentDifference<T: SignlessWord>(x: In<'a, T>, out: Out<'a, T>, encoding: Encoding) -> () {
        x.map(move |x| x.to_exact(encoding))
            .with_previous()
            .map(move |(previous, x)| {
                T::from_exact(T::subtract(x, previous.unwrap_or_default()), encoding)
            })
            .write(out)
    }

    /// Each item less the one before it, wrapping.
    fn WrappingAdjacentDifference<T: UnsignedWord>(x: In<'a, T>, out: Out<'a, T>) -> () {
        x.with_previous()
            .map(|(previous, x)| x.forward(previous.map_or(0, T::to_index).wrapping_neg()))
            .write(out)
    }
}
