//! The module's block: its tables, and where its functions' bodies lie.

mod globals;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::attributes::AttributeTable;
use super::codes::{block, module as code};
use super::constants::{Constants, Values};
use super::container::Container;
use super::metadata::MetadataTable;
use super::record::{Record, Records, address_space, bytes, string};
use super::stream::{Block, BlockInfo, Entry, Extent};
use super::types::TypeTable;
use super::{DecodeResult, ParseError, Result, damaged, too_old, unknown};
use crate::limits::SizeBudget;
use crate::{AddrSpace, DataLayout, Module, Name, Pointers, Scope, Span, Types, UnreadTable};

/// A module, and the tables that its bodies refer to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub module: Module,
    pub(super) block_info: BlockInfo,
    pub(super) types: TypeTable,
    pub(super) attributes: AttributeTable,
    /// By value number.
    pub(super) globals: Vec<(Name, AddrSpace)>,
    pub(super) constants: Constants,
    pub(super) metadata: MetadataTable,
    /// `None` for one that is not a scope of PTX.
    pub(super) scopes: Vec<Option<Scope>>,
    /// Of an `alloca` that does not state its own.
    pub(super) stack_space: Option<AddrSpace>,
    /// The [`Extent::width`] of each body.
    pub(super) body_widths: FxHashMap<Name, u32>,
    /// The notes on the globals, if the reader was asked for them.
    pub(super) unread: Option<UnreadTable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: Name,
    /// The bytes of its body.
    pub span: Span,
}

/// Reads all but the bodies of a file for which [`is_bitcode`](super::is_bitcode) holds. The module's
/// layout gives way to one that has the wanted `pointers`.
pub fn read_outline(file: &[u8], pointers: Option<Pointers>) -> Result<(Outline, Vec<Definition>)> {
    read(file, pointers, false)
}

pub(super) fn read(
    file: &[u8],
    pointers: Option<Pointers>,
    takes_notes: bool,
) -> Result<(Outline, Vec<Definition>)> {
    let Container { module, strings } = Container::read(file)?;
    let mut outline =
        Outline { unread: takes_notes.then(UnreadTable::default), ..Outline::default() };
    let contents = Contents::read(file, module, &mut outline)?;
    let layout = match &contents.layout {
        Some((text, at)) => {
            DataLayout::settle(text, pointers).map_err(|why| ParseError::new(*at, why))?
        }
        None => DataLayout::implied(outline.module.triple.as_deref(), pointers),
    };
    outline.module.types = Types::new(Arc::new(layout));
    let block_info = match contents.extents(block::INFO).next() {
        Some(extent) => BlockInfo::read(file, extent)?,
        None => BlockInfo::default(),
    };
    let blocks = |id| contents.extents(id).map(|extent| Block::open(file, extent, &block_info));

    // Each table comes after those it refers to, which is not their order in the file.
    let types = blocks(block::TYPES).next().map(Block::records).transpose()?;
    outline.types = TypeTable::new(&types.unwrap_or_default(), outline.module.types);
    outline.module.types = outline.types.types.clone();
    blocks(block::ATTRIBUTE_GROUPS).try_for_each(|block| outline.attributes.read_groups(block))?;
    blocks(block::ATTRIBUTE_LISTS).try_for_each(|block| outline.attributes.read_lists(block))?;
    outline.constants = Constants::starting_at(contents.globals.len() as u64);
    blocks(block::CONSTANTS).try_for_each(|block| outline.constants.read(block))?;
    let names = if contents.has_string_table {
        globals::Names::InTable(&strings)
    } else {
        globals::Names::InBlock(blocks(block::NAMES).next())
    };
    let mut budget = SizeBudget::for_input(file);
    globals::read(&contents.globals, names, &mut budget, &mut outline)?;
    let mut metadata = MetadataTable::default();
    for block in blocks(block::METADATA_KINDS).chain(blocks(block::METADATA)) {
        metadata.read(block, outline.values(Constants::NONE), &mut budget)?;
    }
    for (name, entries) in std::mem::take(&mut metadata.named) {
        metadata.nodes.apply_named(name.as_bytes(), &entries, &mut outline.module);
    }
    outline.module.apply_source_annotations();
    globals::add_notes(&contents.globals, contents.has_string_table, &metadata, &mut outline);
    outline.scopes = scopes(blocks(block::SCOPE_NAMES).next())?;

    let definitions = definitions(&contents, module.span, &mut outline)?;
    Ok((Outline { block_info, metadata, ..outline }, definitions))
}

/// Pairs the functions that are defined with the bodies, which come in the same order.
fn definitions(
    contents: &Contents,
    module: Span,
    outline: &mut Outline,
) -> Result<Vec<Definition>> {
    let mut bodies = contents.extents(block::FUNCTION);
    let mut definitions = Vec::new();
    for header in outline.module.functions().filter(|header| header.is_defined) {
        let name = header.name.clone();
        let missing = || ParseError::new(module, damaged(&format!("`@{name}` has no body")));
        let Extent { width, span, .. } = bodies.next().ok_or_else(missing)?;
        outline.body_widths.insert(name.clone(), width);
        definitions.push(Definition { name, span });
    }
    if let Some(extra) = bodies.next() {
        return Err(ParseError::new(extra.span, damaged("a body belongs to no function")));
    }
    Ok(definitions)
}

impl Outline {
    /// The module's values, followed by a function's `own` constants.
    pub(super) fn values<'a>(&'a self, own: &'a Constants) -> Values<'a> {
        Values { table: &self.types, globals: &self.globals, constants: [own, &self.constants] }
    }
}

/// What the module's block holds, before any of it is resolved.
#[derive(Default)]
struct Contents {
    blocks: Vec<Extent>,
    globals: Records,
    has_string_table: bool,
    layout: Option<(String, Span)>,
}

impl Contents {
    fn read(file: &[u8], module: Extent, outline: &mut Outline) -> Result<Contents> {
        let mut contents = Contents::default();
        let info = BlockInfo::default();
        let mut block = Block::open(file, module, &info);
        while let Some(entry) = block.next()? {
            match entry {
                Entry::Block(extent) => contents.blocks.push(extent),
                Entry::Record(record) => contents.add(record, outline).map_err(record.locate())?,
            }
        }
        Ok(contents)
    }

    fn add(&mut self, mut record: Record<'_>, outline: &mut Outline) -> DecodeResult<()> {
        let module = &mut outline.module;
        match record.code {
            code::VERSION => match record.next()? {
                0 => return Err(too_old()),
                version @ (1 | 2) => self.has_string_table = version == 2,
                version => return Err(unknown("version", version)),
            },
            code::TRIPLE => module.triple = Some(string(record.rest)),
            code::DATA_LAYOUT if !record.rest.is_empty() => {
                let text = string(record.rest);
                let stack = text.split('-').find_map(|part| part.strip_prefix('A')?.parse().ok());
                outline.stack_space = stack.map(address_space).transpose()?;
                self.layout = Some((text, record.at));
            }
            code::ASSEMBLY => {
                let text = bytes(record.rest);
                let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&byte| byte == b'\n');
                module.assembly.extend(lines.map(Box::from));
            }
            code::VARIABLE | code::FUNCTION | code::ALIAS => {
                if self.blocks.last().is_some_and(|last| last.id == block::CONSTANTS) {
                    return Err(damaged("a global is declared after the constants"));
                }
                self.globals.push(record);
            }
            code::OLD_ALIAS => return Err(too_old()),
            code::IFUNC => return Err("`ifunc` is not supported".into()),
            _ => {}
        }
        Ok(())
    }

    fn extents(&self, id: u64) -> impl Iterator<Item = Extent> {
        self.blocks.iter().copied().filter(move |extent| extent.id == id)
    }
}

fn scopes(names: Option<Block<'_>>) -> Result<Vec<Option<Scope>>> {
    let Some(names) = names else { return Ok(vec![Some(Scope::Thread), Some(Scope::System)]) };
    Ok(names.records()?.iter().map(|name| Scope::from_keyword(&bytes(name.rest))).collect())
}
