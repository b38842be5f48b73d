//! Rewrites of phis, and of what is computed from one alone.

use smallvec::SmallVec;
use warpline_ir::{CastOp, ConstKind, Inst, InstId, IntPredicate, Op, Place, Type, Value};

use super::{Combiner, Rewrite};
use crate::utils::Cursor;

const MAX_WEB: usize = 8;

/// Phis that take each other's values.
type Web = SmallVec<[InstId; MAX_WEB]>;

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

    /// A `bool` variable was a byte in memory. Its phis become truth values, all at once because
    /// a loop's feed each other.
    pub(super) fn narrow_to_truth_values(&mut self, phi: InstId) -> Option<Rewrite> {
        let web = (self.editor[phi].ty == Type::I8).then(|| self.web_of_bools(phi))??;
        let editor = &mut self.editor;
        let poison = editor.add_constant(Type::I1, ConstKind::Poison);
        let add = |&old: &InstId| editor.add_phi(editor.block_of(old), poison, editor[old].origin);
        let narrow: Web = web.iter().map(add).collect();
        for (&old, &new) in web.iter().zip(&narrow) {
            let Op::Phi(inputs) = editor[old].op else { unreachable!("a web has only phis") };
            for (position, input) in editor.list(inputs).to_vec().into_iter().enumerate() {
                let member = web.iter().position(|&it| input == it.into());
                let truth = match (member, editor.op_of(input)) {
                    (Some(member), _) => narrow[member].into(),
                    (None, Some(Op::Cast(_, source))) => source,
                    _ => editor.add_int(Type::I1, (editor.small_int(input) == Some(1)).into()),
                };
                editor.set_operand(new, position, truth);
            }
        }
        let mut extend = |(&old, &new): (&InstId, &InstId)| {
            let extension = Op::Cast(CastOp::ZExt, new.into());
            let byte = Cursor::new(editor, Place::After(old), old).add(extension, Type::I8);
            if old != phi {
                editor.replace(old, byte);
            }
            byte
        };
        let bytes: SmallVec<[_; MAX_WEB]> = web.iter().zip(&narrow).map(&mut extend).collect();
        Some(bytes[0].into())
    }

    /// `phi` and those that it takes values from, if all else that they take is 0 or 1.
    fn web_of_bools(&self, phi: InstId) -> Option<Web> {
        let editor = &self.editor;
        let mut web = Web::from_slice(&[phi]);
        let mut next = 0;
        while let Some(&member) = web.get(next) {
            let Op::Phi(inputs) = editor[member].op else { unreachable!("a web has only phis") };
            for &input in editor.list(inputs) {
                match (input.as_inst(), editor.op_of(input)) {
                    (Some(id), _) if web.contains(&id) => {}
                    (Some(id), Some(Op::Phi(_))) if web.len() < MAX_WEB => web.push(id),
                    (_, Some(Op::Cast(CastOp::ZExt, source)))
                        if editor.type_of(source) == Type::I1 => {}
                    _ if matches!(
                        editor.constant(input),
                        Some(ConstKind::Bits(0 | 1) | ConstKind::Undef | ConstKind::Poison)
                    ) => {}
                    _ => return None,
                }
            }
            next += 1;
        }
        Some(web)
    }

    /// Does a truncation or a comparison on each way into a phi, if it costs nothing on any.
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
