//! Operators made from closures and from other operators.

use super::{Item, Operator, Reducer, Scanner, merge};
use crate::fault::Fault;

/// An associative closure as an operator. Unless it `COMMUTES`, its operands keep their order.
pub(crate) struct Closure<F, const COMMUTES: bool = false>(pub F);

impl<T: Item, F: Fn(T, T) -> T, const COMMUTES: bool> Operator<T> for Closure<F, COMMUTES> {
    type Acc = T;
    const COMMUTES: bool = COMMUTES;

    #[inline(always)]
    fn lift(&self, item: T) -> T {
        item
    }

    #[inline(always)]
    fn combine(&self, left: T, right: T) -> T {
        self.0(left, right)
    }
}

impl<T: Item, F: Fn(T, T) -> T, const COMMUTES: bool> Reducer<T> for Closure<F, COMMUTES> {
    type Output = Option<T>;

    #[inline(always)]
    fn finish(&self, total: Option<T>) -> Result<Option<T>, Fault> {
        Ok(total)
    }
}

impl<T: Item, F: Fn(T, T) -> T, const COMMUTES: bool> Scanner<T> for Closure<F, COMMUTES> {
    #[inline(always)]
    fn lower(&self, prefix: T) -> T {
        prefix
    }
}

/// A closure with an initial value.
pub(crate) struct Seeded<T, F> {
    /// The host, which only learns the plan's shape, may lack it.
    pub(crate) init: Option<T>,
    pub(crate) op: F,
}

impl<T: Item, F: Fn(T, T) -> T> Operator<T> for Seeded<T, F> {
    type Acc = T;
    const COMMUTES: bool = false;

    #[inline(always)]
    fn lift(&self, item: T) -> T {
        item
    }

    #[inline(always)]
    fn combine(&self, left: T, right: T) -> T {
        (self.op)(left, right)
    }
}

impl<T: Item, F: Fn(T, T) -> T> Reducer<T> for Seeded<T, F> {
    type Output = T;

    #[inline(always)]
    fn finish(&self, total: Option<T>) -> Result<T, Fault> {
        merge(self.init, total, &self.op).ok_or(Fault::Empty)
    }
}

/// An operator over `Option`s, which passes over each `None`.
pub(crate) struct Optional<O>(pub O);

impl<T: Copy, O: Operator<T>> Operator<Option<T>> for Optional<O> {
    type Acc = Option<O::Acc>;
    const COMMUTES: bool = O::COMMUTES;

    #[inline(always)]
    fn lift(&self, item: Option<T>) -> Self::Acc {
        Some(self.0.lift(item?))
    }

    #[inline(always)]
    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        merge(left, right, |left, right| self.0.combine(left, right))
    }
}

impl<T: Copy, O: Reducer<T>> Reducer<Option<T>> for Optional<O> {
    type Output = O::Output;

    #[inline(always)]
    fn finish(&self, total: Option<Self::Acc>) -> Result<O::Output, Fault> {
        self.0.finish(total.flatten())
    }
}
