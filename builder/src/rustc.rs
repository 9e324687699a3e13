//! Runs the compiler.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::{Arch, Error, Nvvm, Result};

pub(crate) const TARGET: &str = "nvptx64-nvidia-cuda";

/// The compiler, with a sysroot for the GPU. Its hash identifies both.
#[derive(Hash)]
pub(crate) struct Rustc {
    pub(crate) sysroot: PathBuf,
    pub(crate) nvvm: Option<Nvvm>,
}

impl Rustc {
    /// The compiler, without arguments.
    pub(crate) fn program(&self) -> Command {
        self.nvvm.as_ref().map_or_else(command, |nvvm| Command::new(&nvvm.rustc))
    }

    /// The flags that every crate is built with. With rustc's own back end, they are stable.
    pub(crate) fn flags(&self, arch: Arch) -> [String; 3] {
        let [first, second] = match &self.nvvm {
            Some(nvvm) => nvvm.flags(arch),
            None => [
                format!("-Ctarget-cpu={}", arch.name()),
                format!("-Ctarget-feature=+{}", arch.ptx_feature()),
            ],
        };
        [format!("--sysroot={}", self.sysroot.display()), first, second]
    }

    /// Compiles `crate_name` into `directory`. The caller adds the source and the crate type.
    pub(crate) fn command(&self, crate_name: &str, directory: &Path, arch: Arch) -> Command {
        let mut command = self.program();
        command
            .current_dir(directory)
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["--crate-name", crate_name, "--target", TARGET, "--cap-lints=allow"])
            .args(self.flags(arch))
            .args(["-Copt-level=3", "-Ccodegen-units=1"])
            // Jump threading would copy a barrier into divergent branches.
            .arg("-Zmir-enable-passes=-JumpThreading")
            // So would the splitting of a call to a function that has one.
            .arg(match self.nvvm {
                None => "-Cllvm-args=-callsite-splitting-duplication-threshold=0",
                // LLVM 7 splits calls only at level 3. libNVVM optimizes after it.
                Some(_) => "-Copt-level=2",
            })
            // Debug assertions would otherwise add a check to each pointer access of a kernel.
            .arg("-Zub-checks=no")
            // A trap kills the context, which other libraries share.
            .arg("-Ztrap-unreachable=no");
        command
    }
}

fn command() -> Command {
    tool("RUSTC", "rustc")
}

/// The program that Cargo names in `variable`, or else the one on the path.
pub(crate) fn tool(variable: &str, name: &str) -> Command {
    let mut command = Command::new(env::var_os(variable).unwrap_or_else(|| OsString::from(name)));
    // A macro's children do not inherit the outer build's job server, and must not wait for it.
    command.env_remove("CARGO_MAKEFLAGS").env_remove("MAKEFLAGS").env_remove("MFLAGS");
    command
}

/// What `rustc -vV` prints.
pub(crate) fn version() -> Result<&'static str> {
    static VERSION: OnceLock<String> = OnceLock::new();
    if let Some(version) = VERSION.get() {
        return Ok(version);
    }
    let version = run(command().arg("-vV"))?;
    Ok(VERSION.get_or_init(|| version))
}

/// The answer to `rustc --print`.
pub(crate) fn print(question: &str) -> Result<String> {
    run(command().args(["--print", question]))
}

/// The standard output of `command`, or its standard error as [`Error::Tool`].
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let tool = command.get_program().display().to_string();
    let output = match command.output() {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned());
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    Err(Error::Tool { tool, output })
}
