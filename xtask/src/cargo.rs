//! Runs cargo with the features and the environment that the workspace needs.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

use crate::{shell, tools};

/// The kinds of device to build for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Devices {
    Simulator,
    /// Much quicker to build than both: no kernel is compiled for the host.
    Gpu,
    Both,
}

pub(crate) struct Cargo {
    sh: Shell,
    features: &'static str,
}

impl Cargo {
    pub(crate) fn new(devices: Devices) -> Result<Self> {
        let cargo = Self::without_tools(devices)?;
        // Even without `cuda`: the builder's own tests compile for the GPU.
        cargo.sh.set_var("WARPFOLD_RUST_SRC", tools::rust_src()?);
        if devices != Devices::Simulator {
            cargo.sh.set_var("CUDA_LIBRARY_PATH", tools::cuda_library_path()?);
        }
        Ok(cargo)
    }

    /// For commands that neither link with libcuda nor build PTX.
    pub(crate) fn without_tools(devices: Devices) -> Result<Self> {
        let features = match devices {
            Devices::Simulator => "sim",
            Devices::Gpu => "cuda",
            Devices::Both => "sim,cuda",
        };
        Ok(Self { sh: shell()?, features })
    }

    /// `cargo SUBCOMMAND` on `packages`, or on the whole workspace if there are none.
    pub(crate) fn command(&self, subcommand: &str, packages: &[&str]) -> Cmd<'_> {
        let workspace = packages.is_empty().then_some("--workspace");
        let packages = packages.iter().map(|package| format!("--package={package}"));
        let features = self.features;
        cmd!(
            self.sh,
            "cargo {subcommand} {workspace...} {packages...} --no-default-features --features {features}"
        )
    }

    /// Builds `targets` of `packages` for release.
    pub(crate) fn programs(&self, packages: &[&str], targets: &[&str]) -> Result<Vec<Program>> {
        let build = self.command("build", packages).arg("--release").args(targets);
        let messages = build.arg("--message-format=json-render-diagnostics").read()?;
        let messages: Vec<Value> = messages.lines().map(str::parse).collect::<Result<_, _>>()?;
        Ok(messages.iter().filter_map(Program::from_message).collect())
    }
}

/// An executable or an example library that cargo has built.
pub(crate) struct Program {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

impl Program {
    fn from_message(message: &Value) -> Option<Self> {
        let kind = message["target"]["kind"][0].as_str()?;
        let path =
            if kind == "example" { &message["filenames"][0] } else { &message["executable"] };
        Some(Self {
            kind: kind.into(),
            name: message["target"]["name"].as_str()?.into(),
            path: path.as_str()?.into(),
        })
    }
}
