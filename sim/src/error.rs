//! What the simulator reports.

/// A fault in simulated work. A description names the blocks, threads and places.
///
/// The first one ends the machine, as a fault ends a CUDA context: every later wait returns it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Lanes wait for each other, or spin on memory that no running lane changes.
    #[error("deadlock: {0}")]
    Deadlock(String),
    /// The lanes of a barrier or warp collective did not all reach the same call.
    #[error("divergent barrier: {0}")]
    DivergentBarrier(String),
    /// Two lanes touched the same byte with nothing to order them. At least one wrote, and at
    /// least one was not atomic.
    #[error("data race: {0}")]
    Race(String),
    /// An access outside live global memory or the block's shared memory.
    #[error("out of bounds: {0}")]
    OutOfBounds(String),
    /// A read of global memory that no kernel, fill or copy has written.
    #[error("uninitialized memory: {0}")]
    Uninitialized(String),
    /// An access at an address that is not a multiple of its alignment.
    #[error("misaligned access: {0}")]
    Misaligned(String),
    /// A launch of a shape that no GPU accepts.
    #[error("invalid launch: {0}")]
    InvalidLaunch(String),
    /// A panic unwound out of an earlier wait, and took with it whatever pending work points to.
    #[error("an earlier wait on this simulator panicked")]
    Interrupted,
}

impl Error {
    /// Puts `subject` before the description.
    pub(crate) fn about(mut self, subject: impl std::fmt::Display) -> Self {
        if let Self::Deadlock(text)
        | Self::DivergentBarrier(text)
        | Self::Race(text)
        | Self::OutOfBounds(text)
        | Self::Uninitialized(text)
        | Self::Misaligned(text)
        | Self::InvalidLaunch(text) = &mut self
        {
            *text = format!("{subject} {text}");
        }
        self
    }
}
