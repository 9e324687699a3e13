//! The `query` and `particles` examples at any size, from columns on the device to an answer on the
//! host. bench/peer/examples.cu has the same in Thrust, with the same constants.

mod particles;
mod query;

use anyhow::Result;
use warpfold::Stream;

use crate::data::Data;
use crate::work::Arrays;

/// An example at one size.
pub trait Example {
    /// What the peer needs to leave its answer where warpfold does.
    fn arrays(&mut self) -> Arrays;

    /// Runs warpfold's jobs, and waits until the host has the answer.
    fn run(&mut self, stream: &Stream) -> Result<()>;

    /// Erases the answer.
    fn clear(&mut self, stream: &Stream) -> Result<()>;

    /// Compares the answer with that of plain Rust.
    fn check(&self) -> Result<()>;
}

/// Makes an example's arrays and its reference, for a number of rows.
type Prepare = fn(&Data, usize) -> Result<Box<dyn Example>>;

/// Each example's name, and how to prepare it.
pub const EXAMPLES: [(&str, Prepare); 2] =
    [("query", query::prepare), ("particles", particles::prepare)];

#[cfg(all(test, feature = "sim"))]
mod tests {
    use super::*;

    #[test]
    fn every_example_agrees_with_its_reference_on_the_simulator() -> Result<()> {
        let gpu = warpfold::Device::simulated();
        for (name, prepare) in EXAMPLES {
            let mut example = prepare(&Data::new(&gpu), 1000)?;
            example.run(&gpu)?;
            example.clear(&gpu)?;
            assert!(example.check().is_err(), "{name} accepts a cleared answer");
            example.run(&gpu)?;
            example.check()?;
        }
        Ok(())
    }
}
