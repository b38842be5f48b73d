//! A function as PTX instructions, still in SSA form.
//!
//! An instruction is its text, with holes where registers go. That is all it takes to drop the
//! instructions that selection folded into others, and to give a phi and its inputs one register.
//! Nothing here knows what an instruction does.
//!
//! Inline assembly may read and write one register. That register is defined by a copy just before
//! it, a [`Tie`], which is dropped if the two can share a register.

mod coalesce;
mod exits;
mod liveness;
mod operand;
mod page;
mod print;
mod sweep;

use std::fmt::{self, Write};
use std::ops::Range;

pub(crate) use operand::{
    Address, Arg, Base, Braces, Def, FloatArg, Held, Joined, Operands, Reg, Scalar,
};
use warpline_ir::{Name, Origin, SymbolId};

use crate::text::Text;

#[derive(Default)]
pub(crate) struct Machine {
    text: String,
    holes: Vec<Hole>,
    lines: Vec<Line>,
    copies: Vec<Move>,
    ties: Vec<Tie>,
    blocks: Vec<Block>,
    /// The blocks as they were started, which is how they are printed.
    layout: Vec<Label>,
    registers: u32,
    /// The IR instruction that the lines now being added are for.
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub(crate) u32);

#[derive(Clone, Copy)]
struct Hole {
    at: u32,
    filler: Filler,
}

#[derive(Clone, Copy)]
enum Filler {
    Def(Reg),
    Use(Reg),
    /// The line reads and writes a tied register. Nothing is printed here.
    Update(Reg),
    Global(SymbolId),
    OwnName,
}

struct Line {
    text: Range<u32>,
    holes: Range<u32>,
    kind: Kind,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Needed only for its results.
    Pure,
    Effect,
    /// Several instructions, which may write a result before they have read all operands.
    Opaque {
        is_pure: bool,
    },
    Dead,
}

impl Kind {
    fn is_pure(self) -> bool {
        matches!(self, Kind::Pure | Kind::Opaque { is_pure: true })
    }
}

/// One input of a phi.
#[derive(Clone, Copy)]
struct Move {
    to: Reg,
    from: Held,
}

/// A line that copies a value into the register in which it is about to be updated.
#[derive(Clone, Copy)]
struct Tie {
    line: usize,
    to: Reg,
    from: Reg,
}

#[derive(Default)]
struct Block {
    lines: Range<u32>,
    test: Option<Reg>,
    /// Of the test.
    origin: Origin,
    /// With a test, the first is taken if it holds.
    edges: smallvec::SmallVec<[Edge; 2]>,
}

/// A way to a block, and the values that its phis take on that way.
#[derive(Clone)]
pub(crate) struct Edge {
    to: Label,
    copies: Range<u32>,
}

impl Machine {
    pub(crate) fn with_capacity(lines: usize) -> Machine {
        Machine {
            text: String::with_capacity(lines * 24),
            holes: Vec::with_capacity(lines * 3),
            lines: Vec::with_capacity(lines),
            ..Machine::default()
        }
    }

    /// Copies for phis included.
    pub(crate) fn line_count(&self) -> usize {
        self.lines.len() + self.copies.len()
    }

    /// A new register that holds `bits` bits, at most 64.
    pub(crate) fn register(&mut self, bits: u16) -> Scalar {
        self.registers += 1;
        Scalar { bits, held: Held::Reg(Reg::new(self.registers - 1, bits)) }
    }

    pub(crate) fn label(&mut self) -> Label {
        self.blocks.push(Block::default());
        Label(self.blocks.len() as u32 - 1)
    }

    pub(crate) fn start(&mut self, label: Label) {
        let next = self.lines.len() as u32;
        self.blocks[label.0 as usize].lines = next..next;
        self.layout.push(label);
    }

    fn current(&mut self) -> &mut Block {
        let label = self.layout.last().expect("a block has been started");
        &mut self.blocks[label.0 as usize]
    }

    /// `phis` pairs each register of a phi in `to` with its value.
    pub(crate) fn edge(&mut self, to: Label, phis: &[(Scalar, Scalar)]) -> Edge {
        let first = self.copies.len() as u32;
        self.copies.extend(phis.iter().map(|(to, from)| Move { to: to.reg(), from: from.held }));
        Edge { to, copies: first..self.copies.len() as u32 }
    }

    pub(crate) fn jump(&mut self, edge: Edge) {
        self.current().edges.push(edge);
    }

    pub(crate) fn branch(&mut self, test: Reg, if_true: Edge, if_false: Edge) {
        let (origin, block) = (self.origin, self.current());
        (block.test, block.origin) = (Some(test), origin);
        block.edges.extend([if_true, if_false]);
    }

    /// Gives `to` its value, for a later line to [update](Self::update).
    pub(crate) fn tie(&mut self, to: Scalar, from: Scalar) {
        if let Held::Reg(from) = from.held {
            self.ties.push(Tie { line: self.lines.len(), to: to.reg(), from });
        }
        self.line(Kind::Pure, |line| {
            write!(line, "mov.{}", Reg::CLASSES[to.reg().class()].1);
            Operands::write(&(&Def(to), (&from, ())), line, " ");
        });
    }

    /// Notes that the line being written reads and writes `tied`, whether it names it or not.
    pub(crate) fn update(&mut self, tied: Scalar) {
        self.hole(Filler::Update(tied.reg()));
    }

    /// A line of any shape.
    #[inline]
    pub(crate) fn line(&mut self, kind: Kind, write: impl FnOnce(&mut Machine)) {
        let (text, holes) = (self.text.len() as u32, self.holes.len() as u32);
        write(self);
        self.end_line(kind, text, holes);
    }

    fn end_line(&mut self, kind: Kind, text: u32, holes: u32) {
        let (text, holes) = (text..self.text.len() as u32, holes..self.holes.len() as u32);
        self.lines.push(Line { text, holes, kind, origin: self.origin });
        self.current().lines.end += 1;
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Lets `write!` be used without a result to discard.
    pub(crate) fn write_fmt(&mut self, arguments: fmt::Arguments) {
        self.text.write_fmt(arguments).expect("a string takes any text");
    }

    #[inline]
    fn hole(&mut self, filler: Filler) {
        self.holes.push(Hole { at: self.text.len() as u32, filler });
    }

    fn holes_of(&self, line: &Line) -> &[Hole] {
        &self.holes[indices(&line.holes)]
    }

    #[inline]
    fn results_of(&self, line: &Line) -> impl Iterator<Item = Reg> {
        self.holes_of(line).iter().filter_map(|hole| match hole.filler {
            Filler::Def(reg) | Filler::Update(reg) => Some(reg),
            _ => None,
        })
    }

    #[inline]
    fn operands_of(&self, line: &Line) -> impl Iterator<Item = Reg> {
        self.holes_of(line).iter().filter_map(|hole| match hole.filler {
            Filler::Use(reg) | Filler::Update(reg) => Some(reg),
            _ => None,
        })
    }

    fn block(&self, label: Label) -> &Block {
        &self.blocks[label.0 as usize]
    }

    /// Writes the declarations of the registers, and the instructions.
    pub(crate) fn finish<'a>(
        mut self,
        own_name: &'a Name,
        global: impl Fn(SymbolId) -> &'a Name,
        out: &mut Text,
    ) {
        sweep::run(&mut self);
        self.ties.retain(|tie| self.lines[tie.line].kind != Kind::Dead);
        let sharing = coalesce::run(&self);
        for tie in self.ties.iter().filter(|tie| sharing.leader(tie.to) == sharing.leader(tie.from))
        {
            self.lines[tie.line].kind = Kind::Dead;
        }
        print::run(&self, &sharing, own_name, &global, out);
    }
}

fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
