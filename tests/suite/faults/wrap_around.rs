//! The scratch's count of launches, from which each launch takes the tag of its messages.
//!
//! Tags repeat after 2^31 launches and the count after 2^32. Every 2^28th launch erases old messages.
//! The host's own counts have 64 bits.

use std::mem::offset_of;

use warpfold::kernels::grid::Scratch;
use warpfold_tests::prelude::*;

cases! {
    jobs_are_right_on_both_sides_of_each_edge,
    a_tag_that_comes_again_finds_no_old_message,
}

const LEN: usize = 5 * sizes::tile::<u32>() + 37;

/// Sets the count of launches, and returns what it was.
fn swap_launches(gpu: &Device, count: u32) -> Outcome<u32> {
    gpu.synchronize()?;
    let address =
        gpu.scratch_address().expect("a job has run") + offset_of!(Scratch, tickets) as u64;
    // SAFETY: the stream is idle, and keeps its scratch.
    let mut tickets = unsafe { gpu.raw_buffer::<u64>(address, 1) }?;
    let old = tickets.to_vec()?[0];
    assert_eq!(old as u32, 0, "the blocks of the last launch");
    tickets.copy_from(&[u64::from(count) << 32])?;
    Ok((old >> 32) as u32)
}

/// Sets the count after an erasure, since a jump could land on a tag that is still in the mailbox.
fn start_afresh(gpu: &Device, count: u32) -> Outcome {
    swap_launches(gpu, (3 << 28) - 1)?;
    scan(gpu, LEN / 4)?;
    swap_launches(gpu, count).map(drop)
}

fn scan(gpu: &Device, len: usize) -> Outcome {
    check::scan(gpu, Scan::wrapping()[0], None, &random::<u32>(len))
}

fn sum(gpu: &Device, len: usize) -> Outcome {
    let items = random::<u32>(len);
    check::sum(gpu, &gpu.upload(&items)?, &items)
}

fn sort(gpu: &Device, len: usize) -> Outcome {
    let mut items = random::<u8>(len);
    let (x, mut out) = (gpu.upload(&items)?, gpu.zeros(len)?);
    gpu.run(ops::sort(&x, &mut out))?;
    items.sort_unstable();
    assert_same(&out.to_vec()?, &items, "the sort");
    Ok(())
}

/// The launch before each edge is one that erases, while its own blocks are sending.
fn jobs_are_right_on_both_sides_of_each_edge(gpu: &Device) -> Outcome {
    for job in [sort, scan, sum] {
        job(gpu, LEN)?;
        for edge in sizes::some([1u32 << 28, 1 << 31, 0], 1) {
            let start = edge.wrapping_sub(2);
            start_afresh(gpu, start)?;
            (0..3).try_for_each(|_| job(gpu, LEN))?;
            let launches = swap_launches(gpu, start)?.wrapping_sub(start);
            assert!((3..20).contains(&launches), "{launches} launches around {edge}");
        }
        start_afresh(gpu, 0)?;
    }
    Ok(())
}

/// The short job erases what the first long one left in words that it does not use itself.
fn a_tag_that_comes_again_finds_no_old_message(gpu: &Device) -> Outcome {
    let long = repeats(gpu, 200, 4) * LEN;
    for job in [scan, sum] {
        job(gpu, long)?;
        start_afresh(gpu, 0)?;
        for (launches, len) in [(100, long), ((1 << 28) - 1, LEN / 4), ((1 << 31) + 100, long)] {
            swap_launches(gpu, launches)?;
            job(gpu, len)?;
        }
    }
    Ok(())
}
