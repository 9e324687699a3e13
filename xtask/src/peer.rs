//! Builds the benchmark's peer, a shared library of CUB and Thrust calls.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use xshell::cmd;
use xxhash_rust::xxh3::xxh3_64;

use crate::{root, shell, tools};

/// `sm_90` gives machine code for the H100, and PTX for later GPUs.
const FLAGS: [&str; 4] =
    ["-std=c++17", "-O3", "-arch=sm_90", "-Xcompiler=-fPIC,-fvisibility=hidden"];

/// Compiles the sources that have changed, and returns the library's path.
pub(crate) fn build() -> Result<PathBuf> {
    let sh = shell()?;
    let (nvcc, cccl) = (tools::nvcc()?, tools::cccl()?);
    let cccl_version = cccl.join("cuda/std/__cccl/version.h");
    let cache = sh.create_dir("target/peer")?;
    let files = sh.read_dir(root().join("bench/peer"))?;
    let having =
        |extension| files.iter().filter(move |f| f.extension() == Some(OsStr::new(extension)));

    // What every object depends on, beside its own source.
    let mut common = cmd!(sh, "{nvcc} --version").read()? + &FLAGS.join(" ");
    for header in having("cuh").chain([&cccl_version]) {
        common += &sh.read_file(header)?;
    }
    let compile = |source: &Path| -> Result<PathBuf> {
        let sh = shell()?;
        let key = xxh3_64((sh.read_file(source)? + &common).as_bytes());
        let object = cache.join(format!("{key:016x}.o"));
        if !object.exists() {
            let partial = object.with_extension("partial");
            cmd!(sh, "{nvcc} {FLAGS...} -I{cccl} -c {source} -o {partial}").run()?;
            fs::rename(partial, &object)?;
        }
        Ok(object)
    };
    let sources: Vec<_> = having("cu").collect();
    let objects: Vec<_> =
        sources.par_iter().map(|source| compile(source)).collect::<Result<_>>()?;

    let library = cache.join("libpeer.so");
    cmd!(sh, "{nvcc} -shared -arch=sm_90 -cudart=static -Xlinker=-s {objects...} -o {library}")
        .quiet()
        .run()
        .context("could not link the benchmark's peer")?;
    Ok(library)
}
