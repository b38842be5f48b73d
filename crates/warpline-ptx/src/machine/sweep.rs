//! Drops the instructions and phi inputs that nothing needs.
//!
//! One walk against the layout meets nearly every use before its definition. What it finds no use
//! for is only doubted, since a loop's phi may yet turn out to need it.

use super::{Held, Kind, Line, Machine, Move, Reg, indices};

pub(super) fn run(machine: &mut Machine) {
    let mut needs = Needs {
        machine,
        is_needed: vec![false; machine.registers as usize],
        doubted_lines: Vec::new(),
        doubted_copies: Vec::new(),
    };
    needs.walk_backwards();
    needs.settle_doubts();
    let mut dead = std::mem::take(&mut needs.doubted_lines);
    dead.retain(|&index| !needs.needs_result(&machine.lines[index]));
    let is_needed = needs.is_needed;
    for index in dead {
        machine.lines[index].kind = Kind::Dead;
    }
    let mut kept = Vec::with_capacity(machine.copies.len());
    for edge in machine.blocks.iter_mut().flat_map(|block| &mut block.edges) {
        let first = kept.len() as u32;
        let copies = &machine.copies[indices(&edge.copies)];
        kept.extend(copies.iter().filter(|copy| is_needed[copy.to.index()]));
        edge.copies = first..kept.len() as u32;
    }
    machine.copies = kept;
}

struct Needs<'a> {
    machine: &'a Machine,
    /// Whether each register reaches an effect or a branch.
    is_needed: Vec<bool>,
    doubted_lines: Vec<usize>,
    doubted_copies: Vec<Move>,
}

/// What gives a register its value.
enum Source {
    Line(usize),
    Input(Reg),
}

impl Needs<'_> {
    #[inline]
    fn needs_result(&self, line: &Line) -> bool {
        self.machine.results_of(line).any(|reg| self.is_needed[reg.index()])
    }

    fn walk_backwards(&mut self) {
        let machine = self.machine;
        for block in machine.layout.iter().rev().map(|&label| machine.block(label)) {
            block.test.into_iter().for_each(|test| self.is_needed[test.index()] = true);
            for edge in &block.edges {
                for &copy in &machine.copies[indices(&edge.copies)] {
                    match (self.is_needed[copy.to.index()], copy.from) {
                        (true, Held::Reg(from)) => self.is_needed[from.index()] = true,
                        (false, Held::Reg(_)) => self.doubted_copies.push(copy),
                        _ => {}
                    }
                }
            }
            for index in indices(&block.lines).rev() {
                let line = &machine.lines[index];
                if line.kind.is_pure() && !self.needs_result(line) {
                    self.doubted_lines.push(index);
                } else {
                    machine.operands_of(line).for_each(|reg| self.is_needed[reg.index()] = true);
                }
            }
        }
    }

    fn settle_doubts(&mut self) {
        const NONE: u32 = u32::MAX;
        let machine = self.machine;
        // For each register a list of its doubted sources, each with the place of the one before.
        let (mut latest, mut sources) = (vec![NONE; self.is_needed.len()], Vec::new());
        let mut pending = Vec::new();
        let mut doubt = |reg: Reg, source| {
            let before = std::mem::replace(&mut latest[reg.index()], sources.len() as u32);
            sources.push((source, before));
            pending.extend(self.is_needed[reg.index()].then_some(reg));
        };
        for copy in &self.doubted_copies {
            if let Held::Reg(from) = copy.from {
                doubt(copy.to, Source::Input(from));
            }
        }
        for &index in &self.doubted_lines {
            machine.results_of(&machine.lines[index]).for_each(|it| doubt(it, Source::Line(index)));
        }
        while let Some(reg) = pending.pop() {
            self.is_needed[reg.index()] = true;
            while let Some((source, before)) = sources.get(latest[reg.index()] as usize) {
                latest[reg.index()] = *before;
                match *source {
                    Source::Line(index) => {
                        pending.extend(machine.operands_of(&machine.lines[index]))
                    }
                    Source::Input(from) => pending.push(from),
                }
            }
        }
    }
}
