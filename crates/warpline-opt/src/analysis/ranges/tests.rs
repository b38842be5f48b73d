//! Tries each transfer function on every pair of ranges of a few bits, and every value in them.

use warpline_ir::{BinOp, CastOp, Flags, Int, IntPredicate};

use super::ValueRange;

const BITS: u16 = 3;

/// Each range, with its values.
fn all_ranges(bits: u16) -> Vec<(ValueRange, Vec<Int>)> {
    let any = ValueRange::any(bits);
    let numbers = || any.min..=any.max;
    let mut ranges = Vec::new();
    for (min, max) in numbers().flat_map(|min| (min..=any.max).map(move |max| (min, max))) {
        for possible_ones in numbers().map(|ones| ones as u64) {
            let range = ValueRange { min, max, possible_ones };
            let values = numbers().map(|n| Int::from_signed(bits, n.into()));
            let values: Vec<_> = values.filter(|&value| contains(range, value)).collect();
            if !values.is_empty() && range.tightened() == range {
                ranges.push((range, values));
            }
        }
    }
    ranges
}

fn contains(range: ValueRange, value: Int) -> bool {
    let number = value.signed() as i64;
    (range.min..=range.max).contains(&number) && number as u64 & !range.possible_ones == 0
}

fn for_all_pairs(check: impl Fn([ValueRange; 2], &mut dyn Iterator<Item = [Int; 2]>)) {
    for bits in [1, BITS] {
        let ranges = all_ranges(bits);
        for ((a, xs), (b, ys)) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
            check([*a, *b], &mut xs.iter().flat_map(|&x| ys.iter().map(move |&y| [x, y])));
        }
    }
}

#[test]
fn operators_stay_in_range_and_keep_their_flags() {
    for_all_pairs(|[a, b], values| {
        for [x, y] in values {
            for &op in BinOp::ALL.iter().filter(|op| !op.is_float()) {
                let Some(result) = op.fold(x, y) else { continue };
                let holding = op.holding_flags(x, y);
                let case = (op, a, b, x, y);
                assert!(holding.contains(a.binary_flags(op, b, x.width())), "{case:?}");
                for flags in [Flags::empty(), holding & Flags::NSW, holding] {
                    assert!(contains(a.binary(op, flags, b, x.width()), result), "{case:?}");
                }
            }
        }
    });
}

#[test]
fn comparisons_are_decided_and_assumed_rightly() {
    for_all_pairs(|[a, b], values| {
        for [x, y] in values {
            for &predicate in IntPredicate::ALL {
                let holds = predicate.holds(x, y);
                let case = (predicate, a, b, x, y);
                assert_ne!(a.decides(predicate, b), Some(!holds), "{case:?}");
                assert!(!holds || contains(a.satisfying(predicate, b, x.width()), x), "{case:?}");
            }
        }
    });
}

#[test]
fn casts_stay_in_range() {
    for (range, values) in all_ranges(4) {
        for x in values {
            let results = [
                (CastOp::ZExt, Int::new(6, x.unsigned())),
                (CastOp::SExt, Int::from_signed(6, x.signed())),
                (CastOp::Trunc, Int::new(2, x.unsigned())),
                (CastOp::Trunc, Int::new(1, x.unsigned())),
            ];
            for (op, result) in results {
                let flags = range.cast_flags(op, result.width());
                let case = (op, range, x);
                assert!(contains(range.cast(op, flags, 4, result.width()), result), "{case:?}");
                assert!(!flags.contains(Flags::NSW) || result.signed() == x.signed(), "{case:?}");
                assert!(
                    !flags.contains(Flags::NUW) || result.unsigned() == x.unsigned(),
                    "{case:?}"
                );
            }
        }
    }
}
