//! What a running launch gives its plan: the block, the scratch and a place in the order of starting.

use super::Resources;
use super::mailbox::{Mailbox, Ticket};
use crate::block::{Array, Block, Layout};
use crate::fault::Alarm;
use crate::iter::Gate;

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
    pub(super) block: Block,
    pub(super) alarm: Alarm,
    scratch: *mut Scratch,
    mailbox_words: u64,
    pub(super) pass: u32,
    /// In thread 0, what the block drew from [`Scratch::tickets`].
    drawn: u64,
}

impl Grid {
    /// The start of every plan's shared memory: where thread 0 shows the ticket that it drew, and
    /// the layout of the rest.
    pub(super) const fn shared_header() -> (Array<u64>, Layout) {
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
    pub(super) fn workspace(&self) -> *mut u8 {
        self.scratch.wrapping_add(1).cast::<u64>().wrapping_add(self.mailbox_words as usize).cast()
    }

    /// Such a grid needs no ticket and no mailbox.
    #[inline(always)]
    pub(super) fn is_one_block() -> bool {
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
    pub(super) unsafe fn check_in(&self) -> (u32, Mailbox) {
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
