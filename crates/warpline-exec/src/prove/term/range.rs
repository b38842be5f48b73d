//! Bounds on a term's value, which hold whatever its unknowns are.

use warpline_ir::{BinOp, Extension, Int};

use super::{Kind, Node, Terms};

/// Of a value read as signed. Both ends count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub(crate) least: i128,
    pub(crate) most: i128,
}

impl Range {
    pub(crate) fn full(width: u16) -> Range {
        let least = Int::smallest_signed(width).signed();
        Range { least, most: !least }
    }

    pub(super) fn only(value: i128) -> Range {
        Range { least: value, most: value }
    }

    pub(super) fn fits(self, width: u16) -> bool {
        let full = Range::full(width);
        full.least <= self.least && self.most <= full.most
    }

    /// Of `add`, `sub` or `mul` without wrapping.
    pub(super) fn exact(self, op: BinOp, other: Range) -> Option<Range> {
        let apply = match op {
            BinOp::Add => i128::checked_add,
            BinOp::Sub => i128::checked_sub,
            _ => i128::checked_mul,
        };
        let from = |a| Some([apply(a, other.least)?, apply(a, other.most)?]);
        let corners = [from(self.least)?, from(self.most)?].concat();
        Some(Range { least: *corners.iter().min()?, most: *corners.iter().max()? })
    }
}

impl Terms {
    pub(super) fn range_of(&self, node: &Node) -> Range {
        self.unwrapped(node).unwrap_or(Range::full(node.width))
    }

    /// `None` if nothing is known, or if the operation may wrap.
    pub(super) fn unwrapped(&self, node: &Node) -> Option<Range> {
        let arg = |index: usize| self.range(node.args[index]);
        let natural = |index| Some(arg(index)).filter(|range| range.least >= 0);
        let up_to = |most| Range { least: 0, most };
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
                Range { least: arg(1).least.min(arg(2).least), most: arg(1).most.max(arg(2).most) }
            }
            Kind::Extend(Extension::Sign) => arg(0),
            Kind::Extend(Extension::Zero) => {
                up_to((u128::MAX >> (128 - self.width(node.args[0]))) as i128)
            }
            Kind::Slice(lowest) => {
                Range { least: arg(0).least >> lowest, most: arg(0).most >> lowest }
            }
            Kind::Binary(BinOp::And) => {
                up_to([0, 1].into_iter().filter_map(natural).map(|x| x.most).min()?)
            }
            Kind::Binary(BinOp::Or | BinOp::Xor) => {
                let most = (natural(0)?.most | natural(1)?.most) as u128;
                up_to(most.checked_add(1)?.checked_next_power_of_two()?.wrapping_sub(1) as i128)
            }
            Kind::Binary(BinOp::LShr) => up_to(natural(0)?.most),
            Kind::Binary(BinOp::UDiv) if arg(1).least > 0 => up_to(natural(0)?.most / arg(1).least),
            Kind::Binary(BinOp::URem) if arg(1).least > 0 => up_to(arg(1).most - 1),
            _ => return None,
        };
        range.fits(node.width).then_some(range)
    }
}
