//! Inputs to try formulas on.

use warpline_ir::{Geometry, Int};

use super::term::{Input, Term, Terms, Unknown, Valuation};
use crate::Random;

/// In a sample, an object reaches so far to either side of a pointer into it.
pub(super) const REACH: u128 = 1 << 40;
/// Outside global memory only its low bits count, and they must leave the object some room.
pub(super) const OBJECT_SIZE: u128 = 2 * REACH + (1 << 20);

/// Small and varied numbers, on which little wraps, so that addresses which are equal wherever the
/// function is defined come out equal.
pub(super) fn benign(terms: &Terms) -> Valuation<'_> {
    let mut random = Random::new(0);
    Valuation::new(terms, move |term, unknown, width| match unknown {
        Unknown::Bits(
            Input::Initial(_) | Input::AfterEvent(_) | Input::Restarted(_) | Input::Snapshot(_),
        ) => {
            let address =
                terms.node(term).args.last().map_or(0, |&at| terms.polynomial(at).constant);
            if address.is_multiple_of(4) { random.below(256).into() } else { 0 }
        }
        Unknown::Bits(Input::Param { .. }) if width > 16 => {
            ordinary(unknown).unwrap_or(u128::from(random.below(200)) + 100)
        }
        _ => ordinary(unknown).unwrap_or(u128::from(random.below(29)) + 3),
    })
}

/// Numbers at the edges of their ranges, where arithmetic wraps.
pub(super) fn edge_cases(terms: &Terms, seed: u64) -> Valuation<'_> {
    let mut random = Random::new(seed);
    let boldness = 1 + seed % 4;
    Valuation::new(terms, move |_, unknown, width| {
        let top = Int::smallest_signed(width).unsigned();
        ordinary(unknown).unwrap_or_else(|| match unknown {
            Unknown::Geometry(Geometry::BlockSize | Geometry::GridSize, ..) => 64,
            _ if random.below(5) >= boldness => random.below(4).into(),
            _ => {
                match random.pick(&[Some(0), Some(top), Some(top), Some(top >> (width / 2)), None])
                {
                    Some(edge) => edge.wrapping_add(random.below(5).into()).wrapping_sub(2),
                    None => u128::from(random.bits()) << 64 | u128::from(random.bits()),
                }
            }
        })
    })
}

/// Numbers from zero up, on which loops end soon. Each seed has a scale of its own.
pub(super) fn small(terms: &Terms, seed: u64) -> Valuation<'_> {
    let mut random = Random::new(seed);
    let limit = 2 << (seed % 7);
    let block_size = random.pick(&[1, 2, 32, 256, 1024]);
    Valuation::new(terms, move |term, unknown, width| {
        let is_upper_byte = || {
            let address = terms.node(term).args.last().copied();
            address.is_some_and(|at| !terms.polynomial(at).constant.is_multiple_of(4))
        };
        ordinary(unknown).unwrap_or_else(|| match unknown {
            Unknown::Geometry(Geometry::BlockSize, ..) => block_size,
            Unknown::Geometry(Geometry::GridSize, ..) => 2,
            Unknown::Geometry(..) if block_size == 1 || seed.is_multiple_of(2) => 0,
            Unknown::Geometry(..) => random.below(2).into(),
            Unknown::Bits(Input::Param { .. }) => random.below(limit).into(),
            _ if width == 8 && is_upper_byte() => 0,
            _ => random.below(limit).into(),
        })
    })
}

/// The values that make nothing undefined and no objects overlap.
pub(super) fn ordinary(unknown: Unknown) -> Option<u128> {
    Some(match unknown {
        Unknown::IsPoison(_) | Unknown::Faults { .. } | Unknown::Window(_) => 0,
        Unknown::Breaks(_) | Unknown::Poisons(_) => 0,
        Unknown::Returns | Unknown::IsInSpace(_) => 1,
        Unknown::Offset => REACH,
        Unknown::Size => OBJECT_SIZE,
        Unknown::Bits(Input::Param { index, lane, is_pointer: true }) => {
            (1 + u128::from(index) + 64 * lane as u128) << 44
        }
        Unknown::Placement { object, max } => {
            (max as u128 >> 8).max(1) * (1 + object as u128 % 255)
        }
        _ => return None,
    })
}

/// The values that z3 gave, and ordinary ones for what it was not asked about.
pub(super) fn of_model(terms: &Terms, model: rustc_hash::FxHashMap<Term, u128>) -> Valuation<'_> {
    Valuation::new(terms, move |term, unknown, _| {
        model.get(&term).copied().or(ordinary(unknown)).unwrap_or(0)
    })
}
