//! The choices that a GPU makes for itself.

/// How a [`Machine`](crate::Machine) schedules work.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Decides every choice that the other fields leave open.
    pub seed: u64,
    /// The order in which the blocks of a launch start.
    pub block_order: BlockOrder,
    /// How many blocks run at once, at least one. `None` picks a few for each launch.
    pub resident_blocks: Option<usize>,
    /// The most bytes that can be allocated at once.
    pub memory_limit: Option<usize>,
}

/// The order in which the blocks of a launch start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockOrder {
    /// Block 0 first, as GPUs tend to do without promising it.
    Forward,
    /// The last block first.
    Reverse,
    /// A new permutation for each launch.
    #[default]
    Shuffled,
}
