//! Compiles a `#[gpu]` item for the GPU, while the macro runs.

mod device;
mod text;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, panic, thread};

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use warpfold_builder::{Arch, Builder, Dependency, Diagnostic, Error};

use self::text::Text;
use crate::invocation::Invocation;
use crate::unit::Unit;

/// Set once the build is sure to fail for a reason that each further item would only repeat.
static DOOMED: AtomicBool = AtomicBool::new(false);

/// The PTX for each of [`Arch::ALL`], which is empty if no program comes of this build, or else
/// items that make the build fail.
pub(crate) fn compile(unit: &Unit) -> Result<[String; 2], TokenStream> {
    let invocation = Invocation::parse(env::args_os()).filter(|_| !DOOMED.load(Ordering::Relaxed));
    let Some(Invocation { edition, checks, cfgs }) = invocation else {
        return Ok(Default::default());
    };
    let text = Text::print(device::source(unit), unit.body);

    let cache = variable("WARPFOLD_CACHE").unwrap_or(env!("DEFAULT_CACHE").into());
    let mut builder = Builder::new(&cache, workspace(&cache));
    builder.edition = edition;
    builder.checks = checks;
    // Otherwise the test build and each set of features would compile the same code again.
    if text.source.contains("cfg") {
        builder.cfgs = cfgs;
    }
    let package = variable("CARGO_MANIFEST_DIR").unwrap_or_default();
    let dependency =
        |name: &syn::Ident| Dependency { name: name.to_string(), package: package.clone() };
    builder.dependencies = unit.crates.iter().map(dependency).collect();

    let (builder, source) = (&builder, &text.source);
    let [baseline, hopper] = thread::scope(|scope| {
        let builds = Arch::ALL.map(|arch| scope.spawn(move || builder.build(source, arch)));
        builds.map(|build| build.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    });
    baseline.and_then(|baseline| Ok([baseline, hopper?])).map_err(|error| match error {
        Error::Source(errors) => errors.iter().map(|error| report(error, &text)).collect(),
        other => {
            DOOMED.store(true, Ordering::Relaxed);
            syn::Error::new(Span::call_site(), other).into_compile_error()
        }
    })
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from)
}

/// A directory in the workspace that is being built.
fn workspace(cache: &Path) -> PathBuf {
    // Cargo compiles a workspace's own files from its root, by relative paths.
    let here = PathBuf::from(".");
    if proc_macro::Span::call_site().local_file().is_none_or(|file| file.is_relative()) {
        return here;
    }
    // It tells a dependency nothing, but builds it in or near the workspace.
    let has_lock_file = |path: &PathBuf| path.ancestors().any(|up| up.join("Cargo.lock").exists());
    [Some(cache.to_owned()), variable("PWD")]
        .into_iter()
        .flatten()
        .find(has_lock_file)
        .unwrap_or(here)
}

/// Fails the build at the error's place, but only once the host's side has passed every check.
/// Most mistakes are mistakes on the host too, where rustc explains them better.
fn report(error: &Diagnostic, text: &Text) -> TokenStream {
    let cause = error.message.trim_start_matches("evaluation panicked: ");
    let message = format!("on the GPU, {cause}{}", advice(error));
    let span = error.offset.and_then(|offset| text.origin(offset)).unwrap_or_else(Span::call_site);
    // A constant in a generic function is evaluated no sooner than code is generated.
    quote_spanned! {span=>
        const _: () = {
            fn gpu_build<const FAILED: bool>() {
                const { ::core::assert!(!FAILED, "{}", #message) }
            }
            #[used]
            static GPU_BUILD: fn() = gpu_build::<true>;
        };
    }
}

fn advice(error: &Diagnostic) -> &'static str {
    let is_missing = ["cannot find", "unresolved import", "failed to resolve", "no method named"];
    if is_missing.iter().any(|start| error.message.starts_with(start)) {
        "\nGPU code sees only `core`, warpfold's prelude, the rest of its `#[gpu]` module, \
         and the crates in `#[gpu(crates = [...])]`"
    } else {
        ""
    }
}
