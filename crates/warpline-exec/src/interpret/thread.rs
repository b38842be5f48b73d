//! One thread of an IR program: its calls, its values, and where it is.

use smallvec::SmallVec;
use warpline_ir::{BlockId, Function, Id, Inst, InstId, Op, Table, Value};

use super::numbers::Values;
use super::{Interpreter, Routine};
use crate::device::{Context, Pause, Result, Site, Thread, fault};
use crate::simulate::PtxThread;

#[derive(Clone)]
pub(crate) struct IrThread<'a> {
    pub(super) program: &'a Interpreter<'a>,
    pub(super) frame: Frame<'a>,
    pub(super) callers: Vec<Frame<'a>>,
    /// The assembly that the current instruction stands for, while that runs.
    pub(super) assembly: Option<PtxThread<'a>>,
    /// The carry flag, which one piece of assembly may leave for the next.
    pub(super) carry: bool,
}

#[derive(Clone)]
pub(super) struct Frame<'a> {
    pub(super) routine: &'a Routine<'a>,
    pub(super) at: InstId,
    pub(super) values: Table<InstId, Values>,
    /// The arguments, until the parameters have taken them.
    pub(super) arguments: Vec<Values>,
    /// The generic address of the variable arguments.
    pub(super) variadic: u64,
    pub(super) stack_base: u64,
}

impl<'a> Frame<'a> {
    pub(super) fn new(
        routine: &'a Routine<'a>,
        arguments: Vec<Values>,
        stack_base: u64,
    ) -> Frame<'a> {
        let values = routine.function.inst_table(Values::new());
        Frame { routine, at: Id::new(0), values, arguments, variadic: 0, stack_base }
    }

    fn site(&self) -> Site {
        let origin = self.routine.function[self.at].origin;
        Site::Instruction { function: self.routine.index, origin }
    }
}

impl<'a> IrThread<'a> {
    pub(super) fn function(&self) -> &'a Function {
        self.frame.routine.function
    }

    #[inline]
    pub(super) fn value(&self, value: Value, context: &Context) -> Result<Values> {
        let Some(id) = value.as_const() else {
            return Ok(value.as_inst().map(|id| self.frame.values[id].clone()).unwrap_or_default());
        };
        let evaluate = || {
            let numbers = self.program.numbers(context);
            numbers.evaluate(self.function(), |semantics| Ok(semantics.constant(value)?))
        };
        self.frame.routine.constants[id].get_or_init(evaluate).clone()
    }

    /// Completes the current instruction.
    pub(super) fn complete(&mut self, result: Values) {
        self.frame.values[self.frame.at] = result;
        self.frame.at = Id::new(self.frame.at.index() + 1);
    }

    fn operands(&self, op: Op, context: &Context) -> Result<SmallVec<[Values; 3]>> {
        let mut sources = SmallVec::<[Value; 4]>::new();
        match op {
            Op::Switch(_, value, _) => sources.push(value),
            op => self.function().for_each_operand(op, |value| sources.push(value)),
        }
        let mut operands = SmallVec::new();
        for source in sources {
            operands.push(self.value(source, context)?);
        }
        Ok(operands)
    }

    /// The result of an instruction that is neither a terminator nor a call.
    fn execute(
        &mut self,
        inst: &Inst,
        operands: &[Values],
        context: &mut Context,
    ) -> Result<Values> {
        let numbers = self.program.numbers(context);
        let computed = numbers
            .evaluate(self.function(), |semantics| Ok(semantics.evaluate(inst, operands)?))?;
        match (computed, inst.op) {
            (Some(result), _) => Ok(result),
            (None, Op::Param(index)) => self.parameter(index as usize, context),
            (None, _) => self.execute_memory_op(inst, operands, context),
        }
    }

    fn follow_edge(&mut self, successor: usize, context: &Context) -> Result<()> {
        let function = self.function();
        let from = function.block_of(self.frame.at);
        let to: BlockId = function.cfg().successors(from)[successor];
        let index = function.cfg().phi_index(from, to);
        let incoming = function.phis(to).map(|(_, values)| self.value(values[index], context));
        let incoming: SmallVec<[_; 4]> = incoming.collect::<Result<_>>()?;
        self.frame.at = function.insts_in(to).start();
        for value in incoming {
            self.complete(value);
        }
        Ok(())
    }
}

impl Thread for IrThread<'_> {
    fn step(&mut self, context: &mut Context) -> Result<Option<Pause>> {
        if self.assembly.is_some() {
            return self.continue_assembly(context);
        }
        let function = self.function();
        let inst = &function[self.frame.at];
        let mut operands = self.operands(inst.op, context)?;
        let successor = match inst.op {
            Op::Jump(_) => 0,
            Op::Branch(..) => {
                usize::from(operands[0][0].non_poison("the condition of a branch")? == 0)
            }
            Op::Switch(_, _, cases) => {
                let value = operands[0][0].non_poison("the value of a switch")?;
                let is_match =
                    |&case: &Value| function.int(case).is_some_and(|x| x.unsigned() == value);
                function.list(cases).iter().position(is_match).map_or(0, |case| case + 1)
            }
            Op::Unreachable => return Err(fault!("undefined behaviour: `unreachable` is reached")),
            Op::Return(_) => return self.leave(operands.pop().unwrap_or_default(), context),
            Op::Call { callee, .. } => {
                return self.call(&function.callees[callee], &operands, context);
            }
            _ => {
                let result = self.execute(inst, &operands, context)?;
                self.complete(result);
                return Ok(None);
            }
        };
        self.follow_edge(successor, context).map(|()| None)
    }

    fn site(&self) -> Site {
        self.frame.site()
    }

    fn callers(&self) -> Vec<Site> {
        self.callers.iter().rev().map(Frame::site).collect()
    }
}
