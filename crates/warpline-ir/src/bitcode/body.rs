//! A function's block: its constants, its instructions, and the tables that follow them.
//!
//! Values are numbered: first the module's, then the parameters, the function's constants and the
//! results of its instructions. Most operands count backwards from the next number, and one that
//! refers forwards is followed by its type.

mod calls;
mod instructions;
mod memory;

use rustc_hash::FxHashMap;

use super::codes::{self, block, inst};
use super::constants::Constants;
use super::metadata::MetadataTable;
use super::outline::Outline;
use super::record::{Record, bytes, lookup};
use super::stream::{Block, Entry, Extent};
use super::{DecodeResult, ParseError, Result, damaged, explain};
use crate::builder::{Builder, check_definable};
use crate::limits::SizeBudget;
use crate::metadata::{LocationResolver, Metadata};
use crate::source_map::DebugLocation;
use crate::unread::Notes;
use crate::{
    AggregateId, BlockId, Function, Global, Id, InstId, LocalNames, Name, SourceMap, Span, Table,
    Type, Types, Unread, Value,
};

/// Reads the `body` of one [`Definition`](super::Definition). The function is yet to be
/// [verified](crate::verify).
pub fn read_function(body: &[u8], name: &Name, outline: &Outline) -> Result<(Function, SourceMap)> {
    let BodyReader { builder, map, .. } = BodyReader::read(body, name, outline)?;
    let function = builder.finish().map_err(|error| explain(error, &map))?;
    Ok((function, map))
}

/// The notes on a body, with an outline that was read with notes.
pub(super) fn read_notes(body: &[u8], name: &Name, outline: &Outline) -> Result<Vec<Unread>> {
    Ok(BodyReader::read(body, name, outline)?.builder.unread)
}

/// What a definition calls its values and blocks. Only listings need this, so it is read anew.
pub fn local_names(body: &[u8], name: &Name, outline: &Outline) -> Result<LocalNames> {
    let reader = BodyReader::read(body, name, outline)?;
    let mut names = LocalNames {
        values: Table::filled(reader.map.insts.len(), None),
        labels: vec![None; reader.map.labels.len()],
    };
    let Some(extent) = reader.names else { return Ok(names) };
    Block::open(body, extent, &outline.block_info).for_each(|mut record| {
        let id = record.next()?;
        let slot = match record.code {
            codes::name::BLOCK => names.labels.get_mut(id as usize),
            codes::name::VALUE => {
                let inst = reader.local(id).and_then(Value::as_inst);
                inst.map(|inst| &mut names.values[reader.builder.editor[inst].origin])
            }
            _ => None,
        };
        if let Some(slot) = slot {
            *slot = Some(bytes(record.rest)[..].into());
        }
        Ok(())
    })?;
    Ok(names)
}

struct BodyReader<'a> {
    body: &'a [u8],
    outline: &'a Outline,
    builder: Builder<'a>,
    map: SourceMap,
    constants: Constants,
    metadata: MetadataTable,
    /// From the first parameter on; `None` for a constant that has not been used yet.
    locals: Vec<Option<Value>>,
    /// The module's values that have been used.
    imported_values: FxHashMap<u64, Value>,
    imported_types: FxHashMap<AggregateId, Type>,
    /// Placeholders for the values that are used, but not yet defined.
    forward_refs: FxHashMap<u64, InstId>,
    /// What became of each instruction, for the attachments.
    insts: Vec<Option<InstId>>,
    block_count: usize,
    finished_blocks: usize,
    locations: LocationResolver,
    /// The last one, which a record may repeat.
    location: Option<DebugLocation>,
    names: Option<Extent>,
}

impl<'a> BodyReader<'a> {
    fn read(body: &'a [u8], name: &Name, outline: &'a Outline) -> Result<BodyReader<'a>> {
        let whole = Span { start: 0, end: body.len() as u32 };
        let Some(&width) = outline.body_widths.get(name) else {
            return Err(ParseError::new(whole, "this function is not part of the module"));
        };
        let mut reader =
            Self::new(body, name, outline).map_err(|why| ParseError::new(whole, why))?;
        reader.builder.notes = Notes::new(outline.unread.is_some());
        let mut block = reader.open(Extent { id: block::FUNCTION, width, span: whole });
        while let Some(entry) = block.next()? {
            match entry {
                Entry::Record(record) => reader.record(record).map_err(record.locate())?,
                Entry::Block(extent) => reader.inner_block(extent)?,
            }
        }
        if reader.block_count == 0 || reader.finished_blocks < reader.block_count {
            return Err(ParseError::new(whole, damaged("a block has no terminator")));
        }
        if !reader.forward_refs.is_empty() {
            return Err(ParseError::new(whole, damaged("a value is used but never defined")));
        }
        reader.builder.finish_lifetimes();
        Ok(reader)
    }

    fn new(body: &'a [u8], name: &Name, outline: &'a Outline) -> DecodeResult<BodyReader<'a>> {
        const BYTES_PER_INSTRUCTION: usize = 6;
        check_definable(name)?;
        let module = &outline.module;
        let Some(Global::Function(header)) = module.globals.get(name) else {
            return Err("this function is not part of the module".into());
        };
        let mut header = header.clone();
        let mut types = Types::new(module.types.layout().clone());
        header.signature = header.signature.import(&module.types, &mut types)?;
        let params = header.signature.params.len();
        let insts = Table::filled(params, Span::default());
        Ok(BodyReader {
            body,
            outline,
            builder: Builder::new(module, header, types, body.len() / BYTES_PER_INSTRUCTION),
            map: SourceMap { insts, ..SourceMap::default() },
            constants: Constants::starting_at(outline.constants.end() + params as u64),
            metadata: outline.metadata.for_function(),
            locals: (0..params).map(|index| Some(InstId::new(index).into())).collect(),
            imported_values: FxHashMap::default(),
            imported_types: FxHashMap::default(),
            forward_refs: FxHashMap::default(),
            insts: Vec::new(),
            block_count: 0,
            finished_blocks: 0,
            locations: LocationResolver::default(),
            location: None,
            names: None,
        })
    }

    fn open(&self, extent: Extent) -> Block<'a> {
        Block::open(self.body, extent, &self.outline.block_info)
    }

    fn inner_block(&mut self, extent: Extent) -> Result<()> {
        let block = self.open(extent);
        match extent.id {
            block::CONSTANTS if !self.insts.is_empty() => {
                return Err(ParseError::new(
                    extent.span,
                    damaged("constants follow an instruction"),
                ));
            }
            block::CONSTANTS => {
                self.constants.read(block)?;
                let count = self.constants.end() - self.outline.constants.end();
                self.locals.resize(count as usize, None);
            }
            block::METADATA => {
                let values = self.outline.values(&self.constants);
                self.metadata.read(block, values, &mut SizeBudget::for_input(self.body))?;
            }
            block::ATTACHMENTS => block.for_each(|record| self.attachments(record))?,
            block::NAMES => self.names = Some(extent),
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, mut record: Record<'_>) -> DecodeResult<()> {
        match record.code {
            inst::BLOCK_COUNT => self.declare_blocks(record.next()?),
            inst::LOCATION => {
                let [line, column, scope] = record.array()?.map(|number| number as u32);
                let inlined_at = (record.peek(0) as u32).checked_sub(1);
                let node =
                    Metadata::Location { line, column, scope: scope.wrapping_sub(1), inlined_at };
                self.location = self.locations.resolve(&node, &self.metadata.nodes, &mut self.map);
                self.place_last_instruction();
                Ok(())
            }
            inst::SAME_LOCATION => {
                self.place_last_instruction();
                Ok(())
            }
            // Operand bundles only ever add assumptions.
            inst::OPERAND_BUNDLE => {
                self.builder.note_bundle();
                Ok(())
            }
            inst::BLOCK_ADDRESS_USERS | inst::FIRST_DEBUG_RECORD..=inst::LAST_DEBUG_RECORD => {
                Ok(())
            }
            _ => self.statement(record),
        }
    }

    fn place_last_instruction(&mut self) {
        if let (Some(Some(_)), Some(location)) = (self.insts.last(), &self.location) {
            self.map.set_location(self.builder.origin, location.clone());
        }
    }

    fn declare_blocks(&mut self, count: u64) -> DecodeResult<()> {
        // A terminator takes at least three bits.
        if self.block_count != 0 || count == 0 || count / 3 > self.body.len() as u64 {
            return Err(damaged("the number of blocks is wrong"));
        }
        self.block_count = count as usize;
        self.map.labels = vec![Span::default(); self.block_count];
        (1..count).for_each(|_| _ = self.builder.new_block());
        Ok(())
    }

    fn statement(&mut self, record: Record<'_>) -> DecodeResult<()> {
        if self.finished_blocks == self.block_count {
            return Err(damaged("an instruction is outside all blocks"));
        }
        self.builder.origin = Id::new(self.map.insts.len());
        let id = self.instruction(record)?;
        self.builder.file_notes(self.builder.origin);
        self.insts.push(id);
        let Some(id) = id else { return Ok(()) };
        self.map.insts.push(record.at);
        let inst = self.builder.editor[id];
        if inst.op.is_terminator() {
            self.finished_blocks += 1;
            if self.finished_blocks < self.block_count {
                self.builder.enter(Id::new(self.finished_blocks));
            }
        }
        if inst.ty == Type::Void { Ok(()) } else { self.define(id) }
    }

    fn define(&mut self, id: InstId) -> DecodeResult<()> {
        if !self.forward_refs.is_empty()
            && let Some(early) = self.forward_refs.remove(&self.next_number())
        {
            self.expect(id.into(), self.builder.editor[early].ty)?;
            self.builder.editor.replace(early, id.into());
        }
        self.locals.push(Some(id.into()));
        Ok(())
    }

    /// An instruction's number and then pairs of a kind and a node. The function's own
    /// attachments have no number.
    fn attachments(&mut self, mut record: Record<'_>) -> DecodeResult<()> {
        if record.rest.len().is_multiple_of(2) {
            let kinds = record.rest.iter().step_by(2);
            for name in kinds.filter_map(|kind| self.outline.metadata.kinds.get(kind)) {
                self.builder.notes.global_attachment(name.as_bytes());
            }
            self.builder.unread.extend(self.builder.notes.take(None));
            return Ok(());
        }
        let &Some(id) = lookup(&self.insts, record.next()?, "instruction")? else { return Ok(()) };
        for &[kind, node] in record.rest.as_chunks().0 {
            if let Some(name) = self.outline.metadata.kinds.get(&kind) {
                let node = Metadata::Node(node as u32);
                self.builder.attach(id, name.as_bytes(), &node, &self.metadata.nodes);
            }
        }
        Ok(())
    }

    #[inline]
    fn next_number(&self) -> u64 {
        self.outline.constants.end() + self.locals.len() as u64
    }

    /// The number of the value that lies `distance` before the next; it wraps to refer forwards.
    #[inline]
    fn number(&self, distance: u64) -> u64 {
        (self.next_number().wrapping_sub(distance) as u32).into()
    }

    #[inline]
    fn local(&self, number: u64) -> Option<Value> {
        *self.locals.get(number.checked_sub(self.outline.constants.end())? as usize)?
    }

    #[inline]
    fn ty(&mut self, id: u64) -> DecodeResult<Type> {
        let table = &self.outline.types;
        let ty = table.get(id)?;
        let Type::Aggregate(aggregate) = ty else { return Ok(ty) };
        if let Some(&imported) = self.imported_types.get(&aggregate) {
            return Ok(imported);
        }
        let imported = self.builder.editor.types_mut().import(&table.types, ty)?;
        self.imported_types.insert(aggregate, imported);
        Ok(imported)
    }

    /// An operand whose type nothing else implies.
    #[inline]
    fn typed_operand(&mut self, record: &mut Record<'_>) -> DecodeResult<(Value, Type)> {
        let number = self.number(record.next()?);
        if number >= self.next_number() {
            let ty = self.ty(record.next()?)?;
            return Ok((self.value(number, ty)?, ty));
        }
        let value = self.earlier(number)?;
        Ok((value, self.builder.editor.type_of(value)))
    }

    #[inline]
    fn operand(&mut self, record: &mut Record<'_>, ty: Type) -> DecodeResult<Value> {
        self.value(self.number(record.next()?), ty)
    }

    #[inline]
    fn value(&mut self, number: u64, ty: Type) -> DecodeResult<Value> {
        let value = if number < self.next_number() {
            self.earlier(number)?
        } else {
            (*self.forward_refs.entry(number).or_insert_with(|| self.builder.placeholder(ty)))
                .into()
        };
        self.expect(value, ty)
    }

    #[inline]
    fn earlier(&mut self, number: u64) -> DecodeResult<Value> {
        self.local(number).map_or_else(|| self.constant(number), Ok)
    }

    fn constant(&mut self, number: u64) -> DecodeResult<Value> {
        if let Some(&value) = self.imported_values.get(&number) {
            return Ok(value);
        }
        let values = self.outline.values(&self.constants);
        let literal = values.literal(number, self.builder.editor.types_mut())?;
        let value = self.builder.literal(literal).map_err(|error| error.message)?;
        match number.checked_sub(self.outline.constants.end()) {
            Some(index) => self.locals[index as usize] = Some(value),
            None => _ = self.imported_values.insert(number, value),
        }
        Ok(value)
    }

    #[inline]
    fn expect(&self, value: Value, ty: Type) -> DecodeResult<Value> {
        let editor = &self.builder.editor;
        if editor.type_of(value) == ty {
            return Ok(value);
        }
        let [actual, used] = [editor.type_of(value), ty].map(|ty| editor.types.display(ty));
        Err(format!("a value has type `{actual}`, but is used as `{used}`"))
    }

    #[inline]
    fn block(&self, number: u64) -> DecodeResult<BlockId> {
        lookup(&self.map.labels, number, "block").map(|_| Id::new(number as usize))
    }
}
