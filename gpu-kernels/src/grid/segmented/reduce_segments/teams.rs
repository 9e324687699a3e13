//! Gives each segment to a [`Team`], unless it is too long.
//!
//! To find where stretches start and to join what they split takes several microseconds. Teams need
//! neither.

use super::ReduceSegments;
use super::shares::{Shares, Teams};
use crate::block::Block;
use crate::fault::Fault;
use crate::grid::Reduce;
use crate::grid::segmented::merge_path::Path;
use crate::grid::segmented::team::Team;
use crate::iter::{Pure, Sink, item_at};
use crate::op::{Integer, Reducer};
use crate::warp::Warp;

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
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

    /// Whether it is for stretches to reduce what ends at offset `end`.
    ///
    /// # Safety
    ///
    /// The whole warp calls this.
    #[inline(always)]
    pub(super) unsafe fn is_left_by_teams(&self, warp: Warp, shares: Shares, end: u64) -> bool {
        let Some(teams) = shares.teams else { return true };
        // SAFETY: the caller's promise.
        unsafe { self.segment(warp, shares.path, end) }.is_some_and(|(_, len)| len > teams.longest)
    }

    /// # Safety
    ///
    /// The whole block calls this, with a rank of its own among the blocks of teams.
    #[inline(always)]
    pub(super) unsafe fn reduce_by_teams(
        &self,
        (block, rank): (Block, u32),
        path: Path,
        teams: Teams,
    ) {
        let (team, warp) = (Team { block, warps_log2: teams.warps_log2 }, block.warp());
        let end = team.index(rank) + 1;
        // SAFETY: the segment is this team's, and its warps take different spans.
        unsafe {
            let segment = self.segment(warp, path, end).filter(|&(_, len)| len <= teams.longest);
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
