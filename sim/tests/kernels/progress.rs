//! Block order, deadlocks, aborts and panics.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use warpfold_sim::lane::{self, barrier, block_index, thread_index};
use warpfold_sim::{BlockOrder, Config, Error, Machine, POISON, catch_panic};

use crate::{FULL, Global, assert_fails, assert_gives, launch, run, seeded};

fn one_at_a_time(block_order: BlockOrder) -> Config {
    Config { block_order, resident_blocks: Some(1), ..Config::default() }
}

fn start_order(config: Config) -> Vec<u32> {
    let log = |memory: Global| memory.write(memory.increment(100, Relaxed), block_index());
    run(config, 8, 1, log).unwrap()[..8].to_vec()
}

#[test]
fn blocks_start_in_the_configured_order() {
    assert_eq!(start_order(one_at_a_time(BlockOrder::Forward)), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(start_order(one_at_a_time(BlockOrder::Reverse)), [7, 6, 5, 4, 3, 2, 1, 0]);
}

#[test]
fn the_seed_decides_the_schedule() {
    assert_eq!(start_order(seeded(1)), start_order(seeded(1)));
    assert_ne!(start_order(seeded(1)), start_order(seeded(2)));
}

#[test]
fn waiting_for_a_block_that_cannot_start_is_a_deadlock() {
    let chain = |memory: Global| {
        memory.wait_for(0, block_index(), Relaxed);
        memory.increment(0, Relaxed);
    };
    assert_eq!(run(one_at_a_time(BlockOrder::Forward), 3, 1, chain).unwrap()[0], 3);
    let error = run(one_at_a_time(BlockOrder::Reverse), 3, 1, chain).unwrap_err();
    let Error::Deadlock(text) = error else { panic!("{error}") };
    assert!(text.contains("2 blocks cannot start") && text.contains("block 2 has thread 0 spin"));
}

#[test]
fn a_spin_loop_with_barriers_is_a_deadlock() {
    let spin = |memory: Global| {
        while memory.load(0, Relaxed) == 0 {
            if thread_index() == 0 {
                lane::pause();
            }
            barrier();
        }
    };
    assert!(matches!(run(seeded(0), 2, 40, spin), Err(Error::Deadlock(_))));
}

#[test]
fn a_barrier_against_a_shuffle_is_a_deadlock() {
    assert_fails(
        &["deadlock", "thread 0 in a barrier", "threads 1-31 in a warp sync"],
        1,
        32,
        |_| {
            if thread_index() == 0 { barrier() } else { lane::sync_warp(FULL) }
        },
    );
}

#[test]
fn waiting_for_long_work_is_no_deadlock() {
    assert_gives(&[1], 2, 1, |memory: Global| {
        if block_index() == 0 {
            memory.wait_for(0, 1, Relaxed);
        } else {
            (0..500_000).for_each(|_| barrier());
            memory.store(0, 1, Relaxed);
        }
    });
}

#[test]
fn an_abort_ends_only_its_block() {
    assert_gives(&[64, 0, 64], 3, 64, |memory: Global| {
        if (block_index(), thread_index()) == (1, 40) {
            lane::abort();
        }
        barrier();
        memory.increment(block_index(), Relaxed);
    });
}

#[test]
fn a_block_that_outlives_an_abort_gets_poison_from_that_lane() {
    let mut machine = Machine::new(Config::default());
    let memory = Global::zeroed(&mut machine);
    let kernel = |memory: Global| {
        if thread_index() == 40 {
            lane::abort();
        }
        let (shuffled, present) = (lane::shuffle(FULL, 1, 8), lane::barrier_count(true));
        // The lanes race here.
        memory.write(thread_index() / 32, shuffled);
        memory.write(2, present);
    };
    // SAFETY: the kernel owns nothing, and any word is a value.
    unsafe {
        machine.outlive_aborts();
        machine.run(launch(1, 64, memory, kernel)).unwrap();
    }
    assert_eq!(memory.to_vec()[..3], [1, u32::from_ne_bytes([POISON; 4]), 63]);
}

#[test]
fn an_abort_lets_the_other_lanes_finish_what_they_can() {
    assert_gives(&[64, 1], 1, 64, |memory: Global| {
        if memory.increment(0, Relaxed) == 0 {
            memory.wait_for(0, 64, Relaxed);
            memory.store(1, 1, Relaxed);
        }
        lane::abort();
    });
}

#[test]
fn a_panic_is_handled_in_its_lane_and_ends_its_block() {
    let mut machine = Machine::new(Config::default());
    let memory = Global::zeroed(&mut machine);
    let line = line!() + 2;
    let mut launch = launch(2, 64, memory, |memory: Global| {
        assert!(block_index() == 0 || thread_index() != 9, "lane {}", thread_index());
        barrier();
        memory.increment(block_index(), Relaxed);
    });
    let panics = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&panics);
    launch.on_panic = Arc::new(move |panic| {
        memory.store(2, thread_index(), Relaxed);
        log.lock().unwrap().push(panic.to_string());
    });
    // SAFETY: the kernel owns nothing, and uses only checked accesses.
    unsafe { machine.run(launch) }.unwrap();

    assert_eq!(memory.to_vec()[..3], [64, 0, 9]);
    assert_eq!(*panics.lock().unwrap(), [format!("panicked at {}:{line}: lane 9", file!())]);
    assert_eq!(Arc::strong_count(&panics), 1, "the abandoned lanes leaked the launch");
}

#[test]
fn catch_panic_gives_the_value_or_the_place() {
    assert_eq!(catch_panic(|| 7), Ok(7));
    let (panic, line) = (catch_panic(|| panic!("no")).unwrap_err(), line!());
    assert_eq!((&*panic.file, panic.line, &*panic.message), (file!(), line, "no"));
}
