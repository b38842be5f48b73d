//! Alias analysis: what each pointer points into, and so which accesses may overlap.

use warpline_ir::{
    AddrSpace, AliasScope, CastOp, FactsId, Function, InstId, Op, Param, SymbolId, SymbolKind,
    Table, Value,
};

/// Ranges the work on a long chain of constant steps.
const MAX_STEPS: usize = 8;

/// The underlying object of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Object {
    /// Nothing has been seen to flow here yet.
    Pending,
    Param(u32),
    Alloca(InstId),
    Global(SymbolId),
    /// One of several, none of which is written.
    ReadOnly,
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub struct AliasAnalysis(Table<InstId, Object>);

/// The bytes that an access touches.
#[derive(Clone, Copy, Debug)]
pub struct MemoryLocation {
    pub base: Value,
    pub offset: i64,
    pub size: u64,
    pub facts: FactsId,
}

impl MemoryLocation {
    /// `None` unless it is a plain load or store.
    pub fn of(function: &Function, id: InstId) -> Option<MemoryLocation> {
        let (pointer, ty, facts) = match function[id].op {
            Op::Load { ptr, access, facts } if access.is_plain() => (ptr, function[id].ty, facts),
            Op::Store { ptr, value, access, facts } if access.is_plain() => {
                (ptr, function.type_of(value), facts)
            }
            _ => return None,
        };
        Some(MemoryLocation::at(function, pointer, function.types.store_size(ty), facts))
    }

    pub fn at(function: &Function, pointer: Value, size: u64, facts: FactsId) -> MemoryLocation {
        let mut base = pointer;
        let mut offset = 0i32;
        for _ in 0..MAX_STEPS {
            let Some(Op::Gep { base: inner, index, scale }) = function.op_of(base) else { break };
            let step = function.constant_offset(index, scale);
            let Some(sum) = step.and_then(|step| offset.checked_add(step)) else { break };
            (base, offset) = (inner, sum);
        }
        MemoryLocation { base, offset: offset.into(), size, facts }
    }

    /// Whether the two lie apart by the scopes of their metadata, within one iteration of any loop.
    pub fn is_scoped_apart(&self, other: &MemoryLocation, function: &Function) -> bool {
        let excludes = |scopes: &[AliasScope], disjoint: &[AliasScope]| {
            let mut domains = scopes.chunk_by(|a, b| a.domain == b.domain);
            domains.any(|domain| domain.iter().all(|scope| disjoint.binary_search(scope).is_ok()))
        };
        let [a, b] = [self, other].map(|location| function.facts(location.facts));
        excludes(&a.scopes, &b.disjoint_scopes) || excludes(&b.scopes, &a.disjoint_scopes)
    }
}

impl AliasAnalysis {
    pub fn new(function: &Function) -> AliasAnalysis {
        // A loop needs a second sweep to confirm its phis; nests that need many are given up on.
        const MAX_SWEEPS: usize = 6;
        let mut objects = AliasAnalysis(function.inst_table(Object::Pending));
        let pointers: Vec<_> =
            function.insts().filter(|(_, inst)| inst.ty.space().is_some()).collect();
        for sweep in 0.. {
            let mut changed = false;
            for &(id, inst) in &pointers {
                let of = |value| objects.of(function, value);
                let object = match inst.op {
                    Op::Param(index) => Object::Param(index),
                    Op::Alloca { .. } => Object::Alloca(id),
                    Op::Gep { base, .. } | Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, base) => {
                        of(base)
                    }
                    Op::Select(_, a, b) => join(function, of(a), of(b)),
                    Op::Phi(inputs) if sweep < MAX_SWEEPS => function
                        .list(inputs)
                        .iter()
                        .fold(Object::Pending, |all, &input| join(function, all, of(input))),
                    _ => Object::Unknown,
                };
                changed |= std::mem::replace(&mut objects.0[id], object) != object;
            }
            if !changed || !function.cfg().has_cycle() {
                break;
            }
        }
        objects
    }

    fn of(&self, function: &Function, pointer: Value) -> Object {
        match pointer.as_inst() {
            Some(id) => self.0.get(id).copied().unwrap_or(Object::Unknown),
            None => function
                .address(pointer)
                .map_or(Object::Unknown, |(symbol, _)| Object::Global(symbol)),
        }
    }

    /// Whether nothing writes there while the kernel runs.
    pub fn is_read_only(&self, function: &Function, pointer: Value) -> bool {
        function
            .type_of(pointer)
            .space()
            .is_some_and(|space| matches!(space, AddrSpace::CONSTANT | AddrSpace::PARAM))
            || is_read_only(function, self.of(function, pointer))
    }

    /// Equal bases are taken to be the same address, as they are within one iteration.
    pub fn may_alias(&self, function: &Function, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        let apart = |a_start: i64, b_start: i64| {
            let distance = i128::from(b_start) - i128::from(a_start);
            distance >= a.size.into() || -distance >= b.size.into()
        };
        if a.base == b.base {
            return !apart(a.offset, b.offset);
        }
        if let (Some((first, a_start)), Some((second, b_start))) =
            (function.address(a.base), function.address(b.base))
            && first == second
        {
            return !apart(a_start.wrapping_add(a.offset), b_start.wrapping_add(b.offset));
        }
        let spaces = [a, b].map(|location| match function.type_of(location.base).space() {
            Some(AddrSpace::SHARED_CLUSTER) => AddrSpace::SHARED,
            Some(
                space @ (AddrSpace::GLOBAL
                | AddrSpace::SHARED
                | AddrSpace::LOCAL
                | AddrSpace::CONSTANT),
            ) => space,
            _ => AddrSpace::GENERIC,
        });
        if spaces[0] != spaces[1] && !spaces.contains(&AddrSpace::GENERIC) {
            return false;
        }
        let [a, b] = [a, b].map(|location| self.of(function, location.base));
        a == b || !are_distinct(function, a, b) && !are_distinct(function, b, a)
    }
}

fn param(function: &Function, index: u32) -> &Param {
    &function.header.signature.params[index as usize]
}

fn is_read_only(function: &Function, object: Object) -> bool {
    match object {
        Object::Param(index) => {
            let param = param(function, index);
            function.header.is_kernel && param.noalias && param.readonly
        }
        Object::Global(symbol) => {
            matches!(function.symbols[symbol].kind, SymbolKind::Variable { constant: true, .. })
        }
        _ => object == Object::ReadOnly,
    }
}

fn join(function: &Function, a: Object, b: Object) -> Object {
    match (a, b) {
        (Object::Pending, other) | (other, Object::Pending) => other,
        _ if a == b => a,
        _ if is_read_only(function, a) && is_read_only(function, b) => Object::ReadOnly,
        _ => Object::Unknown,
    }
}

/// Whether something about `a` keeps it apart from the different object `b`.
fn are_distinct(function: &Function, a: Object, b: Object) -> bool {
    let is_distinct = |symbol| {
        matches!(function.symbols[symbol].kind, SymbolKind::Variable { distinct: true, .. })
    };
    match (a, b) {
        (_, Object::Pending | Object::ReadOnly | Object::Unknown) => false,
        (Object::Alloca(_), _) => true,
        (Object::Param(index), _) => {
            param(function, index).noalias || param(function, index).byval.is_some()
        }
        (Object::Global(first), Object::Global(second)) => {
            is_distinct(first) && is_distinct(second)
        }
        _ => false,
    }
}
