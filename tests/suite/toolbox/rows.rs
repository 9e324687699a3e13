//! Segments of one length.

use warpfold_tests::prelude::*;

use super::data::{self, TILE};
use super::ordered::{self, join, then};
use crate::closures::exclusive_prefixes;

cases! {
    rows_are_reduced_in_order,
    rows_are_summed,
    the_device_cuts_the_rows,
    fewer_rows_can_get_more_warps,
    each_row_has_its_argmin,
    rows_are_scanned_exclusively,
    a_row_of_no_items_panics,
}

#[gpu]
mod plans {
    pub(crate) fn sums(x: In<i32>, len: u64, out: Out<i64>) -> impl Plan<Output = ()> {
        x.chunks(len).sum().write(out)
    }

    pub(crate) fn argmin_of_rows(
        x: In<u8>,
        len: u64,
        indices: Out<u64>,
        least: Out<u8>,
    ) -> impl Plan<Output = ()> {
        x.chunks(len).argmin().map(Option::unwrap).write((indices, least))
    }
}

/// A number of items and a row length: for a lane, several lanes, one warp, several warps and several
/// blocks a row, with a last row that is whole or short.
fn shapes(gpu: &Device) -> impl Iterator<Item = (usize, usize)> + use<> {
    let lengths =
        [1, 3, 4, 20, 32, 33, 64, 100, 512, 513, 1024, 1025, 2048, 3000, 4096, 16_385, 70_000];
    let small = sizes::some(lengths, 6).flat_map(|row| {
        let rows = 2 + fastrand::usize(..=6000 / row);
        [(rows * row, row), (rows * row - fastrand::usize(..row), row)]
    });
    let many_blocks = (!gpu.is_slow()).then_some([(21_000_001, 10_000_000), (9_000_000, 1 << 22)]);
    small.chain([(0, 5), (9, 70_000)]).chain(many_blocks.into_iter().flatten())
}

fn rows_are_reduced_in_order(gpu: &Device) -> Outcome {
    for (len, row) in shapes(gpu) {
        let x = Guarded::new(gpu, &data::spans(len))?;
        let mut out = Guarded::random(gpu, len.div_ceil(row))?;
        gpu.run(ordered::join_chunks(x.slice(), row as u64, out.slice_mut()))?;
        let joined = x.items().chunks(row).flat_map(|row| row.iter().copied().reduce(join));
        out.assert_holds_for(joined, format_args!("{len} items in rows of {row}"));
    }
    Ok(())
}

fn totals(items: &[i32], row: usize) -> Vec<i64> {
    items.chunks(row).map(|row| check::total(row) as i64).collect()
}

fn rows_are_summed(gpu: &Device) -> Outcome {
    for (len, row) in shapes(gpu) {
        let (x, mut out) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len.div_ceil(row))?);
        gpu.run(plans::sums(x.slice(), row as u64, out.slice_mut()))?;
        out.assert_holds_for(totals(x.items(), row), format_args!("{len} items in rows of {row}"));
    }
    Ok(())
}

fn the_device_cuts_the_rows(gpu: &Device) -> Outcome {
    let items = random::<i32>(80_000);
    let x = gpu.upload(&items)?;
    for (kept, row) in
        [(0, 7), (5000, 7), (5000, 1500), (500, 40_000), (20_000, 40_000), (40_001, 40_000)]
    {
        let expected = totals(&items[..kept], row);
        let (count, mut out) = (gpu.upload(&[kept as u64])?, gpu.zeros(expected.len())?);
        gpu.run(plans::sums(x.take(&count), row as u64, &mut out))?;
        assert_same(&out.to_vec()?, &expected, format_args!("{kept} items in rows of {row}"));
    }
    Ok(())
}

/// The host sees rows that get one warp each, and the device one row less, which then get two.
fn fewer_rows_can_get_more_warps(gpu: &Device) -> Outcome {
    const ROW: usize = 1025;
    const ROWS: usize = 1537;
    skip_if_brief("millions of items")?;
    let (x, mut out) = (Guarded::random(gpu, ROWS * ROW)?, gpu.zeros(ROWS)?);
    for rows in [ROWS - 1, ROWS] {
        let (items, sums) = (gpu.upload(&[(rows * ROW) as u64])?, gpu.upload(&[rows as u64])?);
        gpu.run(plans::sums(x.slice().take(&items), ROW as u64, out.slice_mut(..).take(&sums)))?;
        let expected = totals(&x.items()[..rows * ROW], ROW);
        assert_same(&out.slice(..rows).to_vec()?, &expected, format_args!("{rows} rows"));
    }
    Ok(())
}

fn row_length() -> usize {
    fastrand::choice([1, 2, 7, 32, 1000, 4096, TILE + 1, usize::MAX]).unwrap()
}

fn each_row_has_its_argmin(gpu: &Device) -> Outcome {
    for items in data::samples::<u8>(gpu) {
        let (x, len) = (Guarded::new(gpu, &items)?, row_length());
        let rows = items.len().div_ceil(len);
        let (mut at, mut least) = (Guarded::random(gpu, rows)?, Guarded::random(gpu, rows)?);
        gpu.run(plans::argmin_of_rows(x.slice(), len as u64, at.slice_mut(), least.slice_mut()))?;
        let indexed: Vec<(u8, u64)> = x.iter().zip(0..).collect();
        let best = || indexed.chunks(len).flat_map(|row| row.iter().min());
        at.assert_holds(best().map(|best| best.1));
        least.assert_holds(best().map(|best| best.0));
    }
    Ok(())
}

fn rows_are_scanned_exclusively(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<[u32; 2]>(gpu) {
        let (x, row) = (Guarded::new(gpu, &data::affine_maps(len))?, row_length());
        let (init, mut out) = ([3, u32::random()], Guarded::random(gpu, len)?);
        gpu.run(ordered::exclusive_scan_chunks(x.slice(), row as u64, init, out.slice_mut()))?;
        let rows = x.items().chunks(row);
        out.assert_holds(rows.flat_map(|row| exclusive_prefixes(init, row.iter().copied(), then)));
    }
    Ok(())
}

fn a_row_of_no_items_panics(gpu: &Device) -> Outcome {
    let (x, mut indices, mut least) = (gpu.zeros(4)?, gpu.zeros(4)?, gpu.zeros(4)?);
    let result = gpu.run(plans::argmin_of_rows(&x, 0, &mut indices, &mut least));
    assert_fails!(result, Error::Panic { .. });
    Ok(())
}
