//! Wide accesses: fills and copies that can be treated as plain ones, and the alignment they need.

use warpline_ir::{Align, Editor, Function, InstId, Intrinsic, Op, Value};

/// A `memset`, `memcpy` or `memmove` of constant size that is not volatile.
pub(crate) struct BulkAccess {
    pub(crate) to: Value,
    /// `None` for `memset`.
    pub(crate) from: Option<Value>,
    pub(crate) size: u64,
}

impl BulkAccess {
    pub(crate) fn of(function: &Function, op: Op) -> Option<BulkAccess> {
        let Op::Intrinsic { intrinsic, args, .. } = op else { return None };
        let &[to, from, size, volatile] = function.list(args) else { return None };
        let size = u32::try_from(function.small_int(size)?).ok()?.into();
        let from = (intrinsic != Intrinsic::Memset).then_some(from);
        let is_simple = intrinsic.is_bulk_memory() && function.small_int(volatile) == Some(0);
        is_simple.then_some(BulkAccess { to, from, size })
    }
}

pub(crate) fn raise_slot_alignment(editor: &mut Editor, slot: InstId, at_least: Align) {
    if let Op::Alloca { size, count, align } = editor[slot].op {
        editor.set_op(slot, Op::Alloca { size, count, align: align.max(at_least) });
    }
}
