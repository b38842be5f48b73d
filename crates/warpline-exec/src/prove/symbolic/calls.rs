//! Calls, and all else that the outside sees or answers.
//!
//! Nothing is known of a callee but its effects. One that has none to be seen is an unknown
//! function of its arguments, and any other is an event.

use warpline_ir::{Callee, Effects, Inst, Op, Target, Type, Value};

use super::{Event, Executor, Values};
use crate::prove::describe::describe;
use crate::prove::formulas::Formula;
use crate::prove::history::{Change, Entry};
use crate::prove::term::{Input, Term, Unknown};
use crate::prove::{Method, ProofError};
use crate::semantics::{Domain, Scalar};

impl Executor<'_, '_> {
    pub(super) fn call(
        &mut self,
        inst: &Inst,
        sources: &[Value],
        mut operands: Vec<Values>,
    ) -> Result<Values, ProofError> {
        let function = self.function;
        let semantics = self.semantics();
        let action = describe(function, inst);
        let effects = match inst.op {
            Op::Return(_) => Effects::READS | Effects::HIDDEN_STATE,
            _ => function.effects(&inst.op),
        };
        self.prepare_operands(inst, sources, &mut operands);
        self.record_ub();
        let args: Vec<_> = operands.into_iter().flatten().collect();
        let result = match inst.op {
            Op::Call { callee, .. } if effects.is_removable() => {
                self.apply(inst, &function.callees[callee], action, &args)
            }
            _ => {
                let types =
                    sources.iter().flat_map(|&it| semantics.lane_types(function.type_of(it)));
                self.event(inst, action, args, types.collect(), effects)?
            }
        };
        Ok(match inst.op {
            Op::Call { callee, .. } => semantics.passed(
                &function.callees[callee].signature.result,
                semantics.promised(inst, result),
            ),
            _ => semantics.promised(inst, result),
        })
    }

    /// Puts operands in the form in which they are compared, and notes what makes them undefined.
    fn prepare_operands(&self, inst: &Inst, sources: &[Value], operands: &mut [Values]) {
        let function = self.function;
        let semantics = self.semantics();
        let d = self.formulas;
        let mut pass = |params: &[warpline_ir::Param]| {
            for (param, operand) in params.iter().zip(&mut *operands) {
                if param.noundef {
                    d.require_definite(operand, "`undef` is passed or returned as `noundef`");
                }
                *operand = semantics.passed(param, std::mem::take(operand));
            }
        };
        match inst.op {
            Op::Call { callee, .. } => pass(&function.callees[callee].signature.params),
            Op::Return(_) => {
                pass(std::slice::from_ref(&function.header.signature.result));
            }
            // In which space a pointer is written makes no difference to these.
            _ => {
                let is_address =
                    |position: usize| position == 0 || matches!(inst.op, Op::Intrinsic { .. });
                for (position, (&source, operand)) in sources.iter().zip(&mut *operands).enumerate()
                {
                    if let Some(space) =
                        function.type_of(source).space().filter(|_| is_address(position))
                    {
                        operand[0].bits = self.pair.objects.generic(space, operand[0].bits);
                    }
                }
            }
        }
        if let Op::Load { access, .. }
        | Op::Store { access, .. }
        | Op::AtomicRmw { access, .. }
        | Op::CmpXchg { access, .. } = inst.op
        {
            let address = operands[0][0];
            d.undefined_if(address.poison, "an address is poison");
            d.undefined_if(d.is_misaligned(address.bits, access.align), "an access is misaligned");
        }
    }

    fn results(&self, inst: &Inst, input: impl Fn(usize) -> Input, args: &[Term]) -> Values {
        let semantics = self.semantics();
        let lanes = semantics.lane_types(inst.ty).into_iter().enumerate();
        lanes
            .map(|(lane, ty)| {
                semantics.typed(ty, self.pair.input(input(lane), args, semantics.lane_width(ty)))
            })
            .collect()
    }

    fn apply(&mut self, inst: &Inst, called: &Callee, action: String, args: &[Formula]) -> Values {
        let d = self.formulas;
        let terms = self.pair.terms;
        let callee = self.pair.callee_number(action);
        let reads_memory = called.effects.contains(Effects::READS);
        let mut inputs: Vec<_> = args.iter().map(|arg| arg.bits).collect();
        inputs.extend(reads_memory.then(|| terms.number(32, self.trace.history.index() as u128)));
        // An instruction gives poison exactly when it is given some. A function may do as it likes.
        let is_instruction = matches!(called.target, Target::Intrinsic(_) | Target::Asm(_));
        let poison = d.any(args.iter().map(|arg| arg.poison));
        if !is_instruction {
            self.trace.pure_calls.push((self.guard, poison));
            inputs.extend(args.iter().map(|arg| arg.poison));
        }
        if called.effects.contains(Effects::MAY_FAULT) {
            d.undefined_if(
                terms.unknown(Unknown::Faults { callee }, &inputs, 1),
                "a call is made that may be undefined",
            );
        }
        let results =
            self.results(inst, |lane| Input::CallResult { callee, lane, reads_memory }, &inputs);
        results
            .into_iter()
            .map(|lane| if is_instruction { Scalar { poison, ..lane } } else { lane })
            .collect()
    }

    fn event(
        &mut self,
        inst: &Inst,
        action: String,
        args: Vec<Formula>,
        types: Vec<Type>,
        effects: Effects,
    ) -> Result<Values, ProofError> {
        let terms = self.pair.terms;
        let guards = &self.pair.guards;
        let identity = match self.method {
            Method::Matching => terms.number(32, self.trace.events.len() as u128),
            // How many came before it on its path.
            Method::Searching => {
                self.count(self.trace.events.iter().map(|it| it.guard), self.guard, 16)
            }
        };
        let reads = effects.intersects(Effects::READS | Effects::WRITES | Effects::MAY_NOT_RETURN);
        let writes = effects.contains(Effects::WRITES);
        let mut event = Event {
            guard: self.guard,
            action,
            args,
            types,
            identity,
            memory: reads.then_some(self.trace.history),
            is_return: matches!(inst.op, Op::Return(_)),
            origin: self.origin,
        };
        if let Some(matcher) = &mut self.matcher {
            matcher.event(&mut event)?;
        }
        let guard = event.guard;
        let identity = event.identity;
        self.trace.events.push(event);
        if reads && !matches!(inst.op, Op::Return(_)) {
            self.require_live_slots(guard, identity);
        }
        if let Op::Call { callee, .. } = inst.op
            && matches!(self.function.callees[callee].target, Target::Direct(_) | Target::Indirect)
            && writes
        {
            self.freeing_calls.push(guard);
        }
        let entry = Entry { guard, change: Change::Event { identity, reads, writes } };
        self.trace.history = self.pair.append(self.trace.history, entry);
        self.guard = if effects.contains(Effects::MAY_NOT_RETURN) {
            guards.and(guard, guards.atom(terms.unknown(Unknown::Returns, &[identity], 1)))
        } else {
            guard
        };
        Ok(self.results(inst, |lane| Input::EventResult { lane }, &[identity]))
    }
}
