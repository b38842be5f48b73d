//! Escape analysis: which pointers the function keeps to itself, and which of those it writes
//! through.

use warpline_ir::{CastOp, Function, Id, InstId, Intrinsic, Op, Table, Value};

/// A longer `memcpy`, `memmove` or `memset` is an event, not a row of loads and stores.
const MAX_BULK_BYTES: i64 = 512;

/// Pointers that are derived from each other form a class, which escapes or is written as a whole.
pub(super) struct Escapes {
    parents: Table<InstId, InstId>,
    escapes: Table<InstId, bool>,
    is_written: Table<InstId, bool>,
}

impl Escapes {
    pub(super) fn new(function: &Function) -> Escapes {
        let parents = function.insts().map(|(id, _)| id).collect();
        let mut all = Escapes {
            parents,
            escapes: function.inst_table(false),
            is_written: function.inst_table(false),
        };
        let mut escaping = Vec::new();
        let mut written = Vec::new();
        for (id, inst) in function.insts() {
            match inst.op {
                Op::Gep { .. }
                | Op::Phi(_)
                | Op::Select(..)
                | Op::Freeze(_)
                | Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, _)
                    if inst.ty.space().is_some() =>
                {
                    function.for_each_operand(inst.op, |operand| {
                        if let (Some(source), Some(_)) =
                            (operand.as_inst(), function.type_of(operand).space())
                        {
                            let a = all.class(source);
                            let b = all.class(id);
                            all.parents[a.max(b)] = a.min(b);
                        }
                    });
                }
                Op::ICmp(..) => {}
                op if op.is_marker() => {}
                Op::Load { access, .. } if access.is_plain() => {}
                Op::Store { ptr, value, access, .. } if access.is_plain() => {
                    written.push(ptr);
                    escaping.push(value);
                }
                Op::Intrinsic { intrinsic, args, .. }
                    if bulk_length(function, intrinsic, function.list(args)).is_some() =>
                {
                    written.push(function.list(args)[0]);
                }
                op => function.for_each_operand(op, |operand| escaping.push(operand)),
            }
        }
        for id in escaping.into_iter().filter_map(Value::as_inst) {
            let class = all.class(id);
            all.escapes[class] = true;
        }
        for id in written.into_iter().filter_map(Value::as_inst) {
            let class = all.class(id);
            all.is_written[class] = true;
        }
        all
    }

    fn class(&self, mut id: InstId) -> InstId {
        while self.parents[id] != id {
            id = self.parents[id];
        }
        id
    }

    pub(super) fn escapes(&self, id: InstId) -> bool {
        self.escapes[self.class(id)]
    }

    pub(super) fn param_escapes(&self, index: usize) -> bool {
        self.escapes(Id::new(index))
    }

    pub(super) fn param_is_written(&self, index: usize) -> bool {
        self.is_written[self.class(Id::new(index))]
    }
}

/// The length of a bulk operation that is taken byte by byte.
pub(super) fn bulk_length(
    function: &Function,
    intrinsic: Intrinsic,
    args: &[Value],
) -> Option<u64> {
    let is_plain = intrinsic.is_bulk_memory() && function.small_int(args[3]) == Some(0);
    let length = is_plain.then(|| function.small_int(args[2])).flatten()?;
    (0..=MAX_BULK_BYTES).contains(&length).then_some(length as u64)
}
