//! Which copies of logical data are current, and moving it to where a task needs it.

use std::mem::MaybeUninit;

use super::data::Datum;
use crate::ledger::Mode;
use crate::{Error, Result};

/// Host memory that is aligned for every element type.
#[derive(Default)]
pub(super) struct HostMemory(Vec<Line>);

#[derive(Clone, Copy)]
#[repr(align(256))]
struct Line(#[expect(dead_code, reason = "used through pointers")] MaybeUninit<[u8; 256]>);

impl HostMemory {
    /// Zero bytes are a valid value of every element type.
    pub(super) fn zeroed(bytes: usize) -> Self {
        Self(vec![Line(MaybeUninit::zeroed()); bytes.div_ceil(size_of::<Line>())])
    }

    pub(super) fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Device,
}

/// Where the caller finds the data after the scope.
pub(super) enum Home {
    /// A slice that is borrowed for the scope, mutably if any task can write it.
    Slice(*mut u8),
    Buffer,
    /// The data ends with the scope.
    Nowhere,
}

// SAFETY: the pointer stands for a reference to elements, which are `Send` and `Sync`.
unsafe impl Send for Home {}

/// The part of logical data that tasks change.
pub(super) struct Copies {
    home: Home,
    /// The host's copy of data that has no slice, once a host task needs one.
    mirror: Option<HostMemory>,
    /// The side that is out of date, if one is.
    stale: Option<Side>,
    /// The strongest use by the host tasks that are waiting to run.
    pub(super) queued: Option<Mode>,
}

impl Copies {
    pub(super) fn new(home: Home) -> Self {
        let stale = if matches!(home, Home::Slice(_)) { Side::Device } else { Side::Host };
        Self { home, mirror: None, stale: Some(stale), queued: None }
    }

    pub(super) fn host(&mut self, datum: &Datum) -> *mut u8 {
        match self.home {
            Home::Slice(start) => start,
            _ => self.mirror.get_or_insert_with(|| HostMemory::zeroed(datum.bytes)).start(),
        }
    }

    /// Brings one side up to date. All tasks that conflict with that must have been enqueued.
    ///
    /// The copy is over when this returns, so nothing in flight ever points to a host slice.
    #[inline]
    pub(super) fn refresh(&mut self, datum: &Datum, side: Side) -> Result<()> {
        if self.stale == Some(side) {
            let access = datum.access(if side == Side::Host { Mode::Read } else { Mode::Write });
            // SAFETY: a slice or buffer becomes stale only if it is borrowed mutably.
            unsafe { datum.device.context.transfer(&access, self.host(datum)) }?;
            self.stale = None;
        }
        Ok(())
    }

    pub(super) fn note_write(&mut self, side: Side) {
        self.stale = Some(if side == Side::Host { Side::Device } else { Side::Host });
    }

    /// Leaves the failure with the device's copy, from where the ledger hands it down.
    pub(super) fn spoil(&mut self, datum: &Datum, failure: &Error) {
        datum.device.context.ledger().spoil(&datum.access(Mode::Write), failure.clone());
        self.note_write(Side::Device);
    }

    pub(super) fn write_back(&mut self, datum: &Datum) -> Result<()> {
        match self.home {
            Home::Slice(_) => self.refresh(datum, Side::Host),
            Home::Buffer => self.refresh(datum, Side::Device),
            Home::Nowhere => Ok(()),
        }
    }
}
