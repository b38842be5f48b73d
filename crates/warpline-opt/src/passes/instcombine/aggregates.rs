//! Rules that take a member straight from where it was put in.

use warpline_ir::{ConstKind, Op, Type, Value};

use super::{Combiner, Simpler};

/// How many insertions are looked past.
const FARTHEST_INSERTION: usize = 64;

impl Combiner<'_> {
    pub(super) fn extract_value(
        &mut self,
        ty: Type,
        mut aggregate: Value,
        leaf: u32,
    ) -> Option<Simpler> {
        let leaves = |combiner: &Self, first: u32, ty| {
            u64::from(first)..u64::from(first) + combiner.editor.types.leaf_count(ty)
        };
        let wanted = leaves(self, leaf, ty);
        for _ in 0..FARTHEST_INSERTION {
            let Some(Op::InsertValue { aggregate: rest, member, leaf: first }) =
                self.editor.op_of(aggregate)
            else {
                return self.member_of_uniform(ty, aggregate);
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
    ) -> Option<Simpler> {
        let wanted = self.editor.int(index)?.unsigned();
        for _ in 0..FARTHEST_INSERTION {
            match (self.editor.op_of(vector), self.editor.constant(vector)) {
                (Some(Op::InsertElement(_, lane, at)), _)
                    if self.editor.int(at)?.unsigned() == wanted =>
                {
                    return Some(lane.into());
                }
                (Some(Op::InsertElement(rest, ..)), _) => vector = rest,
                (_, Some(ConstKind::Elements(lanes))) => {
                    return lanes.get(usize::try_from(wanted).ok()?).map(|&lane| lane.into());
                }
                _ => return self.member_of_uniform(ty, vector),
            }
        }
        None
    }

    fn member_of_uniform(&mut self, ty: Type, whole: Value) -> Option<Simpler> {
        match self.editor.constant(whole)? {
            ConstKind::Zero => Some(self.editor.add_zero(ty).into()),
            kind @ (ConstKind::Undef | ConstKind::Poison) => {
                Some(self.editor.add_constant(ty, kind.clone()).into())
            }
            _ => None,
        }
    }
}
