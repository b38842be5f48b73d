//! The records of instructions that compute and branch, and the choice among all of them.

use smallvec::SmallVec;

use super::BodyReader;
use crate::bitcode::codes::{self, FAST_MATH_BITS, FlagBits, Predicate, WRAP_BITS, inst};
use crate::bitcode::record::{Record, signed};
use crate::bitcode::{DecodeResult, unknown};
use crate::{BinOp, CastOp, FactsId, Flags, InstId, Lane, Op, Type};

/// The operation, its result's type and its flags.
pub(super) type Parts = (Op, Type, Flags);

impl BodyReader<'_> {
    /// The instruction that holds the result, unless nothing is kept of this one.
    #[inline]
    pub(super) fn instruction(&mut self, mut record: Record<'_>) -> DecodeResult<Option<InstId>> {
        let record = &mut record;
        let (op, ty, flags) = match record.code {
            inst::CALL => return self.call(record),
            inst::GEP => return self.address(record).map(Some),
            inst::BRANCH => return self.branch(record).map(Some),
            inst::SWITCH => return self.switch(record).map(Some),
            inst::RETURN => return self.ret(record).map(Some),
            inst::UNREACHABLE => return Ok(Some(self.builder.terminate(Op::Unreachable, &[]))),
            inst::BINARY => self.binary(record)?,
            inst::UNARY => self.negation(record)?,
            inst::CAST => self.cast(record)?,
            inst::COMPARE => self.comparison(record)?,
            inst::SELECT => self.select(record)?,
            inst::PHI => self.phi(record)?,
            inst::FREEZE => {
                let (a, ty) = self.typed_operand(record)?;
                (Op::Freeze(a), ty, Flags::empty())
            }
            inst::EXTRACT_ELEMENT => self.extract_element(record)?,
            inst::INSERT_ELEMENT => self.insert_element(record)?,
            inst::SHUFFLE => self.shuffle(record)?,
            inst::EXTRACT_VALUE => self.extract_value(record)?,
            inst::INSERT_VALUE => self.insert_value(record)?,
            inst::ALLOCA => self.alloca(record)?,
            inst::LOAD | inst::ATOMIC_LOAD => self.load(record)?,
            inst::STORE | inst::ATOMIC_STORE => self.store(record)?,
            inst::RMW | inst::RMW_WITHOUT_TYPE => self.atomic_update(record)?,
            inst::CMPXCHG => self.compare_and_exchange(record)?,
            inst::FENCE => self.fence(record)?,
            inst::VA_ARG => self.variadic_argument(record)?,
            inst::INVOKE | inst::RESUME | inst::FIRST_PAD..=inst::LAST_PAD => {
                return Err(
                    "`invoke` and its pads are not supported: a GPU has no exceptions".into()
                );
            }
            inst::INDIRECT_BRANCH | inst::CALL_BRANCH => {
                return Err("`indirectbr` and `callbr` are not supported: \
                    PTX cannot jump to a computed label"
                    .into());
            }
            code => return Err(unknown("instruction", code)),
        };
        Ok(Some(self.builder.push(op, ty, flags)))
    }

    fn binary(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (a, ty) = self.typed_operand(record)?;
        let b = self.operand(record, ty)?;
        let op = codes::binary_op(record.next()?, ty)?;
        let meanings = match op {
            BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl => WRAP_BITS,
            BinOp::UDiv | BinOp::SDiv | BinOp::LShr | BinOp::AShr => &[Flags::EXACT],
            BinOp::Or => &[Flags::DISJOINT],
            _ if op.is_float() => FAST_MATH_BITS,
            _ => &[],
        };
        Ok((Op::Binary(op, a, b), ty, last_flags(record, meanings)))
    }

    fn negation(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (a, ty) = self.typed_operand(record)?;
        match record.next()? {
            0 => Ok((Op::FNeg(a), ty, last_flags(record, FAST_MATH_BITS))),
            code => Err(unknown("unary operator", code)),
        }
    }

    fn cast(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (from, _) = self.typed_operand(record)?;
        let ty = self.ty(record.next()?)?;
        let op = codes::cast_op(record.next()?)?;
        let meanings = match op {
            CastOp::Trunc => WRAP_BITS,
            CastOp::ZExt | CastOp::UiToFp => &[Flags::NNEG],
            CastOp::FpTrunc | CastOp::FpExt => FAST_MATH_BITS,
            _ => &[],
        };
        Ok((Op::Cast(op, from), ty, last_flags(record, meanings)))
    }

    fn comparison(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (a, ty) = self.typed_operand(record)?;
        let b = self.operand(record, ty)?;
        let (op, meanings) = match codes::predicate(record.next()?)? {
            Predicate::Int(predicate) => (Op::ICmp(predicate, a, b), &[Flags::SAMESIGN][..]),
            Predicate::Float(predicate) => (Op::FCmp(predicate, a, b), FAST_MATH_BITS),
        };
        Ok((op, ty.with_lane(Lane::Int(1)), last_flags(record, meanings)))
    }

    fn select(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (a, ty) = self.typed_operand(record)?;
        let b = self.operand(record, ty)?;
        let (condition, _) = self.typed_operand(record)?;
        Ok((Op::Select(condition, a, b), ty, last_flags(record, FAST_MATH_BITS)))
    }

    fn phi(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let ty = self.ty(record.next()?)?;
        let mut incoming = SmallVec::<[_; 8]>::new();
        while record.rest.len() >= 2 {
            let [distance, source] = record.array()?;
            let value = self.value(self.number(signed(distance) as u64), ty)?;
            incoming.push((self.block(source)?, value));
        }
        let values = self.builder.phi_operands(&mut incoming)?;
        Ok((Op::Phi(values), ty, last_flags(record, FAST_MATH_BITS)))
    }

    fn extract_element(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (vector, ty) = self.typed_operand(record)?;
        let (index, _) = self.typed_operand(record)?;
        Ok((Op::ExtractElement(vector, index), ty.scalar(), Flags::empty()))
    }

    fn insert_element(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (vector, ty) = self.typed_operand(record)?;
        let element = self.operand(record, ty.scalar())?;
        let (index, _) = self.typed_operand(record)?;
        Ok((Op::InsertElement(vector, element, index), ty, Flags::empty()))
    }

    fn shuffle(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (a, input) = self.typed_operand(record)?;
        let b = self.operand(record, input)?;
        let (mask, mask_type) = self.typed_operand(record)?;
        let ty = input.lane().map_or(input, |lane| mask_type.with_lane(lane));
        Ok((Op::ShuffleVector(a, b, mask), ty, Flags::empty()))
    }

    fn extract_value(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (aggregate, outer) = self.typed_operand(record)?;
        let (leaf, ty) = self.builder.member(outer, record.rest)?;
        Ok((Op::ExtractValue { aggregate, leaf }, ty, Flags::empty()))
    }

    fn insert_value(&mut self, record: &mut Record<'_>) -> DecodeResult<Parts> {
        let (aggregate, ty) = self.typed_operand(record)?;
        let (member, _) = self.typed_operand(record)?;
        let (leaf, expected) = self.builder.member(ty, record.rest)?;
        let member = self.expect(member, expected)?;
        Ok((Op::InsertValue { aggregate, member, leaf }, ty, Flags::empty()))
    }

    fn branch(&mut self, record: &mut Record<'_>) -> DecodeResult<InstId> {
        let then = self.block(record.next()?)?;
        let Some(otherwise) = record.optional() else {
            return Ok(self.builder.terminate(Op::JUMP, &[then]));
        };
        let otherwise = self.block(otherwise)?;
        let condition = self.operand(record, Type::I1)?;
        Ok(self.builder.terminate(Op::Branch(FactsId::NONE, condition), &[then, otherwise]))
    }

    fn switch(&mut self, record: &mut Record<'_>) -> DecodeResult<InstId> {
        let ty = self.ty(record.next()?)?;
        let value = self.operand(record, ty)?;
        let mut cases = Vec::new();
        let mut targets = vec![self.block(record.next()?)?];
        while !record.rest.is_empty() {
            let [case, target] = record.array()?;
            cases.push(self.value(case, ty)?);
            targets.push(self.block(target)?);
        }
        let cases = self.builder.editor.add_list(&cases);
        Ok(self.builder.terminate(Op::Switch(FactsId::NONE, value, cases), &targets))
    }

    fn ret(&mut self, record: &mut Record<'_>) -> DecodeResult<InstId> {
        let value = if record.rest.is_empty() { None } else { Some(self.typed_operand(record)?.0) };
        Ok(self.builder.terminate(Op::Return(value), &[]))
    }
}

/// Flags end a record, and are left out when there are none.
#[inline]
fn last_flags(record: &mut Record<'_>, meanings: FlagBits) -> Flags {
    record.optional().map_or(Flags::empty(), |bits| codes::flags(meanings, bits))
}
