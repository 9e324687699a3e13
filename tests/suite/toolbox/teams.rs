//! Segments that are few or of middling length, which teams of warps take, among much longer and shorter ones.

use warpfold_tests::prelude::*;

use self::device::{Record, join_spans};
use super::assert_no_overrun;
use super::data::{self, between};
use super::segments::plans::sums;
use crate::closures::prefixes;

cases! {
    teams_keep_the_order,
    the_longest_segment_has_one_writer,
    a_block_can_have_teams_and_stretches,
    teams_read_buffers,
    the_device_can_cut_the_offsets,
    teams_refuse_bad_offsets,
}

/// The longest segment of [`Record`]s that a team of four warps takes, in a small input.
const LONGEST: u32 = 2048;

#[gpu]
mod device {
    /// So large that a batch has 32. In a small input, a team then has one warp up to a mean of 32 items,
    /// two up to 64 and four above.
    pub(super) type Record = [u32; 32];

    pub(super) fn join_spans(
        offsets: In<u32>,
        x: In<Record>,
        out: Out<[u32; 2]>,
    ) -> impl Plan<Output = ()> {
        let join = |left: [u32; 2], right: [u32; 2]| {
            assert!(left[1] == right[0]);
            [left[0], right[1]]
        };
        let spans = x.map(|record| [record[0], record[0] + 1]);
        spans.segments(offsets).reduce(join).map(Option::unwrap_or_default).write(out)
    }
}

fn records(gpu: &Device, len: usize) -> Outcome<Guarded<Record>> {
    Guarded::new(gpu, &Vec::from_iter((0..len as u32).map(|index| [index; 32])))
}

/// Offsets into `len` items, from above 0 to before the end. Of 64 segments, one is 32 times as long as
/// the `mean`, and eight are empty.
fn offsets(len: usize, mean: usize) -> Vec<usize> {
    let mut offsets = data::cut(len, || match fastrand::u8(..64) {
        0 => 32 * mean,
        1..=8 => 0,
        _ => fastrand::usize(..mean * 7 / 4),
    });
    offsets.pop();
    offsets.split_off(1)
}

fn words(offsets: &[usize]) -> Vec<u32> {
    offsets.iter().map(|&offset| offset as u32).collect()
}

fn joined(offsets: &[u32]) -> impl Iterator<Item = [u32; 2]> {
    offsets.windows(2).map(|ends| if ends[0] < ends[1] { [ends[0], ends[1]] } else { [0; 2] })
}

fn check_order(gpu: &Device, len: usize, offsets: &[u32]) -> Outcome {
    let (x, mut out) = (records(gpu, len)?, Guarded::random(gpu, offsets.len() - 1)?);
    gpu.run(join_spans(Guarded::new(gpu, offsets)?.slice(), x.slice(), out.slice_mut()))?;
    out.assert_holds(joined(offsets));
    Ok(())
}

fn teams_keep_the_order(gpu: &Device) -> Outcome {
    const SEGMENTS: usize = 101;
    for mean in [25, 50, 160] {
        let mut offsets = words(&offsets(SEGMENTS * mean, mean));
        offsets.resize(SEGMENTS + 1, offsets[offsets.len() - 1]);
        check_order(gpu, SEGMENTS * mean, &offsets)?;
    }
    Ok(())
}

fn the_longest_segment_has_one_writer(gpu: &Device) -> Outcome {
    const LEN: u32 = 20_000;
    let mut lens = [LONGEST - 1, 0, 0, LONGEST, 0, 0, LONGEST + 1, 0, 0].into_iter().cycle();
    let edges = std::iter::successors(Some(0), |offset| Some(offset + lens.next()?));
    check_order(gpu, LEN as usize, &Vec::from_iter(edges.take_while(|&offset| offset <= LEN)))
}

/// That takes more than a thousand blocks of teams.
fn a_block_can_have_teams_and_stretches(gpu: &Device) -> Outcome {
    let lens = (1..5000).map(|index| if index % 500 == 0 { 1500 } else { fastrand::u32(..8) });
    let offsets = Vec::from_iter(prefixes(None, lens, |offset, len| offset + len));
    check_order(gpu, offsets[offsets.len() - 1] as usize, &offsets)
}

fn teams_read_buffers(gpu: &Device) -> Outcome {
    skip_if_brief("millions of items")?;
    let len = repeats(gpu, 50_000_001, 5_500_001);
    let x = Guarded::<i32>::random(gpu, len)?;
    for mean in [1200, 5000, 10_000].into_iter().take(repeats(gpu, 3, 1)) {
        let offsets = offsets(len, mean);
        let mut out = Guarded::random(gpu, offsets.len() - 1)?;
        let ends = Guarded::new(gpu, &Vec::from_iter(offsets.iter().map(|&offset| offset as i32)))?;
        gpu.run(sums(ends.slice(), x.slice(), out.slice_mut()))?;
        out.assert_holds(between(&offsets, x.items()).map(|items| check::total(items) as i64));
    }
    Ok(())
}

/// The host then sees other lengths than the kernel, with or without teams.
fn the_device_can_cut_the_offsets(gpu: &Device) -> Outcome {
    const LEN: usize = 10_000;
    let x = records(gpu, LEN)?;
    for mean in [1, 100] {
        let offsets = words(&offsets(LEN, mean));
        let ends = gpu.upload(&offsets)?;
        for count in [1, 2, LEN / 250, offsets.len()].map(|count| count.min(offsets.len())) {
            let (kept, mut out) = (gpu.upload(&[count as u64])?, Guarded::random(gpu, count - 1)?);
            gpu.run(join_spans(ends.take(&kept), x.slice(), out.slice_mut()))?;
            out.assert_holds(joined(&offsets[..count]));
        }
    }
    Ok(())
}

fn teams_refuse_bad_offsets(gpu: &Device) -> Outcome {
    const LEN: u32 = 5000;
    let (x, good) = (records(gpu, LEN as usize)?, Vec::from_iter((0..=LEN).step_by(200)));
    for at in [1, 2, good.len() / 2, good.len() - 1] {
        for bad in [good[at - 1].wrapping_sub(1), LEN + 1] {
            let offsets = Guarded::new(gpu, &[&good[..at], &[bad], &good[at + 1..]].concat())?;
            let mut out = Guarded::random(gpu, good.len() - 1)?;
            let job = join_spans(offsets.slice(), x.slice(), out.slice_mut());
            assert_fails!(gpu.run(job)?.get(), Error::BadOffsets);
            assert_no_overrun(&mut out)?;
        }
    }
    check_order(gpu, LEN as usize, &good)
}
