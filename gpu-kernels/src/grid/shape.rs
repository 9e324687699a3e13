//! What a plan asks of its launch.

use super::Geometry;
use crate::block::Layout;
use crate::fault::Fault;

/// What a plan needs whatever its arguments.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Resources {
    /// The threads in each block, or `None` for a hand-written kernel, whose launch says.
    pub threads: Option<u32>,
    /// The least dynamic shared memory of each block.
    pub shared_bytes: u32,
    /// Whether blocks send each other messages.
    pub uses_mailbox: bool,
    /// Whether it can take more than one launch.
    pub has_passes: bool,
    /// Whether the result comes after all else that can fail, so that the host need wait for no more.
    pub result_is_last: bool,
}

/// What a plan needs for its arguments. Nothing in it shrinks as lengths grow.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Shape {
    /// The blocks and threads to launch.
    pub geometry: Geometry,
    /// The dynamic shared memory of each block.
    pub shared_bytes: u32,
    /// The 64-bit words of mailbox.
    pub mailbox_words: u64,
    /// The launches.
    pub passes: Passes,
    /// The blocks that must fit on a multiprocessor at once, which limits a thread's registers. A
    /// hand-written kernel says 0, and leaves that to the host.
    pub resident_blocks: u32,
}

/// The launches of a plan's one kernel, which run one after another.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Passes {
    /// Their number.
    pub count: u32,
    /// The blocks of the first, along x.
    pub first_blocks: u32,
    /// Device memory that passes use for each other, after the mailbox. It starts undefined.
    pub workspace_bytes: u64,
}

impl Shape {
    #[inline(always)]
    pub(super) fn of_one_pass(geometry: Geometry, shared_bytes: u32, mailbox_words: u64) -> Self {
        let passes = Passes { count: 1, first_blocks: geometry.grid[0], workspace_bytes: 0 };
        Self { geometry, shared_bytes, mailbox_words, passes, resident_blocks: 1 }
    }

    /// The blocks and threads of one pass.
    #[inline(always)]
    pub fn geometry_of(&self, pass: u32) -> Geometry {
        let [x, y, z] = self.geometry.grid;
        Geometry {
            grid: [if pass == 0 { self.passes.first_blocks } else { x }, y, z],
            ..self.geometry
        }
    }
}

impl Resources {
    /// Those of blocks that work alone, in one launch.
    pub(super) const fn new(threads: u32, layout: &Layout) -> Self {
        Self {
            threads: Some(threads),
            shared_bytes: layout.bytes(),
            uses_mailbox: false,
            has_passes: false,
            result_is_last: false,
        }
    }

    /// The shape of an algorithm with these resources and at least one block.
    #[inline(always)]
    pub(super) fn shape(self, blocks: u64, mailbox_words: u64) -> Result<Shape, Fault> {
        if blocks > Geometry::MAX_BLOCKS.into() {
            return Err(Fault::TooLong);
        }
        let geometry = Geometry::new(blocks as u32, self.threads.unwrap_or(0));
        Ok(Shape::of_one_pass(geometry, self.shared_bytes, mailbox_words))
    }
}
