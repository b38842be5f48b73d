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
    BinOp, CastOp, Editor, Extension, Flags, Function, Inst, InstId, IntPredicate, Op, Table, Value,
};

use crate::rewrite::{Cursor, Draft, drop_poison_flags};
use crate::{Analyses, Remark, Tuning};

/// One rewrite can open the way for another, as long as the chain of operations is.
const MOST_ROUNDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Binary(BinOp, Value, Value),
    /// The index is seen through any sign extension.
    Address(Value, Value, u32),
}

fn binary_key(op: BinOp, a: Value, b: Value) -> Key {
    Key::Binary(op, a.min(b), a.max(b))
}

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let mut pass = Reassociation {
        function,
        analyses,
        draft: Draft::new(function),
        seen: FxHashMap::with_capacity_and_hasher(function.inst_count() / 2, Default::default()),
        counts: analyses.uses().counts(),
        retry: Vec::new(),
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
    while let Some(id) = pass.retry.pop() {
        pass.visit(id);
    }
    pass.draft.finish_clean()
}

struct Reassociation<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    draft: Draft<'a>,
    seen: FxHashMap<Key, SmallVec<[InstId; 2]>>,
    /// How many uses each instruction has now.
    counts: Table<InstId, u32>,
    /// Instructions that have become the only user of an operand, or have an unused part.
    retry: Vec<InstId>,
    is_retrying: bool,
}

impl Reassociation<'_> {
    /// Instructions are changed in place, so ids and use counts keep their meaning.
    fn current(&self) -> &Function {
        self.draft.current()
    }

    /// An associative operation, which may be a minimum or maximum written as a `select`.
    fn as_binary(&self, value: Value) -> Option<(BinOp, Value, Value)> {
        let inst = self.current().definition(value)?;
        match inst.op {
            Op::Binary(op, a, b) if matches!(op, BinOp::Add | BinOp::Mul) || op.is_min_max() => {
                Some((op, a, b))
            }
            Op::Select(..) => as_min_max(self.current(), inst.op)
                .filter(|_| inst.ty.scalar().int_bits().is_some()),
            _ => None,
        }
    }

    /// Whether `inner` goes if `user` stops using it.
    fn serves_only(&self, inner: Value, user: InstId) -> bool {
        let own_uses = if let Op::Select(test, ..) = self.current()[user].op {
            1 + u32::from(self.analyses.uses().is_single(test))
        } else {
            1
        };
        inner.as_inst().and_then(|id| self.counts.get(id)) == Some(&own_uses)
    }

    /// The nearest instruction that computes `key`. Reviving an unused one saves nothing unless
    /// several share it, so that waits until those that are needed anyway have had their turn.
    fn find(&mut self, key: Key, at: InstId) -> Option<InstId> {
        const MOST_TRIES: usize = 8;
        let mut recent = self.seen.get(&key)?.iter().copied().rev().take(MOST_TRIES);
        let part = recent.find(|&part| {
            (self.counts[part] > 0 || self.analyses.uses().users(part).is_empty())
                && self.analyses.dominators().is_available(self.function, part.into(), at)
        })?;
        if self.counts[part] == 0 && !self.is_retrying {
            self.retry.push(at);
            return None;
        }
        Some(part)
    }

    fn release(&mut self, value: Value) {
        let Some(id) = value.as_inst().filter(|&id| self.counts.get(id) > Some(&0)) else { return };
        self.counts[id] -= 1;
        if self.counts[id] == 1 {
            self.retry.extend(self.analyses.uses().users(id).iter().take(4));
        }
    }

    fn narrowed(&self, index: Value) -> Value {
        match self.current().definition(index) {
            Some(inst) => match inst.op {
                Op::Cast(CastOp::SExt, source) => source,
                Op::Cast(CastOp::ZExt, source) if inst.flags.contains(Flags::NNEG) => source,
                _ => index,
            },
            None => index,
        }
    }

    fn visit(&mut self, id: InstId) {
        for _ in 0..MOST_ROUNDS {
            let (key, is_changed) = match (self.as_binary(id.into()), self.current()[id].op) {
                _ if self.counts[id] == 0 && !self.analyses.uses().users(id).is_empty() => return,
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
            self.analyses
                .remark(id, Remark::Rewrote("regrouped around a part that is already computed"));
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
                    self.reuse(part).set(id, regrouped);
                    inner.as_inst().into_iter().for_each(|inner| self.counts[inner] = 0);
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
        let (function, sum) = (self.function, self.narrowed(index));
        let Some(inst @ &Inst { op: Op::Binary(BinOp::Add, a, b), .. }) =
            self.current().definition(sum)
        else {
            return false;
        };
        let is_extended = function.types.bits_of(inst.ty) < function.types.bits_of(function[id].ty);
        let dies = self.analyses.uses().is_single(sum) && self.analyses.uses().is_single(index);
        if is_extended && !inst.flags.contains(Flags::NSW) || !dies {
            return false;
        }
        for (paired, rest) in [(a, b), (b, a)] {
            let part = self.find(Key::Address(base, self.narrowed(paired), scale), id);
            // Losing `nneg` would change what the basis's index means.
            let is_sound = |&part: &InstId| {
                let Op::Gep { index, .. } = function[part].op else { return false };
                self.analyses.poison().is_fatal(part)
                    || !matches!(function.op_of(index), Some(Op::Cast(CastOp::ZExt, _)))
                        && self.current()[part].op == function[part].op
            };
            if let Some(part) = part.filter(is_sound) {
                let mut cursor = Cursor::before(self.reuse(part), id);
                let index = cursor.resize(rest, function.type_of(index), Extension::Sign);
                let op = Op::Gep { base: part.into(), index, scale };
                cursor.editor.set(id, Inst::new(op, function[id].ty, function[id].origin));
                return true;
            }
        }
        false
    }

    fn reuse(&mut self, part: InstId) -> &mut Editor {
        let (is_fatal, min_max) =
            (self.analyses.poison().is_fatal(part), self.as_binary(part.into()));
        self.counts[part] += 1;
        let editor = self.draft.edit();
        if let (Op::Select(..), Some((op, a, b))) = (editor[part].op, min_max) {
            // Its comparison may carry `samesign`.
            editor.set_op(part, Op::Binary(op, a, b));
        }
        if !is_fatal {
            drop_poison_flags(editor, part);
        }
        editor
    }
}

/// `select (icmp a, b), a, b` as the minimum or maximum that it is.
pub(super) fn as_min_max(function: &Function, op: Op) -> Option<(BinOp, Value, Value)> {
    use IntPredicate::*;
    let Op::Select(test, a, b) = op else { return None };
    let predicate = match function.op_of(test)? {
        Op::ICmp(predicate, x, y) if (x, y) == (a, b) => predicate,
        Op::ICmp(predicate, x, y) if (x, y) == (b, a) => predicate.swapped(),
        _ => return None,
    };
    let op = match predicate {
        Slt | Sle => BinOp::SMin,
        Sgt | Sge => BinOp::SMax,
        Ult | Ule => BinOp::UMin,
        Ugt | Uge => BinOp::UMax,
        Eq | Ne => return None,
    };
    Some((op, a, b))
}
