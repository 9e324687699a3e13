//! The plans that ship compiled, as the host crate's `ops`.
//!
//! Each kernel takes time to build and space in the bundle, so one serves many types where it can.
//! What only moves items has a kernel for each width, and a sign or a direction is an argument.

macro_rules! pairs {
    () => { () };
    ($first:tt $(, $rest:tt)*) => { ($first, pairs!($($rest),*)) };
}

/// Makes a [`Program`] of each function.
macro_rules! programs {
    ($($(#[$doc:meta])* fn $Program:ident<$($T:ident: $Set:ident),*>
        ($($argument:ident: $Param:ty),* $(,)?) -> $Output:ty $plan:block)*) => {$(
        $(#[$doc])*
        pub struct $Program<$($T),*>($(core::marker::PhantomData<$T>),*);

        impl<$($T: $Set),*> crate::entry::Program for $Program<$($T),*> {
            type Args<'a> = pairs!($($Param),*);
            type Output = $Output;

            #[inline(always)]
            fn plan<'a>(pairs!($($argument),*): Self::Args<'a>) -> impl Plan<Output = $Output> $plan
        }
    )*};
}

mod histograms;
mod offsets;
mod reductions;
mod scans;
mod segments;
mod selections;
mod signless;
mod sorts;
mod types;

pub use self::histograms::*;
pub use self::offsets::OffsetArgs;
pub use self::reductions::*;
pub use self::scans::*;
pub use self::segments::*;
pub use self::selections::*;
pub use self::signless::{Encoding, SignlessWord, SortKey};
pub use self::sorts::*;
pub use self::types::{Primitive, PrimitiveInteger, Signless, Unsigned, UnsignedWord, Word};
use crate::entry::Program;

/// A [`Program`] whose kernel is in the bundle.
pub trait Builtin: Program {
    /// The module that holds the kernel.
    const FAMILY: &str;
    /// The kernel's name, in parts that underscores join: the operation, and then its types.
    const KERNEL: &[&str];
}

/// Lists the kernels of each module: a program's, for all types in the sets that it is given.
macro_rules! families {
    ($($family:ident { $($name:ident = $Program:ident<$($T:ident: $Set:ident),*>;)* })*) => {
        /// The name of each module. Those with similar kernels are one, which compresses better.
        pub const FAMILIES: &[&str] = &[$(stringify!($family)),*];

        $($(
            impl<$($T: $Set),*> Builtin for $Program<$($T),*> {
                const FAMILY: &str = stringify!($family);
                const KERNEL: &[&str] = &[stringify!($name), $($T::NAME),*];
            }
        )*)*

        /// Calls a macro with the name of each module.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! each_family {
            ($macro:ident) => { $macro!($($family)*) };
        }

        /// Defines the kernels of one of the [`FAMILIES`], in a crate that is compiled to PTX.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! export_builtins {
            $(($family) => {
                use warpfold_kernels::prelude::{bf16, f16};
                $(warpfold_kernels::export_instances!($name $Program [] [$($Set)*]);)*
            };)*
        }
    };
}

/// Exports a program with the types chosen so far, and every choice from the sets that are left.
#[doc(hidden)]
#[macro_export]
macro_rules! export_instances {
    ($name:ident $Program:ident [$($chosen:ident)*] []) => {
        $crate::export_kernel!(
            concat!(stringify!($name) $(, "_", stringify!($chosen))*),
            $crate::builtin::$Program<$($chosen),*>
        );
    };
    ($name:ident $Program:ident $chosen:tt [$Set:ident $($left:ident)*]) => {
        $crate::each_type!($Set, $crate::export_instances!(@each $name $Program $chosen [$($left)*]));
    };
    (@each $name:ident $Program:ident $chosen:tt $left:tt $($type:ident)*) => {
        $($crate::export_instances!(@one $name $Program $chosen $type $left);)*
    };
    (@one $name:ident $Program:ident [$($chosen:ident)*] $type:ident $left:tt) => {
        $crate::export_instances!($name $Program [$($chosen)* $type] $left);
    };
}

families! {
    sum {
        sum = Sum<T: Primitive>;
    }
    wrapping_sum {
        wrapping_sum = WrappingSum<T: PrimitiveInteger>;
    }
    extremes {
        min = Min<T: Primitive>;
        max = Max<T: Primitive>;
    }
    arg_extremes {
        argmin = ArgMin<T: Primitive>;
        argmax = ArgMax<T: Primitive>;
    }
    prefix_sums {
        prefix_sum = PrefixSum<T: Primitive>;
        exclusive_prefix_sum = ExclusivePrefixSum<T: Primitive>;
    }
    wrapping_prefix_sums {
        wrapping_prefix_sum = WrappingPrefixSum<T: PrimitiveInteger>;
        wrapping_exclusive_prefix_sum = WrappingExclusivePrefixSum<T: PrimitiveInteger>;
    }
    selections {
        select = Select<T: Unsigned>;
        select_in_place = SelectInPlace<T: Unsigned>;
        partition = Partition<T: Unsigned>;
    }
    runs {
        dedup = Dedup<T: Signless>;
        run_lengths = RunLengths<T: Signless>;
    }
    differences {
        adjacent_difference = AdjacentDifference<T: SignlessWord>;
        wrapping_adjacent_difference = WrappingAdjacentDifference<T: UnsignedWord>;
    }
    sum_by_key {
        sum_by_key = SumByKey<K: UnsignedWord, T: Word>;
    }
    prefix_sums_by_key {
        prefix_sum_by_key = PrefixSumByKey<K: UnsignedWord, T: SignlessWord>;
        exclusive_prefix_sum_by_key = ExclusivePrefixSumByKey<K: UnsignedWord, T: SignlessWord>;
    }
    segmented {
        segmented_sum = SegmentedSum<T: Word>;
        segmented_extreme = SegmentedExtreme<T: SignlessWord>;
        segmented_arg_extreme = SegmentedArgExtreme<T: SignlessWord>;
        segmented_prefix_sum = SegmentedPrefixSum<T: SignlessWord>;
    }
    chunked {
        chunked_sum = ChunkedSum<T: Word>;
        chunked_extreme = ChunkedExtreme<T: SignlessWord>;
        chunked_arg_extreme = ChunkedArgExtreme<T: SignlessWord>;
        chunked_prefix_sum = ChunkedPrefixSum<T: SignlessWord>;
    }
    histogram_even {
        histogram_even = HistogramEven<T: Primitive>;
    }
    histogram_by_edges {
        histogram_by_edges = HistogramByEdges<T: Word>;
    }
    search {
        search = Search<T: SortKey>;
    }
    sort {
        sort = Sort<K: SortKey>;
        sort_in_place = SortInPlace<K: SortKey>;
    }
    sort_pairs {
        sort_pairs = SortPairs<K: SortKey, V: UnsignedWord>;
        sort_pairs_in_place = SortPairsInPlace<K: SortKey, V: UnsignedWord>;
    }
    argsort {
        argsort = ArgSort<K: SortKey, I: UnsignedWord>;
    }
}
