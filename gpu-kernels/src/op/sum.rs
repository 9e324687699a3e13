//! Sums, products and counts.

use super::packed::{self, cast};
use super::{Factor, Number, Operator, Reducer, Scanner, Summand, fold_singly, zeroed};
use crate::arch::unroll;
use crate::fault::Fault;
use crate::thread;

/// The sum, in accumulators so wide that only the result can overflow.
#[doc(hidden)]
pub struct Sum;

impl<T: Summand> Operator<T> for Sum {
    type Acc = T::Long;
    const COMMUTES: bool = true;

    #[inline(always)]
    fn lift(&self, item: T) -> T::Long {
        T::long(item.short())
    }

    #[inline(always)]
    fn combine(&self, left: T::Long, right: T::Long) -> T::Long {
        T::add_long(left, right)
    }

    #[inline(always)]
    fn fold<const N: usize>(&self, acc: Option<T::Long>, items: [T; N]) -> T::Long {
        const { assert!(N <= 16, "a short sum holds 16 items") }
        let of_bytes = packed::sum(items).and_then(|sum| cast(sum).or(cast(sum as u32)));
        let short = of_bytes.unwrap_or_else(
            #[inline(always)]
            || thread::reduce(thread::array::<_, N>(|index| items[index].short()), T::add_short),
        );
        Operator::<T>::append(self, acc, T::long(short))
    }
}

impl<T: Summand> Reducer<T> for Sum {
    type Output = T::Total;

    #[inline(always)]
    fn finish(&self, total: Option<T::Long>) -> Result<T::Total, Fault> {
        T::total(total.unwrap_or(zeroed())).ok_or(Fault::Overflow)
    }
}

/// The sum in the items' own width. Integers wrap; an `EXACT` scan fails instead of writing a
/// wrapped prefix.
#[doc(hidden)]
pub struct RunningSum<const EXACT: bool>;

impl<T: Number, const EXACT: bool> Operator<T> for RunningSum<EXACT> {
    type Acc = T::Running;
    const COMMUTES: bool = true;

    #[inline(always)]
    fn lift(&self, item: T) -> T::Running {
        item.to_running()
    }

    #[inline(always)]
    fn combine(&self, left: T::Running, right: T::Running) -> T::Running {
        T::overflowing_add(left, right).0
    }

    #[inline(always)]
    fn fold<const N: usize>(&self, acc: Option<T::Running>, items: [T; N]) -> T::Running {
        match packed::sum(items).and_then(|sum| cast(sum as u8).or(cast(sum as i8))) {
            Some(sum) => Operator::<T>::append(self, acc, sum),
            None => fold_singly(self, acc, items),
        }
    }
}

impl<T: Number> Reducer<T> for RunningSum<false> {
    type Output = T;

    #[inline(always)]
    fn finish(&self, total: Option<T::Running>) -> Result<T, Fault> {
        Ok(T::from_running(total.unwrap_or(zeroed())))
    }
}

impl<T: Number, const EXACT: bool> Scanner<T> for RunningSum<EXACT> {
    const ROUNDS: bool = T::IS_FLOAT;

    #[inline(always)]
    fn lower(&self, prefix: T::Running) -> T {
        T::from_running(prefix)
    }

    // Partial sums may wrap harmlessly: up to the first prefix that does not fit, each is exact.
    #[inline(always)]
    fn overflows(&self, prefix: T::Running, item: T) -> bool {
        EXACT && T::overflowing_add(prefix, item.to_running()).1
    }
}

/// The product, which for integers is exact or an error.
pub(crate) struct Product;

impl<T: Factor> Operator<T> for Product {
    type Acc = T::Long;
    const COMMUTES: bool = true;

    #[inline(always)]
    fn lift(&self, item: T) -> T::Long {
        Sum.lift(item)
    }

    #[inline(always)]
    fn combine(&self, left: T::Long, right: T::Long) -> T::Long {
        T::multiply(left, right)
    }
}

impl<T: Factor> Reducer<T> for Product {
    type Output = T::Total;

    #[inline(always)]
    fn finish(&self, total: Option<T::Long>) -> Result<T::Total, Fault> {
        T::total(total.unwrap_or(T::ONE)).ok_or(Fault::Overflow)
    }
}

/// The number of items that are `true`.
pub(crate) struct Count;

impl Operator<bool> for Count {
    type Acc = u64;
    const COMMUTES: bool = true;

    #[inline(always)]
    fn lift(&self, item: bool) -> u64 {
        item.into()
    }

    #[inline(always)]
    fn combine(&self, left: u64, right: u64) -> u64 {
        left + right
    }

    #[inline(always)]
    fn fold<const N: usize>(&self, acc: Option<u64>, items: [bool; N]) -> u64 {
        let mut short = 0;
        unroll!(N, |index| short += u32::from(items[index]));
        self.append(acc, short.into())
    }
}

impl Reducer<bool> for Count {
    type Output = u64;

    #[inline(always)]
    fn finish(&self, total: Option<u64>) -> Result<u64, Fault> {
        Ok(total.unwrap_or(0))
    }
}
