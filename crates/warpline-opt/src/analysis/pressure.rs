//! How long values live, and how many registers that takes.
//!
//! A live range is one run of blocks in the loop layout, from the definition to the last use or to the
//! end of the loop that holds it. That overstates what lives in the other arm of a branch, but it
//! takes linear time.

use warpline_ir::{BlockId, Function, InstId, Op, Table, Value};

use super::{LoopId, Loops};
use crate::cost;

#[derive(Debug, PartialEq, Eq)]
pub struct Liveness {
    /// Each block's position in the layout.
    positions: Table<BlockId, u32>,
    /// The position of the first block that each value does not live to the end of.
    ends: Table<InstId, u32>,
}

impl Liveness {
    pub fn new(function: &Function, loops: &Loops) -> Liveness {
        let mut positions = function.block_table(0);
        for (position, &block) in loops.layout().iter().enumerate() {
            positions[block] = position as u32;
        }
        let mut ends = function.inst_table(0);
        let mut add_use = |value: Value, at: BlockId, to_its_end: bool| {
            let Some(id) = value.as_inst() else { return };
            let entered = loops
                .enclosing(at)
                .take_while(|&outer| !loops.contains(outer, function.block_of(id)))
                .take(cost::MAX_LOOP_DEPTH);
            let end = match entered.last() {
                Some(outer) => positions[loops[outer].header] + loops.blocks(outer).len() as u32,
                None => positions[at] + u32::from(to_its_end),
            };
            ends[id] = end.max(ends[id]);
        };
        for block in function.blocks() {
            let insts = function.insts_in(block);
            let start = Value::from(insts.start());
            for user in insts {
                let Op::Phi(inputs) = function[user].op else {
                    function.for_each_operand(function[user].op, |operand| {
                        if operand < start {
                            add_use(operand, block, false);
                        }
                    });
                    continue;
                };
                let sources = function.cfg().predecessors(block).iter();
                sources
                    .zip(function.list(inputs))
                    .for_each(|(&at, &input)| add_use(input, at, true));
            }
        }
        Liveness { positions, ends }
    }

    pub fn is_live_after(&self, id: InstId, block: BlockId) -> bool {
        self.ends.get(id).is_some_and(|&end| end > self.positions[block])
    }
}

/// The 32-bit registers that are in use at the end of each block.
#[derive(Debug, PartialEq, Eq)]
pub struct Pressure(Table<BlockId, u32>);

impl Pressure {
    pub fn new(function: &Function, liveness: &Liveness) -> Pressure {
        let mut changes = vec![0i64; function.cfg().block_count() + 1];
        for (id, inst) in function.insts() {
            let start = liveness.positions[function.block_of(id)];
            let end = liveness.ends[id];
            if start < end {
                let registers = i64::from(cost::registers(function, inst));
                changes[start as usize] += registers;
                changes[end as usize] -= registers;
            }
        }
        for position in 1..changes.len() {
            changes[position] += changes[position - 1];
        }
        Pressure(
            liveness
                .positions
                .values()
                .iter()
                .map(|&position| changes[position as usize] as u32)
                .collect(),
        )
    }

    /// The most that are in use between any two instructions.
    pub fn peak(function: &Function, liveness: &Liveness) -> u32 {
        let at_ends = Pressure::new(function, liveness).0;
        let mut peak = 0;
        let mut last_used_in = function.inst_table(None);
        for block in function.blocks() {
            let mut live = at_ends[block];
            for id in function.insts_in(block).rev() {
                peak = peak.max(live);
                if matches!(function[id].op, Op::Phi(_)) {
                    break;
                }
                if liveness.is_live_after(id, block) || last_used_in[id] == Some(block) {
                    live -= cost::registers(function, &function[id]);
                }
                function.for_each_operand(function[id].op, |operand| {
                    if let Some(used) = operand.as_inst()
                        && !liveness.is_live_after(used, block)
                        && last_used_in[used].replace(block) != Some(block)
                    {
                        live += cost::registers(function, &function[used]);
                    }
                });
            }
        }
        peak
    }

    pub fn at_end(&self, block: BlockId) -> u32 {
        self.0[block]
    }

    /// What a loop carries round, its invariants included.
    pub fn around(&self, loops: &Loops, id: LoopId) -> u32 {
        loops[id].latches.iter().map(|&latch| self.0[latch]).max().unwrap_or(0)
    }
}
