//! Hashes the crate's source, so that PTX built from another version of it can be recognized.

use std::hash::Hasher;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut hash = fnv::FnvHasher::default();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            hash.write(&std::fs::read(path)?);
        }
    }
    for name in "SLEEP TOTALS FLIGHT ORDERED SCAN_WARPS RUN MIN_RUN SPREAD SCAN_FLIGHT AHEAD MAP_THREADS MAP_FLIGHT REPORT ADMIT X Y Z".split(' ') {
        println!("cargo::rerun-if-env-changed=WF_{name}");
        hash.write(format!("{:?}", std::env::var(format!("WF_{name}"))).as_bytes());
    }
    println!("cargo::rustc-env=WARPFOLD_SOURCE_HASH={:016x}", hash.finish());
    Ok(())
}
