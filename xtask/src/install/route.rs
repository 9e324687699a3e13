//! The ways in which the working tree can reach a user.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::shell;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PUBLISHED: [&str; 5] =
    ["warpfold", "warpfold-builder", "warpfold-kernels", "warpfold-macros", "warpfold-sim"];

pub(super) struct Route {
    pub(super) name: &'static str,
    /// The key of the dependency that says where it comes from.
    pub(super) source: String,
    /// The entries of `[patch.crates-io]`.
    pub(super) patches: String,
}

impl Route {
    /// A repository of its own, so that changes count before they are committed.
    pub(super) fn git() -> Result<Self> {
        let sh = shell()?;
        let repository = sh.create_dir("target/install/git")?;
        cmd!(sh, "git init --quiet --bare {repository}").run()?;
        sh.set_var("GIT_DIR", &repository);
        sh.set_var("GIT_WORK_TREE", sh.current_dir());
        // The same files then make the same commit, which Cargo does not build again.
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [("NAME", "xtask"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
                sh.set_var(format!("GIT_{role}_{field}"), value);
            }
        }
        cmd!(sh, "git add --all").run()?;
        let tree = cmd!(sh, "git write-tree").read()?;
        let commit = cmd!(sh, "git commit-tree -m Snapshot {tree}").read()?;
        cmd!(sh, "git update-ref HEAD {commit}").run()?;

        let source = format!("git = {:?}", format!("file://{}", repository.display()));
        Ok(Self { name: "git", source, patches: String::new() })
    }

    /// The `.crate` files, unpacked, in place of the registry's.
    pub(super) fn crates() -> Result<Self> {
        let sh = shell()?;
        cmd!(sh, "cargo package --quiet --workspace --allow-dirty --no-verify --target-dir target")
            .run()?;
        sh.remove_path("target/install/crates")?;
        let directory = sh.create_dir("target/install/crates")?;
        let mut patches = String::new();
        for package in PUBLISHED {
            // Without `--touch` every file has one fixed date, and Cargo would miss a change.
            cmd!(sh, "tar --touch -C {directory} -xf target/package/{package}-{VERSION}.crate")
                .run()?;
            let path = directory.join(format!("{package}-{VERSION}"));
            for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
                ensure!(path.join(file).is_file(), "{package} is packaged without {file}");
            }
            patches += &format!("{package} = {{ path = {path:?} }}\n");
        }
        Ok(Self { name: "crates", source: format!("version = \"={VERSION}\""), patches })
    }
}
