//! Reads dependencies from manifests, in a form that means the same in any other directory.

use std::path::{self, Path, PathBuf};

use fs_err as fs;
use toml::{Table, Value};

use crate::{Error, Result};

pub(crate) struct Manifest {
    directory: PathBuf,
    table: Table,
}

impl Manifest {
    pub(crate) fn read(directory: &Path) -> Result<Self> {
        let directory = path::absolute(directory)?;
        let path = directory.join("Cargo.toml");
        match fs::read_to_string(&path)?.parse::<Table>() {
            Ok(table) => Ok(Self { directory, table }),
            Err(error) => Err(Error::Manifest { path, problem: error.to_string() }),
        }
    }

    /// The manifest beside the lock file that applies in `directory`.
    pub(crate) fn with_lock_file(directory: &Path) -> Result<Self> {
        let path = path::absolute(directory)?;
        match path.ancestors().find(|directory| directory.join("Cargo.lock").exists()) {
            Some(root) => Self::read(root),
            None => Err(Error::Manifest { path, problem: "no Cargo.lock here or above".into() }),
        }
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// The entries of `[dependencies]`.
    pub(crate) fn dependencies(&self) -> Result<Table> {
        entries(self.table.get("dependencies"))
            .map(|(key, entry)| Ok((key.clone(), self.resolve(key, entry)?)))
            .collect()
    }

    /// The key and the entry of the dependency that Rust code calls `name`.
    pub(crate) fn dependency(&self, name: &str) -> Result<(String, Value)> {
        let targets = entries(self.table.get("target")).filter_map(|(_, table)| table.as_table());
        let (key, entry) = [&self.table]
            .into_iter()
            .chain(targets)
            .flat_map(|table| [table.get("dependencies"), table.get("dev-dependencies")])
            .flat_map(entries)
            .find(|(key, _)| key.replace('-', "_") == name)
            .ok_or_else(|| self.error(format!("`{name}` is not among the dependencies")))?;
        Ok((key.clone(), self.resolve(key, entry)?))
    }

    /// The `[patch]` section.
    pub(crate) fn patches(&self) -> Table {
        let anchored = |(key, entry): (&String, _)| (key.clone(), self.anchor(entry).into());
        entries(self.table.get("patch"))
            .map(|(source, patches)| {
                (source.clone(), Value::Table(entries(Some(patches)).map(anchored).collect()))
            })
            .collect()
    }

    /// `entry`, with what it inherits from its workspace.
    fn resolve(&self, key: &str, entry: &Value) -> Result<Value> {
        let mut entry = self.anchor(entry);
        entry.remove("optional");
        if entry.remove("workspace").is_some() {
            let inherited = self.workspace_entry(key)?;
            let features = [&inherited, &entry].map(|entry| entry.get("features"));
            let features = features.into_iter().flatten().filter_map(Value::as_array).flatten();
            entry.insert("features".into(), Value::Array(features.cloned().collect()));
            entry = inherited.into_iter().chain(entry).collect();
        }
        Ok(entry.into())
    }

    fn workspace_entry(&self, key: &str) -> Result<Table> {
        let named_root = self.table.get("package").and_then(|package| package.get("workspace"));
        let start = self.directory.join(named_root.and_then(Value::as_str).unwrap_or_default());
        start
            .ancestors()
            .filter_map(|directory| Self::read(directory).ok())
            .find_map(|root| {
                Some(root.anchor(root.table.get("workspace")?.get("dependencies")?.get(key)?))
            })
            .ok_or_else(|| self.error(format!("no workspace defines the dependency `{key}`")))
    }

    /// `entry` as a table, with an absolute path.
    fn anchor(&self, entry: &Value) -> Table {
        let mut entry = match entry {
            Value::Table(table) => table.clone(),
            version => Table::from_iter([("version".to_owned(), version.clone())]),
        };
        if let Some(Value::String(path)) = entry.get_mut("path") {
            *path = self.directory.join(&path).display().to_string();
        }
        entry
    }

    fn error(&self, problem: String) -> Error {
        Error::Manifest { path: self.directory.join("Cargo.toml"), problem }
    }
}

fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten()
}
