//! Alias analysis: what each pointer points into, and so which accesses may overlap.
//!
//! Two accesses lie apart by their address spaces, their underlying objects, their offsets or their
//! types. Types count only where the objects are not known to be the same: kernels routinely read an
//! array through another type, and mean it.
//!
//! Barriers, fences, atomic and volatile accesses and calls may show memory to other threads. They
//! touch everything but what is read-only, and the slots that do not escape. `noalias` says nothing
//! of other threads, so it does not lead past them.
//!
//! The queries take the instructions as an editor has them now. A pointer that is newer than the
//! analysis may point anywhere.

mod difference;
mod usage;

use warpline_ir::{
    AddrSpace, CastOp, ConstKind, DataFlowGraph, Effects, Function, Id, InstId, Op, Param,
    SymbolId, SymbolKind, Table, Target, Type, Value,
};

use self::usage::Usage;
use super::{Iterations, MemoryLocation};

/// The underlying object of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Object {
    /// Nothing has been seen to flow here.
    Pending,
    Param(InstId),
    Alloca(InstId),
    Global(SymbolId),
    /// One of several, none of which is written.
    ReadOnly,
    /// Any but those that do not escape.
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub struct AliasAnalysis {
    objects: Table<InstId, Object>,
    /// Empty if the function has neither slots nor `noalias` parameters.
    usages: Table<InstId, Usage>,
}

impl AliasAnalysis {
    pub fn new(function: &Function) -> AliasAnalysis {
        AliasAnalysis::following(function, |id| is_identified(function, root(function, id)))
    }

    /// One that also knows what is done with the parameters that are not `noalias`.
    pub(crate) fn of_all_parameters(function: &Function) -> AliasAnalysis {
        AliasAnalysis::following(function, |_| true)
    }

    fn following(function: &Function, is_followed: impl Fn(InstId) -> bool) -> AliasAnalysis {
        let pointers = function.insts().filter(|(_, inst)| inst.ty.space().is_some());
        let pointers: Vec<_> = pointers.map(|(id, _)| id).collect();
        let has_usages = pointers.iter().copied().any(is_followed);
        let mut aliases = AliasAnalysis {
            objects: function.inst_table(Object::Pending),
            usages: if has_usages { usage::of_pointers(function) } else { Table::default() },
        };
        aliases.find_objects(function, &pointers);
        if has_usages {
            pointers.iter().for_each(|&id| aliases.note_mixing(function, id));
        }
        aliases
    }

    fn find_objects(&mut self, function: &Function, pointers: &[InstId]) {
        // A loop needs a second sweep to confirm its phis; nests that need many are given up on.
        const MAX_SWEEPS: usize = 6;
        for sweep in 0.. {
            let mut changed = false;
            let mut has_phi = false;
            for &id in pointers {
                let of = |value| self.of(function, value);
                let object = match function[id].op {
                    Op::Gep { base, .. } | Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, base)
                        if function.type_of(base).space().is_some() =>
                    {
                        of(base)
                    }
                    Op::Select(_, a, b) => self.join(function, of(a), of(b)),
                    Op::Phi(inputs) if sweep < MAX_SWEEPS => {
                        has_phi = true;
                        // Nothing is accessed through poison.
                        let is_defined =
                            |&&it: &&Value| function.constant(it) != Some(&ConstKind::Poison);
                        let inputs =
                            function.list(inputs).iter().filter(is_defined).map(|&it| of(it));
                        inputs.fold(Object::Pending, |all, it| self.join(function, all, it))
                    }
                    _ => root(function, id),
                };
                changed |= std::mem::replace(&mut self.objects[id], object) != object;
            }
            if !changed || !has_phi || !function.cfg().has_cycle() {
                break;
            }
        }
    }

    fn join(&self, dfg: &DataFlowGraph, a: Object, b: Object) -> Object {
        match (a, b) {
            (Object::Pending, other) | (other, Object::Pending) => other,
            _ if a == b => a,
            _ if self.is_constant(dfg, a) && self.is_constant(dfg, b) => Object::ReadOnly,
            _ => Object::Unknown,
        }
    }

    fn note_mixing(&mut self, function: &Function, id: InstId) {
        if let op @ (Op::Select(..) | Op::Phi(_)) = function[id].op {
            function.for_each_operand(op, |input| {
                if let object @ (Object::Param(root) | Object::Alloca(root)) =
                    self.of(function, input)
                    && object != self.objects[id]
                {
                    self.usages[root] |= Usage::MIXED;
                }
            });
        }
    }

    #[inline]
    fn of(&self, dfg: &DataFlowGraph, pointer: Value) -> Object {
        match pointer.as_inst() {
            Some(id) => self.objects.get(id).copied().unwrap_or(Object::Pending),
            None => dfg.address(pointer).map_or(Object::Unknown, |it| Object::Global(it.0)),
        }
    }

    fn usage(&self, id: InstId) -> Usage {
        self.usages.get(id).copied().unwrap_or(Usage::all())
    }

    /// The `alloca` or the `byval` parameter that the pointer is sure to point into.
    pub fn slot(&self, dfg: &DataFlowGraph, pointer: Value) -> Option<InstId> {
        match self.of(dfg, pointer) {
            Object::Alloca(id) => Some(id),
            Object::Param(id) => param(dfg, id).byval.map(|_| id),
            _ => None,
        }
    }

    /// The parameter that the pointer is sure to be based on.
    pub fn parameter(&self, dfg: &DataFlowGraph, pointer: Value) -> Option<InstId> {
        if let Object::Param(id) = self.of(dfg, pointer) { Some(id) } else { None }
    }

    /// Whether the pointer may be based on `root`, a slot or a `noalias` parameter.
    pub fn may_be_based_on(&self, dfg: &DataFlowGraph, pointer: Value, root: InstId) -> bool {
        match self.of(dfg, pointer) {
            Object::Param(id) | Object::Alloca(id) => id == root,
            Object::Global(_) => false,
            Object::ReadOnly | Object::Unknown => self.escapes(root),
            Object::Pending => true,
        }
    }

    /// Whether a pointer may be based on the slot or parameter without being known to.
    pub fn escapes(&self, root: InstId) -> bool {
        self.usage(root).intersects(Usage::ESCAPES | Usage::MIXED)
    }

    pub(crate) fn is_written(&self, root: InstId) -> bool {
        self.usage(root).contains(Usage::WRITTEN)
    }

    /// Whether a pointer that is based on `root` may outlive the function.
    pub(crate) fn is_captured(&self, root: InstId) -> bool {
        self.usage(root).contains(Usage::ESCAPES)
    }

    /// Whether it points into a slot that no other function or thread can reach, except for the
    /// time of a call that is handed it.
    pub fn is_private(&self, dfg: &DataFlowGraph, pointer: Value) -> bool {
        self.slot(dfg, pointer).is_some_and(|slot| !self.escapes(slot))
    }

    /// Whether nothing writes there while the kernel runs.
    pub fn is_read_only(&self, dfg: &DataFlowGraph, pointer: Value) -> bool {
        matches!(dfg.type_of(pointer).space(), Some(AddrSpace::CONSTANT | AddrSpace::PARAM))
            || self.is_constant(dfg, self.of(dfg, pointer))
    }

    fn is_constant(&self, dfg: &DataFlowGraph, object: Object) -> bool {
        match object {
            // All threads run this body, so what it does not write, none does.
            Object::Param(id) if dfg.header.is_kernel => {
                let param = param(dfg, id);
                (param.noalias || param.byval.is_some()) && (param.readonly || !self.is_written(id))
            }
            Object::Global(symbol) => {
                matches!(dfg.symbols[symbol].kind, SymbolKind::Variable { constant: true, .. })
            }
            _ => object == Object::ReadOnly,
        }
    }

    /// For two accesses of which one writes. A value that both addresses are computed from is taken
    /// to be the same in both, as it is unless it is computed again between them.
    pub fn may_alias(
        &self,
        dfg: &DataFlowGraph,
        a: &MemoryLocation,
        b: &MemoryLocation,
        iterations: Iterations,
    ) -> bool {
        if let Some(distance) = a.distance_to(b, dfg) {
            return distance.unsigned_abs() < if distance < 0 { b.size } else { a.size };
        }
        let [first, second] = [a, b].map(|location| self.of(dfg, location.base));
        let is_one_object = first == second && first != Object::Unknown;
        if !is_one_object {
            let spaces = [space(dfg, a.base, first), space(dfg, b.base, second)];
            if matches!(spaces, [Some(ours), Some(theirs)] if ours != theirs)
                || self.excludes(dfg, first, second)
                || self.excludes(dfg, second, first)
            {
                return false;
            }
        }
        if a.is_scoped_apart(b, dfg, iterations) {
            return false;
        }
        if first == second
            && let Some(are_apart) = difference::are_apart(dfg, a, b)
        {
            return !are_apart;
        }
        let tags = [a, b].map(|location| dfg.facts(location.facts).tbaa.as_ref());
        is_one_object || !matches!(tags, [Some(ours), Some(theirs)] if !ours.may_alias(theirs))
    }

    /// Whether something about `a` keeps it apart from the different object `b`.
    fn excludes(&self, dfg: &DataFlowGraph, a: Object, b: Object) -> bool {
        let is_distinct = |symbol| {
            matches!(dfg.symbols[symbol].kind, SymbolKind::Variable { distinct: true, .. })
        };
        match (a, b) {
            (_, Object::Pending) => false,
            (Object::Param(id) | Object::Alloca(id), Object::ReadOnly | Object::Unknown) => {
                is_identified(dfg, a) && !self.escapes(id)
            }
            (Object::Global(first), Object::Global(second)) => {
                is_distinct(first) && is_distinct(second)
            }
            _ => is_identified(dfg, a),
        }
    }

    /// Whether the instruction may change what is at `location`, or let another thread do so.
    pub fn may_write(
        &self,
        dfg: &DataFlowGraph,
        id: InstId,
        location: &MemoryLocation,
        iterations: Iterations,
    ) -> bool {
        let op = dfg[id].op;
        if !dfg.effects(&op).contains(Effects::WRITES) {
            return false;
        }
        let bulk = || Some(MemoryLocation::of_bulk(dfg, op)?.0);
        match MemoryLocation::of(dfg, id).or_else(bulk) {
            Some(written) => self.may_alias(dfg, location, &written, iterations),
            None if let Some((_, slot)) = dfg.lifetime_marker(op) => {
                self.may_be_based_on(dfg, location.base, slot)
            }
            None => self.may_reach(dfg, op, location, Effects::WRITES),
        }
    }

    /// Whether the instruction may read what is at `location`, or let anyone else see it.
    pub fn may_read(
        &self,
        dfg: &DataFlowGraph,
        id: InstId,
        location: &MemoryLocation,
        iterations: Iterations,
    ) -> bool {
        let overlaps = |read: MemoryLocation| self.may_alias(dfg, location, &read, iterations);
        match dfg[id].op {
            Op::Store { access, .. } if access.is_plain() => false,
            Op::Alloca { .. } => false,
            op if dfg.effects(&op).is_repeatable() || op.is_marker() => false,
            _ if let Some(read) = MemoryLocation::of(dfg, id) => overlaps(read),
            op if let Some((_, read)) = MemoryLocation::of_bulk(dfg, op) => {
                read.is_some_and(overlaps)
            }
            op => self.may_reach(dfg, op, location, Effects::READS),
        }
    }

    /// Whether an instruction that is no plain access may have the `effect` on `location`.
    fn may_reach(
        &self,
        dfg: &DataFlowGraph,
        op: Op,
        location: &MemoryLocation,
        effect: Effects,
    ) -> bool {
        let is_argmem_only = matches!(op, Op::Call { callee, .. } if {
            let callee = &dfg.callees[callee];
            matches!(callee.target, Target::Direct(_))
                && callee.argmem_only.contains(effect)
                && !callee.effects.intersects(Effects::HIDDEN_STATE | Effects::CONVERGENT | Effects::MAY_NOT_RETURN)
        });
        if !is_argmem_only && !self.is_private(dfg, location.base) {
            return true;
        }
        let ours = self.of(dfg, location.base);
        dfg.any_operand(op, |operand| match dfg.type_of(operand) {
            Type::Ptr(_) => {
                let theirs = self.of(dfg, operand);
                ours == theirs
                    || !self.excludes(dfg, ours, theirs) && !self.excludes(dfg, theirs, ours)
            }
            // A pointer in there has escaped.
            Type::Aggregate(_) | Type::Vector(..) => !self.is_private(dfg, location.base),
            _ => false,
        })
    }
}

/// The object of a pointer that is derived from no other.
fn root(dfg: &DataFlowGraph, id: InstId) -> Object {
    match dfg[id].op {
        Op::Param(_) => Object::Param(id),
        Op::Alloca { .. } => Object::Alloca(id),
        _ => Object::Unknown,
    }
}

fn param(dfg: &DataFlowGraph, id: InstId) -> &Param {
    &dfg.header.signature.params[id.index()]
}

/// Whether only the pointers that are based on the object reach it.
fn is_identified(dfg: &DataFlowGraph, object: Object) -> bool {
    match object {
        Object::Alloca(_) => true,
        Object::Param(id) => param(dfg, id).noalias || param(dfg, id).byval.is_some(),
        _ => false,
    }
}

/// Which of the spaces that share no memory the pointer is into, if that is known.
fn space(dfg: &DataFlowGraph, pointer: Value, object: Object) -> Option<AddrSpace> {
    let space = match (dfg.type_of(pointer).space()?, object) {
        (AddrSpace::GENERIC, Object::Global(symbol)) => dfg.symbols[symbol].space,
        (AddrSpace::GENERIC, Object::Param(id))
            if dfg.header.is_kernel
                && dfg[id].ty == Type::PTR
                && param(dfg, id).byval.is_none() =>
        {
            AddrSpace::GLOBAL
        }
        (space, _) => space,
    };
    match space {
        AddrSpace::SHARED_CLUSTER => Some(AddrSpace::SHARED),
        AddrSpace::GLOBAL | AddrSpace::SHARED | AddrSpace::LOCAL | AddrSpace::CONSTANT => {
            Some(space)
        }
        _ => None,
    }
}
