//! Rules that take a member straight from where it was put in.

use warpline_ir::{Op, Type, Value};

use super::{Combiner, Rewrite};

/// How many insertions are looked past.
const MAX_INSERTIONS: usize = 64;

impl Combiner<'_> {
    pub(super) fn extract_value(
        &mut self,
        ty: Type,
        mut aggregate: Value,
        leaf: u32,
    ) -> Option<Rewrite> {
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
            if inserted.start < wanted.end && wanted.start < inserted.end {
                return None;
            }
            aggregate = rest;
        }
        None
    }

    pub(super) fn extract_element(
        &mut self,
        ty: Type,
        mut vector: Value,
        index: Value,
    ) -> Option<Rewrite> {
        let wanted = self.editor.int(index)?.unsigned();
        for _ in 0..MAX_INSERTIONS {
            let Some(Op::InsertElement(rest, lane, at)) = self.editor.op_of(vector) else {
                return self.editor.fold(Op::ExtractElement(vector, index), ty).map(Rewrite::Value);
            };
            if self.editor.int(at)?.unsigned() == wanted {
                return Some(lane.into());
            }
            vector = rest;
        }
        None
    }
}
