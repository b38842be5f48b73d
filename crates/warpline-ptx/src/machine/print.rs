//! Leaves SSA form and writes the text: names the registers, and turns the remaining phi inputs
//! into `mov`s.

use rustc_hash::FxHashMap;
use warpline_ir::{Name, SymbolId};

use super::coalesce::Coalescing;
use super::exits::{self, Plan, Step};
use super::{
    InstKind, Label, MachineFunction, MachineInst, Move, OperandKind, Reg, Storage, indices,
};
use crate::text::Text;

pub(super) fn run<'a>(
    machine: &MachineFunction,
    coalescing: &Coalescing,
    own_name: &'a Name,
    global: &dyn Fn(SymbolId) -> &'a Name,
    out: &mut Text,
) {
    let mut printer = Printer {
        machine,
        coalescing,
        own_name,
        global,
        numbers: vec![0; machine.registers as usize],
        counts: [0; 4],
        readers: Vec::new(),
        body: Text::default(),
    };
    printer
        .body
        .string
        .reserve(machine.text.len() + 7 * machine.operands.len() + 32 * machine.blocks.len());
    printer.body.origins.reserve(machine.insts.len());
    printer.print(&exits::plan(machine, coalescing));

    for ((prefix, ty), count) in Reg::CLASSES.into_iter().zip(printer.counts) {
        if count > 0 {
            writeln!(out, "\t.reg .{ty} {prefix}<{}>;", count + 1);
        }
    }
    out.push("\n");
    out.append(printer.body);
}

struct Printer<'a, 'name> {
    machine: &'a MachineFunction,
    coalescing: &'a Coalescing,
    own_name: &'name Name,
    global: &'a dyn Fn(SymbolId) -> &'name Name,
    /// Each register's number within its class, in order of appearance; 0 until it appears.
    numbers: Vec<u32>,
    /// How many registers of each class have a number.
    counts: [u32; 4],
    /// For each register, how many moves of the current parallel copy have yet to read it.
    readers: Vec<u32>,
    body: Text,
}

impl Printer<'_, '_> {
    fn print(&mut self, plan: &Plan) {
        // Each block's exit may have a label of its own.
        let mut is_target = vec![false; self.machine.blocks.len() * 2];
        for step in &plan.steps {
            if let Step::Branch(_, label) = step {
                is_target[label.0 as usize] = true;
            }
        }
        for step in &plan.steps {
            match *step {
                Step::Block(label) => {
                    if is_target[label.0 as usize] {
                        self.label(label);
                    }
                    self.block(label);
                }
                Step::Moves(ref moves) => self.parallel_copy(&plan.moves[indices(moves)]),
                Step::Label(label) => self.label(label),
                Step::Branch(condition, label) => self.branch(condition, label),
            }
        }
    }

    fn label(&mut self, label: Label) {
        writeln!(self.body, "$L{}:", label.0);
    }

    fn branch(&mut self, condition: Option<(Reg, bool)>, target: Label) {
        if let Some((test, sense)) = condition {
            self.body.push(if sense { "\t@" } else { "\t@!" });
            self.register(test);
            self.body.push(" bra $L");
        } else {
            self.body.push("\tbra.uni $L");
        }
        self.body.push_number(target.0);
        self.body.push(";\n");
    }

    fn block(&mut self, label: Label) {
        let block = self.machine.block(label);
        for inst in &self.machine.insts[indices(&block.insts)] {
            if inst.kind != InstKind::Dead {
                self.inst(inst);
            }
        }
        if block.test.is_some() {
            self.body.set_origin(block.origin);
        }
    }

    fn inst(&mut self, inst: &MachineInst) {
        let text = &self.machine.text;
        self.body.set_origin(inst.origin);
        self.body.push("\t");
        let mut done = inst.text.start as usize;
        for operand in self.machine.operands_of(inst) {
            self.body.push(&text[done..operand.at as usize]);
            done = operand.at as usize;
            match operand.kind {
                OperandKind::Def(reg) | OperandKind::Use(reg) => self.register(reg),
                OperandKind::Update(_) => {}
                OperandKind::Global(symbol) => self.body.push_name((self.global)(symbol)),
                OperandKind::OwnName => self.body.push_name(self.own_name),
            }
        }
        self.body.push(&text[done..inst.text.end as usize]);
        self.body.push("\n");
    }

    fn register(&mut self, reg: Reg) {
        let number = &mut self.numbers[self.coalescing.leader(reg).index()];
        if *number == 0 {
            self.counts[reg.class()] += 1;
            *number = self.counts[reg.class()];
        }
        let (prefix, _) = Reg::CLASSES[reg.class()];
        self.body.push(prefix);
        self.body.push_number(*number);
    }

    /// Phis read all their inputs before any is written, so a register that is both written and
    /// read by a later move is saved first.
    fn parallel_copy(&mut self, moves: &[Move]) {
        if let [Move { to, from }] = *moves {
            return self.copy(to, from);
        }
        self.readers.resize(self.machine.registers as usize, 0);
        for copy in moves {
            if let Storage::Reg(from) = copy.from {
                self.readers[from.index()] += 1;
            }
        }
        let mut waiting: FxHashMap<Reg, Storage> = FxHashMap::default();
        let mut saved = FxHashMap::default();
        let mut ready = Vec::with_capacity(moves.len());
        for copy in moves.iter().rev() {
            if self.readers[copy.to.index()] > 0 {
                waiting.insert(copy.to, copy.from);
            } else {
                ready.push(*copy);
            }
        }
        let mut in_cycles = moves.iter();
        loop {
            while let Some(Move { to, from }) = ready.pop() {
                let Storage::Reg(source) = from else {
                    self.copy(to, from);
                    continue;
                };
                self.copy(to, Storage::Reg(saved.get(&source).copied().unwrap_or(source)));
                self.readers[source.index()] -= 1;
                if self.readers[source.index()] == 0
                    && let Some(from) = waiting.remove(&source)
                {
                    ready.push(Move { to: source, from });
                }
            }
            // All moves that still wait are in cycles. Break one with a spare register.
            let Some(&copy) = in_cycles.find(|copy| waiting.remove(&copy.to).is_some()) else {
                return;
            };
            let spare = copy.to.with_index(self.numbers.len());
            self.numbers.push(0);
            self.copy(spare, Storage::Reg(copy.to));
            saved.insert(copy.to, spare);
            ready.push(copy);
        }
    }

    fn copy(&mut self, to: Reg, from: Storage) {
        let (_, ty) = Reg::CLASSES[to.class()];
        self.body.push("\tmov.");
        self.body.push(ty);
        self.body.push(" ");
        self.register(to);
        self.body.push(", ");
        match from {
            Storage::Reg(from) => self.register(from),
            Storage::Immediate(value) => self.body.push_number(value),
            Storage::Limbs(_) => unreachable!("a wide phi has a register for each limb"),
        }
        self.body.push(";\n");
    }
}
