//! The memory, streams and graphs of other libraries.

#[cfg(feature = "cuda")]
mod capture;
mod dlpack;
#[cfg(feature = "cuda")]
mod libraries;
mod raw;

use warpfold_tests::prelude::*;

pub(crate) fn cases() -> Vec<Case> {
    let topics = [
        #[cfg(feature = "cuda")]
        capture::cases(),
        dlpack::cases(),
        #[cfg(feature = "cuda")]
        libraries::cases(),
        raw::cases(),
    ];
    topics.into_iter().flatten().collect()
}

/// cudarc and cust wait for the whole device at times, which breaks a capture on any thread. So the tests
/// that use them take turns.
#[cfg(feature = "cuda")]
fn take_turn() -> impl Sized {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A new stream of cudarc's, on the GPU under test.
#[cfg(feature = "cuda")]
fn cudarc_stream(gpu: &Device) -> Outcome<std::sync::Arc<cudarc::driver::CudaStream>> {
    Ok(cudarc::driver::CudaContext::new(ordinal(gpu)?).unwrap().new_stream().unwrap())
}

#[cfg(feature = "cuda")]
fn ordinal(gpu: &Device) -> Outcome<usize> {
    gpu.inner().ordinal().ok_or(Stop::Skipped("other libraries need a GPU".into()))
}

#[track_caller]
fn assert_refused<T>(result: warpfold::Result<T>, reason: &str) {
    match result {
        Err(Error::Foreign(message)) => assert!(message.contains(reason), "{message}"),
        Err(other) => panic!("expected a refusal, got: {other}"),
        Ok(_) => panic!("expected a refusal, got success"),
    }
}
