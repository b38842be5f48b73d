//! The algebra of bit vectors in which the semantics is written.

use warpline_ir::{AddrSpace, Align, Axis, BinOp, Extension, Geometry, Int, IntPredicate, Symbol};

use super::Unsupported;
use crate::float::{Arithmetic, Operation};

/// An integer, a float or a pointer. Its bits mean nothing while it is poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scalar<Bits, Object> {
    pub(crate) bits: Bits,
    pub(crate) poison: Bits,
    /// What a pointer is based on.
    pub(crate) object: Object,
}

pub(crate) type ScalarOf<D> = Scalar<<D as Domain>::Bits, <D as Domain>::Object>;

pub(crate) trait Domain: Sized {
    /// From 1 to 128 bits. A truth value is one bit.
    type Bits: Copy;
    type Object: Copy;

    fn int(&self, value: Int) -> Self::Bits;
    fn width(&self, x: Self::Bits) -> u16;
    /// An integer operator, with any result where [`BinOp::fold`] has none.
    fn binary(&self, op: BinOp, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    /// Whether `add`, `sub` or `mul` wraps.
    fn overflows(&self, op: BinOp, sign: Extension, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn compare(&self, predicate: IntPredicate, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn select(&self, condition: Self::Bits, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn slice(&self, x: Self::Bits, lowest: u16, width: u16) -> Self::Bits;
    fn extend(&self, extension: Extension, x: Self::Bits, width: u16) -> Self::Bits;
    fn concatenate(&self, high: Self::Bits, low: Self::Bits) -> Self::Bits;
    fn float(&self, how: Arithmetic, operation: Operation, args: &[Self::Bits]) -> Self::Bits;

    /// A free choice of a value to stand in for `replaced`.
    fn arbitrary(&self, replaced: Self::Bits) -> Self::Bits;
    /// A free choice that each use of the value makes anew.
    fn undef(&self, width: u16) -> Self::Bits {
        self.arbitrary(self.number(width, 0))
    }
    fn undefined_if(&self, condition: Self::Bits, reason: &'static str);
    fn geometry(&self, register: Geometry, axis: Axis) -> Self::Bits;

    /// The generic address of a symbol, in 64 bits.
    fn symbol(&self, symbol: &Symbol) -> Result<ScalarOf<Self>, Unsupported>;
    /// The generic address of a space's address zero.
    fn window(&self, space: AddrSpace) -> Self::Bits;
    /// Whether either of two generic addresses is outside one object, whose end counts as inside.
    fn leaves_object(&self, object: Self::Object, from: Self::Bits, to: Self::Bits) -> Self::Bits;
    fn no_object(&self) -> Self::Object;
    fn select_object(
        &self,
        condition: Self::Bits,
        a: Self::Object,
        b: Self::Object,
    ) -> Self::Object;
    /// `x` as a pointer, based on whatever is at its address unless more is known.
    fn pointer(&self, space: AddrSpace, x: ScalarOf<Self>) -> ScalarOf<Self>;

    fn number(&self, width: u16, bits: u128) -> Self::Bits {
        self.int(Int::new(width, bits))
    }

    /// A constant as wide as `x`.
    fn like(&self, x: Self::Bits, value: i128) -> Self::Bits {
        self.int(Int::from_signed(self.width(x), value))
    }

    fn truth(&self, holds: bool) -> Self::Bits {
        self.number(1, holds.into())
    }

    fn not(&self, x: Self::Bits) -> Self::Bits {
        self.binary(BinOp::Xor, x, self.like(x, -1))
    }

    fn and(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        self.binary(BinOp::And, a, b)
    }

    fn or(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        self.binary(BinOp::Or, a, b)
    }

    fn any(&self, conditions: impl IntoIterator<Item = Self::Bits>) -> Self::Bits {
        conditions.into_iter().fold(self.truth(false), |a, b| self.or(a, b))
    }

    fn add(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        self.binary(BinOp::Add, a, b)
    }

    fn sub(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        self.binary(BinOp::Sub, a, b)
    }

    fn equal(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        self.compare(IntPredicate::Eq, a, b)
    }

    fn differ(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        self.compare(IntPredicate::Ne, a, b)
    }

    fn is_zero(&self, x: Self::Bits) -> Self::Bits {
        self.equal(x, self.like(x, 0))
    }

    fn is_negative(&self, x: Self::Bits) -> Self::Bits {
        self.compare(IntPredicate::Slt, x, self.like(x, 0))
    }

    fn is_misaligned(&self, address: Self::Bits, align: Align) -> Self::Bits {
        match (align.log2() as u16).min(self.width(address)) {
            0 => self.truth(false),
            low => self.not(self.is_zero(self.slice(address, 0, low))),
        }
    }

    fn resize(&self, extension: Extension, x: Self::Bits, width: u16) -> Self::Bits {
        if width > self.width(x) {
            self.extend(extension, x, width)
        } else {
            self.slice(x, 0, width)
        }
    }

    fn generic_address(&self, space: AddrSpace, address: Self::Bits) -> Self::Bits {
        self.add(self.window(space), self.resize(Extension::Zero, address, 64))
    }

    fn address_in(&self, space: AddrSpace, generic: Self::Bits, width: u16) -> Self::Bits {
        self.slice(self.sub(generic, self.window(space)), 0, width)
    }

    fn defined(&self, bits: Self::Bits) -> ScalarOf<Self> {
        Scalar { bits, poison: self.truth(false), object: self.no_object() }
    }

    fn poison(&self, width: u16) -> ScalarOf<Self> {
        Scalar { poison: self.truth(true), ..self.defined(self.number(width, 0)) }
    }

    fn poison_if(&self, condition: Self::Bits, x: ScalarOf<Self>) -> ScalarOf<Self> {
        Scalar { poison: self.or(x.poison, condition), ..x }
    }

    /// A result that is poison if any of its operands is.
    fn derived(&self, bits: Self::Bits, operands: &[ScalarOf<Self>]) -> ScalarOf<Self> {
        Scalar { poison: self.any(operands.iter().map(|x| x.poison)), ..self.defined(bits) }
    }

    fn choose(
        &self,
        condition: Self::Bits,
        a: ScalarOf<Self>,
        b: ScalarOf<Self>,
    ) -> ScalarOf<Self> {
        Scalar {
            bits: self.select(condition, a.bits, b.bits),
            poison: self.select(condition, a.poison, b.poison),
            object: self.select_object(condition, a.object, b.object),
        }
    }
}

/// [`Domain::overflows`] for numbers.
pub(crate) fn overflows(op: BinOp, sign: Extension, a: Int, b: Int) -> bool {
    macro_rules! wraps {
        ($read:ident) => {{
            let exact = match op {
                BinOp::Add => a.$read().checked_add(b.$read()),
                BinOp::Sub => a.$read().checked_sub(b.$read()),
                _ => a.$read().checked_mul(b.$read()),
            };
            exact != op.fold(a, b).map(Int::$read)
        }};
    }
    match sign {
        Extension::Sign => wraps!(signed),
        Extension::Zero => wraps!(unsigned),
    }
}

/// [`Domain::extend`] for numbers.
#[inline]
pub(crate) fn extend(extension: Extension, x: Int, width: u16) -> Int {
    match extension {
        Extension::Sign => Int::from_signed(width, x.signed()),
        Extension::Zero => Int::new(width, x.unsigned()),
    }
}
