//! The cells of the scoreboard: their data, warpfold's side of each, and the references that
//! check every side. The `bench` program times them.

mod cells;
mod data;
mod listing;
mod reference;
pub mod report;
mod sample;
mod work;

pub use cells::{Cell, Family};
pub use data::{Array, CHECKED_CALL, Data};
pub use work::{Arrays, Place, Queue, Work};
