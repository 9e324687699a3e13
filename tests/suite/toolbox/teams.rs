//! Segments of middling length, which teams of warps take, among much longer and shorter ones.

use warpfold_tests::prelude::*;

use super::assert_no_overrun;
use super::data::{self, between};
use super::segments::plans::sums;

cases! {
    teams_keep_the_order,
    large_teams_keep_the_order,
    teams_read_buffers,
    the_device_can_cut_the_offsets,
    teams_refuse_bad_offsets,
}

/// Its items are not loaded, so a batch is short, and teams pay from a mean of 128 items on.
#[gpu]
fn join_spans(offsets: In<u32>, len: u32, out: Out<[u32; 2]>) -> impl Plan<Output = ()> {
    let join = |left: [u32; 2], right: [u32; 2]| {
        assert!(left[1] == right[0]);
        [left[0], right[1]]
    };
    let spans = range(0..len).map(|index| [index, index + 1]);
    spans.segments(offsets).reduce(join).map(Option::unwrap_or_default).write(out)
}

/// Offsets into `len` items, from above 0 to before the end. Of 64 segments, one is 16 times as long as
/// the `mean`, and eight are empty.
fn offsets(len: usize, mean: usize) -> Vec<usize> {
    let mut offsets = data::cut(len, || match fastrand::u8(..64) {
        0 => 16 * mean,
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
    let mut out = Guarded::random(gpu, offsets.len() - 1)?;
    gpu.run(join_spans(Guarded::new(gpu, offsets)?.slice(), len as u32, out.slice_mut()))?;
    out.assert_holds(joined(offsets));
    Ok(())
}

fn teams_keep_the_order(gpu: &Device) -> Outcome {
    for len in [5000, 100_000] {
        check_order(gpu, len, &words(&offsets(len, 190)))?;
        // Around the longest that a team takes.
        let mut lens = [511, 0, 0, 512, 0, 0, 513, 0, 0].into_iter().cycle();
        let edges = std::iter::successors(Some(0), |offset| Some(offset + lens.next()?));
        check_order(gpu, len, &Vec::from_iter(edges.take_while(|&offset| offset <= len as u32)))?;
    }
    Ok(())
}

/// Teams of two warps, and of four.
fn large_teams_keep_the_order(gpu: &Device) -> Outcome {
    skip_if_brief("millions of items")?;
    for (len, mean) in [(2_600_000, 570), (5_200_000, 1140)] {
        check_order(gpu, len, &words(&offsets(len, mean)))?;
    }
    Ok(())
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
    const LEN: usize = 40_000;
    for mean in [20, 190] {
        let offsets = words(&offsets(LEN, mean));
        let ends = gpu.upload(&offsets)?;
        for count in [1, 2, LEN / 250, offsets.len()].map(|count| count.min(offsets.len())) {
            let (kept, mut out) = (gpu.upload(&[count as u64])?, Guarded::random(gpu, count - 1)?);
            gpu.run(join_spans(ends.take(&kept), LEN as u32, out.slice_mut()))?;
            out.assert_holds(joined(&offsets[..count]));
        }
    }
    Ok(())
}

fn teams_refuse_bad_offsets(gpu: &Device) -> Outcome {
    const LEN: u32 = 20_000;
    let good = Vec::from_iter((0..=LEN).step_by(200));
    for at in [1, 2, good.len() / 2, good.len() - 1] {
        for bad in [good[at - 1].wrapping_sub(1), LEN + 1] {
            let offsets = Guarded::new(gpu, &[&good[..at], &[bad], &good[at + 1..]].concat())?;
            let mut out = Guarded::random(gpu, good.len() - 1)?;
            let job = join_spans(offsets.slice(), LEN, out.slice_mut());
            assert_fails!(gpu.run(job)?.get(), Error::BadOffsets);
            assert_no_overrun(&mut out)?;
        }
    }
    check_order(gpu, LEN as usize, &good)
}
