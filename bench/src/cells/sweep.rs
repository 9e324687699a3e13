//! Where the sweep looks for cliffs off the scoreboard.

use std::fmt;

use self::Variant::{Exact, Ordered, Plain, Skewed};
use super::{Cell, Prepared, unusual};
use crate::data::{Data, Sequence};
use crate::sample::{Sample, random_bits};

const LEAST_SIZE: f64 = 100.0;
/// A probe has a size in each of this many ranges, which are equally wide on a logarithmic scale.
const RANGES: u64 = 6;

/// How a probe differs from the cell of its name.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Variant {
    Plain,
    /// Half the items are equal, and half of the rest, and so on.
    Skewed,
    /// It checks for overflow, and CUB wraps.
    Exact,
    /// It keeps its operands in order, and CUB, which cannot, runs the plain cell.
    Ordered,
}

/// Each cell's name, its variant, and the power of two that its sizes stay under.
const PROBES: &[(&str, Variant, u32)] = &[
    ("sum u8", Plain, 31),
    ("sum i8->i32", Plain, 30),
    ("sum i32", Plain, 28),
    ("sum i32", Ordered, 28),
    ("sum i64", Exact, 27),
    ("sum f32", Plain, 28),
    ("min f32", Plain, 28),
    ("argmax i16", Plain, 29),
    ("dot f32", Plain, 27),
    ("reduce_struct 3xu32", Plain, 26),
    ("reduce_struct 3xu32", Ordered, 26),
    ("reduce_struct 3xu64", Plain, 25),
    ("reduce_struct 3xu64", Ordered, 25),
    ("reduce_struct 8xu64", Plain, 24),
    ("reduce_struct 8xu64", Ordered, 24),
    ("scan u8", Plain, 31),
    ("scan i32", Plain, 28),
    ("scan i32", Exact, 28),
    ("scan i64", Exact, 27),
    ("scan f32", Plain, 28),
    ("scan_shear 3xu32", Plain, 26),
    ("scan_shear 3xu64", Plain, 25),
    ("scan_shear 8xu64", Plain, 24),
    ("transform_square u8", Plain, 30),
    ("transform_minus i32", Plain, 28),
    ("select_50% u8", Plain, 29),
    ("select_1% i32", Plain, 28),
    ("select_50% 3xu32", Plain, 26),
    ("reduce_by_key i32/f32", Plain, 26),
    ("segmented_sum_offsets f32/len32", Plain, 26),
    ("segmented_sum_offsets f32/len256", Plain, 26),
    ("segmented_sum_offsets f32/len4096", Plain, 26),
    ("segmented_sum_offsets f32/powerlaw", Plain, 26),
    ("histogram_uniform u8/256", Skewed, 30),
    ("histogram_uniform f32/1024", Skewed, 28),
    ("sort_keys u32", Skewed, 25),
    ("sort_pairs u32/u32", Plain, 25),
];

/// A cell on arrays of odd lengths, which start at any alignment.
pub struct Probe {
    /// Its name is that of the peer's routine.
    pub cell: &'static Cell,
    plain: &'static Cell,
    variant: Variant,
    limit_log2: u32,
    number: u64,
}

impl Probe {
    /// Every probe of the sweep.
    pub fn all() -> impl Iterator<Item = Self> {
        PROBES.iter().zip(0..).map(|(&(name, variant, limit_log2), number)| {
            let is_named = |cell: &&Cell| cell.to_string() == name;
            let plain = Cell::scoreboard().chain(unusual::LARGE_ITEMS).find(is_named);
            let cell = match variant {
                Plain | Skewed => plain,
                Exact => unusual::EXACT.iter().find(is_named),
                Ordered => Cell::order_keeping().chain(unusual::ORDERED).find(is_named),
            };
            let (cell, plain) = cell.zip(plain).expect("each probe names a cell");
            Self { cell, plain, variant, limit_log2, number }
        })
    }

    /// The results' `variant` column.
    pub fn variant(&self) -> String {
        format!("{:?}", self.variant).to_lowercase()
    }

    /// Odd sizes, the largest first, so that its input serves the others too.
    pub fn sizes(&self, seed: u32) -> Vec<usize> {
        let bits = |index: u64| random_bits(u64::from(seed) << 32 | self.number << 8 | index);
        let limit = f64::from(self.limit_log2).exp2();
        let within = |range: u64| {
            let share = (range as f64 + f64::random(bits(range))) / RANGES as f64;
            (LEAST_SIZE * (limit / LEAST_SIZE).powf(share)) as usize
        };
        // Random sizes would seldom come near the limit of a 32-bit index.
        let edge = (self.limit_log2 == 31).then(|| (1 << 31) - 1 - bits(RANGES) as usize % 4096);
        edge.into_iter().chain((0..RANGES).rev().map(within)).map(|n| n | 1).collect()
    }

    /// Makes the arrays and the reference for `n` items.
    pub fn prepare(&self, data: &mut Data, n: usize) -> Prepared {
        data.first = match self.variant {
            Plain | Ordered => Sequence::First,
            Skewed => Sequence::Skewed,
            Exact => Sequence::Small,
        };
        self.cell.prepare(data, n)
    }

    /// The cell that CUB runs, if it cannot do this one's work.
    pub fn stand_in(&self) -> Option<&'static Cell> {
        (self.variant == Ordered).then_some(self.plain)
    }

    /// The most microseconds that are no cliff, where CUB takes `cub_us`.
    pub fn allowed_us(&self, cub_us: f64) -> f64 {
        let factor = if self.variant == Ordered { 1.25 } else { 1.1 };
        (cub_us * factor).max(cub_us + 2.0)
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{}, {}", self.cell, self.variant()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_odd_and_in_range_and_follow_the_seed() {
        for probe in Probe::all() {
            let is_fit = |n: usize| n % 2 == 1 && (100..1 << probe.limit_log2).contains(&n);
            assert!((0..100).flat_map(|seed| probe.sizes(seed)).all(is_fit), "{probe}");
            assert_ne!(probe.sizes(1), probe.sizes(2));
        }
    }
}
