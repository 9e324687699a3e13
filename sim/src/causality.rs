//! The happens-before order of one launch, as a graph of synchronization points.
//!
//! Barriers, warp syncs and releases each add a point. A point *covers* what its own lanes did
//! before it, and has as parents the points that those lanes knew. An access happens before what a
//! lane does now if a point that covers it can be reached from the points that the lane knows.
//! Unlike vector clocks, this costs nothing per lane of the grid, and little until a question is
//! asked.

use std::collections::HashMap;
use std::ops::Range;

use crate::WARP_SIZE;

/// The index of a point. Indices grow with time, so the next unused one serves as a clock.
pub(crate) type PointId = u32;

/// Who made an access, and when.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) block: u32,
    pub(crate) thread: u16,
    pub(crate) time: PointId,
}

impl Stamp {
    pub(crate) fn same_lane(self, other: Self) -> bool {
        self.block == other.block && self.thread == other.thread
    }
}

/// Some lanes of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lanes {
    All,
    Warp { warp: usize, mask: u32 },
}

impl Lanes {
    pub(crate) const NONE: Self = Self::Warp { warp: 0, mask: 0 };

    pub(crate) fn only(thread: usize) -> Self {
        Self::Warp { warp: thread / WARP_SIZE, mask: 1 << (thread % WARP_SIZE) }
    }

    fn contains(self, thread: usize) -> bool {
        match self {
            Self::All => true,
            Self::Warp { warp, mask } => {
                thread / WARP_SIZE == warp && mask >> (thread % WARP_SIZE) & 1 == 1
            }
        }
    }
}

struct Point {
    block: u32,
    lanes: Lanes,
    parents: Range<usize>,
    /// The last search that reached it.
    search: u64,
}

/// A breadth-first search that the next question resumes if it starts from the same points. A
/// block that reads what all the others wrote thus walks the graph once.
#[derive(Default)]
struct Search {
    id: u64,
    roots: Vec<PointId>,
    queue: Vec<PointId>,
    visited: usize,
    visited_by_block: HashMap<u32, Vec<PointId>>,
}

#[derive(Default)]
pub(crate) struct Causality {
    points: Vec<Point>,
    parents: Vec<PointId>,
    search: Search,
}

impl Causality {
    pub(crate) fn now(&self) -> PointId {
        self.points.len() as PointId
    }

    pub(crate) fn add(
        &mut self,
        block: u32,
        lanes: Lanes,
        parents: impl IntoIterator<Item = PointId>,
    ) -> PointId {
        let first = self.parents.len();
        for parent in parents {
            // Neighbouring lanes mostly know the same point.
            if self.parents[first..].last() != Some(&parent) {
                self.parents.push(parent);
            }
        }
        let id = self.now();
        assert!(id < PointId::MAX, "a launch synchronized too often to be simulated");
        self.points.push(Point { block, lanes, parents: first..self.parents.len(), search: 0 });
        id
    }

    /// Whether `point` is a release by this lane.
    pub(crate) fn is_release_by(&self, point: PointId, lane: Stamp) -> bool {
        let point = &self.points[point as usize];
        point.block == lane.block && point.lanes == Lanes::only(lane.thread.into())
    }

    /// Whether `access` happens before one of the `known` points.
    #[inline]
    pub(crate) fn precedes(&mut self, access: Stamp, known: &[PointId]) -> bool {
        known.iter().any(|&point| self.covers(point, access)) || self.search(access, known)
    }

    #[inline]
    fn covers(&self, id: PointId, access: Stamp) -> bool {
        let point = &self.points[id as usize];
        id >= access.time
            && point.block == access.block
            && point.lanes.contains(access.thread.into())
    }

    fn search(&mut self, access: Stamp, roots: &[PointId]) -> bool {
        if self.search.roots != roots {
            let (id, roots) = (self.search.id + 1, roots.to_vec());
            self.search = Search { id, queue: roots.clone(), roots, ..Search::default() };
        }
        let visited = self.search.visited_by_block.get(&access.block);
        if visited.is_some_and(|points| points.iter().any(|&point| self.covers(point, access))) {
            return true;
        }
        while let Some(point) = self.visit_next() {
            if self.covers(point, access) {
                return true;
            }
        }
        false
    }

    fn visit_next(&mut self) -> Option<PointId> {
        let search = &mut self.search;
        let id = *search.queue.get(search.visited)?;
        search.visited += 1;
        let point = &self.points[id as usize];
        search.visited_by_block.entry(point.block).or_default().push(id);
        for &parent in &self.parents[point.parents.clone()] {
            let last_search = &mut self.points[parent as usize].search;
            if std::mem::replace(last_search, search.id) != search.id {
                search.queue.push(parent);
            }
        }
        Some(id)
    }
}
