//! Builds the crates that a module links with.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use toml::Table;
use warpfold_kernels::{SOURCE_DIR, SOURCE_HASH};

use crate::cache::{Cache, digest};
use crate::cargo::{self, Project};
use crate::manifest::{Manifest, Workspace};
use crate::rustc::{self, Rustc};
use crate::{Arch, Builder, Checks, Result};

const RECIPE: [&str; 2] = [include_str!("cargo.rs"), include_str!("libraries.rs")];

/// Crates to link with. Their paths are derived from their contents, so the hash identifies them.
#[derive(Hash)]
pub(crate) struct Libraries {
    /// Has the crates that `externs` depend on.
    search_path: PathBuf,
    externs: Vec<(String, PathBuf)>,
}

impl Libraries {
    pub(crate) fn add_to(&self, rustc: &mut Command) {
        rustc.arg(format!("-Ldependency={}", self.search_path.display()));
        for (name, path) in &self.externs {
            rustc.arg(format!("--extern={name}={}", path.display()));
        }
    }
}

/// What the source can name, and what `warpfold_kernels` is built on.
pub(crate) struct Linked {
    pub(crate) source: Libraries,
    pub(crate) kernels: Libraries,
}

pub(crate) fn build(builder: &Builder, cache: &Cache, rustc: &Rustc, arch: Arch) -> Result<Linked> {
    let of_kernels = Manifest::read(Path::new(SOURCE_DIR))?.dependencies()?;
    let workspace = Workspace::find(&builder.workspace)?;
    let of_source: Table = (builder.dependencies.iter())
        .map(|wanted| Manifest::read(&wanted.package)?.dependency(&wanted.name, &workspace))
        .collect::<Result<_>>()?;
    // Without crates of the user's, one build serves every profile.
    let checks = if of_source.is_empty() { Checks::default() } else { builder.checks };
    let project = Project::new(&of_kernels, &of_source, &workspace, checks);

    let run_cargo = || project.build(cache, rustc, workspace.manifest.directory());
    let directory = if of_source.is_empty() {
        let link = cache.entry("locked", (RECIPE, rustc, &project), |directory| {
            Ok(fs::write(directory.join("path"), run_cargo()?.display().to_string())?)
        })?;
        fs::read_to_string(link.join("path"))?.into()
    } else {
        // Only Cargo can tell whether a path dependency has changed.
        run_cargo()?
    };

    let select = |dependencies| {
        let externs = cargo::select(&directory, dependencies);
        externs.map(|externs| Libraries { search_path: directory.clone(), externs })
    };
    let (kernels, mut source) = (select(&of_kernels)?, select(&of_source)?);
    source.externs.push(("warpfold_kernels".into(), build_kernels(cache, rustc, &kernels, arch)?));
    Ok(Linked { source, kernels })
}

/// rustc builds this crate directly: Cargo would mix its path into every symbol's name.
fn build_kernels(cache: &Cache, rustc: &Rustc, uses: &Libraries, arch: Arch) -> Result<PathBuf> {
    // An rlib records the hashes of its own dependencies, so other crates do not matter.
    let contents = uses.externs.iter().map(|(_, path)| Ok(digest(fs::read(path)?)));
    let inputs = (RECIPE, rustc, contents.collect::<Result<Vec<_>>>()?, SOURCE_HASH, arch);
    let directory = cache.entry("kernels", inputs, |directory| {
        let mut command = rustc.command("warpfold_kernels", directory, arch);
        command
            .arg(Path::new(SOURCE_DIR).join("src/lib.rs"))
            .args(["--edition=2024", "--crate-type=rlib"])
            // True of every crate that `Rustc::command` builds with rustc's own back end.
            .args(rustc.nvvm.is_none().then_some("--cfg=calls_stay_whole"))
            .arg(format!("--remap-path-prefix={SOURCE_DIR}=warpfold-kernels"));
        uses.add_to(&mut command);
        rustc::run(&mut command).map(drop)
    })?;
    Ok(directory.join("libwarpfold_kernels.rlib"))
}
