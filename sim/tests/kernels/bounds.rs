//! Bounds, alignment and poison.

use std::sync::atomic::Ordering::Relaxed;

use warpfold_sim::{POISON, lane};

use crate::{Global, SHARED_BYTES, WORDS, assert_fails, assert_gives, read_shared, write_shared};

const END: u32 = 4 * WORDS as u32;

#[test]
fn the_last_byte_is_in_bounds_and_the_next_is_not() {
    assert_gives(&[1], 1, 1, |memory: Global| {
        memory.write_bytes(END - 1, &[1], 1);
        memory.write(0, memory.read(END / 4 - 1) >> 24);
    });
    let phrases = ["out of bounds", "thread 0 of block 0", "offset 1023 of an allocation of 1024"];
    assert_fails(&phrases, 1, 1, |memory: Global| memory.write_bytes(END - 1, &[1, 2], 1));
}

#[test]
fn a_stray_pointer_is_caught() {
    assert_fails(&["out of bounds", "in no allocation"], 1, 1, |_| Global(0).write(4, 1));
}

#[test]
fn shared_memory_has_bounds() {
    assert_fails(&["out of bounds", "shared memory"], 1, 1, |_| write_shared(SHARED_BYTES / 4, 1));
}

#[test]
fn misaligned_accesses_are_caught() {
    assert_fails(&["misaligned", "8 past a multiple of 16"], 1, 1, |memory: Global| {
        memory.write_bytes(8, &[0; 16], 16);
    });
    assert_fails(&["misaligned", "atomic"], 1, 1, |memory: Global| {
        // SAFETY: the array holds no padding.
        unsafe { lane::atomic_load(memory.word(1), 8, Relaxed) };
    });
}

#[test]
fn a_narrow_atomic_leaves_its_neighbours() {
    assert_gives(&[0x0000_ff00], 1, 1, |memory: Global| {
        // SAFETY: the array holds no padding.
        unsafe { lane::atomic_store(memory.word(0).wrapping_add(1), 1, u64::MAX, Relaxed) };
    });
}

#[test]
fn each_block_finds_its_shared_memory_poisoned() {
    assert_gives(&[u32::from_ne_bytes([POISON; 4]); 20], 20, 1, |memory: Global| {
        memory.write(lane::block_index(), read_shared(7));
        write_shared(7, 1);
    });
}

#[test]
fn impossible_grids_are_refused() {
    for (blocks, threads) in [(0, 1), (1, 0), (1, 1025)] {
        assert_fails(&["invalid launch"], blocks, threads, |_| {});
    }
}

#[test]
#[should_panic = "outside a kernel"]
fn lane_functions_panic_on_the_host() {
    assert!(!lane::is_running());
    lane::thread_index();
}
