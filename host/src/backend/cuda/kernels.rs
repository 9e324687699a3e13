//! Has the driver compile each kernel on its first use, and keeps the result.

use std::any::TypeId;
use std::ffi::CStr;
use std::hash::BuildHasher;
use std::sync::{Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};
use warpfold_kernels::grid::Shape;

use super::context::PrimaryContext;
use super::driver::{self, Handle, call};
use super::ptx::{self, Build};
use crate::backend::Dispatch;
use crate::error::lock;
use crate::{Error, Result};

/// What one block, and one thread, can have on every GPU.
const BLOCK_REGISTERS: u32 = 1 << 16;
const THREAD_REGISTERS: u32 = 255;
/// A thread gets its registers in multiples of this.
const REGISTER_UNIT: u32 = 8;
/// With no more than these, as many threads are resident as can be.
const FEW_REGISTERS: u32 = 32;
/// These cost less than the blocks that they make room for.
const HARMLESS_SPILL_BYTES: u32 = 8;
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
const SHORTCUTS: usize = 1024;

/// A kernel, compiled so that blocks of some size can be launched.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    program: TypeId,
    max_registers: Option<u32>,
    max_shared_bytes: u32,
}

/// The compiled kernels of one device.
pub(super) struct Kernels {
    build: Build,
    max_shared_bytes: u32,
    modules: Mutex<FxHashMap<Variant, Module>>,
    /// The first function with each hash, which a launch finds without a lock.
    shortcuts: Box<[OnceLock<(Variant, Handle)>]>,
}

impl Kernels {
    pub(super) fn new(build: Build, max_shared_bytes: u32) -> Self {
        let shortcuts = vec![OnceLock::new(); SHORTCUTS].into();
        Self { build, max_shared_bytes, modules: Mutex::default(), shortcuts }
    }

    /// The function that suits a launch.
    pub(super) fn function(&self, context: &PrimaryContext, dispatch: &Dispatch) -> Result<Handle> {
        let variant = self.variant(dispatch)?;
        let shortcut =
            &self.shortcuts[FxBuildHasher.hash_one(variant.program) as usize % SHORTCUTS];
        match shortcut.get() {
            Some(&(known, function)) if known == variant => Ok(function),
            _ => {
                let function = self.find_or_compile(context, dispatch, variant)?;
                _ = shortcut.set((variant, function));
                Ok(function)
            }
        }
    }

    /// # Safety
    ///
    /// The context is current, and no function is running or will be launched.
    pub(super) unsafe fn unload(&self) {
        lock(&self.modules).clear();
    }

    fn variant(&self, dispatch: &Dispatch) -> Result<Variant> {
        let Shape { geometry, shared_bytes: bytes, resident_blocks, .. } = dispatch.blueprint.shape;
        if bytes > self.max_shared_bytes {
            return Err(Error::SharedMemory { bytes, limit: self.max_shared_bytes });
        }
        let threads = geometry.threads().next_power_of_two() * resident_blocks.max(1);
        Ok(Variant {
            program: dispatch.kernel.id,
            max_registers: Some(BLOCK_REGISTERS / threads / REGISTER_UNIT * REGISTER_UNIT)
                .filter(|&registers| registers <= THREAD_REGISTERS),
            max_shared_bytes: if bytes > DEFAULT_SHARED_BYTES {
                self.max_shared_bytes
            } else {
                DEFAULT_SHARED_BYTES
            },
        })
    }

    #[cold]
    fn find_or_compile(
        &self,
        context: &PrimaryContext,
        dispatch: &Dispatch,
        variant: Variant,
    ) -> Result<Handle> {
        if let Some(module) = lock(&self.modules).get(&variant) {
            return Ok(module.function);
        }
        let (name, text) = ptx::isolate(dispatch.kernel.code.ptx, self.build);
        // SAFETY: the context is current, and each module ends here or in `unload`.
        context.enter(|| unsafe {
            let compile = |max_registers| Module::compile(&text, &name, max_registers);
            let module = match dispatch.blueprint.shape.resident_blocks {
                0 => with_fitting_registers(compile, variant.max_registers)?,
                _ => compile(variant.max_registers)?,
            };
            let bytes = variant.max_shared_bytes as i32;
            call!(cuFuncSetAttribute(module.function, driver::FUNCTION_MAX_DYNAMIC_SHARED, bytes))?;
            // Another thread may have compiled it meanwhile.
            Ok(lock(&self.modules).entry(variant).or_insert(module).function)
        })
    }
}

/// Compiles a hand-written kernel. The compiler takes a limit as leave to use that many registers, so it
/// gets one only if it has used too many, or a few more than it needed to.
fn with_fitting_registers(
    compile: impl Fn(Option<u32>) -> Result<Module>,
    limit: Option<u32>,
) -> Result<Module> {
    let free = compile(None)?;
    if limit.is_some_and(|limit| free.registers > limit) {
        return compile(limit);
    }
    if free.registers.next_multiple_of(REGISTER_UNIT) != FEW_REGISTERS + REGISTER_UNIT {
        return Ok(free);
    }
    let frugal = compile(Some(FEW_REGISTERS))?;
    Ok(if frugal.local_bytes <= free.local_bytes + HARMLESS_SPILL_BYTES { frugal } else { free })
}

/// A module of one function, and what each of its threads takes.
struct Module {
    handle: Handle,
    function: Handle,
    registers: u32,
    local_bytes: u32,
}

impl Module {
    /// Compiles PTX, and puts the compiler's log in any error.
    ///
    /// # Safety
    ///
    /// A context is current, now and when the module is dropped. Its function is not in use then.
    unsafe fn compile(text: &CStr, name: &CStr, max_registers: Option<u32>) -> Result<Self> {
        let mut log = [0u8; 4096];
        let mut values =
            [log.as_mut_ptr() as usize, log.len() - 1, max_registers.unwrap_or(0) as usize];
        let count = 2 + u32::from(max_registers.is_some());
        let options = driver::JIT_LOG_SIZE_AND_REGISTERS.as_ptr();
        // SAFETY: the strings end in NUL. The log has the size given, and outlives the call.
        unsafe {
            let mut handle =
                call!(cuModuleLoadDataEx(_, text.as_ptr(), count, options, values.as_mut_ptr()));
            if let (Err(Error::Driver { message, .. }), Ok(log)) =
                (&mut handle, CStr::from_bytes_until_nul(&log))
            {
                *message = format!("{message}\n{}", log.to_string_lossy());
            }
            let mut module =
                Self { handle: handle?, function: Handle::default(), registers: 0, local_bytes: 0 };
            module.function = call!(cuModuleGetFunction(_, module.handle, name.as_ptr()))?;
            let attribute = |which| call!(cuFuncGetAttribute(_, which, module.function));
            module.registers = attribute(driver::FUNCTION_REGISTERS)?;
            module.local_bytes = attribute(driver::FUNCTION_LOCAL_BYTES)?;
            Ok(module)
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the promise of `compile`.
        unsafe { driver::cuModuleUnload(self.handle) };
    }
}
