//! The definition of a valid function.
//!
//! - **Blocks.** Each has its parameters or phis first and one terminator last, with as many
//!   successors as that needs. The entry has no predecessor, and starts with the parameters.
//! - **Definitions.** Each use is dominated by its definition; a phi uses a value at the end of
//!   the predecessor it comes from.
//! - **Types.** Operands and result suit the operation, and agree with the callee or the table of
//!   intrinsics.
//! - **Memory.** Atomic operations have an ordering that suits them, and nothing is stored to
//!   constant memory. A lifetime marker names an `alloca`.
//! - **Facts.** Each is on an instruction that it can be true of.

mod types;

use crate::{BlockId, Cfg, DomTree, FactsId, Function, Id, Inst, InstId, LoopHints, Op, Origin};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyError {
    NotDominated { at: Origin, used: Origin },
    Invalid { at: Origin, message: String },
}

/// Finds the first thing that is wrong with a function.
pub fn verify(function: &Function, dominators: &DomTree) -> Result<(), VerifyError> {
    for block in function.blocks() {
        for id in function.insts_in(block) {
            let inst = &function[id];
            check_position(function, block, id)
                .and_then(|()| types::check(function, inst))
                .and_then(|()| check_facts(function, inst))
                .map_err(|message| VerifyError::Invalid { at: inst.origin, message })?;
            if let Some(used) = undominated_operand(function, dominators, block, id) {
                return Err(VerifyError::NotDominated {
                    at: inst.origin,
                    used: function[used].origin,
                });
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message()) }
}

fn check_position(function: &Function, block: BlockId, id: InstId) -> Result<(), String> {
    let op = function[id].op;
    let cfg = function.cfg();
    require(op.is_terminator() == (id == function.terminator(block)), || {
        "a block must end with its only terminator".into()
    })?;
    let successors = match op {
        Op::Param(index) => {
            return require(index as usize == id.index(), || "a parameter is out of place".into());
        }
        Op::Phi(values) => {
            let is_leading = id == function[block].start
                || matches!(function[InstId::new(id.index() - 1)].op, Op::Phi(_));
            require(is_leading && block != Cfg::ENTRY, || {
                "a phi must be at the start of a block that has predecessors".into()
            })?;
            return require(function.list(values).len() == cfg.predecessors(block).len(), || {
                "a phi needs one value for each predecessor".into()
            });
        }
        Op::Return(_) | Op::Unreachable => 0,
        Op::Jump(_) => 1,
        Op::Branch(..) => 2,
        Op::Switch(_, _, cases) => 1 + function.list(cases).len(),
        _ => return Ok(()),
    };
    require(cfg.successors(block).len() == successors, || {
        format!("this terminator needs {successors} successors")
    })?;
    require(!cfg.successors(block).contains(&Cfg::ENTRY), || {
        "nothing may branch to the entry block".into()
    })
}

fn check_facts(function: &Function, inst: &Inst) -> Result<(), String> {
    if inst.op.facts() == FactsId::NONE {
        return Ok(());
    }
    let facts = function.facts(inst.op.facts());
    let is_load = matches!(inst.op, Op::Load { .. });
    let is_access = is_load || matches!(inst.op, Op::Store { .. });
    let loads_pointer = is_load && inst.ty.space().is_some();
    let suits = (is_access || facts.tbaa.is_none())
        && (is_load || !facts.noundef)
        && (loads_pointer || !facts.nonnull && facts.dereferenceable == 0)
        && (inst.op.is_terminator() || facts.loop_hints == LoopHints::default());
    require(suits, || "this instruction has metadata that is meant for another kind".into())
}

fn undominated_operand(
    function: &Function,
    dominators: &DomTree,
    block: BlockId,
    id: InstId,
) -> Option<InstId> {
    let mut found = None;
    let mut check = |operand, at| {
        if !dominators.is_available(function, operand, at) {
            found = found.or(operand.as_inst());
        }
    };
    match function[id].op {
        Op::Phi(values) => {
            for (&value, &from) in
                function.list(values).iter().zip(function.cfg().predecessors(block))
            {
                check(value, function.terminator(from));
            }
        }
        op => function.for_each_operand(op, |operand| check(operand, id)),
    }
    found
}
