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

use std::mem::discriminant;

use warpline_ir::{
    BinOp, BlockId, DomTree, Editor, Facts, FactsId, Flags, Function, Inst, InstId, List, Op,
    Table, Type, Value,
};

use crate::rewrite::{Available, Cursor};
use crate::{Analyses, Tuning};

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

/// An operation without its flags and facts, and with the first few of a list of operands spelt out.
#[derive(PartialEq, Eq, Hash)]
struct Key(Op, Type, [Option<Value>; 3]);

impl Key {
    fn of(function: &Function, inst: Inst) -> Option<Key> {
        let (mut op, mut listed) = (inst.op, [None; 3]);
        match op {
            Op::Binary(name, a, b) if name.is_commutative() && a > b => op = Op::Binary(name, b, a),
            Op::ICmp(predicate, a, b) if a > b => op = Op::ICmp(predicate.swapped(), b, a),
            _ => {}
        }
        op.facts_mut().into_iter().for_each(|facts| *facts = FactsId::NONE);
        if let Some(list) = op.visit_inline(|_| {}) {
            for (index, &operand) in function.list(std::mem::take::<List>(list)).iter().enumerate()
            {
                *listed.get_mut(index)? = Some(operand);
            }
        }
        Some(Key(op, inst.ty, listed))
    }
}

/// The pure instructions seen so far in a walk of the dominator tree.
pub(super) struct Expressions<'a> {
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
        let first = self.first_users[latest?].filter(|&first| {
            discriminant(&function[first].op) == discriminant(&key.0) && function[first].ty == key.1
        })?;
        (Key::of(function, function[first]).as_ref() == Some(key)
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
        let Some(key) = Key::of(editor, inst) else { return };
        let earlier = self.as_first_user(editor, latest, &key, block);
        if let Some(earlier) = earlier.or_else(|| self.others.nearest_or_insert(key, block, id)) {
            return merge(editor, earlier, id);
        }
        // A remainder is cheap to get from the quotient.
        let (division, a, b) = match inst.op {
            Op::Binary(BinOp::URem, a, b) => (BinOp::UDiv, a, b),
            Op::Binary(BinOp::SRem, a, b) => (BinOp::SDiv, a, b),
            _ => return,
        };
        let key = Key(Op::Binary(division, a, b), inst.ty, [None; 3]);
        if let Some(quotient) = self
            .as_first_user(editor, latest, &key, block)
            .or_else(|| self.others.nearest(&key, block))
        {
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
