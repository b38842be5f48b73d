//! What is known of one variable against another. After `i + 3 < n`, so is `i + 1 < n`.

use warpline_ir::{BinOp, BlockId, Flags, Function, Inst, IntPredicate, Op, Value};

use crate::Context;
use crate::utils::ScopedMap;

/// For each pair of values, the least and the greatest that their difference may be.
pub(super) struct Relations<'a> {
    function: &'a Function,
    differences: ScopedMap<'a, (Value, Value, Order), [i128; 2]>,
    /// Each pair in ascending order.
    unequal: ScopedMap<'a, [Value; 2], ()>,
}

/// How the bits are read as a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Order {
    Signed,
    Unsigned,
}

/// A comparison as `a - b  predicate  bound`, in true numbers.
struct Difference {
    key: (Value, Value, Order),
    predicate: IntPredicate,
    bound: i128,
}

const UNBOUNDED: [i128; 2] = [i128::MIN, i128::MAX];

impl<'a> Relations<'a> {
    pub(super) fn new(function: &'a Function, cx: &'a dyn Context) -> Relations<'a> {
        let dominators = cx.dominators();
        Relations {
            function,
            differences: ScopedMap::new(dominators, 0),
            unequal: ScopedMap::new(dominators, 0),
        }
    }

    pub(super) fn assume(&mut self, predicate: IntPredicate, a: Value, b: Value, block: BlockId) {
        if predicate == IntPredicate::Ne {
            self.unequal.insert([a.min(b), a.max(b)], block, ());
            return;
        }
        for difference in differences(self.function, predicate, a, b) {
            let [min, max] = self.differences.nearest(&difference.key, block).unwrap_or(UNBOUNDED);
            let [least, most] = difference.solutions();
            self.differences.insert(difference.key, block, [min.max(least), max.min(most)]);
        }
    }

    pub(super) fn decide(
        &mut self,
        predicate: IntPredicate,
        a: Value,
        b: Value,
        block: BlockId,
    ) -> Option<bool> {
        if predicate == IntPredicate::Ne {
            return self.decide(IntPredicate::Eq, a, b, block).map(|holds| !holds);
        }
        if predicate == IntPredicate::Eq
            && self.unequal.nearest(&[a.min(b), a.max(b)], block).is_some()
        {
            return Some(false);
        }
        differences(self.function, predicate, a, b).find_map(|difference| {
            let [min, max] = self.differences.nearest(&difference.key, block)?;
            let [least, most] = difference.solutions();
            let is_sure = least <= min && max <= most;
            (is_sure || max < least || most < min).then_some(is_sure)
        })
    }
}

/// One for each order that the predicate speaks of. Ranges serve for a comparison with a constant.
fn differences(
    function: &Function,
    predicate: IntPredicate,
    a: Value,
    b: Value,
) -> impl Iterator<Item = Difference> {
    let orders: &[Order] = match predicate {
        _ if a.is_const() || b.is_const() => &[],
        IntPredicate::Eq => &[Order::Signed, Order::Unsigned],
        _ if predicate.is_signed() => &[Order::Signed],
        _ => &[Order::Unsigned],
    };
    orders.iter().map(move |&order| {
        let [(a, first), (b, second)] = [a, b].map(|value| split_offset(function, value, order));
        if a <= b {
            Difference { key: (a, b, order), predicate, bound: second - first }
        } else {
            Difference { key: (b, a, order), predicate: predicate.swapped(), bound: first - second }
        }
    })
}

/// A value as another plus a constant, where the sum does not wrap.
fn split_offset(function: &Function, value: Value, order: Order) -> (Value, i128) {
    if let Some(&Inst { op: Op::Binary(BinOp::Add, base, step), flags, .. }) =
        function.definition(value)
        && let Some(step) = function.int(step).filter(|step| step.width() <= 64)
    {
        match order {
            Order::Signed if flags.contains(Flags::NSW) => return (base, step.signed()),
            Order::Unsigned if flags.contains(Flags::NUW) => {
                return (base, step.unsigned() as i128);
            }
            _ => {}
        }
    }
    (value, 0)
}

impl Difference {
    fn solutions(&self) -> [i128; 2] {
        match self.predicate.unsigned() {
            IntPredicate::Ult => [i128::MIN, self.bound - 1],
            IntPredicate::Ule => [i128::MIN, self.bound],
            IntPredicate::Ugt => [self.bound + 1, i128::MAX],
            IntPredicate::Uge => [self.bound, i128::MAX],
            _ => [self.bound; 2],
        }
    }
}
