//! The cells of the scoreboard: their data, warpfold's side of each, and the references that
//! check every side. The `bench` program times them, and `report` presents the [`results`].

mod cells;
mod data;
mod examples;
mod reference;
pub mod results;
mod sample;
mod work;

pub use cells::{Cell, Family, Probe};
pub use data::{Array, CHECKED_CALL, Data};
pub use examples::{EXAMPLES, Example};
pub use work::{Arrays, Place, Queue, Work};
