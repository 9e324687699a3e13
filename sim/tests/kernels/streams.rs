//! Deferred work, events and allocation.

use std::collections::BTreeSet;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use warpfold_sim::{Config, Error, Machine, POISON, Work};

use crate::{Global, SEEDS, enqueue_all, launch, seeded};

fn fill(memory: Global, byte: u8) -> Work {
    Work::Fill { to: memory.word(0), byte, bytes: 1 }
}

fn free(memory: Global) -> Work {
    Work::Free(NonNull::new(memory.word(0)).unwrap())
}

#[test]
fn work_runs_only_when_polled_or_awaited() {
    let mut machine = Machine::new(Config::default());
    let (memory, stream) = (Global::zeroed(&mut machine), machine.create_stream());
    // SAFETY: the work names only the machine's memory.
    (1..=2).for_each(|byte| unsafe { machine.enqueue(stream, fill(memory, byte)) });
    let done = machine.record(stream);
    assert_eq!(memory.to_vec()[0], 0);
    assert_eq!((machine.query(done), memory.to_vec()[0]), (Ok(false), 1));
    assert_eq!((machine.query(done), memory.to_vec()[0]), (Ok(true), 2));
}

#[test]
fn only_an_event_orders_two_streams() {
    let copied_value = |seed, wait| {
        let mut machine = Machine::new(seeded(seed));
        let memory = Global::zeroed(&mut machine);
        let (writer, reader) = (machine.create_stream(), machine.create_stream());
        // SAFETY: the work names only the machine's memory.
        unsafe { machine.enqueue(writer, fill(memory, 1)) };
        let written = machine.record(writer);
        if wait {
            machine.wait(reader, written);
        }
        let copy = Work::Copy { from: memory.word(0), to: memory.word(1), bytes: 4 };
        // SAFETY: as above.
        unsafe { machine.enqueue(reader, copy) };
        let done = machine.record(reader);
        machine.synchronize(done).unwrap();
        memory.to_vec()[1]
    };
    let outcomes = |wait| (0..SEEDS).map(|seed| copied_value(seed, wait)).collect::<BTreeSet<_>>();
    assert_eq!(outcomes(true), [1].into());
    assert_eq!(outcomes(false), [0, 1].into());
}

#[test]
fn fresh_and_freed_memory_is_poisoned() {
    let mut machine = Machine::new(Config::default());
    let memory = Global::fresh(&mut machine);
    let poisoned = [u32::from_ne_bytes([POISON; 4]); crate::WORDS];
    assert!(memory.0.is_multiple_of(256));
    assert_eq!(memory.to_vec(), poisoned);
    enqueue_all(&mut machine, [fill(memory, 1), free(memory)]).unwrap();
    // The allocation is still in quarantine.
    assert_eq!(memory.to_vec(), poisoned);
}

#[test]
fn only_written_bytes_can_be_read() {
    let readers: [fn(Global) -> Work; 3] = [
        |memory| Work::Launch(launch(1, 1, memory, |memory: Global| _ = memory.read(0))),
        |memory| Work::Launch(launch(1, 1, memory, |it: Global| _ = it.increment(0, Relaxed))),
        |memory| Work::Copy { from: memory.word(0), to: memory.word(1), bytes: 4 },
    ];
    for reader in readers {
        let mut machine = Machine::new(Config::default());
        let [whole, part] = [(); 2].map(|()| Global::fresh(&mut machine));
        let rest = launch(1, 1, whole, |memory: Global| memory.write_bytes(1, &[0; 3], 1));
        enqueue_all(&mut machine, [fill(whole, 0), Work::Launch(rest), reader(whole)]).unwrap();
        let error = enqueue_all(&mut machine, [fill(part, 0), reader(part)]).unwrap_err();
        assert!(
            matches!(&error, Error::Uninitialized(text) if text.contains("offset 1 ")),
            "{error}"
        );
    }
}

/// The unwinding may have freed host memory that the pending work names.
#[test]
fn nothing_runs_after_a_wait_has_panicked() {
    let mut machine = Machine::new(Config::default());
    let memory = Global::zeroed(&mut machine);
    let steps = [Work::Launch(launch(1, 1, memory, |_| panic!("on purpose"))), fill(memory, 1)];
    warpfold_sim::catch_panic(|| enqueue_all(&mut machine, steps)).unwrap_err();
    assert_eq!(enqueue_all(&mut machine, vec![fill(memory, 2); 20]), Err(Error::Interrupted));
    assert_eq!(memory.to_vec()[0], 0);
}

#[test]
fn using_freed_memory_ends_the_machine() {
    let read: fn(Global) -> Work =
        |memory| Work::Launch(launch(1, 1, memory, |memory: Global| _ = memory.read(0)));
    for late_work in [read, |memory| fill(memory, 0), free] {
        let mut machine = Machine::new(Config::default());
        let memory = Global::zeroed(&mut machine);
        let error = enqueue_all(&mut machine, [free(memory), late_work(memory)]).unwrap_err();
        assert!(matches!(&error, Error::OutOfBounds(text) if text.contains("free")), "{error}");
        assert_eq!(enqueue_all(&mut machine, []), Err(error));
    }
}

#[test]
fn the_limit_counts_memory_until_its_free_is_enqueued() {
    let mut machine = Machine::new(Config { memory_limit: Some(100), ..Config::default() });
    let (first, stream) = (machine.allocate(60).unwrap(), machine.create_stream());
    assert!(machine.allocate(41).is_none());
    // SAFETY: the work names only the machine's memory.
    unsafe { machine.enqueue(stream, Work::Free(first)) };
    assert!(machine.allocate(100).is_some());
    assert!(Machine::new(Config::default()).allocate(usize::MAX).is_none());
}
