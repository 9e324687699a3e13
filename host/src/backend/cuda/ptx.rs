//! Finds the PTX of one kernel.

use std::borrow::Cow;
use std::ffi::CString;

use warpfold_kernels::SOURCE_HASH;

use crate::code::Ptx;
use crate::{Error, Result};

/// Which build of the kernels a device runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Build {
    Baseline,
    Hopper,
}

macro_rules! bundle {
    ($($family:ident)*) => {
        &[$((stringify!($family), [bundle!(@ $family "sm_75"), bundle!(@ $family "sm_90")])),*]
    };
    (@ $family:ident $arch:literal) => {
        include_bytes!(concat!(env!("WARPFOLD_BUNDLE"), "/", stringify!($family), ".", $arch, ".br"))
    };
}

static BUNDLE: &[(&str, [&[u8]; 2])] = warpfold_kernels::each_family!(bundle);

pub(super) fn check_bundle_is_fresh() -> Result<()> {
    if include_str!(concat!(env!("WARPFOLD_BUNDLE"), "/source-hash")) != SOURCE_HASH {
        return Err(Error::StaleKernels);
    }
    Ok(())
}

/// The kernel's name, and a module with no other kernel: the driver compiles all that it loads.
pub(super) fn isolate(ptx: Ptx, build: Build) -> (CString, CString) {
    let (name, module) = match ptx {
        Ptx::Builtin { family, element } => {
            (format!("{family}_{element}"), Cow::Owned(decompress(family, build)))
        }
        Ptx::Text { kernel, baseline, hopper } => {
            (kernel.to_owned(), Cow::Borrowed([baseline, hopper][build as usize]))
        }
    };
    let module = without_other_kernels(&module, &name);
    let [name, module] = [name, module].map(|text| CString::new(text).expect("PTX holds no NUL"));
    (name, module)
}

fn decompress(family: &str, build: Build) -> String {
    let (_, builds) =
        BUNDLE.iter().find(|(name, _)| *name == family).expect("every family is listed");
    let reader = brotli_decompressor::Decompressor::new(builds[build as usize], 1 << 16);
    std::io::read_to_string(reader).expect("the bundle holds compressed text")
}

fn without_other_kernels(module: &str, name: &str) -> String {
    const START: &str = "\n.visible .entry ";
    const END: &str = "\n}\n";
    let mut pieces = module.split(START);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if piece.split('(').next() == Some(name) {
            kept.extend([START, piece]);
        } else if let Some((_, after)) = piece.split_once(END) {
            kept.extend(["\n", after]);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_cut_out_with_what_it_calls() {
        let module = ".version 8.0\n.visible .entry a_u8(\n)\n{\n\t{ x }\n}\n.func f()\n{\n}\n\
                      .visible .entry a(\n)\n{\n}\n.visible .entry b(\n)\n{\n}\n.func g()\n{\n}\n";
        assert_eq!(
            without_other_kernels(module, "a"),
            ".version 8.0\n.func f()\n{\n}\n.visible .entry a(\n)\n{\n}\n.func g()\n{\n}\n"
        );
    }

    #[test]
    fn every_bundled_family_yields_one_kernel() {
        for &(family, _) in BUNDLE {
            for build in [Build::Baseline, Build::Hopper] {
                let (_, module) = isolate(Ptx::Builtin { family, element: "u16" }, build);
                assert_eq!(module.to_str().unwrap().matches(".entry").count(), 1, "{family}");
            }
        }
    }
}
