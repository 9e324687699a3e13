//! The integration suite. Each test is written once, as a `fn(&Device)`, and listed three times:
//!
//! | Prefix | Runs on |
//! |---|---|
//! | `sim::` | the simulator |
//! | `gpu::` | a GPU, with the `cuda` feature |
//! | `baseline::` | the same GPU, with the kernels built for the oldest architecture |
//!
//! | Variable | Effect |
//! |---|---|
//! | `WARPFOLD_REQUIRE_GPU=1` | a missing GPU is a failure |
//! | `WARPFOLD_DEVICE=N` | picks the GPU |
//! | `WARPFOLD_SEED=N` | varies the data and the simulator's schedules |
//!
//! Under compute-sanitizer, pass `--skip sim:: --skip huge:: --skip stress::`.
//!
//! A topic is a module that lists its tests with `cases!`, and is named below. Those that use
//! `#[gpu]` are in `closures/`, and those that use `#[kernel]` in `kernels/`.

mod alignment;
mod buffers;
mod chaining;
mod closures;
mod failures;
mod floats;
mod graphs;
mod huge;
mod kernels;
mod overflow;
mod reduce;
mod scan;
#[cfg(feature = "sim")]
mod simulator;
mod streams;
mod stress;

fn main() -> std::process::ExitCode {
    // The slowest come first, so that no thread is left with one at the end.
    let topics = [
        huge::cases(),
        stress::cases(),
        closures::cases(),
        kernels::cases(),
        alignment::cases(),
        buffers::cases(),
        chaining::cases(),
        failures::cases(),
        floats::cases(),
        graphs::cases(),
        overflow::cases(),
        reduce::cases(),
        scan::cases(),
        #[cfg(feature = "sim")]
        simulator::cases(),
        streams::cases(),
    ];
    warpfold_tests::harness::run(&topics.into_iter().flatten().collect::<Vec<_>>())
}
