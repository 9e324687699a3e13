//! The integration suite. Each test is written once, as a `fn(&Device)`, and listed three times:
//!
//! | Prefix | Runs on |
//! |---|---|
//! | `sim::` | the simulator |
//! | `gpu::` | a GPU, with the `cuda` feature |
//! | `baseline::` | the same GPU, with the kernels built for the oldest architecture |
//!
//! The tests of algorithms also run in three ways: directly, on a borrowed stream, and replayed from
//! a graph. `gpu::` lists the last two as `::borrowed` and `::graph`; `sim::` picks a way for each job.
//! The soak and the test that kills its context have no `baseline::` form. On a GPU, the first runs
//! while no other test does, and the second in a process of its own.
//!
//! | Variable | Effect |
//! |---|---|
//! | `WARPFOLD_REQUIRE_GPU=1` | a missing GPU is a failure |
//! | `WARPFOLD_DEVICE=N` | picks the GPU |
//! | `WARPFOLD_EACH_WAY=1` | `sim::` too lists each way by itself |
//! | `WARPFOLD_SEED=N` | varies the data and the simulator's schedules |
//! | `WARPFOLD_BRIEF=1` | a brief run, as below |
//!
//! Besides libtest's options, it takes any number of filters, and `--shard K/N`.
//!
//! `--sanitize` makes a *brief run* of the `gpu::` tests under each of compute-sanitizer's tools. There
//! each test runs once, directly, with the simulator's sizes and a few lengths of each sweep: empty,
//! within a warp, whole tiles, and several tiles with a ragged end. Tests of 2^32 items and long loops
//! say that they are skipped.
//!
//! A topic is a module that lists its tests with `cases!`, and is named below. Those that use
//! `#[gpu]` are in `closures/` and `toolbox/`, and those that use `#[kernel]` in `kernels/`.

mod alignment;
mod buffers;
mod chaining;
mod closures;
mod failures;
mod faults;
mod floats;
mod graphs;
mod huge;
mod interop;
mod kernels;
mod overflow;
mod reduce;
mod scan;
mod scratch;
#[cfg(feature = "sim")]
mod simulator;
mod soak;
mod streams;
mod stress;
mod tasks;
mod toolbox;

use warpfold_tests::harness::{alone, direct_only, unless_brief};

fn main() -> std::process::ExitCode {
    // The slowest come first, so that no thread is left with one at the end.
    let topics = [
        alone(soak::cases()),
        direct_only(huge::cases()),
        direct_only(unless_brief(stress::cases())),
        toolbox::cases(),
        closures::cases(),
        kernels::cases(),
        alignment::cases(),
        buffers::cases(),
        chaining::cases(),
        failures::cases(),
        faults::cases(),
        floats::cases(),
        direct_only(graphs::cases()),
        direct_only(interop::cases()),
        overflow::cases(),
        reduce::cases(),
        scan::cases(),
        scratch::cases(),
        #[cfg(feature = "sim")]
        direct_only(simulator::cases()),
        direct_only(streams::cases()),
        direct_only(tasks::cases()),
    ];
    warpfold_tests::harness::run(&topics.into_iter().flatten().collect::<Vec<_>>())
}
