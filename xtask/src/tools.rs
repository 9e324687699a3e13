//! Finds what the commands need, or installs it under `target/tools`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::{root, shell};

const CUDA: &str = "cuda-version=13.0";

/// Whether a program that is linked with the NVIDIA driver can start here.
pub(crate) fn has_driver() -> bool {
    // SAFETY: the driver's initializers have no preconditions.
    unsafe { libloading::Library::new("libcuda.so.1") }.is_ok()
}

/// The `library` directory of the toolchain's `rust-src`.
pub(crate) fn rust_src() -> Result<PathBuf> {
    const LIBRARY: &str = "lib/rustlib/src/rust/library";
    if let Some(library) = env::var_os("WARPFOLD_RUST_SRC") {
        return Ok(library.into());
    }
    let sh = shell()?;
    let in_sysroot = Path::new(&cmd!(sh, "rustc --print sysroot").read()?).join(LIBRARY);
    if in_sysroot.exists() {
        return Ok(in_sysroot);
    }
    let banner = cmd!(sh, "rustc --version").read()?;
    let version = banner.split(' ').nth(1).context("rustc printed no version")?;
    // rustup comes second because it changes the user's toolchain.
    conda(&[&format!("rust-src={version}")], LIBRARY)
        .or_else(|_| cmd!(sh, "rustup component add rust-src").run().map(|()| in_sysroot))
        .context(
            "rust-src is missing: add it with rustup, or set WARPFOLD_RUST_SRC to its `library`",
        )
}

/// A value for `CUDA_LIBRARY_PATH`: a directory with `lib64/libcuda.so`, which cust links with.
pub(crate) fn cuda_library_path() -> Result<PathBuf> {
    // `/usr` is the default in .cargo/config.toml, and may have no libcuda.
    if let Some(path) = env::var_os("CUDA_LIBRARY_PATH").filter(|path| path != "/usr") {
        return Ok(path.into());
    }
    let sh = shell()?;
    let path = directory("libcuda");
    let link = sh.create_dir(path.join("lib64"))?.join("libcuda.so");
    if !link.exists() {
        let driver = PathBuf::from(cmd!(sh, "cc -print-file-name=libcuda.so.1").read()?);
        let toolkit_stub = PathBuf::from("/usr/local/cuda/lib64/stubs/libcuda.so");
        let library = match [driver, toolkit_stub].into_iter().find(|file| file.exists()) {
            Some(library) => library,
            None => conda(&["cuda-driver-dev", CUDA], "lib/stubs/libcuda.so").context(
                "libcuda is missing: set CUDA_LIBRARY_PATH to a CUDA toolkit, or install micromamba",
            )?,
        };
        cmd!(sh, "ln -sf {library} {link}").quiet().run()?;
    }
    Ok(path)
}

/// NVIDIA's PTX assembler.
pub(crate) fn ptxas() -> Result<PathBuf> {
    cuda_program("ptxas", "cuda-nvcc-tools")
}

/// NVIDIA's C++ compiler, with the static CUDA runtime.
pub(crate) fn nvcc() -> Result<PathBuf> {
    cuda_program("nvcc", "cuda-nvcc-impl")
}

/// The include directory of the newest CUB and Thrust.
pub(crate) fn cccl() -> Result<PathBuf> {
    let sh = shell()?;
    let prefix = directory("cccl");
    let include = prefix.join("nvidia/cu13/include/cccl");
    if !include.exists() {
        cmd!(sh, "python3 -m pip install --quiet --no-deps --target {prefix} nvidia-cuda-cccl")
            .run()
            .context("CUB's headers come from the PyPI package nvidia-cuda-cccl: install pip")?;
        ensure!(include.exists(), "nvidia-cuda-cccl has no {}", include.display());
    }
    Ok(include)
}

/// The include directory of a CCCL with CUDASTF, which the PyPI package leaves out.
pub(crate) fn cudastf() -> Result<PathBuf> {
    conda(&["cccl=3.2"], "include/cccl")
}

fn cuda_program(name: &str, package: &str) -> Result<PathBuf> {
    which::which(name)
        .or_else(|_| which::which(Path::new("/usr/local/cuda/bin").join(name)))
        .or_else(|_| conda(&[package, CUDA], &format!("bin/{name}")))
        .with_context(|| {
            format!("{name} is missing: put a CUDA toolkit on PATH, or install micromamba")
        })
}

/// The path of `file` in an environment of `packages`, which is created on first use.
fn conda(packages: &[&str], file: &str) -> Result<PathBuf> {
    let prefix = directory(&packages[0].replace('=', "-"));
    let path = prefix.join(file);
    if !path.exists() {
        let sh = shell()?;
        // An interrupted installation leaves a directory that micromamba refuses.
        sh.remove_path(&prefix)?;
        fs::create_dir_all(directory(""))?;
        sh.set_var("MAMBA_ROOT_PREFIX", directory("micromamba"));
        cmd!(
            sh,
            "micromamba create -qy --override-channels -c conda-forge -p {prefix} {packages...}"
        )
        .run()?;
        ensure!(path.exists(), "{} has no {file}", packages[0]);
    }
    Ok(path)
}

fn directory(tool: &str) -> PathBuf {
    root().join("target/tools").join(tool)
}
