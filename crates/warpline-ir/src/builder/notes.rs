//! Takes [notes](crate::unread) on what the builder drops.

use super::literal::LiteralKind;
use super::{Builder, Call, CallTarget};
use crate::{AttributeIndex, Effects, Global, InstId, Op, Ordering, Origin, Unread, UnreadKind};

impl Builder<'_> {
    /// Files the notes on the instruction that has just been read.
    #[inline]
    pub(crate) fn file_notes(&mut self, origin: Origin) {
        if self.notes.is_enabled() {
            self.unread.extend(self.notes.take(Some(origin)));
        }
    }

    pub(crate) fn note_bundle(&mut self) {
        self.notes.add(AttributeIndex::Whole, UnreadKind::Opaque, Unread::OPERAND_BUNDLE);
    }

    /// In the IR a `cmpxchg` never fails spuriously.
    pub(crate) fn note_weakness(&mut self, is_weak: bool) {
        if is_weak {
            self.notes.add(AttributeIndex::Whole, UnreadKind::Promise, "weak");
        }
    }

    /// In the IR a `cmpxchg` has one ordering for both outcomes.
    pub(crate) fn note_orderings(&mut self, success: Ordering, failure: Ordering) {
        let orderings = format_args!("cmpxchg {} {}", success.keyword(), failure.keyword());
        self.notes.add(AttributeIndex::Whole, UnreadKind::Promise, orderings);
    }

    /// Builds a call, and drops the notes on what that keeps in full.
    pub(super) fn noted_call(&mut self, call: Call<'_>) -> Result<Option<InstId>, String> {
        let name = match &call.called {
            CallTarget::Intrinsic(name) => name.escape_ascii().to_string(),
            CallTarget::Address(_) | CallTarget::Asm(_) => String::new(),
        };
        let args = call.args.clone();
        let Some(id) = self.build_call(call)? else {
            if name.starts_with("llvm.dbg.") {
                self.notes.retain(|_| false);
                return Ok(None);
            }
            let operands = args.iter().map(|&arg| match arg.as_inst() {
                Some(id) => format!("{:?}", self.editor[id].origin),
                None => format!("{:?}", self.editor.constant(arg)),
            });
            let text = format!("{name}({})", operands.collect::<Vec<_>>().join(", "));
            self.notes.retain(|note| note.kind != UnreadKind::Promise);
            self.notes.add(AttributeIndex::Whole, UnreadKind::Marker, text);
            return Ok(None);
        };
        let op = self.editor[id].op;
        if self.editor.lifetime_marker(op).is_some() {
            self.notes.retain(|note| note.kind != UnreadKind::Promise);
        }
        let has_range = self.editor.facts(op.facts()).range.is_some();
        let is_bulk = matches!(op, Op::Intrinsic { intrinsic, .. } if intrinsic.is_bulk_memory());
        let uses_memory = self.editor.effects(&op).intersects(Effects::READS | Effects::WRITES);
        self.notes.retain(|note| match note.name() {
            "range" => note.index != AttributeIndex::Result || !has_range,
            "align" => !is_bulk,
            // It promises that the callee leaves the caller's stack alone.
            "tail" => uses_memory,
            _ => true,
        });
        Ok(Some(id))
    }

    /// Constant expressions lose their flags. Those are true of an address within its variable.
    pub(super) fn note_flags(&mut self, kind: &LiteralKind<'_>) {
        let (kind, text) = match kind {
            LiteralKind::Address(reference, offset) if reference.has_flags => {
                let size = match self.module.resolve(&reference.name) {
                    Some(Global::Variable(it)) if it.ty.is_sized() => {
                        self.module.types.size_of(it.ty)
                    }
                    _ => 0,
                };
                if u64::try_from(*offset).is_ok_and(|offset| offset <= size) {
                    return;
                }
                let name = reference.name.escape_ascii();
                (UnreadKind::Promise, format!("inbounds @{name} + {offset}"))
            }
            LiteralKind::Binary(op, _) => (UnreadKind::Opaque, op.keyword().into()),
            LiteralKind::Offset(..) => (UnreadKind::Opaque, "getelementptr".into()),
            _ => return,
        };
        self.unread.push(Unread { origin: None, index: AttributeIndex::Whole, kind, text });
    }
}
