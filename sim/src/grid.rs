//! Runs one launch: starts its blocks and takes turns among the resident ones.

use fastrand::Rng;

use crate::block::{Block, Turn};
use crate::checker::Checker;
use crate::context::Context;
use crate::memory::Memory;
use crate::stacks::Stacks;
use crate::{BlockOrder, Config, Error, Launch};

const MAX_THREADS: u32 = 1024;

pub(crate) fn run(
    launch: &Launch,
    (config, outlives_aborts): (&Config, bool),
    memory: &Memory,
    rng: &mut Rng,
) -> Result<(), Error> {
    let Launch { blocks, threads, .. } = *launch;
    if blocks == 0 || !(1..=MAX_THREADS).contains(&threads) {
        return Err(Error::InvalidLaunch(format!(
            "{blocks} blocks of {threads} threads; use 1 or more blocks of 1 to {MAX_THREADS}"
        )));
    }
    let mut order: Vec<u32> = (0..blocks).collect();
    match config.block_order {
        BlockOrder::Forward => {}
        BlockOrder::Reverse => order.reverse(),
        BlockOrder::Shuffled => rng.shuffle(&mut order),
    }
    let slots = config.resident_blocks.unwrap_or_else(|| rng.usize(2..=5)).clamp(1, order.len());
    let context = Context::new(launch, outlives_aborts, Checker::new(memory, launch, slots));
    context.enter(|| schedule(&context, &order, slots, rng))
}

fn schedule(context: &Context, order: &[u32], slots: usize, rng: &mut Rng) -> Result<(), Error> {
    let mut stacks = Stacks::reserve(slots * context.launch.threads as usize);
    let mut unstarted = order.iter();
    let mut resident: Vec<Block> = (0..slots)
        .zip(&mut unstarted)
        .map(|(slot, &index)| Block::start(context, slot, index, &mut stacks))
        .collect();

    while !resident.is_empty() {
        let chosen = rng.usize(..resident.len());
        match burst(&mut resident[chosen], context, rng)? {
            Turn::Ended => {
                let block = resident.swap_remove(chosen);
                let slot = block.slot;
                block.end(&mut stacks);
                context.note_progress();
                if let Some(&index) = unstarted.next() {
                    resident.push(Block::start(context, slot, index, &mut stacks));
                }
            }
            Turn::Stuck if resident.iter().all(|block| block.is_stuck(context.progress.get())) => {
                let blocks: Vec<String> = resident.iter().map(Block::describe).collect();
                return Err(Error::Deadlock(format!(
                    "no memory changes, and {} blocks cannot start before another ends: {}",
                    unstarted.len(),
                    blocks.join("; ")
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Runs a block until it pauses or ends, or for a number of turns whose scale varies widely, so
/// that blocks both interleave finely and overtake each other.
fn burst(block: &mut Block, context: &Context, rng: &mut Rng) -> Result<Turn, Error> {
    for _ in 0..1 << rng.u32(..9) {
        match block.turn(context, rng)? {
            Turn::Worked => {}
            turn => return Ok(turn),
        }
    }
    Ok(Turn::Worked)
}
