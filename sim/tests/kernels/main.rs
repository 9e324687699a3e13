//! Hand-written kernels: each check fires on a faulty one, and passes its correct twin.

mod bounds;
mod collectives;
mod progress;
mod races;
mod streams;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use warpfold_sim::{Config, Error, Launch, Machine, Work, lane};

const FULL: u32 = u32::MAX;
const SEEDS: u64 = 16;
const WORDS: usize = 256;
const SHARED_BYTES: u32 = 4096;

/// An array of `WORDS` words in global memory.
#[derive(Clone, Copy)]
struct Global(usize);

impl Global {
    fn zeroed(machine: &mut Machine) -> Self {
        let memory = Self::fresh(machine);
        enqueue_all(machine, [Work::Fill { to: memory.word(0), byte: 0, bytes: 4 * WORDS }])
            .unwrap();
        memory
    }

    fn fresh(machine: &mut Machine) -> Self {
        Self(machine.allocate(4 * WORDS).unwrap().as_ptr() as usize)
    }

    fn word(self, index: u32) -> *mut u8 {
        (self.0 + 4 * index as usize) as *mut u8
    }

    /// The contents, seen from the host.
    fn to_vec(self) -> Vec<u32> {
        // SAFETY: the tests call this while the machine lives and runs nothing.
        unsafe { std::slice::from_raw_parts(self.0 as *const u32, WORDS) }.to_vec()
    }

    fn read(self, index: u32) -> u32 {
        let mut bytes = [0; 4];
        // SAFETY: `bytes` has room.
        unsafe { lane::read_global(self.word(index), bytes.as_mut_ptr(), 4, 4) };
        u32::from_le_bytes(bytes)
    }

    fn write(self, index: u32, value: u32) {
        self.write_bytes(4 * index, &value.to_le_bytes(), 4);
    }

    fn write_bytes(self, offset: u32, bytes: &[u8], align: usize) {
        let to = self.word(0).wrapping_add(offset as usize);
        // SAFETY: the source is a slice.
        unsafe { lane::write_global(bytes.as_ptr(), to, bytes.len(), align) }
    }

    fn load(self, index: u32, ordering: Ordering) -> u32 {
        // SAFETY: the array holds no padding.
        unsafe { lane::atomic_load(self.word(index), 4, ordering) as u32 }
    }

    fn store(self, index: u32, value: u32, ordering: Ordering) {
        // SAFETY: the array holds no padding.
        unsafe { lane::atomic_store(self.word(index), 4, value.into(), ordering) }
    }

    fn increment(self, index: u32, ordering: Ordering) -> u32 {
        // SAFETY: the array holds no padding.
        unsafe { lane::atomic_update(self.word(index), 4, ordering, |old| Some(old + 1)) as u32 }
    }

    fn wait_for(self, index: u32, value: u32, ordering: Ordering) {
        while self.load(index, ordering) != value {
            lane::pause();
        }
    }
}

fn enqueue_all(machine: &mut Machine, steps: impl IntoIterator<Item = Work>) -> Result<(), Error> {
    let stream = machine.create_stream();
    // SAFETY: the tests name only the machine's memory.
    steps.into_iter().for_each(|work| unsafe { machine.enqueue(stream, work) });
    let done = machine.record(stream);
    machine.synchronize(done)
}

fn read_shared(index: u32) -> u32 {
    let mut bytes = [0; 4];
    // SAFETY: `bytes` has room.
    unsafe { lane::read_shared(4 * index, bytes.as_mut_ptr(), 4, 4) };
    u32::from_le_bytes(bytes)
}

fn write_shared(index: u32, value: u32) {
    // SAFETY: the source is an array of 4 bytes.
    unsafe { lane::write_shared(value.to_le_bytes().as_ptr(), 4 * index, 4, 4) }
}

trait Kernel: Fn(Global) + Copy + Send + Sync + 'static {}
impl<F: Fn(Global) + Copy + Send + Sync + 'static> Kernel for F {}

/// A launch in which a lane's panic fails the test.
fn launch(blocks: u32, threads: u32, memory: Global, kernel: impl Kernel) -> Launch {
    Launch {
        blocks,
        threads,
        shared_bytes: SHARED_BYTES,
        kernel: Arc::new(move || kernel(memory)),
        on_panic: Arc::new(|panic| {
            eprintln!("a lane {panic}");
            panic!("a lane {panic}");
        }),
    }
}

fn run(config: Config, blocks: u32, threads: u32, kernel: impl Kernel) -> Result<Vec<u32>, Error> {
    let mut machine = Machine::new(config);
    let memory = Global::zeroed(&mut machine);
    // SAFETY: the kernels own nothing, and use only checked accesses.
    unsafe { machine.run(launch(blocks, threads, memory, kernel)) }?;
    Ok(memory.to_vec())
}

fn seeded(seed: u64) -> Config {
    Config { seed, ..Config::default() }
}

/// Under every seed, the kernel leaves `expected` at the start of its memory.
#[track_caller]
fn assert_gives(expected: &[u32], blocks: u32, threads: u32, kernel: impl Kernel) {
    for seed in 0..SEEDS {
        let memory = run(seeded(seed), blocks, threads, kernel).unwrap();
        assert_eq!(&memory[..expected.len()], expected, "seed {seed}");
    }
}

/// Under every seed, the kernel fails with a message that has all the `phrases`.
#[track_caller]
fn assert_fails(phrases: &[&str], blocks: u32, threads: u32, kernel: impl Kernel) {
    for seed in 0..SEEDS {
        let message = run(seeded(seed), blocks, threads, kernel).unwrap_err().to_string();
        assert!(phrases.iter().all(|phrase| message.contains(phrase)), "seed {seed}: {message}");
    }
}
