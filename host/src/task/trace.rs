//! The graph of tasks, kept for drawing.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use crate::ledger::{Mode, TaskName};

#[derive(Default)]
pub(super) struct Trace {
    /// Each task, and whether it runs on the host.
    nodes: Vec<(TaskName, bool)>,
    edges: BTreeSet<(u64, u64, &'static str)>,
    regions: HashMap<usize, Users>,
}

#[derive(Default)]
struct Users {
    writer: Option<u64>,
    readers: Vec<u64>,
}

impl Trace {
    pub(super) fn add_task(&mut self, task: TaskName, is_on_host: bool) {
        self.nodes.push((task, is_on_host));
    }

    /// A read follows the last write. A write follows the reads since then, or else that write.
    pub(super) fn add_use(&mut self, task: u64, region: usize, mode: Mode, label: &'static str) {
        let users = self.regions.entry(region).or_default();
        let earlier = if mode == Mode::Read || users.readers.is_empty() {
            users.writer.as_slice()
        } else {
            &users.readers
        };
        self.edges
            .extend(earlier.iter().filter(|&&from| from != task).map(|&from| (from, task, label)));
        match mode {
            Mode::Read => users.readers.push(task),
            _ => self.add_result(task, region),
        }
    }

    /// A result's memory may have been another's before, which is no dependency.
    pub(super) fn add_result(&mut self, task: u64, region: usize) {
        self.regions.insert(region, Users { writer: Some(task), readers: Vec::new() });
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
        writeln!(f, "digraph tasks {{")?;
        for &(TaskName { number, name }, is_on_host) in &self.nodes {
            let shape = if is_on_host { "ellipse" } else { "box" };
            writeln!(f, "    {number} [label={}, shape={shape}];", quoted(name))?;
        }
        for (from, to, label) in &self.edges {
            writeln!(f, "    {from} -> {to} [label={}];", quoted(label))?;
        }
        writeln!(f, "}}")
    }
}
