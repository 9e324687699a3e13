//! The files in `bench/results`. The `bench` program writes them, and the `report` program turns
//! them into the docs' tables and chart.

#![expect(missing_docs, reason = "the fields are the columns in docs/performance.md")]

pub mod scoreboard;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A row of `MODEL-cold-start.csv`.
#[derive(Serialize, Deserialize)]
pub struct ColdStart {
    pub open_ms: f64,
    pub first_upload_ms: f64,
    pub first_sum_ms: f64,
}

/// A row of `MODEL-scratch.csv`.
#[derive(Serialize, Deserialize)]
pub struct Scratch {
    pub family: String,
    pub op: String,
    pub r#type: String,
    pub n: usize,
    pub scratch_bytes: u64,
    pub input_bytes: u64,
}

impl Scratch {
    pub fn percent(&self) -> f64 {
        100.0 * self.scratch_bytes as f64 / self.input_bytes as f64
    }
}

/// A row of `MODEL-closures.csv`.
#[derive(Serialize, Deserialize)]
pub struct Closure {
    pub op: String,
    pub r#type: String,
    pub n: usize,
    pub built_in_us: f64,
    pub closure_us: f64,
}

impl Closure {
    pub fn time_ratio(&self) -> f64 {
        self.closure_us / self.built_in_us
    }
}

/// A row of `MODEL-collectives.csv`. Times are for a launch, and CUB's is that of its fastest algorithm.
#[derive(Serialize, Deserialize)]
pub struct Collective {
    pub collective: String,
    pub r#type: String,
    pub threads: u32,
    pub warpfold_us: f64,
    pub cub_us: f64,
    pub cub_algorithm: String,
}

/// A row of `MODEL-tasks.csv`.
#[derive(Serialize, Deserialize)]
pub struct Chain {
    pub chain: String,
    pub length: u32,
    pub each_us: f64,
    pub peak_mib: Option<u64>,
}

/// A row of `MODEL-sweep.csv`.
#[derive(Serialize, Deserialize)]
pub struct Swept {
    pub seed: u32,
    pub op: String,
    pub r#type: String,
    pub variant: String,
    pub n: usize,
    pub warpfold_us: f64,
    pub task_us: f64,
    pub cub_us: f64,
    pub allowed_us: f64,
}

impl Swept {
    /// Whether it takes longer than it is allowed to, as a job or as a task.
    pub fn is_behind(&self) -> bool {
        self.warpfold_us.max(self.task_us) > self.allowed_us
    }
}

/// A row of `MODEL-examples.csv`.
#[derive(Serialize, Deserialize)]
pub struct Example {
    pub example: String,
    pub n: usize,
    pub warpfold_us: f64,
    pub thrust_us: f64,
}

/// Replaces the file at `path`.
pub fn write(path: &Path, rows: impl IntoIterator<Item: Serialize>) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.serialize(row))?;
    fs::create_dir_all(path.parent().context("the results need a file name")?)?;
    fs::write(path, writer.into_inner()?).with_context(|| path.display().to_string())
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let rows = csv::Reader::from_path(path).and_then(|mut file| file.deserialize().collect());
    rows.with_context(|| path.display().to_string())
}

/// A time, with no more digits than a run can tell apart.
pub fn rounded(time: f64) -> f64 {
    (time * 100.0).round() / 100.0
}

/// `None` if there are no ratios.
pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}
