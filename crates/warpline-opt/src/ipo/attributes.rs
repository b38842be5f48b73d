//! What a function's body shows that its header does not say, for the calls that stay calls.
//!
//! ```text
//! define internal i32 @f(ptr %p) convergent {        call i32 @f(ptr readonly captures(address) %q)
//!   %x = load i32, ptr %p                       =>        memory(argmem: read) willreturn
//!   ret i32 %x
//! }
//! ```
//!
//! Nothing is inferred of a function that a later link may exchange, even for an equivalent: this
//! body may have lost an access that the other still makes.

use serde::{Deserialize, Serialize};
use warpline_ir::{
    Callee, Captures, Editor, Effects, Function, Header, InstId, Linkage, Name, Op, Value,
};

use crate::analysis::{AliasAnalysis, MemoryLocation};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InferredAttributes {
    /// The bits of its [`Effects`].
    effects: u8,
    /// It touches only what its arguments point into.
    is_argmem_only: bool,
    params: Vec<InferredParam>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct InferredParam {
    is_written: bool,
    is_captured: bool,
}

impl InferredAttributes {
    /// Whether this very body is what a call of the function runs.
    pub fn are_inferred_for(header: &Header) -> bool {
        matches!(header.linkage, Linkage::External | Linkage::Internal | Linkage::Private)
            && !header.is_kernel
            && !header.signature.variadic
            && !header.attributes.keep_unoptimised
    }

    pub(super) fn new(function: &Function) -> Option<InferredAttributes> {
        if !Self::are_inferred_for(&function.header) {
            return None;
        }
        let aliases = AliasAnalysis::of_all_parameters(function);
        let mut inference = Inference {
            function,
            aliases: &aliases,
            effects: Effects::MAY_FAULT,
            is_argmem_only: true,
        };
        inference.effects.set(Effects::MAY_NOT_RETURN, function.cfg().has_cycle());
        function.insts().for_each(|(id, _)| inference.visit(id));
        let param = |(id, _)| InferredParam {
            is_written: aliases.is_written(id),
            is_captured: aliases.is_captured(id),
        };
        Some(InferredAttributes {
            effects: inference.effects.bits(),
            is_argmem_only: inference.is_argmem_only,
            params: function.params().map(param).collect(),
        })
    }

    fn apply(&self, callee: &mut Callee) {
        callee.effects &= Effects::from_bits_truncate(self.effects);
        if self.is_argmem_only {
            callee.argmem_only = Effects::READS | Effects::WRITES;
        }
        for (param, inferred) in callee.signature.params.iter_mut().zip(&self.params) {
            if param.ty.space().is_some() && param.byval.is_none() && !inferred.is_captured {
                param.readonly |= !inferred.is_written;
                param.captures -= Captures::PROVENANCE | Captures::RETURNED_PROVENANCE;
            }
        }
    }
}

/// Adds to each direct call what is known of its callee.
pub fn annotate_calls<'a>(
    function: &Function,
    attributes_of: impl Fn(&Name) -> Option<&'a InferredAttributes>,
) -> Option<Function> {
    let mut editor = Editor::new(function);
    for (id, inst) in function.insts() {
        if let Op::Call { callee, args, facts } = inst.op
            && let Some(attributes) = function.direct_callee(inst.op).and_then(&attributes_of)
        {
            let mut callee = function.callees[callee].clone();
            attributes.apply(&mut callee);
            let callee = editor.add_callee(callee);
            editor.set_op(id, Op::Call { callee, args, facts });
        }
    }
    editor.finish()
}

struct Inference<'a> {
    function: &'a Function,
    aliases: &'a AliasAnalysis,
    effects: Effects,
    is_argmem_only: bool,
}

impl Inference<'_> {
    fn visit(&mut self, id: InstId) {
        let function = self.function;
        let op = function[id].op;
        let effects = function.effects(&op);
        if let Some(location) = MemoryLocation::of(function, id) {
            self.access(location.base, effects);
        } else if let Some((written, read)) = MemoryLocation::of_bulk(function, op) {
            self.access(written.base, Effects::WRITES);
            read.inspect(|read| self.access(read.base, Effects::READS));
        } else if !op.is_marker() && !matches!(op, Op::Alloca { .. }) {
            self.effects |= effects;
            self.is_argmem_only &= !effects.intersects(Effects::READS | Effects::WRITES);
        }
    }

    /// The function's own slots are gone when it returns.
    fn access(&mut self, pointer: Value, effects: Effects) {
        if self.aliases.slot(self.function, pointer).is_none() {
            self.effects |= effects;
            self.is_argmem_only &= self.aliases.parameter(self.function, pointer).is_some();
        }
    }
}
