//! A user's project, outside the checkout.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, TempDir, cmd};

use super::route::Route;
use crate::{root, tools};

/// What a build can find, besides stable Rust.
#[derive(Clone, Copy)]
pub(super) enum Tools {
    None,
    Libcuda,
    LibcudaAndRustSrc,
}

pub(super) struct Project {
    sh: Shell,
    directory: TempDir,
}

impl Project {
    /// A project that depends on warpfold with `features`, and on the crates in `others`.
    pub(super) fn new(route: &Route, features: &str, others: &str) -> Result<Self> {
        let sh = Shell::new()?;
        let directory = sh.create_temp_dir()?;
        sh.change_dir(directory.path());
        let Route { source, patches, .. } = route;
        let manifest = format!(
            r#"
            package = {{ name = "installed", edition = "2024" }}
            profile.dev = {{ debug = "line-tables-only", incremental = false }}

            [dependencies]
            warpfold = {{ {source}, {features} }}
            {others}

            [patch.crates-io]
            {patches}
            "#
        );
        sh.write_file("Cargo.toml", manifest)?;
        // With the workspace's versions, profile and directory, most dependencies are already built.
        sh.copy_file(root().join("Cargo.lock"), ".")?;
        sh.set_var("CARGO_TARGET_DIR", root().join("target"));
        Ok(Self { sh, directory })
    }

    /// Builds a program, which the next build replaces.
    pub(super) fn build(&self, source: &str, tools: Tools) -> Result<PathBuf> {
        self.sh.write_file("src/main.rs", source)?;
        let build = cmd!(self.sh, "cargo build --quiet").quiet().env_remove("WARPFOLD_BUNDLE");
        let build = match tools {
            Tools::None => build.env_remove("CUDA_LIBRARY_PATH"),
            _ => build.env("CUDA_LIBRARY_PATH", tools::cuda_library_path()?),
        };
        let empty = self.directory.path().join("empty");
        let build = match tools {
            Tools::LibcudaAndRustSrc => build.env("WARPFOLD_RUST_SRC", tools::rust_src()?),
            _ => build.env("WARPFOLD_RUST_SRC", &empty).env("WARPFOLD_CACHE", &empty),
        };
        build.run()?;
        Ok(root().join("target/debug/installed"))
    }
}
