//! Rewrites of addresses, and of their comparisons and differences.

use warpline_ir::{
    BinOp, CalleeId, CastOp, Flags, Inst, InstId, Int, List, Op, SymbolId, Type, Value,
};

use super::{Combiner, Rewrite};
use crate::utils::{Cursor, answer_space_test};

/// How many steps of an address are looked past.
const MAX_STEPS: usize = 4;

/// An address as `base + index * scale + offset`.
#[derive(Clone, Copy)]
struct Address {
    base: Base,
    scaled: Option<(Value, u32)>,
    offset: i64,
    /// Every step stays within the object, so none wraps.
    is_in_bounds: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Value(Value),
    Symbol(SymbolId),
}

impl Combiner<'_> {
    pub(super) fn join_steps(&mut self, id: InstId) -> Option<Rewrite> {
        let editor = &mut self.editor;
        let Inst { op: Op::Gep { base, index, scale }, ty, flags, .. } = editor[id] else {
            return None;
        };
        let step = editor.constant_offset(index, scale).filter(|_| editor.type_of(base) == ty)?;
        if step == 0 {
            return Some(base.into());
        }
        let &Inst { op: Op::Gep { base, index, scale }, flags: inner, .. } =
            editor.definition(base)?
        else {
            return None;
        };
        let sum = step.checked_add(editor.constant_offset(index, scale)?)?;
        let index = editor.add_int(editor.types.index_type(ty.space()?), sum.into());
        let is_in_bounds = (flags & inner).contains(Flags::INBOUNDS);
        let flags = if is_in_bounds { Flags::INBOUNDS | Flags::NSW } else { Flags::empty() };
        Some(Rewrite::Op(Op::Gep { base, index, scale: 1 }, flags))
    }

    pub(super) fn compare_addresses(&mut self, id: InstId) -> Option<Rewrite> {
        let Op::ICmp(predicate, a, b) = self.editor[id].op else { return None };
        let space = self.editor.type_of(a).space()?;
        let [a, b] = [a, b].map(|pointer| self.address(pointer));
        let is_ordered = a.is_in_bounds && b.is_in_bounds && !predicate.is_signed();
        let is_related = a.base == b.base && a.scaled == b.scaled;
        if !is_related || !(is_ordered || predicate.is_equality()) {
            return None;
        }
        let offsets = [a.offset, b.offset];
        // The offsets are signed, and adding the same number to both orders them as unsigned.
        let bits = self.editor.types.layout().index_bits(space);
        let [a, b] = offsets.map(|it| Int::from_signed(bits, i128::from(it) + (1 << (bits - 1))));
        Some(self.editor.add_int(Type::I1, predicate.holds(a, b).into()).into())
    }

    /// `end - begin`, where one was computed from the other.
    pub(super) fn subtract_addresses(&mut self, id: InstId) -> Option<Rewrite> {
        let Inst { op: Op::Binary(BinOp::Sub, a, b), ty, .. } = self.editor[id] else {
            return None;
        };
        let [Some(Op::Cast(CastOp::PtrToInt, a)), Some(Op::Cast(CastOp::PtrToInt, b))] =
            [a, b].map(|x| self.editor.op_of(x))
        else {
            return None;
        };
        let pointer = Some(self.editor.type_of(a)).filter(|&it| it == self.editor.type_of(b))?;
        let [a, b] = [a, b].map(|pointer| self.address(pointer));
        if a.base != b.base || self.editor.types.index_type(pointer.space()?) != ty {
            return None;
        }
        let distance = self.editor.add_int(ty, i128::from(a.offset) - i128::from(b.offset));
        match (a.scaled, b.scaled) {
            _ if a.scaled == b.scaled => Some(distance.into()),
            (Some((index, scale)), None) if self.editor.type_of(index) == ty => {
                let flags = if a.is_in_bounds { Flags::NSW } else { Flags::empty() };
                let product = Op::Binary(BinOp::Mul, index, self.editor.add_int(ty, scale.into()));
                let bytes = Cursor::before(&mut self.editor, id).add_with(product, ty, flags);
                Some(Op::Binary(BinOp::Add, bytes, distance).into())
            }
            _ => None,
        }
    }

    /// Libraries choose their code by where a variable lives. The sooner that is known, the less of
    /// the rest is unrolled and inlined in vain.
    pub(super) fn test_space(&mut self, callee: CalleeId, args: List) -> Option<Rewrite> {
        let editor = &mut self.editor;
        let &[pointer] = editor.list(args) else { return None };
        let (symbol, _) =
            editor.address(pointer).filter(|_| editor.type_of(pointer) == Type::PTR)?;
        let holds =
            answer_space_test(&editor.callees[callee].target, editor.symbols[symbol].space)?;
        Some(editor.add_int(Type::I1, holds.into()).into())
    }

    fn address(&self, mut pointer: Value) -> Address {
        let editor = &self.editor;
        let mut address =
            Address { base: Base::Value(pointer), scaled: None, offset: 0, is_in_bounds: true };
        for _ in 0..MAX_STEPS {
            let Some(&Inst { op: Op::Gep { base, index, scale }, flags, .. }) =
                editor.definition(pointer)
            else {
                break;
            };
            match editor.constant_offset(index, scale) {
                Some(step) => address.offset += i64::from(step),
                None if address.scaled.is_none() => address.scaled = Some((index, scale)),
                None => break,
            }
            address.is_in_bounds &= flags.contains(Flags::INBOUNDS);
            pointer = base;
        }
        match editor.address(pointer) {
            Some((symbol, offset)) => Address {
                base: Base::Symbol(symbol),
                offset: address.offset.wrapping_add(offset),
                is_in_bounds: address.is_in_bounds && offset == 0,
                ..address
            },
            None => Address { base: Base::Value(pointer), ..address },
        }
    }
}
