//! Dead code elimination: drops the instructions and phi inputs that nothing needs.
//!
//! One backward pass over the layout meets nearly every use before its definition. A definition
//! with no use so far is deferred, since a loop's phi may yet need it, and a worklist settles
//! those.

use super::{InstKind, MachineFunction, MachineInst, Reg, Storage, indices};

pub(super) fn run(machine: &mut MachineFunction) {
    let mut marker = Marker {
        machine,
        is_live: vec![false; machine.registers as usize],
        deferred_insts: Vec::new(),
        deferred_copies: Vec::new(),
    };
    marker.mark_backwards();
    marker.mark_deferred();

    let mut dead = std::mem::take(&mut marker.deferred_insts);
    dead.retain(|&index| !marker.has_live_def(&machine.insts[index]));
    let is_live = marker.is_live;
    for index in dead {
        machine.insts[index].kind = InstKind::Dead;
    }
    remove_dead_copies(machine, &is_live);
}

fn remove_dead_copies(machine: &mut MachineFunction, is_live: &[bool]) {
    let mut kept = Vec::with_capacity(machine.copies.len());
    for edge in machine.blocks.iter_mut().flat_map(|block| &mut block.edges) {
        let first = kept.len() as u32;
        let copies = &machine.copies[indices(&edge.copies)];
        kept.extend(copies.iter().filter(|copy| is_live[copy.to.index()]));
        edge.copies = first..kept.len() as u32;
    }
    machine.copies = kept;
}

struct Marker<'a> {
    machine: &'a MachineFunction,
    /// Whether each register reaches an effect or a branch.
    is_live: Vec<bool>,
    deferred_insts: Vec<usize>,
    /// The target and the source of each.
    deferred_copies: Vec<(Reg, Reg)>,
}

impl Marker<'_> {
    fn has_live_def(&self, inst: &MachineInst) -> bool {
        self.machine.defs_of(inst).any(|reg| self.is_live[reg.index()])
    }

    fn mark_backwards(&mut self) {
        let machine = self.machine;
        for block in machine.layout.iter().rev().map(|&label| machine.block(label)) {
            if let Some(test) = block.test {
                self.is_live[test.index()] = true;
            }
            for edge in &block.edges {
                for copy in &machine.copies[indices(&edge.copies)] {
                    let Storage::Reg(from) = copy.from else { continue };
                    if self.is_live[copy.to.index()] {
                        self.is_live[from.index()] = true;
                    } else {
                        self.deferred_copies.push((copy.to, from));
                    }
                }
            }
            for index in indices(&block.insts).rev() {
                let inst = &machine.insts[index];
                if inst.kind.is_pure() && !self.has_live_def(inst) {
                    self.deferred_insts.push(index);
                    continue;
                }
                for reg in machine.uses_of(inst) {
                    self.is_live[reg.index()] = true;
                }
            }
        }
    }

    fn mark_deferred(&mut self) {
        let machine = self.machine;
        let mut definitions = Definitions::new(self.is_live.len());
        let mut worklist = Vec::new();
        let mut add = |reg: Reg, definition| {
            definitions.push(reg, definition);
            if self.is_live[reg.index()] {
                worklist.push(reg);
            }
        };
        for &(to, from) in &self.deferred_copies {
            add(to, Definition::Copy(from));
        }
        for &index in &self.deferred_insts {
            for reg in machine.defs_of(&machine.insts[index]) {
                add(reg, Definition::Inst(index));
            }
        }

        while let Some(reg) = worklist.pop() {
            self.is_live[reg.index()] = true;
            while let Some(definition) = definitions.pop(reg) {
                match definition {
                    Definition::Inst(index) => {
                        worklist.extend(machine.uses_of(&machine.insts[index]))
                    }
                    Definition::Copy(from) => worklist.push(from),
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Definition {
    Inst(usize),
    Copy(Reg),
}

/// For each register, a linked list of its deferred definitions.
struct Definitions {
    heads: Vec<u32>,
    /// Each with the index of the next in its list.
    nodes: Vec<(Definition, u32)>,
}

impl Definitions {
    const END: u32 = u32::MAX;

    fn new(registers: usize) -> Definitions {
        Definitions { heads: vec![Self::END; registers], nodes: Vec::new() }
    }

    fn push(&mut self, reg: Reg, definition: Definition) {
        self.nodes.push((definition, self.heads[reg.index()]));
        self.heads[reg.index()] = self.nodes.len() as u32 - 1;
    }

    fn pop(&mut self, reg: Reg) -> Option<Definition> {
        let &(definition, next) = self.nodes.get(self.heads[reg.index()] as usize)?;
        self.heads[reg.index()] = next;
        Some(definition)
    }
}
