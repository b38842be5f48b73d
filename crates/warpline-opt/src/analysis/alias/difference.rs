//! Subtracts two addresses that have variable parts.
//!
//! ```text
//! &a[i + 1] - &a[i]     = 4             apart for accesses of up to 4 bytes
//! &s[i].y   - &s[j].x   = 4 + 8i - 8j   the same, as it is 4 modulo 8
//! ```
//!
//! An extension is distributed only over what cannot wrap. If that wraps after all, the address is
//! poison and the access undefined.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, DataFlowGraph, Extension, FactsId, Flags, Op, Value};

use crate::analysis::{Anchor, MemoryLocation};

/// How many instructions of each address are looked through.
const MAX_STEPS: u32 = 16;
/// Pointers have at least 16 bits, so a remainder by this survives their wrapping.
const MAX_MODULUS_LOG2: u32 = 16;

/// `None` unless both addresses are computed from one pointer.
pub(super) fn are_apart(
    dfg: &DataFlowGraph,
    a: &MemoryLocation,
    b: &MemoryLocation,
) -> Option<bool> {
    let mut difference = Difference { dfg, terms: SmallVec::new(), constant: 0, steps: 0 };
    if difference.add_address(b, 1) != difference.add_address(a, -1) {
        return None;
    }
    let Difference { terms, constant, .. } = difference;
    let zeros = terms.iter().map(|term| term.scale.trailing_zeros()).min().unwrap_or(u32::MAX);
    let modulus = 1 << zeros.min(MAX_MODULUS_LOG2);
    let distance = constant as u64 % modulus;
    Some(distance >= a.size && modulus - distance >= b.size)
}

/// A sum modulo 2⁶⁴.
struct Difference<'a> {
    dfg: &'a DataFlowGraph,
    terms: SmallVec<[Term; 8]>,
    constant: i64,
    steps: u32,
}

struct Term {
    value: Value,
    extension: Extension,
    scale: i64,
}

impl Difference<'_> {
    /// Adds all but the anchor, which it gives.
    fn add_address(&mut self, location: &MemoryLocation, sign: i64) -> Anchor {
        self.steps = MAX_STEPS;
        let mut base = location.base;
        while self.take_step() {
            base = match self.dfg.op_of(base) {
                Some(Op::Gep { base, index, scale }) => {
                    self.add(index, Extension::Sign, sign * i64::from(scale));
                    base
                }
                Some(Op::Cast(CastOp::AddrSpace, source)) => source,
                _ => break,
            };
        }
        let rest = MemoryLocation { base, facts: FactsId::NONE, ..*location };
        let (anchor, offset) = rest.start(self.dfg);
        self.constant = self.constant.wrapping_add(offset.wrapping_mul(sign));
        anchor
    }

    fn add(&mut self, value: Value, extension: Extension, scale: i64) {
        if let Some(constant) = self.constant_of(value, extension) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale));
        } else if !(self.take_step() && self.add_operands(value, extension, scale)) {
            let is_like = |term: &&mut Term| (term.value, term.extension) == (value, extension);
            match self.terms.iter_mut().find(is_like) {
                Some(term) => term.scale = term.scale.wrapping_add(scale),
                None => self.terms.push(Term { value, extension, scale }),
            }
        }
    }

    /// Whether the value is linear in its operands, which are then added in its place.
    fn add_operands(&mut self, value: Value, extension: Extension, scale: i64) -> bool {
        let Some(&inst) = self.dfg.definition(value) else { return false };
        let Some(bits @ ..=64) = inst.ty.int_bits() else { return false };
        let no_wrap = if extension == Extension::Sign { Flags::NSW } else { Flags::NUW };
        let is_exact = bits == 64 || inst.flags.contains(no_wrap);
        match inst.op {
            Op::Binary(op @ (BinOp::Add | BinOp::Sub | BinOp::Or), a, b)
                if if op == BinOp::Or {
                    inst.flags.contains(Flags::DISJOINT)
                } else {
                    is_exact
                } =>
            {
                self.add(a, extension, scale);
                self.add(b, extension, if op == BinOp::Sub { scale.wrapping_neg() } else { scale });
            }
            Op::Binary(BinOp::Mul, a, b)
                if is_exact && let Some(factor) = self.constant_of(b, extension) =>
            {
                self.add(a, extension, scale.wrapping_mul(factor));
            }
            Op::Binary(BinOp::Shl, a, b)
                if is_exact && let Some(count @ 0..64) = self.dfg.small_int(b) =>
            {
                self.add(a, extension, scale << count);
            }
            Op::Cast(CastOp::SExt, source) if extension == Extension::Sign => {
                self.add(source, extension, scale);
            }
            Op::Cast(CastOp::ZExt, source) if inst.flags.contains(Flags::NNEG) => {
                self.add(source, Extension::Sign, scale);
            }
            Op::Cast(CastOp::ZExt, source) => self.add(source, Extension::Zero, scale),
            _ => return false,
        }
        true
    }

    fn constant_of(&self, value: Value, extension: Extension) -> Option<i64> {
        let int = self.dfg.int(value)?;
        Some(if extension == Extension::Sign { int.signed() as i64 } else { int.unsigned() as i64 })
    }

    fn take_step(&mut self) -> bool {
        let has_step = self.steps > 0;
        self.steps -= u32::from(has_step);
        has_step
    }
}
