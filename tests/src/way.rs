//! The three ways in which a job can reach a device, behind the names that tests use anyway.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use warpfold::kernels::op::Item;
use warpfold::{Job, Pending, Result};

use crate::options::is_brief;

/// How a test's `run` gets its job to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// On a stream that warpfold made.
    Direct,
    /// On a stream that it takes for another library's.
    Borrowed,
    /// Recorded, and replayed from a graph.
    Graph,
}

impl Way {
    /// All three.
    pub const ALL: &[Self] = &[Self::Direct, Self::Borrowed, Self::Graph];
}

/// A [`warpfold::Stream`] that runs each job in one of some ways, picked at random.
#[derive(Clone)]
pub struct Stream {
    own: warpfold::Stream,
    borrowed: warpfold::Stream,
    ways: &'static [Way],
    random: Arc<Mutex<fastrand::Rng>>,
}

impl Stream {
    fn new(device: &warpfold::Device, own: warpfold::Stream, ways: &'static [Way]) -> Result<Self> {
        let borrowed = match ways.contains(&Way::Borrowed) {
            // SAFETY: `own` lasts as long as the result, and no one captures it.
            true => unsafe { device.raw_stream(own.as_raw()) }?,
            false => own.clone(),
        };
        let random = Arc::new(Mutex::new(fastrand::Rng::with_seed(fastrand::get_seed())));
        Ok(Self { own, borrowed, ways, random })
    }

    fn pick(&self) -> Way {
        *self.random.lock().unwrap().choice(self.ways).unwrap()
    }

    /// As [`warpfold::Stream::run`].
    pub fn run<'a, O: Item>(&self, job: impl Into<Job<'a, O>>) -> Result<Pending<O>> {
        self.run_job(job.into())
    }

    fn run_job<O: Item>(&self, job: Job<'_, O>) -> Result<Pending<O>> {
        match self.pick() {
            Way::Direct => self.own.run(job),
            Way::Borrowed => self.borrowed.run(job),
            Way::Graph => {
                let (graph, result) = self.own.record(|recording| recording.run(job))?;
                self.own.replay(&graph).map(|()| result)
            }
        }
    }

    /// As [`warpfold::Stream::synchronize`].
    pub fn synchronize(&self) -> Result<()> {
        self.own.synchronize().and(self.borrowed.synchronize())
    }
}

impl Deref for Stream {
    type Target = warpfold::Stream;

    fn deref(&self) -> &warpfold::Stream {
        if self.ways == [Way::Borrowed] { &self.borrowed } else { &self.own }
    }
}

/// A [`warpfold::Device`] whose streams are such streams.
#[derive(Clone)]
pub struct Device {
    device: warpfold::Device,
    stream: Stream,
}

impl Device {
    /// Makes a device run its jobs in these ways.
    pub fn new(device: warpfold::Device, ways: &'static [Way]) -> Result<Self> {
        Ok(Self { stream: Stream::new(&device, (*device).clone(), ways)?, device })
    }

    /// A simulator that runs jobs directly.
    #[cfg(feature = "sim")]
    pub fn simulated() -> Self {
        Self::simulated_with(Default::default())
    }

    /// As [`simulated`](Self::simulated), with settings.
    #[cfg(feature = "sim")]
    pub fn simulated_with(config: warpfold::sim::Config) -> Self {
        Self::new(warpfold::Device::simulated_with(config), &[Way::Direct]).unwrap()
    }

    /// A device of the same kind that shares nothing of warpfold's with this one, and runs jobs directly.
    pub fn another(&self) -> Result<Self> {
        match self.device.ordinal() {
            #[cfg(feature = "cuda")]
            Some(ordinal) => Self::new(warpfold::Device::new(ordinal)?, &[Way::Direct]),
            #[cfg(feature = "sim")]
            None => {
                let config =
                    warpfold::sim::Config { seed: fastrand::u64(..), ..Default::default() };
                Ok(Self::simulated_with(config))
            }
            #[cfg(not(all(feature = "cuda", feature = "sim")))]
            _ => unreachable!("the suite was built without such devices"),
        }
    }

    /// The device itself.
    pub fn inner(&self) -> &warpfold::Device {
        &self.device
    }

    /// As [`warpfold::Device::is_simulated`].
    pub fn is_simulated(&self) -> bool {
        self.device.is_simulated()
    }

    /// Whether tests must be small: on the simulator, and in a brief run.
    pub fn is_slow(&self) -> bool {
        self.is_simulated() || is_brief()
    }

    /// As [`warpfold::Device::stream`].
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(&self.device, self.device.stream()?, self.stream.ways)
    }
}

impl Deref for Device {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}
