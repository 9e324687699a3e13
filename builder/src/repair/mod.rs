//! Replaces what the NVPTX back end gets wrong, or cannot do, with calls to exact routines.
//!
//! The back end computes float `%` as `x - trunc(x / y) * y`, stops at casts between floats and
//! 128-bit integers, and leaves `memcmp` undefined. Any crate in the module may use these, so they
//! are replaced in the linked LLVM IR. rustc cannot read IR back; its LLVM library makes the PTX.

mod llvm;
#[cfg(test)]
mod routines;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use fs_err as fs;
use regex_lite::Regex;

use crate::cache::Cache;
use crate::libraries::Libraries;
use crate::rustc::{self, Rustc};
use crate::{Arch, Result, module};

pub(crate) const RECIPE: &str =
    concat!(include_str!("mod.rs"), include_str!("llvm.rs"), include_str!("routines.rs"));

/// `ir` with calls to routines in place of the faulty instructions, or `None` if it needs none.
pub(crate) fn call_routines(ir: &str) -> Option<String> {
    const FLOAT: &str = "(?<float>float|double)";
    const FLAGS: &str = "(?:[a-z]+ )*?";
    // An instruction, its replacement, and the routine's declaration.
    let rules = [
        (
            format!("= frem {FLAGS}{FLOAT} (?<x>[^,]+), (?<y>[^,]+).*"),
            "= call $float @warpfold_rem_$float($float $x, $float $y)",
            "declare $float @warpfold_rem_$float($float, $float)",
        ),
        (
            format!(r"= (?<sign>[su])itofp {FLAGS}i128 (?<x>\S+) to {FLOAT}.*"),
            "= call $float @warpfold_${sign}128_to_$float(i128 $x)",
            "declare $float @warpfold_${sign}128_to_$float(i128)",
        ),
        (
            format!(r"= fpto(?<sign>[su])i {FLOAT} (?<x>\S+) to i128.*"),
            "= call i128 @warpfold_${float}_to_${sign}128($float $x)",
            "declare i128 @warpfold_${float}_to_${sign}128($float)",
        ),
        (
            format!(
                r"= .*@llvm\.fpto(?<sign>[su])i\.sat\.i128\.f\d+\({FLOAT} (?<x>.+?)\)( #.*|,.*)?$"
            ),
            "= call i128 @warpfold_${float}_to_${sign}128($float $x)",
            "declare i128 @warpfold_${float}_to_${sign}128($float)",
        ),
        (
            r"@(memcmp|bcmp)\(".to_owned(),
            "@warpfold_compare(",
            "declare i32 @warpfold_compare(ptr, ptr, i64)",
        ),
    ]
    .map(|(pattern, call, routine)| {
        (Regex::new(&pattern).expect("a valid pattern"), call, routine)
    });

    let mut repaired = String::with_capacity(ir.len());
    let mut declarations = BTreeSet::new();
    for line in ir.lines() {
        let suspect = line.starts_with("  ")
            && ["frem", "itofp", "fpto", "cmp("].iter().any(|word| line.contains(word));
        let mut rules = rules.iter().filter(|_| suspect);
        match rules
            .find_map(|(pattern, call, routine)| Some((pattern.captures(line)?, call, routine)))
        {
            Some((found, call, routine)) => {
                let whole = found.get(0).expect("group 0 is the match");
                repaired += &line[..whole.start()];
                found.expand(call, &mut repaired);
                repaired += &line[whole.end()..];
                let mut declaration = String::from("\n");
                found.expand(routine, &mut declaration);
                declarations.insert(declaration);
            }
            None => repaired += line,
        }
        repaired.push('\n');
    }
    (!declarations.is_empty()).then(|| repaired + &String::from_iter(declarations))
}

/// The PTX for the result of [`call_routines`]. `libraries` has `libm`.
pub(crate) fn generate(
    ir: &str,
    cache: &Cache,
    rustc: &Rustc,
    libraries: &Libraries,
    arch: Arch,
) -> Result<String> {
    let directory = cache.entry("routines", (RECIPE, rustc, libraries), |directory| {
        let mut command =
            module::link(rustc, libraries, directory, include_str!("routines.rs"), Arch::Sm75)?;
        rustc::run(command.arg("--edition=2024")).map(drop)
    })?;
    let routines = fs::read_to_string(directory.join("gpu.ll"))?;
    let exported = Regex::new(r"(?m)^define .*@(warpfold_\w+)\(").expect("a valid pattern");
    let names: Vec<_> =
        exported.captures_iter(&routines).map(|found| found[1].to_owned()).collect();
    llvm::link_and_generate(ir, &routines, &names, arch)
}
