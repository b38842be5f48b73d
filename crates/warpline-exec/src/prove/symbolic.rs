//! Symbolic execution: runs a function along all its paths at once, and records a trace.
//!
//! Loops are unrolled. A path that would go round one more often than the bound allows is *cut*.

mod calls;
mod lifetimes;
mod loops;
mod memory;
mod promises;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use warpline_ir::{BlockId, Cfg, Extension, Function, Inst, InstId, Op, Origin, Table, Value};

use self::lifetimes::Lifetimes;
use self::loops::Loop;
use super::escape::Escapes;
use super::formulas::{Formula, Formulas};
use super::guard::Guard;
use super::history::History;
use super::matcher::Matcher;
use super::objects::Object;
use super::term::{Input, Region, Side, Term};
use super::trace::{Access, Event, Trace, UbCondition};
use super::{Method, Pair, ProofError};
use crate::semantics::{Domain, Scalar, Semantics};

type Values = SmallVec<[Formula; 1]>;

/// How far to unroll.
#[derive(Clone, Copy)]
pub(super) struct Unrolling {
    /// How often a loop may go round again where that depends on the input.
    pub(super) bound: u32,
    /// How often it may where it is certain to.
    pub(super) certain: u32,
}

struct Executor<'a, 'g> {
    pair: &'a Pair<'a>,
    function: &'a Function,
    side: Side,
    escapes: &'a Escapes,
    formulas: &'a Formulas<'a>,
    method: Method,
    unrolling: Unrolling,
    matcher: Option<&'g mut Matcher<'a>>,
    values: Table<InstId, Values>,
    /// Whether the value has been used since it was computed.
    is_used: Table<InstId, bool>,
    /// By block, the edges that have led to it since it last ran, each with its values for the
    /// phis.
    arrivals: Table<BlockId, Vec<(Guard, Vec<Values>)>>,
    is_reached: Table<BlockId, bool>,
    /// The blocks to which loops that were cut may lead.
    beyond_cuts: FxHashSet<BlockId>,
    guard: Guard,
    origin: Origin,
    private: FxHashMap<Region, History>,
    /// How many slots there have been of each size, that escape or do not.
    slots: FxHashMap<(Term, bool), u32>,
    lifetimes: Lifetimes,
    /// How many have been followed, in all loops together.
    back_edges: usize,
    /// The guards of the calls so far that may free memory.
    freeing_calls: Vec<Guard>,
    trace: Trace,
}

pub(super) fn trace<'a>(
    formulas: &'a Formulas<'a>,
    side: Side,
    method: Method,
    unrolling: Unrolling,
    matcher: Option<&mut Matcher<'a>>,
) -> Result<Trace, ProofError> {
    let pair = formulas.pair;
    let function = if side == Side::Before { pair.before } else { pair.after };
    let mut executor = Executor {
        pair,
        function,
        side,
        escapes: &pair.escapes[side as usize],
        formulas,
        method,
        unrolling,
        matcher,
        values: function.inst_table(Values::new()),
        is_used: function.inst_table(false),
        arrivals: function.block_table(Vec::new()),
        is_reached: function.block_table(false),
        beyond_cuts: FxHashSet::default(),
        guard: Guard::ALWAYS,
        origin: Origin(0),
        private: FxHashMap::default(),
        slots: FxHashMap::default(),
        lifetimes: Lifetimes::new(pair, function, method),
        back_edges: 0,
        freeing_calls: Vec::new(),
        trace: Trace::default(),
    };
    executor.arrivals[Cfg::ENTRY].push((Guard::ALWAYS, Vec::new()));
    executor.run_body(&Loop::whole(function)?)?;
    let misses_code = executor.beyond_cuts.iter().any(|&block| !executor.is_reached[block]);
    Ok(Trace { misses_code, ..executor.trace })
}

impl<'a> Executor<'a, '_> {
    fn semantics(&self) -> Semantics<'a, Formulas<'a>> {
        Semantics { domain: self.formulas, function: self.function }
    }

    fn arriving(&self, block: BlockId) -> Guard {
        self.arrivals[block].iter().fold(Guard::NEVER, |all, edge| self.pair.guards.or(all, edge.0))
    }

    /// How many of the `guards` hold, wherever `given` does.
    fn count(&self, guards: impl Iterator<Item = Guard>, given: Guard, width: u16) -> Term {
        let terms = self.pair.terms;
        guards.fold(terms.number(width, 0), |count, guard| {
            let holds = self.pair.guards.term_given(guard, given);
            terms.add(count, terms.extend(Extension::Zero, holds, width))
        })
    }

    /// One value for all cases, whose guards exclude each other.
    fn merge<'v>(&self, cases: impl DoubleEndedIterator<Item = (Guard, &'v Values)>) -> Values {
        let guards = &self.pair.guards;
        let mut cases = cases.rev();
        let Some((mut covered, last)) = cases.next() else { return Values::new() };
        cases.fold(last.clone(), |rest, (guard, values)| {
            covered = guards.or(covered, guard);
            if *values == rest {
                return rest;
            }
            let condition = guards.term_given(guard, covered);
            values.iter().zip(rest).map(|(&a, b)| self.formulas.choose(condition, a, b)).collect()
        })
    }

    fn block(&mut self, block: BlockId) -> Result<(), ProofError> {
        self.guard = self.arriving(block);
        let edges = std::mem::take(&mut self.arrivals[block]);
        self.is_reached[block] |= self.guard != Guard::NEVER;
        for (position, id) in self.function.insts_in(block).enumerate() {
            if self.guard == Guard::NEVER {
                break;
            }
            self.pair.spend()?;
            let inst = &self.function[id];
            self.origin = inst.origin;
            self.values[id] = match inst.op {
                Op::Phi(_) => {
                    let cases = edges.iter().map(|(guard, values)| (*guard, &values[position]));
                    self.promise(id, self.mark(), &[], self.merge(cases))
                }
                _ => self.instruction(id, inst)?,
            };
            self.is_used[id] = false;
            self.record_ub();
        }
        Ok(())
    }

    fn record_ub(&mut self) {
        let guard = self.guard;
        let origin = self.origin;
        let found = self.formulas.undefined.take().into_iter();
        self.trace.ub_conditions.extend(found.map(|(condition, reason)| UbCondition {
            guard,
            condition,
            reason,
            origin,
        }));
    }

    /// What one use of a value sees.
    fn value(&mut self, value: Value) -> Result<Values, ProofError> {
        let Some(id) = value.as_inst() else { return Ok(self.semantics().constant(value)?) };
        let mut lanes = self.values[id].clone();
        if std::mem::replace(&mut self.is_used[id], true) {
            self.formulas.choose_again(&mut lanes);
        }
        Ok(lanes)
    }

    fn instruction(&mut self, id: InstId, inst: &Inst) -> Result<Values, ProofError> {
        let mut sources = Vec::new();
        self.function.for_each_operand(inst.op, |source| sources.push(source));
        let mut operands =
            sources.iter().map(|&source| self.value(source)).collect::<Result<Vec<_>, _>>()?;
        let d = self.formulas;
        match inst.op {
            Op::Freeze(_) => d.freeze_choices(&mut operands[0]),
            Op::Branch(..) | Op::Switch(..) => {
                d.require_definite(&mut operands[0], "a branch depends on `undef`");
            }
            Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } => {
                d.require_definite(&mut operands[0], "an address depends on `undef`");
            }
            _ => {}
        }
        let mark = self.mark();
        let result = self.execute(id, &sources, &operands)?;
        Ok(self.promise(id, mark, &operands, result))
    }

    fn execute(
        &mut self,
        id: InstId,
        sources: &[Value],
        operands: &[Values],
    ) -> Result<Values, ProofError> {
        let inst = &self.function[id];
        if let Some(result) = self.semantics().evaluate(inst, operands)? {
            return Ok(result);
        }
        match inst.op {
            Op::Param(index) => Ok(self.parameter(index, inst)),
            Op::Jump(_) | Op::Branch(..) | Op::Switch(..) => {
                self.branch(id, operands).map(|()| Values::new())
            }
            Op::Unreachable => {
                self.formulas.undefined_if(Term::TRUE, "`unreachable` is reached");
                Ok(Values::new())
            }
            _ => match self.plain_memory(id, sources, operands)? {
                Some(result) => Ok(result),
                None => self.call(inst, sources, operands.to_vec()),
            },
        }
    }

    fn parameter(&self, index: u32, inst: &Inst) -> Values {
        let d = self.formulas;
        let semantics = self.semantics();
        let header = &self.pair.before.header;
        let declared = &header.signature.params[index as usize];
        let lanes = semantics.lane_types(inst.ty).into_iter().enumerate().map(|(lane, ty)| {
            let input = Input::Param { index, lane, is_pointer: ty.space().is_some() };
            let value = self.pair.input(input, &[], semantics.lane_width(ty));
            // The host has no poison to give.
            let value =
                if header.is_kernel || declared.noundef { d.defined(value.bits) } else { value };
            self.typed(ty, value, header.is_kernel)
        });
        let mut value: Values = lanes.collect();
        if let Some(space) = inst.ty.space() {
            let object = self.pair.objects.add(Object::Param(index));
            let bits = d.address_in(
                space,
                self.pair.objects.extent(object).anchor,
                d.width(value[0].bits),
            );
            let poison = if declared.byval.is_some() { Term::FALSE } else { value[0].poison };
            value = smallvec![Scalar { bits, poison, object }];
        }
        semantics.passed(&self.function.header.signature.params[index as usize], value)
    }

    /// A pointer that the host gave points into global memory.
    fn typed(&self, ty: warpline_ir::Type, value: Formula, is_from_host: bool) -> Formula {
        if ty == warpline_ir::Type::PTR && is_from_host {
            self.formulas.pointer(warpline_ir::AddrSpace::GLOBAL, value)
        } else {
            self.semantics().typed(ty, value)
        }
    }

    fn branch(&mut self, terminator: InstId, operands: &[Values]) -> Result<(), ProofError> {
        let d = self.formulas;
        let guards = &self.pair.guards;
        let from = self.function.block_of(terminator);
        let successors = self.function.cfg().successors(from);
        let Some((tested, cases)) = operands.split_first() else {
            return self.leave(from, successors[0], self.guard);
        };
        d.undefined_if(tested[0].poison, "a branch depends on poison");
        let (conditions, targets, default) = match self.function[terminator].op {
            Op::Branch(..) => (vec![tested[0].bits], &successors[..1], successors[1]),
            _ => (
                cases.iter().map(|case| d.equal(tested[0].bits, case[0].bits)).collect(),
                &successors[1..],
                successors[0],
            ),
        };
        let mut rest = self.guard;
        for (mut condition, &target) in conditions.into_iter().zip(targets) {
            if let Some(matcher) = &mut self.matcher {
                condition = matcher.branch(self.guard, condition);
            }
            self.trace.branches.push((self.guard, condition));
            let taken = guards.and(rest, guards.of(condition));
            rest = guards.without(rest, taken);
            self.leave(from, target, taken)?;
        }
        self.leave(from, default, rest)
    }

    fn leave(&mut self, from: BlockId, to: BlockId, guard: Guard) -> Result<(), ProofError> {
        if guard != Guard::NEVER {
            let index = self.function.cfg().phi_index(from, to);
            let values = self.function.phis(to).map(|(_, inputs)| self.value(inputs[index]));
            let values = values.collect::<Result<_, _>>()?;
            self.arrivals[to].push((guard, values));
        }
        Ok(())
    }
}
