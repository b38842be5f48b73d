//! A folder with one file for each kernel, and an index of what was written there.
//!
//! The index is believed only where a file still has the contents that it records. So a build that
//! was killed half way, or a file that somebody replaced, leads to no stale cubin and no deletion.

use std::collections::{HashMap, HashSet};
use std::fs;

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use warpline::{Monitor, Part, cuda};
use warpline_cuda::ptxas::Assembler;

use crate::report::Reporter;
use crate::{files, ptxas};

#[derive(Default, Serialize, Deserialize)]
struct Index {
    files: Vec<Listed>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    file: String,
    kernels: Vec<String>,
    blake3: String,
    /// For a cubin: the key of the PTX, the ptxas and the arguments that it was made with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    made_from: Option<String>,
}

/// It changes whenever a file does, so it can stand for the folder in a build system.
pub(crate) fn index_path(folder: &Utf8Path, has_cubins: bool) -> Utf8PathBuf {
    folder.join(if has_cubins { "warpline-cubin.json" } else { "warpline-ptx.json" })
}

/// Changes nothing unless all the parts assemble.
pub(crate) fn write(
    folder: &Utf8Path,
    parts: &[Part],
    ptxas: Option<&Assembler>,
    monitor: &Monitor,
    reporter: &mut Reporter,
) -> anyhow::Result<()> {
    let index_path = index_path(folder, ptxas.is_some());
    let old: Index =
        serde_json::from_slice(&fs::read(&index_path).unwrap_or_default()).unwrap_or_default();
    let mut intact: HashMap<_, _> =
        old.files.iter().filter(|old| old.is_intact(folder)).map(|old| (&old.file, old)).collect();

    let mut index = Index::default();
    let mut stale = Vec::new();
    let extension = if ptxas.is_some() { "cubin" } else { "ptx" };
    for (part, stem) in parts.iter().zip(stems(parts.iter().map(|part| &*part.kernels[0]))) {
        let file = format!("{stem}.{extension}");
        let made_from = ptxas.map(|ptxas| ptxas.key(&part.ptx).to_string());
        let kept = intact.remove(&file).filter(|old| match made_from {
            Some(_) => old.made_from == made_from,
            None => old.blake3 == digest(part.ptx.as_bytes()),
        });
        if kept.is_none() {
            stale.push(index.files.len());
        }
        let blake3 = kept.map(|old| old.blake3.clone()).unwrap_or_default();
        index.files.push(Listed { file, kernels: part.kernels.clone(), blake3, made_from });
    }

    let modules: Vec<_> =
        stale.iter().map(|&at| (&*parts[at].kernels[0], &*parts[at].ptx)).collect();
    let assemble =
        |it| ptxas::attend(it, monitor, reporter, |stop| it.assemble_each(&modules, stop));
    let assembled = ptxas.map(assemble).transpose()?;
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {folder}"))?;
    // First, since a new file's name may differ from an old one's in case alone.
    for gone in intact.into_keys().map(|file| folder.join(file)) {
        fs::remove_file(&gone).with_context(|| format!("cannot remove {gone}"))?;
    }
    for (position, at) in stale.into_iter().enumerate() {
        let assembled = assembled.as_ref().map(|all| &all[position]);
        assembled.inspect(|it| reporter.tool("ptxas", &cuda::with_readable_names(&it.messages)));
        let contents = assembled.map_or(parts[at].ptx.as_bytes(), |assembled| &assembled.cubin);
        files::write(&folder.join(&index.files[at].file), contents)?;
        index.files[at].blake3 = digest(contents);
    }
    files::write(&index_path, (serde_json::to_string_pretty(&index)? + "\n").as_bytes())
}

impl Listed {
    fn is_intact(&self, folder: &Utf8Path) -> bool {
        Utf8Path::new(&self.file).file_name() == Some(&self.file)
            && fs::read(folder.join(&self.file)).is_ok_and(|now| digest(&now) == self.blake3)
    }
}

fn digest(contents: &[u8]) -> String {
    blake3::hash(contents).to_string()
}

/// Names in PTX are plain ASCII. But they may be longer than a file system allows, and two may
/// differ in case alone, which some file systems ignore.
fn stems<'a>(kernels: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    const LONGEST: usize = 200;
    let mut taken = HashSet::new();
    kernels.map(move |name| {
        if name.len() <= LONGEST && taken.insert(name.to_ascii_lowercase()) {
            name.to_owned()
        } else {
            format!("{name:.LONGEST$}-{:.16}", digest(name.as_bytes()))
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn file_names_are_short_and_differ_beyond_case() {
        let long = ["a", "b"].map(|last| "x".repeat(300) + last);
        let stems: Vec<_> = super::stems(["k", "K", &long[0], &long[1]].into_iter()).collect();
        assert_eq!(stems.iter().map(String::len).collect::<Vec<_>>(), [1, 18, 217, 217]);
        assert_ne!(stems[2], stems[3]);
    }
}
