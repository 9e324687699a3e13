//! Builds the PTX of the built-in operations, which the host crate embeds.

#[path = "../../host/src/backend/cuda/ptx/numbering.rs"]
mod numbering;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use brotli::enc::BrotliEncoderParams;
use clap::{Args, ValueEnum};
use rayon::prelude::*;
use warpfold_builder::{Arch, Builder, Nvvm};
use warpfold_kernels::SOURCE_HASH;
use warpfold_kernels::builtin::FAMILIES;

use crate::{root, tools};

const SIZE_LIMIT: usize = 3 << 20;
const HASH_FILE: &str = "source-hash";
const STALE: &str = "the bundle is stale: run `cargo xtask build-ptx`";

#[derive(Args)]
pub(crate) struct Options {
    /// Change nothing; fail if the PTX is stale, is rejected by ptxas, or uses local memory
    #[arg(long)]
    check: bool,
    /// The code generator
    #[arg(long, default_value = "rustc")]
    codegen: Codegen,
    /// For `nvvm`: the file librustc_codegen_nvvm.so
    #[arg(long, env = "WARPFOLD_NVVM_BACKEND", value_name = "FILE")]
    nvvm_backend: Option<PathBuf>,
    /// For `nvvm`: the rustc that built that file
    #[arg(long, env = "WARPFOLD_NVVM_RUSTC", value_name = "FILE")]
    nvvm_rustc: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Codegen {
    /// rustc's own NVPTX back end, into host/ptx
    Rustc,
    /// rust-cuda's rustc_codegen_nvvm, into target/nvvm/bundle (see docs/nvvm.md)
    Nvvm,
}

impl Options {
    fn nvvm(&self) -> Result<Nvvm> {
        let backend = self.nvvm_backend.as_ref().context(
            "no NVVM back end is named: install rust-cuda, which no registry has, and give its \
             librustc_codegen_nvvm.so as --nvvm-backend or WARPFOLD_NVVM_BACKEND (docs/nvvm.md)",
        )?;
        let rustc = self.nvvm_rustc.as_ref().context(
            "the NVVM back end loads only into the rustc that built it: give that program's path \
             as --nvvm-rustc or WARPFOLD_NVVM_RUSTC (docs/nvvm.md)",
        )?;
        Ok(Nvvm::new(backend, rustc)?)
    }
}

/// The kernels of one family for one architecture.
struct Module {
    arch: Arch,
    ptx: String,
    /// The copy under `target`, for people and ptxas to read.
    text_file: PathBuf,
}

/// One file of the bundle.
struct Family {
    file_name: String,
    /// Newest architecture first.
    modules: Vec<Module>,
}

impl Family {
    /// The modules differ little, so they are compressed as one text, with a NUL after each.
    fn text(&self) -> String {
        self.modules.iter().flat_map(|module| [&module.ptx, "\0"]).collect()
    }
}

/// Rebuilds a bundle, or with `check`, only compares it with the source and assembles it.
pub(crate) fn run(options: &Options) -> Result<()> {
    let mut builder = Builder::new(root().join("target/warpfold"), root());
    let [bundle, texts] = match options.codegen {
        Codegen::Rustc => {
            builder.rust_src = Some(tools::rust_src()?);
            ["host/ptx", "target/ptx"]
        }
        Codegen::Nvvm => {
            builder.nvvm = Some(options.nvvm()?);
            ["target/nvvm/bundle", "target/nvvm/ptx"]
        }
    }
    .map(|path| root().join(path));
    if options.check {
        let is_fresh = read(&bundle, HASH_FILE)? == SOURCE_HASH.as_bytes();
        ensure!(is_fresh, "{STALE} (the kernels have changed)");
    }
    rayon::ThreadPoolBuilder::new().num_threads(2).build()?.install(|| {
        let families: Vec<_> = (FAMILIES.par_iter().with_max_len(1))
            .map(|family| {
                let architectures = Arch::ALL.into_par_iter().rev();
                let modules = architectures.map(|arch| compile(&builder, family, arch, &texts));
                Ok(Family {
                    file_name: format!("{family}.br"),
                    modules: modules.collect::<Result<_>>()?,
                })
            })
            .collect::<Result<_>>()?;
        if options.check { verify(&bundle, &families) } else { write(&bundle, &families) }
    })
}

fn compile(builder: &Builder, family: &str, arch: Arch, directory: &Path) -> Result<Module> {
    let name = format!("{family}.{}", arch.name());
    let source = format!("warpfold_kernels::export_builtins!({family});");
    let ptx = builder.build(&source, arch).with_context(|| format!("{name} does not build"))?;
    let text_file = directory.join(format!("{name}.ptx"));
    fs::create_dir_all(directory)?;
    fs::write(&text_file, &ptx)?;
    Ok(Module { arch, ptx, text_file })
}

fn write(bundle: &Path, families: &[Family]) -> Result<()> {
    // The window spans a whole family, whose kernels differ little from each other.
    let parameters = BrotliEncoderParams { quality: 9, lgwin: 24, ..Default::default() };
    let compress = |family: &Family| {
        let (text, mut bytes) = (family.text(), Vec::new());
        let encoded = numbering::encode(&text);
        ensure!(numbering::decode(&encoded) == text, "{} would not decode", family.file_name);
        brotli::BrotliCompress(&mut encoded.as_bytes(), &mut bytes, &parameters)?;
        Ok(bytes)
    };
    let compressed: Vec<_> =
        families.par_iter().with_max_len(1).map(compress).collect::<Result<_>>()?;
    let size = compressed.iter().map(Vec::len).sum();
    check_size(size)?;

    fs::create_dir_all(bundle)?;
    for path in strays(bundle, families)? {
        fs::remove_file(path)?;
    }
    for (family, bytes) in families.iter().zip(compressed) {
        write_if_changed(&bundle.join(&family.file_name), &bytes)?;
    }
    // Last, so that an interrupted run leaves a bundle that is refused.
    write_if_changed(&bundle.join(HASH_FILE), SOURCE_HASH.as_bytes())?;
    println!("{}: {} families, {} KiB", bundle.display(), families.len(), size >> 10);
    Ok(())
}

/// A file that is written again would rebuild the host crate.
fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if !fs::read(path).is_ok_and(|old| old == bytes) {
        fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn verify(bundle: &Path, families: &[Family]) -> Result<()> {
    let strays = strays(bundle, families)?;
    ensure!(strays.is_empty(), "{STALE} (no family has {strays:?})");
    let mut size = 0;
    for family in families {
        let compressed = read(bundle, &family.file_name)?;
        size += compressed.len();
        let text = std::io::read_to_string(brotli::Decompressor::new(&compressed[..], 1 << 16));
        let ptx = numbering::decode(&text.context(STALE)?);
        ensure!(ptx == family.text(), "{STALE} ({} differs)", family.file_name);
    }
    check_size(size)?;

    let ptxas = tools::ptxas()?;
    let modules = families.par_iter().with_max_len(1).flat_map(|family| &family.modules);
    let faults: Vec<_> =
        modules.map(|module| local_memory(&ptxas, module)).collect::<Result<_>>()?;
    let faults = faults.concat();
    ensure!(faults.is_empty(), "built-in kernels use local memory:\n{}", faults.join("\n"));
    println!("the bundle is fresh, and no kernel uses local memory ({} KiB)", size >> 10);
    Ok(())
}

fn read(bundle: &Path, name: &str) -> Result<Vec<u8>> {
    fs::read(bundle.join(name)).with_context(|| format!("{STALE} (it has no {name})"))
}

fn check_size(size: usize) -> Result<()> {
    ensure!(size < SIZE_LIMIT, "the bundle has {size} bytes, and must stay under {SIZE_LIMIT}");
    Ok(())
}

/// The files in the bundle that no family accounts for.
fn strays(bundle: &Path, families: &[Family]) -> Result<Vec<PathBuf>> {
    let names = families.iter().map(|family| family.file_name.as_str()).chain([HASH_FILE]);
    let expected: BTreeSet<_> = names.map(|name| bundle.join(name)).collect();
    let mut paths: Vec<_> =
        fs::read_dir(bundle)?.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
    paths.retain(|path| !expected.contains(path));
    Ok(paths)
}

/// Assembles `module`, and describes each function that has a stack frame or spills.
fn local_memory(ptxas: &Path, module: &Module) -> Result<Vec<String>> {
    let output = Command::new(ptxas)
        .args(["--verbose", "--gpu-name", module.arch.name(), "--output-file"])
        .args([&module.text_file.with_extension("cubin"), &module.text_file])
        .output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "ptxas rejects {}:\n{log}", module.text_file.display());

    let functions: Vec<_> = (log.split("Function properties for ").skip(1))
        .filter_map(|report| report.lines().next().zip(report.lines().nth(1)))
        .collect();
    ensure!(!functions.is_empty(), "ptxas found no kernel in {}", module.text_file.display());
    let has_bytes = |usage: &str| usage.split(',').any(|part| !part.trim().starts_with("0 bytes"));
    let faults = functions.into_iter().filter(|(_, usage)| has_bytes(usage));
    Ok(faults
        .map(|(name, usage)| format!("{} {name}: {}", module.arch.name(), usage.trim()))
        .collect())
}
