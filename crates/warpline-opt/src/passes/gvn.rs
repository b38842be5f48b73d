//! Does what `early-cse` does, and also replaces a load by what was last read or written there.
//!
//! ```text
//! store float %v, ptr %p            store float %v, ptr %p
//! store float %w, ptr %other   =>   store float %w, ptr %other
//! %x = load float, ptr %p           use(%v)
//! ```
//!
//! No write on any path between the two may overlap. Barriers, atomics and calls count as writing
//! everything that is not read-only.

use warpline_ir::{Editor, Function, Op};

use super::early_cse::{Expressions, merge};
use crate::rewrite::Available;
use crate::{Analyses, Remark, Tuning};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let mut editor = Editor::new(function);
    let mut expressions = Expressions::new(function, analyses);
    let mut accesses = Available::new(analyses.dominators(), function.inst_count() / 4);
    for &block in analyses.dominators().preorder() {
        for id in function.insts_in(block) {
            expressions.visit(&mut editor, block, id);
            let (pointer, ty) = match editor[id].op {
                Op::Load { ptr, access, .. } if access.is_plain() => (ptr, editor[id].ty),
                Op::Store { ptr, value, access, .. } if access.is_plain() => {
                    (ptr, editor.type_of(value))
                }
                _ => continue,
            };
            let is_load = matches!(editor[id].op, Op::Load { .. });
            let known = is_load.then(|| accesses.nearest(&(pointer, ty), block)).flatten();
            let known = known.filter(|&earlier| {
                let (writers, loops, objects) =
                    (analyses.writers(), analyses.loops(), analyses.objects());
                let may_change = writers.may_change_between(function, loops, objects, earlier, id);
                analyses.remark(
                    id,
                    match may_change {
                        true => Remark::Declined(
                            "this is read again: it may have been written meanwhile",
                        ),
                        false => Remark::Rewrote(
                            "what was last read or written there serves for this load",
                        ),
                    },
                );
                !may_change
            });
            match known.map(|earlier| (earlier, editor[earlier].op)) {
                Some((_, Op::Store { value, .. })) => editor.replace(id, value),
                Some((earlier, _)) => merge(&mut editor, earlier, id),
                None => drop(accesses.insert((pointer, ty), block, id)),
            }
        }
    }
    editor.finish()
}
