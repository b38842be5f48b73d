//! What globals are called in PTX, which allows fewer names than LLVM does.

use std::borrow::Cow;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use warpline_ir::{Linkage, Module, Name};

use super::AssembleError;
use crate::abi;

pub(super) struct Names<'a>(FxHashMap<&'a Name, Cow<'a, str>>);

impl<'a> Names<'a> {
    /// A name that others may link against must stay as it is. The rest are changed as llc changes
    /// them, and then made unique.
    pub(super) fn new(
        module: &'a Module,
        used: impl Iterator<Item = &'a Name>,
    ) -> Result<Names<'a>, AssembleError> {
        let used: FxHashSet<_> = used.collect();
        let mut spellings = FxHashMap::with_capacity_and_hasher(used.len(), FxBuildHasher);
        let mut taken = FxHashSet::with_capacity_and_hasher(used.len(), FxBuildHasher);
        let mut renamed = Vec::new();
        for (name, global) in module.globals.iter().filter(|(name, _)| used.contains(name)) {
            let is_unnamed = name.as_bytes().iter().all(u8::is_ascii_digit);
            // A leading byte 1 asks for the rest as it is.
            let own = name.as_bytes().strip_prefix(b"\x01").unwrap_or(name.as_bytes());
            let spelling = String::from_utf8_lossy(own);
            if is_valid(own) && taken.insert(spelling.clone()) {
                spellings.insert(name, spelling);
            } else if global.linkage().is_local() || is_unnamed {
                renamed.push((name, global.linkage()));
            } else {
                let message = format!(
                    "`@{name}` is not a name that PTX allows: use letters, digits, `_` and `$`, or make it `internal`"
                );
                return Err(AssembleError { global: name.clone(), message });
            }
        }
        let mut attempts = FxHashMap::<String, u32>::default();
        for (name, linkage) in renamed {
            // Nobody looks a private name up, and without its number a kernel's own file stays the
            // same when another kernel gains a string.
            let is_private = linkage == Linkage::Private;
            let stem = sanitize(if is_private { unnumbered(name) } else { name.as_bytes() });
            let attempt = attempts.entry(stem.clone()).or_default();
            let mut spelling = Cow::from(stem.clone());
            while !taken.insert(spelling.clone()) {
                *attempt += 1;
                spelling = format!("{stem}${attempt}").into();
            }
            spellings.insert(name, spelling);
        }
        Ok(Names(spellings))
    }

    pub(super) fn ptx_name(&self, name: &Name) -> &str {
        &self.0[name]
    }
}

/// `.str` for `.str.7`.
fn unnumbered(name: &Name) -> &[u8] {
    let name = name.as_bytes();
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    name[..name.len() - digits].strip_suffix(b".").unwrap_or(name)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// Whether PTX allows the name, and nothing within a function could hide it.
fn is_valid(name: &[u8]) -> bool {
    let is_numbered = |stem: &&str| {
        name.strip_prefix(stem.as_bytes()).is_some_and(|rest| rest.iter().all(u8::is_ascii_digit))
    };
    let is_ours = ["$L", "$arg", "$frame", "$prototype", "$result", abi::RESULT, "WARP_SZ"]
        .iter()
        .any(is_numbered);
    let starts_well = matches!(name, [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_' | b'$', _, ..]);
    starts_well && name.iter().copied().all(is_name_byte) && !is_ours
}

fn sanitize(name: &[u8]) -> String {
    let mut spelling = String::new();
    for &byte in name {
        if is_name_byte(byte) { spelling.push(byte.into()) } else { spelling.push_str("_$_") }
    }
    if is_valid(spelling.as_bytes()) { spelling } else { format!("__unnamed_{spelling}") }
}
