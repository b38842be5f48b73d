//! A GPU has no divider, so division is made unsigned and narrow where ranges allow.

use warpline_ir::{BinOp, ConstKind, Extension, InstId, Lane, Op, Type, Value};

use super::{Combiner, Rewrite};

const MAX_LANES: u16 = 32;

impl Combiner<'_> {
    pub(super) fn division(
        &mut self,
        id: InstId,
        op: BinOp,
        a: Value,
        b: Value,
    ) -> Option<Rewrite> {
        if let Type::Vector(lane @ Lane::Int(32 | 64), count @ ..=MAX_LANES) = self.editor[id].ty {
            return b.is_const().then(|| self.scalarize(id, op, [a, b], lane, count).into());
        }
        let ty = self.editor[id].ty;
        let dividend = self.range(a)?;
        let divisor = self.range(b)?;
        let unsigned =
            if matches!(op, BinOp::URem | BinOp::SRem) { BinOp::URem } else { BinOp::UDiv };
        if op != unsigned && dividend.is_non_negative() && divisor.is_non_negative() {
            return Some(Rewrite::Op(Op::Binary(unsigned, a, b), self.editor[id].flags));
        }
        if let Some(constant) = self.editor.int(b) {
            let power =
                Some(constant.unsigned()).filter(|n| op == unsigned && n.is_power_of_two())?;
            let (op, operand) = match op {
                BinOp::URem => (BinOp::And, power - 1),
                _ => (BinOp::LShr, power.ilog2().into()),
            };
            return Some(Op::Binary(op, a, self.editor.add_int(ty, operand as i128)).into());
        }
        let extension = if op == unsigned { Extension::Zero } else { Extension::Sign };
        if ty.int_bits()? <= 32 || !dividend.divides_in_32_bits(divisor, extension) {
            return None;
        }
        let mut cursor = self.before(id);
        let [a, b] = [a, b].map(|x| cursor.resize(x, Type::I32, extension));
        let narrow = cursor.binary(op, a, b);
        Some(cursor.resize(narrow, ty, extension).into())
    }

    /// Lanes this wide have a register each, so taking them apart is free.
    fn scalarize(
        &mut self,
        id: InstId,
        op: BinOp,
        [dividend, divisor]: [Value; 2],
        lane: Lane,
        count: u16,
    ) -> Value {
        let ty = self.editor[id].ty;
        let dividend = self.freezer.freeze(&mut self.editor, dividend);
        let mut vector = self.editor.add_constant(ty, ConstKind::Poison);
        for index in 0..count {
            let index = self.editor.add_int(Type::I32, index.into());
            let [a, b] = [dividend, divisor].map(|whole| {
                self.add_simplified(id, Op::ExtractElement(whole, index), lane.into())
            });
            let result = self.add_simplified(id, Op::Binary(op, a, b), lane.into());
            vector = self.before(id).add(Op::InsertElement(vector, result, index), ty);
        }
        vector
    }
}
