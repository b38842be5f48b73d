//! Reads the original in place of a copy that is never changed.
//!
//! ```text
//! %t = alloca [64 x i32]
//! memcpy(%t, @table, 256)        =>    %x = load i32, ptr (@table + %i * 4)
//! %x = load i32, ptr (%t + %i * 4)
//! ```
//!
//! Such copies come from constant initialisers, from arguments and results that are passed by value,
//! and from a kernel's parameters. `sroa` takes those with constant indices; the rest would stay on
//! the stack. The copy must fill the whole slot, so that the source can be read wherever the slot
//! can, and nothing may write the source between the copy and a read.

use rustc_hash::FxHashSet;
use warpline_ir::{
    Align, CastOp, Cfg, Editor, Facts, Function, InstId, Intrinsic, Op, Place, Type, Value,
};

use crate::analysis::{Derivation, Iterations, MemoryLocation, extent};
use crate::utils::Cursor;
use crate::{Context, Remark};

/// How many uses a copy may have if each must be checked against the writes before it.
const MAX_CHECKED_READS: usize = 256;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    let mut forwarded = FxHashSet::default();
    for (id, inst) in function.insts() {
        if let Op::Intrinsic { intrinsic: Intrinsic::Memcpy | Intrinsic::Memmove, .. } = inst.op
            && let Some(copy) = Temporary::filled_by(function, cx, id)
            // The reads of that one now go elsewhere, so this waits for the next run.
            && copy.source_slot.is_none_or(|slot| !forwarded.contains(&slot))
        {
            match copy.obstacle(function, cx) {
                Some(reason) => cx.remark(id, Remark::Declined(reason)),
                None => {
                    cx.remark(id, Remark::Rewrote("the original is read in place of this copy"));
                    forwarded.insert(copy.slot);
                    copy.forward(&mut editor, cx);
                }
            }
        }
    }
    editor.finish_clean()
}

/// A stack slot that one copy fills, and that is otherwise only read.
struct Temporary {
    slot: InstId,
    copy: InstId,
    source: MemoryLocation,
    /// The `alloca` that the source lies in.
    source_slot: Option<InstId>,
    reads: Vec<InstId>,
    /// The most that a read claims.
    align: Align,
}

impl Temporary {
    fn filled_by(function: &Function, cx: &dyn Context, copy: InstId) -> Option<Temporary> {
        let (written, source) = MemoryLocation::of_bulk(function, function[copy].op)?;
        let source = source.filter(|it| it.size != MemoryLocation::UNBOUNDED)?;
        let slot = written.base.as_inst().filter(|&id| is_alloca(function, id))?;
        if written.offset != 0 || written.size != extent(function, function[slot].op)?.0 {
            return None;
        }
        let source_slot =
            cx.aliases().slot(function, source.base).filter(|&id| is_alloca(function, id));
        let mut temporary =
            Temporary { slot, copy, source, source_slot, reads: Vec::new(), align: Align::ONE };
        let mut worklist = vec![slot];
        while let Some(pointer) = worklist.pop() {
            for &user in cx.uses().users(pointer).iter().filter(|&&user| user != copy) {
                match function[user].op {
                    Op::Gep { .. } if function[user].ty == function[slot].ty => worklist.push(user),
                    op if op.is_marker() => {}
                    op => {
                        temporary.align =
                            temporary.align.max(read_alignment(function, op, pointer)?);
                        temporary.reads.push(user);
                    }
                }
            }
        }
        (source_slot != Some(slot)).then_some(temporary)
    }

    fn obstacle(&self, function: &Function, cx: &dyn Context) -> Option<&'static str> {
        let Temporary { copy, source, .. } = *self;
        let dominators = cx.dominators();
        let follows_copy = |&read: &InstId| dominators.is_available(function, copy.into(), read);
        let sees_source = |&user: &InstId| {
            function[user].op.is_marker() || dominators.is_available(function, source.base, user)
        };
        if !self.reads.iter().all(follows_copy)
            || !cx.uses().users(self.slot).iter().all(sees_source)
        {
            return Some("this copy stays: it may be read where it was not made");
        }
        let stated = function.facts(source.facts).aligns[1];
        let known = Derivation::of(function, cx, source.base).at(source.offset);
        if stated.max(known) < self.align {
            return Some("this copy stays: it is better aligned than the original");
        }
        let is_marker = |id: InstId| {
            function
                .lifetime_marker(function[id].op)
                .is_some_and(|it| Some(it.1) == self.source_slot)
        };
        // A copy out of the slot may also write the source, if only after it has read.
        let is_changed_for = |&read: &InstId| {
            let writers = cx.clobbers().between(function, cx.loops(), copy, read);
            writers.may_write_except(function, cx.aliases(), &source, is_marker)
                || cx.aliases().may_write(function, read, &source, Iterations::Any)
        };
        let may_change = !cx.aliases().is_read_only(function, source.base)
            && (self.reads.len() > MAX_CHECKED_READS || self.reads.iter().any(is_changed_for));
        may_change.then_some("this copy stays: the original may change before it is read")
    }

    fn forward(&self, editor: &mut Editor, cx: &dyn Context) {
        editor.remove(self.copy);
        // The source now lives as long as the copy did.
        for slot in self.source_slot.into_iter().chain([self.slot]) {
            let markers = cx.uses().users(slot).iter().filter(|&&it| editor[it].op.is_marker());
            markers.copied().collect::<Vec<_>>().into_iter().for_each(|it| editor.remove(it));
        }
        // What the reads promise is about the slot. The source may hold another type.
        for &read in &self.reads {
            let mut op = editor[read].op;
            let Facts { range, nonnull, aligns, .. } = *editor.facts(op.facts());
            if let Some(facts) = op.facts_mut() {
                *facts = editor.add_facts(Facts { range, nonnull, aligns, ..Facts::default() });
            }
            editor.set_op(read, op);
        }
        let MemoryLocation { base, offset, .. } = self.source;
        let place = base.as_inst().map_or(Place::Start(Cfg::ENTRY), Place::After);
        let ty = editor[self.slot].ty;
        let mut cursor = Cursor::new(editor, place, self.copy);
        let pointer = cursor.offset(base, offset);
        let pointer = cursor.cast(CastOp::AddrSpace, pointer, ty);
        editor.replace(self.slot, pointer);
    }
}

fn is_alloca(function: &Function, id: InstId) -> bool {
    matches!(function[id].op, Op::Alloca { .. }) && function[id].ty == Type::PTR
}

/// The alignment that `op` claims of `pointer`; `None` unless it only reads there.
fn read_alignment(function: &Function, op: Op, pointer: InstId) -> Option<Align> {
    let pointer = Value::from(pointer);
    match op {
        Op::Load { access, .. } => access.is_plain().then_some(access.align),
        Op::Intrinsic { args, facts, .. } => {
            MemoryLocation::of_bulk(function, op)?;
            (function.list(args)[0] != pointer).then(|| function.facts(facts).aligns[1])
        }
        Op::Call { callee, args, .. } => {
            let params = &function.callees[callee].signature.params;
            let mut passed = (0..).zip(function.list(args)).filter(|&(_, &arg)| arg == pointer);
            passed.try_fold(Align::ONE, |align, (position, _): (usize, _)| {
                let param = params.get(position)?;
                let natural = function.types.align_of(param.byval?);
                Some(align.max(param.align.unwrap_or(natural)))
            })
        }
        _ => None,
    }
}
