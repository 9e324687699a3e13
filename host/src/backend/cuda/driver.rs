//! The driver's functions that `cust` lacks or cannot call soundly.
//!
//! Results are integers here: `cust` reads them as an enum that lacks the newer codes.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use super::graph::{CopyNode, KernelNode, MemsetNode};
use crate::{Error, Result};

/// A context, stream, event, pool, module, function or graph.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
#[repr(transparent)]
pub(super) struct Handle(pub(super) usize);

pub(super) const INVALID_VALUE: u32 = 1;
pub(super) const OUT_OF_MEMORY: u32 = 2;
pub(super) const STUB_LIBRARY: u32 = 34;
pub(super) const NO_DEVICE: u32 = 100;
pub(super) const NOT_READY: u32 = 600;
/// The faults of a kernel that every later call in its context returns.
const FATAL: [u32; 9] = [700, 702, 710, 714, 715, 716, 717, 718, 719];

pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(super) const HOST_PORTABLE_AND_MAPPED: c_uint = 3;
pub(super) const CAPTURE_RELAXED: c_uint = 2;
pub(super) const CAPTURE_INVALIDATED: c_uint = 2;
pub(super) const MEMORY_UNIFIED: c_uint = 4;
pub(super) const POINTER_DEVICE_ORDINAL: c_uint = 9;
pub(super) const USER_OBJECT_NO_DESTRUCTOR_SYNC: c_uint = 1;
pub(super) const POOL_RELEASE_THRESHOLD: c_uint = 4;
pub(super) const POOL_USED_BYTES: c_uint = 7;
pub(super) const JIT_LOG_SIZE_AND_REGISTERS: [c_uint; 3] = [5, 6, 0];
pub(super) const DEVICE_MAX_SHARED_OPT_IN: c_uint = 97;
pub(super) const FUNCTION_LOCAL_BYTES: c_uint = 3;
pub(super) const FUNCTION_REGISTERS: c_uint = 4;
pub(super) const FUNCTION_MAX_DYNAMIC_SHARED: c_uint = 8;

#[repr(C)]
pub(super) struct PoolProperties {
    allocation_type: c_uint,
    handle_types: c_uint,
    location_type: c_uint,
    device: c_int,
    reserved: [u64; 9],
}

impl PoolProperties {
    /// Plain memory of one device.
    pub(super) fn on(device: c_int) -> Self {
        Self { allocation_type: 1, handle_types: 0, location_type: 1, device, reserved: [0; 9] }
    }
}

#[repr(C)]
pub(super) struct LaunchAttribute {
    id: c_uint,
    value: [u64; 8],
}

/// Lets a kernel start before the one ahead of it has ended.
pub(super) static DEPENDENT_LAUNCH: LaunchAttribute =
    LaunchAttribute { id: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };

#[repr(C)]
pub(super) struct LaunchConfig {
    pub(super) grid: [c_uint; 3],
    pub(super) block: [c_uint; 3],
    pub(super) shared_bytes: c_uint,
    pub(super) stream: Handle,
    pub(super) attributes: *const LaunchAttribute,
    pub(super) attribute_count: c_uint,
}

/// `cuLaunchKernelEx`, which is looked up so that an old driver gets as far as the version check.
pub(super) type LaunchKernel = unsafe extern "C" fn(
    config: *const LaunchConfig,
    function: Handle,
    params: *const *const c_void,
    extra: *const usize,
) -> u32;

// `cust` links the library.
unsafe extern "C" {
    pub(super) fn cuInit(flags: c_uint) -> u32;
    fn cuGetErrorString(code: u32, text: *mut *const c_char) -> u32;
    fn cuGetProcAddress(
        name: *const c_char,
        function: *mut *const c_void,
        version: c_int,
        flags: u64,
    ) -> u32;

    pub(super) fn cuDeviceGetAttribute(value: *mut u32, attribute: c_uint, device: c_int) -> u32;
    pub(super) fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) -> u32;
    pub(super) fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> u32;
    pub(super) fn cuCtxGetDevice(device: *mut c_int) -> u32;
    pub(super) fn cuCtxGetCurrent(context: *mut Handle) -> u32;
    pub(super) fn cuCtxSetCurrent(context: Handle) -> u32;

    pub(super) fn cuStreamCreate(stream: *mut Handle, flags: c_uint) -> u32;
    pub(super) fn cuStreamGetCtx(stream: Handle, context: *mut Handle) -> u32;
    pub(super) fn cuStreamDestroy_v2(stream: Handle) -> u32;
    pub(super) fn cuStreamSynchronize(stream: Handle) -> u32;
    pub(super) fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> u32;
    pub(super) fn cuEventCreate(event: *mut Handle, flags: c_uint) -> u32;
    pub(super) fn cuEventDestroy_v2(event: Handle) -> u32;
    pub(super) fn cuEventRecord(event: Handle, stream: Handle) -> u32;
    pub(super) fn cuEventQuery(event: Handle) -> u32;

    pub(super) fn cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties) -> u32;
    pub(super) fn cuMemPoolDestroy(pool: Handle) -> u32;
    pub(super) fn cuMemPoolSetAttribute(pool: Handle, attribute: c_uint, value: *const u64) -> u32;
    pub(super) fn cuMemPoolGetAttribute(pool: Handle, attribute: c_uint, value: *mut u64) -> u32;
    pub(super) fn cuMemAllocFromPoolAsync(
        address: *mut u64,
        bytes: usize,
        pool: Handle,
        stream: Handle,
    ) -> u32;
    pub(super) fn cuPointerGetAttribute(value: *mut c_int, attribute: c_uint, address: u64) -> u32;
    pub(super) fn cuMemFreeAsync(address: u64, stream: Handle) -> u32;
    pub(super) fn cuMemHostAlloc(memory: *mut Handle, bytes: usize, flags: c_uint) -> u32;
    pub(super) fn cuMemFreeHost(memory: Handle) -> u32;
    pub(super) fn cuMemsetD8Async(address: u64, byte: u8, bytes: usize, stream: Handle) -> u32;
    pub(super) fn cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle) -> u32;

    pub(super) fn cuModuleLoadDataEx(
        module: *mut Handle,
        image: *const c_char,
        option_count: c_uint,
        options: *const c_uint,
        values: *mut usize,
    ) -> u32;
    pub(super) fn cuModuleUnload(module: Handle) -> u32;
    pub(super) fn cuModuleGetFunction(
        function: *mut Handle,
        module: Handle,
        name: *const c_char,
    ) -> u32;
    pub(super) fn cuFuncGetAttribute(value: *mut u32, attribute: c_uint, function: Handle) -> u32;
    pub(super) fn cuFuncSetAttribute(function: Handle, attribute: c_uint, value: c_int) -> u32;

    pub(super) fn cuGraphCreate(graph: *mut Handle, flags: c_uint) -> u32;
    pub(super) fn cuGraphAddKernelNode(
        node: *mut Handle,
        graph: Handle,
        after: *const Handle,
        count: usize,
        kernel: *const KernelNode,
    ) -> u32;
    pub(super) fn cuGraphAddMemsetNode(
        node: *mut Handle,
        graph: Handle,
        after: *const Handle,
        count: usize,
        memset: *const MemsetNode,
        context: Handle,
    ) -> u32;
    pub(super) fn cuGraphAddMemcpyNode(
        node: *mut Handle,
        graph: Handle,
        after: *const Handle,
        count: usize,
        copy: *const CopyNode,
        context: Handle,
    ) -> u32;
    pub(super) fn cuGraphInstantiateWithFlags(exec: *mut Handle, graph: Handle, flags: u64) -> u32;
    pub(super) fn cuGraphDestroy(graph: Handle) -> u32;
    pub(super) fn cuGraphLaunch(exec: Handle, stream: Handle) -> u32;
    pub(super) fn cuGraphExecDestroy(exec: Handle) -> u32;

    pub(super) fn cuThreadExchangeStreamCaptureMode(mode: *mut c_uint) -> u32;
    pub(super) fn cuStreamGetCaptureInfo_v2(
        stream: Handle,
        status: *mut c_uint,
        id: *mut u64,
        graph: *mut Handle,
        dependencies: *mut *const Handle,
        dependency_count: *mut usize,
    ) -> u32;
    pub(super) fn cuUserObjectCreate(
        object: *mut Handle,
        payload: *mut c_void,
        destroy: unsafe extern "C" fn(*mut c_void),
        references: c_uint,
        flags: c_uint,
    ) -> u32;
    pub(super) fn cuUserObjectRelease(object: Handle, references: c_uint) -> u32;
    pub(super) fn cuGraphRetainUserObject(
        graph: Handle,
        object: Handle,
        references: c_uint,
        flags: c_uint,
    ) -> u32;
}

/// Calls a driver function, and turns its code into a `Result`. With `_` as the first argument,
/// returns what the function writes there.
macro_rules! call {
    ($function:ident(_ $(, $argument:expr)* $(,)?)) => {{
        let mut made = Default::default();
        call!($function(&raw mut made $(, $argument)*)).map(|()| made)
    }};
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::cuda::driver::check(
            stringify!($function),
            $crate::backend::cuda::driver::$function($($argument),*),
        )
    };
}

pub(super) use call;

/// A function that not every driver exports.
///
/// # Safety
///
/// The driver is of at least that CUDA version, and `F` points to the function as it was then.
pub(super) unsafe fn look_up<F>(name: &CStr, version: c_int) -> Result<F> {
    let mut function = ptr::null();
    // SAFETY: the caller's promise.
    unsafe {
        call!(cuGetProcAddress(name.as_ptr(), &raw mut function, version, 0))?;
        assert!(!function.is_null(), "the driver lacks {name:?}");
        Ok(std::mem::transmute_copy(&function))
    }
}

#[inline]
pub(super) fn check(call: &'static str, code: u32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(describe(call, code)) }
}

#[cold]
fn describe(call: &'static str, code: u32) -> Error {
    let mut text = ptr::null();
    // SAFETY: the driver sets `text` to a static string, or leaves it null.
    let message = unsafe {
        cuGetErrorString(code, &raw mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    let mut message = message.to_string_lossy().into_owned();
    if FATAL.contains(&code) {
        message +=
            "; a kernel, perhaps another library's, has killed the context: restart the process";
    }
    Error::Driver { call, code, message }
}
