//! Leaves SSA form and writes the text: names the registers, turns the remaining phi inputs into
//! `mov`s, and keeps only the branches and labels that the layout needs.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{Name, SymbolId};

use super::coalesce::Sharing;
use super::{Edge, Filler, Held, Kind, Label, Line, Machine, Move, Reg, indices};
use crate::text::Text;

type Moves = SmallVec<[Move; 4]>;

/// One step of the way out of a block.
enum Step {
    Moves(Moves),
    /// With a register, only if it has the given value.
    Branch(Option<(Reg, bool)>, Label),
    Place(Label),
}

pub(super) fn run<'a>(
    machine: &Machine,
    sharing: &Sharing,
    own_name: &'a Name,
    global: &dyn Fn(SymbolId) -> &'a Name,
    text: &mut Text,
) {
    let exits = Planner::new(machine, sharing).exits();
    let mut is_target = vec![false; machine.blocks.len() * 2];
    for step in exits.iter().flat_map(|(_, steps)| steps) {
        if let Step::Branch(_, label) = step {
            is_target[label.0 as usize] = true;
        }
    }
    let mut printer = Printer {
        machine,
        sharing,
        own_name,
        global,
        spellings: vec![0..0; machine.registers as usize],
        names: String::with_capacity(8 * machine.registers as usize) + Text::SLACK,
        counts: [0; 4],
        out: Text::default(),
    };
    printer
        .out
        .string
        .reserve(machine.text.len() + 7 * machine.holes.len() + 32 * machine.blocks.len());
    printer.out.origins.reserve(machine.lines.len());
    for (label, steps) in exits {
        if is_target[label.0 as usize] {
            printer.step(Step::Place(label));
        }
        let lines = &machine.lines[indices(&machine.block(label).lines)];
        lines.iter().filter(|line| line.kind != Kind::Dead).for_each(|line| printer.line(line));
        if machine.block(label).test.is_some() {
            printer.out.mark(machine.block(label).origin);
        }
        steps.into_iter().for_each(|step| printer.step(step));
    }
    for ((prefix, ty), count) in Reg::CLASSES.into_iter().zip(printer.counts) {
        if count > 0 {
            writeln!(text, "\t.reg .{ty} {prefix}<{}>;", count + 1);
        }
    }
    text.push("\n");
    text.append(printer.out);
}

struct Planner<'a> {
    machine: &'a Machine,
    sharing: &'a Sharing,
    /// Where control really goes: a block that would only jump is passed over.
    destination: Vec<Label>,
}

impl<'a> Planner<'a> {
    fn new(machine: &'a Machine, sharing: &'a Sharing) -> Planner<'a> {
        let destination = (0..machine.blocks.len() as u32).map(Label).collect();
        let mut planner = Planner { machine, sharing, destination };
        let mut is_settled = vec![false; machine.blocks.len()];
        for &label in machine.layout.iter().skip(1).rev() {
            if let Some(to) = planner.only_jumps(label)
                && (is_settled[to.0 as usize] || planner.only_jumps(to).is_none())
            {
                planner.destination[label.0 as usize] = planner.destination[to.0 as usize];
            }
            is_settled[label.0 as usize] = true;
        }
        planner
    }

    fn only_jumps(&self, label: Label) -> Option<Label> {
        let block = self.machine.block(label);
        let [edge] = &block.edges[..] else { return None };
        let lines = &self.machine.lines[indices(&block.lines)];
        let is_empty = lines.iter().all(|line| line.kind == Kind::Dead);
        (is_empty && self.follow(edge).0.is_empty()).then_some(edge.to)
    }

    fn follow(&self, edge: &Edge) -> (Moves, Label) {
        let moves = self.machine.copies[indices(&edge.copies)].iter().filter_map(|copy| {
            let to = self.sharing.leader(copy.to);
            let from = match copy.from {
                Held::Reg(from) => Held::Reg(self.sharing.leader(from)),
                constant => constant,
            };
            (from != Held::Reg(to)).then_some(Move { to, from })
        });
        (moves.collect(), self.destination[edge.to.0 as usize])
    }

    /// The blocks to print, each with its way out.
    fn exits(&self) -> Vec<(Label, Vec<Step>)> {
        let is_kept = |label: &Label| self.destination[label.0 as usize] == *label;
        let kept: Vec<_> = self.machine.layout.iter().copied().filter(is_kept).collect();
        let exit = |(index, &label)| (label, self.exit(label, kept.get(index + 1).copied()));
        kept.iter().enumerate().map(exit).collect()
    }

    fn exit(&self, label: Label, next: Option<Label>) -> Vec<Step> {
        let block = self.machine.block(label);
        let mut steps = Vec::with_capacity(4);
        let mut ways = block.edges.iter().map(|edge| self.follow(edge));
        let Some(mut last) = ways.next() else { return steps };
        if let (Some(test), Some(mut taken)) = (block.test, ways.next()) {
            let mut sense = false;
            let can_hoist = |moves: &Moves| {
                moves.iter().all(|copy| self.sharing.is_free_at_end(copy.to, label))
            };
            // The way to branch on is one that leaves no moves behind, and then not the next.
            let merit = |(moves, to): &(Moves, Label)| (can_hoist(moves), Some(*to) != next);
            if merit(&last) >= merit(&taken) {
                (last, taken, sense) = (taken, last, true);
            }
            if can_hoist(&taken.0) {
                steps.extend([Step::Moves(taken.0), Step::Branch(Some((test, sense)), taken.1)]);
            } else {
                let past = Label(label.0 + self.machine.blocks.len() as u32);
                steps.extend([Step::Branch(Some((test, !sense)), past), Step::Moves(taken.0)]);
                steps.extend([Step::Branch(None, taken.1), Step::Place(past)]);
            }
        }
        steps.push(Step::Moves(last.0));
        steps.extend((Some(last.1) != next).then_some(Step::Branch(None, last.1)));
        steps
    }
}

struct Printer<'a, 'name> {
    machine: &'a Machine,
    sharing: &'a Sharing,
    own_name: &'name Name,
    global: &'a dyn Fn(SymbolId) -> &'name Name,
    /// Where each register's name is in `names`; empty until it is first printed.
    spellings: Vec<Range<u32>>,
    /// It ends with [`Text::SLACK`].
    names: String,
    counts: [u32; 4],
    out: Text,
}

impl Printer<'_, '_> {
    fn line(&mut self, line: &Line) {
        let (machine, mut done) = (self.machine, line.text.start);
        self.out.mark(line.origin);
        self.out.push("\t");
        for hole in machine.holes_of(line) {
            self.out.push_start(&machine.text[done as usize..], (hole.at - done) as usize);
            done = hole.at;
            match hole.filler {
                Filler::Def(reg) | Filler::Use(reg) => self.register(reg),
                Filler::Global(symbol) => self.out.push_name((self.global)(symbol)),
                Filler::OwnName => self.out.push_name(self.own_name),
            }
        }
        self.out.push_start(&machine.text[done as usize..], (line.text.end - done) as usize);
        self.out.push("\n");
    }

    #[inline(always)]
    fn register(&mut self, reg: Reg) {
        if self.spellings[reg.index()].is_empty() {
            self.name(reg);
        }
        let spelling = indices(&self.spellings[reg.index()]);
        self.out.push_start(&self.names[spelling.start..], spelling.len());
    }

    /// Registers are numbered within their class, in order of appearance.
    fn name(&mut self, reg: Reg) {
        let (leader, names) = (self.sharing.leader(reg), &mut self.names);
        if self.spellings[leader.index()].is_empty() {
            self.counts[reg.class()] += 1;
            let start = names.len() - Text::SLACK.len();
            names.truncate(start);
            names.push_str(Reg::CLASSES[reg.class()].0);
            names.push_str(itoa::Buffer::new().format(self.counts[reg.class()]));
            self.spellings[leader.index()] = start as u32..names.len() as u32;
            names.push_str(Text::SLACK);
        }
        self.spellings[reg.index()] = self.spellings[leader.index()].clone();
    }

    fn step(&mut self, step: Step) {
        match step {
            Step::Moves(moves) => match moves[..] {
                [] => {}
                [Move { to, from }] => self.copy(to, from),
                _ => self.simultaneously(&moves),
            },
            Step::Place(label) => self.label("$L", label, ":\n"),
            Step::Branch(None, label) => self.label("\tbra.uni $L", label, ";\n"),
            Step::Branch(Some((test, sense)), label) => {
                self.out.push(if sense { "\t@" } else { "\t@!" });
                self.register(test);
                self.label(" bra $L", label, ";\n");
            }
        }
    }

    #[inline(always)]
    fn label(&mut self, before: &str, label: Label, after: &str) {
        self.out.push(before);
        self.out.push_number(label.0);
        self.out.push(after);
    }

    /// Phis read all their inputs before any is written, so a register that is both written and
    /// read by a later move is saved first.
    fn simultaneously(&mut self, moves: &[Move]) {
        let mut readers = FxHashMap::<Reg, u32>::default();
        for copy in moves {
            if let Held::Reg(from) = copy.from {
                *readers.entry(from).or_default() += 1;
            }
        }
        let mut waiting: FxHashMap<Reg, Held> = FxHashMap::default();
        let mut saved = FxHashMap::default();
        let mut ready: Vec<_> = Vec::new();
        for copy in moves.iter().rev() {
            match readers.contains_key(&copy.to) {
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
                let left = readers.entry(source).and_modify(|left| *left -= 1).or_default();
                if *left == 0 {
                    ready.extend(waiting.remove(&source).map(|from| Move { to: source, from }));
                }
            }
            let Some(&copy) = in_cycles.find(|copy| waiting.remove(&copy.to).is_some()) else {
                return;
            };
            let spare = copy.to.with_index(self.spellings.len());
            self.spellings.push(0..0);
            self.copy(spare, Held::Reg(copy.to));
            saved.insert(copy.to, spare);
            ready.push(copy);
        }
    }

    fn copy(&mut self, to: Reg, from: Held) {
        ["\tmov.", Reg::CLASSES[to.class()].1, " "].into_iter().for_each(|it| self.out.push(it));
        self.register(to);
        self.out.push(", ");
        match from {
            Held::Reg(from) => self.register(from),
            Held::Immediate(value) => self.out.push_number(value),
            Held::Limbs(_) => unreachable!("a wide phi has a register for each limb"),
        }
        self.out.push(";\n");
    }
}
