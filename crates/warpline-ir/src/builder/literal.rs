//! Constants and constant expressions as LLVM has them, on their way into a body or an
//! initialiser.

use std::borrow::Cow;

use super::address::stepped_type;
use super::{AddressWalk, Builder, Step};
use crate::error::{ParseError, Result};
use crate::{
    AddrSpace, BinOp, CastOp, ConstKind, Flags, Int, IntPredicate, Module, Op, Span, Symbol, Type,
    Types, Value,
};

pub(crate) struct Literal<'a> {
    pub(crate) ty: Type,
    pub(crate) kind: LiteralKind<'a>,
}

pub(crate) enum LiteralKind<'a> {
    /// One that refers to nothing else.
    Plain(ConstKind),
    Address(GlobalRef<'a>, i64),
    Members(Vec<Literal<'a>>),
    /// A vector with this in each lane.
    Splat(Box<Literal<'a>>),
    Cast(CastOp, Box<Literal<'a>>),
    Binary(BinOp, Box<[Literal<'a>; 2]>),
    Compare(IntPredicate, Box<[Literal<'a>; 2]>),
    Select(Box<[Literal<'a>; 3]>),
    /// A base, and indices with their scales.
    Offset(Box<Literal<'a>>, Vec<(Literal<'a>, u32)>),
}

/// A mention of a global, with the address space that it is said to be in.
#[derive(Clone)]
pub(crate) struct GlobalRef<'a> {
    pub(crate) name: Cow<'a, [u8]>,
    pub(crate) space: AddrSpace,
    pub(crate) span: Span,
    /// Whether it is the base of a `getelementptr` with `inbounds` or the like.
    pub(crate) has_flags: bool,
}

impl GlobalRef<'_> {
    pub(crate) fn resolve(&self, module: &Module) -> Result<Symbol> {
        let name = || String::from_utf8_lossy(&self.name);
        let symbol = module.symbol(&self.name);
        let symbol = symbol
            .ok_or_else(|| ParseError::new(self.span, format!("`@{}` is not declared", name())))?;
        module
            .check_addressable(&self.name)
            .map_err(|message| ParseError::new(self.span, message))?;
        if symbol.space != self.space {
            let [actual, used] =
                [symbol.space, self.space].map(|space| module.types.display(Type::Ptr(space)));
            let message = format!("`@{}` is a `{actual}`, but is used as a `{used}`", name());
            return Err(ParseError::new(self.span, message));
        }
        Ok(symbol)
    }
}

impl<'a> Literal<'a> {
    pub(crate) fn bits(ty: Type, bits: u128) -> Literal<'a> {
        Literal { ty, kind: LiteralKind::Plain(ConstKind::Bits(bits)) }
    }

    pub(crate) fn int(&self) -> Option<Int> {
        match (self.ty, &self.kind) {
            (Type::Int(width), &LiteralKind::Plain(ConstKind::Bits(bits))) => {
                Some(Int::new(width, bits))
            }
            _ => None,
        }
    }

    pub(crate) fn cast(self, op: CastOp, ty: Type) -> Literal<'a> {
        let kind = match (op, &self.kind, ty) {
            (CastOp::Bitcast, ..) if self.ty == ty => self.kind,
            (CastOp::AddrSpace, LiteralKind::Address(..), Type::Ptr(_)) => self.kind,
            _ => LiteralKind::Cast(op, Box::new(self)),
        };
        Literal { ty, kind }
    }

    pub(crate) fn with_flags(mut self, has_flags: bool) -> Literal<'a> {
        if let LiteralKind::Address(reference, _) = &mut self.kind {
            reference.has_flags |= has_flags;
        }
        self
    }

    /// This address after one more index of a `getelementptr`.
    pub(crate) fn indexed(
        mut self,
        walk: &mut AddressWalk,
        index: Literal<'a>,
        types: &Types,
    ) -> std::result::Result<Literal<'a>, String> {
        let known = index.int().and_then(|index| index.signed().try_into().ok());
        let (index, scale) = match (walk.step(types, known)?, &mut self.kind) {
            (Step::Bytes(bytes), LiteralKind::Address(_, offset)) => {
                *offset = offset.wrapping_add(bytes);
                return Ok(self);
            }
            (Step::Bytes(bytes), _) => (Literal::bits(Type::I64, (bytes as u64).into()), 1),
            (Step::Scaled(scale), _) => (index, scale),
        };
        let scale = u32::try_from(scale).map_err(|_| "this step is too large")?;
        let ty = stepped_type(self.ty, index.ty);
        let (base, mut steps) = match self.kind {
            LiteralKind::Offset(base, steps) => (base, steps),
            _ => (Box::new(self), Vec::new()),
        };
        steps.push((index, scale));
        Ok(Literal { ty, kind: LiteralKind::Offset(base, steps) })
    }
}

impl Builder<'_> {
    pub(crate) fn literal(&mut self, Literal { ty, kind }: Literal<'_>) -> Result<Value> {
        if self.notes.is_enabled() {
            self.note_flags(&kind);
        }
        let op = match kind {
            LiteralKind::Plain(kind) => return Ok(self.editor.add_constant(ty, kind)),
            LiteralKind::Address(reference, offset) => {
                let symbol = self.editor.add_symbol(reference.resolve(self.module)?);
                return Ok(self.editor.add_constant(ty, ConstKind::Address { symbol, offset }));
            }
            LiteralKind::Members(members) => {
                let members = members.into_iter().map(|member| self.literal(member));
                let members = members.collect::<Result<Vec<_>>>()?;
                return Ok(self.composite(ty, &members));
            }
            LiteralKind::Splat(lane) => {
                let lanes = vec![self.literal(*lane)?; ty.lane_count().unwrap_or(0).into()];
                return Ok(self.composite(ty, &lanes));
            }
            LiteralKind::Cast(op, from) => Op::Cast(op, self.literal(*from)?),
            LiteralKind::Binary(op, operands) => {
                self.literals(*operands).map(|[a, b]| Op::Binary(op, a, b))?
            }
            LiteralKind::Compare(test, operands) => {
                self.literals(*operands).map(|[a, b]| Op::ICmp(test, a, b))?
            }
            LiteralKind::Select(operands) => {
                self.literals(*operands).map(|[c, a, b]| Op::Select(c, a, b))?
            }
            LiteralKind::Offset(base, steps) => {
                return steps.into_iter().try_fold(self.literal(*base)?, |base, (index, scale)| {
                    let ty = stepped_type(self.editor.type_of(base), index.ty);
                    let op = Op::Gep { base, index: self.literal(index)?, scale };
                    Ok(self.expression(op, ty, Flags::empty()))
                });
            }
        };
        Ok(self.expression(op, ty, Flags::empty()))
    }

    fn literals<const N: usize>(&mut self, literals: [Literal<'_>; N]) -> Result<[Value; N]> {
        let values = literals.into_iter().map(|literal| self.literal(literal));
        let values = values.collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|index| values[index]))
    }
}
