//! Programs that keep some items.

use super::{Signless, Unsigned};
use crate::plan::split_results;
use crate::prelude::*;

programs! {
    /// The items whose flag is set.
    fn Select<T: Unsigned>(x: In<'a, T>, flags: In<'a, bool>, out: Out<'a, T>) -> u64 {
        x.zip(flags).filter_map(|(x, flag)| flag.then_some(x)).write(out)
    }

    /// The same in place, for which tiles also wait until those before have been read.
    fn SelectInPlace<T: Unsigned>(x: InOut<'a, T>, flags: In<'a, bool>) -> u64 {
        let (x, out) = x.split();
        x.zip(flags).filter_map(|(x, flag)| flag.then_some(x)).write(out)
    }

    /// The items whose flag is set, and the others.
    fn Partition<T: Unsigned>(
        x: In<'a, T>,
        flags: In<'a, bool>,
        passed: Out<'a, T>,
        failed: Out<'a, T>,
    ) -> u64 {
        split_results(x.zip(flags).map(|(x, flag)| if flag { Ok(x) } else { Err(x) }), passed, failed)
    }

    /// The first item of each run.
    fn Dedup<T: Signless>(x: In<'a, T>, out: Out<'a, T>) -> u64 {
        x.dedup().write(out)
    }

    /// The first item and the length of each run.
    fn RunLengths<T: Signless>(x: In<'a, T>, items: Out<'a, T>, lengths: Out<'a, u64>) -> u64 {
        x.run_lengths(items, lengths)
    }
}
