//! The methods that end a source in an algorithm, and so make a [`Plan`](crate::grid::Plan).

mod reductions;
mod scans;
mod writes;

pub use self::reductions::Reductions;
pub use self::scans::Scans;
pub use self::writes::Writes;
