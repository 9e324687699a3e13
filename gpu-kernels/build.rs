//! Hashes the crate's source, so that PTX built from another version of it can be recognized.

use std::hash::Hasher;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(calls_stay_whole)");
    // The features of rust-cuda's back end.
    println!(r#"cargo::rustc-check-cfg=cfg(target_feature, values("compute_75", "compute_90"))"#);
    let mut hash = fnv::FnvHasher::default();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            hash.write(&std::fs::read(path)?);
        }
    }
    println!("cargo::rustc-env=WARPFOLD_SOURCE_HASH={:016x}", hash.finish());
    Ok(())
}
