//! Chooses the PTX cache: one directory for all the profiles of a build directory.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    // Cargo's layout is `<root>/<profile>/build/...`.
    let root = out_dir.ancestors().skip_while(|directory| !directory.ends_with("build")).nth(2);
    println!(
        "cargo::rustc-env=DEFAULT_CACHE={}",
        root.unwrap_or(&out_dir).join("warpfold").display()
    );
}
