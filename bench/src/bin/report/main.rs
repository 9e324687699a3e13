//! Draws each scoreboard's chart, and rewrites the tables in the docs from the result files.

mod chart;
mod tables;

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use warpfold_bench::results::read;

const PAGES: [&str; 4] = ["README.md", "docs/kernels.md", "docs/performance.md", "docs/tasks.md"];

/// A table of some name stands between `<!-- results: NAME -->` and `END`.
const START: &str = "<!-- results: ";
const END: &str = "<!-- end -->";

fn main() -> Result<()> {
    env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    for file in fs::read_dir("bench/results")? {
        let path = file?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // The other modes' files have a suffix.
        if let Some(model) = name.strip_suffix(".csv").filter(|model| !model.contains('-')) {
            chart::draw(&read(&path)?, &model.to_uppercase(), &path.with_extension("svg"))?;
        }
    }
    for page in PAGES {
        fs::write(page, refresh(&fs::read_to_string(page)?, tables::make).context(page)?)?;
    }
    Ok(())
}

/// A page with each table made anew. One that `make` has no results for stays as it is.
fn refresh(page: &str, make: impl Fn(&str) -> Result<Option<String>>) -> Result<String> {
    let mut pieces = page.split(START);
    let mut fresh = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once(" -->\n").context("a table's mark is not closed")?;
        let (old, after) = rest.split_once(END).with_context(|| format!("`{name}` has no end"))?;
        let table = make(name)?.map_or(old.to_owned(), |table| format!("\n{table}\n"));
        fresh += &format!("{START}{name} -->\n{table}{END}{after}");
    }
    Ok(fresh)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tables_with_results_change() -> Result<()> {
        let page = |a| format!("x\n{START}a -->\n\n{a}\n\n{END}\ny\n{START}b -->\nold\n{END}\nz");
        let make = |name: &str| Ok((name == "a").then(|| "new\n".to_owned()));
        assert_eq!(refresh(&page("old"), make)?, page("new"));
        assert!(refresh(&format!("{START}a -->\nold"), make).is_err());
        Ok(())
    }
}
