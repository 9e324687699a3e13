//! Reads dependencies from manifests, in a form that means the same in any other directory.

use std::path::{self, Path, PathBuf};

use fs_err as fs;
use toml::{Table, Value};

use crate::{Error, Result};

/// The root of the workspace that is being built.
pub(crate) struct Workspace {
    pub(crate) manifest: Manifest,
    pub(crate) lock_file: String,
}

impl Workspace {
    /// The workspace whose lock file applies in `directory`.
    pub(crate) fn find(directory: &Path) -> Result<Self> {
        let path = path::absolute(directory)?;
        let Some(root) = path.ancestors().find(|up| up.join("Cargo.lock").exists()) else {
            return Err(Error::Manifest { path, problem: "no Cargo.lock here or above".into() });
        };
        let lock_file = fs::read_to_string(root.join("Cargo.lock"))?;
        Ok(Self { manifest: Manifest::read(root)?, lock_file })
    }

    /// The keys that fetch `package` from git, if that is where the lock file has it from.
    fn git_source(&self, package: &str) -> Option<Vec<(String, Value)>> {
        let lock: Table = self.lock_file.parse().ok()?;
        let packages = lock.get("package")?.as_array()?.iter();
        let namesakes = packages.filter(|locked| locked["name"].as_str() == Some(package));
        // A package without a source is a true path dependency.
        let sources: Vec<_> =
            namesakes.map(|locked| locked.get("source")?.as_str()).collect::<Option<_>>()?;
        let (url, _commit) =
            sources.iter().find_map(|s| s.strip_prefix("git+"))?.split_once('#')?;
        let (url, reference) = url.split_once('?').unwrap_or((url, ""));
        let keys = form_urlencoded::parse(reference.as_bytes()).chain([("git".into(), url.into())]);
        Some(keys.map(|(key, value)| (key.into(), Value::String(value.into()))).collect())
    }
}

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

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// The entries of `[dependencies]`.
    pub(crate) fn dependencies(&self) -> Result<Table> {
        entries(self.table.get("dependencies"))
            .map(|(key, entry)| Ok((key.clone(), self.resolve(key, entry)?.into())))
            .collect()
    }

    /// The key and the entry of the dependency that Rust code calls `name`.
    pub(crate) fn dependency(&self, name: &str, workspace: &Workspace) -> Result<(String, Value)> {
        let targets = entries(self.table.get("target")).filter_map(|(_, table)| table.as_table());
        let (key, entry) = [&self.table]
            .into_iter()
            .chain(targets)
            .flat_map(|table| [table.get("dependencies"), table.get("dev-dependencies")])
            .flat_map(entries)
            .find(|(key, _)| key.replace('-', "_") == name)
            .ok_or_else(|| self.error(format!("`{name}` is not among the dependencies")))?;
        let mut entry = self.resolve(key, entry)?;
        // A path between two crates of one repository does not survive `cargo vendor`.
        let package = entry.get("package").and_then(Value::as_str).unwrap_or(key);
        if let Some(git) = entry.get("path").and_then(|_| workspace.git_source(package)) {
            entry.remove("path");
            entry.extend(git);
        }
        Ok((key.clone(), entry.into()))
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
    fn resolve(&self, key: &str, entry: &Value) -> Result<Table> {
        let mut entry = self.anchor(entry);
        entry.remove("optional");
        if entry.remove("workspace").is_some() {
            let inherited = self.workspace_entry(key)?;
            let features = [&inherited, &entry].map(|entry| entry.get("features"));
            let features = features.into_iter().flatten().filter_map(Value::as_array).flatten();
            entry.insert("features".into(), Value::Array(features.cloned().collect()));
            entry = inherited.into_iter().chain(entry).collect();
        }
        Ok(entry)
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

#[cfg(test)]
mod tests {
    use toml::toml;

    use super::*;

    fn entry_of(name: &str) -> Value {
        let manifest = || Manifest {
            directory: "/vendor/app".into(),
            table: toml! {
                [dependencies]
                sibling = { package = "in-git", path = "../in-git" }
                on-disk = { path = "../on-disk", optional = true }
                [target.any.dev-dependencies]
                published = "1"
            },
        };
        let lock_file = toml! {
            [[package]]
            name = "in-git"
            source = "git+file:///repository?branch=fix%2Fone#0123abc"
            [[package]]
            name = "on-disk"
        };
        let workspace = Workspace { manifest: manifest(), lock_file: lock_file.to_string() };
        manifest().dependency(name, &workspace).unwrap().1
    }

    #[test]
    fn entries_mean_the_same_in_another_directory() {
        let in_git = toml! { package = "in-git" git = "file:///repository" branch = "fix/one" };
        assert_eq!(entry_of("sibling"), in_git.into());
        assert_eq!(entry_of("on_disk"), toml! { path = "/vendor/app/../on-disk" }.into());
        assert_eq!(entry_of("published"), toml! { version = "1" }.into());
    }
}
