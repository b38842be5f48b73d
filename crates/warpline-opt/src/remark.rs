//! What a pass tells someone who asks why the code is as it is.

use warpline_ir::{Function, InstId, Op, Type};

use crate::Pass;

/// The text is a whole statement, in the terms of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Remark {
    Rewrote(&'static str),
    /// Why a rewrite that seemed possible was not made.
    Declined(&'static str),
}

impl Pass {
    /// What the pass would have done away with if it could, and `result` still has.
    pub fn leftovers(self, result: &Function) -> Vec<(InstId, Remark)> {
        let reason = |op| match (self, op) {
            (Pass::Sroa, Op::Alloca { .. }) => {
                Some("this stays in local memory: an index into it varies, or its address escapes")
            }
            (Pass::InferAddressSpaces, Op::Load { ptr, .. } | Op::Store { ptr, .. })
                if result.type_of(ptr) == Type::PTR =>
            {
                Some("this access stays generic: the pointer may be into any kind of memory")
            }
            _ => None,
        };
        let remark =
            |(id, inst): (_, &warpline_ir::Inst)| Some((id, Remark::Declined(reason(inst.op)?)));
        result.insts().filter_map(remark).collect()
    }
}
