//! Programs that reduce or scan each of many segments.

use super::offsets::{AnyOffsets, OffsetArgs};
use super::{Encoding, SignlessWord, UnsignedWord, Word};
use crate::fault::Fault;
use crate::iter::{Map, Sink};
use crate::op::Pair;
use crate::prelude::*;

/// A sink of exact sums, which fails the job if one does not fit in `out`.
#[inline(always)]
fn narrowing<T: SignlessWord>(out: Out<'_, T>, encoding: Encoding) -> impl Sink<T::Exact> {
    Map { inner: out, f: move |exact| T::from_exact(exact, encoding) }
}

/// What an empty segment gets as its extreme: the value, if the flag is set.
#[inline(always)]
fn fallback<T>(Pair(value, is_given): Pair<T, bool>) -> T {
    if is_given { value } else { Fault::Empty.raise() }
}

programs! {
    /// The key and the sum of each run of equal keys.
    fn SumByKey<K: UnsignedWord, T: Word>(
        keys: In<'a, K>,
        x: In<'a, T>,
        keys_out: Out<'a, K>,
        sums: Out<'a, T::Total>,
    ) -> u64 {
        x.by_key(keys).sum().write(keys_out, sums)
    }

    /// The inclusive prefix sum of each run of equal keys.
    fn PrefixSumByKey<K: UnsignedWord, T: SignlessWord>(
        keys: In<'a, K>,
        x: In<'a, T>,
        out: Out<'a, T>,
        encoding: Encoding,
    ) -> () {
        let runs = x.map(move |x| x.to_exact(encoding)).by_key(keys);
        runs.scan(T::add).write(narrowing(out, encoding))
    }

    /// The exclusive prefix sum of each run of equal keys.
    fn ExclusivePrefixSumByKey<K: UnsignedWord, T: SignlessWord>(
        keys: In<'a, K>,
        x: In<'a, T>,
        out: Out<'a, T>,
        encoding: Encoding,
    ) -> () {
        let runs = x.map(move |x| x.to_exact(encoding)).by_key(keys);
        runs.exclusive_scan(T::Exact::default(), T::add).write(narrowing(out, encoding))
    }
}

/// The programs for one way to cut: the method of [`Segmenting`], and how its argument is passed.
macro_rules! cut_programs {
    ($Sum:ident, $Extreme:ident, $ArgExtreme:ident, $PrefixSum:ident =
        $cut:ident($cuts:ident: $Cuts:ty => $argument:expr)) => {
        programs! {
            /// The sum of each segment.
            fn $Sum<T: Word>(x: In<'a, T>, $cuts: $Cuts, sums: Out<'a, T::Total>) -> () {
                x.$cut($argument).sum().write(sums)
            }

            /// Each segment's item that is greatest with some bits flipped.
            fn $Extreme<T: SignlessWord>(
                x: In<'a, T>,
                $cuts: $Cuts,
                out: Out<'a, T>,
                flips: u64,
                if_empty: Pair<T, bool>,
            ) -> () {
                let finish = move |best: Option<T>| match best {
                    Some(best) => best.flip(flips),
                    None => fallback(if_empty),
                };
                x.map(move |x| x.flip(flips)).$cut($argument).max().map(finish).write(out)
            }

            /// The same, with its index.
            fn $ArgExtreme<T: SignlessWord>(
                x: In<'a, T>,
                $cuts: $Cuts,
                indices: Out<'a, u64>,
                out: Out<'a, T>,
                flips: u64,
                if_empty: Pair<T, bool>,
            ) -> () {
                let finish = move |best: Option<(u64, T)>| match best {
                    Some((index, best)) => (index, best.flip(flips)),
                    None => (u64::MAX, fallback(if_empty)),
                };
                x.map(move |x| x.flip(flips)).$cut($argument).argmax().map(finish).write((indices, out))
            }

            /// The inclusive prefix sum of each segment.
            fn $PrefixSum<T: SignlessWord>(
                x: In<'a, T>,
                $cuts: $Cuts,
                out: Out<'a, T>,
                encoding: Encoding,
            ) -> () {
                let segments = x.map(move |x| x.to_exact(encoding)).$cut($argument);
                segments.scan(T::add).write(narrowing(out, encoding))
            }
        }
    };
}

cut_programs!(SegmentedSum, SegmentedExtreme, SegmentedArgExtreme, SegmentedPrefixSum =
    segments(offsets: OffsetArgs<'a> => AnyOffsets::new(offsets)));
cut_programs!(ChunkedSum, ChunkedExtreme, ChunkedArgExtreme, ChunkedPrefixSum =
    chunks(len: u64 => len));
