//! Speed against size, with a panel for each family.
//!
//! Speeds are relative to CUB's, on a logarithmic scale, so half as fast is as far from CUB's line as
//! twice as fast.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use warpfold_bench::results::geometric_mean;
use warpfold_bench::results::scoreboard::{Row, Verdict, families};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const COLUMNS: usize = 4;
const PANEL: (u32, u32) = (270, 260);
const HEADER: u32 = 64;
const FONT: &str = "sans-serif";

const OURS: RGBColor = RGBColor(0, 84, 166);
const LIMIT: RGBColor = RGBColor(0, 140, 100);
const DOTS: [(Verdict, RGBColor, &str); 3] = [
    (Verdict::Win, RGBColor(110, 175, 235), "a cell that wins"),
    (Verdict::Tie, RGBColor(150, 150, 150), "ties"),
    (Verdict::Loss, RGBColor(220, 50, 30), "loses"),
];

pub(crate) fn draw(rows: &[Row], gpu: &str, path: &Path) -> Result<()> {
    let families = families(rows);
    let lines = families.len().div_ceil(COLUMNS);
    let size = (COLUMNS as u32 * PANEL.0, HEADER + lines as u32 * PANEL.1);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    let (header, body) = page.split_vertically(HEADER);
    legend(&header, gpu)?;
    for ((name, rows), area) in families.iter().zip(body.split_evenly((lines, COLUMNS))) {
        panel(&area, name, rows)?;
    }
    Ok(page.present()?)
}

fn legend(area: &Area, gpu: &str) -> Result<()> {
    let title = format!("Speed relative to CUB on the {gpu}, by the number of items");
    area.draw(&Text::new(title, (16, 10), (FONT, 22)))?;
    let lines = [
        (OURS, "warpfold, geometric mean"),
        (BLACK, "CUB"),
        (LIMIT, "hardware limit, geometric mean"),
    ];
    let dots = DOTS.map(|(_, color, label)| (color, label));
    let mut x = 16;
    for (index, (color, label)) in lines.into_iter().chain(dots).enumerate() {
        if index < lines.len() {
            area.draw(&PathElement::new([(x, 46), (x + 20, 46)], color.stroke_width(2)))?;
        } else {
            area.draw(&Circle::new((x + 15, 46), 4, color.filled()))?;
        }
        area.draw(&Text::new(label, (x + 26, 40), (FONT, 16)))?;
        x += 50 + 7 * label.len() as i32;
    }
    Ok(())
}

/// Where a row stands along x, and the label there. Segmented cells vary their segments' length.
fn place(row: &Row) -> (usize, String) {
    let power = |n: usize| (n, format!("2^{}", n.ilog2()));
    match row.r#type.split_once("/len") {
        Some((_, len)) => power(len.parse().unwrap_or(1)),
        None if row.family == "segmented" => (usize::MAX, "mixed".into()),
        None => power(row.n),
    }
}

fn panel(area: &Area, family: &str, rows: &[&Row]) -> Result<()> {
    let mut columns = BTreeMap::<_, Vec<&Row>>::new();
    rows.iter().for_each(|row| columns.entry(place(row)).or_default().push(row));
    let labels: Vec<_> = columns.keys().map(|(_, label)| label).collect();
    let means = |ratio: fn(&Row) -> Option<f64>| -> Vec<(f64, f64)> {
        let mean = |rows: &Vec<&Row>| geometric_mean(rows.iter().filter_map(|row| ratio(row)));
        let points = columns.values().map(mean).enumerate();
        points.filter_map(|(x, mean)| Some((x as f64, mean?.log2()))).collect()
    };
    let (ours, limit) = (means(|row| Some(row.ratio())), means(Row::limit_ratio));
    let heights =
        rows.iter().map(|row| row.ratio().log2()).chain(limit.iter().map(|point| point.1));
    let (across, up) = (-0.5..labels.len() as f64 - 0.5, octaves(heights));

    let unit = if family == "segmented" { ", by segment length" } else { "" };
    let mut chart = ChartBuilder::on(area)
        .caption(format!("{family}{unit}"), (FONT, 18))
        .margin(10)
        .x_label_area_size(24)
        .y_label_area_size(40)
        .build_cartesian_2d(across.clone(), up.clone())?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 14))
        .x_labels(labels.len())
        .y_labels((up.end - up.start) as usize + 1)
        .x_label_formatter(&|&x| labels[x.round() as usize].clone())
        .y_label_formatter(&|y| format!("{}×", y.exp2()))
        .draw()?;

    let cub = vec![(across.start, 0.0), (across.end, 0.0)];
    for (points, color) in [(cub, BLACK), (limit, LIMIT), (ours, OURS)] {
        chart.draw_series(LineSeries::new(points, color.stroke_width(2)))?;
    }
    for (x, rows) in columns.values().enumerate() {
        for (verdict, color, _) in DOTS {
            // Side by side, so that no cell hides another.
            let spread = (0.5 / rows.len() as f64).min(0.1);
            let shift = |index: usize| (index as f64 - (rows.len() - 1) as f64 / 2.0) * spread;
            let dots = rows.iter().enumerate().filter(|(_, row)| row.verdict() == verdict);
            chart.draw_series(dots.map(|(index, row)| {
                Circle::new((x as f64 + shift(index), row.ratio().log2()), 3, color.filled())
            }))?;
        }
    }
    Ok(())
}

/// From half CUB's speed to four times it, or as much further as `heights` need.
fn octaves(heights: impl Iterator<Item = f64>) -> Range<f64> {
    heights.fold(-1.0..2.0, |range, y| range.start.min(y.floor())..range.end.max(y.ceil()))
}
