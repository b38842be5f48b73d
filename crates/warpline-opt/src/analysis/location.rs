//! The bytes that an access touches, and what follows from their address alone.

use warpline_ir::{
    AliasScope, Align, CastOp, DataFlowGraph, FactsId, InstId, Intrinsic, Op, SymbolId, Value,
};

/// Bounds the work on a long chain of constant steps.
const MAX_STEPS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct MemoryLocation {
    pub base: Value,
    pub offset: i64,
    pub size: u64,
    pub facts: FactsId,
}

/// What an offset counts from. Constant addresses in one variable are different values, but have
/// the same anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Anchor {
    Pointer(Value),
    Symbol(SymbolId),
}

/// Whether a back edge may lie between two accesses. Most alias scopes hold only if none does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Iterations {
    Same,
    Any,
}

impl MemoryLocation {
    /// The size of an access whose length is not constant.
    pub const UNBOUNDED: u64 = u64::MAX;

    /// `None` unless it is a plain load or store.
    #[inline]
    pub fn of(dfg: &DataFlowGraph, id: InstId) -> Option<MemoryLocation> {
        let (pointer, ty, facts) = match dfg[id].op {
            Op::Load { ptr, access, facts } if access.is_plain() => (ptr, dfg[id].ty, facts),
            Op::Store { ptr, value, access, facts } if access.is_plain() => {
                (ptr, dfg.type_of(value), facts)
            }
            _ => return None,
        };
        Some(MemoryLocation::at(dfg, pointer, dfg.types.store_size(ty), facts))
    }

    /// What a `memset`, `memcpy` or `memmove` that is not volatile writes, and what it reads.
    pub fn of_bulk(
        dfg: &DataFlowGraph,
        op: Op,
    ) -> Option<(MemoryLocation, Option<MemoryLocation>)> {
        let Op::Intrinsic { intrinsic, args, facts } = op else { return None };
        let &[to, from, size, volatile] = dfg.list(args) else { return None };
        if !intrinsic.is_bulk_memory() || dfg.small_int(volatile) != Some(0) {
            return None;
        }
        let size = dfg.small_int(size).and_then(|size| u32::try_from(size).ok());
        let at = |pointer| Self::at(dfg, pointer, size.map_or(Self::UNBOUNDED, u64::from), facts);
        Some((at(to), (intrinsic != Intrinsic::Memset).then(|| at(from))))
    }

    #[inline]
    pub fn at(dfg: &DataFlowGraph, pointer: Value, size: u64, facts: FactsId) -> MemoryLocation {
        let mut base = pointer;
        let mut offset = 0i32;
        for _ in 0..MAX_STEPS {
            let Some(Op::Gep { base: inner, index, scale }) = dfg.op_of(base) else { break };
            let step = dfg.constant_offset(index, scale);
            let Some(sum) = step.and_then(|step| offset.checked_add(step)) else { break };
            (base, offset) = (inner, sum);
        }
        MemoryLocation { base, offset: offset.into(), size, facts }
    }

    /// The anchor, and the offset from it.
    #[inline]
    pub fn start(&self, dfg: &DataFlowGraph) -> (Anchor, i64) {
        match dfg.address(self.base) {
            Some((symbol, start)) => (Anchor::Symbol(symbol), start.wrapping_add(self.offset)),
            None => (Anchor::Pointer(self.base), self.offset),
        }
    }

    /// How many bytes further on `other` starts, if both have the same anchor.
    #[inline]
    pub fn distance_to(&self, other: &MemoryLocation, dfg: &DataFlowGraph) -> Option<i64> {
        let [(anchor, start), (other_anchor, end)] = [self, other].map(|it| it.start(dfg));
        (anchor == other_anchor).then(|| end.wrapping_sub(start))
    }

    /// Whether the two lie apart by the scopes of their metadata.
    pub fn is_scoped_apart(
        &self,
        other: &MemoryLocation,
        dfg: &DataFlowGraph,
        iterations: Iterations,
    ) -> bool {
        let holds = |scope: &AliasScope| scope.spans_loops || iterations == Iterations::Same;
        let excludes = |scopes: &[AliasScope], disjoint: &[AliasScope]| {
            let mut domains = scopes.chunk_by(|a, b| a.domain == b.domain);
            domains.any(|domain| {
                domain.iter().all(|scope| holds(scope) && disjoint.binary_search(scope).is_ok())
            })
        };
        let [a, b] = [self, other].map(|location| dfg.facts(location.facts));
        excludes(&a.scopes, &b.disjoint_scopes) || excludes(&b.scopes, &a.disjoint_scopes)
    }

    /// Whether a load that claims `align` cannot fault here, wherever it runs.
    pub fn is_dereferenceable(&self, dfg: &DataFlowGraph, align: Align) -> bool {
        let root = match dfg.op_of(self.base) {
            Some(Op::Cast(CastOp::AddrSpace, source)) => source,
            _ => self.base,
        };
        let Some((size, root_align)) = dfg.op_of(root).and_then(|op| extent(dfg, op)) else {
            return false;
        };
        u64::try_from(self.offset).is_ok_and(|offset| {
            offset.saturating_add(self.size) <= size && root_align.at(offset) >= align
        })
    }
}

/// The size and the alignment of the memory that a slot or a parameter is sure to point to.
pub fn extent(dfg: &DataFlowGraph, op: Op) -> Option<(u64, Align)> {
    match op {
        Op::Alloca { size, count, align } => {
            Some((u64::try_from(dfg.int(count)?.unsigned()).ok()?.checked_mul(size.into())?, align))
        }
        Op::Param(index) => {
            let param = &dfg.header.signature.params[index as usize];
            Some(match param.byval {
                Some(ty) => (dfg.types.size_of(ty), param.align.unwrap_or(dfg.types.align_of(ty))),
                None => (param.dereferenceable, param.align.unwrap_or_default()),
            })
        }
        _ => None,
    }
}
