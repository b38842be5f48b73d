//! `&p[a + b]` from `&p[a]`.
//!
//! A sum as wide as the pointer wraps as the pointer does. A narrower one is split only where it
//! cannot wrap: by its flags, by ranges, or by what the program assumes.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, Extension, Flags, InstId, Intrinsic, Op, Value};

use super::{Key, MAX_USERS, Reassociation};
use crate::Remark;
use crate::analysis::{ValueRange, width};
use crate::utils::Cursor;

/// An index as the value that it extends.
#[derive(Clone, Copy)]
struct Index {
    value: Value,
    extension: Extension,
    /// Whether it is poison unless both extensions agree.
    is_nneg: bool,
}

/// `address = &part[rest]`.
struct Split {
    address: InstId,
    part: InstId,
    rest: Value,
    /// How `rest` is extended.
    extension: Extension,
}

impl Reassociation<'_> {
    pub(super) fn visit_address(&mut self, id: InstId) {
        let Op::Gep { base, index, scale } = self.function[id].op else { return };
        if index.is_const() || self.count(base) == Some(1) || self.function[id].ty.space().is_none()
        {
            return;
        }
        let narrow = self.index(index).value;
        // A sum can contain the index only if that has another use.
        let may_serve = self.count(index) != Some(1) || self.count(narrow) != Some(1);
        self.split_index(id);
        if may_serve {
            self.seen.entry(Key::Address { base, index: narrow, scale }).or_default().push(id);
        }
    }

    fn index(&self, index: Value) -> Index {
        let (value, extension, is_nneg) = match self.editor.definition(index) {
            Some(inst) if let Op::Cast(op @ (CastOp::SExt | CastOp::ZExt), source) = inst.op => {
                let extension = if op == CastOp::SExt { Extension::Sign } else { Extension::Zero };
                (source, extension, inst.flags.contains(Flags::NNEG))
            }
            _ => (index, Extension::Sign, false),
        };
        Index { value, extension, is_nneg }
    }

    fn is_extended(&self, index: Value, address: InstId) -> bool {
        self.function.type_of(index).int_bits() < width(self.function, self.function[address].ty)
    }

    /// The sum goes only if all addresses that it indexes are split, so the last of them decides.
    pub(super) fn split_index(&mut self, id: InstId) {
        let Op::Gep { index, .. } = self.function[id].op else { return };
        let sum = self.index(index).value;
        let Some([_, b]) = self.operands(BinOp::Add, sum) else { return };
        let Some(index) = index.as_inst() else { return };
        let only_this = [id];
        let addresses = if b.is_const() {
            // A constant offset is free, whatever stays.
            &only_this[..]
        } else if sum == index.into() || self.real_uses(sum) == 1 {
            self.cx.uses().users(index)
        } else {
            return;
        };
        if addresses.len() > MAX_USERS {
            return;
        }
        let addresses: SmallVec<[InstId; MAX_USERS]> =
            addresses.iter().copied().filter(|&user| self.becomes_code(user)).collect();
        if addresses.last() != Some(&id) {
            return;
        }
        let splits = addresses.into_iter().map(|address| self.find_split(address, index, id));
        for split in splits.collect::<Option<SmallVec<[Split; 2]>>>().into_iter().flatten() {
            self.apply(split);
        }
    }

    fn find_split(&mut self, address: InstId, index: InstId, last: InstId) -> Option<Split> {
        let function = self.function;
        let Op::Gep { base, scale, .. } = function[address].op else { return None };
        function[address].ty.space()?;
        if self.split_with.contains_key(&address) {
            return None;
        }
        let index = self.index(index.into());
        let sum = index.value.as_inst()?;
        let [a, b] = self.operands(BinOp::Add, index.value)?;
        let is_extended = self.is_extended(index.value, address);
        // What is known of the sum is known of its old operands.
        if is_extended && function[sum].op != self.editor[sum].op {
            return None;
        }
        [(a, b), (b, a)].into_iter().find_map(|(paired, rest)| {
            let narrow = if is_extended { paired } else { self.index(paired).value };
            let key = Key::Address { base, index: narrow, scale };
            let pending = self.worklist.len();
            let found = self.find(key, address, |pass, part| {
                if !is_extended {
                    return pass
                        .extends_alike(part, pass.index(paired), address)
                        .then_some(Extension::Sign);
                }
                [Extension::Sign, Extension::Zero].into_iter().find(|&extension| {
                    pass.distributes(index, extension, [a, b], address)
                        && pass.extends_alike(
                            part,
                            Index { value: paired, extension, is_nneg: false },
                            address,
                        )
                })
            });
            self.worklist[pending..].fill(last);
            found.map(|(part, extension)| Split { address, part, rest, extension })
        })
    }

    /// Whether the address `part`, which is indexed by the same value, extends it to the same number.
    fn extends_alike(&self, part: InstId, wanted: Index, at: InstId) -> bool {
        let Op::Gep { index, .. } = self.function[part].op else { return false };
        let theirs = self.index(index);
        let is_extended = self.is_extended(theirs.value, part);
        !is_extended
            || *self.split_with.get(&part).unwrap_or(&theirs.extension) == wanted.extension
            || wanted.is_nneg
            || theirs.is_nneg && self.cx.poison().poison_is_ub(part)
            || self.range_at(wanted.value, at).is_non_negative()
    }

    /// Whether the index is the sum of its two terms when each is extended in this way.
    fn distributes(
        &self,
        index: Index,
        extension: Extension,
        terms: [Value; 2],
        at: InstId,
    ) -> bool {
        let Some(sum) = self.function.definition(index.value) else { return false };
        let Some(bits) = sum.ty.int_bits() else { return false };
        let [a, b] = terms.map(|term| self.range_at(term, at));
        // `nneg` says nothing to another address that this one comes to serve, unless it must hold.
        let is_non_negative = index.is_nneg && self.cx.poison().poison_is_ub(at)
            || self.range_at(index.value, at).is_non_negative();
        let mut flags = sum.flags | a.no_wrap(BinOp::Add, b, bits);
        if flags.contains(Flags::DISJOINT) {
            flags |= Flags::NO_WRAP;
        }
        // With a term that is not negative, a sum that overflows is negative.
        if is_non_negative && (a.is_non_negative() || b.is_non_negative()) {
            flags |= Flags::NSW;
        }
        let needed = if extension == Extension::Sign { Flags::NSW } else { Flags::NUW };
        flags.contains(needed) && (extension == index.extension || index.is_nneg || is_non_negative)
    }

    /// The range of a value, narrowed by the assumptions that dominate `at`.
    fn range_at(&self, value: Value, at: InstId) -> ValueRange {
        let function = self.function;
        let range_of = |value| self.cx.ranges().of(function, value);
        let mut range = range_of(value);
        let Some((id, bits)) = value.as_inst().zip(function.type_of(value).int_bits()) else {
            return range;
        };
        for &test in self.cx.uses().users(id).iter().take(2 * MAX_USERS) {
            let dominates = |&user: &InstId| {
                self.is_assumption(user)
                    && self.cx.dominators().is_available(function, user.into(), at)
            };
            if let Op::ICmp(predicate, x, y) = function[test].op
                && self.cx.uses().users(test).iter().take(MAX_USERS).any(dominates)
            {
                let (predicate, other) =
                    if x == value { (predicate, y) } else { (predicate.swapped(), x) };
                range = range.satisfying(predicate, range_of(other), bits);
            }
        }
        range
    }

    fn is_assumption(&self, id: InstId) -> bool {
        matches!(self.function[id].op, Op::Intrinsic { intrinsic: Intrinsic::Assume, .. })
    }

    /// What is dead does not, nor a comparison that only an assumption uses.
    fn becomes_code(&self, id: InstId) -> bool {
        !self.dead.contains(&id)
            && !matches!(*self.cx.uses().users(id), [user] if self.is_assumption(user))
    }

    /// Counts no further than two.
    fn real_uses(&self, value: Value) -> usize {
        let users = value.as_inst().map_or(&[][..], |id| self.cx.uses().users(id));
        users.iter().filter(|&&user| self.becomes_code(user)).take(2).count()
    }

    fn apply(&mut self, Split { address, part, rest, extension }: Split) {
        self.cx
            .remark(address, Remark::Rewrote("regrouped around a part that is already computed"));
        let Op::Gep { index: theirs, scale, .. } = self.function[part].op else { return };
        let mut opened = SmallVec::<[InstId; 2]>::from_slice(&[part]);
        opened.extend(theirs.as_inst().filter(|_| self.index(theirs).is_nneg));
        self.reuse(part, &opened);
        let mut cursor = Cursor::before(&mut self.editor, address);
        let index = if extension == Extension::Zero || rest.is_const() {
            cursor.resize(rest, cursor.index_type(part.into()), extension)
        } else {
            rest
        };
        if let Some(rest) = rest.as_inst().filter(|_| index != rest) {
            self.counts[rest] += 1;
        }
        self.set(address, Op::Gep { base: part.into(), index, scale });
        self.split_with.insert(address, extension);
    }
}
