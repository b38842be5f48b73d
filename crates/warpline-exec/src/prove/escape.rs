//! Escape analysis: which pointers the function keeps to itself, and which of those it writes
//! through.

use warpline_ir::{Captures, CastOp, Function, Id, InstId, Intrinsic, Op, Table, Value};

/// A longer `memcpy`, `memmove` or `memset` is an event, not a row of loads and stores.
const MAX_BULK_BYTES: i64 = 512;

/// Pointers that are derived from each other form a class, which escapes or is written as a whole.
pub(super) struct Escapes {
    parents: Table<InstId, InstId>,
    escapes: Table<InstId, bool>,
    /// It escapes for longer than one instruction.
    is_captured: Table<InstId, bool>,
    is_written: Table<InstId, bool>,
}

impl Escapes {
    pub(super) fn new(function: &Function) -> Escapes {
        let parents = function.insts().map(|(id, _)| id).collect();
        let mut all = Escapes {
            parents,
            escapes: Table::default(),
            is_captured: Table::default(),
            is_written: Table::default(),
        };
        let mut escaping = Vec::new();
        let mut captured = Vec::new();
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
                    captured.push(value);
                }
                Op::Intrinsic { intrinsic, args, .. }
                    if bulk_length(function, intrinsic, function.list(args)).is_some() =>
                {
                    written.push(function.list(args)[0]);
                }
                op => {
                    let mut positions = 0..;
                    function.for_each_operand(op, |operand| {
                        escaping.push(operand);
                        if positions.next().is_some_and(|it| !is_borrowed(function, op, it)) {
                            captured.push(operand);
                        }
                    });
                }
            }
        }
        all.escapes = all.classes_of(escaping);
        all.is_captured = all.classes_of(captured);
        all.is_written = all.classes_of(written);
        all
    }

    fn classes_of(&self, pointers: Vec<Value>) -> Table<InstId, bool> {
        let mut is_member = Table::filled(self.parents.len(), false);
        for id in pointers.into_iter().filter_map(Value::as_inst) {
            is_member[self.class(id)] = true;
        }
        is_member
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

    /// Whether it escapes only for the time of some instructions. The formulas take that for good.
    pub(super) fn is_lent(&self, id: InstId) -> bool {
        self.escapes(id) && !self.is_captured[self.class(id)]
    }

    pub(super) fn param_escapes(&self, index: usize) -> bool {
        self.escapes(Id::new(index))
    }

    pub(super) fn param_is_written(&self, index: usize) -> bool {
        self.is_written[self.class(Id::new(index))]
    }
}

/// Whether `op` keeps no way to access what the operand at `position` points to.
fn is_borrowed(function: &Function, op: Op, position: usize) -> bool {
    match op {
        Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } => position == 0,
        Op::Intrinsic { intrinsic, .. } => intrinsic.is_bulk_memory(),
        Op::Call { callee, .. } => {
            function.callees[callee].signature.params.get(position).is_some_and(|param| {
                param.byval.is_some()
                    || !param
                        .captures
                        .intersects(Captures::PROVENANCE | Captures::RETURNED_PROVENANCE)
            })
        }
        _ => false,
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
