//! Leaves SSA form and writes the text: names the registers, and turns the remaining phi inputs
//! into `mov`s.

use rustc_hash::FxHashMap;
use warpline_ir::{Name, SymbolId};

use super::coalesce::Sharing;
use super::exits::{self, Step};
use super::page::{Page, Spelling};
use super::{Filler, Held, Kind, Label, Line, Machine, Move, Reg, indices};
use crate::text::{Marks, Slot, Text};

pub(super) fn run<'a>(
    machine: &Machine,
    sharing: &Sharing,
    own_name: &'a Name,
    global: &dyn Fn(SymbolId) -> &'a Name,
    text: &mut Text,
) {
    let plan = exits::plan(machine, sharing);
    let mut is_target = vec![false; machine.blocks.len() * 2];
    for step in &plan.steps {
        if let Step::Branch(_, label) = step {
            is_target[label.0 as usize] = true;
        }
    }
    let mut printer = Printer {
        machine,
        own_name,
        global,
        names: Names {
            sharing,
            spellings: vec![Spelling::default(); machine.registers as usize],
            next: Reg::CLASSES.map(|(prefix, _)| Spelling::first(prefix)),
            counts: [0; 4],
        },
        readers: Vec::new(),
        page: Page::with_room(
            machine.text.len() + 7 * machine.holes.len() + 32 * machine.blocks.len(),
        ),
        marks: Marks::with_capacity(machine.lines.len()),
    };
    for step in plan.steps {
        match step {
            Step::Block(label) => printer.block(label, is_target[label.0 as usize]),
            Step::Moves(moves) => match plan.moves[indices(&moves)] {
                [Move { to, from }] => printer.copy(to, from),
                ref several => printer.simultaneously(several),
            },
            Step::Place(label) => printer.label("$L", label, ":\n"),
            Step::Branch(None, label) => printer.label("\tbra.uni $L", label, ";\n"),
            Step::Branch(Some((test, sense)), label) => {
                printer.page.push(if sense { "\t@" } else { "\t@!" });
                printer.register(test);
                printer.label(" bra $L", label, ";\n");
            }
        }
    }
    for ((prefix, ty), count) in Reg::CLASSES.into_iter().zip(printer.names.counts) {
        if count > 0 {
            writeln!(text, "\t.reg .{ty} {prefix}<{}>;", count + 1);
        }
    }
    text.push("\n");
    text.append(printer.page.as_str(), printer.marks);
}

/// Numbers the registers within their class, in order of appearance.
struct Names<'a> {
    sharing: &'a Sharing,
    spellings: Vec<Spelling>,
    next: [Spelling; 4],
    counts: [u32; 4],
}

impl Names<'_> {
    #[inline(always)]
    fn of(&mut self, reg: Reg) -> Spelling {
        match self.spellings[reg.index()] {
            unnamed if unnamed.len() == 0 => self.give(reg),
            known => known,
        }
    }

    #[inline(always)]
    fn give(&mut self, reg: Reg) -> Spelling {
        let shared = &mut self.spellings[self.sharing.leader(reg).index()];
        if shared.len() == 0 {
            *shared = self.next[reg.class()];
            self.next[reg.class()].count_up();
            self.counts[reg.class()] += 1;
        }
        let spelling = *shared;
        self.spellings[reg.index()] = spelling;
        spelling
    }
}

struct Printer<'a, 'name> {
    machine: &'a Machine,
    own_name: &'name Name,
    global: &'a dyn Fn(SymbolId) -> &'name Name,
    names: Names<'a>,
    /// For each register, how many of the simultaneous moves at hand have yet to read it.
    readers: Vec<u32>,
    page: Page,
    marks: Marks,
}

impl Printer<'_, '_> {
    fn block(&mut self, label: Label, is_target: bool) {
        if is_target {
            self.label("$L", label, ":\n");
        }
        let block = self.machine.block(label);
        let lines = &self.machine.lines[indices(&block.lines)];
        lines.iter().filter(|line| line.kind != Kind::Dead).for_each(|line| self.line(line));
        if block.test.is_some() {
            self.marks.origin(self.page.len(), block.origin);
        }
    }

    #[inline(always)]
    fn line(&mut self, line: &Line) {
        let Printer { machine, names, marks, page, .. } = self;
        let (text, holes) = (machine.text.as_bytes(), machine.holes_of(line));
        page.write(line.text.len() + holes.len() * Spelling::SIZE + 2, |pen| {
            marks.origin(pen.at, line.origin);
            pen.push(b"\t");
            let mut done = line.text.start;
            for hole in holes {
                pen.push_start(&text[done as usize..], (hole.at - done) as usize);
                done = hole.at;
                let name = match hole.filler {
                    Filler::Def(reg) | Filler::Use(reg) => {
                        pen.spell(&names.of(reg));
                        continue;
                    }
                    Filler::Update(_) => continue,
                    Filler::Global(symbol) => (self.global)(symbol),
                    Filler::OwnName => self.own_name,
                };
                marks.slot(pen.at, Slot::Global(name.clone()));
            }
            pen.push_start(&text[done as usize..], (line.text.end - done) as usize);
            pen.push(b"\n");
        });
    }

    fn register(&mut self, reg: Reg) {
        self.page.write(Spelling::SIZE, |pen| pen.spell(&self.names.of(reg)));
    }

    #[inline(always)]
    fn label(&mut self, before: &str, label: Label, after: &str) {
        self.page.push(before);
        self.page.push(itoa::Buffer::new().format(label.0));
        self.page.push(after);
    }

    /// Phis read all their inputs before any is written, so a register that is both written and
    /// read by a later move is saved first.
    fn simultaneously(&mut self, moves: &[Move]) {
        self.readers.resize(self.machine.registers as usize, 0);
        for copy in moves {
            if let Held::Reg(from) = copy.from {
                self.readers[from.index()] += 1;
            }
        }
        let mut waiting: FxHashMap<Reg, Held> = FxHashMap::default();
        let mut saved = FxHashMap::default();
        let mut ready = Vec::with_capacity(moves.len());
        for copy in moves.iter().rev() {
            match self.readers[copy.to.index()] > 0 {
                true => drop(waiting.insert(copy.to, copy.from)),
                false => ready.push(*copy),
            }
        }
        let mut in_cycles = moves.iter();
        loop {
            while let Some(Move { to, from }) = ready.pop() {
                let Held::Reg(source) = from else {
                    self.copy(to, from);
                    continue;
                };
                self.copy(to, Held::Reg(saved.get(&source).copied().unwrap_or(source)));
                self.readers[source.index()] -= 1;
                if self.readers[source.index()] == 0 {
                    ready.extend(waiting.remove(&source).map(|from| Move { to: source, from }));
                }
            }
            let Some(&copy) = in_cycles.find(|copy| waiting.remove(&copy.to).is_some()) else {
                return;
            };
            let spare = copy.to.with_index(self.names.spellings.len());
            self.names.spellings.push(Spelling::default());
            self.copy(spare, Held::Reg(copy.to));
            saved.insert(copy.to, spare);
            ready.push(copy);
        }
    }

    fn copy(&mut self, to: Reg, from: Held) {
        ["\tmov.", Reg::CLASSES[to.class()].1, " "].into_iter().for_each(|it| self.page.push(it));
        self.register(to);
        self.page.push(", ");
        match from {
            Held::Reg(from) => self.register(from),
            Held::Immediate(value) => self.page.push(itoa::Buffer::new().format(value)),
            Held::Limbs(_) => unreachable!("a wide phi has a register for each limb"),
        }
        self.page.push(";\n");
    }
}
