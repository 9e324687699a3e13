//! The segmented family.

use std::iter;

use warpfold::prelude::*;

use super::Family::Segmented;
use super::{Cell, Prepared};
use crate::data::Data;
use crate::data::Sequence::First;
use crate::reference::segment_sums;
use crate::sample::{Sample, random_bits};
use crate::work::{Column, listing};

const FIXED: &str = "segmented_sum_fixed";
const OFFSETS: &str = "segmented_sum_offsets";

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Segmented, FIXED, "f32/len4", fixed::<4>),
    Cell::new(Segmented, FIXED, "f32/len32", fixed::<32>),
    Cell::new(Segmented, FIXED, "f32/len256", fixed::<256>),
    Cell::new(Segmented, FIXED, "f32/len4096", fixed::<4096>),
    Cell::new(Segmented, FIXED, "f32/len1048576", fixed::<1048576>),
    Cell::new(Segmented, OFFSETS, "f32/len4", |data| by_offsets(data, |_| 4)),
    Cell::new(Segmented, OFFSETS, "f32/len32", |data| by_offsets(data, |_| 32)),
    Cell::new(Segmented, OFFSETS, "f32/len256", |data| by_offsets(data, |_| 256)),
    Cell::new(Segmented, OFFSETS, "f32/len4096", |data| by_offsets(data, |_| 4096)),
    Cell::new(Segmented, OFFSETS, "f32/len1048576", |data| by_offsets(data, |_| 1048576)),
    Cell::new(Segmented, OFFSETS, "f32/powerlaw", |data| by_offsets(data, power_law)),
];

#[gpu]
mod plans {
    pub(super) fn sum_chunks(x: In<f32>, len: u64, sums: Out<f32>) -> impl Plan<Output = ()> {
        x.chunks(len).sum().write(sums)
    }

    pub(super) fn sum_segments(
        x: In<f32>,
        offsets: In<u32>,
        sums: Out<f32>,
    ) -> impl Plan<Output = ()> {
        x.segments(offsets).sum().write(sums)
    }
}

/// The kernel gets `LEN` at run time, as CUB's does.
fn fixed<const LEN: u64>(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<f32>(First)?;
    let sums = Column::whole(data, segment_sums(&offsets(data.n, |_| LEN), |i| x.get(i)))?;
    listing(data, input, sums, |x, sums, call| plans::sum_chunks(x.at(call), LEN, sums.at(call)))
}

fn by_offsets(data: &mut Data, length: fn(u64) -> u64) -> Prepared {
    let (input, x) = data.input::<f32>(First)?;
    let offsets = offsets(data.n, length);
    let sums = Column::whole(data, segment_sums(&offsets, |i| x.get(i)))?;
    listing(data, (input, data.whole_input(&offsets)?), sums, |(x, offsets), sums, call| {
        plans::sum_segments(x.at(call), offsets.at(call), sums.at(call))
    })
}

/// Cuts `n` items into segments of `length(0)`, `length(1)` and so on, the last perhaps shorter.
fn offsets(n: usize, length: fn(u64) -> u64) -> Vec<u32> {
    let n = n as u64;
    let next = |&(i, start): &(u64, u64)| (start < n).then(|| (i + 1, n.min(start + length(i))));
    iter::successors(Some((0, 0)), next).map(|(_, offset)| offset as u32).collect()
}

/// A length that reaches L with the probability L^-1.1, up to 2^22.
fn power_law(segment: u64) -> u64 {
    (f64::random(random_bits(!segment)).powf(-1.0 / 1.1) as u64).clamp(1, 1 << 22)
}
