//! Replaces an instruction by an equal one that dominates it.
//!
//! ```text
//! %a = add nsw i32 %x, %y        %a = add i32 %x, %y
//! %b = add i32 %y, %x       =>
//! use(%a, %b)                    use(%a, %a)
//! ```
//!
//! The survivor keeps only the flags and facts that both had, so it is no more poisonous than
//! either.

use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};

use warpline_ir::{
    BinOp, BlockId, DomTree, Editor, Facts, Flags, Function, Inst, InstId, Op, Table, Type, Value,
};

use crate::rewrite::{Available, Cursor};
use crate::{Analyses, Remark, Tuning};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let mut editor = Editor::new(function);
    let mut expressions = Expressions::new(function, analyses);
    for &block in analyses.dominators().preorder() {
        for id in function.insts_in(block) {
            expressions.visit(&mut editor, block, id);
        }
    }
    editor.finish()
}

/// An operation without its flags and facts, as plain numbers, which are quick to hash and compare.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    kind: Discriminant<Op>,
    /// What else tells operations of the kind apart, such as the predicate.
    detail: u32,
    operands: [Value; 3],
    ty: Type,
}

// The type seldom tells two apart.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [a, b, c] = self.operands.map(Value::to_bits);
        (self.kind, u64::from(self.detail) << 32 | u64::from(a), u64::from(b) << 32 | u64::from(c))
            .hash(state);
    }
}

impl Key {
    #[inline(always)]
    fn of(function: &Function, inst: &Inst) -> Option<Key> {
        let key = |detail, operands: &[Value]| {
            let kind = discriminant(&inst.op);
            let first = [0, 1, 2].map(|index| *operands.get(index).unwrap_or(&Value::PADDING));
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
            Op::Intrinsic { intrinsic, args, .. } => key(intrinsic as u32, function.list(args)),
            Op::Call { callee, args, .. } => key(callee.into_raw().into(), function.list(args)),
            _ => None,
        }
    }
}

/// The pure instructions seen so far in a walk of the dominator tree.
pub(super) struct Expressions<'a> {
    analyses: &'a dyn Analyses,
    dominators: &'a DomTree,
    /// Equal instructions have the same latest operand. Most operands are that to just one
    /// instruction, which is kept here and never hashed.
    first_users: Table<InstId, Option<InstId>>,
    others: Available<'a, Key, InstId>,
}

impl<'a> Expressions<'a> {
    pub(super) fn new(function: &Function, analyses: &'a dyn Analyses) -> Expressions<'a> {
        let dominators = analyses.dominators();
        Expressions {
            analyses,
            dominators,
            first_users: function.inst_table(None),
            others: Available::new(dominators, function.inst_count() / 4),
        }
    }

    fn as_first_user(
        &self,
        function: &Function,
        latest: Option<InstId>,
        key: &Key,
        block: BlockId,
    ) -> Option<InstId> {
        let first = self.first_users[latest?]
            .filter(|&first| discriminant(&function[first].op) == key.kind)?;
        (Key::of(function, &function[first]).as_ref() == Some(key)
            && self.dominators.dominates(function.block_of(first), block))
        .then_some(first)
    }

    #[inline(always)]
    pub(super) fn visit(&mut self, editor: &mut Editor, block: BlockId, id: InstId) {
        let inst = editor.refresh(id);
        if inst.op.is_block_input()
            || inst.ty == Type::Void
            || !editor.effects(&inst.op).is_repeatable()
        {
            return;
        }
        let latest =
            editor.latest_operand(inst.op).filter(|&id| self.first_users.get(id).is_some());
        if let Some(latest) = latest.filter(|&latest| self.first_users[latest].is_none()) {
            self.first_users[latest] = Some(id);
            return;
        }
        self.look_up(editor, block, id, latest);
    }

    #[inline(never)]
    fn look_up(&mut self, editor: &mut Editor, block: BlockId, id: InstId, latest: Option<InstId>) {
        let inst = editor[id];
        let Some(key) = Key::of(editor, &inst) else { return };
        let earlier = self.as_first_user(editor, latest, &key, block);
        if let Some(earlier) = earlier.or_else(|| self.others.nearest_or_insert(key, block, id)) {
            self.analyses
                .remark(id, Remark::Rewrote("an equal, earlier value serves for this one"));
            return merge(editor, earlier, id);
        }
        // A remainder is cheap to get from the quotient.
        let (division, a, b) = match inst.op {
            Op::Binary(BinOp::URem, a, b) => (BinOp::UDiv, a, b),
            Op::Binary(BinOp::SRem, a, b) => (BinOp::SDiv, a, b),
            _ => return,
        };
        let key = Key { detail: division as u32, ..key };
        if let Some(quotient) = self
            .as_first_user(editor, latest, &key, block)
            .or_else(|| self.others.nearest(&key, block))
        {
            self.analyses.remark(id, Remark::Rewrote("the remainder now comes from its quotient"));
            editor.set(quotient, editor[quotient].with_flags(Flags::empty()));
            let multiple = Cursor::before(editor, id).binary(BinOp::Mul, quotient.into(), b);
            editor.set_op(id, Op::Binary(BinOp::Sub, a, multiple));
        }
    }
}

/// Has `earlier` stand in for `later`, which is the same operation.
pub(super) fn merge(editor: &mut Editor, earlier: InstId, later: InstId) {
    let (mut kept, gone) = (editor[earlier], editor[later]);
    kept.flags &= gone.flags;
    if let Some(facts) = kept.op.facts_mut().filter(|facts| **facts != gone.op.facts()) {
        let [ours, theirs] = [*facts, gone.op.facts()].map(|id| editor.facts(id));
        let range = ours.range.filter(|_| ours.range == theirs.range);
        *facts = editor.add_facts(Facts { range, ..ours.clone() });
    }
    editor.set(earlier, kept);
    editor.replace(later, earlier.into());
}
