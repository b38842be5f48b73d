//! The grammar of a function's body: its blocks, and the values that instructions use.

mod calls;
mod instructions;
mod memory;
mod scope;

use self::scope::{Local, Scope};
use super::lexer::{Kind, Token};
use super::named_types::NamedTypes;
use super::outline::Outline;
use super::parser::Parser;
use super::{ParseError, Result, explain};
use crate::builder::{Builder, check_definable};
use crate::metadata::{LocationResolver, Metadata};
use crate::unread::Notes;
use crate::{
    BlockId, Cfg, Function, Global, Id, InstId, SourceMap, Span, Table, Type, Types, Unread, Value,
};

/// Reads one [`Definition`](super::Definition). The function is yet to be
/// [verified](crate::verify).
pub fn read_function(text: &[u8], outline: &Outline) -> Result<(Function, SourceMap)> {
    let BodyReader { builder, map, .. } = read(text, outline)?;
    let function = builder.finish().map_err(|error| explain(error, text, &map))?;
    Ok((function, map))
}

/// The notes on a body, with an outline that was read with notes.
pub(super) fn read_notes(text: &[u8], outline: &Outline) -> Result<Vec<Unread>> {
    Ok(read(text, outline)?.builder.unread)
}

#[inline]
fn read<'a>(text: &'a [u8], outline: &'a Outline) -> Result<BodyReader<'a>> {
    const BYTES_PER_INSTRUCTION: usize = 40;
    let module = &outline.module;
    let mut parser = Parser::new(text, NamedTypes::of_outline(&outline.named_types, &module.types));
    let mut types = Types::new(module.types.layout().clone());
    let written = parser.header(&mut types)?;
    let Some(Global::Function(header)) = module.globals.get(&written.header.name) else {
        return Err(ParseError::new(written.name.span, "this function is not part of the module"));
    };
    check_definable(&header.name).map_err(|why| ParseError::new(written.name.span, why))?;
    let mut header = header.clone();
    header.signature = header
        .signature
        .import(&module.types, &mut types)
        .map_err(parser.error_since(written.name.span))?;
    let capacity = text.len() / BYTES_PER_INSTRUCTION;
    let mut reader = BodyReader {
        parser,
        builder: Builder::new(module, header, types, capacity),
        outline,
        scope: Scope::new(text),
        locations: LocationResolver::default(),
        map: SourceMap {
            name: written.name.span,
            insts: Table::with_capacity(capacity),
            ..SourceMap::default()
        },
    };
    for (index, token) in written.params.into_iter().enumerate() {
        reader.map.insts.push(token.span);
        let name = Some(token).filter(|token| token.kind == Kind::Local);
        reader.define(name, token.span, InstId::new(index))?;
    }
    reader.parser.notes = Notes::new(outline.unread.is_some());
    reader.builder.notes = Notes::new(outline.unread.is_some());
    reader.blocks()?;
    reader.builder.finish_lifetimes();
    Ok(reader)
}

struct BodyReader<'a> {
    parser: Parser<'a>,
    builder: Builder<'a>,
    outline: &'a Outline,
    scope: Scope<'a>,
    map: SourceMap,
    locations: LocationResolver,
}

impl<'a> BodyReader<'a> {
    fn blocks(&mut self) -> Result<()> {
        self.parser.expect(b'{')?;
        loop {
            let label = self.parser.eat_kind(Kind::Label);
            self.start_block(label)?;
            while !self.statement(label)? {}
            while self.parser.eat_word("uselistorder") {
                while !self.parser.eat(b'}') && self.parser.bump().kind != Kind::End {}
            }
            if self.parser.eat(b'}') {
                break;
            }
        }
        match self.scope.first_undefined() {
            Some(span) => Err(ParseError::new(
                span,
                format!("`{}` is not defined", self.parser.written(span)),
            )),
            None => Ok(()),
        }
    }

    fn start_block(&mut self, label: Option<Token>) -> Result<()> {
        let is_entry = self.map.labels.is_empty();
        self.map.labels.push(label.map_or(Span::default(), |label| label.span));
        let local = self.scope.definition(label, self.parser.token.span)?;
        let block = match *local {
            Local::Unknown if is_entry => Cfg::ENTRY,
            Local::Unknown => self.builder.new_block(),
            Local::ForwardBlock(block) => block,
            _ => return Err(self.clash(label)),
        };
        *local = Local::Block(block);
        if !is_entry {
            self.builder.enter(block);
        }
        Ok(())
    }

    /// Reads one instruction, and says whether it ends the block.
    fn statement(&mut self, label: Option<Token>) -> Result<bool> {
        while self.parser.eat_kind(Kind::Hash).is_some() {
            self.parser.skip_group(b'(', b')')?;
        }
        let start = self.parser.token.span;
        if let Kind::Label | Kind::Punct(b'}') = self.parser.token.kind {
            let block = match label {
                Some(label) => {
                    format!("the block `%{}`", label.spelling(self.parser.text).escape_ascii())
                }
                None => "the block".to_owned(),
            };
            return Err(self.parser.error(format!("{block} before this has no terminator")));
        }
        let name = Some(self.parser.token).filter(|token| token.kind == Kind::Local);
        self.builder.origin = Id::new(self.map.insts.len());
        if name.is_some() {
            self.parser.bump();
            self.parser.expect(b'=')?;
        }
        let id = self.instruction()?;
        let span = start.to(self.parser.previous);
        self.attachments(id)?;
        self.builder.file_notes(self.builder.origin);
        let inst = id.map(|id| &self.builder.editor[id]);
        let ends_block = inst.is_some_and(|inst| inst.op.is_terminator());
        match (id.filter(|_| inst.is_some_and(|inst| inst.ty != Type::Void)), name) {
            (Some(id), _) => self.define(name, span, id)?,
            (None, Some(name)) => {
                return Err(ParseError::new(name.span, "this instruction has no result to name"));
            }
            (None, None) => {}
        }
        if id.is_some() {
            self.map.insts.push(span);
        }
        Ok(ends_block)
    }

    /// Reads `, !name !node` pairs. The comma before the first may have been consumed already.
    fn attachments(&mut self, id: Option<InstId>) -> Result<()> {
        let after_comma = &self.parser.text[self.parser.previous.range()] == b",";
        if !after_comma && !self.parser.eat(b',') {
            return Ok(());
        }
        loop {
            let name = self.parser.expect_kind(Kind::Metadata, "metadata")?;
            let node = self.parser.metadata(self.builder.editor.types_mut())?;
            if let Metadata::Node(number) = node
                && self.outline.nodes.get(number).is_none()
            {
                return Err(ParseError::new(
                    self.parser.previous,
                    format!("`!{number}` is not defined"),
                ));
            }
            match (id, name.spelling(self.parser.text), &self.outline.nodes) {
                (Some(_), b"dbg", nodes) => {
                    if let Some(location) = self.locations.resolve(&node, nodes, &mut self.map) {
                        self.map.set_location(self.builder.origin, location);
                    }
                }
                (Some(id), name, nodes) => self.builder.attach(id, name, &node, nodes),
                (None, ..) => {}
            }
            if !self.parser.eat(b',') {
                return Ok(());
            }
        }
    }

    #[inline]
    fn define(&mut self, name: Option<Token>, place: Span, id: InstId) -> Result<()> {
        let local = self.scope.definition(name, place)?;
        let editor = &mut self.builder.editor;
        match std::mem::replace(local, Local::Value(id)) {
            Local::Unknown => {}
            Local::ForwardValue(early) if editor[early].ty == editor[id].ty => {
                editor.replace(early, id.into())
            }
            Local::ForwardValue(early) => {
                let span = name.map_or(place, |name| name.span);
                let used = editor[early].ty;
                return Err(self.wrong_type(span, id, used));
            }
            _ => return Err(self.clash(name)),
        }
        Ok(())
    }

    fn clash(&self, name: Option<Token>) -> Box<ParseError> {
        let Some(name) = name else {
            return self.parser.error("this number is already used for something else");
        };
        let written = String::from_utf8_lossy(name.spelling(self.parser.text));
        ParseError::new(
            name.span,
            format!("`%{written}` is defined twice, or as both a value and a block"),
        )
    }

    fn wrong_type(&self, name: Span, definition: InstId, used: Type) -> Box<ParseError> {
        let editor = &self.builder.editor;
        let [actual, used] = [editor[definition].ty, used].map(|ty| editor.types.display(ty));
        ParseError::new(
            name,
            format!("`{}` has type `{actual}`, but is used as `{used}`", self.parser.written(name)),
        )
    }

    #[inline]
    fn ty(&mut self) -> Result<Type> {
        self.parser.ty(self.builder.editor.types_mut())
    }

    #[inline]
    fn typed_value(&mut self) -> Result<(Value, Type)> {
        let ty = self.ty()?;
        Ok((self.value(ty)?, ty))
    }

    /// A comma, then a type and a value.
    #[inline]
    fn next_value(&mut self) -> Result<Value> {
        self.parser.expect(b',')?;
        Ok(self.typed_value()?.0)
    }

    #[inline(never)]
    fn constant(&mut self, ty: Type) -> Result<Value> {
        if let Some(kind) = self.parser.plain_constant(ty) {
            return Ok(self.builder.editor.add_constant(ty, kind));
        }
        let literal = self.parser.literal(ty, self.builder.editor.types_mut())?;
        self.builder.literal(literal)
    }

    fn value(&mut self, ty: Type) -> Result<Value> {
        let Some(token) = self.parser.eat_kind(Kind::Local) else { return self.constant(ty) };
        let Some(id) = self.scope.value(token, ty, &mut self.builder) else {
            return Err(self.parser.mismatch(&self.builder.editor.types, token.span, ty));
        };
        if self.builder.editor[id].ty == ty {
            Ok(id.into())
        } else {
            Err(self.wrong_type(token.span, id, ty))
        }
    }

    fn block(&mut self) -> Result<BlockId> {
        let token = self.parser.expect_kind(Kind::Local, "a block")?;
        self.scope.block(token, &mut self.builder).ok_or_else(|| {
            ParseError::new(
                token.span,
                format!("`{}` is not a block", self.parser.written(token.span)),
            )
        })
    }

    fn label(&mut self) -> Result<BlockId> {
        self.parser.expect_word("label")?;
        self.block()
    }

    /// Consumes a comma, and says whether more operands follow it rather than metadata.
    #[inline]
    fn more(&mut self) -> bool {
        self.parser.eat(b',') && self.parser.token.kind != Kind::Metadata
    }
}
