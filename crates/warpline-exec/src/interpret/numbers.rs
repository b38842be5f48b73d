//! The domain in which values are plain numbers.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{
    AddrSpace, Axis, BinOp, Extension, Function, Geometry, Int, IntPredicate, Name, Symbol,
};

use crate::device::{Memory, Position, Result, Space, fault};
use crate::float::{Arithmetic, Operation};
use crate::semantics::{self, Domain, Scalar, Semantics, Unsupported};

/// The start of the allocation that a pointer is based on. A pointer that was loaded, or made from
/// an integer, has none, and may reach whichever allocation it points into.
pub(super) type Base = Option<std::num::NonZeroU64>;
pub(super) type Number = Scalar<Int, Base>;
pub(super) type Values = SmallVec<[Number; 1]>;

pub(super) struct Numbers<'a> {
    addresses: &'a FxHashMap<Name, u64>,
    memory: &'a Memory,
    position: &'a Position,
    undefined: Cell<Option<&'static str>>,
}

impl<'a> Numbers<'a> {
    pub(super) fn new(
        addresses: &'a FxHashMap<Name, u64>,
        memory: &'a Memory,
        position: &'a Position,
    ) -> Numbers<'a> {
        Numbers { addresses, memory, position, undefined: Cell::new(None) }
    }

    /// What `work` gives, unless it meets undefined behaviour.
    #[inline]
    pub(super) fn evaluate<T>(
        self,
        function: &Function,
        work: impl FnOnce(&Semantics<Self>) -> Result<T>,
    ) -> Result<T> {
        let result = work(&Semantics { domain: &self, function });
        self.undefined.get().map_or(result, |reason| Err(fault!("undefined behaviour: {reason}")))
    }
}

pub(super) fn window(space: AddrSpace) -> u64 {
    Space::of_ir(space).map_or(0, Space::window)
}

pub(super) fn address_of(
    addresses: &FxHashMap<Name, u64>,
    name: &Name,
) -> Result<u64, Unsupported> {
    let unknown = || Unsupported(format!("`@{name}`, which the module does not define"));
    addresses.get(name).copied().ok_or_else(unknown)
}

pub(super) fn number(width: u16, bits: u128, is_poison: bool) -> Number {
    Scalar { bits: Int::new(width, bits), poison: Int::new(1, is_poison.into()), object: None }
}

/// A pointer of `width` bits into `space`, to the start of the allocation at a generic address.
pub(super) fn pointer_to(start: u64, space: AddrSpace, width: u16) -> Number {
    let bits = start.wrapping_sub(window(space)).into();
    Scalar { object: start.try_into().ok(), ..number(width, bits, false) }
}

impl Number {
    pub(super) fn is_poison(&self) -> bool {
        self.poison.unsigned() != 0
    }

    /// The bits of a value that must not be poison, as `what` must not.
    pub(super) fn non_poison(&self, what: &str) -> Result<u128> {
        if self.is_poison() {
            Err(fault!("undefined behaviour: {what} is poison"))
        } else {
            Ok(self.bits.unsigned())
        }
    }
}

impl Domain for Numbers<'_> {
    type Bits = Int;
    type Object = Base;

    #[inline]
    fn int(&self, value: Int) -> Int {
        value
    }

    #[inline]
    fn width(&self, x: Int) -> u16 {
        x.width()
    }

    #[inline]
    fn binary(&self, op: BinOp, a: Int, b: Int) -> Int {
        op.fold(a, b).unwrap_or(a)
    }

    fn overflows(&self, op: BinOp, sign: Extension, a: Int, b: Int) -> Int {
        self.truth(semantics::overflows(op, sign, a, b))
    }

    #[inline]
    fn compare(&self, predicate: IntPredicate, a: Int, b: Int) -> Int {
        self.truth(predicate.holds(a, b))
    }

    #[inline]
    fn select(&self, condition: Int, a: Int, b: Int) -> Int {
        if condition.unsigned() != 0 { a } else { b }
    }

    #[inline]
    fn slice(&self, x: Int, lowest: u16, width: u16) -> Int {
        Int::new(width, x.unsigned() >> lowest)
    }

    #[inline]
    fn extend(&self, extension: Extension, x: Int, width: u16) -> Int {
        semantics::extend(extension, x, width)
    }

    fn concatenate(&self, high: Int, low: Int) -> Int {
        Int::new(high.width() + low.width(), high.unsigned() << low.width() | low.unsigned())
    }

    fn float(&self, how: Arithmetic, operation: Operation, args: &[Int]) -> Int {
        let bits: SmallVec<[_; 3]> = args.iter().map(|arg| arg.unsigned()).collect();
        Int::new(how.result_width(operation), how.apply(operation, &bits))
    }

    fn arbitrary(&self, replaced: Int) -> Int {
        replaced
    }

    #[inline]
    fn undefined_if(&self, condition: Int, reason: &'static str) {
        if condition.unsigned() != 0 {
            self.undefined.set(self.undefined.get().or(Some(reason)));
        }
    }

    fn geometry(&self, register: Geometry, axis: Axis) -> Int {
        Int::new(32, self.position.get(register, axis).into())
    }

    fn symbol(&self, symbol: &Symbol) -> Result<Number, Unsupported> {
        Ok(pointer_to(address_of(self.addresses, &symbol.name)?, AddrSpace::GENERIC, 64))
    }

    fn window(&self, space: AddrSpace) -> Int {
        Int::new(64, window(space).into())
    }

    fn leaves_object(&self, object: Base, from: Int, to: Int) -> Int {
        let [from, to] = [from, to].map(|address| address.unsigned() as u64);
        let extent = self.memory.extent(object.map_or(from, Into::into));
        self.truth(
            extent.is_none_or(|extent| from.min(to) < extent.start || from.max(to) > extent.end),
        )
    }

    fn no_object(&self) -> Base {
        None
    }

    fn select_object(&self, condition: Int, a: Base, b: Base) -> Base {
        if condition.unsigned() != 0 { a } else { b }
    }

    fn pointer(&self, _: AddrSpace, x: Number) -> Number {
        x
    }
}
