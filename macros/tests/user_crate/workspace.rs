//! A vendored copy of `tests/user`, and Cargo in it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use walkdir::WalkDir;

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    /// Tests edit the copy, so they take turns.
    _lock: File,
}

impl Workspace {
    /// The copy, with every file as it is in the original. Earlier builds stay.
    pub(crate) fn open() -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("user's workspace");
        fs::create_dir_all(&root).unwrap();
        let lock = File::create(root.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        let workspace = Self { root, _lock: lock };

        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let original = repository.join("macros/tests/user");
        for file in files(&original) {
            let text = fs::read_to_string(&file).unwrap();
            let text = text.replace("../../..", repository.to_str().unwrap());
            workspace.write(file.strip_prefix(&original).unwrap(), &text);
        }

        let versions = fs::read_to_string(repository.join("Cargo.lock")).unwrap();
        if workspace.read("vendored.lock") != versions {
            workspace.write("Cargo.lock", &versions);
            succeed(Command::new(env!("CARGO")).arg("vendor").current_dir(&workspace.root));
            workspace.write("vendored.lock", &versions);
        }
        workspace
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join(path)).unwrap_or_default()).into_owned()
    }

    /// Leaves a file that already has the text alone, or Cargo would rebuild it.
    pub(crate) fn write(&self, path: impl AsRef<Path>, text: &str) {
        if self.read(&path) != text {
            let path = self.root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    pub(crate) fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no {from}");
        self.write(path, &text.replace(from, to));
    }

    /// Cargo, with no network and no downloaded crates.
    pub(crate) fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.arg("--frozen").args(arguments.split(' ')).current_dir(&self.root);
        for variable in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "RUSTFLAGS", "WARPFOLD_CACHE"]
        {
            cargo.env_remove(variable);
        }
        cargo.env("CARGO_HOME", self.root.join("empty-home"));
        cargo
    }

    /// The source of each module that has been compiled for the GPU, and its path.
    pub(crate) fn gpu_sources(&self) -> BTreeSet<(String, PathBuf)> {
        let entries = fs::read_dir(self.root.join("intermediate/warpfold")).unwrap();
        let paths = entries.map(|entry| entry.unwrap().path().join("gpu.rs"));
        paths.filter_map(|path| Some((fs::read_to_string(&path).ok()?, path))).collect()
    }
}

pub(crate) fn files(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(directory).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path())
}

/// The standard output of a command that must succeed.
pub(crate) fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?} failed:\n{stdout}\n{stderr}");
    stdout
}
