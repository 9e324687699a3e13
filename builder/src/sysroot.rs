//! Builds `core` for the GPU with plain rustc. Unlike `-Zbuild-std`, that needs no registry.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use walkdir::WalkDir;

use crate::cache::Cache;
use crate::rustc::{self, Rustc, TARGET};
use crate::{Arch, Error, Result};

pub(crate) const RECIPE: [&str; 2] = [include_str!("rustc.rs"), include_str!("sysroot.rs")];

/// Where a toolchain keeps `rust-src`.
pub(crate) const RUST_SRC: &str = "lib/rustlib/src/rust/library";

/// The parts of `rust-src` that `core` is made of.
const SOURCES: [&str; 3] = ["core/src", "portable-simd/crates", "stdarch/crates/core_arch"];

/// rustc insists on this crate, but leaves it out of LTO, so none of its code could reach the PTX.
const COMPILER_BUILTINS: &str = "#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]";

pub(crate) fn prepare(cache: &Cache, rust_src: Option<&Path>) -> Result<Rustc> {
    let version = rustc::version()?;
    let unsupported = |reason| Error::UnsupportedCompiler {
        version: version.lines().next().unwrap_or_default().to_owned(),
        reason,
    };
    let rustc = |sysroot: &Path| Rustc { sysroot: sysroot.into(), nvvm: None };
    let sysroot = cache.entry("sysroot", (version, RECIPE), |directory| {
        if !rustc::print("target-list")?.lines().any(|target| target == TARGET) {
            return Err(unsupported(format!("it has no target {TARGET}")));
        }
        let rust_src = match rust_src {
            Some(path) => path.to_owned(),
            None => PathBuf::from(rustc::print("sysroot")?).join(RUST_SRC),
        };
        if !rust_src.join("core/src/lib.rs").exists() {
            return Err(Error::MissingRustSrc(rust_src));
        }
        build(&rustc(directory), &rust_src).map_err(|error| match error {
            Error::Tool { output, .. } => {
                unsupported(output.lines().take(20).collect::<Vec<_>>().join("\n"))
            }
            other => other,
        })
    })?;
    Ok(rustc(&sysroot))
}

/// Fills the sysroot of `rustc`.
pub(crate) fn build(rustc: &Rustc, rust_src: &Path) -> Result<()> {
    let directory = &rustc.sysroot;
    let library = directory.join("library");
    for part in SOURCES {
        copy_tree(&rust_src.join(part), &library.join(part))?;
    }
    drop_panic_messages(&library.join("core/src/panicking.rs"))?;
    fs::write(library.join("compiler_builtins.rs"), COMPILER_BUILTINS)?;

    // An rlib holds LLVM bitcode, so the baseline's serves every architecture.
    for (name, root) in [("core", "core/src/lib.rs"), ("compiler_builtins", "compiler_builtins.rs")]
    {
        rustc::run(
            rustc
                .command(name, directory, Arch::Sm75)
                .arg(Path::new("library").join(root))
                .args(["--edition=2024", "--crate-type=rlib", "-Zforce-unstable-if-unmarked"])
                .arg(format!("--out-dir=lib/rustlib/{TARGET}/lib")),
        )?;
    }
    Ok(fs::remove_dir_all(library)?)
}

/// Gives the panic handler an empty message. The handler never reads it, but LTO finds that out too
/// late to remove the stack frame in which a kernel gathers the message's arguments.
fn drop_panic_messages(panicking: &Path) -> io::Result<()> {
    let source = fs::read_to_string(panicking)?;
    fs::write(panicking, source.replace("&fmt,", r#"&const { fmt::Arguments::from_str("") },"#))
}

/// Copies contents only: the originals may be read-only.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_links(true) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).expect("the walk starts there"));
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::write(copy, fs::read(entry.path())?)?;
        }
    }
    Ok(())
}
