//! Times warpfold beside CUB and Thrust. docs/performance.md has the method.

mod collectives;
mod examples;
mod measure;
mod modes;
mod peer;
mod scoreboard;
mod sweep;
mod tasks;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use serde::Serialize;
use warpfold::Device;
use warpfold_bench::{Cell, Family};

/// Times warpfold beside CUB and Thrust.
#[derive(Parser)]
struct Options {
    /// Only these families
    families: Vec<Family>,
    /// Only these operations, as the results name them: sum,argmax
    #[arg(long = "op", value_name = "OPS", value_delimiter = ',')]
    ops: Vec<String>,
    /// Only these types, as the results name them; `i8` also selects `i8->i32`
    #[arg(long = "type", value_name = "TYPES", value_delimiter = ',')]
    types: Vec<String>,
    /// The numbers of items, as powers of two; segmented cells always have 2^26
    #[arg(short = 'n', long, value_delimiter = ',', default_value = "10,16,20,24,28")]
    #[arg(value_parser = value_parser!(u8).range(10..=30))]
    sizes: Vec<u8>,
    /// What to measure
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// The file for the results [default: bench/results/MODEL.csv, or MODEL-MODE.csv]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Picks the sweep's sizes and data [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// The GPU to use
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// Time the sm_75 kernels instead of the ones tuned for the GPU
    #[arg(long, requires = "out")]
    baseline: bool,
    /// Be the scoreboard's worker process, from this cell on
    #[arg(long, hide = true)]
    worker: Option<usize>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Mode {
    /// Every selected cell beside CUB, Thrust and the hardware's limit
    #[default]
    Scoreboard,
    /// The time to the first sum, with the driver's cache of compiled kernels turned off
    ColdStart,
    /// Each selected cell's scratch, as a share of its input at the largest size
    Scratch,
    /// Order-keeping closures beside the built-in sum and scan, at the largest size
    Closures,
    /// Warp and block reductions and scans in hand-written kernels, beside CUB's
    Collectives,
    /// A chain of tasks beside the same jobs, and beside CUDASTF
    Tasks,
    /// Odd sizes, misaligned slices, large items, skewed data and exact sums, beside CUB
    Sweep,
    /// The `query` and `particles` examples from end to end, beside Thrust
    Examples,
}

impl Options {
    fn open(&self) -> warpfold::Result<Device> {
        if self.baseline {
            Device::with_baseline_kernels(self.device)
        } else {
            Device::new(self.device)
        }
    }

    fn selects(&self, cell: &Cell) -> bool {
        let is_type =
            |name: &String| cell.item == name || cell.item.split("->").next() == Some(name);
        (self.families.is_empty() || self.families.contains(&cell.family))
            && (self.ops.is_empty() || self.ops.iter().any(|op| op == cell.op))
            && (self.types.is_empty() || self.types.iter().any(is_type))
    }

    /// The selected cells, each at every size.
    fn cells(&self) -> Result<Vec<(&'static Cell, usize)>> {
        let cells: Vec<_> = Cell::scoreboard()
            .filter(|cell| self.selects(cell))
            .flat_map(|cell| cell.sizes(&self.sizes).iter().map(move |size| (cell, 1 << size)))
            .collect();
        let known: Vec<_> = Cell::scoreboard().map(Cell::to_string).collect();
        ensure!(!cells.is_empty(), "no cell passes the filters; there are: {}", known.join(", "));
        Ok(cells)
    }

    /// Unless one is named, `bench/results/h100.csv` or `h100-MODE.csv` for an "NVIDIA H100 80GB HBM3".
    fn results_path(&self, gpu: &str) -> PathBuf {
        let suffix = match self.mode {
            Mode::Scoreboard => String::new(),
            mode => format!("-{}", mode.to_possible_value().expect("no mode is hidden").get_name()),
        };
        let model = gpu.split([' ', '-']).find(|word| word.contains(char::is_numeric));
        let model = model.unwrap_or("gpu").to_lowercase();
        self.out.clone().unwrap_or_else(|| format!("bench/results/{model}{suffix}.csv").into())
    }

    /// Replaces the mode's results.
    fn save(&self, gpu: &Device, rows: &[impl Serialize]) -> Result<()> {
        warpfold_bench::results::write(&self.results_path(gpu.name()), rows)
    }

    fn largest_size(&self) -> usize {
        1 << self.sizes.iter().max().expect("clap asks for a size")
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    match (options.mode, options.worker) {
        (Mode::Scoreboard, None) => scoreboard::run(&options),
        (Mode::Scoreboard, Some(first)) => scoreboard::work(&options, first),
        (Mode::ColdStart, _) => {
            // SAFETY: no other thread has been started.
            unsafe { std::env::set_var("CUDA_CACHE_DISABLE", "1") };
            modes::cold_start(&options)
        }
        (Mode::Scratch, _) => modes::scratch(&options),
        (Mode::Closures, _) => modes::closures(&options),
        (Mode::Collectives, _) => collectives::run(&options),
        (Mode::Tasks, _) => tasks::run(&options),
        (Mode::Sweep, _) => sweep::run(&options),
        (Mode::Examples, _) => examples::run(&options),
    }
}
