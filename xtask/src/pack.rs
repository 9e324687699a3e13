//! Makes `target/pack`, for a machine with a GPU and no Rust.

use std::fs;

use anyhow::Result;
use clap::ValueEnum;

use crate::build_ptx::bundle::check_hash;
use crate::cargo::{Cargo, Devices};
use crate::{peer, root, shell};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Part {
    /// The integration suite
    Test,
    /// The examples
    Demo,
    /// The benchmark and its peer
    Bench,
}

impl Part {
    /// The flag that selects its targets, their kind in cargo's messages, and their directory.
    fn targets(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Test => ("--test=suite", "test", "tests"),
            Self::Demo => ("--examples", "example", "examples"),
            Self::Bench => ("--bin=bench", "bin", "bench"),
        }
    }
}

pub(crate) fn run(parts: &[Part]) -> Result<()> {
    let sh = shell()?;
    // The programs would refuse it too, but only on the other machine.
    let bundle = sh.var("WARPFOLD_BUNDLE").unwrap_or_else(|_| "host/ptx".to_owned());
    check_hash(&root().join(bundle))?;

    let parts = if parts.is_empty() { Part::value_variants() } else { parts };
    let flags: Vec<_> = parts.iter().map(|part| part.targets().0).collect();
    // Always the same packages, so that their dependencies are built with the same features.
    let packages = ["warpfold", "warpfold-bench", "warpfold-tests"];
    let programs = Cargo::new(Devices::Gpu)?.programs(&packages, &flags)?;

    let pack = sh.create_dir("target/pack")?;
    for (_, kind, directory) in parts.iter().map(|part| part.targets()) {
        sh.remove_path(pack.join(directory))?;
        let directory = sh.create_dir(pack.join(directory))?;
        for program in programs.iter().filter(|program| program.kind == kind) {
            fs::copy(&program.path, directory.join(&program.name))?;
        }
    }
    if parts.contains(&Part::Bench) {
        for library in peer::build()? {
            sh.copy_file(library, pack.join("bench"))?;
        }
        sh.copy_file(peer::stf_chain()?, pack.join("bench/stf-chain"))?;
    }
    sh.copy_file("host/examples/torch/main.py", pack.join("torch_demo.py"))?;
    sh.copy_file("xtask/pack/run", &pack)?;
    println!("Copy {} to the machine with the GPU, and start its `run`.", pack.display());
    Ok(())
}
