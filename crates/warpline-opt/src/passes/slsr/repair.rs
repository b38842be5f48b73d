//! Lets an address serve as a basis although it may be poison where the candidate is not, as one
//! that is used only under a guard may be.
//!
//! Arithmetic as wide as the pointer wraps as the pointer does, so there the basis only loses its
//! flags. A narrower sum equals its SCEV only by its flags; then the basis is computed afresh.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, Flags, InstId, Op, Value};

use super::Reducer;
use crate::analysis::width;
use crate::utils::{Cursor, Expander, expansion_cost, poison_operands};

/// How many instructions may lose their flags for one basis.
const MAX_STRIPPED: usize = 8;

pub(super) type Values = SmallVec<[Value; 4]>;

pub(super) enum Repair {
    /// Afterwards only `sources` can make it poison.
    DropFlags {
        from: SmallVec<[InstId; MAX_STRIPPED]>,
        sources: Values,
    },
    Recompute,
}

impl Reducer<'_> {
    /// Values of which each makes the address poison if it is.
    pub(super) fn dependences(&self, address: InstId) -> SmallVec<[Value; 16]> {
        let mut values = poison_operands(self.function, address);
        let expression = self.cx.scev().of(self.function, address.into());
        values.extend(expression.atoms().map(|atom| atom.value));
        values
    }

    /// A repair after which `basis` is poison only if one of `shared` is. Computing it afresh must
    /// be paid for by the `followers`, at one instruction each.
    pub(super) fn find_repair(
        &mut self,
        basis: InstId,
        shared: &[Value],
        followers: u32,
    ) -> Option<Repair> {
        let function = self.function;
        if !self.editor.contains(basis) {
            return None;
        }
        let expression = self.cx.scev().of(function, basis.into());
        let mut unknowns = expression.atoms().map(|atom| atom.value);
        if !unknowns.all(|value| shared.contains(&value) && value != basis.into()) {
            return None;
        }
        self.flags_to_drop(basis, shared).or_else(|| {
            let price = expansion_cost(function, &expression, function[basis].ty);
            (price <= self.savings.upper_bound(basis) + followers).then_some(Repair::Recompute)
        })
    }

    fn flags_to_drop(&self, basis: InstId, shared: &[Value]) -> Option<Repair> {
        let function = self.function;
        let pointer_bits = width(function, function[basis].ty)?;
        let mut from = SmallVec::new();
        let mut sources = Values::new();
        let mut worklist: Values = smallvec::smallvec![basis.into()];
        while let Some(value) = worklist.pop() {
            let Some(id) = value.as_inst() else { continue };
            if self.cx.poison().poison_is_ub(id) {
                continue;
            }
            if id != basis && shared.contains(&value) {
                sources.push(value);
                continue;
            }
            let inst = &function[id];
            let bits = width(function, inst.ty).filter(|&bits| bits >= pointer_bits)?;
            let is_modular = match inst.op {
                Op::Gep { .. }
                | Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul, ..)
                | Op::Cast(CastOp::SExt | CastOp::Trunc, _) => true,
                Op::Binary(BinOp::Or, ..) => inst.flags.contains(Flags::DISJOINT),
                Op::Binary(BinOp::Shl, _, amount) => {
                    function.small_int(amount).is_some_and(|n| (0..bits.into()).contains(&n))
                }
                Op::Cast(CastOp::ZExt, _) => !inst.flags.contains(Flags::NNEG),
                _ => false,
            };
            if !is_modular || !self.editor.contains(id) || from.len() == MAX_STRIPPED {
                return None;
            }
            from.push(id);
            function.for_each_operand(inst.op, |operand| worklist.push(operand));
        }
        Some(Repair::DropFlags { from, sources })
    }

    pub(super) fn repair(&mut self, basis: InstId, repair: Repair) {
        let sources = match repair {
            Repair::DropFlags { from, sources } => {
                from.into_iter().for_each(|id| self.editor.drop_poison_annotations(id));
                sources
            }
            Repair::Recompute => self.recompute(basis),
        };
        self.poison_sources.insert(basis, sources);
    }

    /// Gives the unknowns that it is now computed from.
    fn recompute(&mut self, address: InstId) -> Values {
        let expression = self.cx.scev().of(self.function, address.into());
        let unknowns: Values = expression.atoms().map(|atom| atom.value).collect();
        unknowns.iter().for_each(|&value| self.savings.add_use(value));
        _ = self.savings.remove([address], |_| false);
        let cursor = &mut Cursor::before(&mut self.editor, address);
        let exact = Expander { cursor, freezer: &mut self.freezer }.address(&expression);
        self.replace(address, exact);
        unknowns
    }
}
