//! Instruction selection: one sweep over a function, in the order in which it will be printed.
//!
//! Each instruction is computed where it stands. A later one may look through it and use its
//! operands directly, as an add does to make a `mad`; what that leaves unused is deleted
//! afterwards.

mod addresses;
mod arithmetic;
mod asm;
mod atomics;
mod calls;
mod casts;
mod control;
mod halves;
mod intrinsics;
mod limits;
mod memory;
mod named;
mod nvvm;
mod params;
mod signs;
mod values;
mod vectors;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use warpline_ir::{
    Align, BinOp, BlockId, ConstId, Function, Header, Inst, InstId, Op, Origin, Table, Type,
};
use warpline_opt::Analyses;
use warpline_opt::analysis::{Loops, Uses};

use self::arithmetic::Factor;
use crate::alignment::Demands;
use crate::expand::{Builder, FloatOp, Scalars, op};
use crate::machine::{Joined, Label, MachineFunction, Reg, Scalar};
use crate::text::Text;
use crate::{Code, Requirement, Target, abi};

/// Why a function cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmitError {
    pub message: String,
    /// The instruction at fault, unless it is the function as a whole.
    pub origin: Option<Origin>,
}

/// Compiles one function to PTX.
pub fn emit(
    function: &Function,
    analyses: &dyn Analyses,
    target: Target,
) -> Result<Code, EmitError> {
    let header = &*function.header;
    check_signature(header).map_err(EmitError::in_function)?;
    let mut selector = Selector::new(function, analyses, target);
    selector.run()?;
    let Selector { mut builder, frame, demands, .. } = selector;

    let mut text = Text::default();
    abi::write_signature(&mut text, header, &function.types);
    if header.is_kernel {
        abi::write_launch_bounds(&mut text, header, &mut builder);
    }
    if let Some(message) = builder.error {
        return Err(EmitError::in_function(message));
    }
    text.push(crate::code::BODY_OPENING);
    for (index, (size, align)) in frame.into_iter().enumerate() {
        writeln!(text, "\t.local .align {} .b8 $frame{index}[{}];", align.bytes(), size.max(1));
    }
    builder.machine.finish(&header.name, |symbol| &function.symbols[symbol].name, &mut text);
    text.push("}\n");
    text.set_owner(&header.name);

    let demands = demands.on_variables(function);
    Ok(Code { text, version: builder.version, has_samplers: builder.has_samplers, demands })
}

fn check_signature(header: &Header) -> Result<(), String> {
    if header.is_kernel && header.signature.result.ty != Type::Void {
        return Err(format!("the kernel `@{}` must return `void`", header.name));
    }
    if header.is_kernel && header.signature.variadic {
        return Err(format!("the kernel `@{}` cannot be variadic", header.name));
    }
    Ok(())
}

impl EmitError {
    fn in_function(message: String) -> EmitError {
        EmitError { message, origin: None }
    }

    fn at(inst: &Inst, message: String) -> EmitError {
        let is_param = matches!(inst.op, Op::Param(_));
        EmitError { message, origin: (!is_param).then_some(inst.origin) }
    }
}

struct Selector<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    uses: &'a Uses,
    loops: &'a Loops,
    demands: Demands,
    builder: Builder,
    labels: Table<BlockId, Label>,
    /// The registers and constants that values are made of.
    parts: Vec<Scalar>,
    parts_of: Table<InstId, Range<u32>>,
    /// The constants that take instructions to make.
    addresses: FxHashMap<ConstId, Scalar>,
    /// The 64-bit products that this block has computed for sums.
    wide_products: FxHashMap<[Factor; 2], Scalar>,
    /// The words that this block has packed, with their lanes.
    packed_words: FxHashMap<Reg, Scalars>,
    /// For the intrinsics met so far, the template that their name chooses and what it needs.
    templates: FxHashMap<Box<str>, Option<(Rc<str>, Requirement)>>,
    /// For an aggregate with leaves of different types, how many parts come before each.
    leaf_starts: FxHashMap<Type, Vec<u32>>,
    /// The size and alignment of each variable in local memory.
    frame: Vec<(u64, Align)>,
    /// Which of them an alloca, or the copy of a parameter, is.
    frame_slots: FxHashMap<InstId, u32>,
    /// The caller lays out the parameters. If an access claims more alignment than one has, this
    /// is what it has, and whatever may read it in place does so in smaller pieces.
    max_param_align: Option<Align>,
    /// Whether the function's own instructions allocate local memory.
    has_stack: OnceCell<bool>,
    /// Tells apart the prototypes and the inline assembly of this function.
    serial: u32,
}

impl<'a> Selector<'a> {
    fn new(function: &'a Function, analyses: &'a dyn Analyses, target: Target) -> Selector<'a> {
        let mut machine = MachineFunction::with_capacity(function.inst_count() * 5 / 4 + 16);
        Selector {
            function,
            analyses,
            uses: analyses.uses(),
            loops: analyses.loops(),
            demands: Demands::new(function),
            labels: function.blocks().map(|_| machine.label()).collect(),
            builder: Builder::new(machine, target, function.header.attributes.flush_f32),
            parts: Vec::with_capacity(function.inst_count()),
            parts_of: function.inst_table(0..0),
            addresses: FxHashMap::default(),
            wide_products: FxHashMap::default(),
            packed_words: FxHashMap::default(),
            templates: FxHashMap::default(),
            leaf_starts: FxHashMap::default(),
            frame: Vec::new(),
            frame_slots: FxHashMap::default(),
            max_param_align: None,
            has_stack: OnceCell::new(),
            serial: 0,
        }
    }

    fn run(&mut self) -> Result<(), EmitError> {
        let function = self.function;
        let mut budget = limits::Budget::new(function);
        for (id, inst) in function.insts() {
            budget.charge(function, inst).map_err(|message| EmitError::at(inst, message))?;
            // A phi's registers are needed by its predecessors, which may come first.
            if let Op::Phi(_) = inst.op {
                let registers = self.fresh(inst.ty);
                self.bind(id, &registers);
            }
        }

        for (position, &block) in self.loops.layout().iter().enumerate() {
            self.start_block(block);
            if position == 0 {
                self.materialise_addresses();
            }
            for id in function.insts_in(block) {
                let inst = &function[id];
                self.builder.machine.origin = inst.origin;
                self.instruction(id, inst);
                if let Some(message) = self.builder.error.take() {
                    return Err(EmitError::at(inst, message));
                }
                let count = self.builder.machine.inst_count();
                budget.check_inst_count(count).map_err(|message| EmitError::at(inst, message))?;
            }
        }
        Ok(())
    }

    fn instruction(&mut self, id: InstId, inst: &Inst) {
        match inst.op {
            Op::Phi(_) => {}
            // Their users absorb these. They are too common to emit and then delete as dead.
            Op::Binary(BinOp::FMul, ..) if self.is_fused(id) => {}
            Op::Gep { index, scale, .. } if self.is_folded(id, index, scale) => {}
            // It came with the high half of its product.
            Op::Binary(BinOp::Mul, ..) if !self.parts_of[id].is_empty() => {}
            Op::Param(index) => self.parameter(id, index),
            Op::Binary(op, a, b) if op.is_float() => self.float_binary(id, op, a, b),
            Op::Binary(op, a, b) => self.integer_binary(id, op, a, b),
            Op::FNeg(x) => self.change_sign(id, FloatOp::Negate, x),
            // A register never holds poison, only some fixed value.
            Op::Freeze(x) => self.alias(id, x),
            Op::Cast(op, x) => self.cast(id, op, x),
            Op::ICmp(predicate, a, b) => {
                self.lanewise(id, [a, b], |builder, [a, b]| builder.compare(predicate, a, b));
            }
            Op::FCmp(predicate, a, b) => {
                let float = self.float_of(a);
                self.lanewise(id, [a, b], |builder, [a, b]| {
                    builder.compare_floats(predicate, float, a, b)
                });
            }
            Op::Select(test, a, b) => self.select(id, test, a, b),
            Op::Gep { base, index, scale } => self.element_address(id, base, index, scale),
            Op::ExtractElement(vector, index) => self.extract_element(id, vector, index),
            Op::InsertElement(vector, lane, index) => self.insert_element(id, vector, lane, index),
            Op::ShuffleVector(a, b, mask) => self.shuffle(id, a, b, mask),
            Op::ExtractValue { aggregate, leaf } => self.extract_value(id, aggregate, leaf),
            Op::InsertValue { aggregate, member, leaf } => {
                self.insert_value(id, aggregate, member, leaf);
            }
            Op::Alloca { size, count, align } => self.alloca(id, size, count, align),
            Op::Load { ptr, access, .. } if access.ordering.is_some() => {
                self.atomic_load(id, ptr, access);
            }
            Op::Store { ptr, value, access, .. } if access.ordering.is_some() => {
                self.atomic_store(id, ptr, value, access);
            }
            Op::Load { ptr, access, facts } => self.load(id, ptr, access, facts),
            Op::Store { ptr, value, access, .. } => self.store(ptr, value, access),
            Op::AtomicRmw { op, ptr, value, access } => {
                self.atomic_update(id, op, ptr, value, access)
            }
            Op::CmpXchg { operands, access } => self.compare_and_swap(id, operands, access),
            Op::Fence(ordering, scope) => self.builder.fence(ordering, scope),
            Op::VaArg(list) => self.next_variadic(id, list),
            Op::Geometry(what, axis, _) => {
                let register = Joined(&["%", what.keyword(), ".", axis.keyword()]);
                let value = op!(self.builder, 32, "mov.u32", register);
                self.bind(id, &[value]);
            }
            Op::Intrinsic { intrinsic, args, .. } => {
                self.intrinsic(id, intrinsic, self.function.list(args));
            }
            Op::Call { callee, args, .. } => {
                self.call(id, &self.function.callees[callee], self.function.list(args));
            }
            Op::Jump(_) | Op::Branch(..) | Op::Switch(..) | Op::Return(_) | Op::Unreachable => {
                self.terminator(self.function.block_of(id), inst.op);
            }
        }
    }
}
