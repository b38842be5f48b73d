//! Bounds on a term's value, which hold whatever its unknowns are.

use warpline_ir::{BinOp, Extension, Int};

use super::{Kind, Node, Terms};

/// Of a value read as signed. Both ends count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub(crate) min: i128,
    pub(crate) max: i128,
}

impl Range {
    pub(crate) fn full(width: u16) -> Range {
        let min = Int::smallest_signed(width).signed();
        Range { min, max: !min }
    }

    pub(super) fn only(value: i128) -> Range {
        Range { min: value, max: value }
    }

    pub(super) fn fits(self, width: u16) -> bool {
        let full = Range::full(width);
        full.min <= self.min && self.max <= full.max
    }

    /// Of `add`, `sub` or `mul` without wrapping.
    pub(super) fn exact(self, op: BinOp, other: Range) -> Option<Range> {
        let apply = match op {
            BinOp::Add => i128::checked_add,
            BinOp::Sub => i128::checked_sub,
            _ => i128::checked_mul,
        };
        let from = |a| Some([apply(a, other.min)?, apply(a, other.max)?]);
        let corners = [from(self.min)?, from(self.max)?].concat();
        Some(Range { min: *corners.iter().min()?, max: *corners.iter().max()? })
    }
}

impl Terms {
    pub(super) fn range_of(&self, node: &Node) -> Range {
        self.unwrapped(node).unwrap_or(Range::full(node.width))
    }

    /// `None` if nothing is known, or if the operation may wrap.
    pub(super) fn unwrapped(&self, node: &Node) -> Option<Range> {
        let arg = |index: usize| self.range(node.args[index]);
        let natural = |index| Some(arg(index)).filter(|range| range.min >= 0);
        let up_to = |max| Range { min: 0, max };
        let signed = |bits| Range::only(Int::new(node.width, bits).signed());
        let range = match node.kind {
            Kind::Constant(bits) => signed(bits),
            Kind::Unknown(unknown) => unknown.range()?,
            Kind::Sum(ref coefficients) => {
                let constant = signed(coefficients[node.args.len()]);
                node.args.iter().zip(coefficients).try_fold(constant, |sum, (&term, &factor)| {
                    sum.exact(BinOp::Add, self.range(term).exact(BinOp::Mul, signed(factor))?)
                })?
            }
            Kind::Product => {
                let mut factors = node.args.iter().map(|&term| self.range(term));
                factors
                    .try_fold(Range::only(1), |product, factor| product.exact(BinOp::Mul, factor))?
            }
            Kind::Select => {
                Range { min: arg(1).min.min(arg(2).min), max: arg(1).max.max(arg(2).max) }
            }
            Kind::Extend(Extension::Sign) => arg(0),
            Kind::Extend(Extension::Zero) => {
                up_to((u128::MAX >> (128 - self.width(node.args[0]))) as i128)
            }
            Kind::Slice(lowest) => Range { min: arg(0).min >> lowest, max: arg(0).max >> lowest },
            Kind::Binary(BinOp::And) => {
                up_to([0, 1].into_iter().filter_map(natural).map(|x| x.max).min()?)
            }
            Kind::Binary(BinOp::Or | BinOp::Xor) => {
                let max = (natural(0)?.max | natural(1)?.max) as u128;
                up_to(max.checked_add(1)?.checked_next_power_of_two()?.wrapping_sub(1) as i128)
            }
            Kind::Binary(BinOp::LShr) => up_to(natural(0)?.max),
            Kind::Binary(BinOp::UDiv) if arg(1).min > 0 => up_to(natural(0)?.max / arg(1).min),
            Kind::Binary(BinOp::URem) if arg(1).min > 0 => up_to(arg(1).max - 1),
            _ => return None,
        };
        range.fits(node.width).then_some(range)
    }
}
