//! The scoreboard's file, and the table that ends a run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{geometric_mean, read, write};

/// From this many items on, the cost of a launch no longer counts.
pub const LARGE: usize = 1 << 24;
/// Up to this many, it dominates.
pub const SMALL: usize = 1 << 20;

/// How a cell compares with CUB, given the noise at its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Win,
    Tie,
    Loss,
}

/// One cell at one size. Times are microseconds a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub family: String,
    pub op: String,
    pub r#type: String,
    pub n: usize,
    pub warpfold_us: f64,
    pub cub_us: f64,
    pub limit_us: Option<f64>,
    pub warpfold_graph_us: f64,
    pub cub_graph_us: f64,
    pub warpfold_blocking_us: Option<f64>,
    pub thrust_us: Option<f64>,
}

impl Row {
    fn key(&self) -> (&str, &str, &str, usize) {
        (&self.family, &self.op, &self.r#type, self.n)
    }

    pub fn ratio(&self) -> f64 {
        self.cub_us / self.warpfold_us
    }

    pub fn graph_ratio(&self) -> f64 {
        self.cub_graph_us / self.warpfold_graph_us
    }

    pub fn limit_ratio(&self) -> Option<f64> {
        Some(self.cub_us / self.limit_us?)
    }

    pub fn verdict(&self) -> Verdict {
        let noise = if self.n >= LARGE { 0.97 } else { 0.90 };
        match self.ratio() {
            ratio if ratio < noise => Verdict::Loss,
            ratio if ratio > 1.0 / noise => Verdict::Win,
            _ => Verdict::Tie,
        }
    }

    pub fn blocking_ratio(&self) -> Option<f64> {
        Some(self.thrust_us? / self.warpfold_blocking_us?)
    }
}

/// Adds `row` to the file at `path`, in place of any earlier result for its cell and size.
pub fn merge(path: &Path, row: &Row) -> Result<()> {
    let earlier: Vec<Row> = if path.exists() { read(path)? } else { Vec::new() };
    let rows: BTreeMap<_, _> = earlier.iter().chain([row]).map(|row| (row.key(), row)).collect();
    write(path, rows.values())
}

/// The rows of each family that has any, in the order of the docs.
pub fn families(rows: &[Row]) -> Vec<(&'static str, Vec<&Row>)> {
    let names =
        ["reduce", "scan", "transform", "select", "keyed", "segmented", "histogram", "sort"];
    let of = |name| (name, rows.iter().filter(|row| row.family == name).collect::<Vec<_>>());
    names.into_iter().map(of).filter(|(_, rows)| !rows.is_empty()).collect()
}

/// Prints `rows`, which are grouped by family, and each family's geometric means.
pub fn print(rows: &[Row]) {
    println!(
        "Microseconds a call, then the peer's time over ours, and our speed as % of the limit"
    );
    println!("{:36} 2^  ours   CUB limit  CUB graph Thr.   %", "");
    for row in rows {
        let [ours, cub] = [row.warpfold_us, row.cub_us].map(four_digits);
        let limit = row.limit_us.map_or(String::new(), four_digits);
        let share = row.limit_us.map(|limit| format!("{:.0}", 100.0 * limit / row.warpfold_us));
        let blocking = row.blocking_ratio().map_or(String::new(), |ratio| format!("{ratio:.2}"));
        println!(
            "{:36} {:2} {ours:>5} {cub:>5} {limit:>5} {:4.2} {:5.2} {blocking:4} {:>3}",
            format!("{} {}", row.op, row.r#type),
            row.n.ilog2(),
            row.ratio(),
            row.graph_ratio(),
            share.unwrap_or_default(),
        );
    }
    for family in rows.chunk_by(|a, b| a.family == b.family) {
        println!(
            "{}: {} CUB, {} from 2^24 items, {} as graphs",
            family[0].family,
            mean(family.iter().map(Row::ratio)),
            mean(family.iter().filter(|row| row.n >= LARGE).map(Row::ratio)),
            mean(family.iter().map(Row::graph_ratio)),
        );
    }
    let small = rows.iter().filter(|row| row.n <= SMALL);
    println!("blocking, up to 2^20 items: {} Thrust", mean(small.filter_map(Row::blocking_ratio)));
}

fn four_digits(time: f64) -> String {
    let decimals = usize::from(time < 99.995) + usize::from(time < 999.95);
    format!("{time:.decimals$}")
}

/// The geometric mean, as text.
fn mean(ratios: impl Iterator<Item = f64>) -> String {
    geometric_mean(ratios).map_or("-".into(), |mean| format!("{mean:.2}x"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_replaces_one_row_and_keeps_the_others_in_order() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("results/gpu.csv");
        let row = |n, thrust_us| Row { n, thrust_us, ..Row::default() };
        for row in [row(65536, None), row(1024, None), row(65536, Some(2.5))] {
            merge(&path, &row)?;
        }
        assert_eq!(read::<Row>(&path)?, [row(1024, None), row(65536, Some(2.5))]);
        assert!(std::fs::read_to_string(path)?.starts_with("family,op,type,n,warpfold_us,cub_us,"));
        Ok(())
    }
}
