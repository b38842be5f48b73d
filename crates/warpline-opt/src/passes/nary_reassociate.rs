//! Regroups a sum, product, minimum, maximum or address so that it uses a part that is already
//! computed.
//!
//! ```text
//! %ac = add i32 %a, %c            %ac = add i32 %a, %c
//! %ab = add i32 %a, %b       =>   %x = add i32 %ac, %b
//! %x = add i32 %ab, %c
//! ```
//!
//! A part has all terms of the value but one, however it groups them. The operations on the way to
//! that one must have no other use, so each rewrite saves them, and rewrites go on until none is left.
//! A part has only terms that the old value had; unless it cannot be poison, it loses its flags.

mod addresses;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use warpline_ir::{BinOp, Editor, Extension, Flags, Function, Inst, InstId, Op, Table, Value};

use crate::utils::as_min_max;
use crate::{Context, Remark};

/// How many earlier instructions with the same key are tried.
const MAX_TRIES: usize = 8;
/// How far down the term that a part lacks is looked for.
const MAX_DEPTH: usize = 4;
/// How many operations are taken apart to see that two groupings have the same terms.
const MAX_OPENED: usize = 12;
/// How many users of a value are looked at.
const MAX_USERS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    /// The digest is the sum of the terms' hashes, so it does not depend on their grouping.
    Terms { op: BinOp, digest: u32 },
    /// The index is seen through its extension.
    Address { base: Value, index: Value, scale: u32 },
}

/// What is known of the terms of an associative operation.
#[derive(Clone, Copy)]
struct Terms {
    op: BinOp,
    digest: u32,
    /// Whether each occurs elsewhere too. If not, no other value can have them all.
    are_shared: bool,
}

/// `part op rest`.
struct Regrouping {
    part: InstId,
    /// The operations of the part that the old value did not use.
    opened: Insts,
    rest: Value,
}

type Insts = SmallVec<[InstId; 2]>;
type Values = SmallVec<[Value; 8]>;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut pass = Reassociation {
        function,
        cx,
        editor: Editor::new(function),
        seen: FxHashMap::with_capacity_and_hasher(function.inst_count() / 2, FxBuildHasher),
        terms: function.inst_table(None),
        counts: cx.uses().counts(),
        dead: FxHashSet::default(),
        merged: Vec::new(),
        split_with: FxHashMap::default(),
        worklist: Vec::new(),
        is_retrying: false,
    };
    for (id, inst) in function.insts() {
        match inst.op {
            Op::Gep { .. } => pass.visit_address(id),
            Op::Binary(..) | Op::Select(..) => pass.visit(id),
            _ => {}
        }
    }
    pass.is_retrying = true;
    while let Some(id) = pass.worklist.pop() {
        match function[id].op {
            Op::Gep { .. } => pass.split_index(id),
            Op::Cast(..) => pass.worklist.extend(cx.uses().users(id).iter().take(MAX_USERS)),
            _ => pass.regroup_fully(id),
        }
    }
    for (id, equal) in pass.merged {
        pass.editor.replace(id, equal.into());
    }
    pass.editor.finish_clean()
}

/// Instructions are changed in place, so ids and use counts keep their meaning.
struct Reassociation<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    seen: FxHashMap<Key, Insts>,
    terms: Table<InstId, Option<Terms>>,
    /// How many uses each instruction has now.
    counts: Table<InstId, u32>,
    /// What the rewrites have left unused.
    dead: FxHashSet<InstId>,
    /// Each value with its equal. They are replaced last, since ranges and flags are those of the source.
    merged: Vec<(InstId, InstId)>,
    /// The extension that was distributed over the index of each rewritten address.
    split_with: FxHashMap<InstId, Extension>,
    /// Instructions that have become the only user of an operand, or have an unused part.
    worklist: Vec<InstId>,
    is_retrying: bool,
}

impl Reassociation<'_> {
    /// An associative operation, which may be a sum written as an `or`, or a minimum or maximum
    /// written as a `select`.
    #[inline]
    fn as_binary(&self, value: Value) -> Option<(BinOp, Value, Value)> {
        let inst = self.editor.definition(value)?;
        match inst.op {
            Op::Binary(op, a, b) if matches!(op, BinOp::Add | BinOp::Mul) || op.is_min_max() => {
                Some((op, a, b))
            }
            Op::Binary(BinOp::Or, a, b) if inst.flags.contains(Flags::DISJOINT) => {
                Some((BinOp::Add, a, b))
            }
            Op::Select(..) => {
                as_min_max(&self.editor, inst.op).filter(|_| inst.ty.scalar().int_bits().is_some())
            }
            _ => None,
        }
    }

    fn operands(&self, op: BinOp, value: Value) -> Option<[Value; 2]> {
        self.as_binary(value).filter(|parts| parts.0 == op).map(|(_, a, b)| [a, b])
    }

    fn count(&self, value: Value) -> Option<u32> {
        self.counts.get(value.as_inst()?).copied()
    }

    #[inline]
    fn terms_of(&self, op: BinOp, value: Value) -> Terms {
        let are_shared = self.count(value) != Some(1);
        match value.as_inst().and_then(|id| self.terms.get(id)) {
            Some(&Some(own)) if own.op == op => {
                Terms { are_shared: are_shared || own.are_shared, ..own }
            }
            _ => {
                // The hash is linear in the id, and its square is not.
                let digest = (FxBuildHasher.hash_one(value).wrapping_pow(2) >> 32) as u32;
                Terms { op, digest, are_shared }
            }
        }
    }

    fn visit(&mut self, id: InstId) {
        let Some((op, a, b)) = self.as_binary(id.into()) else { return };
        if self.only_feeds_itself(id) {
            self.cx.remark(id, Remark::Rewrote("only its own next value used it, so it is gone"));
            let phi = Value::from(self.cx.uses().users(id)[0]);
            return self.set(id, Op::Binary(op, phi, phi));
        }
        let [a, b] = [a, b].map(|value| self.terms_of(op, value));
        let digest = a.digest.wrapping_add(b.digest);
        let are_shared = a.are_shared && b.are_shared;
        self.terms[id] = Some(Terms { op, digest, are_shared });
        let key = Key::Terms { op, digest };
        if are_shared && self.merge(id, op, key) {
            return;
        }
        self.regroup_fully(id);
        if are_shared {
            self.seen.entry(key).or_default().push(id);
        }
    }

    /// Has an earlier value with all the same terms serve for `id`.
    fn merge(&mut self, id: InstId, op: BinOp, key: Key) -> bool {
        let Some(terms) = self.operands(op, id.into()) else { return false };
        let found = self.find(key, id, |pass, part| pass.opened_to_match(op, part, &terms));
        let Some((equal, opened)) = found else { return false };
        self.cx.remark(
            id,
            Remark::Rewrote("an earlier value has the same terms, and serves for this one"),
        );
        self.reuse(equal, &opened);
        self.counts[equal] += self.counts[id];
        self.dead.insert(id);
        self.release_operands(self.editor[id].op);
        self.merged.push((id, equal));
        true
    }

    /// An accumulator that nothing reads would keep the terms that it adds from being regrouped.
    fn only_feeds_itself(&self, id: InstId) -> bool {
        let uses = self.cx.uses();
        matches!(*uses.users(id), [phi] if phi < id && uses.users(phi) == [id])
    }

    fn regroup_fully(&mut self, id: InstId) {
        while self.regroup(id) {
            self.cx.remark(id, Remark::Rewrote("regrouped around a part that is already computed"));
        }
    }

    fn regroup(&mut self, id: InstId) -> bool {
        let Some((op, ..)) = self.as_binary(id.into()).filter(|_| !self.dead.contains(&id)) else {
            return false;
        };
        let Some(Regrouping { part, opened, rest }) = self.search(op, id, id, &mut Values::new())
        else {
            return false;
        };
        self.reuse(part, &opened);
        self.set(id, Op::Binary(op, part.into(), rest));
        true
    }

    /// Looks below `node` for a term that a part lacks. `above` has the terms of `root` outside `node`.
    fn search(
        &mut self,
        op: BinOp,
        root: InstId,
        node: InstId,
        above: &mut Values,
    ) -> Option<Regrouping> {
        let [a, b] = self.operands(op, node.into())?;
        [(a, b), (b, a)].into_iter().find_map(|(kept, rest)| {
            if !self.terms_of(op, kept).are_shared {
                return None;
            }
            above.push(kept);
            let below = self.absorbed(op, rest, node).filter(|_| above.len() < MAX_DEPTH);
            let found = below.and_then(|below| self.search(op, root, below, above)).or_else(|| {
                // Something must die: at the top, only the operand that the part stands for can.
                let dying = if node == root { self.absorbed(op, kept, root)? } else { node };
                let digests = above.iter().map(|&value| self.terms_of(op, value).digest);
                let key = Key::Terms { op, digest: digests.fold(0, u32::wrapping_add) };
                let (part, opened) = self.find(key, root, |pass, part| {
                    let is_own =
                        part == dying || pass.operands(op, root.into())?.contains(&part.into());
                    (!is_own).then(|| pass.opened_to_match(op, part, above))?
                })?;
                Some(Regrouping { part, opened, rest })
            });
            above.pop();
            found
        })
    }

    /// An operand that is the same operation, and goes if `user` stops using it.
    fn absorbed(&self, op: BinOp, operand: Value, user: InstId) -> Option<InstId> {
        let own_uses = match self.editor[user].op {
            Op::Select(test, ..) if self.count(test) == Some(1) => 2,
            _ => 1,
        };
        let id = operand.as_inst().filter(|_| self.count(operand) == Some(own_uses))?;
        (self.terms[id].is_some_and(|terms| terms.op == op) && !self.dead.contains(&id))
            .then_some(id)
    }

    /// If `part` has the same terms as `wanted`, the operations of it that group them otherwise.
    fn opened_to_match(&self, op: BinOp, part: InstId, wanted: &[Value]) -> Option<Insts> {
        let mut opened: Insts = smallvec![part];
        let mut sides = [&self.operands(op, part.into())?, wanted].map(Values::from_slice);
        let mut budget = MAX_OPENED;
        loop {
            // The latest term is no part of another, so it must cancel or be taken apart.
            sides.iter_mut().for_each(|terms| terms.sort_unstable_by_key(|it| (it.as_inst(), *it)));
            let [theirs, ours] = [0, 1].map(|side| sides[side].last().copied());
            let Some((theirs, ours)) = theirs.zip(ours) else {
                return (theirs == ours).then_some(opened);
            };
            if theirs == ours {
                sides.iter_mut().for_each(|terms| _ = terms.pop());
                continue;
            }
            let side = usize::from(ours.as_inst() > theirs.as_inst());
            let latest = sides[side].pop()?;
            budget = budget.checked_sub(1)?;
            sides[side].extend(self.operands(op, latest)?);
            opened.extend(latest.as_inst().filter(|_| side == 0));
        }
    }

    /// The nearest instruction with this key that `matches`. Reviving an unused one saves nothing
    /// unless several share it, so that waits until those that are needed anyway have had their turn.
    fn find<T>(
        &mut self,
        key: Key,
        at: InstId,
        matches: impl Fn(&Self, InstId) -> Option<T>,
    ) -> Option<(InstId, T)> {
        let earlier = self.seen.get(&key)?;
        let earlier = &earlier[..earlier.partition_point(|&part| part < at)];
        let (part, found) = earlier.iter().rev().take(MAX_TRIES).find_map(|&part| {
            let is_available = !self.dead.contains(&part)
                && self.cx.dominators().is_available(self.function, part.into(), at);
            Some((part, is_available.then(|| matches(self, part))??))
        })?;
        if self.counts[part] == 0 && !self.is_retrying {
            self.worklist.push(at);
            return None;
        }
        Some((part, found))
    }

    /// Readies `part` to serve in a computation that did not use the `opened` operations.
    fn reuse(&mut self, part: InstId, opened: &[InstId]) {
        let poison_is_ub = self.cx.poison().poison_is_ub(part);
        for &id in opened {
            if let (Op::Select(..), Some((op, a, b))) =
                (self.editor[id].op, self.as_binary(id.into()))
            {
                // Its comparison may carry `samesign`.
                self.set(id, Op::Binary(op, a, b));
            }
            if !poison_is_ub {
                self.editor.drop_poison_annotations(id);
            }
        }
    }

    /// Gives an instruction another operation, without flags, and keeps the use counts.
    fn set(&mut self, id: InstId, op: Op) {
        let Inst { op: old, ty, origin, .. } = self.editor[id];

        self.editor.for_each_operand(op, |operand| {
            if let Some(used) = operand.as_inst().filter(|&used| self.counts.get(used).is_some()) {
                self.counts[used] += 1;
            }
        });
        self.editor.set(id, Inst::new(op, ty, origin));
        if !self.dead.contains(&id) {
            self.release_operands(old);
        }
    }

    /// Takes a use from each operand, and so on from those that this leaves dead.
    fn release_operands(&mut self, op: Op) {
        let mut released = SmallVec::<[InstId; 8]>::new();
        self.editor.for_each_operand(op, |operand| released.extend(operand.as_inst()));
        while let Some(id) = released.pop() {
            let Some(count) = self.counts.get(id).and_then(|count| count.checked_sub(1)) else {
                continue;
            };
            self.counts[id] = count;
            let op = self.editor[id].op;
            let is_pure =
                matches!(op, Op::Binary(..) | Op::Select(..) | Op::ICmp(..) | Op::Cast(..));
            if count == 0 && is_pure && self.dead.insert(id) {
                self.editor.for_each_operand(op, |operand| released.extend(operand.as_inst()));
            } else if (1..=2).contains(&count) && self.terms[id].is_some() {
                let users = self.editor.users(id).take(2 * MAX_USERS);
                self.worklist.extend(users.filter(|&user| self.counts.get(user).is_some()));
            }
        }
    }
}
