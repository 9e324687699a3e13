//! Finds the PTX of one kernel.

mod numbering;

use std::ffi::CString;
use std::io::{BufRead, BufReader};

use warpfold_kernels::SOURCE_HASH;

use crate::code::Ptx;
use crate::{Error, Result};

/// Which build of the kernels a device runs, in the order in which a file of the bundle has them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Build {
    Hopper,
    Baseline,
}

macro_rules! bundle {
    ($($family:ident)*) => {
        &[$((
            stringify!($family),
            include_bytes!(concat!(env!("WARPFOLD_BUNDLE"), "/", stringify!($family), ".br")),
        )),*]
    };
}

/// Each family's modules, with relative [`numbering`], compressed as one text with a NUL after each.
static BUNDLE: &[(&str, &[u8])] = warpfold_kernels::each_family!(bundle);

pub(super) fn check_bundle_is_fresh() -> Result<()> {
    if include_str!(concat!(env!("WARPFOLD_BUNDLE"), "/source-hash")) != SOURCE_HASH {
        return Err(Error::StaleKernels);
    }
    Ok(())
}

/// The kernel's name, and a module with no other kernel: the driver compiles all that it loads.
pub(super) fn isolate(ptx: Ptx, build: Build) -> (CString, CString) {
    let (name, module) = match ptx {
        Ptx::Builtin { family, kernel } => {
            let name = kernel.join("_");
            let encoded = without_other_kernels(&decompress(family, build), &name);
            (name, numbering::decode(&encoded))
        }
        Ptx::Text { kernel, baseline, hopper } => {
            (kernel.to_owned(), without_other_kernels([hopper, baseline][build as usize], kernel))
        }
    };
    let [name, module] = [name, module].map(|text| CString::new(text).expect("PTX holds no NUL"));
    (name, module)
}

fn decompress(family: &str, build: Build) -> String {
    let (_, file) =
        BUNDLE.iter().find(|(name, _)| *name == family).expect("every family is listed");
    let reader = BufReader::new(brotli_decompressor::Decompressor::new(*file, 1 << 14));
    let module = reader.split(0).nth(build as usize).and_then(Result::ok);
    module.and_then(|text| String::from_utf8(text).ok()).expect("the bundle holds each build")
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
    use warpfold_kernels::builtin::{self, Builtin};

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
    fn every_family_has_both_builds() {
        for &(family, _) in BUNDLE {
            for (build, target) in [(Build::Baseline, "sm_75"), (Build::Hopper, "sm_90")] {
                assert!(
                    decompress(family, build).contains(&format!(".target {target}")),
                    "{family}"
                );
            }
        }
    }

    #[test]
    fn a_program_names_its_kernel() {
        fn check<P: Builtin>() {
            let (_, module) =
                isolate(Ptx::Builtin { family: P::FAMILY, kernel: P::KERNEL }, Build::Hopper);
            assert_eq!(module.to_str().unwrap().matches(".entry").count(), 1, "{:?}", P::KERNEL);
        }
        check::<builtin::Max<u16>>();
        check::<builtin::SortPairs<u8, u64>>();
    }
}
