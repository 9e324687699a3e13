//! Runs GPU kernels on the CPU and checks their synchronization.
//!
//! A [`Machine`] stands in for a device. It owns memory and streams, and defers their work until
//! someone waits. Each lane of a launch is a coroutine that calls [`lane`] for what a GPU would
//! provide, and a seeded scheduler interleaves lanes, warps and blocks. The same [`Config`] and the
//! same calls give the same schedule.
//!
//! Only [`Config`], [`BlockOrder`] and [`Error`] are stable, as `warpfold::sim`. The rest serves
//! warpfold's other crates.
//!
//! What would hang a GPU or be undefined there is an [`Error`] here. Races are judged by the
//! ordering that the PTX memory model guarantees, so one is found even if the schedule hid its
//! effect.
//!
//! ```
//! use std::sync::{Arc, atomic::Ordering};
//! use warpfold_sim::{Config, Launch, Machine, Work, lane};
//!
//! let mut machine = Machine::new(Config::default());
//! let counter = machine.allocate(4).unwrap().as_ptr();
//! let address = counter as usize;
//! let count_lanes = Launch {
//!     blocks: 3,
//!     threads: 48,
//!     shared_bytes: 0,
//!     // SAFETY: the simulator checks the address.
//!     kernel: Arc::new(move || unsafe {
//!         lane::atomic_update(address as *mut u8, 4, Ordering::Relaxed, |n| Some(n + 1));
//!     }),
//!     on_panic: Arc::new(|panic| eprintln!("{panic}")),
//! };
//!
//! let stream = machine.create_stream();
//! // SAFETY: the work touches only `counter`, which nothing else uses meanwhile.
//! unsafe {
//!     machine.enqueue(stream, Work::Fill { to: counter, byte: 0, bytes: 4 });
//!     machine.enqueue(stream, Work::Launch(count_lanes));
//! }
//! let done = machine.record(stream);
//! machine.synchronize(done)?;
//! // SAFETY: the allocation is live and aligned, and no work is pending.
//! assert_eq!(unsafe { counter.cast::<u32>().read() }, 144);
//! # Ok::<(), warpfold_sim::Error>(())
//! ```
//!
//! # Limits
//!
//! - An atomic load returns the newest value, never a stale one.
//! - Streams interleave between whole launches. A missing wait between streams shows as a wrong
//!   value or a use of freed memory, under some seeds, and not as a race.

mod block;
mod causality;
mod checker;
mod config;
mod context;
mod error;
mod grid;
pub mod lane;
mod machine;
mod memory;
mod panic;
mod shadow;
mod stacks;
mod work;

pub use config::{BlockOrder, Config};
pub use error::Error;
pub use machine::{Event, Machine, StreamId};
pub use memory::POISON;
pub use panic::{Panic, catch_panic};
pub use work::{Launch, Work};

const WARP_SIZE: usize = 32;

/// The positions of the set bits, lowest first.
fn ones(mut mask: u32) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let position = mask.trailing_zeros() as usize;
        mask &= mask.checked_sub(1)?;
        Some(position)
    })
}
