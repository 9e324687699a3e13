//! Chooses the directory whose built-in kernels are embedded.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-env-changed=WARPFOLD_BUNDLE");
    let bundle = match env::var("WARPFOLD_BUNDLE") {
        Ok(bundle) => {
            let path = Path::new(&bundle);
            if !(path.is_absolute() && path.join("source-hash").exists()) {
                println!(
                    "cargo::error=WARPFOLD_BUNDLE is `{bundle}`: unset it, or give the absolute \
                     path that `cargo xtask build-ptx` printed"
                );
            }
            bundle
        }
        Err(_) => env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it") + "/ptx",
    };
    println!("cargo::rustc-env=WARPFOLD_BUNDLE={bundle}");
}
