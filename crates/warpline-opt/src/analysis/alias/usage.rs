//! Escape analysis: what is done with each pointer, and with all that are derived from it.

use bitflags::bitflags;
use warpline_ir::{Captures, CastOp, Effects, Function, Inst, InstId, Op, Table, Value};

use crate::analysis::MemoryLocation;

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Usage: u8 {
        const WRITTEN = 1 << 0;
        /// It goes where it cannot be followed, so any pointer may be based on it.
        const ESCAPES = 1 << 1;
        /// A `phi` or a `select` chooses between it and another object.
        const MIXED = 1 << 2;
    }
}

pub(super) fn of_pointers(function: &Function) -> Table<InstId, Usage> {
    let mut usages =
        Usages { function, table: function.inst_table(Usage::empty()), worklist: Vec::new() };
    for (_, inst) in function.insts() {
        usages.visit(inst);
    }
    usages.table
}

/// Whether the result is a pointer into the same object as the operand, or as one of them.
#[inline]
pub(super) fn derives_pointer(inst: &Inst) -> bool {
    inst.ty.space().is_some()
        && matches!(
            inst.op,
            Op::Gep { .. }
                | Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, _)
                | Op::Select(..)
                | Op::Phi(_)
        )
}

struct Usages<'a> {
    function: &'a Function,
    table: Table<InstId, Usage>,
    worklist: Vec<InstId>,
}

impl Usages<'_> {
    #[inline]
    fn visit(&mut self, inst: &Inst) {
        let function = self.function;
        match inst.op {
            Op::Binary(..) | Op::ICmp(..) | Op::FCmp(..) | Op::ExtractElement(..) => {}
            Op::Gep { .. } if inst.ty.lane_count().is_none() => {}
            Op::Phi(_) | Op::Select(..) => {}
            Op::Load { access, .. } if access.is_plain() => {}
            // Someone else is expected to write there.
            Op::Load { ptr, .. } => self.mark(ptr, Usage::WRITTEN),
            Op::Store { ptr, value, .. } | Op::AtomicRmw { ptr, value, .. } => {
                self.mark(ptr, Usage::WRITTEN);
                self.mark(value, Usage::all());
            }
            Op::Call { callee, args, .. } => {
                let callee = &function.callees[callee];
                for (position, &arg) in function.list(args).iter().enumerate() {
                    let usage = match callee.signature.params.get(position) {
                        Some(param) if param.byval.is_some() => Usage::empty(),
                        Some(param) if !param.captures.intersects(KEEPS_PROVENANCE) => {
                            let writes = callee.effects.contains(Effects::WRITES);
                            if writes && !param.readonly { Usage::WRITTEN } else { Usage::empty() }
                        }
                        _ => Usage::all(),
                    };
                    self.mark(arg, usage);
                }
            }
            op if derives_pointer(inst) || op.is_marker() => {}
            op if let Some((written, _)) = MemoryLocation::of_bulk(function, op) => {
                self.mark(written.base, Usage::WRITTEN);
            }
            op => function.for_each_operand(op, |operand| self.mark(operand, Usage::all())),
        }
    }

    /// Marks a pointer and those that it is derived from.
    #[inline]
    fn mark(&mut self, value: Value, usage: Usage) {
        let function = self.function;
        let as_pointer =
            |value: Value| value.as_inst().filter(|&id| function[id].ty.space().is_some());
        let mut next = as_pointer(value);
        while let Some(id) = next {
            if !self.table[id].contains(usage) {
                self.table[id] |= usage;
                if derives_pointer(&function[id]) {
                    let push = |source| self.worklist.extend(as_pointer(source));
                    function.for_each_operand(function[id].op, push);
                }
            }
            next = self.worklist.pop();
        }
    }
}

const KEEPS_PROVENANCE: Captures = Captures::PROVENANCE.union(Captures::RETURNED_PROVENANCE);
