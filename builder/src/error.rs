//! What can go wrong, and what to do about it.

use std::io;
use std::path::PathBuf;

use crate::Diagnostic;

/// The result of a build.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why no PTX was built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The source of `core` is not in the given directory.
    #[error(
        "compiling for the GPU needs rust-src, which is not in {0}: run `rustup component add \
         rust-src`, or set WARPFOLD_RUST_SRC to the `library` directory of a copy"
    )]
    MissingRustSrc(PathBuf),

    /// The compiler cannot build for the GPU.
    #[error(
        "{version} cannot compile for the GPU: use Rust 1.95 or 1.96 from rustup, with rust-src of \
         the same version\n{reason}"
    )]
    UnsupportedCompiler {
        /// What `rustc --version` prints.
        version: String,
        /// What it lacks, or how it failed.
        reason: String,
    },

    /// What was given to [`Nvvm::new`](crate::Nvvm::new) does not work.
    #[error(
        "the NVVM back end needs rust-cuda's librustc_codegen_nvvm.so, the rustc that built it \
         with its rust-src, and libnvvm.so on the library path\n{0}"
    )]
    UnusableNvvm(String),

    /// The source has errors.
    #[error("{}", .0.iter().map(|error| error.rendered.as_str()).collect::<String>())]
    Source(Vec<Diagnostic>),

    /// The source depends on something that the cache cannot watch.
    #[error("GPU code cannot read {0} while it compiles: move that into a `no_std` crate")]
    OutsideInput(String),

    /// The PTX refers to these symbols and does not define them.
    #[error("nothing defines `{}` on the GPU: GPU code can only call Rust code", .0.join("`, `"))]
    UnresolvedSymbols(Vec<String>),

    /// A manifest or the lock file is missing or lacks what is needed.
    #[error("{path}: {problem}")]
    Manifest {
        /// The file, or the directory in which it was looked for.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },

    /// Cargo could not build the dependencies; this is its output.
    #[error(
        "the dependencies do not build for the GPU; if one needs `std`, give it \
         `default-features = false` in Cargo.toml\n{0}"
    )]
    Dependencies(String),

    /// The compiler's LLVM could not be loaded to repair the module.
    #[error(
        "float `%`, casts between floats and 128-bit integers, and comparisons of byte slices need \
         a toolchain with a shared LLVM library, such as rustup's for Linux: {0}"
    )]
    NoSharedLlvm(String),

    /// A tool failed.
    #[error("{tool} failed:\n{output}")]
    Tool {
        /// The tool's name.
        tool: String,
        /// What it reported.
        output: String,
    },

    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}
