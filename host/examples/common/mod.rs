//! What the examples share.

use std::env;
use std::error::Error;

use warpfold::Device;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The GPU that `WARPFOLD_DEVICE` names, or else the first one, or else the simulator.
pub(crate) fn open_device() -> Result<Device> {
    let chosen: Option<usize> = env::var("WARPFOLD_DEVICE").ok().map(|n| n.parse()).transpose()?;
    #[cfg(feature = "cuda")]
    if chosen.is_some() || Device::count()? > 0 {
        let ordinal = chosen.unwrap_or(0);
        let gpu = Device::new(ordinal)?;
        println!("Running on GPU {ordinal}: {}", gpu.name());
        return Ok(gpu);
    }
    #[cfg(feature = "sim")]
    if chosen.is_none() {
        println!("Running on the simulator: no GPU was found");
        return Ok(Device::simulated());
    }
    Err("no GPU was found: it takes an NVIDIA driver, and warpfold's `cuda` feature".into())
}
