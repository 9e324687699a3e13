//! The barriers and warp collectives that a block's lanes meet in.

use std::mem::discriminant;

use super::Block;
use crate::context::{Collective, Context, Request, Site};
use crate::{Error, POISON, WARP_SIZE, ones};

impl Block {
    /// See [`Machine::outlive_aborts`](crate::Machine::outlive_aborts).
    #[cold]
    pub(super) fn go_on_without_ended_lanes(&mut self, context: &Context) -> Result<(), Error> {
        context.checker.borrow_mut().allow_races();
        for (warp, threads) in self.warps.iter_mut().zip(self.threads.chunks(WARP_SIZE)) {
            for lane in ones(warp.present).filter(|&lane| threads[lane].has_ended()) {
                warp.present &= !(1 << lane);
                self.awaited -= 1;
            }
        }
        for (warp, lane) in (0..self.threads.len()).map(|at| (at / WARP_SIZE, at % WARP_SIZE)) {
            if self.warps[warp].in_collective >> lane & 1 == 1 {
                self.try_collective(context, warp, lane)?;
            }
        }
        self.try_barrier(context)
    }

    /// Lets the lanes pass the barrier, if all have reached it.
    pub(super) fn try_barrier(&mut self, context: &Context) -> Result<(), Error> {
        if self.awaited > 0 {
            return Ok(());
        }
        let (mut first_site, mut present, mut count) = (None, 0, 0);
        for (warp, threads) in self.warps.iter().zip(self.threads.chunks(WARP_SIZE)) {
            for lane in ones(warp.present) {
                let Request::Barrier(site, vote) = threads[lane].request else {
                    unreachable!("every present lane is in a barrier");
                };
                if !same(site, first_site.get_or_insert(site)) {
                    return Err(Error::DivergentBarrier(self.describe()));
                }
                (present, count) = (present + 1, count + u32::from(vote));
            }
        }
        context.checker.borrow_mut().barrier(self.slot, self.index);
        self.threads.iter_mut().for_each(|thread| thread.reply = count);
        self.awaited = present;
        self.warps.iter_mut().for_each(|warp| warp.ready = warp.present);
        Ok(())
    }

    /// Completes the collective that a lane is in, if all its members have reached it.
    pub(super) fn try_collective(
        &mut self,
        context: &Context,
        warp: usize,
        lane: usize,
    ) -> Result<(), Error> {
        let (site, mask, operation) = self.threads[warp * WARP_SIZE + lane].collective();
        if mask >> lane & 1 == 0 {
            let text = format!("a mask leaves out its own lane {lane}: {}", self.describe());
            return Err(Error::DivergentBarrier(text));
        }
        let state = &mut self.warps[warp];
        let members = mask & state.present;
        if state.in_collective & members != members {
            return Ok(());
        }

        let threads = &mut self.threads[warp * WARP_SIZE..];
        let mut values = [u32::from_ne_bytes([POISON; 4]); WARP_SIZE];
        let mut votes = 0;
        for member in ones(members) {
            let (at, its_mask, its) = threads[member].collective();
            if its_mask != mask {
                // It has to finish a collective with other lanes first.
                return Ok(());
            }
            if !same(at, site) || discriminant(&its) != discriminant(&operation) {
                return Err(Error::DivergentBarrier(self.describe()));
            }
            match its {
                Collective::Sync => {}
                Collective::Shuffle { value, .. } => values[member] = value,
                Collective::Ballot(vote) => votes |= u32::from(vote) << member,
            }
        }
        for member in ones(members) {
            threads[member].reply = match threads[member].request {
                Request::Collective { operation: Collective::Shuffle { source, .. }, .. } => {
                    values[usize::from(source)]
                }
                _ => votes,
            };
        }
        if let Collective::Sync = operation {
            context.checker.borrow_mut().sync_warp(self.slot, self.index, warp, members);
        }
        state.in_collective &= !members;
        state.ready |= members;
        Ok(())
    }
}

/// Equal sites nearly always have one address, which is quicker to compare than a file name.
fn same(a: Site, b: Site) -> bool {
    std::ptr::eq(a, b) || a == b
}
