//! Keeps what `noalias` parameters promise, as alias scopes on the accesses of a copy.
//!
//! ```text
//! f(ptr noalias %a, ptr %b):          store 1, ptr %x     in scope A
//!   store 1, ptr %a             =>    load ptr %y         apart from scope A
//!   load ptr %b
//! ```
//!
//! The promise holds for one call, so each copy has scopes of its own, and the caller's accesses get
//! none. An access is apart from a scope only if its pointer cannot be based on the parameter, which
//! rules out every unknown pointer once the parameter has escaped. A call that is in no cycle runs
//! once, so its scopes also relate the iterations of the callee's loops.

use warpline_ir::{
    AliasScope, DataFlowGraph, Editor, Effects, FactsId, Function, Inst, InstId, Op, Value,
};

use crate::analysis::{AliasAnalysis, MemoryLocation};

/// An access gets no more scopes than about this, however deep the copies nest.
const MAX_SCOPES: usize = 16;

pub(super) struct NoAliasScopes<'a> {
    callee: &'a Function,
    aliases: AliasAnalysis,
    params: Vec<(InstId, AliasScope)>,
}

impl<'a> NoAliasScopes<'a> {
    /// Scopes for a call with `args`, numbered from `next_scope`; `None` if they would tell nothing.
    pub(super) fn new(
        callee: &'a Function,
        caller: &DataFlowGraph,
        args: &[Value],
        is_in_cycle: bool,
        next_scope: &mut u32,
    ) -> Option<NoAliasScopes<'a>> {
        let params = callee.params().zip(args).filter(|&((id, param), &arg)| {
            param.noalias && callee[id].ty.space().is_some() && !points_into_slot(caller, arg)
        });
        let domain = *next_scope;
        let scopes =
            (domain + 1..).map(|scope| AliasScope { domain, scope, spans_loops: !is_in_cycle });
        let params: Vec<_> = params.map(|((id, _), _)| id).zip(scopes).take(MAX_SCOPES).collect();
        let (_, last) = params.last()?;
        callee.insts().find(|(_, inst)| callee.effects(&inst.op).contains(Effects::WRITES))?;
        *next_scope = last.scope + 1;
        Some(NoAliasScopes { callee, aliases: AliasAnalysis::new(callee), params })
    }

    /// Adds the scopes to `copy`, which was imported from the callee's instruction `id`.
    pub(super) fn annotate(&self, editor: &mut Editor, id: InstId, copy: &mut Inst) {
        let (Op::Load { ptr, .. } | Op::Store { ptr, .. }) = self.callee[id].op else { return };
        let Some(slot) = copy.op.facts_mut() else { return };
        let mut facts = editor.facts(*slot).clone();
        if facts.scopes.len().max(facts.disjoint_scopes.len()) >= MAX_SCOPES {
            return;
        }
        let base = self.aliases.parameter(self.callee, ptr);
        let within = self.params.iter().filter(|it| Some(it.0) == base);
        let apart =
            self.params.iter().filter(|it| !self.aliases.may_be_based_on(self.callee, ptr, it.0));
        // The callee's own scopes have higher numbers, so the lists stay sorted.
        facts.scopes = within.map(|it| it.1).chain(facts.scopes).collect();
        facts.disjoint_scopes = apart.map(|it| it.1).chain(facts.disjoint_scopes).collect();
        *slot = editor.add_facts(facts);
    }
}

/// Such a pointer is known to be apart from others anyway, and its accesses seldom stay.
fn points_into_slot(dfg: &DataFlowGraph, pointer: Value) -> bool {
    let base = MemoryLocation::at(dfg, pointer, 0, FactsId::NONE).base;
    matches!(dfg.op_of(base), Some(Op::Alloca { .. }))
}
