//! Makes `target/pack`, for a machine with a GPU and no Rust.

use std::fs;

use anyhow::Result;
use clap::ValueEnum;

use crate::cargo::Cargo;
use crate::{peer, shell};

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
    /// The package, its targets, and the directory of the pack that they go in.
    fn contents(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Test => ("warpfold-tests", "--test=suite", "tests"),
            Self::Demo => ("warpfold", "--examples", "examples"),
            Self::Bench => ("warpfold-bench", "--bins", "bench"),
        }
    }
}

pub(crate) fn run(parts: &[Part]) -> Result<()> {
    let sh = shell()?;
    let cargo = Cargo::new(true)?;
    let pack = sh.create_dir("target/pack")?;
    for &part in if parts.is_empty() { Part::value_variants() } else { parts } {
        let (package, targets, directory) = part.contents();
        let mut files = cargo.programs(&[package], &[targets])?;
        if part == Part::Bench {
            files.push(("libpeer.so".into(), peer::build()?));
        }
        sh.remove_path(pack.join(directory))?;
        let directory = sh.create_dir(pack.join(directory))?;
        for (name, path) in files {
            fs::copy(path, directory.join(name))?;
        }
    }
    sh.copy_file("xtask/pack/run", &pack)?;
    println!("Copy {} to the machine with the GPU, and start its `run`.", pack.display());
    Ok(())
}
