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
pub use self::segments::{Chunks, Cuts, Keys, Offsets, Prefixes, Segmenting, Segments, Totals};
pub use self::selections::Selections;
pub(crate) use self::selections::split_results;
pub use self::sorts::Sorts;
pub(crate) use self::sorts::partition_points;
pub use self::writes::Writes;
