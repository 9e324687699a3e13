//! The kinds of job, each beside its result in plain Rust.

use warpfold_tests::prelude::*;

use super::batch::{Batch, Kind};
use crate::closures::{exclusive_prefixes, prefixes};

pub(super) const KINDS: [Kind; 16] = [
    sort,
    sum,
    sort_pairs,
    argmax,
    select_and_sum,
    float_sum,
    sum_by_key,
    scan,
    segmented_sum,
    scan_from_a_result,
    partition,
    overflow,
    run_lengths,
    histogram,
    prefix_sum_by_key,
    search,
];

fn total(items: impl IntoIterator<Item = u32>) -> u64 {
    items.into_iter().map(u64::from).sum()
}

/// The items whose flag is `wanted`.
fn flagged(items: &[u32], flags: &[bool], wanted: bool) -> impl Iterator<Item = u32> {
    items.iter().zip(flags).filter(move |(_, flag)| **flag == wanted).map(|(item, _)| *item)
}

/// The items of each run of equal keys.
fn by_key<'a>(keys: &[u32], mut items: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
    keys.chunk_by(u32::eq).map(move |run| items.split_off(..run.len()).unwrap())
}

fn sum(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let (x, items) = batch.inputs.bytes.pick(len);
    let out = batch.wide.expect("sum", [total(items.iter().map(|&byte| byte.into()))]);
    batch.queue.run(ops::sum(x).write_to(out)).map(drop)
}

fn float_sum(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let (x, items) = batch.inputs.floats.pick(len);
    let sum = batch.queue.run(ops::sum(x))?;
    batch.queue.expect(sum, items.iter().sum());
    Ok(())
}

fn argmax(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let (x, items) = batch.inputs.keys.pick(len);
    let found = batch.queue.run(ops::argmax(x))?;
    batch.queue.expect(found, (0..).zip(items.iter().copied()).min_by_key(|&(_, item)| !item));
    Ok(())
}

fn scan(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let (x, items) = batch.inputs.words.pick(len);
    let out = batch.first.expect("scan", prefixes(None, items.iter().copied(), u32::wrapping_add));
    batch.queue.run(ops::wrapping_prefix_sum(x, out)).map(drop)
}

fn scan_from_a_result(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let [(first, head), (second, tail)] = [len; 2].map(|len| batch.inputs.keys.pick(len));
    let sums = exclusive_prefixes(head.iter().sum(), tail.iter().copied(), |a, b| a + b);
    let out = batch.first.expect("scan_from_a_result", sums);
    let carry = batch.queue.run(ops::wrapping_sum(first))?;
    batch.queue.run(ops::exclusive_prefix_sum(second, out).init(&carry)).map(drop)
}

/// Most of these fail. The output is dropped while the job is in flight.
fn overflow(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let (x, items) = batch.inputs.words.pick(len);
    let done = batch.queue.run(ops::prefix_sum(x, &mut batch.queue.stream.zeros(len)?))?;
    let fits = total(items.iter().copied()) <= u32::MAX.into();
    batch.queue.expect_unless_overflow(done, fits.then_some(()));
    Ok(())
}

fn select_and_sum(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let ((x, items), (keep, flags)) = (batch.inputs.words.pick(len), batch.inputs.flags.pick(len));
    let mut out = batch.first.expect("select", flagged(items, flags, true));
    let count = batch.queue.run(ops::select(x, keep, &mut out))?;
    let sum = batch.queue.run(ops::sum(out.slice(..).take(&count)))?;
    batch.queue.expect(sum, total(flagged(items, flags, true)));
    batch.queue.expect(count, out.len() as u64);
    Ok(())
}

fn partition(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let ((x, items), (keep, flags)) = (batch.inputs.words.pick(len), batch.inputs.flags.pick(len));
    let mut passed = batch.first.expect("partition", flagged(items, flags, true));
    let failed = batch.second.expect("partition", flagged(items, flags, false));
    let count = batch.queue.run(ops::partition(x, keep, &mut passed, failed))?;
    batch.queue.expect(count, passed.len() as u64);
    Ok(())
}

fn run_lengths(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let (x, keys) = batch.inputs.keys.pick(len);
    let mut distinct = batch.first.expect("run_lengths", by_key(keys, keys).map(|run| run[0]));
    let lengths = batch.wide.expect("run_lengths", by_key(keys, keys).map(|run| run.len() as u64));
    let count = batch.queue.run(ops::run_lengths(x, &mut distinct, lengths))?;
    batch.queue.expect(count, distinct.len() as u64);
    Ok(())
}

fn sum_by_key(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let ((k, keys), (x, items)) = (batch.inputs.keys.pick(len), batch.inputs.words.pick(len));
    let mut distinct = batch.first.expect("sum_by_key", by_key(keys, keys).map(|run| run[0]));
    let sums = by_key(keys, items).map(|run| total(run.iter().copied()));
    let sums = batch.wide.expect("sum_by_key", sums);
    let count = batch.queue.run(ops::sum_by_key(k, x, &mut distinct, sums))?;
    batch.queue.expect(count, distinct.len() as u64);
    Ok(())
}

fn prefix_sum_by_key(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let [(k, keys), (x, items)] = [len; 2].map(|len| batch.inputs.keys.pick(len));
    let sums =
        by_key(keys, items).flat_map(|run| prefixes(None, run.iter().copied(), |a, b| a + b));
    let out = batch.second.expect("prefix_sum_by_key", sums);
    batch.queue.run(ops::prefix_sum_by_key(k, x, out)).map(drop)
}

fn segmented_sum(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let ((x, items), offsets) = (batch.inputs.words.pick(len), &batch.inputs.offsets);
    let ends = offsets.host.partition_point(|&offset| offset as usize <= len);
    let sum = |ends: &[u32]| total(items[ends[0] as usize..ends[1] as usize].iter().copied());
    let out = batch.wide.expect("segmented_sum", offsets.host[..ends].windows(2).map(sum));
    batch.queue.run(ops::segmented_sum(x, offsets.device.slice(..ends), out)).map(drop)
}

fn histogram(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let ((x, bytes), shift) = (batch.inputs.bytes.pick(len), fastrand::u32(..8));
    let mut counts = vec![0; 256 >> shift];
    bytes.iter().for_each(|byte| counts[usize::from(byte >> shift)] += 1);
    let out = batch.wide.expect("histogram", counts);
    batch.queue.run(ops::histogram_even(x, 0..=255, out)).map(drop)
}

fn search(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let ((x, needles), sorted) = (batch.inputs.keys.pick(len), &batch.inputs.offsets);
    let bound = |needle| sorted.host[..100].partition_point(|item| item < needle) as u64;
    let out = batch.wide.expect("search", needles.iter().map(bound));
    batch.queue.run(ops::lower_bounds(sorted.device.slice(..100), x, out)).map(drop)
}

fn sort(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let (x, items) = batch.inputs.words.pick(len);
    let mut sorted = items.to_vec();
    sorted.sort_unstable();
    batch.queue.run(ops::sort(x, batch.second.expect("sort", sorted))).map(drop)
}

fn sort_pairs(batch: &mut Batch<'_>, len: usize) -> Outcome {
    let ((k, keys), (x, items)) = (batch.inputs.keys.pick(len), batch.inputs.words.pick(len));
    let mut pairs: Vec<_> = keys.iter().copied().zip(items.iter().copied()).collect();
    pairs.sort_by_key(|&(key, _)| !key);
    let keys_out = batch.first.expect("sort_pairs", pairs.iter().map(|pair| pair.0));
    let items_out = batch.second.expect("sort_pairs", pairs.iter().map(|pair| pair.1));
    batch.queue.run(ops::sort_pairs(k, x, keys_out, items_out).descending().bits(0..10)).map(drop)
}
