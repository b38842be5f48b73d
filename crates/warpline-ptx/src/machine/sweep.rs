//! Drops the instructions and phi inputs that nothing needs.

use super::{Filler, Held, Kind, Machine, Move, indices};

const NONE: u32 = u32::MAX;

pub(super) fn run(machine: &mut Machine) {
    let needed = needed_registers(machine);
    for index in 0..machine.lines.len() {
        let line = &machine.lines[index];
        let is_needed = machine.holes_of(line).iter().any(|hole| match hole.filler {
            Filler::Def(reg) => needed[reg.index()],
            _ => false,
        });
        if line.kind.is_pure() && !is_needed {
            machine.lines[index].kind = Kind::Dead;
        }
    }
    let mut kept = Vec::with_capacity(machine.copies.len());
    for edge in machine.blocks.iter_mut().flat_map(|block| &mut block.edges) {
        let first = kept.len() as u32;
        let copies = &machine.copies[indices(&edge.copies)];
        kept.extend(copies.iter().filter(|copy| needed[copy.to.index()]));
        edge.copies = first..kept.len() as u32;
    }
    machine.copies = kept;
}

/// The registers that reach an effect or a branch.
fn needed_registers(machine: &Machine) -> Vec<bool> {
    let count = machine.registers as usize;
    let uses = |line| {
        machine.holes_of(line).iter().filter_map(|hole| match hole.filler {
            Filler::Use(reg) => Some(reg),
            _ => None,
        })
    };
    let mut pending: Vec<_> = machine.blocks.iter().filter_map(|block| block.test).collect();
    let mut defined_by = vec![NONE; count];
    for (index, line) in machine.lines.iter().enumerate() {
        if !line.kind.is_pure() {
            pending.extend(uses(line));
            continue;
        }
        for hole in machine.holes_of(line) {
            if let Filler::Def(reg) = hole.filler {
                defined_by[reg.index()] = index as u32;
            }
        }
    }
    let mut inputs: Vec<Move> = machine.copies.clone();
    inputs.sort_unstable_by_key(|copy| copy.to.index());

    let mut needed = vec![false; count];
    while let Some(reg) = pending.pop() {
        if std::mem::replace(&mut needed[reg.index()], true) {
            continue;
        }
        if let Some(line) = machine.lines.get(defined_by[reg.index()] as usize) {
            pending.extend(uses(line));
            continue;
        }
        let first = inputs.partition_point(|copy| copy.to.index() < reg.index());
        for copy in inputs[first..].iter().take_while(|copy| copy.to == reg) {
            if let Held::Reg(input) = copy.from {
                pending.push(input);
            }
        }
    }
    needed
}
