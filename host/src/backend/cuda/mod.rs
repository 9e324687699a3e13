//! A GPU as a back end.

mod context;
mod driver;
mod graph;
mod kernels;
mod ptx;
mod sharing;

use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use cust::device::{Device, DeviceAttribute};
use cust::error::CudaResult;
use rustc_hash::FxHashMap;

use self::context::PrimaryContext;
use self::driver::{Handle, LaunchConfig, LaunchKernel, PoolProperties, call};
use self::graph::AddEdges;
use self::kernels::Kernels;
use self::ptx::Build;
use super::{Backend, Dispatch, RawStream, Replay, Sharing, Step};
use crate::error::lock;
use crate::{Error, Result};

/// The pool keeps freed memory for reuse up to this share of the device's.
const KEPT_SHARE: u64 = 8;

pub(crate) struct Cuda {
    context: Arc<PrimaryContext>,
    ordinal: usize,
    name: String,
    build: Build,
    /// Graphs have no dependent launch before CUDA 12.3.
    add_edges: Option<AddEdges>,
    launch_kernel: LaunchKernel,
    pool: Handle,
    /// Carries each wait between two streams; a wait takes the event as it is at that moment.
    order_event: Mutex<Handle>,
    owned: Mutex<Owned>,
    kernels: Kernels,
}

/// What is destroyed with the back end.
#[derive(Default)]
struct Owned {
    /// Each stream's checkpoint event.
    streams: FxHashMap<usize, Handle>,
    pinned: Vec<Handle>,
}

fn from_cust<T>(call: &'static str, result: CudaResult<T>) -> Result<T> {
    result.map_err(|error| Error::Driver { call, code: error as u32, message: error.to_string() })
}

fn name_the_size<T>(bytes: usize, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Driver { code: driver::OUT_OF_MEMORY, .. } => {
            Error::OutOfMemory { bytes: bytes as u128 }
        }
        other => other,
    })
}

impl Cuda {
    pub(crate) fn count() -> Result<usize> {
        // SAFETY: takes no pointer.
        match unsafe { call!(cuInit(0)) } {
            Err(Error::Driver { code: driver::NO_DEVICE | driver::STUB_LIBRARY, .. }) => Ok(0),
            started => {
                started?;
                Ok(from_cust("cuDeviceGetCount", Device::num_devices())? as usize)
            }
        }
    }

    pub(crate) fn open(ordinal: usize, baseline_only: bool) -> Result<Self> {
        let count = Self::count()?;
        if ordinal >= count {
            return Err(Error::NoDevice { ordinal, count });
        }
        let version = from_cust("cuDriverGetVersion", cust::CudaApiVersion::get())?;
        let version = (version.major(), version.minor());
        if version < (12, 0) {
            return Err(Error::DriverTooOld { major: version.0, minor: version.1 });
        }
        let device = from_cust("cuDeviceGet", Device::get_device(ordinal as u32))?;
        let name = from_cust("cuDeviceGetName", device.name())?;
        let attribute = |which| from_cust("cuDeviceGetAttribute", device.get_attribute(which));
        let major = attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let minor = attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        if (major, minor) < (7, 5) {
            return Err(Error::DeviceTooOld { name, major, minor });
        }
        ptx::check_bundle_is_fresh()?;

        let kept_bytes = from_cust("cuDeviceTotalMem", device.total_memory())? as u64 / KEPT_SHARE;
        let context = Arc::new(PrimaryContext::retain(device.as_raw())?);
        // SAFETY: each pointer is to a live local, and each function looked up has its type.
        context.enter(|| unsafe {
            let launch_kernel = driver::look_up(c"cuLaunchKernelEx", 12_000)?;
            let add_edges =
                (version >= (12, 3)).then(|| driver::look_up(c"cuGraphAddDependencies", 12_030));
            let pool = call!(cuMemPoolCreate(_, &PoolProperties::on(device.as_raw())))?;
            call!(cuMemPoolSetAttribute(pool, driver::POOL_RELEASE_THRESHOLD, &kept_bytes))?;
            let max_shared_bytes =
                call!(cuDeviceGetAttribute(_, driver::DEVICE_MAX_SHARED_OPT_IN, device.as_raw()))?;
            let build = if major >= 9 && !baseline_only { Build::Hopper } else { Build::Baseline };
            Ok(Self {
                context: context.clone(),
                ordinal,
                name,
                build,
                add_edges: add_edges.transpose()?,
                launch_kernel,
                pool,
                order_event: Mutex::new(call!(cuEventCreate(_, driver::EVENT_DISABLE_TIMING))?),
                owned: Mutex::default(),
                kernels: Kernels::new(build, max_shared_bytes),
            })
        })
    }

    /// # Safety
    ///
    /// As for [`Backend::launch`], with the context current.
    unsafe fn enqueue(&self, stream: Handle, dispatch: &Dispatch, may_overlap: bool) -> Result<()> {
        let geometry = dispatch.geometry();
        let config = LaunchConfig {
            grid: geometry.grid,
            block: geometry.block,
            shared_bytes: dispatch.blueprint.shape.shared_bytes,
            stream,
            attributes: &driver::DEPENDENT_LAUNCH,
            // Only the Hopper build waits for the kernel ahead of it.
            attribute_count: (may_overlap && self.build == Build::Hopper).into(),
        };
        let size = size_of_val(&*dispatch.params);
        let extra = parameter(dispatch, &size);
        let function = Handle(dispatch.function);
        // SAFETY: the caller's promise; the driver copies the parameter before it returns.
        let code = unsafe { (self.launch_kernel)(&config, function, ptr::null(), extra.as_ptr()) };
        driver::check("cuLaunchKernelEx", code)
    }
}

/// Describes a kernel's parameter with its size, so that the driver never reads past it.
fn parameter(dispatch: &Dispatch, size: &usize) -> [usize; 5] {
    [1, dispatch.params.as_ptr() as usize, 2, ptr::from_ref(size) as usize, 0]
}

impl Backend for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn ordinal(&self) -> Option<usize> {
        Some(self.ordinal)
    }

    fn create_stream(&self) -> Result<RawStream> {
        // SAFETY: takes no pointer of ours.
        self.context.enter(|| unsafe {
            let checkpoint = call!(cuEventCreate(_, driver::EVENT_DISABLE_TIMING))?;
            let Handle(stream) = call!(cuStreamCreate(_, driver::STREAM_NON_BLOCKING))?;
            lock(&self.owned).streams.insert(stream, checkpoint);
            Ok(RawStream(stream))
        })
    }

    fn allocate(&self, stream: RawStream, bytes: usize) -> Result<u64> {
        // SAFETY: the pool and the stream are this back end's.
        let allocate =
            || unsafe { call!(cuMemAllocFromPoolAsync(_, bytes, self.pool, Handle(stream.0))) };
        name_the_size(bytes, self.context.enter(allocate))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<u8>> {
        // SAFETY: takes no pointer of ours.
        let allocate =
            || unsafe { call!(cuMemHostAlloc(_, bytes, driver::HOST_PORTABLE_AND_MAPPED)) };
        let memory: Handle = name_the_size(bytes, self.context.enter(allocate))?;
        lock(&self.owned).pinned.push(memory);
        Ok(NonNull::new(memory.0 as *mut u8).expect("the allocation succeeded"))
    }

    fn used_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        // SAFETY: the pool is this back end's, and the pointer is to a live local.
        self.context.enter(|| unsafe {
            call!(cuMemPoolGetAttribute(self.pool, driver::POOL_USED_BYTES, &raw mut bytes))
        })?;
        Ok(bytes)
    }

    unsafe fn free(&self, stream: RawStream, address: u64) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.enter(|| unsafe { call!(cuMemFreeAsync(address, Handle(stream.0))) })
    }

    unsafe fn zero(&self, stream: RawStream, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context
            .enter(|| unsafe { call!(cuMemsetD8Async(address, 0, bytes, Handle(stream.0))) })
    }

    unsafe fn copy(&self, stream: RawStream, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.enter(|| unsafe { call!(cuMemcpyAsync(to, from, bytes, Handle(stream.0))) })
    }

    fn load(&self, dispatch: &Dispatch) -> Result<usize> {
        self.kernels.function(&self.context, dispatch).map(|function| function.0)
    }

    unsafe fn launch(
        &self,
        stream: RawStream,
        dispatch: &Dispatch,
        may_overlap: bool,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context
            .enter_to_enqueue(|| unsafe { self.enqueue(Handle(stream.0), dispatch, may_overlap) })
    }

    fn graph(&self, steps: Vec<Step>) -> Result<Box<dyn Replay>> {
        Ok(Box::new(self.build_graph(&steps)?))
    }

    fn order(&self, first: RawStream, then: RawStream) -> Result<()> {
        let event = lock(&self.order_event);
        // SAFETY: the event is this back end's, and the streams are alive.
        self.context.enter_to_enqueue(|| unsafe {
            call!(cuEventRecord(*event, Handle(first.0)))?;
            call!(cuStreamWaitEvent(Handle(then.0), *event, 0))
        })
    }

    fn renew_checkpoint(&self, stream: RawStream) -> Result<bool> {
        let event = lock(&self.owned).streams[&stream.0];
        // SAFETY: the handles are this back end's.
        self.context.enter(|| unsafe {
            match driver::cuEventQuery(event) {
                driver::NOT_READY => return Ok(false),
                code => driver::check("cuEventQuery", code)?,
            }
            call!(cuEventRecord(event, Handle(stream.0))).map(|()| true)
        })
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the stream is this back end's.
        self.context.enter(|| unsafe { call!(cuStreamSynchronize(Handle(stream.0))) })
    }

    fn sharing(&self) -> Option<&dyn Sharing> {
        Some(self)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let owned = lock(&self.owned);
        // SAFETY: once the streams are idle, nothing uses any of these. An error here means that the
        // context is dead, and has taken them with it.
        _ = self.context.enter(|| unsafe {
            for (&stream, &checkpoint) in &owned.streams {
                driver::cuStreamSynchronize(Handle(stream));
                driver::cuStreamDestroy_v2(Handle(stream));
                driver::cuEventDestroy_v2(checkpoint);
            }
            self.kernels.unload();
            for &memory in &owned.pinned {
                driver::cuMemFreeHost(memory);
            }
            driver::cuEventDestroy_v2(*lock(&self.order_event));
            call!(cuMemPoolDestroy(self.pool))
        });
    }
}
