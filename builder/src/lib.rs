//! Compiles Rust to PTX with rustc's NVPTX back end, on stable Rust.
//!
//! A [`Builder`] takes the items of a `no_std` crate that uses `warpfold_kernels`, and returns one
//! PTX module. It needs the toolchain's `rust-src`, and neither CUDA nor the network.
//!
//! ```no_run
//! use warpfold_builder::{Arch, Builder};
//!
//! let builder = Builder::new("target/warpfold", ".");
//! let ptx = builder.build("warpfold_kernels::export_builtins!(sum);", Arch::Sm90)?;
//! assert!(ptx.contains(".target sm_90"));
//! # Ok::<(), warpfold_builder::Error>(())
//! ```
//!
//! A build has four stages. Each is cached under a hash of its inputs, and locked while it runs, so
//! any number of threads and processes can share a cache.
//!
//! | Stage | Built by | Once for each |
//! |---|---|---|
//! | `core` | rustc | compiler |
//! | crates from the lock file | a nested, offline cargo | lock file |
//! | `warpfold_kernels` | rustc | architecture |
//! | the module | rustc, with fat LTO | source, settings and architecture |

mod cache;
mod cargo;
mod diagnostic;
mod error;
mod libraries;
mod manifest;
mod module;
mod nvvm;
mod repair;
mod rustc;
mod sysroot;

use std::env;
use std::path::PathBuf;

pub use diagnostic::Diagnostic;
pub use error::{Error, Result};
pub use nvvm::Nvvm;

/// The file that a panic in the source names as its place. The host crate knows this name too.
const SOURCE_FILE: &str = "gpu.rs";

/// The GPUs that a module is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// The baseline: Turing and all later GPUs.
    Sm75,
    /// Hopper and later.
    Sm90,
}

impl Arch {
    /// Every architecture, oldest first.
    pub const ALL: [Self; 2] = [Self::Sm75, Self::Sm90];

    /// NVIDIA's name for the architecture, such as `sm_75`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sm75 => "sm_75",
            Self::Sm90 => "sm_90",
        }
    }

    /// The lowest PTX version that has the instructions in use, so that old drivers can load it.
    fn ptx_feature(self) -> &'static str {
        match self {
            Self::Sm75 => "ptx63",
            Self::Sm90 => "ptx80",
        }
    }
}

/// The run-time checks of a Cargo profile. `warpfold_kernels` itself is always built without them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Checks {
    /// Whether integer overflow panics.
    pub overflow: bool,
    /// Whether `debug_assert!` runs.
    pub debug_assertions: bool,
}

/// The settings of a build. See the [crate's documentation](crate) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Builder {
    /// Where results are kept. It can be deleted between builds.
    pub cache: PathBuf,
    /// A directory in the workspace whose lock file, `[patch]` and Cargo configuration apply.
    pub workspace: PathBuf,
    /// The `library` directory of `rust-src`. Defaults to the variable `WARPFOLD_RUST_SRC`; `None`
    /// means the toolchain's own.
    pub rust_src: Option<PathBuf>,
    /// The source's edition. Defaults to 2024.
    pub edition: String,
    /// The checks in the source and in its `dependencies`. Defaults to none.
    pub checks: Checks,
    /// Values for rustc's `--cfg`, such as `feature="fast"`.
    pub cfgs: Vec<String>,
    /// The `no_std` crates that the source uses, besides `warpfold_kernels`.
    pub dependencies: Vec<Dependency>,
    /// The code generator to use in place of rustc's own. Defaults to none.
    pub nvvm: Option<Nvvm>,
}

/// A crate to build for the GPU, from the source and with the features that a manifest asks for.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// The crate's name in Rust code.
    pub name: String,
    /// The directory of a package that depends on the crate.
    pub package: PathBuf,
}

impl Builder {
    /// The default settings, with the given [`cache`](Self::cache) and
    /// [`workspace`](Self::workspace).
    pub fn new(cache: impl Into<PathBuf>, workspace: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            workspace: workspace.into(),
            rust_src: env::var_os("WARPFOLD_RUST_SRC").map(PathBuf::from),
            edition: "2024".to_owned(),
            checks: Checks::default(),
            cfgs: Vec::new(),
            dependencies: Vec::new(),
            nvvm: None,
        }
    }

    /// Compiles `source` to a PTX module that needs no linking.
    ///
    /// The builder adds `#![no_std]`, `#![feature(abi_ptx)]` and the panic handler. The source is
    /// self-contained: it reads no other file and no environment variable.
    pub fn build(&self, source: &str, arch: Arch) -> Result<String> {
        let cache = cache::Cache::new(&self.cache)?;
        let rustc = match &self.nvvm {
            None => sysroot::prepare(&cache, self.rust_src.as_deref())?,
            Some(nvvm) => nvvm.prepare(&cache)?,
        };
        let libraries = libraries::build(self, &cache, &rustc, arch)?;
        module::build(self, &cache, &rustc, &libraries, source, arch)
    }
}
