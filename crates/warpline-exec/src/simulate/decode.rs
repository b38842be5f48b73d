//! Turns a statement into a function from its inputs to its outputs.
//!
//! Each family of instructions takes the modifiers that it honours. One that is left over makes the
//! instruction unsupported, so that none is ever ignored.
//!
//! An operand is an `i128`, extended as its type says. So one function serves signed and unsigned
//! integers of any width, and what it gives is cut to the result's type afterwards.

mod bits;
mod collective;
mod control;
mod convert;
mod float;
mod integer;
mod matrix;
mod memory;
mod operands;

use std::rc::Rc;
use std::sync::Arc;

use warpline_ir::Span;

pub(super) use self::operands::{Input, Output, Source, literal};
use super::syntax::{self, Operand};
use super::ty::Ty;
use super::{Symbols, initialise, place};
use crate::ExecError;
use crate::device::{
    Context, ExecErrorKind, Memory, Result, Space, SyncOp, SyncResult, fault, unsupported,
};

/// A function or a kernel.
pub(super) struct Routine {
    pub(super) name: String,
    pub(super) is_kernel: bool,
    pub(super) is_defined: bool,
    /// Whether it declares variables that outlive a call.
    pub(super) has_statics: bool,
    /// The results, the parameters, and then the other variables.
    pub(super) locals: Vec<LocalVariable>,
    pub(super) results: usize,
    pub(super) params: usize,
    pub(super) registers: usize,
    pub(super) code: Vec<Instruction>,
}

/// A `.param` variable, or one that a function declares.
pub(super) struct LocalVariable {
    pub(super) name: Arc<str>,
    pub(super) size: u64,
    pub(super) align: u64,
    /// `None` for one that each call has anew.
    pub(super) address: Option<u64>,
}

pub(super) struct Instruction {
    pub(super) span: Span,
    pub(super) guard: Option<Input>,
    pub(super) inputs: Vec<Input>,
    pub(super) outputs: Vec<Output>,
    pub(super) action: Action,
}

type Effect = dyn Fn(&mut Context, &[i128], &mut [i128]) -> Result<()>;
type BeginSync = dyn Fn(&[i128]) -> SyncOp;
type FinishSync = dyn Fn(&mut Context, &SyncResult, &[i128], &mut [i128]) -> Result<()>;

pub(super) enum Action {
    Apply(Box<Effect>),
    /// Waits for other threads, and then gives the outputs.
    Sync(Box<BeginSync>, Box<FinishSync>),
    /// To the target that the input picks, or to the only one.
    Jump(Vec<usize>),
    /// The input is the callee's address, and these are the caller's variables.
    Call {
        results: Vec<usize>,
        arguments: Vec<usize>,
    },
    Return,
    Exit,
    Stop(ExecErrorKind),
}

pub(super) fn routine(
    function: &syntax::Function,
    symbols: &Symbols,
    memory: &mut Memory,
) -> Result<Routine, ExecError> {
    let mut local = |variable: &syntax::Variable| {
        let address = match variable.space {
            Space::Local | Space::Param => None,
            _ => place(variable, memory)?,
        };
        if let Some(address) = address {
            initialise(variable, address, symbols, memory)?;
        }
        let name = format!("`{}`", variable.name).into();
        Ok::<_, ExecErrorKind>(LocalVariable {
            name,
            size: variable.size,
            align: variable.align,
            address,
        })
    };
    let locals =
        function.variables.iter().map(|each| local(each).map_err(|cause| cause.at(each.span)));
    let locals: Vec<LocalVariable> = locals.collect::<Result<_, _>>()?;
    let statements = function.body.iter().flatten();
    let code = statements.map(|statement| Decoder::decode(function, symbols, statement));
    Ok(Routine {
        name: function.name.into(),
        is_kernel: function.is_kernel,
        is_defined: function.body.is_some(),
        has_statics: locals.iter().any(|local| local.address.is_some()),
        locals,
        results: function.results,
        params: function.params,
        registers: function.registers,
        code: code.collect(),
    })
}

struct Decoder<'a> {
    function: &'a syntax::Function<'a>,
    symbols: &'a Symbols,
    statement: &'a syntax::Statement<'a>,
    /// Those not yet taken, in order.
    modifiers: Vec<&'a str>,
    operands: &'a [Operand<'a>],
    inputs: Vec<Input>,
    outputs: Vec<Output>,
}

impl<'a> Decoder<'a> {
    fn decode(
        function: &'a syntax::Function<'a>,
        symbols: &'a Symbols,
        statement: &'a syntax::Statement<'a>,
    ) -> Instruction {
        let mut words = statement.opcode.split('.');
        let name = words.next().unwrap_or_default();
        let operands = &statement.operands[..];
        let inputs = Vec::new();
        let outputs = Vec::new();
        let modifiers = words.collect();
        let mut decoder =
            Decoder { function, symbols, statement, modifiers, operands, inputs, outputs };
        let guard = statement.guard.as_ref().map(|guard| decoder.source(guard, Ty::PRED));
        let (guard, action) = match guard.transpose() {
            Ok(guard) => (guard, decoder.action(name).unwrap_or_else(Action::Stop)),
            Err(kind) => (None, Action::Stop(kind)),
        };
        let Decoder { inputs, outputs, .. } = decoder;
        Instruction { span: statement.span, guard, inputs, outputs, action }
    }

    fn action(&mut self, name: &str) -> Result<Action> {
        let is_float =
            self.modifiers.last().and_then(|word| Ty::named(word)).is_some_and(Ty::is_float);
        let action = match name {
            "mov" => self.mov(),
            "selp" | "slct" => self.select(name),
            "setp" | "set" => self.compare(name),
            "cvt" => self.convert(),
            "ld" | "ldu" | "st" => self.transfer(name),
            "atom" | "red" => self.atomic(name),
            "cvta" | "isspacep" | "alloca" | "stacksave" | "stackrestore" => self.addressing(name),
            "cp" => self.copy_asynchronously(),
            "bar" | "barrier" => self.barrier(name),
            "shfl" | "vote" | "match" | "redux" | "activemask" | "elect" => self.in_warp(name),
            "ldmatrix" | "stmatrix" => self.transfer_matrices(name),
            "mma" => self.multiply_matrices(),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" => self.control(name),
            // Threads run one at a time and there are no caches, so these change nothing.
            "membar" | "fence" | "prefetch" | "prefetchu" | "nanosleep" | "griddepcontrol" => {
                Ok(self.nothing())
            }
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "popc"
            | "clz" | "brev" | "bfind" | "bfe" | "bfi" | "bmsk" | "szext" | "prmt" => {
                self.bits(name)
            }
            _ if is_float => self.float(name),
            _ => self.integer(name),
        }?;
        match (&self.modifiers[..], self.operands) {
            ([], []) => Ok(action),
            _ => Err(self.unknown()),
        }
    }

    fn unknown(&self) -> ExecErrorKind {
        unsupported!("the instruction `{}`", self.statement.opcode)
    }

    fn take(&mut self, modifier: &str) -> bool {
        self.take_any(&[modifier]).is_some()
    }

    fn take_any(&mut self, choices: &[&str]) -> Option<&'a str> {
        let at = self.modifiers.iter().position(|word| choices.contains(word))?;
        Some(self.modifiers.remove(at))
    }

    fn require(&mut self, choices: &[&str]) -> Result<&'a str> {
        self.take_any(choices).ok_or_else(|| self.unknown())
    }

    /// The first type that is left.
    fn ty(&mut self) -> Result<Ty> {
        let mut words = self.modifiers.iter().enumerate();
        let found = words.find_map(|(at, word)| Some((at, Ty::named(word)?)));
        let (at, ty) = found.ok_or_else(|| self.unknown())?;
        self.modifiers.remove(at);
        Ok(ty)
    }

    fn operand(&mut self) -> Result<&'a Operand<'a>> {
        let opcode = self.statement.opcode;
        self.operands.split_off_first().ok_or_else(|| fault!("`{opcode}` has too few operands"))
    }

    fn nothing(&mut self) -> Action {
        self.modifiers.clear();
        self.operands = &[];
        effect(|_, _, _| Ok(()))
    }

    /// An instruction with one result, which depends on its operands alone.
    fn compute(
        &mut self,
        result: Ty,
        operands: &[Ty],
        function: impl Fn(&[i128]) -> i128 + 'static,
    ) -> Result<Action> {
        self.write(result)?;
        for &ty in operands {
            self.read(ty)?;
        }
        Ok(pure(move |inputs, outputs| outputs[0] = function(inputs)))
    }

    fn operation(&self) -> Rc<str> {
        self.statement.opcode.into()
    }
}

fn pure(function: impl Fn(&[i128], &mut [i128]) + 'static) -> Action {
    effect(move |_, inputs, outputs| {
        function(inputs, outputs);
        Ok(())
    })
}

fn effect(function: impl Fn(&mut Context, &[i128], &mut [i128]) -> Result<()> + 'static) -> Action {
    Action::Apply(Box::new(function))
}
