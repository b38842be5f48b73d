//! What the source says and the IR does not keep.
//!
//! A compiler may ignore a promise, but a refinement checker must see that none is added. So on
//! request a reader goes through a module again, and notes every attribute and all metadata that is
//! not known to be harmless. Builds take no notes, and no [`Function`](crate::Function) holds any.

mod attributes;
mod metadata;

use rustc_hash::FxHashMap;

pub(crate) use self::attributes::memory_promises;
use crate::{Name, Origin, Signature};

/// By the global that they stand in or on.
pub type UnreadTable = FxHashMap<Name, Vec<Unread>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unread {
    /// `None` if it is about the global as a whole. A call that is dropped has that of the next
    /// instruction.
    pub origin: Option<Origin>,
    pub index: AttributeIndex,
    pub kind: UnreadKind,
    /// Equal texts mean the same, whatever the module and its format.
    pub text: String,
}

/// The part of a function or a call that an attribute is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttributeIndex {
    Whole,
    Result,
    Param(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnreadKind {
    /// It may be dropped. On an instruction, it concerns only the values and the memory involved.
    Promise,
    /// A loop is promised to end, which is true of each execution that has been seen to.
    Progress,
    /// It may be dropped, and its meaning depends on where it stands.
    Marker,
    /// It may be dropped, and its text does not tell it from others.
    Opaque,
    /// Caller and callee must agree on it. The body means the same without it.
    Convention,
    Unknown,
}

/// What a reader has noted so far. The default takes no notes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Notes {
    is_enabled: bool,
    list: Vec<Unread>,
    /// Numbers, in order of appearance, for the metadata nodes that differ only in identity.
    identities: FxHashMap<u32, usize>,
}

impl Unread {
    /// The text for any operand bundle.
    pub const OPERAND_BUNDLE: &str = "[operand-bundle]";

    /// Without its arguments, as in `dereferenceable` or `!tbaa`.
    pub fn name(&self) -> &str {
        name_of(&self.text)
    }

    /// Whether it forbids the function to read some memory.
    pub fn restricts_reads(&self) -> bool {
        match self.name() {
            "memory" => self.text.ends_with("write)"),
            name => ["writeonly", "readnone"].contains(&name) || name.ends_with("memonly"),
        }
    }
}

impl Notes {
    pub(crate) fn new(is_enabled: bool) -> Notes {
        Notes { is_enabled, ..Notes::default() }
    }

    #[inline]
    pub(crate) fn is_enabled(&self) -> bool {
        self.is_enabled
    }

    pub(crate) fn add(&mut self, index: AttributeIndex, kind: UnreadKind, text: impl ToString) {
        if self.is_enabled {
            self.list.push(Unread { origin: None, index, kind, text: text.to_string() });
        }
    }

    /// An attribute as text spells it, whether or not the IR keeps it too.
    pub(crate) fn attribute(&mut self, index: AttributeIndex, text: &str) {
        let text = if text == "nocapture" { "captures(none)" } else { text };
        if let Some(kind) = attributes::kind_of(text) {
            self.add(index, kind, text);
        }
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Unread) -> bool) {
        self.list.retain(keep);
    }

    /// Drops the attributes of a definition that its signature keeps, and that its body is held to.
    pub(crate) fn forget_kept(&mut self, signature: &Signature) {
        self.list.retain(|note| {
            let param = match note.index {
                AttributeIndex::Whole => return true,
                AttributeIndex::Result => &signature.result,
                AttributeIndex::Param(index) if let Some(param) = signature.params.get(index) => {
                    param
                }
                AttributeIndex::Param(_) => return true,
            };
            match note.name() {
                "noundef" => false,
                "align" => param.ty.space().is_none(),
                "range" => param.range.is_none(),
                _ => true,
            }
        });
    }

    /// All that has been noted since the last call, as being about `origin`.
    pub(crate) fn take(&mut self, origin: Option<Origin>) -> impl Iterator<Item = Unread> + use<> {
        std::mem::take(&mut self.list).into_iter().map(move |note| Unread { origin, ..note })
    }

    pub(crate) fn extend(&mut self, notes: impl Iterator<Item = Unread>) {
        self.list.extend(notes);
    }
}

fn name_of(text: &str) -> &str {
    text.split(['(', ' ', '=']).next().unwrap_or(text)
}
