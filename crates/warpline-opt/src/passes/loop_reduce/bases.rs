//! Adds the invariant terms of an index to the pointer before the loop. What is left need not step
//! evenly.
//!
//! ```text
//! loop:                               %row = gep %base, %offset * 4
//!   %j = add nsw i32 %i, %offset  =>  loop:
//!   %p = gep %base, %j * 4              %p = gep %row, %i * 4
//! ```

use smallvec::{SmallVec, smallvec};
use warpline_ir::{BinOp, CastOp, Extension, Flags, InstId, Op, Place, Value};

use super::choice::Candidate;
use super::{Formula, Reducer};
use crate::analysis::{LoopId, width};
use crate::utils::loops::preheader;
use crate::utils::{Cursor, Stride};
use crate::{Remark, cost};

/// How many terms and partial sums of an address are looked at.
const MAX_TERMS: usize = 16;

/// An address as `root + invariant + varying + offset`.
pub(super) struct Split {
    root: Value,
    invariant: SmallVec<[Stride; 2]>,
    varying: Stride,
    offset: i64,
}

impl Reducer<'_> {
    pub(super) fn base_candidates(&self, within: LoopId, addresses: &[InstId]) -> Vec<Candidate> {
        let function = self.function;
        let candidate = |&id: &InstId| {
            let split = self.split(within, id).filter(|it| !it.invariant.is_empty())?;
            let ty = function[id].ty;
            // A product was part of a `mad`, and would be an instruction of its own.
            let is_product = matches!(
                function.op_of(split.varying.index),
                Some(Op::Binary(BinOp::Mul | BinOp::Shl, ..))
            );
            let terms = split.invariant.iter().chain([&split.varying]);
            Some(Candidate {
                replaced: smallvec![id],
                operands: terms.map(|term| term.index).chain([split.root]).collect(),
                price: split.varying.cost(function, ty) + u32::from(is_product),
                setup: split.invariant.iter().map(|term| term.cost(function, ty)).sum(),
                registers: cost::words(function, ty),
                formula: Formula::Base(split),
            })
        };
        addresses.iter().filter_map(candidate).collect()
    }

    /// `None` unless exactly one term varies.
    fn split(&self, within: LoopId, address: InstId) -> Option<Split> {
        let function = self.function;
        let varies = |value| self.loops.computes(within, function, value);
        let pointer_bits = width(function, function[address].ty)?;
        let mut terms = SmallVec::<[Stride; MAX_TERMS]>::new();
        let mut root = address.into();
        while varies(root) {
            let Some(Op::Gep { base, index, scale }) = function.op_of(root) else { return None };
            terms.push(Stride { index, extension: Extension::Sign, scale: scale.into() });
            root = base;
            if terms.len() == MAX_TERMS {
                return None;
            }
        }

        let mut invariant = SmallVec::new();
        let mut varying = None;
        let mut offset = 0i64;
        for _ in 0..MAX_TERMS {
            let Some(term) = terms.pop() else {
                return Some(Split { root, invariant, varying: varying?, offset });
            };
            let is_modular = width(function, function.type_of(term.index))? >= pointer_bits;
            if term.index.is_const() {
                let constant = self.constant(term.index, term.extension)?;
                offset = offset.checked_add(constant.checked_mul(term.scale)?)?;
            } else if !varies(term.index) {
                invariant.push(term);
            } else if let Some(parts) = self.parts(term, is_modular) {
                terms.extend(parts);
            } else if varying.replace(term).is_some() {
                return None;
            }
        }
        None
    }

    fn constant(&self, value: Value, extension: Extension) -> Option<i64> {
        self.function.small_int(value).filter(|&n| n >= 0 || extension == Extension::Sign)
    }

    /// The terms whose sum `term` is. Arithmetic that is narrower than the pointer must not wrap.
    fn parts(&self, term: Stride, is_modular: bool) -> Option<SmallVec<[Stride; 2]>> {
        let function = self.function;
        let inst = function.definition(term.index)?;
        let flags = self.cx.ranges().flags(function, inst);
        let is_signed = term.extension == Extension::Sign;
        let is_exact =
            is_modular || flags.contains(if is_signed { Flags::NSW } else { Flags::NUW });
        let times = |index, factor: i64| {
            let scale = term.scale.checked_mul(factor).filter(|&it| i32::try_from(it).is_ok())?;
            Some(Stride { index, scale, ..term })
        };
        Some(match inst.op {
            Op::Cast(CastOp::SExt, index) if is_signed || is_modular => {
                smallvec![Stride { index, extension: Extension::Sign, ..term }]
            }
            Op::Cast(CastOp::ZExt, index) => {
                let is_either = flags.contains(Flags::NNEG)
                    && function.definition(index).is_some_and(|it| it.flags.contains(Flags::NSW));
                let extension = if is_either { Extension::Sign } else { Extension::Zero };
                smallvec![Stride { index, extension, ..term }]
            }
            Op::Binary(BinOp::Or, a, b) if flags.contains(Flags::DISJOINT) => {
                smallvec![times(a, 1)?, times(b, 1)?]
            }
            Op::Binary(BinOp::Add, a, b) if is_exact => smallvec![times(a, 1)?, times(b, 1)?],
            Op::Binary(BinOp::Sub, a, b) if is_exact => smallvec![times(a, 1)?, times(b, -1)?],
            Op::Binary(BinOp::Mul, a, b) if is_exact => {
                smallvec![times(a, self.constant(b, term.extension)?)?]
            }
            Op::Binary(BinOp::Shl, a, b) if is_exact => {
                smallvec![times(a, 1 << function.small_int(b).filter(|n| (0..31).contains(n))?)?]
            }
            _ => return None,
        })
    }

    pub(super) fn add_base(&mut self, within: LoopId, id: InstId, split: &Split) {
        self.cx.remark(id, Remark::Rewrote("what does not vary is now added before the loop"));
        let place = Place::End(preheader(&mut self.editor, self.loops, within));
        let current = |term: &Stride| Stride { index: self.freezer.current(term.index), ..*term };
        let root = self.freezer.current(split.root);
        let cursor = &mut Cursor::new(&mut self.editor, place, id);
        let base =
            split.invariant.iter().fold(root, |base, term| current(term).add_to(cursor, base));
        cursor.move_to(Place::Before(id));
        let indexed = current(&split.varying).add_to(cursor, base);
        let address = cursor.offset(indexed, split.offset);
        self.editor.replace(id, address);
    }
}
