//! Builds third-party crates with a nested Cargo.
//!
//! They get a project of their own: in the user's workspace they would get the host's features,
//! `std` among them. That project has a copy of the user's lock file and patches, and is built
//! offline under the user's configuration, so it sees the same sources.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use semver::{Version, VersionReq};
use toml::{Table, Value, toml};

use crate::cache::{Cache, digest};
use crate::manifest::{Manifest, Workspace};
use crate::rustc::{self, Rustc, TARGET};
use crate::{Arch, Checks, Error, Result};

#[derive(Hash)]
pub(crate) struct Project {
    manifest: String,
    lock_file: String,
}

impl Project {
    /// A project that depends on the crates in both tables of dependencies.
    pub(crate) fn new(
        of_kernels: &Table,
        of_source: &Table,
        workspace: &Workspace,
        checks: Checks,
    ) -> Self {
        Self {
            manifest: manifest(of_kernels, of_source, &workspace.manifest, checks),
            lock_file: workspace.lock_file.clone(),
        }
    }

    /// Runs Cargo, and returns a directory with the crates, which later runs will not change.
    pub(crate) fn build(&self, cache: &Cache, rustc: &Rustc, workspace: &Path) -> Result<PathBuf> {
        cache.locked("cargo", |project| {
            fs::write(project.join("Cargo.toml"), &self.manifest)?;
            fs::write(project.join("Cargo.lock"), &self.lock_file)?;
            if !project.join("lib.rs").exists() {
                fs::write(project.join("lib.rs"), "#![no_std]")?;
            }
            let messages = rustc::run(&mut command(project, rustc, workspace)).map_err(
                |error| match error {
                    Error::Tool { output, .. } => {
                        Error::Dependencies(output.lines().take(20).collect::<Vec<_>>().join("\n"))
                    }
                    other => other,
                },
            )?;

            let mut crates: Vec<_> = messages.lines().filter_map(artifact).collect();
            crates.retain(|(package, _)| !package.starts_with("warpfold-gpu-dependencies@"));
            crates.sort();
            let contents = crates.iter().map(|(_, path)| Ok(digest(fs::read(path)?)));
            cache.entry("crates", contents.collect::<Result<Vec<_>>>()?, |directory| {
                let mut index = String::new();
                for (package, path) in &crates {
                    let file = path.file_name().expect("an artifact is a file");
                    fs::hard_link(path, directory.join(file))?;
                    index += &format!("{package} {}\n", file.display());
                }
                Ok(fs::write(directory.join("index"), index)?)
            })
        })
    }
}

fn manifest(of_kernels: &Table, of_source: &Table, workspace: &Manifest, checks: Checks) -> String {
    let (of_kernels, of_source, patches) =
        (of_kernels.clone(), of_source.clone(), workspace.patches());
    let Checks { overflow, debug_assertions } = checks;
    let manifest = toml! {
        dependencies = of_kernels
        patch = patches

        [workspace]

        [package]
        name = "warpfold-gpu-dependencies"
        edition = "2024"

        [lib]
        path = "lib.rs"

        // In a table of their own, so that Cargo merges a crate that is in both.
        [target.nvptx64-nvidia-cuda]
        dependencies = of_source

        [profile.gpu]
        inherits = "release"
        opt-level = 3
        lto = true
        codegen-units = 1
        debug = false
        incremental = false
        overflow-checks = overflow
        debug-assertions = debug_assertions

        [profile.gpu.package.libm]
        overflow-checks = false
        debug-assertions = false

        [profile.gpu.build-override]
        opt-level = 0
        overflow-checks = false
        debug-assertions = false
    };
    manifest.to_string()
}

fn command(project: &Path, rustc: &Rustc, workspace: &Path) -> Command {
    let mut flags = rustc.flags(Arch::Sm75).to_vec();
    flags.extend(env::var("CARGO_HOME").map(|home| format!("--remap-path-prefix={home}=cargo")));
    let mut command = rustc::tool("CARGO", "cargo");
    command
        .current_dir(workspace)
        .args(["build", "--offline", "--quiet", "--profile=gpu", "--target", TARGET])
        .args(["--message-format=json-render-diagnostics", "--color=never", "--manifest-path"])
        .arg(project.join("Cargo.toml"))
        // The outer build holds the locks on the user's own directories.
        .env("CARGO_TARGET_DIR", project.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", project.join("target"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        // The compiler that built the sysroot, whatever the configuration names.
        .env("RUSTC", rustc.program().get_program())
        .env("RUSTC_WRAPPER", "")
        .env("RUSTC_WORKSPACE_WRAPPER", "");
    command
}

/// `name@version` and the file, if `message` announces a crate that GPU code can depend on.
fn artifact(message: &str) -> Option<(String, PathBuf)> {
    let message: serde_json::Value = serde_json::from_str(message).ok()?;
    let is_macro = message["target"]["kind"][0] == "proc-macro";
    let mut files = message["filenames"].as_array()?.iter().filter_map(|file| file.as_str());
    let file = files.find(|file| is_macro || file.contains(TARGET) && file.ends_with(".rlib"))?;
    // An ID is `url#name@version`, or `url#version` if the URL ends in the name.
    let (url, fragment) = message["package_id"].as_str()?.rsplit_once('#')?;
    let package = match fragment.contains('@') {
        true => fragment.to_owned(),
        false => format!("{}@{fragment}", url.split('?').next()?.rsplit('/').next()?),
    };
    Some((package, file.into()))
}

/// The name and the file of each of `dependencies`, in a directory from [`Project::build`].
pub(crate) fn select(directory: &Path, dependencies: &Table) -> Result<Vec<(String, PathBuf)>> {
    let index = fs::read_to_string(directory.join("index"))?;
    let find = |(key, entry): (&String, &Value)| {
        let field = |name| entry.get(name).and_then(Value::as_str);
        let requirement = field("version").and_then(|text| VersionReq::parse(text).ok());
        let file = index.lines().find_map(|line| {
            let rest = line.strip_prefix(field("package").unwrap_or(key))?.strip_prefix('@')?;
            let (version, file) = rest.split_once(' ')?;
            let version = Version::parse(version).ok()?;
            requirement.as_ref().is_none_or(|wanted| wanted.matches(&version)).then_some(file)
        });
        let file = file.ok_or_else(|| Error::Dependencies(format!("`{key}` has no library")))?;
        Ok((key.replace('-', "_"), directory.join(file)))
    };
    dependencies.iter().map(find).collect()
}
