//! Global memory: host allocations that are poisoned when fresh and when freed.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::ptr::NonNull;

use crate::Error;
use crate::shadow::Kind;

/// The byte that fills fresh and freed memory. Repeated, it is huge or NaN in every number type.
pub const POISON: u8 = 0x7f;

const ALIGNMENT: usize = 256;

/// Up to this much freed memory is held back, so that a stale pointer finds no new allocation.
const QUARANTINE_BYTES: usize = 64 << 20;

pub(crate) struct Allocation {
    start: NonNull<u8>,
    pub(crate) bytes: usize,
    freed: bool,
    /// Whether each byte has been written. Empty once one write has covered them all.
    written: RefCell<Vec<bool>>,
}

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl Send for Allocation {}

impl Allocation {
    /// The padding keeps a small overrun from landing in the next allocation.
    fn layout(bytes: usize) -> Option<Layout> {
        Layout::from_size_align(bytes.checked_add(ALIGNMENT)?, ALIGNMENT).ok()
    }

    fn new(bytes: usize) -> Option<Self> {
        // SAFETY: the padding makes the size non-zero.
        let start = NonNull::new(unsafe { alloc::alloc(Self::layout(bytes)?) })?;
        let mut allocation =
            Self { start, bytes, freed: false, written: vec![false; bytes].into() };
        allocation.poison();
        Some(allocation)
    }

    /// Where some bytes are in the allocation, if it holds them all.
    #[inline]
    pub(crate) fn offsets(&self, address: usize, bytes: usize) -> Option<Range<usize>> {
        let first = address.checked_sub(self.start.addr().get())?;
        Some(first..first.checked_add(bytes).filter(|&end| end <= self.bytes)?)
    }

    /// Notes a write, or checks that a read follows one.
    #[inline]
    pub(crate) fn access(&self, offsets: Range<usize>, kind: Kind) -> Result<(), Error> {
        let mut written = self.written.borrow_mut();
        match kind {
            _ if written.is_empty() => {}
            Kind::Write | Kind::AtomicWrite if offsets.len() == self.bytes => *written = Vec::new(),
            Kind::Write | Kind::AtomicWrite => written[offsets].fill(true),
            Kind::Read | Kind::AtomicRead => {
                if let Some(offset) = offsets.into_iter().find(|&offset| !written[offset]) {
                    let text =
                        format!("at offset {offset} of an allocation of {} bytes", self.bytes);
                    return Err(Error::Uninitialized(text));
                }
            }
        }
        Ok(())
    }

    fn poison(&mut self) {
        // SAFETY: the range is this allocation.
        unsafe { self.start.write_bytes(POISON, self.bytes) }
    }

    fn footprint(&self) -> usize {
        self.bytes + ALIGNMENT
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let layout = Self::layout(self.bytes).expect("it was allocated with this layout");
        // SAFETY: `new` allocated `start` with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    allocations: BTreeMap<usize, Allocation>,
    live_bytes: usize,
    quarantine: VecDeque<usize>,
    quarantined_bytes: usize,
}

impl Memory {
    pub(crate) fn live_bytes(&self) -> usize {
        self.live_bytes
    }

    pub(crate) fn size_of(&self, start: NonNull<u8>) -> usize {
        self.allocations.get(&start.addr().get()).map_or(0, |allocation| allocation.bytes)
    }

    pub(crate) fn allocate(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        let allocation = Allocation::new(bytes)?;
        let start = allocation.start;
        self.allocations.insert(start.addr().get(), allocation);
        self.live_bytes += bytes;
        Some(start)
    }

    pub(crate) fn free(&mut self, start: NonNull<u8>) -> Result<(), Error> {
        let address = start.addr().get();
        let Some(allocation) = self.allocations.get_mut(&address).filter(|it| !it.freed) else {
            return Err(Error::OutOfBounds(format!("a free of {start:p}, which is not allocated")));
        };
        allocation.freed = true;
        allocation.written.take();
        allocation.poison();
        self.live_bytes -= allocation.bytes;
        self.quarantined_bytes += allocation.footprint();
        self.quarantine.push_back(address);
        while self.quarantined_bytes > QUARANTINE_BYTES && self.quarantine.len() > 1 {
            let oldest = self.quarantine.pop_front().and_then(|it| self.allocations.remove(&it));
            self.quarantined_bytes -= oldest.map_or(0, |allocation| allocation.footprint());
        }
        Ok(())
    }

    /// The live allocation that holds all of an access, with the offsets there, or `None` if the access
    /// starts in memory that is not the machine's.
    pub(crate) fn find(
        &self,
        address: usize,
        bytes: usize,
    ) -> Result<Option<(&Allocation, Range<usize>)>, Error> {
        let Some((&start, allocation)) = self.allocations.range(..=address).next_back() else {
            return Ok(None);
        };
        let (offset, size) = (address - start, allocation.bytes);
        if offset >= allocation.footprint() {
            return Ok(None);
        }
        if allocation.freed || offset.saturating_add(bytes) > size {
            let state = if allocation.freed { "a freed" } else { "an" };
            let text = format!("at offset {offset} of {state} allocation of {size} bytes");
            return Err(Error::OutOfBounds(text));
        }
        Ok(Some((allocation, offset..offset + bytes)))
    }
}
