//! Ranges and known bits of the integers of up to 64 bits.
//!
//! A range holds unless the value is poison. So it may justify rewriting what the value flows
//! into, but says nothing of the value once it is frozen or has lost its flags.

mod induction;
#[cfg(test)]
mod tests;
mod transfer;
mod value_range;

use warpline_ir::{
    Axis, DataFlowGraph, FactsId, Flags, Function, Geometry, Id, Inst, InstId, Int, Intrinsic, Op,
    Table, Value,
};

pub use self::value_range::ValueRange;

/// `None` for an instruction that is yet to be visited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges(Table<InstId, Option<ValueRange>>);

impl Ranges {
    pub fn new(function: &Function) -> Ranges {
        let mut ranges = Ranges::unknown(function);
        for (id, _) in function.insts() {
            ranges.update(function, function, id);
        }
        ranges
    }

    /// For a pass that [updates](Self::update) each instruction as it gets there.
    pub(crate) fn unknown(function: &Function) -> Ranges {
        Ranges(function.inst_table(None))
    }

    /// For an integer of at most 64 bits. Of an instruction added since, nothing is known.
    #[inline(always)]
    pub fn of(&self, dfg: &DataFlowGraph, value: Value) -> ValueRange {
        self.visited(dfg, value).unwrap_or_else(|| of_type(dfg, value))
    }

    /// Works out the range of an instruction from those of its operands, if it has one. `dfg` is
    /// that of `function` or of its editor, which may have removed edges but has added none.
    #[inline]
    pub(crate) fn update(
        &mut self,
        function: &Function,
        dfg: &DataFlowGraph,
        id: InstId,
    ) -> Option<ValueRange> {
        let bits = dfg[id].ty.int_bits().filter(|&bits| bits <= 64)?;
        let range = self.compute(function, dfg, id, bits);
        self.set(id, range);
        Some(range)
    }

    #[inline]
    pub(crate) fn set(&mut self, id: InstId, range: ValueRange) {
        while self.0.len() <= id.index() {
            self.0.push(None);
        }
        self.0[id] = Some(range);
    }

    /// The flags that an instruction has, and those that its operands' ranges would give it.
    pub(crate) fn flags(&self, dfg: &DataFlowGraph, inst: &Inst) -> Flags {
        let width = |value| dfg.type_of(value).int_bits().filter(|&bits| bits <= 64);
        let implied = match inst.op {
            Op::Binary(op, a, b) => {
                width(a).map(|bits| self.of(dfg, a).binary_flags(op, self.of(dfg, b), bits))
            }
            Op::Cast(op, x) => {
                width(x).and(inst.ty.int_bits()).map(|to| self.of(dfg, x).cast_flags(op, to))
            }
            _ => None,
        };
        inst.flags | implied.unwrap_or_default()
    }

    #[inline]
    fn visited(&self, dfg: &DataFlowGraph, value: Value) -> Option<ValueRange> {
        match value.as_inst() {
            Some(id) => *self.0.get(id)?,
            None => dfg.small_int(value).map(ValueRange::constant),
        }
    }

    fn compute(
        &self,
        function: &Function,
        dfg: &DataFlowGraph,
        id: InstId,
        bits: u16,
    ) -> ValueRange {
        let inst = &dfg[id];
        let any = ValueRange::any(bits);
        let of = |value| self.of(dfg, value);
        let width = |value| dfg.type_of(value).int_bits().filter(|&bits| bits <= 64);
        let range = match inst.op {
            Op::Binary(op, a, b) => return of(a).binary(op, inst.flags, of(b), bits),
            Op::Cast(op, x) => {
                return width(x).map_or(any, |from| of(x).cast(op, inst.flags, from, bits));
            }
            Op::ICmp(predicate, a, b) => {
                return width(a).map_or(any, |_| of(a).compare(predicate, of(b)));
            }
            Op::Select(_, a, b) => return of(a).union(of(b)),
            Op::Phi(inputs) => return self.phi(function, dfg, id, dfg.list(inputs), bits),
            Op::Geometry(what, axis, _) => geometry(function, what, axis),
            Op::Intrinsic {
                intrinsic: Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop,
                ..
            } if bits > 2 => ValueRange::between(0, bits.into()),
            Op::Intrinsic { intrinsic: Intrinsic::Abs, args, .. }
                if let &[x, forbids_min] = dfg.list(args)
                    && (of(x).min > any.min || dfg.small_int(forbids_min) == Some(-1)) =>
            {
                ValueRange::between(0, of(x).max.max(-of(x).min.max(-any.max)))
            }
            _ => any,
        };
        declared(dfg, inst.op).map_or(range, |declared| range.intersection(declared))
    }
}

#[cold]
fn of_type(dfg: &DataFlowGraph, value: Value) -> ValueRange {
    ValueRange::any(dfg.type_of(value).int_bits().unwrap_or(64))
}

/// What a `range` attribute or metadata says, unless that wraps as a signed range.
#[inline]
fn declared(dfg: &DataFlowGraph, op: Op) -> Option<ValueRange> {
    let range = match (op, op.facts()) {
        (Op::Param(index), _) => dfg.header.signature.params[index as usize].range,
        (_, FactsId::NONE) => None,
        (_, facts) => dfg.facts(facts).range,
    }?;
    let first = range.start.signed();
    let last = Int::new(range.end.width(), range.end.unsigned().wrapping_sub(1)).signed();
    (first <= last).then(|| ValueRange::between(first as i64, last as i64))
}

/// The hardware's limits, and the kernel's own.
fn geometry(function: &Function, what: Geometry, axis: Axis) -> ValueRange {
    let declared = &function.header.attributes.launch_bounds;
    let threads = match declared.required_threads.get(axis as usize) {
        _ if !function.header.is_kernel => i64::MAX,
        Some(&exactly) => exactly.into(),
        None if declared.max_threads.is_empty() => i64::MAX,
        None => declared.max_threads.iter().fold(1, |all: i64, &n| all.saturating_mul(n.into())),
    };
    let threads = threads.clamp(1, if axis == Axis::Z { 64 } else { 1024 });
    let blocks = if axis == Axis::X { i32::MAX.into() } else { 65535 };
    match what {
        Geometry::ThreadId => ValueRange::between(0, threads - 1),
        Geometry::BlockSize => ValueRange::between(1, threads),
        Geometry::BlockId => ValueRange::between(0, blocks - 1),
        Geometry::GridSize => ValueRange::between(1, blocks),
    }
}
