//! Which metadata matters to refinement, and how it is spelt without the numbers of its nodes.

use std::fmt::Write;

use indexmap::IndexSet;

use super::{AttributeIndex, Notes, UnreadKind};
use crate::metadata::{Metadata, Nodes};

const HARMLESS: [&str; 11] = [
    "dbg",
    "DIAssignID",
    "annotation",
    "func_sanitize",
    "heapallocsite",
    "irr_loop",
    "nontemporal",
    "nosanitize",
    "prof",
    "srcloc",
    "unpredictable",
];

const PROMISES: [&str; 11] = [
    "align",
    "dereferenceable",
    "dereferenceable_or_null",
    "invariant.load",
    "noalias.addrspace",
    "nofpclass",
    "nonnull",
    "noundef",
    "range",
    "tbaa",
    "tbaa.struct",
];

/// What follows `llvm.loop.` in the properties that only steer an optimiser.
const LOOP_HINTS: [&str; 9] = [
    "disable_nonforced",
    "distribute",
    "estimated_trip_count",
    "interleave",
    "isvectorized",
    "licm",
    "peeled",
    "unroll",
    "vectorize",
];

/// Each use spells out all that a node leads to.
const MAX_NODES: usize = 4096;

impl Notes {
    /// Metadata on an instruction, of which the IR keeps less than it says.
    pub(crate) fn attachment(&mut self, name: &[u8], node: &Metadata, nodes: &Nodes) {
        if !self.is_enabled {
            return;
        }
        match &*String::from_utf8_lossy(name) {
            "llvm.loop" => self.loop_properties(node, nodes),
            name if HARMLESS.contains(&name) => {}
            name if PROMISES.contains(&name) => self.node(UnreadKind::Promise, name, node, nodes),
            name => self.node(UnreadKind::Marker, name, node, nodes),
        }
    }

    /// Metadata on a function or a variable.
    pub(crate) fn global_attachment(&mut self, name: &[u8]) {
        if !HARMLESS.iter().any(|harmless| harmless.as_bytes() == name) {
            self.add(
                AttributeIndex::Whole,
                UnreadKind::Opaque,
                format_args!("!{}", name.escape_ascii()),
            );
        }
    }

    /// Metadata as the argument of a call.
    pub(crate) fn argument(&mut self, node: &Metadata, nodes: &Nodes) {
        if self.is_enabled {
            self.node(UnreadKind::Marker, "metadata", node, nodes);
        }
    }

    fn loop_properties(&mut self, list: &Metadata, nodes: &Nodes) {
        // The operands without a name are the loop itself and its place in the source.
        for property in nodes.operands(list) {
            let [Metadata::String(name), ..] = nodes.operands(property) else { continue };
            let name = name.to_string();
            match name.strip_prefix("llvm.loop.") {
                Some("mustprogress") => {
                    self.add(AttributeIndex::Whole, UnreadKind::Progress, &name)
                }
                Some(rest) if LOOP_HINTS.iter().any(|hint| rest.starts_with(hint)) => {}
                _ => self.node(UnreadKind::Marker, &name, property, nodes),
            }
        }
    }

    /// Writes the nodes in breadth-first order, each numbered by its position in that.
    fn node(&mut self, mut kind: UnreadKind, name: &str, root: &Metadata, nodes: &Nodes) {
        let mut text = format!("!{name} ");
        let mut seen = IndexSet::new();
        let mut is_exact = spell(root, &mut seen, &mut text);
        let mut position = 0;
        while let Some(&number) = seen.get_index(position).filter(|_| position < MAX_NODES) {
            let node = nodes.get(number).unwrap_or(&Metadata::Other);
            let operands = nodes.operands(node);
            // Scopes refer to themselves, and access groups are empty.
            let is_empty = operands.is_empty() && kind == UnreadKind::Marker;
            if is_empty || operands.first() == Some(&Metadata::Node(number)) {
                let next = self.identities.len();
                _ = write!(text, "distinct {} ", self.identities.entry(number).or_insert(next));
            }
            is_exact &= spell(node, &mut seen, &mut text);
            position += 1;
        }
        if !is_exact || position < seen.len() {
            kind = UnreadKind::Opaque;
        }
        self.add(AttributeIndex::Whole, kind, text);
    }
}

/// Says whether the text has all that the source had.
fn spell(metadata: &Metadata, seen: &mut IndexSet<u32>, text: &mut String) -> bool {
    _ = match metadata {
        Metadata::Node(number) => write!(text, "!{} ", seen.insert_full(*number).0),
        Metadata::String(string) => write!(text, "!{string:?} "),
        Metadata::Int(int) => write!(text, "i{} {} ", int.width(), int.signed()),
        Metadata::Global(name) => write!(text, "@{name:?} "),
        Metadata::Tuple(operands) => {
            text.push('{');
            let is_exact = operands.iter().all(|operand| spell(operand, seen, text));
            text.push('}');
            return is_exact;
        }
        Metadata::Location { .. }
        | Metadata::Subprogram { .. }
        | Metadata::Block { .. }
        | Metadata::File(_)
        | Metadata::Other => {
            return false;
        }
    };
    true
}
