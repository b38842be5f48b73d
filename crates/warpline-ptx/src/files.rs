//! The `.file` directives of a module.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use warpline_ir::Name;

/// Numbers the files in order of first use.
#[derive(Default)]
pub(crate) struct Files<'a> {
    numbers: FxHashMap<&'a Name, usize>,
    pub(crate) directives: String,
}

impl<'a> Files<'a> {
    pub(crate) fn number(&mut self, path: &'a Name) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry(path).or_insert_with(|| {
            _ = writeln!(self.directives, ".file {next} \"{}\"", escape(path));
            next
        })
    }
}

/// ptxas knows no escapes in a string, and takes nothing but ASCII.
fn escape(path: &Name) -> String {
    let mut spelling = String::new();
    for &byte in path.as_bytes() {
        match byte {
            b'\\' => spelling.push('/'),
            b' '..=b'~' if byte != b'"' => spelling.push(byte.into()),
            _ => _ = write!(spelling, "%{byte:02X}"),
        }
    }
    spelling
}
