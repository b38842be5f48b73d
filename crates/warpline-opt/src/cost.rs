//! What a GPU pays, in machine instructions and 32-bit registers. Every pass asks here.
//!
//! 64-bit arithmetic costs double. A multiplication and the addition that takes it are one
//! instruction, even where 32-bit factors give a 64-bit sum. A constant offset in an address and
//! a kernel's parameters are free.

use smallvec::SmallVec;
use warpline_ir::{AddrSpace, BinOp, CastOp, Function, Inst, InstId, Op, Table, Type, Value};

use crate::analysis::Uses;

/// A loop that carries this many registers gets no more: beyond 64 a GPU runs fewer threads.
pub(crate) const REGISTER_BUDGET: u32 = 56;
/// Loops are followed outwards only this far, which keeps absurd nests linear.
pub(crate) const DEEPEST_NEST: usize = 8;

/// How many registers hold a value of the type.
pub(crate) fn words(function: &Function, ty: Type) -> u32 {
    match ty {
        Type::Void | Type::Metadata | Type::Opaque | Type::I1 => 0,
        // ptxas knows that these windows are small, whatever the width of their pointers.
        Type::Ptr(
            AddrSpace::SHARED | AddrSpace::LOCAL | AddrSpace::CONSTANT | AddrSpace::PARAM,
        ) => 1,
        _ => function.types.store_size(ty).div_ceil(4) as u32,
    }
}

/// How many registers it takes to keep an instruction's result.
pub(crate) fn registers(function: &Function, inst: &Inst) -> u32 {
    match inst.op {
        Op::Param(_) if function.header.is_kernel => 0,
        Op::Load { ptr, .. } if function.type_of(ptr) == Type::Ptr(AddrSpace::PARAM) => 0,
        Op::Cast(CastOp::AddrSpace, _) => 0,
        Op::Gep { index, .. } if index.is_const() => 0,
        _ => words(function, inst.ty),
    }
}

/// Whether a multiplier can take the value as a 32-bit operand.
pub(crate) fn is_narrow(function: &Function, value: Value) -> bool {
    let is_short = |value| function.type_of(value).int_bits().is_some_and(|bits| bits <= 32);
    match function.op_of(value) {
        Some(Op::Cast(CastOp::SExt | CastOp::ZExt, source)) => is_short(source),
        _ => is_short(value) || function.small_int(value).is_some_and(|n| i32::try_from(n).is_ok()),
    }
}

/// The 32-bit integer that indexes an address, seen through its extension.
pub(crate) fn narrow_index(function: &Function, address: InstId) -> Option<InstId> {
    let Op::Gep { index, .. } = function[address].op else { return None };
    let source = match function.op_of(index)? {
        Op::Cast(CastOp::SExt | CastOp::ZExt, source) => source,
        _ => index,
    };
    source.as_inst().filter(|&id| function[id].ty == Type::I32)
}

/// Of adding `index * scale` to a pointer.
pub(crate) fn of_step(function: &Function, pointer: Type, index: Value, scale: u64) -> u32 {
    match words(function, pointer) {
        _ if index.is_const() => 0,
        1 => 1,
        _ if scale > 1 && is_narrow(function, index) => 1,
        words => words + u32::from(!scale.is_power_of_two()),
    }
}

/// Of an instruction that no other absorbs.
pub(crate) fn alone(function: &Function, id: InstId) -> u32 {
    let inst = &function[id];
    let size = words(function, inst.ty).max(1);
    match inst.op {
        Op::Param(_)
        | Op::Phi(_)
        | Op::Freeze(_)
        | Op::ExtractValue { .. }
        | Op::InsertValue { .. }
        | Op::FNeg(_) => 0,
        Op::ExtractElement(_, index) | Op::InsertElement(_, _, index) if index.is_const() => 0,
        Op::Cast(
            CastOp::Trunc
            | CastOp::ZExt
            | CastOp::Bitcast
            | CastOp::PtrToInt
            | CastOp::IntToPtr
            | CastOp::AddrSpace,
            _,
        ) => 0,
        Op::Cast(..) => 1,
        Op::Gep { index, scale, .. } => of_step(function, inst.ty, index, scale.into()),
        Op::Binary(BinOp::Mul | BinOp::Shl, a, b)
            if is_narrow(function, a) && is_narrow(function, b) =>
        {
            1
        }
        Op::Binary(BinOp::Mul, ..) => 2 * size - 1,
        Op::Binary(BinOp::FDiv, ..) => 4 * size,
        Op::Binary(op, ..) if op.is_integer_division() || op == BinOp::FRem => 16 * size,
        Op::ICmp(_, a, _) => words(function, function.type_of(a)).max(1),
        _ => size,
    }
}

/// Of an instruction among its users, which may do its work for nothing.
pub(crate) fn of(function: &Function, uses: &Uses, id: InstId) -> u32 {
    let price = alone(function, id);
    let widens = |&user: &InstId| {
        matches!(function[user].op, Op::Gep { scale: 2.., .. } | Op::Binary(BinOp::Mul, ..))
    };
    let is_absorbed = match (function[id].op, uses.users(id)) {
        (Op::Cast(CastOp::SExt, _), users) => users.iter().take(4).all(widens),
        (Op::Binary(op @ (BinOp::Mul | BinOp::Shl), _, b), &[user]) => {
            price == 1
                && (op == BinOp::Mul || b.is_const())
                && matches!(function[user].op, Op::Binary(BinOp::Add, ..))
        }
        _ => false,
    };
    if is_absorbed { 0 } else { price }
}

/// Use counts that follow a pass's replacements, to tell what each one saves.
pub(crate) struct Ledger<'a> {
    function: &'a Function,
    uses: &'a Uses,
    counts: Table<InstId, u32>,
}

/// The instructions that a rewrite would leave unused.
#[must_use = "a rewrite that is not made must be cancelled"]
#[derive(Default)]
pub(crate) struct Saving {
    pub(crate) cost: u32,
    roots: SmallVec<[InstId; 4]>,
    released: SmallVec<[InstId; 8]>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(function: &'a Function, uses: &'a Uses) -> Ledger<'a> {
        Ledger { function, uses, counts: uses.counts() }
    }

    pub(crate) fn is_used(&self, id: InstId) -> bool {
        self.counts[id] > 0
    }

    pub(crate) fn count(&self, id: InstId) -> u32 {
        self.counts[id]
    }

    /// Notes a new use.
    pub(crate) fn keep(&mut self, value: Value) {
        if let Some(id) = value.as_inst().filter(|&id| self.counts.get(id).is_some()) {
            self.counts[id] += 1;
        }
    }

    /// Takes back a use that was noted for a rewrite that is not made.
    pub(crate) fn forget(&mut self, value: Value) {
        if let Some(id) = value.as_inst().filter(|&id| self.counts.get(id).is_some()) {
            self.counts[id] -= 1;
        }
    }

    /// Takes out `roots` and all that only they need, counting the cost of those that `matter`.
    pub(crate) fn remove(
        &mut self,
        roots: impl IntoIterator<Item = InstId>,
        matters: impl Fn(InstId) -> bool,
    ) -> Saving {
        const MOST_RELEASED: usize = 24;
        let (function, mut saving) = (self.function, Saving::default());
        let mut pending = SmallVec::<[InstId; 8]>::new();
        for root in roots {
            // A root that is replaced stays alive in its replacement.
            self.counts[root] += 1;
            saving.roots.push(root);
            pending.push(root);
        }
        let most = MOST_RELEASED * pending.len();
        while let Some(id) = pending.pop().filter(|_| saving.released.len() < most) {
            saving.cost += if matters(id) { of(function, self.uses, id) } else { 0 };
            function.for_each_operand(function[id].op, |operand| {
                let Some(used) = operand.as_inst().filter(|&used| self.counts[used] > 0) else {
                    return;
                };
                self.counts[used] -= 1;
                saving.released.push(used);
                let op = &function[used].op;
                if self.counts[used] == 0
                    && !op.is_block_input()
                    && function.effects(op).is_repeatable()
                {
                    pending.push(used);
                }
            });
        }
        saving
    }

    /// What replacing an instruction could save at most.
    pub(crate) fn cost_of(&mut self, id: InstId) -> u32 {
        let saving = self.remove([id], |_| true);
        let cost = saving.cost;
        self.cancel(saving);
        cost
    }

    pub(crate) fn cancel(&mut self, saving: Saving) {
        saving.released.into_iter().for_each(|id| self.counts[id] += 1);
        saving.roots.into_iter().for_each(|id| self.counts[id] -= 1);
    }
}
