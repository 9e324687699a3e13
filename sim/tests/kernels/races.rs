//! Races in global and shared memory.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use warpfold_sim::lane::{self, barrier, block_index, fence, sync_warp, thread_index};

use crate::{FULL, Global, Kernel, assert_fails, assert_gives, read_shared, write_shared};

const RESULT: u32 = 0;
const DATA: u32 = 1;
const FLAG: u32 = 2;

/// Block 0 writes a message and signals; block 1 waits and copies it.
fn message(signal: fn(Global), wait: fn(Global)) -> impl Kernel {
    move |memory: Global| {
        if block_index() == 0 {
            memory.write(DATA, 42);
            signal(memory);
        } else {
            wait(memory);
            memory.write(RESULT, memory.read(DATA));
        }
    }
}

const RELEASES: [fn(Global); 3] = [
    |memory| memory.store(FLAG, 1, Release),
    |memory| {
        fence(Release);
        memory.store(FLAG, 1, Relaxed);
    },
    |memory| {
        memory.store(FLAG, 7, Release);
        memory.store(FLAG, 1, Relaxed);
    },
];

const ACQUIRES: [fn(Global); 2] = [
    |memory| memory.wait_for(FLAG, 1, Acquire),
    |memory| {
        memory.wait_for(FLAG, 1, Relaxed);
        fence(Acquire);
    },
];

const STALE_READ: [&str; 4] =
    ["data race: a read", "of block 1", "offset 4", "a write by thread 0 of block 0"];

#[test]
fn any_release_pairs_with_any_acquire() {
    for (signal, wait) in RELEASES.into_iter().flat_map(|it| ACQUIRES.map(|wait| (it, wait))) {
        assert_gives(&[42], 2, 1, message(signal, wait));
    }
}

#[test]
fn a_missing_or_late_release_is_a_race() {
    let late: fn(Global) = |memory| {
        memory.store(FLAG, 1, Relaxed);
        fence(Release);
    };
    let stale: fn(Global) = |memory| {
        fence(Release);
        memory.write(DATA, 43);
        memory.store(FLAG, 1, Relaxed);
    };
    for signal in [|memory: Global| memory.store(FLAG, 1, Relaxed), late, stale] {
        assert_fails(&STALE_READ, 2, 1, message(signal, ACQUIRES[0]));
    }
}

#[test]
fn a_missing_or_early_acquire_is_a_race() {
    let early: fn(Global) = |memory| {
        fence(Acquire);
        memory.wait_for(FLAG, 1, Relaxed);
    };
    for wait in [|memory: Global| memory.wait_for(FLAG, 1, Relaxed), early] {
        assert_fails(&STALE_READ, 2, 1, message(RELEASES[0], wait));
    }
}

/// Each thread writes a word, and the last block to arrive sums them all.
fn last_block_sums(before: fn(), ticket: Ordering, after: fn()) -> impl Kernel {
    move |memory: Global| {
        let lanes = lane::block_count() * lane::block_size();
        memory.write(8 + block_index() * lane::block_size() + thread_index(), 1);
        before();
        if thread_index() == 0 {
            write_shared(0, memory.increment(FLAG, ticket) + 1);
        }
        after();
        if thread_index() == 1 && read_shared(0) == lane::block_count() {
            memory.write(RESULT, (0..lanes).map(|lane| memory.read(8 + lane)).sum());
            memory.write(FLAG, 0);
        }
    }
}

#[test]
fn ordering_is_cumulative_through_barriers_and_tickets() {
    assert_gives(&[240], 6, 40, last_block_sums(barrier, AcqRel, barrier));
    assert_gives(&[192], 6, 32, last_block_sums(|| sync_warp(FULL), AcqRel, || sync_warp(FULL)));
}

#[test]
fn a_release_covers_only_the_lanes_that_it_synchronized_with() {
    assert_fails(&["data race"], 6, 40, last_block_sums(|| {}, AcqRel, barrier));
    assert_fails(&["data race"], 6, 40, last_block_sums(|| sync_warp(FULL), AcqRel, barrier));
    assert_fails(&["data race"], 6, 40, last_block_sums(barrier, Release, barrier));
}

#[test]
fn another_lanes_store_hides_a_release_but_its_increment_does_not() {
    let relay = |forward: fn(Global)| {
        move |memory: Global| {
            if (block_index(), thread_index()) == (0, 1) {
                memory.wait_for(FLAG, 1, Relaxed);
                forward(memory);
            } else if thread_index() == 0 {
                let wait = |memory: Global| {
                    memory.wait_for(FLAG, 2, Relaxed);
                    memory.load(FLAG, Acquire);
                };
                message(RELEASES[0], wait)(memory);
            }
        }
    };
    assert_gives(&[42], 2, 2, relay(|memory| _ = memory.increment(FLAG, Relaxed)));
    assert_fails(&STALE_READ, 2, 2, relay(|memory| memory.store(FLAG, 2, Relaxed)));
}

#[test]
fn every_conflicting_pair_races_and_no_other() {
    // Each with whether it writes, and whether it is atomic.
    let accesses: [(fn(Global), _, _); 4] = [
        (|memory| _ = memory.read(DATA), false, false),
        (|memory| memory.write(DATA, 1), true, false),
        (|memory| _ = memory.load(DATA, Relaxed), false, true),
        (|memory| memory.store(DATA, 1, Relaxed), true, true),
    ];
    for (first, first_writes, first_is_atomic) in accesses {
        for (second, second_writes, second_is_atomic) in accesses {
            let kernel = move |memory: Global| {
                if block_index() + thread_index() == 0 {
                    first(memory);
                    memory.store(FLAG, 1, Relaxed);
                } else {
                    memory.wait_for(FLAG, 1, Relaxed);
                    second(memory);
                    memory.write(RESULT, 1);
                }
            };
            for (blocks, threads) in [(2, 1), (1, 2)] {
                if (first_writes || second_writes) && !(first_is_atomic && second_is_atomic) {
                    assert_fails(&["data race"], blocks, threads, kernel);
                } else {
                    assert_gives(&[1], blocks, threads, kernel);
                }
            }
        }
    }
}

#[test]
fn a_write_must_follow_every_reader() {
    assert_fails(&["data race", "a read by thread 0 of block 0"], 1, 3, |memory: Global| {
        memory.wait_for(FLAG, thread_index(), Relaxed);
        memory.read(DATA);
        memory.increment(FLAG, Relaxed);
        if thread_index() > 0 {
            sync_warp(0b110);
        }
        if thread_index() == 2 {
            memory.write(DATA, 1);
        }
    });
}

#[test]
fn races_are_judged_by_the_byte() {
    let stripes = |bytes: usize| {
        move |memory: Global| memory.write_bytes(19 * block_index(), &[1; 20][..bytes], 1)
    };
    assert_gives(&[0x0101_0101; 38], 8, 1, stripes(19));
    assert_fails(&["data race", "offset 19"], 2, 1, stripes(20));
}

/// Each thread reads the shared word of thread `thread ^ distance`.
fn exchange(distance: u32, meet: fn()) -> impl Kernel {
    move |memory: Global| {
        write_shared(thread_index(), thread_index());
        meet();
        memory.write(thread_index(), read_shared(thread_index() ^ distance));
    }
}

#[test]
fn a_barrier_or_warp_sync_orders_shared_memory() {
    assert_gives(&[32, 33], 1, 64, exchange(32, barrier));
    assert_gives(&[1, 0], 1, 64, exchange(1, || sync_warp(FULL)));
}

#[test]
fn warp_syncs_are_transitive() {
    assert_gives(&[7], 1, 3, |memory: Global| {
        if thread_index() == 0 {
            write_shared(0, 7);
        }
        for mask in [0b011, 0b110].into_iter().filter(|mask| mask >> thread_index() & 1 == 1) {
            sync_warp(mask);
        }
        if thread_index() == 2 {
            memory.write(RESULT, read_shared(0));
        }
    });
}

#[test]
fn nothing_less_orders_shared_memory() {
    let phrases = ["data race", "shared memory"];
    assert_fails(&phrases, 1, 64, exchange(1, || {}));
    assert_fails(&phrases, 1, 64, exchange(1, || _ = lane::shuffle(FULL, 0, 0)));
    assert_fails(&phrases, 1, 64, exchange(32, || sync_warp(FULL)));
}

#[test]
fn reusing_shared_memory_needs_a_second_barrier() {
    assert_fails(&["data race", "shared memory"], 1, 64, |memory: Global| {
        exchange(32, barrier)(memory);
        write_shared(thread_index(), 0);
    });
}

#[test]
fn only_a_barrier_orders_two_rounds_of_draws() {
    let two_rounds = |between: fn()| {
        move |memory: Global| {
            // SAFETY: the word holds no padding.
            let draw = || unsafe { lane::draw_shared(0, 1) };
            if thread_index() == 0 {
                write_shared(0, 0);
            }
            barrier();
            draw();
            between();
            memory.write(thread_index(), draw() / 32);
        }
    };
    assert_gives(&[1; 32], 1, 32, two_rounds(|| sync_warp(FULL)));
    assert_fails(&["race", "draws again"], 1, 32, two_rounds(|| _ = lane::ballot(FULL, true)));
}
