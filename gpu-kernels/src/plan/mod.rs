//! The methods that end a source in an algorithm, and so make a [`Plan`](crate::grid::Plan).

mod histograms;
mod reductions;
mod scans;
mod segments;
mod selections;
mod sorts;
mod writes;

pub use self::histograms::Histograms;
pub use self::reductions::Reductions;
pub use self::scans::Scans;
pub use self::segments::{Cuts, Keys, Offsets, Prefixes, Segmenting, Segments, Totals};
pub use self::selections::Selections;
pub use self::sorts::Sorts;
pub use self::writes::Writes;
