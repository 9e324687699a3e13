//! The device-wide algorithms. Each is a [`Plan`], and all but a large sort or histogram take one launch.

mod carry;
mod early;
mod flags;
mod geometry;
pub(crate) mod hand_written;
mod histogram;
mod look_back;
mod mailbox;
mod nested;
mod packer;
mod reduce;
mod run_lengths;
mod scan;
mod scope;
mod segmented;
mod select;
mod sort;
mod staging;
mod tiling;
mod transform;
mod tuning;

pub use self::geometry::{Dimensions, Geometry, Place};
pub use self::hand_written::Provided;
pub(crate) use self::histogram::Histogram;
use self::mailbox::{Mailbox, Ticket};
pub(crate) use self::reduce::Reduce;
pub(crate) use self::run_lengths::RunLengths;
pub use self::scan::{Scan, ScanInto};
pub use self::scope::{Alone, Done, Scope, Team, Together, Workspace};
pub(crate) use self::segmented::{
    ReduceByKey, ReduceChunks, ReduceSegments, ScanByKey, ScanSegments,
};
pub(crate) use self::select::Select;
pub use self::sort::Sort;
pub(crate) use self::transform::Transform;
use crate::block::{Array, Block, Layout};
use crate::fault::{Alarm, Fault};
use crate::iter::Gate;
use crate::op::Item;

/// A computation that one kernel carries out. Its type says what the kernel does.
///
/// The host builds a plan to learn its shape. Each thread of the kernel builds it again, from
/// the same arguments, and runs it. Only this crate implements it.
///
/// # Safety
///
/// Given a grid that matches the constants and is at least as large as the shape, `execute` stays
/// inside the plan's buffers, its shared memory and its scratch, and races with nothing.
#[must_use = "a plan does nothing unless its function returns it"]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a plan",
    note = "end a source in a reduction such as `sum`, or in `write`; a scan also needs `write`"
)]
pub unsafe trait Plan: Sized {
    /// The result, which `get` brings to the host.
    type Output: Item;

    #[doc(hidden)]
    const RESOURCES: Resources;

    #[doc(hidden)]
    fn shape(&self) -> Result<Shape, Fault>;

    /// Runs the plan. Exactly one thread of the grid gets a result that has any size.
    ///
    /// # Safety
    ///
    /// Every thread of such a grid calls this once.
    #[doc(hidden)]
    unsafe fn execute(self, grid: &Grid) -> Option<Self::Output>;

    /// Runs a reduction, a scan or an element-wise plan inside a hand-written kernel, with no launch.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn normalize(block: Block, workspace: &mut Workspace, row: Global<f32>) {
    ///     let sum = row.source().sum().run_by(block.together(workspace)).unwrap().result;
    ///     row.in_place().update(|x| x / sum).run_by(block.together(workspace)).unwrap();
    /// }
    /// ```
    #[expect(unused_variables)]
    fn run_by(self, scope: impl Scope) -> Result<Done<Self::Output>, Fault> {
        const {
            assert!(
                align_of::<Self>() == 0,
                "only reductions, scans and element-wise plans run inside a kernel"
            )
        }
        Err(Fault::PlanMismatch)
    }

    /// Calls a closure on the result, on the device.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn norm(x: In<f32>) -> impl Plan<Output = f32> {
    ///     x.map(|x| x * x).sum().map(f32::sqrt)
    /// }
    /// ```
    #[inline(always)]
    fn map<U: Item>(self, f: impl FnOnce(Self::Output) -> U) -> impl Plan<Output = U> {
        MapOutput { plan: self, f }
    }
}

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
    fn of_one_pass(geometry: Geometry, shared_bytes: u32, mailbox_words: u64) -> Self {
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
    const fn new(threads: u32, layout: &Layout) -> Self {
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
    fn shape(self, blocks: u64, mailbox_words: u64) -> Result<Shape, Fault> {
        if blocks > Geometry::MAX_BLOCKS.into() {
            return Err(Fault::TooLong);
        }
        let geometry = Geometry::new(blocks as u32, self.threads.unwrap_or(0));
        Ok(Shape::of_one_pass(geometry, self.shared_bytes, mailbox_words))
    }
}

/// Device memory that the successive jobs of one stream or graph share. It starts zeroed, and
/// every job leaves it ready for the next, even one that fails.
#[repr(C, align(256))]
#[doc(hidden)]
pub struct Scratch {
    /// Counts launches in its high half, and the running launch's blocks in its low half.
    pub tickets: u64,
    /// See [`Alarm::abort_flag`].
    pub abort_flag: u64,
    // The words of the mailbox follow, a multiple of 32, and then the workspace.
}

/// One thread's handle on the running launch.
#[doc(hidden)]
pub struct Grid {
    block: Block,
    alarm: Alarm,
    scratch: *mut Scratch,
    mailbox_words: u64,
    pass: u32,
    /// In thread 0, what the block drew from [`Scratch::tickets`].
    drawn: u64,
}

impl Grid {
    /// The start of every plan's shared memory: where thread 0 shows the ticket that it drew, and
    /// the layout of the rest.
    const fn shared_header() -> (Array<u64>, Layout) {
        let mut layout = Layout::after(Gate::SHARED_BYTES);
        (layout.array(1), layout)
    }

    /// # Safety
    ///
    /// Every thread of a launch with these resources calls this once, before anything that can
    /// fail. The pointers are valid for the job, and `mailbox_words` words follow the scratch.
    #[inline(always)]
    pub(crate) unsafe fn enter(
        resources: Resources,
        alarm: Alarm,
        scratch: *mut Scratch,
        mailbox_words: u64,
        pass: u32,
    ) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let block =
                resources.threads.map_or(Block::current(), |threads| Block::along_x(threads));
            let draws = resources.uses_mailbox && !Self::is_one_block() && block.thread() == 0;
            let drawn = if draws { Ticket::draw(&raw mut (*scratch).tickets) } else { 0 };
            alarm.install(block.thread());
            // What a failed pass has left is no input for the next.
            if resources.has_passes && pass > 0 {
                alarm.exit_if_raised();
            }
            Self { block, alarm, scratch, mailbox_words, pass, drawn }
        }
    }

    /// The workspace, aligned to 256 bytes.
    #[inline(always)]
    fn workspace(&self) -> *mut u8 {
        self.scratch.wrapping_add(1).cast::<u64>().wrapping_add(self.mailbox_words as usize).cast()
    }

    /// Such a grid needs no ticket and no mailbox.
    #[inline(always)]
    fn is_one_block() -> bool {
        crate::arch::block_count() == 1
    }

    /// This block's place in the order in which blocks started, and the launch's mailbox.
    ///
    /// A block may wait for any with a lower place: those are running or done. A plan that uses the
    /// mailbox checks in on every path, since that is when old messages are erased.
    ///
    /// # Safety
    ///
    /// The plan uses the mailbox, and the whole block calls this once.
    #[inline(always)]
    unsafe fn check_in(&self) -> (u32, Mailbox) {
        let (shown, _) = const { Self::shared_header() };
        // SAFETY: the barrier lies between the write and the reads. It also stops a block that
        // has lost a thread, before it can send a wrong message.
        unsafe {
            if self.block.thread() == 0 {
                shown.set(0, self.drawn);
            }
            self.block.sync_or_exit();
            let ticket = Ticket::read(shown.get(0));
            let words = self.scratch.add(1).cast();
            (ticket.place, Mailbox::open(self.block, ticket, words, self.mailbox_words, self.alarm))
        }
    }
}

struct MapOutput<P, F> {
    plan: P,
    f: F,
}

// SAFETY: as the inner plan.
unsafe impl<P: Plan, U: Item, F: FnOnce(P::Output) -> U> Plan for MapOutput<P, F> {
    type Output = U;
    const RESOURCES: Resources = P::RESOURCES;

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        self.plan.shape()
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<U> {
        // SAFETY: the caller's promise.
        unsafe { self.plan.execute(grid) }.map(self.f)
    }

    #[inline(always)]
    fn run_by(self, scope: impl Scope) -> Result<Done<U>, Fault> {
        let Done { result, items } = self.plan.run_by(scope)?;
        Ok(Done { result: (self.f)(result), items })
    }
}
