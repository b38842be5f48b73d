//! Finds the pure instructions that an equal one dominates.

use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};

use warpline_ir::{DataFlowGraph, DomTree, Editor, Id, Inst, InstId, Op, Table, Type, Value};

use super::ScopedMap;
use crate::{Context, Remark};

/// The pure instructions seen so far in a walk of the dominator tree.
pub(crate) struct AvailableExpressions<'a> {
    cx: &'a dyn Context,
    dominators: &'a DomTree,
    /// Equal instructions have the same latest operand. Most operands are that to just one
    /// instruction, which is kept here and never hashed.
    first_users: Table<InstId, Option<InstId>>,
    others: ScopedMap<'a, Key, InstId>,
}

impl<'a> AvailableExpressions<'a> {
    pub(crate) fn new(dfg: &DataFlowGraph, cx: &'a dyn Context) -> AvailableExpressions<'a> {
        let dominators = cx.dominators();
        let others = ScopedMap::new(dominators, dfg.inst_count() / 4);
        AvailableExpressions { cx, dominators, first_users: dfg.inst_table(None), others }
    }

    /// Merges an instruction into an equal one that was visited, or else makes it available.
    #[inline]
    pub(crate) fn visit(&mut self, editor: &mut Editor, id: InstId) {
        let Inst { op, ty, .. } = editor[id];
        if op.is_block_input() || ty == Type::Void || !editor.effects(&op).is_repeatable() {
            return;
        }
        let mut latest = None;
        editor.for_each_operand(op, |operand| latest = latest.max(operand.as_inst()));
        // An operand that the editor has added has no entry.
        let latest = latest.filter(|&latest| self.first_users.get(latest).is_some());
        let first_user = latest.map(|latest| *self.first_users[latest].get_or_insert(id));
        if first_user != Some(id)
            && let Some(earlier) = self.look_up(editor, id, first_user)
        {
            self.cx.remark(id, Remark::Rewrote("an equal, earlier value serves for this one"));
            editor.merge(earlier, id);
        }
    }

    fn look_up(
        &mut self,
        editor: &Editor,
        id: InstId,
        first_user: Option<InstId>,
    ) -> Option<InstId> {
        let key = Key::of(editor, &editor[id])?;
        let block = editor.block_of(id);
        let serves = |&first: &InstId| {
            discriminant(&editor[first].op) == key.kind
                && Key::of(editor, &editor[first]) == Some(key)
                && self.dominators.dominates(editor.block_of(first), block)
        };
        first_user.filter(serves).or_else(|| self.others.nearest_or_insert(key, block, id))
    }
}

/// An operation without its flags and facts.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    kind: Discriminant<Op>,
    /// What else tells operations of the kind apart, such as the predicate.
    detail: u32,
    operands: [Option<Value>; 3],
    ty: Type,
}

// The type seldom tells two apart.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [a, b, c] = self.operands.map(|operand| operand.map_or(0, Value::to_bits));
        (self.kind, self.detail, a, b, c).hash(state);
    }
}

impl Key {
    #[inline]
    fn of(dfg: &DataFlowGraph, inst: &Inst) -> Option<Key> {
        let key = |detail, operands: &[Value]| {
            let kind = discriminant(&inst.op);
            let first = std::array::from_fn(|index| operands.get(index).copied());
            (operands.len() <= 3).then_some(Key { kind, detail, operands: first, ty: inst.ty })
        };
        match inst.op {
            Op::Binary(op, a, b) if op.is_commutative() => key(op as u32, &[a.min(b), a.max(b)]),
            Op::Binary(op, a, b) => key(op as u32, &[a, b]),
            Op::ICmp(predicate, a, b) if a > b => key(predicate.swapped() as u32, &[b, a]),
            Op::ICmp(predicate, a, b) => key(predicate as u32, &[a, b]),
            Op::FCmp(predicate, a, b) => key(predicate as u32, &[a, b]),
            Op::Gep { base, index, scale } => key(scale, &[base, index]),
            Op::FNeg(x) | Op::Freeze(x) => key(0, &[x]),
            Op::ExtractElement(a, b) => key(0, &[a, b]),
            Op::Select(a, b, c) | Op::InsertElement(a, b, c) | Op::ShuffleVector(a, b, c) => {
                key(0, &[a, b, c])
            }
            Op::InsertValue { aggregate, member, leaf } => key(leaf, &[aggregate, member]),
            Op::ExtractValue { aggregate, leaf } => key(leaf, &[aggregate]),
            Op::Cast(op, x) => key(op as u32, &[x]),
            Op::Geometry(what, axis, _) => key((what as u32) << 8 | axis as u32, &[]),
            Op::Intrinsic { intrinsic, args, .. } => key(intrinsic as u32, dfg.list(args)),
            Op::Call { callee, args, .. } => key(callee.index() as u32, dfg.list(args)),
            _ => None,
        }
    }
}
