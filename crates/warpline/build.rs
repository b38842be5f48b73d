//! Gives this build of the compiler an identity, so that it takes no other's cached code.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

/// All that decides the output. A published crate lacks its neighbours, but pins their versions.
const SOURCES: &[&str] = &[
    "src",
    "../warpline-cache/src",
    "../warpline-ir/src",
    "../warpline-opt/src",
    "../warpline-ptx/src",
    "../../Cargo.lock",
];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in SOURCES.iter().map(Path::new).filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        hash_tree(path, &mut hasher)?;
    }
    let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
    process::Command::new(rustc).arg("--version").output()?.stdout.hash(&mut hasher);
    ["TARGET", "CARGO_PKG_VERSION"].map(env::var_os).hash(&mut hasher);
    println!("cargo::rustc-env=WARPLINE_BUILD_ID={:016x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        (path, fs::read(path)?).hash(hasher);
    } else if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut children: Vec<PathBuf> = entries.collect::<io::Result<_>>()?;
        children.sort();
        children.iter().try_for_each(|child| hash_tree(child, hasher))?;
    }
    Ok(())
}
