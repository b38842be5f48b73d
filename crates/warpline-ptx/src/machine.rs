//! A function as PTX instructions, still in SSA form.
//!
//! An instruction is its text, with its registers and symbols listed apart. That is all it takes to
//! drop the instructions that selection folded into others, and to give a phi and its inputs one
//! register. Nothing here knows what an instruction does.
//!
//! Inline assembly may read and write one register. That register is defined by a copy just before
//! it, a [`Tie`], which is dropped if the two can share a register.

mod coalesce;
mod exits;
mod liveness;
mod operand;
mod print;
mod sweep;

use std::fmt::{self, Write};
use std::ops::Range;

pub(crate) use operand::{Address, Arg, Base, Braces, Def, FloatArg, Joined, Reg, Scalar, Storage};
use warpline_ir::{Name, Origin, SymbolId};

use crate::text::Text;

#[derive(Default)]
pub(crate) struct MachineFunction {
    text: String,
    operands: Vec<Operand>,
    insts: Vec<MachineInst>,
    copies: Vec<Move>,
    ties: Vec<Tie>,
    blocks: Vec<Block>,
    /// The blocks as they were started, which is how they are printed.
    layout: Vec<Label>,
    registers: u32,
    /// The IR instruction that the instructions now being added are for.
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub(crate) u32);

/// A register or a symbol, and the offset in the text at which its name goes.
#[derive(Clone, Copy)]
struct Operand {
    at: u32,
    kind: OperandKind,
}

#[derive(Clone, Copy)]
enum OperandKind {
    Def(Reg),
    Use(Reg),
    /// The instruction reads and writes a tied register. Nothing is printed here.
    Update(Reg),
    Global(SymbolId),
    OwnName,
}

struct MachineInst {
    text: Range<u32>,
    operands: Range<u32>,
    kind: InstKind,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InstKind {
    /// Needed only for its results.
    Pure,
    Effect,
    /// Several instructions, which may write a result before they have read all operands.
    Opaque {
        is_pure: bool,
    },
    Dead,
}

impl InstKind {
    fn is_pure(self) -> bool {
        matches!(self, InstKind::Pure | InstKind::Opaque { is_pure: true })
    }
}

/// One input of a phi.
#[derive(Clone, Copy)]
struct Move {
    to: Reg,
    from: Storage,
}

/// An instruction that copies a value into the register in which it is about to be updated.
#[derive(Clone, Copy)]
struct Tie {
    inst: usize,
    to: Reg,
    from: Reg,
}

#[derive(Default)]
struct Block {
    insts: Range<u32>,
    test: Option<Reg>,
    /// The origin of the conditional branch.
    origin: Origin,
    /// With a test, the first is taken if it holds.
    edges: smallvec::SmallVec<[Edge; 2]>,
}

/// A control-flow edge, and the values that the phis of its target take along it.
#[derive(Clone)]
pub(crate) struct Edge {
    to: Label,
    copies: Range<u32>,
}

impl MachineFunction {
    pub(crate) fn with_capacity(insts: usize) -> MachineFunction {
        MachineFunction {
            text: String::with_capacity(insts * 24),
            operands: Vec::with_capacity(insts * 3),
            insts: Vec::with_capacity(insts),
            ..MachineFunction::default()
        }
    }

    /// The number of instructions, with the copies for phis.
    pub(crate) fn inst_count(&self) -> usize {
        self.insts.len() + self.copies.len()
    }

    /// A new register that holds `bits` bits, at most 64.
    pub(crate) fn register(&mut self, bits: u16) -> Scalar {
        self.registers += 1;
        Scalar { bits, storage: Storage::Reg(Reg::new(self.registers - 1, bits)) }
    }

    pub(crate) fn label(&mut self) -> Label {
        self.blocks.push(Block::default());
        Label(self.blocks.len() as u32 - 1)
    }

    pub(crate) fn start(&mut self, label: Label) {
        let next = self.insts.len() as u32;
        self.blocks[label.0 as usize].insts = next..next;
        self.layout.push(label);
    }

    fn current(&mut self) -> &mut Block {
        let label = self.layout.last().expect("a block has been started");
        &mut self.blocks[label.0 as usize]
    }

    /// `phis` pairs each register of a phi in `to` with its value.
    pub(crate) fn edge(&mut self, to: Label, phis: &[(Scalar, Scalar)]) -> Edge {
        let first = self.copies.len() as u32;
        self.copies.extend(phis.iter().map(|(to, from)| Move { to: to.reg(), from: from.storage }));
        Edge { to, copies: first..self.copies.len() as u32 }
    }

    pub(crate) fn jump(&mut self, edge: Edge) {
        self.current().edges.push(edge);
    }

    pub(crate) fn branch(&mut self, test: Reg, if_true: Edge, if_false: Edge) {
        let origin = self.origin;
        let block = self.current();
        block.test = Some(test);
        block.origin = origin;
        block.edges.extend([if_true, if_false]);
    }

    /// Gives `to` its value, for a later instruction to [update](Self::update).
    pub(crate) fn tie(&mut self, to: Scalar, from: Scalar) {
        if let Storage::Reg(from) = from.storage {
            self.ties.push(Tie { inst: self.insts.len(), to: to.reg(), from });
        }
        let (_, ty) = Reg::CLASSES[to.reg().class()];
        self.add(InstKind::Pure, format_args!("mov.{ty}"), &[&Def(to), &from]);
    }

    /// Notes that the current instruction reads and writes `tied`, whether it names it or not.
    pub(crate) fn update(&mut self, tied: Scalar) {
        self.push_operand(OperandKind::Update(tied.reg()));
    }

    /// Adds `opcode a, b, ..;`.
    pub(crate) fn add(&mut self, kind: InstKind, opcode: impl Arg, operands: &[&dyn Arg]) {
        self.add_with(kind, |out| {
            opcode.write(out);
            for (index, operand) in operands.iter().enumerate() {
                if index == 0 {
                    out.push(" ");
                } else {
                    out.push(", ");
                }
                operand.write(out);
            }
            out.push(";");
        });
    }

    /// Adds an instruction of any shape, whose text `write` gives.
    pub(crate) fn add_with(&mut self, kind: InstKind, write: impl FnOnce(&mut MachineFunction)) {
        let text_start = self.text.len() as u32;
        let operands_start = self.operands.len() as u32;
        write(self);
        self.insts.push(MachineInst {
            text: text_start..self.text.len() as u32,
            operands: operands_start..self.operands.len() as u32,
            kind,
            origin: self.origin,
        });
        self.current().insts.end += 1;
    }

    pub(crate) fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Lets `write!` be used without a result to discard.
    pub(crate) fn write_fmt(&mut self, arguments: fmt::Arguments) {
        self.text.write_fmt(arguments).expect("a string takes any text");
    }

    #[inline]
    fn push_operand(&mut self, kind: OperandKind) {
        self.operands.push(Operand { at: self.text.len() as u32, kind });
    }

    fn operands_of(&self, inst: &MachineInst) -> &[Operand] {
        &self.operands[indices(&inst.operands)]
    }

    #[inline]
    fn defs_of(&self, inst: &MachineInst) -> impl Iterator<Item = Reg> {
        self.operands_of(inst).iter().filter_map(|operand| match operand.kind {
            OperandKind::Def(reg) | OperandKind::Update(reg) => Some(reg),
            _ => None,
        })
    }

    #[inline]
    fn uses_of(&self, inst: &MachineInst) -> impl Iterator<Item = Reg> {
        self.operands_of(inst).iter().filter_map(|operand| match operand.kind {
            OperandKind::Use(reg) | OperandKind::Update(reg) => Some(reg),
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
        self.ties.retain(|tie| self.insts[tie.inst].kind != InstKind::Dead);
        let coalescing = coalesce::run(&self);
        for tie in &self.ties {
            if coalescing.leader(tie.to) == coalescing.leader(tie.from) {
                self.insts[tie.inst].kind = InstKind::Dead;
            }
        }
        print::run(&self, &coalescing, own_name, &global, out);
    }
}

fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
