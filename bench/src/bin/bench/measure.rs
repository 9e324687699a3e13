//! Times one cell: every side in turn, on the same arrays and the same stream.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result};
use warpfold::{Device, Graph, Stream};
use warpfold_bench::results::rounded;
use warpfold_bench::results::scoreboard::Row;
use warpfold_bench::{CHECKED_CALL, Cell, Family, Place, Work};

use crate::peer::{Peer, PeerGraph, Routine};

/// Each figure is the median of this many batches.
const ROUNDS: usize = 9;

/// A way to do a cell's work.
#[derive(Clone, Copy)]
pub(crate) enum Side<'a> {
    Ours,
    OursReplayed(&'a Graph),
    OursBlocking,
    OursAsTasks(&'a Device),
    /// CUB.
    Peer(Routine),
    Limit(Routine),
    PeerReplayed(&'a PeerGraph<'a>),
    Thrust(Routine),
}

/// Runs and times sides on one cell's arrays.
pub(crate) struct Timer<'a> {
    peer: &'a Peer,
    stream: &'a Stream,
    work: Box<dyn Work>,
    batch: u64,
    /// Shared by the sides, so that none starts on what another has left in the cache.
    next_call: u64,
}

impl<'a> Timer<'a> {
    pub(crate) fn new(peer: &'a Peer, stream: &'a Stream, mut work: Box<dyn Work>) -> Self {
        // About 2 ms a batch, at 3 µs a launch and 3 TB/s.
        let microseconds = 3 + work.traffic().bytes_moved() / 3_000_000;
        Self { peer, stream, work, batch: (2000 / microseconds).clamp(3, 200), next_call: 0 }
    }

    /// For calls that are long though they move little.
    pub(crate) fn with_batch(self, batch: u64) -> Self {
        Self { batch, ..self }
    }

    /// Makes a batch of `side` last about 2 ms, by its own time.
    pub(crate) fn fit_batch(&mut self, side: Side) -> Result<()> {
        self.batch = 1;
        self.batch = ((2000.0 / self.time(side)?) as u64).clamp(3, 200);
        Ok(())
    }

    /// Microseconds a call, over one batch.
    pub(crate) fn time(&mut self, side: Side) -> Result<f64> {
        let (peer, mut calls) = (self.peer, self.batch);
        let microseconds = match side {
            Side::Ours | Side::Peer(_) | Side::Limit(_) => {
                // With this call ahead of the first event, the GPU is not idle when the clock starts.
                self.run_next(side, 1)?;
                peer.time(|| self.run_next(side, calls))?
            }
            Side::OursReplayed(_) | Side::PeerReplayed(_) => {
                // Every replay reads the same windows, which could all fit in the cache.
                peer.evict()?;
                peer.time(|| self.run_next(side, calls))?
            }
            Side::OursBlocking | Side::Thrust(_) => {
                calls = calls.min(30);
                let start = Instant::now();
                self.run_next(side, calls)?;
                start.elapsed().as_secs_f64() * 1e6
            }
            // Tasks choose their own streams, which events on this one would not time.
            Side::OursAsTasks(gpu) => {
                self.next_call += 1 + calls;
                let calls = self.next_call - calls..self.next_call;
                self.work.time_as_tasks(gpu, calls)?.as_secs_f64() * 1e6
            }
        };
        self.stream.synchronize()?;
        Ok(microseconds / calls as f64)
    }

    /// Runs `side` on cleared outputs, and compares them with the reference.
    pub(crate) fn check(&mut self, side: Side) -> Result<()> {
        self.work.clear(self.stream)?;
        self.run(side, CHECKED_CALL..CHECKED_CALL + 1)?;
        self.stream.synchronize()?;
        let blocks = matches!(side, Side::OursBlocking | Side::Thrust(_));
        self.work.check(if blocks { Place::Host } else { Place::Device })
    }

    fn run_next(&mut self, side: Side, calls: u64) -> Result<()> {
        self.next_call += calls;
        self.run(side, self.next_call - calls..self.next_call)
    }

    /// A graph makes the calls that it has recorded instead of `calls`.
    fn run(&mut self, side: Side, calls: Range<u64>) -> Result<()> {
        let (work, stream) = (&mut self.work, self.stream);
        match side {
            Side::Ours => work.enqueue(stream, calls),
            Side::OursReplayed(graph) => Ok(stream.replay(graph)?),
            Side::OursBlocking => calls.into_iter().try_for_each(|call| work.finish(stream, call)),
            Side::OursAsTasks(gpu) => work.time_as_tasks(gpu, calls).map(drop),
            Side::PeerReplayed(graph) => graph.replay(),
            // SAFETY: a limit kernel takes any arrays, and buffers are freed in stream order.
            Side::Limit(routine) => unsafe { self.peer.run(routine, work.traffic(), calls) },
            Side::Peer(routine) | Side::Thrust(routine) => {
                let place = if matches!(side, Side::Peer(_)) { Place::Device } else { Place::Host };
                // SAFETY: the routine has this cell's name, and buffers are freed in stream order.
                unsafe { self.peer.run(routine, work.arrays(place), calls) }
            }
        }
    }

    /// The least time of any of `routines` as a `side`, and that routine.
    pub(crate) fn fastest(
        &mut self,
        side: fn(Routine) -> Side<'a>,
        routines: impl IntoIterator<Item = Routine>,
    ) -> Result<(f64, Routine)> {
        let mut times = Vec::new();
        for routine in routines {
            let side = side(routine);
            times.push((self.time(side)?.min(self.time(side)?), routine));
        }
        let fastest = times.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        fastest.context("the peer lacks it")
    }
}

/// The median of `time(i)` for each `i` below `count`, taken in turns after a round of warming up.
pub(crate) fn alternate(
    count: usize,
    mut time: impl FnMut(usize) -> Result<f64>,
) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); count];
    for _ in 0..=ROUNDS {
        for (i, times) in times.iter_mut().enumerate() {
            times.push(time(i)?);
        }
    }
    let median =
        |times: &mut Vec<f64>| *times[1..].select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1;
    Ok(times.iter_mut().map(median).collect())
}

pub(crate) fn measure(mut timer: Timer, cell: &Cell, n: usize) -> Result<Row> {
    let (peer, stream) = (timer.peer, timer.stream);
    let versions = peer.find_all(&format!("cub {cell}"));
    let (cub_us, cub) = timer.fastest(Side::Peer, versions).context("CUB")?;
    // Where CUB is very far from the limit, its batches are cut to about 20 ms.
    timer.batch = timer.batch.min((20_000.0 / cub_us) as u64).max(3);
    let limits = (0..).map_while(|i| peer.find(&format!("limit {i}")));
    let (_, limit) = timer.fastest(Side::Limit, limits).context("limit")?;

    let recorded = CHECKED_CALL + 1 - timer.batch..CHECKED_CALL + 1;
    let our_graph = timer.work.record(stream, recorded.clone()).context("recording warpfold")?;
    // SAFETY: the routine is this cell's, and `timer` owns the arrays until the graph is dropped.
    let cub_graph = unsafe { peer.capture(cub, timer.work.arrays(Place::Device), recorded) };
    let cub_graph = cub_graph.context("recording CUB")?;

    let mut sides = vec![
        ("limit", Side::Limit(limit)),
        ("warpfold", Side::Ours),
        ("CUB", Side::Peer(cub)),
        ("warpfold's graph", Side::OursReplayed(&our_graph)),
        ("CUB's graph", Side::PeerReplayed(&cub_graph)),
    ];
    if let Some(thrust) = peer.find(&format!("thrust {cell}")) {
        sides
            .extend([("warpfold, blocking", Side::OursBlocking), ("Thrust", Side::Thrust(thrust))]);
    }
    let times = alternate(sides.len(), |i| timer.time(sides[i].1).context(sides[i].0))?;
    for &(name, side) in &sides[1..] {
        timer.check(side).context(name)?;
    }

    let time = |i: usize| rounded(times[i]);
    // Writing every other item dirties whole sectors, which a plain kernel would not read first.
    let limit_is_cub = cell.op.starts_with("transform_if") && n >= 1 << 20;
    Ok(Row {
        family: cell.family.to_string(),
        op: cell.op.into(),
        r#type: cell.item.into(),
        n,
        warpfold_us: time(1),
        cub_us: time(2),
        // A sort makes several passes, so moving its bytes once says nothing about it.
        limit_us: (cell.family != Family::Sort).then(|| time(if limit_is_cub { 2 } else { 0 })),
        warpfold_graph_us: time(3),
        cub_graph_us: time(4),
        warpfold_blocking_us: (sides.len() > 5).then(|| time(5)),
        thrust_us: (sides.len() > 5).then(|| time(6)),
    })
}
