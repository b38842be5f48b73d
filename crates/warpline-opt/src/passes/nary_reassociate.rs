//! Regroups a sum, product, minimum, maximum or address so that it uses a part that is already
//! computed.
//!
//! ```text
//! %ac = add i32 %a, %c            %ac = add i32 %a, %c
//! %ab = add i32 %a, %b       =>   %x = add i32 %ac, %b
//! %x = add i32 %ab, %c
//! ```
//!
//! The inner operation must have no other use, so each rewrite saves it. The part that is reused
//! has only operands that the old value had; unless it cannot be poison, it loses its flags. An
//! index is split across a sign extension only where it cannot wrap.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{
    BinOp, CastOp, Editor, Extension, Flags, Function, Inst, InstId, Op, Table, Value,
};

use crate::utils::{Cursor, as_min_max};
use crate::{Context, Remark};

/// One rewrite can open the way for another, as long as the chain of operations is.
const MAX_ROUNDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Binary(BinOp, Value, Value),
    /// The index is seen through any sign extension.
    Address(Value, Value, u32),
}

fn binary_key(op: BinOp, a: Value, b: Value) -> Key {
    Key::Binary(op, a.min(b), a.max(b))
}

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut pass = Reassociation {
        function,
        cx,
        editor: Editor::new(function),
        seen: FxHashMap::with_capacity_and_hasher(function.inst_count() / 2, Default::default()),
        counts: cx.uses().counts(),
        worklist: Vec::new(),
        is_retrying: false,
    };
    for (id, inst) in function.insts() {
        if matches!(inst.op, Op::Binary(op, ..) if !op.is_float())
            || matches!(inst.op, Op::Gep { .. } | Op::Select(..))
        {
            pass.visit(id);
        }
    }
    pass.is_retrying = true;
    while let Some(id) = pass.worklist.pop() {
        pass.visit(id);
    }
    pass.editor.finish_clean()
}

/// Instructions are changed in place, so ids and use counts keep their meaning.
struct Reassociation<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    seen: FxHashMap<Key, SmallVec<[InstId; 2]>>,
    /// How many uses each instruction has now.
    counts: Table<InstId, u32>,
    /// Instructions that have become the only user of an operand, or have an unused part.
    worklist: Vec<InstId>,
    is_retrying: bool,
}

impl Reassociation<'_> {
    /// An associative operation, which may be a minimum or maximum written as a `select`.
    fn as_binary(&self, value: Value) -> Option<(BinOp, Value, Value)> {
        let inst = self.editor.definition(value)?;
        match inst.op {
            Op::Binary(op, a, b) if matches!(op, BinOp::Add | BinOp::Mul) || op.is_min_max() => {
                Some((op, a, b))
            }
            Op::Select(..) => {
                as_min_max(&self.editor, inst.op).filter(|_| inst.ty.scalar().int_bits().is_some())
            }
            _ => None,
        }
    }

    /// Whether `inner` goes if `user` stops using it.
    fn serves_only(&self, inner: Value, user: InstId) -> bool {
        let own_uses = if let Op::Select(test, ..) = self.editor[user].op {
            1 + u32::from(self.cx.uses().is_single(test))
        } else {
            1
        };
        inner.as_inst().and_then(|id| self.counts.get(id)) == Some(&own_uses)
    }

    /// The nearest instruction that computes `key`. Reviving an unused one saves nothing unless
    /// several share it, so that waits until those that are needed anyway have had their turn.
    fn find(&mut self, key: Key, at: InstId) -> Option<InstId> {
        const MAX_TRIES: usize = 8;
        let mut recent = self.seen.get(&key)?.iter().copied().rev().take(MAX_TRIES);
        let part = recent.find(|&part| {
            (self.counts[part] > 0 || self.cx.uses().users(part).is_empty())
                && self.cx.dominators().is_available(self.function, part.into(), at)
        })?;
        if self.counts[part] == 0 && !self.is_retrying {
            self.worklist.push(at);
            return None;
        }
        Some(part)
    }

    fn release(&mut self, value: Value) {
        let Some(id) = value.as_inst().filter(|&id| self.counts.get(id) > Some(&0)) else { return };
        self.counts[id] -= 1;
        if self.counts[id] == 1 {
            self.worklist.extend(self.cx.uses().users(id).iter().take(4));
        }
    }

    fn narrowed(&self, index: Value) -> Value {
        match self.editor.definition(index) {
            Some(inst) => match inst.op {
                Op::Cast(CastOp::SExt, source) => source,
                Op::Cast(CastOp::ZExt, source) if inst.flags.contains(Flags::NNEG) => source,
                _ => index,
            },
            None => index,
        }
    }

    fn visit(&mut self, id: InstId) {
        for _ in 0..MAX_ROUNDS {
            let (key, is_changed) = match (self.as_binary(id.into()), self.editor[id].op) {
                _ if self.counts[id] == 0 && !self.cx.uses().users(id).is_empty() => return,
                (Some((op, a, b)), _) => (binary_key(op, a, b), self.regroup(id, op, [a, b])),
                (_, Op::Gep { base, index, scale })
                    if self.function[id].ty.space().is_some() && !index.is_const() =>
                {
                    (
                        Key::Address(base, self.narrowed(index), scale),
                        self.split_index(id, base, index, scale),
                    )
                }
                _ => return,
            };
            // The value is still known by its old grouping too.
            self.seen.entry(key).or_default().push(id);
            if !is_changed {
                return;
            }
            self.cx.remark(id, Remark::Rewrote("regrouped around a part that is already computed"));
        }
    }

    fn regroup(&mut self, id: InstId, op: BinOp, operands: [Value; 2]) -> bool {
        for (inner, c) in [(operands[0], operands[1]), (operands[1], operands[0])] {
            let Some((_, a, b)) =
                self.as_binary(inner).filter(|parts| parts.0 == op && self.serves_only(inner, id))
            else {
                continue;
            };
            for (paired, rest) in [(a, b), (b, a)] {
                if let Some(part) =
                    self.find(binary_key(op, paired, c), id).filter(|&part| inner != part.into())
                {
                    let regrouped = Inst {
                        op: Op::Binary(op, part.into(), rest),
                        flags: Flags::empty(),
                        ..self.function[id]
                    };
                    self.reuse(part);
                    self.editor.set(id, regrouped);
                    self.counts[inner.as_inst().expect("it has operands")] = 0;
                    self.release(paired);
                    self.release(c);
                    return true;
                }
            }
        }
        false
    }

    /// `&p[a + b]` from `&p[a]`.
    fn split_index(&mut self, id: InstId, base: Value, index: Value, scale: u32) -> bool {
        let function = self.function;
        let sum = self.narrowed(index);
        let Some(inst @ &Inst { op: Op::Binary(BinOp::Add, a, b), .. }) =
            self.editor.definition(sum)
        else {
            return false;
        };
        let is_extended = function.types.bits_of(inst.ty) < function.types.bits_of(function[id].ty);
        let dies = self.cx.uses().is_single(sum) && self.cx.uses().is_single(index);
        if is_extended && !inst.flags.contains(Flags::NSW) || !dies {
            return false;
        }
        for (paired, rest) in [(a, b), (b, a)] {
            let part = self.find(Key::Address(base, self.narrowed(paired), scale), id);
            // Losing `nneg` would change what the basis's index means.
            let is_sound = |&part: &InstId| {
                let Op::Gep { index, .. } = function[part].op else { return false };
                self.cx.poison().poison_is_ub(part)
                    || !matches!(function.op_of(index), Some(Op::Cast(CastOp::ZExt, _)))
                        && self.editor[part].op == function[part].op
            };
            if let Some(part) = part.filter(is_sound) {
                self.reuse(part);
                let mut cursor = Cursor::before(&mut self.editor, id);
                let index = cursor.resize(rest, function.type_of(index), Extension::Sign);
                let op = Op::Gep { base: part.into(), index, scale };
                cursor.editor.set(id, Inst::new(op, function[id].ty, function[id].origin));
                return true;
            }
        }
        false
    }

    /// Readies `part` to serve in a computation that did not use it.
    fn reuse(&mut self, part: InstId) {
        let poison_is_ub = self.cx.poison().poison_is_ub(part);
        let min_max = self.as_binary(part.into());
        self.counts[part] += 1;
        let editor = &mut self.editor;
        if let (Op::Select(..), Some((op, a, b))) = (editor[part].op, min_max) {
            // Its comparison may carry `samesign`.
            editor.set_op(part, Op::Binary(op, a, b));
        }
        if !poison_is_ub {
            editor.drop_poison_annotations(part);
        }
    }
}
