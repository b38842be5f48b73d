//! Lifetime markers, which in the IR name a whole `alloca`.
//!
//! Before LLVM 22 a marker has a size, and any pointer. If we cannot tell which slot one is for,
//! it may be the start of any, so the function loses all its markers. That is only more defined.

use super::Builder;
use crate::{
    AttributeIndex, CastOp, ConstKind, FactsId, Flags, InstId, Intrinsic, Op, Type, UnreadKind,
    Value,
};

/// Casts and steps of zero between a slot and its marker.
const MAX_STEPS: usize = 8;

impl Builder<'_> {
    /// `None` for a marker that is dropped.
    pub(super) fn lifetime_marker(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Value],
    ) -> Option<InstId> {
        let (size, pointer) = match *args {
            [pointer] => (None, pointer),
            [size, pointer] => (Some(size), pointer),
            _ => return self.drop_marker(),
        };
        if let Some(ConstKind::Poison | ConstKind::Undef) = self.editor.constant(pointer) {
            return None;
        }
        let Some(slot) = self.whole_slot(pointer, size) else { return self.drop_marker() };
        let args = self.editor.add_list(&[slot.into()]);
        let op = Op::Intrinsic { intrinsic, args, facts: FactsId::NONE };
        let id = self.push(op, Type::Void, Flags::empty());
        self.lifetime_markers.push(id);
        Some(id)
    }

    /// To be called once the whole body is read.
    pub(crate) fn finish_lifetimes(&mut self) {
        if !self.has_unknown_marker {
            return;
        }
        for id in std::mem::take(&mut self.lifetime_markers) {
            let inst = self.editor[id];
            if let Some((intrinsic, slot)) = self.editor.lifetime_marker(inst.op) {
                let text = format!("llvm.{}({:?})", intrinsic.keyword(), self.editor[slot].origin);
                self.notes.add(AttributeIndex::Whole, UnreadKind::Marker, text);
                self.file_notes(inst.origin);
            }
            self.editor.remove(id);
        }
    }

    fn drop_marker(&mut self) -> Option<InstId> {
        self.has_unknown_marker = true;
        None
    }

    /// The `alloca` that starts at `pointer`, if it has `size` bytes. A size of -1 fits any.
    fn whole_slot(&self, mut pointer: Value, size: Option<Value>) -> Option<InstId> {
        let editor = &self.editor;
        let stated = size.map_or(Some(-1), |size| editor.small_int(size))?;
        for _ in 0..MAX_STEPS {
            pointer = match editor.op_of(pointer)? {
                Op::Cast(CastOp::Bitcast | CastOp::AddrSpace, source) => source,
                Op::Gep { base, index, .. } if editor.small_int(index) == Some(0) => base,
                Op::Alloca { size, count, .. } => {
                    let actual = editor.small_int(count).and_then(|n| n.checked_mul(size.into()));
                    return pointer.as_inst().filter(|_| stated == -1 || actual == Some(stated));
                }
                _ => return None,
            };
        }
        None
    }
}
