//! The grammar of constants and constant expressions, for initialisers and bodies alike.

use std::borrow::Cow;

use super::lexer::Kind;
use super::parser::Parser;
use super::{ParseError, Result, numbers};
use crate::builder::{AddressWalk, GlobalRef, Literal, LiteralKind};
use crate::{BinOp, CastOp, ConstKind, Flags, IntPredicate, Shape, Type, Types};

impl<'a> Parser<'a> {
    pub(super) fn typed_literal(&mut self, types: &mut Types) -> Result<Literal<'a>> {
        let ty = self.ty(types)?;
        self.literal(ty, types)
    }

    pub(super) fn literal(&mut self, ty: Type, types: &mut Types) -> Result<Literal<'a>> {
        let token = self.token;
        let kind = match (token.kind, ty) {
            _ if let Some(kind) = self.plain_constant(ty) => LiteralKind::Plain(kind),
            (Kind::Global, Type::Ptr(space)) => {
                let name = self.bump().contents(self.text);
                LiteralKind::Address(
                    GlobalRef { name, space, span: token.span, has_flags: false },
                    0,
                )
            }
            (Kind::Bytes, _) => {
                let byte = |&byte: &u8| Literal {
                    ty: Type::I8,
                    kind: LiteralKind::Plain(ConstKind::Bits(byte.into())),
                };
                LiteralKind::Members(self.byte_string(ty, types)?.iter().map(byte).collect())
            }
            _ if self.at_members() => {
                let mut members = Vec::new();
                self.members(ty, types, |p, types, _, member| {
                    p.literal(member, types).map(|literal| members.push(literal))
                })?;
                LiteralKind::Members(members)
            }
            (Kind::Word, _) if is_expression_word(self.word()) => {
                let literal = self.nested(|p| p.expression(ty, types))?;
                if literal.ty != ty {
                    return Err(self.mismatch(types, token.span.to(self.previous), ty));
                }
                literal.kind
            }
            (Kind::Word | Kind::Number | Kind::Global | Kind::Local, _) => {
                return Err(self.mismatch(types, token.span, ty));
            }
            _ => return Err(self.expected("a value")),
        };
        Ok(Literal { ty, kind })
    }

    /// Consumes a one-token constant of type `ty`, if one comes next.
    #[inline]
    pub(super) fn plain_constant(&mut self, ty: Type) -> Option<ConstKind> {
        let text = &self.text[self.token.span.range()];
        let kind = match (self.token.kind, text, ty) {
            (Kind::Number, _, Type::Int(width)) => numbers::integer(text, width)?,
            (Kind::Number, _, Type::Float(float)) => ConstKind::Bits(numbers::float(text, float)?),
            (Kind::Word, b"true", Type::I1) => ConstKind::Bits(1),
            (Kind::Word, b"false", Type::I1) | (Kind::Word, b"null", Type::Ptr(_)) => {
                ConstKind::Bits(0)
            }
            (Kind::Word, b"undef", _) if ty.is_sized() => ConstKind::Undef,
            (Kind::Word, b"poison", _) if ty.is_sized() => ConstKind::Poison,
            (Kind::Word, b"zeroinitializer", _) => match ty {
                Type::Int(width) => numbers::integer(b"0", width)?,
                Type::Float(_) | Type::Ptr(_) => ConstKind::Bits(0),
                _ => ty.is_sized().then_some(ConstKind::Zero)?,
            },
            (Kind::Word, [_, b'0', b'x', ..], Type::Int(width)) => numbers::integer(text, width)?,
            (Kind::Word, [_, b'0', b'x', ..], Type::Float(float)) => {
                ConstKind::Bits(numbers::float(text, float)?)
            }
            _ => return None,
        };
        self.bump();
        Some(kind)
    }

    pub(super) fn byte_string(&mut self, ty: Type, types: &Types) -> Result<Cow<'a, [u8]>> {
        let token = self.bump();
        let bytes = token.contents(self.text);
        match ty {
            Type::Aggregate(id)
                if types[id].shape
                    == Shape::Array { element: Type::I8, len: bytes.len() as u64 } =>
            {
                Ok(bytes)
            }
            _ => Err(self.mismatch(types, token.span, ty)),
        }
    }

    pub(super) fn at_members(&self) -> bool {
        matches!(self.token.kind, Kind::Punct(b'{' | b'[' | b'<'))
    }

    /// Reads a bracketed constant of type `ty`, leaving each member's value to `member`, which
    /// gets its index and type.
    pub(super) fn members(
        &mut self,
        ty: Type,
        types: &mut Types,
        mut member: impl FnMut(&mut Self, &mut Types, u64, Type) -> Result<()>,
    ) -> Result<()> {
        let (opening, closing): (&[u8], &[u8]) = match ty {
            Type::Vector(..) => (b"<", b">"),
            Type::Aggregate(id) => match types[id].shape {
                Shape::Array { .. } => (b"[", b"]"),
                Shape::Struct { packed: false, .. } => (b"{", b"}"),
                Shape::Struct { packed: true, .. } => (b"<{", b"}>"),
            },
            _ => return Err(self.mismatch(types, self.token.span, ty)),
        };
        opening.iter().try_for_each(|&bracket| self.expect(bracket))?;
        for index in 0..types.member_count(ty) {
            if index > 0 {
                self.expect(b',')?;
            }
            let expected = types.member(ty, index).map_or(ty.scalar(), |field| field.ty);
            let start = self.token.span;
            if self.ty(types)? != expected {
                let message = format!("this member must be a `{}`", types.display(expected));
                return Err(self.error_since(start)(message));
            }
            self.nested(|p| member(p, types, index, expected))?;
        }
        closing.iter().try_for_each(|&bracket| self.expect(bracket))
    }

    /// Flags are read and dropped: without them a constant is only more defined.
    fn expression(&mut self, expected: Type, types: &mut Types) -> Result<Literal<'a>> {
        let start = self.token.span;
        let word = self.word();
        self.bump();
        let mut has_flags = !self.flags(Flags::all()).is_empty();
        let predicate = self.eat_keyword(IntPredicate::from_keyword);
        if self.eat_word("inrange") {
            has_flags = true;
            self.skip_group(b'(', b')')?;
        }
        self.parenthesised(|p| {
            let mut operand = |p: &mut Self| {
                p.eat(b',');
                p.typed_literal(types)
            };
            let kind = match (word, predicate) {
                (b"getelementptr", _) => {
                    return Ok(p.address_expression(types)?.with_flags(has_flags));
                }
                (b"splat", _) => {
                    let lane = operand(p)?;
                    let count = expected.lane_count().unwrap_or(0);
                    let ty = Type::vector(lane.ty, count.into()).unwrap_or(Type::Void);
                    return Ok(Literal { ty, kind: LiteralKind::Splat(Box::new(lane)) });
                }
                (b"select", _) => {
                    LiteralKind::Select(Box::new([operand(p)?, operand(p)?, operand(p)?]))
                }
                (b"icmp", Some(predicate)) => {
                    LiteralKind::Compare(predicate, Box::new([operand(p)?, operand(p)?]))
                }
                _ if let Some(op) = BinOp::from_keyword(word) => {
                    LiteralKind::Binary(op, Box::new([operand(p)?, operand(p)?]))
                }
                _ if let Some(op) = CastOp::from_keyword(word) => {
                    let from = operand(p)?;
                    p.expect_word("to")?;
                    return Ok(from.cast(op, p.ty(types)?));
                }
                _ => {
                    let message = format!("`{}` constants are not supported", word.escape_ascii());
                    return Err(ParseError::new(start, message));
                }
            };
            Ok(Literal { ty: expected, kind })
        })
    }

    fn address_expression(&mut self, types: &mut Types) -> Result<Literal<'a>> {
        let mut walk = AddressWalk::new(self.ty(types)?);
        self.expect(b',')?;
        let mut address = self.typed_literal(types)?;
        while self.eat(b',') {
            self.eat_word("inrange");
            let start = self.token.span;
            let index = self.typed_literal(types)?;
            address = address.indexed(&mut walk, index, types).map_err(self.error_since(start))?;
        }
        Ok(address)
    }

    /// Reads whichever of the `allowed` flags come next.
    #[inline]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        while let Some(flag) =
            self.eat_keyword(|word| flag(word).filter(|&flag| allowed.contains(flag)))
        {
            flags |= flag;
        }
        flags
    }
}

#[inline]
fn flag(word: &[u8]) -> Option<Flags> {
    Some(match word {
        b"nuw" => Flags::NUW,
        b"nsw" | b"nusw" => Flags::NSW,
        b"exact" => Flags::EXACT,
        b"disjoint" => Flags::DISJOINT,
        b"nneg" => Flags::NNEG,
        b"samesign" => Flags::SAMESIGN,
        b"inbounds" => Flags::INBOUNDS | Flags::NSW,
        b"nnan" => Flags::NNAN,
        b"ninf" => Flags::NINF,
        b"nsz" => Flags::NSZ,
        b"arcp" => Flags::ARCP,
        b"contract" => Flags::CONTRACT,
        b"afn" => Flags::AFN,
        b"reassoc" => Flags::REASSOC,
        b"fast" => Flags::FAST_MATH,
        _ => return None,
    })
}

fn is_expression_word(word: &[u8]) -> bool {
    matches!(word, b"getelementptr" | b"splat" | b"select" | b"icmp" | b"blockaddress")
        || CastOp::from_keyword(word).is_some()
        || BinOp::from_keyword(word).is_some()
}

/// Whether a word starts a value, where it could also be an attribute.
pub(super) fn is_value_word(word: &[u8]) -> bool {
    matches!(
        word,
        b"true"
            | b"false"
            | b"null"
            | b"undef"
            | b"poison"
            | b"zeroinitializer"
            | [_, b'0', b'x', ..]
    ) || is_expression_word(word)
}
