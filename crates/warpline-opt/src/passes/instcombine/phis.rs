//! Rewrites of phis, and of what is computed from one alone.

use smallvec::SmallVec;
use warpline_ir::{CastOp, ConstKind, Inst, InstId, IntPredicate, Op, Place, Value};

use super::{Combiner, Rewrite};

impl Combiner<'_> {
    /// The one value that a phi takes, apart from itself and poison.
    pub(super) fn simplify_phi(&self, phi: InstId) -> Option<Rewrite> {
        let editor = &self.editor;
        if let Some(value) = editor.unique_incoming(phi) {
            return Some(value.into());
        }
        let Op::Phi(inputs) = editor[phi].op else { return None };
        let inputs = editor.list(inputs);
        let is_undefined = |&value: &Value| {
            matches!(editor.constant(value), Some(ConstKind::Poison | ConstKind::Undef))
        };
        let mut others = inputs.iter().filter(|&it| !is_undefined(it) && *it != phi.into());
        let &value = others.next().filter(|&first| others.all(|input| input == first))?;
        let is_usable = match value.as_inst() {
            None => matches!(editor.constant(value), Some(ConstKind::Bits(_) | ConstKind::Zero)),
            // It may be poison, which is no value that `undef` could take.
            Some(_) if inputs.iter().any(|&input| editor.has_undef(input)) => false,
            Some(id) => {
                let [home, block] = [id, phi].map(|id| editor.block_of(id));
                home != block && self.cx.dominators().dominates(home, block)
            }
        };
        is_usable.then_some(value.into())
    }

    /// The sweep has passed a loop's phis when it finds that the loop changes nothing in one, or
    /// never repeats.
    pub(super) fn revisit_loop_phis(&mut self) {
        let function = self.function;
        let is_header = |&block: &_| function.cfg().predecessors(block).last() >= Some(&block);
        let phis = function.blocks().filter(is_header).flat_map(|header| function.phis(header));
        let is_trivial = |&phi: &InstId| self.editor.unique_incoming(phi).is_some();
        let mut worklist: Vec<_> = phis.map(|(phi, _)| phi).filter(is_trivial).collect();
        let mut budget = 2 * function.inst_count();
        while let Some(id) = worklist.pop()
            && budget > 0
        {
            // To decide a branch now would cut off blocks that the sweep has left.
            if !self.editor.contains(id) || self.editor[id].op.is_terminator() {
                continue;
            }
            let users: SmallVec<[_; 8]> = self.editor.users(id).collect();
            budget = budget.saturating_sub(1 + users.len());
            if self.visit(id, 0) {
                worklist.extend(users);
            }
        }
    }

    /// Does a cast or a comparison on each way into a phi, if it costs nothing on any. So a `bool`
    /// that was a byte in memory becomes a truth value.
    pub(super) fn fold_into_phi(&mut self, id: InstId) -> Option<Rewrite> {
        let Inst { op, ty, .. } = self.editor[id];
        let phi = match op {
            Op::Cast(CastOp::Trunc, x) => x.as_inst()?,
            Op::ICmp(_, x, constant) if constant.is_const() => x.as_inst()?,
            _ => return None,
        };
        let Op::Phi(inputs) = self.editor[phi].op else { return None };
        let is_undone = match op {
            Op::ICmp(predicate, _, zero) => {
                predicate == IntPredicate::Ne && self.editor.small_int(zero) == Some(0)
            }
            _ => true,
        };
        let unextended = |value| match self.editor.op_of(value) {
            Some(Op::Cast(CastOp::ZExt | CastOp::SExt, source)) => {
                (is_undone && self.editor.type_of(source) == ty).then_some(source)
            }
            _ => self.editor.int(value).map(|_| value),
        };
        let inputs = self.editor.list(inputs).iter().map(|&input| unextended(input));
        let mut inputs: SmallVec<[_; 4]> = inputs.collect::<Option<_>>()?;
        if !self.has_one_use(phi.into()) {
            return None;
        }
        let wide = self.editor[phi].ty;
        for input in &mut inputs {
            if input.is_const() && self.editor.type_of(*input) == wide {
                let applied = match op {
                    Op::ICmp(predicate, _, constant) => Op::ICmp(predicate, *input, constant),
                    _ => Op::Cast(CastOp::Trunc, *input),
                };
                *input = self.editor.fold(applied, ty)?;
            }
        }
        let folded = Inst::new(Op::Phi(self.editor.add_list(&inputs)), ty, self.editor[phi].origin);
        Some(Value::from(self.editor.insert(Place::After(phi), folded)).into())
    }
}
