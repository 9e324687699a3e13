//! The docs' tables, in Markdown.

use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use warpfold_bench::results::scoreboard::{LARGE, Row, SMALL, Verdict, families};
use warpfold_bench::results::{
    Chain, Closure, ColdStart, Collective, Example, Scratch, Swept, geometric_mean, read,
};

/// The docs describe this GPU.
const RESULTS: &str = "bench/results/h100";
const H200_RESULTS: &str = "bench/results/h200";

/// The table of this name, or `None` if a file that it needs has not been measured.
pub(crate) fn make(name: &str) -> Result<Option<String>> {
    let table = match name {
        "headline" => headline(),
        "families" => by_family(RESULTS),
        "h200" => by_family(H200_RESULTS),
        "losses" => losses(RESULTS),
        "h200-losses" => losses(H200_RESULTS),
        "costs" => costs(),
        "sweep" => sweep(),
        "examples" => examples(),
        "collectives" => collectives(),
        "tasks" => tasks(),
        _ => bail!("there is no table `{name}`"),
    };
    match table {
        Err(error) if error.is::<io::Error>() => {
            println!("The table `{name}` stays as it is: {error}");
            Ok(None)
        }
        table => table.map(Some),
    }
}

fn results<T: DeserializeOwned>(suffix: &str) -> Result<Vec<T>> {
    results_in(&format!("{RESULTS}{suffix}"))
}

fn results_in<T: DeserializeOwned>(stem: &str) -> Result<Vec<T>> {
    let path = format!("{stem}.csv");
    if !Path::new(&path).exists() {
        bail!(io::Error::new(ErrorKind::NotFound, format!("there is no {path}")));
    }
    read(path.as_ref())
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let lines = rows.into_iter().map(|row| format!("| {} |\n", row.join(" | ")));
    format!("| {} |\n{}|\n{}", head.join(" | "), "|---".repeat(N), String::from_iter(lines))
}

fn mean(ratios: impl IntoIterator<Item = f64>) -> String {
    geometric_mean(ratios).map_or(String::new(), |mean| format!("{mean:.2}"))
}

fn power(n: usize) -> String {
    format!("2^{}", n.ilog2())
}

fn time(microseconds: f64) -> String {
    format!("{microseconds:.*}", usize::from(microseconds < 99.95))
}

fn headline() -> Result<String> {
    const CELLS: [(&str, &str, &str); 5] = [
        ("sum of `i32`", "sum", "i32"),
        ("argmax of `u8`", "argmax", "u8"),
        ("prefix sum of `i32`", "scan", "i32"),
        ("select half of `i32`", "select_50%", "i32"),
        ("sort of `u32`", "sort_keys", "u32"),
    ];
    let rows: Vec<Row> = results("")?;
    let line = |(name, op, item): (&str, &str, &str)| {
        let times = |n| {
            let row = rows.iter().find(|row| row.op == op && row.r#type == item && row.n == n);
            row.map_or(Default::default(), |row| [row.warpfold_us, row.cub_us].map(time))
        };
        let ([small, cub_small], [large, cub_large]) = (times(1 << 16), times(1 << 28));
        [name.into(), small, cub_small, large, cub_large]
    };
    Ok(format!(
        "On an H100, warpfold is {} times as fast as CUB, as the geometric mean of {} benchmarks.\n\n{}",
        mean(rows.iter().map(Row::ratio)),
        rows.len(),
        table(["Microseconds a call", "2^16 items", "CUB", "2^28 items", "CUB"], CELLS.map(line)),
    ))
}

fn by_family(stem: &str) -> Result<String> {
    let rows: Vec<Row> = results_in(stem)?;
    let all = ("all", rows.iter().collect());
    let lines = families(&rows).into_iter().chain([all]).map(|(name, rows)| {
        let rows = || rows.iter().copied();
        let count = |verdict| rows().filter(|row| row.verdict() == verdict).count().to_string();
        [
            name.into(),
            count(Verdict::Win),
            count(Verdict::Tie),
            count(Verdict::Loss),
            mean(rows().map(Row::ratio)),
            mean(rows().filter(|row| row.n >= LARGE).map(Row::ratio)),
            mean(rows().map(Row::graph_ratio)),
            mean(rows().filter(|row| row.n <= SMALL).filter_map(Row::blocking_ratio)),
        ]
    });
    let head = [
        "Family",
        "Wins",
        "Ties",
        "Losses",
        "All sizes",
        "From 2^24 items",
        "As graphs",
        "Blocking",
    ];
    Ok(table(head, lines))
}

fn losses(stem: &str) -> Result<String> {
    let mut rows: Vec<Row> = results_in(stem)?;
    rows.retain(|row| row.verdict() == Verdict::Loss);
    if rows.is_empty() {
        return Ok("No cell does.\n".into());
    }
    let lines = rows.chunk_by(|a, b| (&a.op, &a.r#type) == (&b.op, &b.r#type)).map(|cell| {
        let list = |entry: fn(&Row) -> String| Vec::from_iter(cell.iter().map(entry)).join(", ");
        [
            format!("`{}` {}", cell[0].op, cell[0].r#type),
            list(|row| power(row.n)),
            list(|row| format!("{:.2}", row.ratio())),
        ]
    });
    Ok(table(["Cell", "Items", "CUB's time over ours"], lines))
}

fn costs() -> Result<String> {
    let (closures, scratch): (Vec<Closure>, Vec<Scratch>) =
        (results("-closures")?, results("-scratch")?);
    let cold: ColdStart = results("-cold-start")?.pop().context("the cold start has no row")?;
    let closures = closures.iter().map(|row| {
        let (op, item, n) = (&row.op, &row.r#type, power(row.n));
        [
            format!(
                "an order-keeping closure's time over the built-in's, in a {op} of {n} `{item}`s"
            ),
            format!("{:.3}", row.time_ratio()),
        ]
    });
    let cold = [
        "from an open device to the first sum, with a cold driver cache".into(),
        format!("{:.0} ms", cold.first_upload_ms + cold.first_sum_ms),
    ];
    let scratch = scratch.chunk_by(|a, b| a.family == b.family).map(|family| {
        let most = family.iter().map(Scratch::percent).fold(0.0, f64::max);
        [
            format!(
                "the most scratch of a {} cell of {} items",
                family[0].family,
                power(family[0].n)
            ),
            format!("{most:.3}% of the input"),
        ]
    });
    Ok(table(["Also measured", "Result"], closures.chain([cold]).chain(scratch)))
}

fn sweep() -> Result<String> {
    let rows: Vec<Swept> = results("-sweep")?;
    let behind: Vec<_> = rows.iter().filter(|row| row.is_behind()).collect();
    let summary = format!(
        "With seed {}, {} of {} points take longer than that. CUB's time over ours is {} for jobs and \
         {} for tasks.\n",
        rows.first().context("the sweep has no row")?.seed,
        behind.len(),
        rows.len(),
        mean(rows.iter().map(|row| row.cub_us / row.warpfold_us)),
        mean(rows.iter().map(|row| row.cub_us / row.task_us)),
    );
    let lines = behind.iter().map(|row| {
        let cell = format!("`{}` {}, {}", row.op, row.r#type, row.variant);
        [cell, row.n.to_string(), time(row.warpfold_us), time(row.task_us), time(row.cub_us)]
    });
    let list = table(["Microseconds a call", "Items", "Job", "Task", "CUB"], lines);
    Ok(if behind.is_empty() { summary } else { format!("{summary}\n{list}") })
}

fn examples() -> Result<String> {
    let rows: Vec<Example> = results("-examples")?;
    let ratio = |row: &Example| row.thrust_us / row.warpfold_us;
    let lines = rows.iter().map(|row| {
        let (ours, thrust) = (time(row.warpfold_us), time(row.thrust_us));
        [format!("`{}`", row.example), power(row.n), ours, thrust, format!("{:.2}", ratio(row))]
    });
    let all = ["geometric mean", "", "", "", &mean(rows.iter().map(ratio))].map(String::from);
    let head = ["Example", "Rows", "warpfold, µs", "Thrust, µs", "Thrust's time over ours"];
    Ok(table(head, lines.chain([all])))
}

fn collectives() -> Result<String> {
    let rows: Vec<Collective> = results("-collectives")?;
    let ratio = |row: &Collective| row.cub_us / row.warpfold_us;
    let kinds = rows.chunk_by(|a, b| (&a.collective, &a.r#type) == (&b.collective, &b.r#type));
    let lines = kinds.map(|kind| {
        let [a, b, c, d] = [128, 256, 512, 1024]
            .map(|threads| mean(kind.iter().filter(|row| row.threads == threads).map(ratio)));
        [kind[0].collective.replace('_', " "), kind[0].r#type.clone(), a, b, c, d]
    });
    Ok(format!(
        "{}\nThe geometric mean is {}.\n",
        table(["Collective", "Type", "128 threads", "256", "512", "1,024"], lines),
        mean(rows.iter().map(ratio)),
    ))
}

fn tasks() -> Result<String> {
    let lines = results::<Chain>("-tasks")?.into_iter().map(|row| {
        let peak = row.peak_mib.map_or(String::new(), |peak| format!("{peak} MiB"));
        [row.chain, row.length.to_string(), format!("{:.2}", row.each_us), peak]
    });
    Ok(table(["Chain", "Length", "µs each", "Peak memory of the process"], lines))
}
