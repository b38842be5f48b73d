//! Rewrites that take a member straight from where it was put in.

use warpline_ir::{BinOp, Flags, Inst, InstId, Intrinsic, List, Op, Value};

use super::{Combiner, Rewrite};

/// How many insertions are looked past.
const MAX_INSERTIONS: usize = 64;

impl Combiner<'_> {
    pub(super) fn extract_value(
        &mut self,
        id: InstId,
        mut aggregate: Value,
        leaf: u32,
    ) -> Option<Rewrite> {
        let ty = self.editor[id].ty;
        if let Some(Op::Intrinsic { intrinsic, args, .. }) = self.editor.op_of(aggregate) {
            return self.checked_arithmetic(id, intrinsic, args, leaf == 0);
        }
        let leaves = |combiner: &Self, first: u32, ty| {
            u64::from(first)..u64::from(first) + combiner.editor.types.leaf_count(ty)
        };
        let wanted = leaves(self, leaf, ty);
        for _ in 0..MAX_INSERTIONS {
            let Some(Op::InsertValue { aggregate: rest, member, leaf: first }) =
                self.editor.op_of(aggregate)
            else {
                return self
                    .editor
                    .fold(Op::ExtractValue { aggregate, leaf }, ty)
                    .map(Rewrite::Value);
            };
            let inserted = leaves(self, first, self.editor.type_of(member));
            if first == leaf && self.editor.type_of(member) == ty {
                return Some(member.into());
            }
            if wanted.end <= inserted.start || inserted.end <= wanted.start {
                aggregate = rest;
            } else if wanted.end - wanted.start < inserted.end - inserted.start {
                // Members nest, so the smaller of two that overlap is within the larger.
                let within = Op::ExtractValue { aggregate: member, leaf: leaf - first };
                return Some(within.into());
            } else {
                return None;
            }
        }
        None
    }

    /// The result or the overflow flag of an operation that is sure not to overflow.
    fn checked_arithmetic(
        &mut self,
        id: InstId,
        intrinsic: Intrinsic,
        args: List,
        is_result: bool,
    ) -> Option<Rewrite> {
        let (op, no_wrap) = match intrinsic {
            Intrinsic::SAddOverflow => (BinOp::Add, Flags::NSW),
            Intrinsic::UAddOverflow => (BinOp::Add, Flags::NUW),
            Intrinsic::SSubOverflow => (BinOp::Sub, Flags::NSW),
            Intrinsic::USubOverflow => (BinOp::Sub, Flags::NUW),
            Intrinsic::SMulOverflow => (BinOp::Mul, Flags::NSW),
            Intrinsic::UMulOverflow => (BinOp::Mul, Flags::NUW),
            _ => return None,
        };
        let &[a, b] = self.editor.list(args) else { return None };
        let Inst { ty, origin, .. } = self.editor[id];
        let plain = Inst::new(Op::Binary(op, a, b), self.editor.type_of(a), origin);
        let flags = self.ranges.flags(&self.editor, &plain);
        flags.contains(no_wrap).then(|| {
            if is_result { Rewrite::Op(plain.op, flags) } else { self.editor.add_int(ty, 0).into() }
        })
    }
}
