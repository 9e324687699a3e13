//! The compressed files of a bundle.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use brotli::enc::BrotliEncoderParams;
use rayon::prelude::*;
use warpfold_kernels::SOURCE_HASH;
use warpfold_kernels::builtin::FAMILIES;

use super::{Family, numbering};

const SIZE_LIMIT: usize = 3 << 20;
const HASH_FILE: &str = "source-hash";
const STALE: &str = "the bundle is stale: run `cargo xtask build-ptx`";

/// Fails if `Device::new` would refuse the bundle.
pub(crate) fn check_hash(bundle: &Path) -> Result<()> {
    let is_fresh = read_file(bundle, HASH_FILE)? == SOURCE_HASH.as_bytes();
    ensure!(is_fresh, "{STALE} (the kernels have changed since {})", bundle.display());
    Ok(())
}

pub(super) fn write(bundle: &Path, families: &[Family]) -> Result<()> {
    // The window spans a whole family, whose kernels differ little from each other.
    let parameters = BrotliEncoderParams { quality: 9, lgwin: 24, ..Default::default() };
    let compress = |family: &Family| {
        let (text, mut bytes) = (family.text(), Vec::new());
        let encoded = numbering::encode(&text);
        ensure!(numbering::decode(&encoded) == text, "{} would not decode", family.name);
        brotli::BrotliCompress(&mut encoded.as_bytes(), &mut bytes, &parameters)?;
        Ok(bytes)
    };
    let compressed: Vec<_> =
        families.par_iter().with_max_len(1).map(compress).collect::<Result<_>>()?;
    let size = compressed.iter().map(Vec::len).sum();
    check_size(size)?;

    fs::create_dir_all(bundle)?;
    for path in strays(bundle)? {
        fs::remove_file(path)?;
    }
    for (family, bytes) in families.iter().zip(compressed) {
        write_if_changed(&bundle.join(file_name(family.name)), &bytes)?;
    }
    // Last, so that an interrupted run leaves a bundle that is refused.
    write_if_changed(&bundle.join(HASH_FILE), SOURCE_HASH.as_bytes())?;
    println!("{}: {} families, {} KiB", bundle.display(), families.len(), size >> 10);
    Ok(())
}

/// A file that is written again would rebuild the host crate.
fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if !fs::read(path).is_ok_and(|old| old == bytes) {
        fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Fails unless the bundle has the source's hash, a file for each family, and no other.
pub(super) fn check_files(bundle: &Path) -> Result<()> {
    check_hash(bundle)?;
    let strays = strays(bundle)?;
    ensure!(strays.is_empty(), "{STALE} (no family has {strays:?})");
    let sizes = FAMILIES.iter().map(|name| Ok(read_file(bundle, &file_name(name))?.len()));
    check_size(sizes.sum::<Result<_>>()?)
}

/// Fails unless the bundle has the text of each of these families.
pub(super) fn compare(bundle: &Path, families: &[Family]) -> Result<()> {
    for family in families {
        let compressed = read_file(bundle, &file_name(family.name))?;
        let text = std::io::read_to_string(brotli::Decompressor::new(&compressed[..], 1 << 16));
        let stored = numbering::decode(&text.context(STALE)?);
        ensure!(stored == family.text(), "{STALE} ({} differs)", family.name);
    }
    println!("the bundle is fresh ({} of {} families compiled)", families.len(), FAMILIES.len());
    Ok(())
}

fn file_name(family: &str) -> String {
    format!("{family}.br")
}

fn read_file(bundle: &Path, name: &str) -> Result<Vec<u8>> {
    fs::read(bundle.join(name)).with_context(|| format!("{STALE} (it has no {name})"))
}

fn check_size(size: usize) -> Result<()> {
    ensure!(size < SIZE_LIMIT, "the bundle has {size} bytes, and must stay under {SIZE_LIMIT}");
    Ok(())
}

/// The files in the bundle that no family accounts for.
fn strays(bundle: &Path) -> Result<Vec<PathBuf>> {
    let names = FAMILIES.iter().map(|family| file_name(family)).chain([HASH_FILE.into()]);
    let expected: BTreeSet<_> = names.map(|name| bundle.join(name)).collect();
    let mut paths: Vec<_> =
        fs::read_dir(bundle)?.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
    paths.retain(|path| !expected.contains(path));
    Ok(paths)
}
