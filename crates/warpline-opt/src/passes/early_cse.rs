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

use warpline_ir::{
    BinOp, BlockId, Editor, Facts, FactsId, Flags, Function, Inst, InstId, List, Op, Type, Value,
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
        if op.is_block_input()
            || op.is_terminator()
            || inst.ty == Type::Void
            || !function.effects(&op).is_repeatable()
        {
            return None;
        }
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
pub(super) struct Expressions<'a>(Available<'a, Key, InstId>);

impl<'a> Expressions<'a> {
    pub(super) fn new(function: &Function, analyses: &'a dyn Analyses) -> Expressions<'a> {
        Expressions(Available::new(analyses.dominators(), function.inst_count()))
    }

    pub(super) fn visit(&mut self, editor: &mut Editor, block: BlockId, id: InstId) {
        let inst = editor.refresh(id);
        let Some(key) = Key::of(editor, inst) else { return };
        if let Some(earlier) = self.0.nearest_or_insert(key, block, id) {
            return merge(editor, earlier, id);
        }
        // A remainder is cheap to get from the quotient.
        let (division, a, b) = match inst.op {
            Op::Binary(BinOp::URem, a, b) => (BinOp::UDiv, a, b),
            Op::Binary(BinOp::SRem, a, b) => (BinOp::SDiv, a, b),
            _ => return,
        };
        if let Some(quotient) =
            self.0.nearest(&Key(Op::Binary(division, a, b), inst.ty, [None; 3]), block)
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
