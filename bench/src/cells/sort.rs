//! The sort family.

use rayon::prelude::*;
use warpfold::prelude::*;

use super::Family::Sort;
use super::{Cell, Prepared};
use crate::data::Data;
use crate::data::Sequence::{First, Second};
use crate::work::{Column, listing};

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Sort, "sort_keys", "u32", sort_keys),
    Cell::new(Sort, "sort_pairs", "u32/u32", sort_pairs),
];

#[gpu]
mod plans {
    pub(super) fn sort_keys(keys: In<u32>, out: Out<u32>) -> impl Plan<Output = ()> {
        keys.sort().write(out)
    }

    pub(super) fn sort_pairs(
        keys: In<u32>,
        values: In<u32>,
        keys_out: Out<u32>,
        values_out: Out<u32>,
    ) -> impl Plan<Output = ()> {
        keys.zip(values).sort_by_key(|&(key, _)| key).write((keys_out, values_out))
    }
}

fn sort_keys(data: &mut Data) -> Prepared {
    let (keys, k) = data.input::<u32>(First)?;
    let mut sorted: Vec<_> = (0..data.n).into_par_iter().map(|i| k.get(i)).collect();
    sorted.par_sort_unstable();
    let out = Column::rotating(data, sorted)?;
    listing(data, keys, out, |keys, out, call| plans::sort_keys(keys.at(call), out.at(call)))
}

fn sort_pairs(data: &mut Data) -> Prepared {
    let ((keys, k), (values, v)) = (data.input::<u32>(First)?, data.input::<u32>(Second)?);
    let mut sorted: Vec<_> = (0..data.n).into_par_iter().map(|i| (k.get(i), v.get(i))).collect();
    sorted.par_sort_by_key(|&(key, _)| key);
    let (sorted_keys, sorted_values) = sorted.into_par_iter().unzip();
    let outs = (Column::rotating(data, sorted_keys)?, Column::rotating(data, sorted_values)?);
    listing(data, (keys, values), outs, |(keys, values), (keys_out, values_out), call| {
        plans::sort_pairs(keys.at(call), values.at(call), keys_out.at(call), values_out.at(call))
    })
}
