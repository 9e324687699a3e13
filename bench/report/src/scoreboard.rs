//! The results file, and the table that ends a run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

const LARGE: usize = 1 << 24;

/// One cell at one size. Times are microseconds a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are the columns in docs/performance.md")]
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

    fn ratio(&self) -> f64 {
        self.cub_us / self.warpfold_us
    }

    fn graph_ratio(&self) -> f64 {
        self.cub_graph_us / self.warpfold_graph_us
    }

    fn blocking_ratio(&self) -> Option<f64> {
        Some(self.thrust_us? / self.warpfold_blocking_us?)
    }
}

/// Adds `row` to the file at `path`, in place of any earlier result for its cell and size.
pub fn merge(path: &Path, row: &Row) -> Result<()> {
    let earlier = if path.exists() { read(path)? } else { Vec::new() };
    let rows: BTreeMap<_, _> = earlier.iter().chain([row]).map(|row| (row.key(), row)).collect();
    write(path, rows.values())
}

/// Replaces the file at `path`.
pub fn write(path: &Path, rows: impl IntoIterator<Item: Serialize>) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.serialize(row))?;
    fs::create_dir_all(path.parent().context("the results need a file name")?)?;
    Ok(fs::write(path, writer.into_inner()?)?)
}

fn read(path: &Path) -> csv::Result<Vec<Row>> {
    csv::Reader::from_path(path)?.deserialize().collect()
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
    let small = rows.iter().filter(|row| row.n <= 1 << 20);
    println!("blocking, up to 2^20 items: {} Thrust", mean(small.filter_map(Row::blocking_ratio)));
}

fn four_digits(time: f64) -> String {
    let decimals = usize::from(time < 99.995) + usize::from(time < 999.95);
    format!("{time:.decimals$}")
}

/// The geometric mean, as text.
fn mean(ratios: impl Iterator<Item = f64>) -> String {
    let logs: Vec<f64> = ratios.map(f64::ln).collect();
    if logs.is_empty() {
        return "-".into();
    }
    format!("{:.2}x", (logs.iter().sum::<f64>() / logs.len() as f64).exp())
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
        assert_eq!(read(&path)?, [row(1024, None), row(65536, Some(2.5))]);
        assert!(fs::read_to_string(path)?.starts_with("family,op,type,n,warpfold_us,cub_us,"));
        Ok(())
    }
}
