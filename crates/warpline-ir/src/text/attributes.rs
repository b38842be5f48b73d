//! The grammar of attributes. Those that mean nothing to us are skipped, known or not,
//! though on request they are [noted](crate::unread).

use super::constants::is_value_word;
use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::types::is_type_word;
use super::{ParseError, Result};
use crate::attribute::{Attribute, AttributeList};
use crate::unread::memory_promises;
use crate::{AttributeIndex, Captures, Effects, Param, Range, Type, Types};

impl Parser<'_> {
    /// A result's attributes and type. Linkage, calling convention and the like come in the same
    /// place; each word is shown to `other` first, which says whether it was one of its own.
    pub(super) fn result_attributes(
        &mut self,
        types: &mut Types,
        mut other: impl FnMut(&mut Self) -> bool,
    ) -> Result<Param> {
        let mut result = Param::new(Type::Void);
        while !self.at_type() && matches!(self.token.kind, Kind::Word | Kind::String) {
            if !other(self) {
                let start = self.token.span;
                self.param_attribute(&mut result, None, types)?;
                self.note_attribute(AttributeIndex::Result, start);
            }
        }
        Ok(result)
    }

    /// A parameter's or an argument's type and attributes.
    pub(super) fn param(&mut self, index: usize, types: &mut Types) -> Result<Param> {
        let type_start = self.token;
        let mut param = Param::new(self.ty(types)?);
        while param.ty != Type::Metadata
            && (self.token.kind == Kind::String
                || self.token.kind == Kind::Word && !is_value_word(self.word()))
        {
            let start = self.token.span;
            self.param_attribute(&mut param, Some(type_start), types)?;
            self.note_attribute(AttributeIndex::Param(index), start);
        }
        Ok(param.checked())
    }

    fn param_attribute(
        &mut self,
        param: &mut Param,
        type_start: Option<Token>,
        types: &mut Types,
    ) -> Result<()> {
        if self.token.kind == Kind::String {
            param.apply_string(&self.string_attribute()?.0);
            return Ok(());
        }
        let word = self.word();
        self.bump();
        match word {
            _ if param.apply_word(word) => {}
            b"align" if self.at(b'(') => param.align = Some(self.parenthesised(Self::alignment)?),
            b"align" => param.align = Some(self.alignment()?),
            b"alignstack" => param.stack_align = Some(self.parenthesised(Self::alignment)?),
            b"range" => param.range = self.parenthesised(|p| p.range(types))?,
            b"dereferenceable" => {
                param.dereferenceable = self.parenthesised(|p| p.unsigned("a number of bytes"))?;
            }
            b"captures" => param.captures = self.captures()?,
            b"byval" => {
                let start = self.previous;
                let ty = match type_start {
                    _ if self.at(b'(') => self.parenthesised(|p| p.ty(types))?,
                    // Before LLVM 9, which is libNVVM's dialect, it copies the pointee.
                    Some(pointer) => self.pointee(pointer, types)?,
                    None => Type::Opaque,
                };
                if !ty.is_sized() {
                    return Err(self.error_since(start)(
                        "`byval` needs a type with a size: `byval(T)`".into(),
                    ));
                }
                param.byval = Some(ty);
            }
            b"cc" => drop(self.eat_kind(Kind::Number)),
            _ => self.skip_group(b'(', b')')?,
        }
        Ok(())
    }

    /// `(address, ret: address, provenance)`. Without `ret:`, the result captures as all else does.
    fn captures(&mut self) -> Result<Captures> {
        let mut other = Captures::empty();
        let mut returned = None;
        self.expect(b'(')?;
        self.list(b')', |p| {
            if p.eat_kind(Kind::Label).is_some() {
                returned = Some(Captures::empty());
            }
            let component = p.keyword(|word| Some(capture_component(word)), "what is captured")?;
            *returned.as_mut().unwrap_or(&mut other) |= component;
            Ok(())
        })?;
        Ok(Captures::new(other, returned.unwrap_or(other)))
    }

    fn range(&mut self, types: &mut Types) -> Result<Option<Range>> {
        let start = self.typed_literal(types)?;
        self.expect(b',')?;
        let end = self.literal(start.ty, types)?;
        Ok(start.int().zip(end.int()).and_then(|(start, end)| Range::new(start, end)))
    }

    fn string_attribute(&mut self) -> Result<(String, String)> {
        let key = self.utf8_string()?;
        Ok((key, if self.eat(b'=') { self.utf8_string()? } else { String::new() }))
    }

    /// The attributes after a parameter list or in a group, up to a word that `ends` them.
    pub(super) fn function_attributes(
        &mut self,
        ends: impl Fn(&[u8]) -> bool,
    ) -> Result<AttributeList> {
        let mut list = AttributeList::new();
        loop {
            let start = self.token.span;
            match self.token.kind {
                Kind::Hash if let Some(group) = self.token.number(self.text) => {
                    self.bump();
                    list.push(Attribute::Group(group));
                    continue;
                }
                Kind::Word if self.word() == b"memory" => {
                    self.bump();
                    self.memory_effects(&mut list)?;
                    continue;
                }
                Kind::String => list.extend(self.function_string_attribute()?),
                // Before a type, an unknown word is more likely a misspelt instruction.
                Kind::Word if !ends(self.word()) && !self.is_before_type() => {
                    list.extend(self.function_word_attribute()?);
                }
                _ => return Ok(list),
            }
            if self.notes.is_enabled() {
                list.push(Attribute::Noted(self.spelling_since(start).into()));
            }
        }
    }

    /// A type and then `null` or a function, perhaps within a cast.
    fn skip_function_address(&mut self) {
        let mut depth = 0i32;
        let mut is_named = false;
        while (!is_named || depth > 0) && self.token.kind != Kind::End {
            is_named |= self.token.kind == Kind::Global || self.word() == b"null";
            depth += i32::from(self.at(b'(')) - i32::from(self.at(b')'));
            self.bump();
        }
    }

    fn is_before_type(&self) -> bool {
        let next = &self.text[self.peek().span.range()];
        let takes_a_value = matches!(self.word(), b"personality" | b"prefix" | b"prologue");
        !takes_a_value && next != b"target" && is_type_word(next)
    }

    fn function_word_attribute(&mut self) -> Result<Option<Attribute>> {
        let word = self.word();
        self.bump();
        Ok(Some(match word {
            _ if let Some(attribute) = Attribute::from_word(word) => attribute,
            b"denormal_fpenv" => return self.denormal_environment(),
            b"prefix" | b"prologue" => {
                return Err(ParseError::new(
                    self.previous,
                    "data placed before a function is not supported",
                ));
            }
            b"personality" => {
                self.skip_function_address();
                return Ok(None);
            }
            _ => {
                if self.eat(b'=') || matches!(word, b"align" | b"section" | b"partition" | b"gc") {
                    self.bump();
                }
                self.skip_group(b'(', b')')?;
                return Ok(None);
            }
        }))
    }

    /// `(read, argmem: readwrite)`: an access for each kind of memory, and one for the rest.
    fn memory_effects(&mut self, list: &mut AttributeList) -> Result<()> {
        let mut arguments = None;
        let mut visible = Effects::empty();
        let mut hidden = None;
        let mut rest = Effects::empty();
        self.expect(b'(')?;
        self.list(b')', |p| {
            let location = p.eat_kind(Kind::Label).map(|label| label.spelling(p.text));
            let access = |word: &[u8]| match word {
                b"none" => Some(Effects::empty()),
                b"read" => Some(Effects::READS),
                b"write" => Some(Effects::WRITES),
                b"readwrite" => Some(Effects::READS | Effects::WRITES),
                _ => None,
            };
            let access = p.keyword(access, "`none`, `read`, `write` or `readwrite`")?;
            match location {
                None => rest = access,
                Some(b"inaccessiblemem") => hidden = Some(access),
                Some(b"argmem") => arguments = Some(access),
                Some(_) => visible |= access,
            }
            Ok(())
        })?;
        let arguments = arguments.unwrap_or(rest);
        let hidden = hidden.unwrap_or(rest);
        list.push(Attribute::memory(arguments, hidden, visible | rest));
        if self.notes.is_enabled() {
            let promises = memory_promises(arguments, hidden, visible | rest).into_iter();
            list.extend(promises.map(|promise| Attribute::Noted(promise.into())));
        }
        Ok(())
    }

    /// `(ieee, float: preservesign|ieee)`: the mode of results comes first in each entry.
    fn denormal_environment(&mut self) -> Result<Option<Attribute>> {
        let mut found = None;
        self.expect(b'(')?;
        self.list(b')', |p| {
            let only_float = p.eat_kind(Kind::Label).is_some();
            let flushes = p.keyword(|mode| Some(mode == b"preservesign"), "a denormal mode")?;
            if only_float || flushes {
                found = Some(Attribute::FlushF32(flushes));
            }
            if p.eat(b'|') {
                p.bump();
            }
            Ok(())
        })?;
        Ok(found)
    }

    fn function_string_attribute(&mut self) -> Result<Option<Attribute>> {
        let start = self.token.span;
        let (key, value) = self.string_attribute()?;
        Attribute::from_string(&key, &value).map_err(self.error_since(start))
    }
}

/// A part of the address or of the provenance counts as all of it, and an unknown word as both.
fn capture_component(word: &[u8]) -> Captures {
    match word {
        b"none" => Captures::empty(),
        b"address" | b"address_is_null" => Captures::ADDRESS,
        b"provenance" | b"read_provenance" => Captures::PROVENANCE,
        _ => Captures::ADDRESS | Captures::PROVENANCE,
    }
}
