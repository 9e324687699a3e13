//! The device memory in which a job's blocks and passes talk to each other.

use std::mem::offset_of;

use warpfold_kernels::grid;

use super::{Access, Ledger, Mode};
use crate::backend::{Dispatch, Step};
use crate::{Error, Result};

const MIN_MAILBOX_WORDS: u64 = 2048;

/// The size of some scratch.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Room {
    pub(super) mailbox_words: u64,
    pub(super) workspace_bytes: u64,
}

impl Room {
    pub(crate) fn for_job(dispatch: &Dispatch) -> Self {
        let shape = dispatch.blueprint.shape;
        // That keeps the workspace, which follows the mailbox, as aligned as the scratch.
        let mailbox_words =
            shape.mailbox_words.next_multiple_of(align_of::<grid::Scratch>() as u64 / 8);
        Self { mailbox_words, workspace_bytes: shape.passes.workspace_bytes }
    }

    /// Room for either.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            mailbox_words: self.mailbox_words.max(other.mailbox_words),
            workspace_bytes: self.workspace_bytes.max(other.workspace_bytes),
        }
    }

    /// The bytes that must start zeroed.
    fn cleared_bytes(self) -> usize {
        size_of::<grid::Scratch>() + self.mailbox_words as usize * size_of::<u64>()
    }

    fn bytes(self) -> usize {
        self.cleared_bytes() + self.workspace_bytes as usize
    }

    /// What the caller must give, at any alignment.
    pub(crate) fn unaligned_bytes(self) -> usize {
        self.bytes() + align_of::<grid::Scratch>() - 1
    }
}

/// The scratch of one stream or graph, or the caller's for one job.
#[derive(Clone, Copy)]
pub(crate) struct Scratch {
    region: usize,
    pub(super) address: u64,
    pub(super) room: Room,
    /// Whether the abort flag may name a report that has since gone to another job.
    pub(super) flag_is_stale: bool,
}

impl Scratch {
    /// Scratch in the caller's memory.
    pub(crate) fn within(memory: &Access, room: Room) -> Result<Self> {
        let given = (memory.addresses.end - memory.addresses.start) as usize;
        let needed = room.unaligned_bytes();
        if given < needed {
            return Err(Error::ScratchTooSmall { needed, given });
        }
        let address = memory.addresses.start.next_multiple_of(align_of::<grid::Scratch>() as u64);
        Ok(Self { region: memory.region, address, room, flag_is_stale: false })
    }

    fn fits(self, room: Room) -> bool {
        self.room.or(room) == self.room
    }

    /// Orders work that uses the scratch. No failure passes through it.
    pub(crate) fn access(self) -> Access {
        Access { region: self.region, addresses: 0..0, mode: Mode::Write }
    }

    /// The step that makes it ready, whatever it holds.
    pub(crate) fn clearing(self) -> Step {
        Step::Zero { address: self.address, bytes: self.room.cleared_bytes() }
    }
}

impl Ledger {
    /// New scratch, which `stream` zeroes.
    pub(crate) fn new_scratch(&mut self, stream: usize, room: Room) -> Result<Scratch> {
        let region = self.allocate_zeroed(stream, room.bytes(), room.cleared_bytes())?;
        Ok(Scratch { region, address: self.address(region), room, flag_is_stale: false })
    }

    pub(crate) fn scratch_bytes(&self, stream: usize) -> usize {
        self.timelines[stream].scratch.map_or(0, |scratch| scratch.room.bytes())
    }

    /// The stream's own scratch, ready for a job that needs `room`.
    #[inline]
    pub(super) fn stream_scratch(&mut self, stream: usize, room: Room) -> Result<Scratch> {
        match self.timelines[stream].scratch {
            Some(scratch) if scratch.fits(room) && !scratch.flag_is_stale => Ok(scratch),
            _ => self.renew_scratch(stream, room),
        }
    }

    #[cold]
    fn renew_scratch(&mut self, stream: usize, room: Room) -> Result<Scratch> {
        let scratch = match self.timelines[stream].scratch {
            Some(scratch) if scratch.fits(room) => scratch,
            outgrown => {
                let mailbox_words = room.mailbox_words.next_power_of_two().max(MIN_MAILBOX_WORDS);
                let room = Room { mailbox_words, ..room }.or(outgrown.map_or(room, |old| old.room));
                let scratch = self.new_scratch(stream, room)?;
                if let Some(outgrown) = outgrown {
                    self.release(outgrown.region);
                }
                scratch
            }
        };
        if scratch.flag_is_stale {
            self.lower_abort_flag(stream, scratch)?;
        }
        Ok(*self.timelines[stream].scratch.insert(Scratch { flag_is_stale: false, ..scratch }))
    }

    /// Frees a closed stream's scratch if it has a workspace, which can be as large as an input. A
    /// mailbox alone is small, and is kept for whoever opens the stream next.
    pub(super) fn release_workspace(&mut self, stream: usize) {
        let has_workspace = |scratch: &mut Scratch| scratch.room.workspace_bytes > 0;
        if let Some(scratch) = self.timelines[stream].scratch.take_if(has_workspace) {
            self.release(scratch.region);
        }
    }

    pub(super) fn lower_abort_flag(&mut self, stream: usize, scratch: Scratch) -> Result<()> {
        let flag = scratch.address + offset_of!(grid::Scratch, abort_flag) as u64;
        let raw = self.raw_for_setup(stream);
        // SAFETY: the flag is in the scratch, which only this stream is using.
        unsafe { self.backend.zero(raw, flag, size_of::<u64>()) }
    }
}
