//! Raises the alignment of an access that would otherwise be made in pieces.
//!
//! ```text
//! %s = alloca [8 x float], align 4          %s = alloca [8 x float], align 16
//! memset(ptr align 4 %s, 0, 32)       =>    memset(ptr align 16 %s, 0, 32)
//! ```
//!
//! A front end states only the alignment of the element type. More may follow from that of the object
//! and from the known bits of the indices, and a stack slot can be given any. If an index is poison,
//! the access is undefined already.

use warpline_ir::{Access, Align, Editor, Facts, Function, InstId, Op, Value};

use crate::analysis::{Derivation, MemoryLocation};
use crate::utils::raise_slot_alignment;
use crate::{Context, Remark};

/// No access to a slot or to shared memory is wider.
const MAX_USEFUL_BYTES: u64 = 16;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut inference = Inference { function, cx, editor: Editor::new(function) };
    for (id, inst) in function.insts() {
        match inst.op {
            Op::Load { ptr, access, facts } if access.is_plain() => {
                let size = function.types.store_size(inst.ty);
                if let Some(align) = inference.raised(id, ptr, size, access.align) {
                    inference
                        .editor
                        .set_op(id, Op::Load { ptr, access: Access::plain(align), facts });
                }
            }
            Op::Store { ptr, value, access, facts } if access.is_plain() => {
                let size = function.types.store_size(function.type_of(value));
                if let Some(align) = inference.raised(id, ptr, size, access.align) {
                    let access = Access::plain(align);
                    inference.editor.set_op(id, Op::Store { ptr, value, access, facts });
                }
            }
            Op::Intrinsic { .. } => inference.visit_bulk(id),
            _ => {}
        }
    }
    inference.editor.finish()
}

struct Inference<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
}

impl Inference<'_> {
    fn visit_bulk(&mut self, id: InstId) {
        let function = self.function;
        let op @ Op::Intrinsic { intrinsic, args, facts } = function[id].op else { return };
        let Some((written, read)) = MemoryLocation::of_bulk(function, op) else { return };
        let stated = function.facts(facts);
        let mut aligns = stated.aligns;
        let pointers = &function.list(args)[..1 + usize::from(read.is_some())];
        for (align, &pointer) in aligns.iter_mut().zip(pointers) {
            *align = self.raised(id, pointer, written.size, *align).unwrap_or(*align);
        }
        if aligns != stated.aligns {
            let facts = self.editor.add_facts(Facts { aligns, ..stated.clone() });
            self.editor.set_op(id, Op::Intrinsic { intrinsic, args, facts });
        }
    }

    /// `None` unless more than `stated` holds, and is of use to an access of `size` bytes.
    #[inline]
    fn raised(&mut self, id: InstId, pointer: Value, size: u64, stated: Align) -> Option<Align> {
        let useful = Align::of(1 << size.clamp(1, MAX_USEFUL_BYTES).ilog2());
        if stated >= useful {
            return None;
        }
        let derivation = Derivation::of(self.function, self.cx, pointer);
        let align = Some(derivation.achievable_at(0).min(useful)).filter(|&it| it > stated)?;
        derivation.alloca.inspect(|&slot| raise_slot_alignment(&mut self.editor, slot, align));
        self.cx.remark(id, Remark::Rewrote("this is better aligned than the source says"));
        Some(align)
    }
}
