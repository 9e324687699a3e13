//! Checks the built-in kernels with NVIDIA's assembler.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Family, Module};
use crate::tools;

/// Fails if a module does not assemble, or if a kernel uses local memory.
pub(super) fn check(families: &[Family]) -> Result<()> {
    let ptxas = tools::ptxas()?;
    let faults: Vec<_> = (families.par_iter().with_max_len(1))
        .flat_map(|family| &family.modules)
        .map(|module| local_memory(&ptxas, module))
        .collect::<Result<_>>()?;
    let faults = faults.concat();
    ensure!(faults.is_empty(), "built-in kernels use local memory:\n{}", faults.join("\n"));
    println!("no kernel uses local memory");
    Ok(())
}

/// Assembles a module, and describes each function that has a stack frame or spills.
fn local_memory(ptxas: &Path, Module { arch, file, .. }: &Module) -> Result<Vec<String>> {
    let output = Command::new(ptxas)
        .args(["--verbose", "--gpu-name", arch.name(), "--output-file"])
        .args([&file.with_extension("cubin"), file])
        .output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "ptxas rejects {}:\n{log}", file.display());

    let functions: Vec<_> = (log.split("Function properties for ").skip(1))
        .filter_map(|report| report.lines().next().zip(report.lines().nth(1)))
        .collect();
    ensure!(!functions.is_empty(), "ptxas found no kernel in {}", file.display());
    let has_bytes = |usage: &str| usage.split(',').any(|part| !part.trim().starts_with("0 bytes"));
    let faults = functions.into_iter().filter(|(_, usage)| has_bytes(usage));
    Ok(faults.map(|(name, usage)| format!("{} {name}: {}", arch.name(), usage.trim())).collect())
}
