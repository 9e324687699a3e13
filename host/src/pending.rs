//! Results that are still on the device.

use std::fmt;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use warpfold_kernels::op::{Item, zeroed};

use crate::Result;
use crate::context::Allocation;
use crate::ledger::{Access, Mode, Poll};

/// How long `get` polls for a result before it leaves the waiting to the driver.
const POLLING_TIME: Duration = Duration::from_micros(200);

/// The result of a job, on the device. It can be an argument of later jobs, with no wait.
///
/// ```
/// use warpfold::prelude::*;
///
/// let gpu = Device::simulated();
/// let (first, mut second) = (gpu.upload(&[1i64, 2])?, gpu.upload(&[3i64, 4])?);
/// let total = gpu.run(ops::sum(&first))?;
/// gpu.run(ops::prefix_sum_in_place(&mut second).init(&total))?;
/// assert_eq!((total.get()?, second.to_vec()?), (3, vec![6, 10]));
/// # Ok::<(), warpfold::Error>(())
/// ```
pub struct Pending<O> {
    pub(crate) allocation: Allocation,
    output: PhantomData<O>,
}

impl<O: Item> Pending<O> {
    /// The allocation is for a result of type `O`.
    pub(crate) fn new(allocation: Allocation) -> Self {
        Self { allocation, output: PhantomData }
    }

    pub(crate) fn access(&self) -> Access {
        self.allocation.access(self.allocation.address, size_of::<O::Wire>().max(1), Mode::Read)
    }

    /// Waits for the job, and returns its result, or its failure or that of a job that it depends on.
    pub fn get(&self) -> Result<O> {
        let (context, access) = (&self.allocation.context, self.access());
        let start = Instant::now();
        let reported = loop {
            let found = context.ledger().poll(&access);
            match found {
                Poll::Settled(outcome) => break outcome?,
                Poll::NotYet if start.elapsed() < POLLING_TIME => std::hint::spin_loop(),
                Poll::NotYet | Poll::Never => context.await_conflicts(&access)?,
            }
        };
        let mut wire = zeroed::<O::Wire>();
        match reported {
            // SAFETY: the job's result is an `O`.
            Some(reported) => wire = unsafe { reported.read() },
            None if size_of::<O::Wire>() == 0 => {}
            // SAFETY: the access has the wire's size.
            None => unsafe { context.transfer(&access, (&raw mut wire).cast()) }?,
        }
        Ok(O::from_wire(wire))
    }
}

impl<O> fmt::Debug for Pending<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
