//! How many blocks and threads a launch has, and where one thread is among them.

use crate::arch;
use crate::op::Element;

/// The blocks and threads of a launch.
///
/// ```
/// use warpfold_kernels::grid::Geometry;
///
/// assert_eq!(Geometry::new(4, 256), Geometry::new([4, 1, 1], [256, 1]));
/// assert_eq!(Geometry::new([8, 8], [16, 4]).threads(), 64);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Geometry {
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// Each block's threads along x, y and z.
    pub block: [u32; 3],
}

// SAFETY: a `repr(C)` struct of elements.
unsafe impl Element for Geometry {}

/// A size in one to three dimensions: a `u32`, or an array of two or three.
pub trait Dimensions {
    /// The size along x, y and z.
    fn xyz(self) -> [u32; 3];
}

impl Dimensions for u32 {
    #[inline(always)]
    fn xyz(self) -> [u32; 3] {
        [self, 1, 1]
    }
}

impl Dimensions for [u32; 2] {
    fn xyz(self) -> [u32; 3] {
        [self[0], self[1], 1]
    }
}

impl Dimensions for [u32; 3] {
    fn xyz(self) -> [u32; 3] {
        self
    }
}

impl Geometry {
    /// The most blocks along x.
    pub(crate) const MAX_BLOCKS: u32 = i32::MAX as u32;

    /// A grid of `blocks`, each of `threads`.
    #[inline(always)]
    pub fn new(blocks: impl Dimensions, threads: impl Dimensions) -> Self {
        Self { grid: blocks.xyz(), block: threads.xyz() }
    }

    /// The threads in each block.
    #[inline(always)]
    pub fn threads(self) -> u32 {
        self.block[0].saturating_mul(self.block[1]).saturating_mul(self.block[2])
    }

    /// The blocks in the grid.
    #[inline(always)]
    pub fn blocks(self) -> u64 {
        u64::from(self.grid[0]).saturating_mul(u64::from(self.grid[1]) * u64::from(self.grid[2]))
    }

    /// Whether a GPU can launch it. A grid of no blocks runs nothing, and is allowed.
    #[doc(hidden)]
    #[inline]
    pub fn is_valid(self) -> bool {
        let [x, y, z] = self.grid;
        let grid_fits = x <= Self::MAX_BLOCKS && y.max(z) <= u16::MAX.into();
        grid_fits && (1..=1024).contains(&self.threads()) && self.block[2] <= 64
    }
}

/// Where a thread of a `#[kernel]` is in its launch.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The thread's position in its block, along x, y and z.
    pub thread: [u32; 3],
    /// The block's position in the grid.
    pub block: [u32; 3],
    /// The whole launch.
    pub geometry: Geometry,
}

impl Place {
    #[inline(always)]
    pub(crate) fn current(geometry: Geometry) -> Self {
        let (thread, block) = (arch::thread_xyz(geometry.block), arch::block_xyz(geometry.grid));
        Self { thread, block, geometry }
    }

    /// The block's index, counting along x, then y, then z.
    #[inline(always)]
    pub fn block_index(self) -> u64 {
        flatten(self.block, self.geometry.grid)
    }

    /// The thread's index among all of the launch, block by block.
    #[inline(always)]
    pub fn thread_in_grid(self) -> u64 {
        let threads = u64::from(self.geometry.threads());
        self.block_index() * threads + flatten(self.thread, self.geometry.block)
    }
}

#[inline(always)]
fn flatten([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> u64 {
    u64::from(x) + u64::from(width) * (u64::from(y) + u64::from(height) * u64::from(z))
}
