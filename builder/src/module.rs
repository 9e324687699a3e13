//! Compiles the source, and links it with its libraries into one PTX module.

use std::path::Path;
use std::process::Command;

use fs_err as fs;
use regex_lite::Regex;

use crate::cache::Cache;
use crate::libraries::{Libraries, Linked};
use crate::rustc::{self, Rustc};
use crate::{Arch, Builder, Error, Result, SOURCE_FILE, diagnostic, nvvm, repair};

const RECIPE: [&str; 2] = [include_str!("module.rs"), repair::RECIPE];

pub(crate) fn build(
    builder: &Builder,
    cache: &Cache,
    rustc: &Rustc,
    libraries: &Linked,
    source: &str,
    arch: Arch,
) -> Result<String> {
    let Builder { edition, checks, cfgs, .. } = builder;
    let inputs = (RECIPE, rustc, &libraries.source, source, edition, checks, cfgs, arch);
    let directory = cache.entry("module", inputs, |directory| {
        let scratch = directory.join("scratch");
        fs::create_dir(&scratch)?;
        let source = format!("{source}\n::warpfold_kernels::panic_handler!();\n");
        let compiled = rustc::run(
            link(rustc, &libraries.source, &scratch, &source, arch)?
                .args(["--emit=dep-info", "--error-format=json", "--edition", edition])
                .arg(format!("-Coverflow-checks={}", checks.overflow))
                .arg(format!("-Cdebug-assertions={}", checks.debug_assertions))
                .args(cfgs.iter().flat_map(|cfg| ["--cfg", cfg])),
        );

        let ptx = match linked_ir(&scratch)?.as_deref().and_then(repair::call_routines) {
            Some(ir) => repair::generate(&ir, cache, rustc, &libraries.kernels, arch)?,
            None => {
                compiled.map_err(with_diagnostics)?;
                fs::read_to_string(scratch.join("gpu.s"))?
            }
        };
        check_inputs(&fs::read_to_string(scratch.join("gpu.d"))?)?;
        check_resolved(&ptx)?;
        fs::write(directory.join("gpu.ptx"), ptx)?;
        fs::rename(scratch.join(SOURCE_FILE), directory.join(SOURCE_FILE))?;
        Ok(fs::remove_dir_all(scratch)?)
    })?;
    Ok(fs::read_to_string(directory.join("gpu.ptx"))?)
}

/// A command that compiles `source` with all that it calls into `gpu.ll` in `directory`.
pub(crate) fn link(
    rustc: &Rustc,
    libraries: &Libraries,
    directory: &Path,
    source: &str,
    arch: Arch,
) -> Result<Command> {
    fs::write(directory.join(SOURCE_FILE), source)?;
    let mut command = rustc.command("gpu", directory, arch);
    command.args([SOURCE_FILE, "-Zcrate-attr=no_std", "-Zcrate-attr=feature(abi_ptx)"]);
    if rustc.nvvm.is_some() {
        nvvm::link(&mut command);
    } else {
        // Fat LTO stands in for a PTX linker. rustc skips it unless `link` is emitted.
        command.args(["--crate-type=staticlib", "-Clto=fat", "--emit=asm,llvm-ir,link"]);
    }
    libraries.add_to(&mut command);
    Ok(command)
}

/// The IR is there even if the back end has failed on it, but then under a temporary name.
fn linked_ir(directory: &Path) -> Result<Option<String>> {
    let mut files = fs::read_dir(directory)?.flatten().map(|file| file.path());
    let file = files.find(|file| file.extension().is_some_and(|extension| extension == "ll"));
    Ok(file.map(fs::read_to_string).transpose()?)
}

fn with_diagnostics(error: Error) -> Error {
    let Error::Tool { output, .. } = &error else { return error };
    let diagnostics = diagnostic::parse(output);
    if diagnostics.is_empty() { error } else { Error::Source(diagnostics) }
}

/// Refuses what `include!` or `env!` read: a change to it would not rebuild the module.
fn check_inputs(dep_info: &str) -> Result<()> {
    let outside = dep_info.lines().find_map(|line| match line.strip_prefix("# env-dep:") {
        Some(variable) => Some(format!("the variable {}", variable.split('=').next()?)),
        None => line.strip_suffix(':').filter(|&file| file != SOURCE_FILE).map(str::to_owned),
    });
    outside.map_or(Ok(()), |input| Err(Error::OutsideInput(input)))
}

/// rustc does not mind a missing function; the driver would, when the program runs.
fn check_resolved(ptx: &str) -> Result<()> {
    // Dynamic shared memory is `.extern` too, and the launch defines it.
    let external =
        r"(?m)^\.extern\s+\.(?:func\s+(?:\([^)]*\)\s*)?|global\s+(?:[.\d]\w*\s+)*)([\w$]+)";
    let symbols: Vec<_> = (Regex::new(external).expect("a valid pattern").captures_iter(ptx))
        .map(|found| found[1].to_owned())
        .collect();
    if symbols.is_empty() { Ok(()) } else { Err(Error::UnresolvedSymbols(symbols)) }
}
