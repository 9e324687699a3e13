//! Barriers, shuffles and ballots.

use warpfold_sim::POISON;
use warpfold_sim::lane::{self, ballot, barrier, shuffle, sync_warp, thread_index};

use crate::{FULL, Global, assert_fails, assert_gives, read_shared, write_shared};

#[test]
fn a_tree_reduction_works_at_any_block_size() {
    for threads in [1, 31, 32, 48, 1024] {
        assert_gives(&[threads * (threads - 1) / 2; 2], 2, threads, |memory: Global| {
            let (thread, size) = (thread_index(), lane::block_size());
            write_shared(thread, thread);
            for stride in (0..10).rev().map(|level| 1 << level) {
                barrier();
                if thread < stride && thread + stride < size {
                    write_shared(thread, read_shared(thread) + read_shared(thread + stride));
                }
            }
            if thread == 0 {
                memory.write(lane::block_index(), read_shared(0));
            }
        });
    }
}

#[test]
fn a_shuffle_from_a_missing_lane_gives_poison() {
    let mut expected: Vec<u32> = (1..=40).collect();
    (expected[31], expected[39]) = (0, u32::from_ne_bytes([POISON; 4]));
    assert_gives(&expected, 1, 40, |memory: Global| {
        memory.write(thread_index(), shuffle(FULL, thread_index(), thread_index() + 1));
    });
}

#[test]
fn parts_of_a_warp_meet_separately_and_then_together() {
    let expected = [[0x5555, FULL].repeat(16), [0x5555_0000, FULL].repeat(16)].concat();
    assert_gives(&expected, 1, 32, |memory: Global| {
        let thread = thread_index();
        let half = if thread < 16 { 0xffff } else { 0xffff_0000 };
        memory.write(2 * thread, ballot(half, thread.is_multiple_of(2)));
        memory.write(2 * thread + 1, ballot(FULL, true));
    });
}

#[test]
#[expect(clippy::if_same_then_else, reason = "the two call sites are the fault")]
fn different_call_sites_diverge() {
    assert_fails(&["divergent", "threads 0-39 in a barrier", "collectives.rs"], 1, 64, |_| {
        if thread_index() < 40 { barrier() } else { barrier() }
    });
    assert_fails(&["divergent", "threads 5-31 in a shuffle"], 1, 32, |_| {
        let _ = if thread_index() < 5 { shuffle(FULL, 0, 0) } else { shuffle(FULL, 0, 0) };
    });
}

#[test]
fn returning_while_others_wait_diverges() {
    for meet in [barrier, || sync_warp(FULL)] {
        assert_fails(&["divergent", "block 0", "thread 3 returned"], 1, 32, move |_| {
            if thread_index() != 3 {
                meet();
            }
        });
    }
}

#[test]
fn a_mask_must_name_its_caller() {
    assert_fails(&["divergent", "leaves out its own lane 1"], 1, 2, |_| sync_warp(1));
}
