//! The suite's command line and environment.

use std::sync::LazyLock;

use clap::Parser;
use libtest_mimic::{Arguments, Trial};

use crate::sanitize::TOOLS;

/// Runs warpfold's integration tests.
#[derive(Parser)]
pub(crate) struct Options {
    #[command(flatten)]
    pub(crate) libtest: Arguments,
    /// Further filters. A test runs if it passes any.
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run one of several equal shares of the selected tests, such as 1/3
    #[arg(long, value_name = "K/N", default_value = "1/1", value_parser = parse_shard)]
    shard: (usize, usize),
    /// Run the gpu:: tests under compute-sanitizer. A filter that is memcheck, racecheck, initcheck or
    /// synccheck picks that tool; all four run if none does.
    #[arg(long)]
    pub(crate) sanitize: bool,
}

impl Options {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.libtest.filter.iter().chain(&self.filters).map(String::as_str)
    }

    pub(crate) fn tools(&self) -> Vec<&str> {
        let named: Vec<_> = self.words().filter(|word| TOOLS.contains(word)).collect();
        if named.is_empty() { TOOLS.to_vec() } else { named }
    }

    /// The trials that the filters and the shard select.
    pub(crate) fn select(&self, mut trials: Vec<Trial>) -> Vec<Trial> {
        let filters = self.words().filter(|word| !(self.sanitize && TOOLS.contains(word)));
        let with = |filter: &str| Arguments { filter: Some(filter.into()), ..self.libtest.clone() };
        let mut alternatives: Vec<_> = filters.map(with).collect();
        if alternatives.is_empty() {
            alternatives.push(Arguments { filter: None, ..self.libtest.clone() });
        }
        trials.retain(|trial| alternatives.iter().any(|it| !it.is_filtered_out(trial)));
        trials.into_iter().skip(self.shard.0 - 1).step_by(self.shard.1).collect()
    }
}

fn parse_shard(text: &str) -> Result<(usize, usize), &'static str> {
    let shard = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
    shard.filter(|(k, n)| (1..=*n).contains(k)).ok_or("give K/N, with K from 1 to N")
}

/// A number from the environment, or 0 if the variable is not set.
pub(crate) fn setting(name: &str) -> usize {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} must be a number"));
    std::env::var(name).map_or(0, parse)
}

/// Whether this is a brief run, which suits a sanitizer: few launches, on small inputs.
pub fn is_brief() -> bool {
    static IS_BRIEF: LazyLock<bool> = LazyLock::new(|| setting("WARPFOLD_BRIEF") != 0);
    *IS_BRIEF
}
