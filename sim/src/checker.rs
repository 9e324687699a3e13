//! Checks the memory accesses of one launch against bounds and the PTX memory model.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

use crate::causality::{Causality, Lanes, PointId, Stamp};
use crate::memory::{Allocation, Memory, POISON};
use crate::shadow::{Conflict, Kind, Shadow};
use crate::{Error, Launch, WARP_SIZE, ones};

/// A running lane. Its `slot` is the place that its block holds among the resident ones.
#[derive(Clone, Copy, Default)]
pub(crate) struct LaneId {
    pub(crate) slot: usize,
    pub(crate) block: u32,
    pub(crate) thread: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) kind: Kind,
    /// An address in global memory, or an offset in shared memory.
    pub(crate) at: usize,
    pub(crate) bytes: usize,
    pub(crate) align: usize,
}

impl Access {
    #[inline]
    fn check_alignment(self) -> Result<(), Error> {
        if self.at & (self.align - 1) == 0 {
            return Ok(());
        }
        let excess = self.at % self.align;
        Err(Error::Misaligned(format!("at {excess} past a multiple of {}", self.align)))
    }
}

/// What one lane has synchronized with.
#[derive(Clone, Default)]
struct View {
    /// The points that happen before the lane's next step.
    known: Vec<PointId>,
    /// Releases that it read with relaxed loads. An acquire fence makes them known.
    observed: Vec<PointId>,
    /// Its last release fence, which its relaxed stores publish.
    fence: Option<PointId>,
    /// Whether it has drawn a number since its last barrier.
    has_drawn: bool,
}

struct Resident {
    views: Vec<View>,
    shared: Vec<MaybeUninit<u8>>,
    /// Shared accesses since the last barrier.
    shadow: Shadow,
}

pub(crate) struct Checker<'a> {
    memory: &'a Memory,
    /// The allocations that the launch has touched.
    regions: Vec<(&'a Allocation, Shadow)>,
    residents: Vec<Resident>,
    causality: Causality,
    /// The point that a reader of each atomic address can acquire.
    published: HashMap<usize, PointId>,
    allows_races: bool,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(memory: &'a Memory, launch: &Launch, slots: usize) -> Self {
        let shared_bytes = launch.shared_bytes as usize;
        let resident = |_| Resident {
            views: vec![View::default(); launch.threads as usize],
            shared: vec![MaybeUninit::uninit(); shared_bytes],
            shadow: Shadow::new(shared_bytes),
        };
        Self {
            memory,
            regions: Vec::new(),
            residents: (0..slots).map(resident).collect(),
            causality: Causality::default(),
            published: HashMap::new(),
            allows_races: false,
        }
    }

    pub(crate) fn allow_races(&mut self) {
        self.allows_races = true;
    }

    pub(crate) fn start_block(&mut self, slot: usize) {
        let resident = &mut self.residents[slot];
        resident.shared.fill(MaybeUninit::new(POISON));
        resident.shadow.clear();
        for view in &mut resident.views {
            view.known.clear();
            view.observed.clear();
            view.fence = None;
            view.has_drawn = false;
        }
    }

    pub(crate) fn global(&mut self, lane: LaneId, access: Access) -> Result<(), Error> {
        access.check_alignment()?;
        let known_region = self.regions.iter().enumerate().find_map(|(region, (allocation, _))| {
            Some((region, allocation.offsets(access.at, access.bytes)?))
        });
        let (region, offsets) = match known_region {
            Some(found) => found,
            None if access.bytes == 0 => return Ok(()),
            None => self.add_region(access)?,
        };
        let stamp = self.stamp(lane);
        let (allocation, shadow) = &mut self.regions[region];
        let known = &self.residents[lane.slot].views[lane.thread].known;
        let is_ordered = |earlier| self.allows_races || self.causality.precedes(earlier, known);
        shadow.access(offsets.clone(), access.kind, stamp, is_ordered).map_err(|conflict| {
            race(conflict, &format!("an allocation of {} bytes", allocation.bytes))
        })?;
        allocation.access(offsets, access.kind)
    }

    /// Returns the place in the block's shared memory.
    pub(crate) fn shared(&mut self, lane: LaneId, access: Access) -> Result<*mut u8, Error> {
        access.check_alignment()?;
        let stamp = self.stamp(lane);
        let Resident { views, shared, shadow } = &mut self.residents[lane.slot];
        let (range, size) = (access.at..access.at.saturating_add(access.bytes), shared.len());
        let Some(place) = shared.get_mut(range.clone()) else {
            let text = format!("at offset {} of {size} bytes of shared memory", access.at);
            return Err(Error::OutOfBounds(text));
        };
        let is_ordered = |earlier| {
            self.allows_races || self.causality.precedes(earlier, &views[lane.thread].known)
        };
        match shadow.access(range, access.kind, stamp, is_ordered) {
            Ok(()) => Ok(place.as_mut_ptr().cast()),
            Err(conflict) => Err(race(conflict, "shared memory")),
        }
    }

    /// See [`draw_shared`](crate::lane::draw_shared).
    pub(crate) fn draw(&mut self, lane: LaneId) -> Result<(), Error> {
        if std::mem::replace(&mut self.view(lane).has_drawn, true) && !self.allows_races {
            return Err(Error::Race("draws again, with no barrier since its last draw".into()));
        }
        Ok(())
    }

    pub(crate) fn barrier(&mut self, slot: usize, block: u32) {
        let resident = &mut self.residents[slot];
        resident.shadow.clear();
        let threads = 0..resident.views.len();
        self.join(slot, block, Lanes::All, threads);
    }

    pub(crate) fn sync_warp(&mut self, slot: usize, block: u32, warp: usize, mask: u32) {
        let threads = ones(mask).map(|lane| warp * WARP_SIZE + lane);
        self.join(slot, block, Lanes::Warp { warp, mask }, threads);
    }

    pub(crate) fn fence(&mut self, lane: LaneId, ordering: Ordering) {
        if acquires(ordering) {
            let View { known, observed, .. } = self.view(lane);
            observed.drain(..).for_each(|point| insert(known, point));
        }
        if releases(ordering) {
            self.view(lane).fence = Some(self.release(lane));
        }
    }

    /// The synchronization done by the reading half of an atomic.
    pub(crate) fn observe(&mut self, lane: LaneId, address: usize, ordering: Ordering) {
        if let Some(&point) = self.published.get(&address) {
            let view = self.view(lane);
            insert(if acquires(ordering) { &mut view.known } else { &mut view.observed }, point);
        }
    }

    /// The synchronization done by the writing half of an atomic. An earlier release stays visible
    /// through any lane's read-modify-write, and through its own lane's stores.
    pub(crate) fn publish(&mut self, lane: LaneId, address: usize, ordering: Ordering, rmw: bool) {
        let own = if releases(ordering) { Some(self.release(lane)) } else { self.view(lane).fence };
        let (earlier, stamp) = (self.published.remove(&address), self.stamp(lane));
        let earlier = earlier.filter(|&point| rmw || self.causality.is_release_by(point, stamp));
        let point = match (own, earlier) {
            (Some(own), Some(earlier)) if rmw => {
                Some(self.causality.add(lane.block, Lanes::NONE, [own, earlier]))
            }
            // A lane's later release includes its earlier ones.
            _ => own.max(earlier),
        };
        self.published.extend(point.map(|point| (address, point)));
    }

    fn join(
        &mut self,
        slot: usize,
        block: u32,
        lanes: Lanes,
        threads: impl Iterator<Item = usize> + Clone,
    ) {
        let views = &mut self.residents[slot].views;
        let parents = threads.clone().flat_map(|thread| &views[thread].known).copied();
        let point = self.causality.add(block, lanes, parents);
        for thread in threads {
            views[thread].known.clear();
            views[thread].known.push(point);
            views[thread].has_drawn = false;
        }
    }

    fn release(&mut self, lane: LaneId) -> PointId {
        let known = &self.residents[lane.slot].views[lane.thread].known;
        self.causality.add(lane.block, Lanes::only(lane.thread), known.iter().copied())
    }

    #[cold]
    fn add_region(&mut self, access: Access) -> Result<(usize, Range<usize>), Error> {
        let stray = || Error::OutOfBounds(format!("at {:#x}, in no allocation", access.at));
        let (allocation, offsets) = self.memory.find(access.at, access.bytes)?.ok_or_else(stray)?;
        self.regions.push((allocation, Shadow::new(allocation.bytes)));
        Ok((self.regions.len() - 1, offsets))
    }

    fn view(&mut self, lane: LaneId) -> &mut View {
        &mut self.residents[lane.slot].views[lane.thread]
    }

    fn stamp(&self, lane: LaneId) -> Stamp {
        Stamp { block: lane.block, thread: lane.thread as u16, time: self.causality.now() }
    }
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Acquire | AcqRel | SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Release | AcqRel | SeqCst)
}

fn insert(points: &mut Vec<PointId>, point: PointId) {
    if !points.contains(&point) {
        points.push(point);
    }
}

#[cold]
fn race(Conflict { kind, stamp, offset }: Conflict, region: &str) -> Error {
    let Stamp { block, thread, .. } = stamp;
    Error::Race(format!(
        "at offset {offset} of {region}, unordered with {kind} by thread {thread} of block {block}"
    ))
}
