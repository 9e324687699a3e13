//! Runs cargo with the features and the environment that the workspace needs.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

use crate::{shell, tools};

pub(crate) struct Cargo {
    sh: Shell,
    cuda: bool,
}

impl Cargo {
    /// Builds with the simulator, and with the `cuda` feature if `cuda` is set.
    pub(crate) fn new(cuda: bool) -> Result<Self> {
        let sh = shell()?;
        // Even without `cuda`: the builder's own tests compile for the GPU.
        sh.set_var("WARPFOLD_RUST_SRC", tools::rust_src()?);
        if cuda {
            sh.set_var("CUDA_LIBRARY_PATH", tools::cuda_library_path()?);
        }
        Ok(Self { sh, cuda })
    }

    /// `cargo SUBCOMMAND` on `packages`, or on the whole workspace if there are none.
    pub(crate) fn command(&self, subcommand: &str, packages: &[&str]) -> Cmd<'_> {
        let workspace = packages.is_empty().then_some("--workspace");
        let packages = packages.iter().map(|package| format!("--package={package}"));
        let features = if self.cuda { "warpfold/sim,cuda" } else { "warpfold/sim" };
        cmd!(
            self.sh,
            "cargo {subcommand} {workspace...} {packages...} --no-default-features --features {features}"
        )
    }

    /// Builds `targets` of `packages` for release, and returns each program's name and path.
    pub(crate) fn programs(
        &self,
        packages: &[&str],
        targets: &[&str],
    ) -> Result<Vec<(String, PathBuf)>> {
        let build = self.command("build", packages).arg("--release").args(targets);
        let mut programs = Vec::new();
        for line in build.arg("--message-format=json-render-diagnostics").read()?.lines() {
            let message: Value = serde_json::from_str(line)?;
            if let (Some(name), Some(path)) =
                (message["target"]["name"].as_str(), message["executable"].as_str())
            {
                programs.push((name.to_owned(), path.into()));
            }
        }
        Ok(programs)
    }
}
