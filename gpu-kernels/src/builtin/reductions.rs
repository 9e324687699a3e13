//! Programs that give one value.

use super::{Primitive, PrimitiveInteger};
use crate::prelude::*;

programs! {
    /// The sum.
    fn Sum<T: Primitive>(x: In<'a, T>) -> T::Total { x.sum() }
    /// The sum, wrapping.
    fn WrappingSum<T: PrimitiveInteger>(x: In<'a, T>) -> T { x.wrapping_sum() }
    /// The least item.
    fn Min<T: Primitive>(x: In<'a, T>) -> Option<T> { x.min() }
    /// The greatest item.
    fn Max<T: Primitive>(x: In<'a, T>) -> Option<T> { x.max() }
    /// The least item, with its index.
    fn ArgMin<T: Primitive>(x: In<'a, T>) -> Option<(u64, T)> { x.argmin() }
    /// The greatest item, with its index.
    fn ArgMax<T: Primitive>(x: In<'a, T>) -> Option<(u64, T)> { x.argmax() }
}
