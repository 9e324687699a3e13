//! A GPU as a back end.

mod driver;
mod graph;
mod ptx;
mod sharing;

use std::any::TypeId;
use std::ffi::CStr;
use std::hash::BuildHasher;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cust::device::{Device, DeviceAttribute};
use cust::error::CudaResult;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warpfold_kernels::grid::Shape;

use self::driver::{Handle, LaunchConfig, LaunchKernel, PoolProperties, PrimaryContext, call};
use self::graph::AddEdges;
use self::ptx::Build;
use super::{Backend, Dispatch, RawStream, Replay, Sharing, Step};
use crate::{Error, Result};

/// The pool keeps freed memory for reuse up to this share of the device's.
const KEPT_SHARE: u64 = 8;
/// What one block, and one thread, can have on every GPU.
const BLOCK_REGISTERS: u32 = 1 << 16;
const THREAD_REGISTERS: u32 = 255;
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
const SHORTCUTS: usize = 1024;

pub(crate) struct Cuda {
    context: Arc<PrimaryContext>,
    ordinal: usize,
    name: String,
    build: Build,
    max_shared_bytes: u32,
    /// Graphs have no dependent launch before CUDA 12.3.
    add_edges: Option<AddEdges>,
    launch_kernel: LaunchKernel,
    pool: Handle,
    /// Carries each wait between two streams; a wait takes the event as it is at that moment.
    order_event: Mutex<Handle>,
    owned: Mutex<Owned>,
    /// The first function with each hash, which a launch finds without a lock.
    shortcuts: Box<[OnceLock<(Variant, Handle)>]>,
}

/// A kernel, compiled so that blocks of some size can be launched.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    program: TypeId,
    /// The compiler takes a limit as leave to use that many, so there is one only where needed.
    max_registers: Option<u32>,
    max_shared_bytes: u32,
}

/// What is destroyed with the back end.
#[derive(Default)]
struct Owned {
    /// Each stream's checkpoint event.
    streams: FxHashMap<usize, Handle>,
    /// Each program's module and function.
    kernels: FxHashMap<Variant, (Handle, Handle)>,
    pinned: Vec<Handle>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
            Ok(Self {
                context: context.clone(),
                ordinal,
                name,
                build: if major >= 9 && !baseline_only { Build::Hopper } else { Build::Baseline },
                max_shared_bytes: call!(cuDeviceGetAttribute(
                    _,
                    driver::DEVICE_MAX_SHARED_OPT_IN,
                    device.as_raw()
                ))?,
                add_edges: add_edges.transpose()?,
                launch_kernel,
                pool,
                order_event: Mutex::new(call!(cuEventCreate(_, driver::EVENT_DISABLE_TIMING))?),
                owned: Mutex::default(),
                shortcuts: vec![OnceLock::new(); SHORTCUTS].into(),
            })
        })
    }

    fn variant(&self, dispatch: &Dispatch) -> Result<Variant> {
        let Shape { geometry, shared_bytes: bytes, resident_blocks, .. } = dispatch.blueprint.shape;
        if bytes > self.max_shared_bytes {
            return Err(Error::SharedMemory { bytes, limit: self.max_shared_bytes });
        }
        let resident_threads = geometry.threads().next_power_of_two() * resident_blocks;
        Ok(Variant {
            program: dispatch.kernel.id,
            max_registers: Some(BLOCK_REGISTERS / resident_threads)
                .filter(|&registers| registers <= THREAD_REGISTERS),
            max_shared_bytes: if bytes > DEFAULT_SHARED_BYTES {
                self.max_shared_bytes
            } else {
                DEFAULT_SHARED_BYTES
            },
        })
    }

    /// The kernel's function, which the driver compiles on first use.
    fn function(&self, dispatch: &Dispatch) -> Result<Handle> {
        let variant = self.variant(dispatch)?;
        let shortcut =
            &self.shortcuts[FxBuildHasher.hash_one(variant.program) as usize % SHORTCUTS];
        match shortcut.get() {
            Some(&(known, function)) if known == variant => Ok(function),
            _ => {
                let function = self.find_or_compile(dispatch, variant)?;
                _ = shortcut.set((variant, function));
                Ok(function)
            }
        }
    }

    #[cold]
    fn find_or_compile(&self, dispatch: &Dispatch, variant: Variant) -> Result<Handle> {
        if let Some(&(_, function)) = lock(&self.owned).kernels.get(&variant) {
            return Ok(function);
        }
        let (name, text) = ptx::isolate(dispatch.kernel.code.ptx, self.build);
        // SAFETY: the strings end in NUL, and the module is unloaded only if it is not kept.
        self.context.enter(|| unsafe {
            let module = load_module(&text, variant.max_registers)?;
            let kept = call!(cuModuleGetFunction(_, module, name.as_ptr())).and_then(|function| {
                call!(cuFuncSetAttribute(
                    function,
                    driver::FUNCTION_MAX_DYNAMIC_SHARED,
                    variant.max_shared_bytes as i32
                ))?;
                // Another thread may have loaded it meanwhile.
                Ok(*lock(&self.owned).kernels.entry(variant).or_insert((module, function)))
            });
            if !kept.as_ref().is_ok_and(|kept| kept.0 == module) {
                driver::cuModuleUnload(module);
            }
            Ok(kept?.1)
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

/// Compiles PTX, and puts the compiler's log in any error.
///
/// # Safety
///
/// A context is current.
unsafe fn load_module(text: &CStr, max_registers: Option<u32>) -> Result<Handle> {
    let mut log = [0u8; 4096];
    let mut values =
        [log.as_mut_ptr() as usize, log.len() - 1, max_registers.unwrap_or(0) as usize];
    let count = 2 + u32::from(max_registers.is_some());
    let options = driver::JIT_LOG_SIZE_AND_REGISTERS.as_ptr();
    // SAFETY: the log has the size given, and outlives the call.
    let mut module =
        unsafe { call!(cuModuleLoadDataEx(_, text.as_ptr(), count, options, values.as_mut_ptr())) };
    if let (Err(Error::Driver { message, .. }), Ok(log)) =
        (&mut module, CStr::from_bytes_until_nul(&log))
    {
        *message = format!("{message}\n{}", log.to_string_lossy());
    }
    module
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
        self.function(dispatch).map(|function| function.0)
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
            for &(module, _) in owned.kernels.values() {
                driver::cuModuleUnload(module);
            }
            for &memory in &owned.pinned {
                driver::cuMemFreeHost(memory);
            }
            driver::cuEventDestroy_v2(*lock(&self.order_event));
            call!(cuMemPoolDestroy(self.pool))
        });
    }
}
