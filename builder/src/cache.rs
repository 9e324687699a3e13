//! Directories that are named after their inputs and filled once.

use std::hash::Hash;
use std::path::{self, Path, PathBuf};

use fs_err as fs;
use xxhash_rust::xxh3::Xxh3;

use crate::Result;

pub(crate) fn digest(inputs: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    inputs.hash(&mut hasher);
    hasher.digest128()
}

pub(crate) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(crate) fn new(root: &Path) -> Result<Self> {
        fs::create_dir_all(root)?;
        Ok(Self { root: path::absolute(root)? })
    }

    /// The directory for `inputs`, which `fill` has completed, now or in an earlier build.
    ///
    /// Flags and patches are inputs too, so each stage counts its own source among them.
    pub(crate) fn entry(
        &self,
        kind: &str,
        inputs: impl Hash,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let name = format!("{kind}-{:032x}", digest(inputs));
        self.locked(&name, |directory| {
            let complete = directory.join("complete");
            if !complete.exists() {
                // A failed or killed build may have left files.
                fs::remove_dir_all(directory)?;
                fs::create_dir(directory)?;
                fill(directory)?;
                fs::write(complete, "")?;
            }
            Ok(directory.to_owned())
        })
    }

    /// Runs `work` alone in the directory `name`. The lock ends with the process, if that dies.
    pub(crate) fn locked<T>(&self, name: &str, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let directory = self.root.join(name);
        let lock = fs::File::create(directory.with_extension("lock"))?;
        lock.file().lock()?;
        fs::create_dir_all(&directory)?;
        work(&directory)
    }
}
