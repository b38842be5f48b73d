//! What a module's `.loc` directives refer to: its files, and the names of inlined functions.

use std::fmt::Write;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use warpline_ir::Name;

/// What the label of a function's name starts with. Its number follows.
pub(crate) const FUNCTION_LABEL: &str = "$L__function_name";

/// Numbers both in order of first use.
#[derive(Default)]
pub(crate) struct DebugTables<'a> {
    files: IndexSet<&'a Name, FxBuildHasher>,
    functions: IndexSet<&'a Name, FxBuildHasher>,
}

impl<'a> DebugTables<'a> {
    pub(crate) fn file_number(&mut self, path: &'a Name) -> usize {
        self.files.insert_full(path).0 + 1
    }

    pub(crate) fn function_number(&mut self, name: &'a Name) -> usize {
        self.functions.insert_full(name).0
    }

    pub(crate) fn write(&self, out: &mut String) {
        for (number, path) in (1..).zip(&self.files) {
            _ = writeln!(out, ".file {number} \"{}\"", escape(path));
        }
        if self.functions.is_empty() {
            return;
        }
        out.push_str(".section .debug_str\n{\n");
        for (number, name) in self.functions.iter().enumerate() {
            _ = write!(out, "{FUNCTION_LABEL}{number}:\n.b8 ");
            for byte in name.as_bytes() {
                _ = write!(out, "{byte},");
            }
            out.push_str("0\n");
        }
        out.push_str("}\n");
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
