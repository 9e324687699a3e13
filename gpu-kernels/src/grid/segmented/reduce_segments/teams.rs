//! Gives each segment to a [`Team`], unless it is longer than a stretch.
//!
//! To find where stretches start and to join what they split takes several microseconds. Segments of
//! middling length need neither.

use super::ReduceSegments;
use crate::fault::Fault;
use crate::grid::Reduce;
use crate::grid::segmented::merge_path::Path;
use crate::grid::segmented::team::Team;
use crate::iter::{Pure, Sink, item_at};
use crate::op::{Integer, Reducer};
use crate::warp::Warp;

/// Each warp of a team gets at least so many batches of a mean segment, to pay for starting it.
const BATCHES_A_WARP: u64 = 2;
/// Their blocks fit in any launch.
const MAX_TEAMS: u64 = 1 << 30;

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
    #[inline(always)]
    pub(super) fn teams_pay(path: Path) -> bool {
        let mean_len = path.items / path.segments().max(1);
        (Reduce::<S, R>::BATCH_LEN..=Self::stretch_len(path) / 2).contains(&mean_len)
            && path.segments() <= MAX_TEAMS
    }

    /// The base-2 logarithm of a team's warps.
    #[inline(always)]
    pub(super) fn team_log2(path: Path) -> u32 {
        let is_fed = |warps: u32| {
            let team_len = BATCHES_A_WARP * Reduce::<S, R>::BATCH_LEN * u64::from(warps);
            warps <= Self::WARPS && path.items / team_len >= path.segments()
        };
        u32::from(is_fed(2)) + u32::from(is_fed(4))
    }

    #[inline(always)]
    pub(super) fn team_blocks(path: Path) -> u64 {
        let teams_log2 = Self::WARPS.ilog2() - Self::team_log2(path);
        (path.segments() + (1 << teams_log2) - 1) >> teams_log2
    }

    /// The first and the number of the items of the segment that ends at offset `end`, if there is one.
    /// Fails the job unless they exist.
    ///
    /// # Safety
    ///
    /// The whole warp calls this.
    #[inline(always)]
    unsafe fn segment(&self, warp: Warp, path: Path, end: u64) -> Option<(u64, u64)> {
        if !(1..=path.segments()).contains(&end) {
            return None;
        }
        // SAFETY: both offsets exist.
        let own = unsafe { item_at(&self.offsets, end - u64::from(warp.lane() % 2)) };
        warp.sync_or_exit();
        let [first, limit] = [1, 0].map(|lane| warp.shuffle(own, lane).to_index());
        if first > limit || limit > path.items {
            Fault::BadOffsets.raise();
        }
        Some((first, limit - first))
    }

    /// Whether a segment ends at offset `end` that no team takes.
    ///
    /// # Safety
    ///
    /// The whole warp calls this.
    #[inline(always)]
    pub(super) unsafe fn is_too_long(&self, warp: Warp, path: Path, end: u64) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.segment(warp, path, end) }
            .is_some_and(|(_, len)| len > Self::stretch_len(path))
    }

    /// # Safety
    ///
    /// The whole block calls this, with a place of its own among the blocks of teams.
    #[inline(always)]
    pub(super) unsafe fn reduce_by_team(&self, team: Team, path: Path, place: u32) {
        let (warp, end) = (team.block.warp(), team.index(place) + 1);
        // SAFETY: the segment is this team's, and its warps take different spans.
        unsafe {
            let segment = self.segment(warp, path, end);
            let segment = segment.filter(|&(_, len)| len <= Self::stretch_len(path));
            let (first, len) = segment.unwrap_or((0, 0));
            let rows = len.div_ceil(Reduce::<S, R>::ROW_LEN) + (1 << team.warps_log2) - 1;
            let span = (rows >> team.warps_log2) * Reduce::<S, R>::ROW_LEN;
            let edge = |rank: u32| first + len.min(u64::from(rank) * span);
            let own = self.reduce.fold_span(warp, edge(team.rank()), edge(team.rank() + 1), None);
            let op = |left, right| self.reduce.reducer.combine(left, right);
            let total = team.reduce(Self::MEMORY.values.view(0), own, op);
            if segment.is_some() && team.is_last() {
                self.write(end, total);
            }
        }
    }
}
