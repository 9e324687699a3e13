//! Builds the benchmark's peer: shared libraries of CUB and Thrust calls.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use xshell::cmd;
use xxhash_rust::xxh3::xxh3_64;

use crate::{root, shell, tools};

/// `sm_90` gives machine code for the H100, and PTX for later GPUs. Compression keeps the pack small.
const FLAGS: [&str; 5] = [
    "-std=c++17",
    "-O3",
    "-arch=sm_90",
    "-Xfatbin=-compress-all",
    "-Xcompiler=-fPIC,-fvisibility=hidden",
];

/// Compiles what has changed. The first library has everything, from the newest headers. The second
/// has the scans and the sweep from the toolkit's own headers, where they take fewer registers.
pub(crate) fn build() -> Result<[PathBuf; 2]> {
    let directory = root().join("bench/peer");
    let mut sources = shell()?.read_dir(&directory)?;
    sources.retain(|file| file.extension().is_some_and(|extension| extension == "cu"));
    let toolkit = ["peer.cu", "scan.cu", "sweep.cu"].map(|file| directory.join(file));
    Ok([
        library("libpeer.so", &sources, Some(&tools::cccl()?))?,
        library("libpeer-toolkit.so", &toolkit, None)?,
    ])
}

/// Compiles the program that times CUDASTF, if it has changed.
pub(crate) fn stf_chain() -> Result<PathBuf> {
    let sh = shell()?;
    let (nvcc, include, cuda) = (tools::nvcc()?, tools::cudastf()?, tools::cuda_library_path()?);
    let source = root().join("bench/stf/chain.cu");
    let inputs =
        sh.read_file(&source)? + &sh.read_file(include.join("cuda/std/__cccl/version.h"))?;
    let program =
        sh.create_dir("target/peer")?.join(format!("{:016x}", xxh3_64(inputs.as_bytes())));
    if !program.exists() {
        cmd!(sh, "{nvcc} {FLAGS...} -DNDEBUG --expt-relaxed-constexpr --extended-lambda")
            .args([format!("-I{}", include.display()), format!("-L{}/lib64", cuda.display())])
            .arg(source)
            .args(["-lcuda", "-Xlinker=-s", "-o"])
            .arg(&program)
            .run()?;
    }
    Ok(program)
}

fn library(name: &str, sources: &[PathBuf], cccl: Option<&Path>) -> Result<PathBuf> {
    let sh = shell()?;
    let nvcc = tools::nvcc()?;
    let cache = sh.create_dir("target/peer")?;

    // What every object depends on, beside its own source.
    let mut common = cmd!(sh, "{nvcc} --version").read()? + &FLAGS.join(" ");
    common += &sh.read_file("bench/peer/peer.cuh")?;
    if let Some(cccl) = cccl {
        common += &sh.read_file(cccl.join("cuda/std/__cccl/version.h"))?;
    }
    let compile = |source: &PathBuf| -> Result<PathBuf> {
        let sh = shell()?;
        let key = xxh3_64((sh.read_file(source)? + &common).as_bytes());
        let object = cache.join(format!("{key:016x}.o"));
        if !object.exists() {
            let include = cccl.map(|cccl| format!("-I{}", cccl.display()));
            let partial = object.with_extension("partial");
            cmd!(sh, "{nvcc} {FLAGS...} {include...} -c {source} -o {partial}").run()?;
            fs::rename(partial, &object)?;
        }
        Ok(object)
    };
    let objects: Vec<_> = sources.par_iter().map(compile).collect::<Result<_>>()?;

    let library = cache.join(name);
    cmd!(sh, "{nvcc} -shared -arch=sm_90 -cudart=static -Xlinker=-s {objects...} -o {library}")
        .quiet()
        .run()?;
    Ok(library)
}
