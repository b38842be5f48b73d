//! The grammar of instructions that compute and branch, and the choice among all of them.

use smallvec::SmallVec;

use super::BodyReader;
use crate::text::lexer::Kind;
use crate::text::{ParseError, Result};
use crate::{
    BinOp, CastOp, FactsId, Flags, FloatPredicate, InstId, IntPredicate, Lane, Op, Type, Value,
};

/// The operation, its result's type and its flags.
pub(super) type Parts = (Op, Type, Flags);

#[derive(Clone, Copy)]
pub(super) enum Opcode {
    Binary(BinOp),
    Cast(CastOp),
    Simple(for<'a, 'b> fn(&'b mut BodyReader<'a>) -> Result<Parts>),
    /// Adds itself to the function, as any number of instructions.
    Compound(for<'a, 'b> fn(&'b mut BodyReader<'a>) -> Result<Option<InstId>>),
    Unsupported(&'static str),
}

#[inline]
pub(super) fn opcode(word: &[u8]) -> Option<Opcode> {
    use Opcode::{Compound, Simple, Unsupported};
    Some(match word {
        b"getelementptr" => Compound(|reader| reader.address().map(Some)),
        b"call" | b"tail" | b"musttail" | b"notail" => Compound(|reader| reader.call()),
        b"br" => Compound(|reader| reader.branch().map(Some)),
        b"switch" => Compound(|reader| reader.switch().map(Some)),
        b"ret" => Compound(|reader| reader.ret().map(Some)),
        b"unreachable" => {
            Compound(|reader| Ok(Some(reader.builder.terminate(Op::Unreachable, &[]))))
        }
        b"load" => Simple(|reader| reader.load()),
        b"store" => Simple(|reader| reader.store()),
        b"alloca" => Simple(|reader| reader.alloca()),
        b"atomicrmw" => Simple(|reader| reader.atomic_update()),
        b"cmpxchg" => Simple(|reader| reader.compare_and_exchange()),
        b"fence" => Simple(|reader| reader.fence()),
        b"va_arg" => Simple(|reader| reader.variadic_argument()),
        b"phi" => Simple(|reader| reader.phi()),
        b"icmp" => Simple(|reader| reader.integer_comparison()),
        b"fcmp" => Simple(|reader| reader.float_comparison()),
        b"select" => Simple(|reader| reader.select()),
        b"fneg" => Simple(|reader| reader.unary(Op::FNeg, Flags::FAST_MATH)),
        b"freeze" => Simple(|reader| reader.unary(Op::Freeze, Flags::empty())),
        b"extractelement" => Simple(|reader| reader.extract_element()),
        b"insertelement" => Simple(|reader| reader.insert_element()),
        b"shufflevector" => Simple(|reader| reader.shuffle()),
        b"extractvalue" => Simple(|reader| reader.extract_value()),
        b"insertvalue" => Simple(|reader| reader.insert_value()),
        b"ptrtoaddr" => Opcode::Cast(CastOp::PtrToInt),
        b"invoke" | b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret"
        | b"cleanuppad" | b"cleanupret" => Unsupported("a GPU has no exceptions"),
        b"indirectbr" | b"callbr" => Unsupported("PTX cannot jump to a computed label"),
        _ => match BinOp::from_keyword(word) {
            Some(op) if !op.is_min_max() => Opcode::Binary(op),
            _ => Opcode::Cast(CastOp::from_keyword(word)?),
        },
    })
}

impl BodyReader<'_> {
    /// The instruction that holds the result, unless nothing is kept of this one.
    pub(super) fn instruction(&mut self) -> Result<Option<InstId>> {
        let (op, ty, flags) = match self.parser.keyword(opcode, "an instruction")? {
            Opcode::Binary(op) => self.binary(op)?,
            Opcode::Cast(op) => self.cast(op)?,
            Opcode::Simple(read) => read(self)?,
            Opcode::Compound(read) => return read(self),
            Opcode::Unsupported(reason) => {
                let span = self.parser.previous;
                let name = self.parser.written(self.parser.previous);
                return Err(ParseError::new(span, format!("`{name}` is not supported: {reason}")));
            }
        };
        Ok(Some(self.builder.push(op, ty, flags)))
    }

    /// A type, then two values of it.
    #[inline]
    fn pair(&mut self) -> Result<(Value, Value, Type)> {
        let (a, ty) = self.typed_value()?;
        self.parser.expect(b',')?;
        Ok((a, self.value(ty)?, ty))
    }

    fn binary(&mut self, op: BinOp) -> Result<Parts> {
        let flags = self.parser.flags(match op {
            BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl => Flags::NO_WRAP,
            BinOp::UDiv | BinOp::SDiv | BinOp::LShr | BinOp::AShr => Flags::EXACT,
            BinOp::Or => Flags::DISJOINT,
            _ if op.is_float() => Flags::FAST_MATH,
            _ => Flags::empty(),
        });
        let (a, b, ty) = self.pair()?;
        Ok((Op::Binary(op, a, b), ty, flags))
    }

    fn unary(&mut self, op: fn(Value) -> Op, allowed: Flags) -> Result<Parts> {
        let flags = self.parser.flags(allowed);
        let (a, ty) = self.typed_value()?;
        Ok((op(a), ty, flags))
    }

    fn cast(&mut self, op: CastOp) -> Result<Parts> {
        let flags = self.parser.flags(match op {
            CastOp::Trunc => Flags::NO_WRAP,
            CastOp::ZExt | CastOp::UiToFp => Flags::NNEG,
            CastOp::FpTrunc | CastOp::FpExt => Flags::FAST_MATH,
            _ => Flags::empty(),
        });
        let (from, _) = self.typed_value()?;
        self.parser.expect_word("to")?;
        Ok((Op::Cast(op, from), self.ty()?, flags))
    }

    fn integer_comparison(&mut self) -> Result<Parts> {
        let flags = self.parser.flags(Flags::SAMESIGN);
        let predicate =
            self.parser.keyword(IntPredicate::from_keyword, "a predicate such as `slt`")?;
        let (a, b, ty) = self.pair()?;
        Ok((Op::ICmp(predicate, a, b), ty.with_lane(Lane::Int(1)), flags))
    }

    fn float_comparison(&mut self) -> Result<Parts> {
        let flags = self.parser.flags(Flags::FAST_MATH);
        let predicate =
            self.parser.keyword(FloatPredicate::from_keyword, "a predicate such as `olt`")?;
        let (a, b, ty) = self.pair()?;
        Ok((Op::FCmp(predicate, a, b), ty.with_lane(Lane::Int(1)), flags))
    }

    fn select(&mut self) -> Result<Parts> {
        let flags = self.parser.flags(Flags::FAST_MATH);
        let condition = self.typed_value()?.0;
        let a = self.next_value()?;
        let b = self.next_value()?;
        Ok((Op::Select(condition, a, b), self.builder.editor.type_of(a), flags))
    }

    fn phi(&mut self) -> Result<Parts> {
        let start = self.parser.previous;
        let flags = self.parser.flags(Flags::FAST_MATH);
        let ty = self.ty()?;
        let mut incoming = SmallVec::<[_; 8]>::new();
        while self.parser.eat(b'[') {
            let value = self.value(ty)?;
            self.parser.expect(b',')?;
            incoming.push((self.block()?, value));
            self.parser.expect(b']')?;
            if !self.more() {
                break;
            }
        }
        let values =
            self.builder.phi_operands(&mut incoming).map_err(self.parser.error_since(start))?;
        Ok((Op::Phi(values), ty, flags))
    }

    fn extract_element(&mut self) -> Result<Parts> {
        let (vector, ty) = self.typed_value()?;
        Ok((Op::ExtractElement(vector, self.next_value()?), ty.scalar(), Flags::empty()))
    }

    fn insert_element(&mut self) -> Result<Parts> {
        let (vector, ty) = self.typed_value()?;
        Ok((Op::InsertElement(vector, self.next_value()?, self.next_value()?), ty, Flags::empty()))
    }

    fn shuffle(&mut self) -> Result<Parts> {
        let (a, input) = self.typed_value()?;
        let b = self.next_value()?;
        let mask = self.next_value()?;
        let ty =
            input.lane().map_or(input, |lane| self.builder.editor.type_of(mask).with_lane(lane));
        Ok((Op::ShuffleVector(a, b, mask), ty, Flags::empty()))
    }

    fn extract_value(&mut self) -> Result<Parts> {
        let (aggregate, outer) = self.typed_value()?;
        let (leaf, ty) = self.member_path(outer)?;
        Ok((Op::ExtractValue { aggregate, leaf }, ty, Flags::empty()))
    }

    fn insert_value(&mut self) -> Result<Parts> {
        let start = self.parser.token.span;
        let (aggregate, ty) = self.typed_value()?;
        let member = self.next_value()?;
        let (leaf, expected) = self.member_path(ty)?;
        if self.builder.editor.type_of(member) != expected {
            let message =
                format!("this member must be a `{}`", self.builder.editor.types.display(expected));
            return Err(self.parser.error_since(start)(message));
        }
        Ok((Op::InsertValue { aggregate, member, leaf }, ty, Flags::empty()))
    }

    fn member_path(&mut self, outer: Type) -> Result<(u32, Type)> {
        self.parser.expect(b',')?;
        let start = self.parser.token.span;
        let mut path = SmallVec::<[u64; 4]>::new();
        loop {
            path.push(self.parser.unsigned("an index")?);
            if !self.more() {
                return self.builder.member(outer, &path).map_err(self.parser.error_since(start));
            }
        }
    }

    fn branch(&mut self) -> Result<InstId> {
        if self.parser.word() == b"label" {
            let target = self.label()?;
            return Ok(self.builder.terminate(Op::JUMP, &[target]));
        }
        let (condition, _) = self.typed_value()?;
        self.parser.expect(b',')?;
        let then = self.label()?;
        self.parser.expect(b',')?;
        let otherwise = self.label()?;
        Ok(self.builder.terminate(Op::Branch(FactsId::NONE, condition), &[then, otherwise]))
    }

    fn switch(&mut self) -> Result<InstId> {
        let (value, _) = self.typed_value()?;
        self.parser.expect(b',')?;
        let mut cases = Vec::new();
        let mut targets = vec![self.label()?];
        self.parser.expect(b'[')?;
        while self.parser.eat_kind(Kind::Punct(b']')).is_none() {
            cases.push(self.typed_value()?.0);
            self.parser.expect(b',')?;
            targets.push(self.label()?);
        }
        let cases = self.builder.editor.add_list(&cases);
        Ok(self.builder.terminate(Op::Switch(FactsId::NONE, value, cases), &targets))
    }

    fn ret(&mut self) -> Result<InstId> {
        let value = match self.ty()? {
            Type::Void => None,
            ty => Some(self.value(ty)?),
        };
        Ok(self.builder.terminate(Op::Return(value), &[]))
    }
}
