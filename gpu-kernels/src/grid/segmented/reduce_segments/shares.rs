//! Decides which warps take which segments.

use super::ReduceSegments;
use crate::grid::Reduce;
use crate::grid::segmented::merge_path::Path;
use crate::grid::segmented::team::Team;
use crate::iter::{Pure, Sink};
use crate::op::{Integer, Reducer};
use crate::warp::LANES;

/// Teams are faster than stretches for so many segments, and one more for each batch of items.
const FEW_SEGMENTS: u64 = 5120;
/// Their blocks fit in any launch.
const MAX_TEAMS: u64 = 1 << 30;
/// So many warps keep the memory busy.
const BUSY_WARPS: u64 = 1024;

/// How the path is shared out.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    pub(super) path: Path,
    pub(super) stretch_len: u64,
    /// The blocks that take stretches.
    pub(super) tiles: u32,
    pub(super) teams: Option<Teams>,
}

/// One team for each segment.
#[derive(Clone, Copy)]
pub(super) struct Teams {
    pub(super) warps_log2: u32,
    /// They leave segments of more items to the stretches. No stretch is longer.
    pub(super) longest: u64,
    pub(super) blocks: u32,
}

impl Shares {
    #[inline(always)]
    pub(super) fn blocks(self) -> u32 {
        self.tiles + self.teams.map_or(0, |teams| teams.blocks)
    }
}

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
    /// Shares with no teams, and with stretches of at least `min_len` steps.
    #[inline(always)]
    fn stretches(path: Path, min_len: u64) -> Shares {
        let (warps, max_tiles) = (u64::from(Self::WARPS), u64::from(Self::MAX_TILES));
        Shares {
            path,
            stretch_len: path.steps().div_ceil(max_tiles * warps).max(min_len),
            tiles: path.steps().div_ceil(warps * min_len).clamp(1, max_tiles) as u32,
            teams: None,
        }
    }

    #[inline(always)]
    pub(super) fn without_teams(path: Path) -> Shares {
        Self::stretches(path, Self::BATCH_LEN.into())
    }

    /// The shares with teams, if those are faster. They have no more tiles.
    #[inline(always)]
    pub(super) fn with_teams(path: Path) -> Option<Shares> {
        let (segments, steps) = (path.segments(), path.steps());
        let batches = path.items / Reduce::<S, R>::BATCH_LEN;
        let warps_log2 = Team::warps_log2(segments, batches).min(Self::WARPS.ilog2());

        // Stretches take time even with nothing to load, and more so past one group of the look-back.
        let min_len = (2 * Reduce::<S, R>::BATCH_LEN).max(Self::BATCH_LEN.into());
        let group_len = u64::from(LANES * Self::WARPS) * min_len;
        let doublings = u32::from(steps > group_len) + u32::from(steps > 2 * group_len);
        let stretches = Self::stretches(path, min_len << doublings);

        // A warp that starts with the launch has all its time.
        let early_len =
            if Team::start_together(segments, warps_log2) { steps / BUSY_WARPS } else { 0 };
        let longest = stretches.stretch_len.max(early_len) << warps_log2;
        let pays = steps > Self::BATCH_LEN.into()
            && segments <= (FEW_SEGMENTS + batches).min(MAX_TEAMS)
            && path.items <= segments.saturating_mul(longest - longest / 8);
        let blocks = (segments << warps_log2).div_ceil(Self::WARPS.into()) as u32;
        pays.then_some(Shares { teams: Some(Teams { warps_log2, longest, blocks }), ..stretches })
    }
}
