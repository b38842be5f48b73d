//! Rewrites that follow a vector's lanes.

use warpline_ir::{BinOp, ConstKind, InstId, Lane, Op, Type, Value};

use super::{Combiner, Rewrite};
use crate::utils::Cursor;

/// How many insertions and shuffles are looked past.
const MAX_STEPS: usize = 64;
const MAX_LANES: u16 = 32;

impl Combiner<'_> {
    /// Takes a lane straight from where it came from.
    pub(super) fn extract_element(
        &mut self,
        ty: Type,
        whole: Value,
        index: Value,
    ) -> Option<Rewrite> {
        let editor = &mut self.editor;
        let mut vector = whole;
        let mut wanted = editor.int(index)?.unsigned();
        for _ in 0..MAX_STEPS {
            match editor.op_of(vector) {
                Some(Op::InsertElement(rest, lane, at)) if let Some(at) = editor.int(at) => {
                    if at.unsigned() == wanted {
                        return Some(lane.into());
                    }
                    vector = rest;
                }
                Some(Op::ShuffleVector(first, second, mask)) => {
                    let count = usize::from(editor.type_of(first).lane_count()?);
                    let lane = (*editor.shuffle_mask(mask).get(usize::try_from(wanted).ok()?)?)?;
                    vector = if lane < count { first } else { second };
                    wanted = (lane % count) as u128;
                }
                _ => break,
            }
        }
        let index = (vector != whole).then(|| editor.add_int(Type::I32, wanted as i128))?;
        let op = Op::ExtractElement(vector, index);
        Some(editor.fold(op, ty).map_or(op.into(), Rewrite::Value))
    }

    /// The vector whose lanes have all been put back in order.
    pub(super) fn rebuilt_vector(&self, id: InstId) -> Option<Rewrite> {
        let editor = &self.editor;
        let ty = editor[id].ty;
        let mut vector = Value::from(id);
        let mut source = None;
        for position in (0..ty.lane_count().filter(|&count| count <= MAX_LANES)?).rev() {
            let Op::InsertElement(rest, lane, to) = editor.op_of(vector)? else { return None };
            let Op::ExtractElement(whole, from) = editor.op_of(lane)? else { return None };
            let is_in_place =
                [from, to].iter().all(|&at| editor.small_int(at) == Some(position.into()));
            if !is_in_place || *source.get_or_insert(whole) != whole {
                return None;
            }
            vector = rest;
        }
        source.filter(|&whole| editor.type_of(whole) == ty).map(Rewrite::Value)
    }

    /// Divides each lane by its own constant. Lanes this wide have a register each, so taking them
    /// apart is free.
    pub(super) fn divide_lanes(
        &mut self,
        id: InstId,
        op: BinOp,
        [dividend, divisor]: [Value; 2],
    ) -> Option<Rewrite> {
        let ty = self.editor[id].ty;
        let Type::Vector(lane @ Lane::Int(32 | 64), count @ ..=MAX_LANES) = ty else { return None };
        if !op.is_integer_division() || !divisor.is_const() {
            return None;
        }
        let dividend = self.freezer.freeze(&mut self.editor, dividend);
        let mut vector = self.editor.add_constant(ty, ConstKind::Poison);
        let mut cursor = Cursor::before(&mut self.editor, id);
        for index in 0..count {
            let index = cursor.editor.add_int(Type::I32, index.into());
            let [a, b] = [dividend, divisor]
                .map(|whole| cursor.add(Op::ExtractElement(whole, index), lane.into()));
            let result = cursor.add(Op::Binary(op, a, b), lane.into());
            vector = cursor.add(Op::InsertElement(vector, result, index), ty);
        }
        Some(vector.into())
    }
}
