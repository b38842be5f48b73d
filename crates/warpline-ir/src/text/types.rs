//! The grammar of types. What a typed pointer points to is read again only for `byval`.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lexer::{Kind, Token, token_at, tokens};
use super::named_types::MAX_RECENT_STRUCTS;
use super::parser::Parser;
use super::{ParseError, Result, numbers};
use crate::limits::MAX_INTEGER_WIDTH;
use crate::{Float, Type, Types};

/// The parameter list of a function type.
pub(super) struct Parameters {
    pub(super) types: SmallVec<[Type; 8]>,
    pub(super) variadic: bool,
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn ty(&mut self, types: &mut Types) -> Result<Type> {
        let first = self.type_without_suffix(types)?;
        if self.at_type_suffix() { self.suffixed(first, types) } else { Ok(first) }
    }

    #[cold]
    fn suffixed(&mut self, first: Type, types: &mut Types) -> Result<Type> {
        let (ty, parameters) = self.with_suffixes(first, types)?;
        Ok(if parameters.is_some() { Type::Opaque } else { ty })
    }

    /// A type; or, for a function type, its result and its parameters.
    pub(super) fn type_or_signature(
        &mut self,
        types: &mut Types,
    ) -> Result<(Type, Option<Box<Parameters>>)> {
        let first = self.type_without_suffix(types)?;
        self.with_suffixes(first, types)
    }

    #[inline]
    fn at_type_suffix(&self) -> bool {
        matches!(self.token.kind, Kind::Punct(b'(' | b'*')) || self.word() == b"addrspace"
    }

    fn with_suffixes(
        &mut self,
        mut ty: Type,
        types: &mut Types,
    ) -> Result<(Type, Option<Box<Parameters>>)> {
        let mut parameters = None;
        loop {
            match self.token.kind {
                Kind::Punct(b'(') => parameters = Some(self.nested(|p| p.parameters(types))?),
                Kind::Punct(b'*') | Kind::Word if self.at_pointer_suffix(self.token) => {
                    ty = self.pointer_type(types)?;
                    parameters = None;
                    self.expect(b'*')?;
                }
                _ => return Ok((ty, parameters)),
            }
        }
    }

    /// What the typed pointer that was read from `start` points to. Anything else gives `Opaque`.
    pub(super) fn pointee(&mut self, start: Token, types: &mut Types) -> Result<Type> {
        let resume = (std::mem::replace(&mut self.token, start), self.previous);
        let mut ty = match start.kind {
            Kind::Local => self.named_type(types)?,
            _ => self.type_without_suffix(types)?,
        };
        let mut pointee = Type::Opaque;
        while self.at_type_suffix() {
            if self.at(b'(') {
                self.skip_group(b'(', b')')?;
                ty = Type::Opaque;
            } else {
                pointee = std::mem::replace(&mut ty, self.pointer_type(types)?);
                self.expect(b'*')?;
            }
        }
        (self.token, self.previous) = resume;
        Ok(pointee)
    }

    /// A pointer into the address space that is named here, if one is.
    #[inline]
    fn pointer_type(&mut self, types: &Types) -> Result<Type> {
        let start = self.token.span;
        let Some(space) = self.address_space()? else { return Ok(Type::PTR) };
        types.pointer(space).map_err(self.error_since(start))
    }

    pub(super) fn at_type(&self) -> bool {
        matches!(self.token.kind, Kind::Local | Kind::Punct(b'{' | b'[' | b'<'))
            || is_type_word(self.word())
    }

    fn at_pointer_suffix(&self, token: Token) -> bool {
        matches!(&self.text[token.span.range()], b"*" | b"addrspace")
    }

    #[inline(always)]
    fn type_without_suffix(&mut self, types: &mut Types) -> Result<Type> {
        match self.eat_keyword(simple_type) {
            Some(Type::Ptr(_)) => self.pointer_type(types),
            Some(ty) => Ok(ty),
            None => self.longer_type(types),
        }
    }

    #[inline(never)]
    fn longer_type(&mut self, types: &mut Types) -> Result<Type> {
        match self.token.kind {
            Kind::Word => Err(self.unsupported_type()),
            Kind::Local if self.at_pointer_suffix(self.peek()) => {
                self.bump();
                Ok(Type::Opaque)
            }
            Kind::Local => self.named_type(types),
            Kind::Punct(b'{') if self.named_types.outline.is_some() => self.spelt_struct(types),
            Kind::Punct(b'{' | b'[' | b'<') => self.nested(|p| p.compound_type(types)),
            _ => Err(self.expected("a type")),
        }
    }

    fn unsupported_type(&self) -> Box<ParseError> {
        match self.word() {
            word if !is_type_word(word) => self.expected("a type"),
            [b'i', ..] if let Err(message) = Type::integer(0) => self.error(message),
            word => self.error(format!("the type `{}` is not supported", word.escape_ascii())),
        }
    }

    fn spelt_struct(&mut self, types: &mut Types) -> Result<Type> {
        let start = self.token.span.start as usize;
        let rest = &self.text[start..];
        let spelt = &self.named_types.recent_structs;
        if let Some(&(spelling, ty)) = spelt.iter().find(|(known, _)| rest.starts_with(known)) {
            self.token = token_at(self.text, start + spelling.len() - 1);
            self.bump();
            return Ok(ty);
        }
        let ty = self.nested(|p| p.compound_type(types))?;
        let spelt = &mut self.named_types.recent_structs;
        spelt.truncate(MAX_RECENT_STRUCTS - 1);
        spelt.insert(0, (&self.text[start..self.previous.end as usize], ty));
        Ok(ty)
    }

    fn compound_type(&mut self, types: &mut Types) -> Result<Type> {
        let open = self.bump();
        let packed = open.kind == Kind::Punct(b'<') && self.eat(b'{');
        if packed || open.kind == Kind::Punct(b'{') {
            let mut fields = SmallVec::<[Type; 8]>::new();
            self.list(b'}', |p| p.ty(types).map(|field| fields.push(field)))?;
            if packed {
                self.expect(b'>')?;
            }
            return types.structure(&fields, packed).map_err(self.error_since(open.span));
        }
        if self.word() == b"vscale" {
            return Err(self.error("scalable vectors are not supported"));
        }
        let len: u64 = self.unsigned("a length")?;
        self.expect_word("x")?;
        let element = self.ty(types)?;
        if open.kind == Kind::Punct(b'[') {
            self.expect(b']')?;
            return types.array(element, len).map_err(self.error_since(open.span));
        }
        self.expect(b'>')?;
        Type::vector(element, len).map_err(self.error_since(open.span))
    }

    fn parameters(&mut self, types: &mut Types) -> Result<Box<Parameters>> {
        let mut parameters = Box::new(Parameters { types: SmallVec::new(), variadic: false });
        self.expect(b'(')?;
        self.list(b')', |p| {
            match p.eat_kind(Kind::Ellipsis) {
                Some(_) => parameters.variadic = true,
                None => parameters.types.push(p.ty(types)?),
            }
            Ok(())
        })?;
        Ok(parameters)
    }

    fn named_type(&mut self, types: &mut Types) -> Result<Type> {
        let token = self.bump();
        let name = token.contents(self.text);
        if let Some(&known) = self.named_types.known.get(&name) {
            // A type may mention itself behind a typed pointer, where its size does not matter.
            return Ok(known.unwrap_or(Type::Opaque));
        }
        let undefined = |p: &Self| {
            ParseError::new(
                token.span,
                format!("the type `{}` is not defined", p.written(token.span)),
            )
        };
        if let Some((names, outline_types)) = self.named_types.outline {
            let &ty = names.get(&name[..]).ok_or_else(|| undefined(self))?;
            let ty = types.import(outline_types, ty).map_err(self.error_since(token.span))?;
            self.named_types.known.insert(name, Some(ty));
            return Ok(ty);
        }
        let positions = self.named_types.positions.get_or_insert_with(|| definitions(self.text));
        let body = positions.get(&name).copied().ok_or_else(|| undefined(self))?;
        let resume = std::mem::replace(&mut self.token, body);
        let ty = match body.kind {
            // A bracket counts as a level by itself.
            Kind::Punct(_) => self.type_definition(name, types)?,
            _ => self.nested(|p| p.type_definition(name, types))?,
        };
        (self.token, self.previous) = (resume, token.span);
        Ok(ty)
    }

    /// What follows `%name = type`. A type that was used ahead of it has been read once already.
    pub(super) fn type_definition(
        &mut self,
        name: Cow<'a, [u8]>,
        types: &mut Types,
    ) -> Result<Type> {
        self.named_types.known.insert(name.clone(), None);
        let ty = if self.eat_word("opaque") { Type::Opaque } else { self.ty(types)? };
        self.named_types.known.insert(name, Some(ty));
        Ok(ty)
    }
}

fn definitions(text: &[u8]) -> FxHashMap<Cow<'_, [u8]>, Token> {
    let bodies = tokens(text, 0).filter(|token| token.kind == Kind::Local).filter_map(|name| {
        let mut rest = tokens(text, name.span.end as usize);
        rest.next().filter(|token| token.kind == Kind::Punct(b'='))?;
        Some((name.contents(text), token_at(text, rest.next()?.span.end as usize)))
    });
    bodies.collect()
}

#[inline(always)]
fn simple_type(word: &[u8]) -> Option<Type> {
    Some(match word {
        b"ptr" => Type::PTR,
        b"i32" => Type::I32,
        b"i64" => Type::I64,
        b"i1" => Type::I1,
        b"i8" => Type::I8,
        b"float" => Type::F32,
        b"double" => Type::F64,
        b"void" => Type::Void,
        b"half" => Type::Float(Float::Half),
        b"bfloat" => Type::Float(Float::BFloat),
        b"fp128" => Type::Float(Float::Quad),
        b"metadata" => Type::Metadata,
        [b'i', digits @ ..] => {
            let bits = u16::try_from(numbers::decimal(digits)?).ok()?;
            (1..=MAX_INTEGER_WIDTH).contains(&bits).then_some(Type::Int(bits))?
        }
        _ => return None,
    })
}

pub(super) fn is_type_word(word: &[u8]) -> bool {
    simple_type(word).is_some()
        || matches!(
            word,
            [b'i', b'0'..=b'9', ..]
                | b"x86_fp80"
                | b"ppc_fp128"
                | b"x86_amx"
                | b"token"
                | b"label"
                | b"target"
        )
}
