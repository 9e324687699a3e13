//! Opening a GPU or the simulator.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::backend::{self, Backend};
use crate::context::Context;
use crate::{Result, Stream};

/// A GPU or a simulated one. It dereferences to a [`Stream`] of its own.
///
/// Clones share the device, and it works from any thread.
///
/// ```
/// use warpfold::prelude::*;
///
/// let gpu = Device::simulated();
/// let x = gpu.upload(&[1u8, 2, 3])?;
/// assert_eq!(gpu.run(ops::sum(&x))?.get()?, 6);
/// # Ok::<(), warpfold::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Stream);

#[cfg(feature = "cuda")]
impl Device {
    /// The number of GPUs.
    pub fn count() -> Result<usize> {
        backend::cuda::Cuda::count()
    }

    /// Opens a GPU, in the primary context that other CUDA libraries share.
    pub fn new(ordinal: usize) -> Result<Self> {
        Self::on(backend::cuda::Cuda::open(ordinal, false)?)
    }

    /// Opens the GPU of a `cust` context, which is that same primary context.
    pub fn from_cust(context: &cust::context::Context) -> Result<Self> {
        Self::new(backend::cuda::Cuda::ordinal_of(context)?)
    }

    /// Opens a GPU with the kernels for the oldest GPUs, to test those on a newer one.
    #[doc(hidden)]
    pub fn with_baseline_kernels(ordinal: usize) -> Result<Self> {
        Self::on(backend::cuda::Cuda::open(ordinal, true)?)
    }
}

#[cfg(feature = "sim")]
impl Device {
    /// A device that runs the same kernels on the CPU, and checks their synchronization.
    pub fn simulated() -> Self {
        Self::simulated_with(crate::sim::Config::default())
    }

    /// A simulated device with a chosen seed, block order or memory size.
    pub fn simulated_with(config: crate::sim::Config) -> Self {
        Self::on_machine(warpfold_sim::Machine::new(config))
    }

    /// For warpfold's own tests, which set up more than a `Config` can.
    #[doc(hidden)]
    pub fn on_machine(machine: warpfold_sim::Machine) -> Self {
        Self::on(backend::sim::Simulator::new(machine)).expect("the simulator always has streams")
    }
}

impl Device {
    fn on(backend: impl Backend + 'static) -> Result<Self> {
        Stream::open(Context::new(Arc::new(backend))?, None).map(Self)
    }

    /// The GPU's model, or "simulator".
    pub fn name(&self) -> &str {
        self.context().backend.name()
    }

    /// The GPU's number, or `None` for the simulator.
    pub fn ordinal(&self) -> Option<usize> {
        self.context().backend.ordinal()
    }

    /// Whether this is the simulator.
    pub fn is_simulated(&self) -> bool {
        self.ordinal().is_none()
    }

    /// A further stream, whose jobs can overlap those of the others.
    pub fn stream(&self) -> Result<Stream> {
        Stream::open(self.context().clone(), None)
    }
}

impl Deref for Device {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.0
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
