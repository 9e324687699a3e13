//! The commands that build, test and time warpfold.

mod build_ptx;
mod cargo;
mod commands;
mod install;
mod pack;
mod peer;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;

/// Builds, tests and times warpfold. Missing tools are installed under target/tools.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run an example on the GPU, or on the simulator if there is none
    Demo {
        /// The name of an example in host/examples
        #[arg(default_value = "reduce_scan")]
        example: String,
        /// The GPU to use; it must exist
        #[arg(long, value_name = "N")]
        device: Option<u32>,
    },
    /// Run every test on the simulator, and on the GPU if there is one
    Test {
        /// Fail if there is no GPU
        #[arg(long)]
        gpu: bool,
        /// The GPU to use; it must exist
        #[arg(long, value_name = "N")]
        device: Option<u32>,
    },
    /// Run the GPU tests under compute-sanitizer, and fail on any finding
    Sanitize {
        /// Tools (memcheck, racecheck, initcheck, synccheck; all by default), then filters of test
        /// names and the suite's options, such as `--shard 1/3`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check formatting and the API's documentation, and run clippy for the host and for the GPU
    Lint,
    /// Build and run the README's example outside the checkout, by a git URL and from .crate files
    CheckInstall,
    /// Rebuild the PTX of the built-in operations
    BuildPtx(build_ptx::Options),
    /// Time warpfold beside CUB and Thrust (`bench --help` lists the filters and modes)
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Redraw the chart and the docs' tables from bench/results, which needs no GPU
    Report,
    /// Make target/pack, which runs the tests, demos and benchmarks on a machine without Rust
    Pack {
        /// Rebuild only these parts, and keep the others as they are
        parts: Vec<pack::Part>,
    },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Demo { example, device } => commands::demo(&example, device),
        Command::Test { gpu, device } => commands::test(gpu, device),
        Command::Sanitize { arguments } => commands::sanitize(&arguments),
        Command::Lint => commands::lint(),
        Command::CheckInstall => install::check(),
        Command::BuildPtx(options) => build_ptx::run(&options),
        Command::Bench { arguments } => commands::bench(&arguments),
        Command::Report => commands::report(),
        Command::Pack { parts } => pack::run(&parts),
    }
}

/// The workspace's directory.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace").to_owned()
}

/// A shell in the workspace's directory.
fn shell() -> Result<xshell::Shell> {
    let sh = xshell::Shell::new()?;
    sh.change_dir(root());
    Ok(sh)
}
