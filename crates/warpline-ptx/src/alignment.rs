//! How well each stack slot and variable must be aligned for the accesses that are made to it.
//!
//! CUDA code often reads an array through a wider type, as CUB does with `int4`. The IR then claims
//! more alignment for the access than it gives the array. LLVM's optimiser happens to raise the
//! array's, so such code works; without that, the GPU would fault.

use rustc_hash::FxHashMap;
use warpline_ir::{
    AddrSpace, Align, CastOp, ConstId, ConstKind, Function, InstId, Name, Op, SymbolKind, Type,
    Value,
};

/// What the users of an object's address ask of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Demand {
    /// The highest alignment that an access claims, in bytes.
    claimed: u8,
    /// The address goes where we cannot follow it, so it may be accessed at any width.
    escapes: bool,
}

/// The demands that one function makes of each value that is, or holds, a pointer.
#[derive(Default)]
pub(crate) struct Demands(FxHashMap<Value, Demand>);

/// The bytes that one instruction can move, and so the most alignment that any needs.
const MAX_GLOBAL_ACCESS: u64 = 32;
const MAX_OTHER_ACCESS: u64 = 16;

impl Demand {
    pub(crate) const ESCAPE: Demand = Demand { claimed: 0, escapes: true };

    fn access(align: Align) -> Demand {
        Demand { claimed: align.bytes().min(MAX_GLOBAL_ACCESS) as u8, escapes: false }
    }

    pub(crate) fn join(self, other: Demand) -> Demand {
        Demand { claimed: self.claimed.max(other.claimed), escapes: self.escapes || other.escapes }
    }

    pub(crate) fn claims_more_than(self, align: Align) -> bool {
        u64::from(self.claimed) > align.bytes()
    }

    /// The alignment for an object in `space`. Its `size` is `None` if it is known only at run
    /// time.
    pub(crate) fn raise(self, declared: Align, size: Option<u64>, space: AddrSpace) -> Align {
        let is_global = matches!(space, AddrSpace::GENERIC | AddrSpace::GLOBAL);
        let widest = if is_global { MAX_GLOBAL_ACCESS } else { MAX_OTHER_ACCESS };
        let unseen = if self.escapes { size.unwrap_or(widest) } else { 1 };
        let needed = unseen.max(self.claimed.into()).clamp(1, widest);
        declared.max(Align::of(1 << needed.ilog2()))
    }
}

impl Demands {
    pub(crate) fn new(function: &Function) -> Demands {
        let mut demands = Demands::default();
        if !has_objects(function) {
            return demands;
        }
        let mut worklist = Vec::new();
        for (_, inst) in function.insts() {
            direct_demands(function, inst.op, |pointer, demand| worklist.push((pointer, demand)));
        }
        // A demand passes from each pointer to those that it is derived from.
        while let Some((pointer, demand)) = worklist.pop() {
            let known = demands.0.entry(pointer).or_default();
            let demand = known.join(demand);
            if demand == *known {
                continue;
            }
            *known = demand;
            let pass_on = |source| worklist.push((source, demand));
            if let Some(op) = function.op_of(pointer).filter(|&op| derives_pointer(op)) {
                pointer_operands(function, op, pass_on);
            } else if let Some(ConstKind::Elements(members)) = function.constant(pointer) {
                members.iter().copied().for_each(pass_on);
            }
        }
        demands
    }

    /// The demand on an alloca or a parameter.
    pub(crate) fn on(&self, id: InstId) -> Demand {
        self.0.get(&id.into()).copied().unwrap_or_default()
    }

    /// The demands on variables, once for each address in one that the function uses.
    pub(crate) fn on_variables(&self, function: &Function) -> Vec<(Name, Demand)> {
        let on_variable = |(id, _): (ConstId, _)| {
            let symbol = &function.symbols[function.address(id.into())?.0];
            let demand = self.0.get(&id.into()).filter(|_| symbol.kind != SymbolKind::Function)?;
            Some((symbol.name.clone(), *demand))
        };
        function.constants.iter().filter_map(on_variable).collect()
    }
}

fn has_objects(function: &Function) -> bool {
    function.symbols.iter().any(|(_, symbol)| symbol.kind != SymbolKind::Function)
        || function.params().any(|(_, param)| param.byval.is_some())
        || function.insts().any(|(_, inst)| matches!(inst.op, Op::Alloca { .. }))
}

/// Whether the result is one of the operands, perhaps moved, or holds them.
fn derives_pointer(op: Op) -> bool {
    matches!(
        op,
        Op::Gep { .. }
            | Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, _)
            | Op::Freeze(_)
            | Op::Phi(_)
            | Op::Select(..)
            | Op::ExtractElement(..)
            | Op::InsertElement(..)
            | Op::ShuffleVector(..)
            | Op::ExtractValue { .. }
            | Op::InsertValue { .. }
    )
}

/// The operands that are pointers, or may hold some.
fn pointer_operands(function: &Function, op: Op, mut visit: impl FnMut(Value)) {
    function.for_each_operand(op, |operand| {
        if may_hold_pointer(function, operand) {
            visit(operand);
        }
    });
}

fn may_hold_pointer(function: &Function, value: Value) -> bool {
    matches!(function.type_of(value).scalar(), Type::Ptr(_) | Type::Aggregate(_))
}

/// What an instruction itself asks of its operands.
fn direct_demands(function: &Function, op: Op, mut demand: impl FnMut(Value, Demand)) {
    match op {
        Op::Load { ptr, access, .. } => demand(ptr, Demand::access(access.align)),
        Op::Store { ptr, value, access, .. } | Op::AtomicRmw { ptr, value, access, .. } => {
            demand(ptr, Demand::access(access.align));
            if may_hold_pointer(function, value) {
                demand(value, Demand::ESCAPE);
            }
        }
        Op::CmpXchg { operands, access } => {
            let operands = function.list(operands);
            demand(operands[0], Demand::access(access.align));
            demand(operands[2], Demand::ESCAPE);
        }
        Op::Intrinsic { intrinsic, args, facts } if intrinsic.is_bulk_memory() => {
            for (&arg, align) in function.list(args).iter().zip(function.facts(facts).aligns) {
                demand(arg, Demand::access(align));
            }
        }
        Op::ICmp(..) => {}
        _ if derives_pointer(op) || op.is_marker() => {}
        _ => pointer_operands(function, op, |pointer| demand(pointer, Demand::ESCAPE)),
    }
}
