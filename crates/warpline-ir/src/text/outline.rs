//! The grammar of a module's top level.

use std::sync::Arc;

use indexmap::map::Entry;
use rustc_hash::FxHashMap;

use super::header::{ParsedHeader, starts_entity};
use super::lexer::{Kind, Token};
use super::named_types::NamedTypes;
use super::parser::Parser;
use super::{ParseError, Result};
use crate::attribute::{Attribute, AttributeList};
use crate::builder::{GlobalRef, LiteralKind};
use crate::limits::{MAX_ATTRIBUTES, SizeBudget};
use crate::metadata::{Metadata, Nodes};
use crate::unread::Notes;
use crate::{
    AddrSpace, Alias, Align, AttributeIndex, Attributes, DataLayout, Global, Linkage, Module, Name,
    Pointers, Span, Type, Types, UnreadTable, Variable, VariableKind,
};

const KNOWN_LISTS: [&[u8]; 3] = [b"nvvm.annotations", b"llvm.module.flags", b"nvvmir.version"];

/// A module, and the tables that its bodies refer to. It holds no positions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub module: Module,
    pub(super) named_types: FxHashMap<Name, Type>,
    pub(super) nodes: Nodes,
    pub(super) groups: FxHashMap<u32, AttributeList>,
    /// The notes on the globals, if the reader was asked for them.
    pub(super) unread: Option<UnreadTable>,
}

/// Reads [`Split::outline`](super::Split::outline).
pub fn read_outline(text: &[u8], pointers: Option<Pointers>) -> Result<Outline> {
    read(text, pointers, false)
}

pub(super) fn read(text: &[u8], pointers: Option<Pointers>, takes_notes: bool) -> Result<Outline> {
    let mut reader = OutlineReader {
        parser: Parser::new(text, NamedTypes::default()),
        outline: Outline::default(),
        pointers,
        has_layout: false,
        pending: Vec::new(),
        references: Vec::new(),
        budget: SizeBudget::for_input(text),
        lists: Vec::new(),
    };
    reader.parser.notes = Notes::new(takes_notes);
    reader.outline.unread = takes_notes.then(UnreadTable::default);
    reader.outline.module.types = Types::new(Arc::new(DataLayout::implied(None, pointers)));
    while reader.parser.token.kind != Kind::End {
        reader.entity()?;
    }
    reader.finish()
}

impl Outline {
    /// Takes notes on the attributes of a function or a call as a whole.
    pub(super) fn note(&self, list: &[Attribute], notes: &mut Notes) {
        if !notes.is_enabled() {
            return;
        }
        for attribute in self.expand(list) {
            match attribute {
                // Of the function's code, and so no promise.
                Attribute::Noted(text) if text.starts_with("align ") => {}
                Attribute::Noted(text) => notes.attribute(AttributeIndex::Whole, text),
                _ => {}
            }
        }
    }

    pub(super) fn expand<'a>(
        &'a self,
        list: &'a [Attribute],
    ) -> impl Iterator<Item = &'a Attribute> {
        list.iter().flat_map(|attribute| match attribute {
            // LLVM too takes a group that is never defined as empty.
            Attribute::Group(number) => self.groups.get(number).map_or(&[][..], |group| group),
            single => std::slice::from_ref(single),
        })
    }
}

struct OutlineReader<'a> {
    parser: Parser<'a>,
    outline: Outline,
    pointers: Option<Pointers>,
    has_layout: bool,
    /// For each global, its name and the attributes that wait for their groups.
    pending: Vec<(Span, AttributeList)>,
    references: Vec<GlobalRef<'a>>,
    budget: SizeBudget,
    /// The named lists that mean something to us.
    lists: Vec<(&'static [u8], Vec<Metadata>)>,
}

impl<'a> OutlineReader<'a> {
    fn entity(&mut self) -> Result<()> {
        let OutlineReader { parser: p, outline, .. } = self;
        let types = &mut outline.module.types;
        match (p.token.kind, p.word()) {
            (Kind::Word, b"define" | b"declare") => {
                let ParsedHeader { header, name, attributes, .. } = p.header(types)?;
                if header.is_defined {
                    p.expect(b'{')?;
                    p.expect(b'}')?;
                }
                self.add(name, Global::Function(header), attributes)
            }
            (Kind::Global, _) => self.variable_or_alias(),
            (Kind::Metadata, _) => self.metadata(),
            (Kind::Word, b"target") => self.target(),
            (Kind::Local, _) => {
                let name = p.bump().contents(p.text);
                p.expect(b'=')?;
                p.expect_word("type")?;
                p.type_definition(name, types).map(drop)
            }
            (Kind::Word, b"attributes") => self.attribute_group(),
            (Kind::Word, b"source_filename") => {
                p.bump();
                p.expect(b'=')?;
                p.string().map(drop)
            }
            (Kind::Word, b"module") => {
                p.bump();
                p.expect_word("asm")?;
                p.string().map(|line| outline.module.assembly.push(line.into()))
            }
            (Kind::Comdat, _) => {
                p.bump();
                p.expect(b'=')?;
                p.expect_word("comdat")?;
                p.expect_kind(Kind::Word, "a kind of comdat").map(drop)
            }
            // An entry of a ThinLTO summary: `^0 = module: (...)`.
            (Kind::Punct(b'^'), _) => {
                p.bump();
                p.expect_kind(Kind::Number, "a number")?;
                p.expect(b'=')?;
                p.expect_kind(Kind::Label, "a summary")?;
                p.eat_kind(Kind::Number);
                p.skip_group(b'(', b')')
            }
            _ => {
                Err(foreign_input(p)
                    .unwrap_or_else(|| p.expected("a function, a variable or a type")))
            }
        }
    }

    fn attribute_group(&mut self) -> Result<()> {
        let OutlineReader { parser: p, outline, .. } = self;
        p.bump();
        let number = p.token.number(p.text).filter(|_| p.token.kind == Kind::Hash);
        let number = number.ok_or_else(|| p.expected("a group such as `#0`"))?;
        p.bump();
        p.expect(b'=')?;
        p.expect(b'{')?;
        let group = outline.groups.entry(number).or_default();
        group.extend(p.function_attributes(|_| false)?);
        if !p.notes.is_enabled() && group.len() > MAX_ATTRIBUTES {
            let message =
                format!("this group has more attributes than the limit of {MAX_ATTRIBUTES}");
            return Err(ParseError::new(p.previous, message));
        }
        p.expect(b'}')
    }

    fn target(&mut self) -> Result<()> {
        let p = &mut self.parser;
        let module = &mut self.outline.module;
        p.bump();
        let is_layout = p.eat_word("datalayout");
        if !is_layout {
            p.expect_word("triple")?;
        }
        p.expect(b'=')?;
        let text = p.utf8_string()?;
        let layout = if is_layout && !text.is_empty() {
            self.has_layout = true;
            DataLayout::settle(&text, self.pointers).map_err(p.error_since(p.previous))?
        } else if is_layout {
            return Ok(());
        } else {
            DataLayout::implied(Some(module.triple.insert(text)), self.pointers)
        };
        if (is_layout || !self.has_layout) && layout != **module.types.layout() {
            if module.types != Types::new(module.types.layout().clone()) {
                return Err(ParseError::new(
                    p.previous,
                    "the target must be stated before all types",
                ));
            }
            module.types = Types::new(Arc::new(layout));
        }
        Ok(())
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let p = &mut self.parser;
        let types = &mut self.outline.module.types;
        let name = p.bump();
        p.expect(b'=')?;
        let stated_linkage = p.eat_keyword(Linkage::from_keyword);
        let linkage = stated_linkage.unwrap_or(Linkage::External);
        let mut space = AddrSpace::GENERIC;
        let mut externally_initialized = false;
        let is_constant = loop {
            space = p.address_space()?.unwrap_or(space);
            match p.word() {
                b"global" | b"constant" => break p.bump().spelling(p.text) == b"constant",
                b"alias" => return self.alias(name, linkage),
                b"externally_initialized" => externally_initialized = true,
                word @ (b"thread_local" | b"ifunc") => {
                    return Err(p.error(format!("`{}` is not supported", word.escape_ascii())));
                }
                [] => return Err(p.expected("`global` or `constant`")),
                word @ (b"unnamed_addr" | b"local_unnamed_addr") => {
                    p.notes.attribute(AttributeIndex::Whole, &String::from_utf8_lossy(word))
                }
                _ => {}
            }
            p.bump();
        };
        let ty = p.ty(types)?;
        let initializer = match stated_linkage {
            Some(Linkage::External | Linkage::ExternWeak) => None,
            _ => Some(p.initializer(ty, types, &mut self.references, &mut self.budget)?),
        };
        let align = p.variable_properties(types)?.unwrap_or_else(|| types.align_of(ty));
        let attributes = p.function_attributes(starts_entity)?;
        let kind = VariableKind::Plain;
        let variable = Variable {
            linkage,
            space,
            kind,
            ty,
            align,
            is_constant,
            externally_initialized,
            initializer,
        };
        self.add(name, Global::Variable(variable), attributes)
    }

    fn alias(&mut self, name: Token, linkage: Linkage) -> Result<()> {
        let p = &mut self.parser;
        let types = &mut self.outline.module.types;
        p.bump();
        p.ty(types)?;
        p.expect(b',')?;
        let start = p.token.span;
        // A cast is written without its type.
        let ty = if p.at_type() { p.ty(types)? } else { Type::PTR };
        let LiteralKind::Address(reference, 0) = p.literal(ty, types)?.kind else {
            return Err(p.error_since(start)(
                "an alias must stand for a whole function or variable".into(),
            ));
        };
        let alias = Alias { linkage, target: reference.name[..].into() };
        self.references.push(reference);
        self.add(name, Global::Alias(alias), AttributeList::new())
    }

    fn metadata(&mut self) -> Result<()> {
        let p = &mut self.parser;
        let name = p.bump();
        p.expect(b'=')?;
        let node = p.metadata(&mut self.outline.module.types)?;
        match (name.number(p.text), name.spelling(p.text), node) {
            (Some(number), _, node) => {
                let earlier = self.outline.nodes.insert(number, node);
                if earlier.is_some() {
                    return Err(ParseError::new(
                        name.span,
                        format!("`!{number}` is defined twice"),
                    ));
                }
            }
            (_, name, Metadata::Tuple(entries)) => {
                let known = KNOWN_LISTS.into_iter().find(|&known| known == name);
                self.lists.extend(known.map(|name| (name, entries.into_iter().collect())));
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, name: Token, global: Global, attributes: AttributeList) -> Result<()> {
        match self.outline.module.globals.entry(name.contents(self.parser.text)[..].into()) {
            Entry::Occupied(first) => {
                Err(ParseError::new(name.span, format!("`@{}` is defined twice", first.key())))
            }
            Entry::Vacant(entry) => {
                if let Some(unread) = &mut self.outline.unread {
                    unread.insert(entry.key().clone(), self.parser.notes.take(None).collect());
                }
                entry.insert(global);
                self.pending.push((name.span, attributes));
                Ok(())
            }
        }
    }

    /// Settles all that may refer to something further down.
    fn finish(self) -> Result<Outline> {
        let OutlineReader { mut parser, mut outline, pending, references, lists, .. } = self;
        outline.nodes.resolve_tbaa_types();
        let mut module = std::mem::take(&mut outline.module);
        for (global, (_, list)) in module.globals.values_mut().zip(&pending) {
            if let Global::Function(header) = global {
                header.attributes = Attributes::from_list(outline.expand(list));
                header.is_kernel |= outline.expand(list).any(|found| *found == Attribute::Kernel);
            }
        }
        if let Some(mut unread) = outline.unread.take() {
            for (name, (_, list)) in module.globals.keys().zip(&pending) {
                outline.note(list, &mut parser.notes);
                unread.entry(name.clone()).or_default().extend(parser.notes.take(None));
            }
            outline.unread = Some(unread);
        }
        for entry in lists.iter().flat_map(|(_, entries)| entries) {
            if let Metadata::Node(number) = entry
                && outline.nodes.get(*number).is_none()
            {
                return Err(ParseError::new(
                    parser.previous,
                    format!("the file ends without defining `!{number}`"),
                ));
            }
        }
        for (name, entries) in &lists {
            outline.nodes.apply_named(name, entries, &mut module);
        }
        module.apply_source_annotations();
        module
            .resolve_aliases()
            .map_err(|(index, message)| ParseError::new(pending[index].0, message))?;
        references.iter().try_for_each(|reference| reference.resolve(&module).map(drop))?;
        Ok(Outline { module, named_types: parser.named_types.into_table(), ..outline })
    }
}

impl Parser<'_> {
    /// Reads what follows a variable's initialiser, and gives the alignment if that is stated.
    fn variable_properties(&mut self, types: &mut Types) -> Result<Option<Align>> {
        let mut align = None;
        while self.eat(b',') {
            if self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(name) = self.eat_kind(Kind::Metadata) {
                self.notes.global_attachment(name.spelling(self.text));
                self.metadata(types)?;
            } else {
                self.expect_kind(Kind::Word, "a property of the variable")?;
                self.eat_kind(Kind::String);
                self.skip_group(b'(', b')')?;
            }
        }
        Ok(align)
    }
}

/// Recognises the files that are most often passed in place of IR.
fn foreign_input(parser: &Parser<'_>) -> Option<Box<ParseError>> {
    let rest = &parser.text[parser.token.span.start as usize..];
    let starts = |prefixes: &[&[u8]]| prefixes.iter().any(|prefix| rest.starts_with(prefix));
    let is_ptx = memchr::memmem::find(rest, b".version ").is_some() && starts(&[b".", b"//"]);
    let found = if is_ptx {
        "PTX"
    } else if starts(&[
        b"#include",
        b"#define",
        b"#pragma",
        b"#if",
        b"//",
        b"__global__",
        b"extern ",
        b"template",
    ]) {
        "CUDA or C++ source; `clang -S -emit-llvm --cuda-device-only` turns that into IR"
    } else {
        return None;
    };
    Some(parser.error(format!("expected LLVM IR, but this looks like {found}")))
}
