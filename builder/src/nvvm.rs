//! rust-cuda's `rustc_codegen_nvvm`, as another code generator for the same stages.

use std::path::{self, Path, PathBuf};
use std::process::Command;

use fs_err as fs;

use crate::cache::{Cache, digest};
use crate::rustc::{self, Rustc};
use crate::{Arch, Error, Result, sysroot};

/// An installation of rust-cuda's back end, which makes PTX with NVIDIA's libNVVM.
///
/// It is meant for the built-in kernels. It miscompiles some integer operations that they avoid and
/// other code may use: `docs/nvvm.md` has the list.
///
/// ```no_run
/// use warpfold_builder::{Arch, Builder, Nvvm};
///
/// let mut builder = Builder::new("target/warpfold", ".");
/// builder.nvvm = Some(Nvvm::new("lib/librustc_codegen_nvvm.so", "nightly/bin/rustc")?);
/// let ptx = builder.build("warpfold_kernels::export_builtins!(sum);", Arch::Sm90)?;
/// assert!(ptx.contains("NVVM Compiler"));
/// # Ok::<(), warpfold_builder::Error>(())
/// ```
#[derive(Clone, Debug, Hash)]
pub struct Nvvm {
    backend: PathBuf,
    pub(crate) rustc: PathBuf,
    rust_src: PathBuf,
    /// Of the back end, which loads into no other compiler than the one it was built with.
    digest: u128,
}

impl Nvvm {
    /// The shared library `backend`, with the `rustc` that built it. That needs its own `rust-src`.
    pub fn new(backend: impl AsRef<Path>, rustc: impl AsRef<Path>) -> Result<Self> {
        let (backend, rustc) = (path::absolute(backend)?, path::absolute(rustc)?);
        let unusable = |error: Error| Error::UnusableNvvm(error.to_string());
        let digest = digest(fs::read(&backend).map_err(|error| unusable(error.into()))?);
        let mut nvvm = Self { backend, rustc, rust_src: PathBuf::new(), digest };

        // rustc loads its back end before it answers.
        let mut question = Command::new(&nvvm.rustc);
        question.args(nvvm.flags(Arch::Sm75)).args(["--target", rustc::TARGET, "--print=sysroot"]);
        let sysroot = rustc::run(&mut question).map_err(unusable)?;
        nvvm.rust_src = Path::new(&sysroot).join(sysroot::RUST_SRC);
        if !nvvm.rust_src.exists() {
            let problem = format!("{} does not exist", nvvm.rust_src.display());
            return Err(Error::UnusableNvvm(problem));
        }
        Ok(nvvm)
    }

    /// The flags that every crate is built with.
    pub(crate) fn flags(&self, arch: Arch) -> [String; 2] {
        let arch = arch.name().replace("sm", "compute");
        [
            format!("-Zcodegen-backend={}", self.backend.display()),
            // Unfused, `a * b + c` has the same bits as on the CPU.
            format!("-Cllvm-args=-arch={arch} -fma=0"),
        ]
    }

    pub(crate) fn prepare(&self, cache: &Cache) -> Result<Rustc> {
        let rustc = |sysroot: &Path| Rustc { sysroot: sysroot.into(), nvvm: Some(self.clone()) };
        let inputs = (self, sysroot::RECIPE, include_str!("nvvm.rs"));
        let build = |directory: &Path| sysroot::build(&rustc(directory), &self.rust_src);
        Ok(rustc(&cache.entry("sysroot", inputs, build)?))
    }
}

/// Makes `command` write a crate with all that it calls to `gpu.s`.
pub(crate) fn link(command: &mut Command) {
    command
        .args(["--crate-type=cdylib", "--emit=link=gpu.s"])
        .args(["-Zcrate-attr=feature(register_tool)", "-Zcrate-attr=register_tool(nvvm_internal)"]);
}
