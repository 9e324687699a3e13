//! A resident block: its lanes, and the turns that they take.

mod meetings;

use std::mem;

use corosensei::CoroutineResult;
use fastrand::Rng;

use crate::checker::LaneId;
use crate::context::{self, Collective, Context, Lane, Request, Site};
use crate::stacks::Stacks;
use crate::{Error, WARP_SIZE};

/// A warp that pauses in this many turns, while no memory changes, is taken to spin for ever.
const SPIN_LIMIT: u32 = 4096;

struct Thread {
    lane: Lane,
    request: Request,
    reply: u32,
}

/// The masks have a bit for each lane.
#[derive(Default)]
struct Warp {
    /// The lanes that barriers and collectives wait for.
    present: u32,
    ready: u32,
    in_collective: u32,
    /// The turns in which it has paused since the launch's progress became `progress`.
    spins: u32,
    progress: u64,
}

pub(crate) enum Turn {
    Worked,
    Paused,
    /// The warp has paused for too long.
    Stuck,
    /// The block has finished or aborted.
    Ended,
}

pub(crate) struct Block {
    pub(crate) slot: usize,
    index: u32,
    threads: Vec<Thread>,
    warps: Vec<Warp>,
    last_warp: usize,
    /// The present lanes that have yet to reach the barrier.
    awaited: usize,
    returned: usize,
    aborted: bool,
}

impl Block {
    pub(crate) fn start(context: &Context, slot: usize, index: u32, stacks: &mut Stacks) -> Self {
        context.checker.borrow_mut().start_block(slot);
        let thread =
            |_| Thread { lane: context::spawn(stacks.take()), request: Request::Switch, reply: 0 };
        let threads: Vec<Thread> = (0..context.launch.threads).map(thread).collect();
        let warp = |lanes: &[Thread]| {
            let present = u32::MAX >> (WARP_SIZE - lanes.len());
            Warp { present, ready: present, ..Warp::default() }
        };
        let warps = threads.chunks(WARP_SIZE).map(warp).collect();
        Self {
            slot,
            index,
            awaited: threads.len(),
            threads,
            warps,
            last_warp: 0,
            returned: 0,
            aborted: false,
        }
    }

    pub(crate) fn end(mut self, stacks: &mut Stacks) {
        self.abandon_lanes();
        for thread in mem::take(&mut self.threads) {
            stacks.give_back(thread.lane.into_stack());
        }
    }

    /// Runs each ready lane of one warp up to its next request.
    pub(crate) fn turn(&mut self, context: &Context, rng: &mut Rng) -> Result<Turn, Error> {
        let warp = self.pick_warp(rng);
        let (ready, scramble) = (self.warps[warp].ready, rng.usize(..WARP_SIZE));
        let mut paused = false;
        for lane in (0..WARP_SIZE).map(|i| i ^ scramble).filter(|lane| ready >> lane & 1 == 1) {
            let index = warp * WARP_SIZE + lane;
            context.lane.set(LaneId { slot: self.slot, block: self.index, thread: index });
            let thread = &mut self.threads[index];
            let CoroutineResult::Yield(request) = thread.lane.resume(thread.reply) else {
                self.warps[warp].ready &= !(1 << lane);
                self.returned += 1;
                context.note_progress();
                continue;
            };
            thread.request = request;
            match request {
                Request::Switch => {}
                Request::Pause(_) => paused = true,
                Request::Abort => {
                    context.fault.take().map_or(Ok(()), Err)?;
                    self.warps[warp].ready &= !(1 << lane);
                    self.aborted = true;
                }
                Request::Barrier(..) => {
                    self.warps[warp].ready &= !(1 << lane);
                    self.awaited -= 1;
                    self.try_barrier(context)?;
                }
                Request::Collective { .. } => {
                    self.warps[warp].ready &= !(1 << lane);
                    self.warps[warp].in_collective |= 1 << lane;
                    self.try_collective(context, warp, lane)?;
                }
            }
        }
        if self.aborted && context.outlives_aborts && !self.has_ready_lane() {
            self.go_on_without_ended_lanes(context)?;
        }
        if paused {
            Ok(self.warps[warp].count_spin(context.progress.get()))
        } else if self.has_ready_lane() {
            Ok(Turn::Worked)
        } else if self.aborted || self.returned == self.threads.len() {
            Ok(Turn::Ended)
        } else if self.returned > 0 {
            Err(Error::DivergentBarrier(self.describe()))
        } else {
            Err(Error::Deadlock(self.describe()))
        }
    }

    /// Whether every warp is waiting, or has paused for too long.
    pub(crate) fn is_stuck(&self, progress: u64) -> bool {
        let spins = |warp: &Warp| warp.progress == progress && warp.spins >= SPIN_LIMIT;
        self.warps.iter().all(|warp| warp.ready == 0 || spins(warp))
    }

    /// Says where each run of threads is.
    pub(crate) fn describe(&self) -> String {
        let states: Vec<_> = self.threads.iter().map(Thread::describe).enumerate().collect();
        let describe_run = |run: &[(usize, String)]| match run {
            [(first, state), .., (last, _)] => format!("threads {first}-{last} {state}"),
            _ => format!("thread {} {}", run[0].0, run[0].1),
        };
        let runs: Vec<_> = states.chunk_by(|a, b| a.1 == b.1).map(describe_run).collect();
        format!("block {} has {}", self.index, runs.join(", "))
    }

    /// Mostly stays with one warp, which lets it get far ahead and keeps its stacks in the cache.
    fn pick_warp(&mut self, rng: &mut Rng) -> usize {
        let count = self.warps.len();
        if self.warps[self.last_warp].ready == 0 || rng.u8(..8) == 0 {
            let first = rng.usize(..count);
            let ready = (first..count).chain(0..first).find(|&i| self.warps[i].ready != 0);
            self.last_warp = ready.expect("a block with no ready lane has ended");
        }
        self.last_warp
    }

    fn has_ready_lane(&self) -> bool {
        self.warps.iter().any(|warp| warp.ready != 0)
    }

    fn abandon_lanes(&mut self) {
        for thread in &mut self.threads {
            // SAFETY: `Machine::enqueue` requires that kernels can be stopped without their
            // destructors, and the simulator's own frames hold nothing that must be dropped.
            unsafe { thread.lane.force_reset() };
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // Dropping a suspended coroutine would unwind it, and so run more of the kernel.
        self.abandon_lanes();
    }
}

impl Warp {
    fn count_spin(&mut self, progress: u64) -> Turn {
        if mem::replace(&mut self.progress, progress) != progress {
            self.spins = 0;
        }
        self.spins = self.spins.saturating_add(1);
        if self.spins < SPIN_LIMIT { Turn::Paused } else { Turn::Stuck }
    }
}

impl Thread {
    fn has_ended(&self) -> bool {
        self.lane.done() || matches!(self.request, Request::Abort)
    }

    fn collective(&self) -> (Site, u32, Collective) {
        let Request::Collective { site, mask, operation } = self.request else {
            unreachable!("the lane is in a collective");
        };
        (site, mask, operation)
    }

    fn describe(&self) -> String {
        match self.request {
            _ if self.lane.done() => "returned".to_owned(),
            Request::Switch => "running".to_owned(),
            Request::Abort => "aborted".to_owned(),
            Request::Pause(site) => format!("spinning at {site}"),
            Request::Barrier(site, _) => format!("in a barrier at {site}"),
            Request::Collective { site, mask, operation } => {
                let name = match operation {
                    Collective::Sync => "warp sync",
                    Collective::Shuffle { .. } => "shuffle",
                    Collective::Ballot(_) => "ballot",
                };
                format!("in a {name} of lanes {mask:#010x} at {site}")
            }
        }
    }
}
