//! Metadata, as far as it means something to us.

use rustc_hash::FxHashMap;

use super::codes::metadata as code;
use super::constants::Values;
use super::record::{Record, Records, bytes};
use super::stream::{Bits, Block, cut_short};
use super::{DecodeResult, Result};
use crate::builder::LiteralKind;
use crate::limits::SizeBudget;
use crate::metadata::{Metadata, Nodes};
use crate::{Name, Span, Type};

/// Strings, values and nodes share one series of numbers, which a function carries on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct MetadataTable {
    pub(super) nodes: Nodes,
    count: u32,
    /// Each list with a name, such as `nvvm.annotations`.
    pub(super) named: Vec<(Name, Vec<Metadata>)>,
    /// What attachments are called, by number.
    pub(super) kinds: FxHashMap<u64, Name>,
    /// The number of a global, and the kind of an attachment that it has.
    pub(super) global_attachments: Vec<(u64, u64)>,
}

impl MetadataTable {
    /// The table of one function, which starts with all of the module's.
    pub(super) fn for_function(&self) -> MetadataTable {
        MetadataTable { nodes: self.nodes.extension(), count: self.count, ..Default::default() }
    }

    pub(super) fn read(
        &mut self,
        block: Block<'_>,
        values: Values<'_>,
        budget: &mut SizeBudget,
    ) -> Result<()> {
        let mut name = Name::from("");
        let mut waiting = Records::default();
        let mut waiting_ids = Vec::new();
        block.for_each(|mut record| {
            match record.code {
                code::STRING => self.push(Metadata::String(bytes(record.rest)[..].into())),
                code::STRINGS => self.strings(record)?,
                code::VALUE => self.push(value(values, record.peek(1))),
                code::TUPLE | code::DISTINCT_TUPLE | code::FILE | code::SUBPROGRAM => {
                    waiting.push(record);
                    waiting_ids.push(self.count);
                    self.push(Metadata::Other);
                }
                code::LOCATION => self.push(location(record)),
                code::LEXICAL_BLOCK | code::LEXICAL_BLOCK_FILE => self.push(lexical_block(record)),
                code::NAME => name = bytes(record.rest)[..].into(),
                code::NAMED_LIST => {
                    let entries = record.rest.iter().map(|&id| Metadata::Node(id as u32));
                    self.named.push((name.clone(), entries.collect()));
                }
                code::KIND => _ = self.kinds.insert(record.next()?, bytes(record.rest)[..].into()),
                code::GLOBAL_ATTACHMENT => {
                    let global = record.next()?;
                    self.global_attachments
                        .extend(record.rest.iter().step_by(2).map(|&kind| (global, kind)));
                }
                code::INDEX_OFFSET | code::INDEX => {}
                _ => self.push(Metadata::Other),
            }
            Ok(())
        })?;
        // These hold their strings and values in place, which may have come after them.
        for (id, record) in waiting_ids.into_iter().zip(waiting.iter()) {
            let node = match record.code {
                code::FILE => self.file(record, budget).map_err(record.locate())?,
                code::SUBPROGRAM => self.subprogram(record),
                _ => Metadata::Tuple(record.rest.iter().map(|&it| self.operand(it)).collect()),
            };
            self.nodes.insert(id, node);
        }
        self.nodes.resolve_tbaa_types();
        Ok(())
    }

    fn file(&self, record: Record<'_>, budget: &mut SizeBudget) -> DecodeResult<Metadata> {
        let [name, directory] = [1, 2].map(|index| match self.operand(record.peek(index)) {
            Metadata::String(text) => text,
            _ => "".into(),
        });
        let name = name.as_bytes();
        let directory = directory.as_bytes();
        budget.spend(name.len() + directory.len())?;
        Ok(Metadata::file(directory, name))
    }

    fn subprogram(&self, record: Record<'_>) -> Metadata {
        let [name, symbol] = [2, 3].map(|index| match self.operand(record.peek(index)) {
            Metadata::String(text) => Some(text),
            _ => None,
        });
        let Some(file) = node_number(record.peek(4)) else { return Metadata::Other };
        let name = symbol.or(name).unwrap_or_else(|| "".into());
        Metadata::Subprogram { file, line: record.peek(5) as u32, name }
    }

    /// What an operand stands for: 0 is `null`, and any other is one more than a number.
    fn operand(&self, operand: u64) -> Metadata {
        let Some(id) = (operand as u32).checked_sub(1) else { return Metadata::Other };
        match self.nodes.get(id) {
            Some(leaf @ (Metadata::String(_) | Metadata::Int(_) | Metadata::Global(_))) => {
                leaf.clone()
            }
            _ => Metadata::Node(id),
        }
    }

    fn push(&mut self, metadata: Metadata) {
        if metadata != Metadata::Other {
            self.nodes.insert(self.count, metadata);
        }
        self.count = self.count.saturating_add(1);
    }

    /// The blob holds all lengths, and then all characters.
    fn strings(&mut self, mut record: Record<'_>) -> DecodeResult<()> {
        let [count, offset] = record.array()?;
        let (lengths, mut characters) =
            record.blob.split_at_checked(offset as usize).ok_or_else(cut_short)?;
        let mut lengths = Bits::new(lengths, Span { start: 0, end: lengths.len() as u32 });
        for _ in 0..count {
            let string = characters.split_off(..lengths.variable(6)? as usize);
            self.push(Metadata::String(string.ok_or_else(cut_short)?.into()));
        }
        Ok(())
    }
}

/// The scope is a plain number here, since it is never `null`.
fn location(record: Record<'_>) -> Metadata {
    let [line, column, scope, inlined_at] = [1, 2, 3, 4].map(|index| record.peek(index) as u32);
    Metadata::Location { line, column, scope, inlined_at: inlined_at.checked_sub(1) }
}

fn lexical_block(record: Record<'_>) -> Metadata {
    let [parent, file] = [1, 2].map(|index| node_number(record.peek(index)));
    file.map_or(Metadata::Other, |file| Metadata::Block { file, parent })
}

fn node_number(operand: u64) -> Option<u32> {
    (operand as u32).checked_sub(1)
}

/// Parameters, instructions and constants that we cannot read are of no interest here.
fn value(values: Values<'_>, id: u64) -> Metadata {
    if let Some((ty, _)) = values.record(id)
        && !matches!(ty, Ok(Type::Int(_) | Type::Ptr(_)))
    {
        return Metadata::Other;
    }
    let Ok(literal) = values.literal(id, &mut values.table.types.clone()) else {
        return Metadata::Other;
    };
    match (literal.int(), literal.kind) {
        (Some(int), _) => Metadata::Int(int),
        (_, LiteralKind::Address(reference, 0)) => Metadata::Global(reference.name[..].into()),
        _ => Metadata::Other,
    }
}
