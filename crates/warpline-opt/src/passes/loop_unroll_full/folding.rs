//! Foresees what will be constant once loops are unrolled. It only guides the choice of loops.

use rustc_hash::FxHashSet;
use warpline_ir::{Function, InstId, Op, Table, Unroll, Value};

use crate::analysis::{LoopId, Loops};
use crate::utils::loops::{code_size, hints};

/// No larger array fits in a thread's registers.
const MAX_ARRAY_BYTES: u32 = 1024;

pub(super) struct Folding {
    values: Table<InstId, Foreseen>,
    /// The arrays that some index will keep in memory.
    pinned: FxHashSet<InstId>,
    indexes_array: Table<LoopId, bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Foreseen {
    Unknown,
    /// Constant once the loops around it at these depths are unrolled, one bit for each.
    Constant(Depths),
    /// In the same way, a constant offset into a stack slot.
    Slot(InstId, Depths),
}

type Depths = u32;

impl Folding {
    pub(super) fn new(function: &Function, loops: &Loops) -> Folding {
        let mut folding = Folding {
            values: Table::with_capacity(function.inst_count()),
            pinned: FxHashSet::default(),
            indexes_array: Table::filled(loops.len(), false),
        };
        for (id, _) in function.insts() {
            let value = folding.foresee(function, loops, id);
            folding.values.push(value);
        }
        for (id, &value) in folding.values.iter() {
            let Foreseen::Slot(slot, depths @ 1..) = value else { continue };
            let enclosing = loops.enclosing(function.block_of(id)).take(Depths::BITS as usize);
            for outer in enclosing.filter(|&outer| depths & bit(loops, outer) != 0) {
                folding.indexes_array[outer] |= !folding.pinned.contains(&slot);
            }
        }
        folding
    }

    /// Whether the loop's counter is among all that keeps some array in memory.
    pub(super) fn indexes_array(&self, id: LoopId) -> bool {
        self.indexes_array[id]
    }

    /// What will be left of an instruction.
    pub(super) fn cost(&self, function: &Function, id: InstId) -> u64 {
        let is_constant = |value| matches!(self.of(value), Foreseen::Constant(_));
        let is_gone = match function[id].op {
            Op::Load { ptr, .. } | Op::Store { ptr, .. } => {
                matches!(self.of(ptr), Foreseen::Slot(slot, _) if !self.pinned.contains(&slot))
            }
            Op::Gep { index: value, .. } | Op::Branch(_, value) | Op::Switch(_, value, _) => {
                is_constant(value)
            }
            _ => is_constant(id.into()),
        };
        if is_gone { 0 } else { code_size(function, id) }
    }

    fn of(&self, value: Value) -> Foreseen {
        match value.as_inst() {
            Some(id) => self.values.get(id).copied().unwrap_or(Foreseen::Unknown),
            None => Foreseen::Constant(0),
        }
    }

    fn foresee(&mut self, function: &Function, loops: &Loops, id: InstId) -> Foreseen {
        match function[id].op {
            Op::Alloca { size, .. } if size <= MAX_ARRAY_BYTES => Foreseen::Slot(id, 0),
            Op::Phi(_) => self.counter(function, loops, id).unwrap_or(Foreseen::Unknown),
            Op::Gep { base, index, .. } => match (self.of(base), self.of(index)) {
                (Foreseen::Slot(slot, a), Foreseen::Constant(b)) => Foreseen::Slot(slot, a | b),
                (Foreseen::Slot(slot, _), _) => {
                    self.pinned.insert(slot);
                    Foreseen::Unknown
                }
                _ => Foreseen::Unknown,
            },
            Op::Cast(_, x) => self.of(x),
            op @ (Op::Binary(..) | Op::ICmp(..) | Op::Select(..)) => {
                let mut depths = Some(0);
                function.for_each_operand(op, |operand| match self.of(operand) {
                    Foreseen::Constant(own) => depths = depths.map(|others| others | own),
                    _ => depths = None,
                });
                depths.map_or(Foreseen::Unknown, Foreseen::Constant)
            }
            _ => Foreseen::Unknown,
        }
    }

    /// A phi that starts as a constant and changes by one.
    fn counter(&self, function: &Function, loops: &Loops, phi: InstId) -> Option<Foreseen> {
        let header = function.block_of(phi);
        let id = loops.headed_by(header)?;
        let Op::Phi(inputs) = function[phi].op else { return None };
        let input = |from| function.list(inputs)[function.cfg().phi_index(from, header)];
        let (Op::Binary(_, own, step) | Op::Gep { base: own, index: step, .. }) =
            function.op_of(input(loops[id].latch()?))?
        else {
            return None;
        };
        let Foreseen::Constant(depths) = self.of(step) else { return None };
        if own != phi.into() || hints(function, loops, id).unroll == Unroll::Disable {
            return None;
        }
        let depths = depths | bit(loops, id);
        match self.of(input(loops[id].entry?)) {
            Foreseen::Constant(start) => Some(Foreseen::Constant(start | depths)),
            Foreseen::Slot(slot, start) => Some(Foreseen::Slot(slot, start | depths)),
            Foreseen::Unknown => None,
        }
    }
}

fn bit(loops: &Loops, id: LoopId) -> Depths {
    1 << (loops[id].depth % Depths::BITS)
}
