//! A million random jobs from eight threads on eight streams, each checked against plain Rust.

mod batch;
mod jobs;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{process, thread};

use warpfold_tests::prelude::*;

use self::batch::{Inputs, Worker};
use self::jobs::KINDS;

cases! {
    random_jobs_are_right_and_leak_nothing,
}

const THREADS: usize = 8;
/// If no thread ends a batch in this time, the test takes it for a hang.
const PATIENCE: Duration = Duration::from_secs(120);

fn random_jobs_are_right_and_leak_nothing(gpu: &Device) -> Outcome {
    let (total, batch_len) = (repeats(gpu, 1_000_000, 400), repeats(gpu, 64, 3));
    let max_len = repeats(gpu, 1 << 18, 10_000);
    let inputs = Inputs::new(gpu, max_len)?;
    let workers = (0..THREADS).map(|_| Worker::new(gpu, &inputs));
    let mut workers = workers.collect::<Outcome<Vec<_>>>()?;

    // Each kind at its longest takes the most scratch, and a graph full of it holds the most results.
    // The threads start at different kinds, and so compile different kernels.
    on_threads(&mut workers, |thread, worker, progress| {
        for &kind in KINDS.iter().cycle().skip(2 * thread).take(KINDS.len()) {
            worker.check_batch(false, [(kind, max_len)])?;
            worker.check_batch(true, vec![(kind, 1); batch_len])?;
            progress();
        }
        Ok(())
    })?;
    let random_job = || {
        let halvings = || fastrand::u32(..=max_len.ilog2() - 4);
        let len = fastrand::usize(..=max_len >> halvings().max(halvings()));
        (KINDS[fastrand::usize(..KINDS.len())], len)
    };
    let mut soak = |jobs: usize| {
        on_threads(&mut workers, |_, worker, progress| {
            worker.jobs = 0;
            while worker.jobs < jobs.div_ceil(THREADS) {
                // A graph's jobs run back to back, and so overlap those of other streams the most.
                worker.check_batch(fastrand::u8(..8) == 0, (0..batch_len).map(|_| random_job()))?;
                progress();
            }
            Ok(())
        })
    };
    soak(total / 20)?;

    let memory = || -> Outcome<[i64; 2]> {
        let resident = memory_stats::memory_stats().expect("the system reports memory");
        Ok([gpu.inner().used_bytes()? as i64, resident.physical_mem as i64])
    };
    let (before, start) = (memory()?, Instant::now());
    let heap = soak(total)?;
    let (seconds, after) = (start.elapsed().as_secs_f64(), memory()?);
    let [device, resident] = [0, 1].map(|which| after[which] - before[which]);
    let jobs = workers.iter().map(|worker| worker.jobs as i64).sum::<i64>();

    eprintln!("soak: {jobs} jobs on {} in {seconds:.1} s, all right", gpu.inner().name());
    eprintln!("soak: device memory grew by {device} bytes, from {}", before[0]);
    assert!(device <= 0, "device memory grew");
    // The simulator and the sanitizers keep freed memory and records of their own on the host.
    if !gpu.is_slow() {
        eprintln!("soak: the heap grew by {heap} bytes");
        eprintln!("soak: resident memory grew by {resident} bytes, from {}", before[1]);
        // Queues grow to their longest backlog. The second limit is for what the driver might keep, and
        // leaves room for the freed pages that the allocator does.
        assert!(heap < jobs && resident < 32 * jobs, "host memory grew with the jobs");
    }
    Ok(())
}

/// Gives each worker a thread, which says whenever it has made progress. Returns the growth of the heap.
fn on_threads<'a>(
    workers: &mut [Worker<'a>],
    work: impl Fn(usize, &mut Worker<'a>, &dyn Fn()) -> Outcome + Sync,
) -> Outcome<i64> {
    let (sender, progress) = mpsc::sync_channel(THREADS);
    thread::scope(|scope| {
        let spawn = |(index, worker)| {
            let (seed, sender, work) = (fastrand::u64(..), sender.clone(), &work);
            scope.spawn(move || {
                fastrand::seed(seed);
                let mut outcome = Ok(());
                let counted = allocation_counter::measure(|| {
                    outcome = work(index, worker, &|| _ = sender.try_send(()));
                });
                outcome.map(|()| counted.bytes_current)
            })
        };
        let threads: Vec<_> = workers.iter_mut().enumerate().map(spawn).collect();
        drop(sender);
        loop {
            match progress.recv_timeout(PATIENCE) {
                Ok(()) => {}
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    // A thread that waits for a hung kernel cannot be stopped.
                    eprintln!("soak: FAILED: no batch has ended for {PATIENCE:?}");
                    process::abort();
                }
            }
        }
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}
