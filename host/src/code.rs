//! A program's kernel, in each form that a back end can run.

use std::any::TypeId;

use warpfold_kernels::entry::{self, Params, Program, Wire};

/// Where the PTX of a program is.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    /// The module that holds the kernel.
    pub ptx: Ptx,
    /// Where the source of a `#[gpu]` item is.
    pub origin: Option<&'static Origin>,
}

/// A kernel in a PTX module, which may hold others too.
#[derive(Clone, Copy, Debug)]
pub enum Ptx {
    /// In the bundle.
    Builtin {
        /// The module.
        family: &'static str,
        /// The kernel's name, in parts that underscores join.
        kernel: &'static [&'static str],
    },
    /// In the user's program. The texts are empty in a build that makes no PTX.
    Text {
        /// The kernel's name.
        kernel: &'static str,
        /// The module for sm_75 and later.
        baseline: &'static str,
        /// The module for sm_90 and later.
        hopper: &'static str,
    },
}

/// The place of a `#[gpu]` item. Its PTX counts lines from there, so that moving it builds nothing.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The user's file.
    pub file: &'static str,
    /// The line of that file that is line 1 of [`Origin::GPU_FILE`].
    pub line: u32,
}

impl Origin {
    /// The file that the item's PTX names in a panic.
    pub const GPU_FILE: &str = "gpu.rs";
}

/// A [`Program`] without its type.
#[derive(Clone, Copy)]
#[cfg_attr(not(all(feature = "cuda", feature = "sim")), expect(dead_code))]
pub(crate) struct Kernel {
    pub(crate) id: TypeId,
    pub(crate) code: Code,
    /// One thread of the kernel, given the address of its parameter.
    pub(crate) simulate: Option<unsafe fn(*const u8)>,
}

impl Kernel {
    pub(crate) fn of<P: Program>(code: Code) -> Self {
        // Without the simulator, no copy of the kernel is compiled for the host.
        let simulate =
            if const { cfg!(feature = "sim") } { Some(simulate::<P> as _) } else { None };
        Self { id: TypeId::of::<P>(), code, simulate }
    }
}

/// # Safety
///
/// As for [`entry::run`], with `params` pointing to its argument.
unsafe fn simulate<P: Program>(params: *const u8) {
    // SAFETY: the caller's promise.
    unsafe { entry::run::<P>(params.cast::<Params<Wire<'static, P>>>().read()) }
}
