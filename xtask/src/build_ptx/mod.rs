//! Builds the PTX of the built-in operations, which the host crate embeds.

pub(crate) mod bundle;
// A link to the file with which the host crate decodes the bundle.
mod numbering;
mod ptxas;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use rayon::prelude::*;
use warpfold_builder::{Arch, Builder, Nvvm};
use warpfold_kernels::builtin::FAMILIES;

use crate::{root, tools};

#[derive(Args)]
pub(crate) struct Options {
    /// Change nothing; fail if the PTX is stale, is rejected by ptxas, or uses local memory
    #[arg(long)]
    check: bool,
    /// With `--check`: compile and assemble only a few families, and trust the source's hash for the others
    #[arg(long, requires = "check")]
    quick: bool,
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

/// The families that a quick check compiles, enough to notice a change of the compiler or its flags.
const QUICK_FAMILIES: usize = 2;

/// The kernels of one family for one architecture.
struct Module {
    arch: Arch,
    ptx: String,
    /// A copy of `ptx`, for people and ptxas to read.
    file: PathBuf,
}

/// One file of the bundle.
struct Family {
    name: &'static str,
    /// Newest architecture first.
    modules: Vec<Module>,
}

impl Family {
    fn compile(builder: &Builder, name: &'static str, texts: &Path) -> Result<Self> {
        let source = format!("warpfold_kernels::export_builtins!({name});");
        let modules = Arch::ALL.into_par_iter().rev().map(|arch| {
            let ptx = (builder.build(&source, arch))
                .with_context(|| format!("{name} fails for {}", arch.name()))?;
            let file = texts.join(format!("{name}.{}.ptx", arch.name()));
            fs::write(&file, &ptx)?;
            Ok(Module { arch, ptx, file })
        });
        Ok(Self { name, modules: modules.collect::<Result<_>>()? })
    }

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
    let compile = |names: &[&'static str]| -> Result<Vec<_>> {
        (names.par_iter().with_max_len(1))
            .map(|name| Family::compile(&builder, name, &texts))
            .collect()
    };
    fs::create_dir_all(&texts)?;
    rayon::ThreadPoolBuilder::new().num_threads(2).build()?.install(|| {
        if options.check {
            bundle::check_files(&bundle)?;
            let names = if options.quick { &FAMILIES[..QUICK_FAMILIES] } else { FAMILIES };
            let families = compile(names)?;
            bundle::compare(&bundle, &families)?;
            ptxas::check(&families)
        } else {
            bundle::write(&bundle, &compile(FAMILIES)?)
        }
    })
}
