//! Arithmetic, with the combinations that PTX has one instruction for.

use warpline_ir::{BinOp, BlockId, CastOp, Extension, Flags, InstId, Lane, Op, Type, Value};

use super::Selector;
use super::values::is_bitwise;
use crate::expand::{Builder, FloatOp, Scalars, op};
use crate::machine::Scalar;

/// A multiplication, of factors that may be half as wide as its result.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub(super) factors: [Factor; 2],
    pub(super) bits: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Factor {
    Value(Value),
    Constant(i64),
}

/// A sum as an `fma`.
#[derive(Clone, Copy)]
struct Fusion {
    product: Value,
    operands: [Value; 3],
    /// Which of them a subtraction negates.
    negated: Option<usize>,
}

impl Selector<'_> {
    pub(super) fn integer_binary(&mut self, id: InstId, op: BinOp, a: Value, b: Value) {
        let inst = &self.function[id];
        if is_bitwise(op) && inst.ty.lane_count().is_some() {
            return self.partwise(id, &[a, b], |builder, x| builder.binary(op, x[0], x[1]));
        }
        if let Type::Vector(Lane::Int(32 | 64), _) = inst.ty
            && let Some(product) = self.product(id.into())
            && let Some((extension, factors)) = self.widening(product)
        {
            let half = product.bits / 2;
            let lanes = self.multiply_lanes(id, factors, half, extension, Builder::multiply_wide);
            return self.bind_lanes(id, lanes);
        }
        let combined = match (inst.ty, op) {
            (Type::Int(16 | 32 | 64), BinOp::Add) => self.multiply_add(id, a, b),
            (Type::I32, BinOp::Sub) => self.multiply_subtract(id, a, b),
            (Type::I64, BinOp::Or)
                if let Some(halves) = self.joined_words(a, b).or(self.joined_words(b, a)) =>
            {
                let halves = halves.map(|half| self.scalar(half));
                Some(self.builder.concatenate(&halves))
            }
            (Type::Int(16 | 32 | 64), BinOp::Or) if inst.flags.contains(Flags::DISJOINT) => {
                self.multiply_add(id, a, b)
            }
            (Type::Int(32 | 64), BinOp::Mul | BinOp::Shl) => self
                .product(id.into())
                .filter(|&product| self.widening(product).is_some())
                .map(|product| self.multiply(product, None)),
            (Type::Int(32), BinOp::And) => self.bit_field(a, b),
            _ => None,
        };
        match combined {
            Some(result) => self.bind(id, &[result]),
            None => self.lanewise(id, [a, b], |builder, [a, b]| builder.binary(op, a, b)),
        }
    }

    /// Whether `user` is the only user of `value` and in its block, and so may absorb it.
    fn can_absorb(&self, user: InstId, value: Value) -> bool {
        let block_of = |id| self.function.block_of(id);
        self.uses.is_single(value)
            && value.as_inst().is_some_and(|id| block_of(id) == block_of(user))
    }

    pub(super) fn factor(&self, value: Value) -> Factor {
        let value = self.function.every_lane(value);
        self.function.small_int(value).map_or(Factor::Value(value), Factor::Constant)
    }

    pub(super) fn product(&self, value: Value) -> Option<Product> {
        let bits = self.function.type_of(value).scalar().int_bits()?;
        let factors = match self.function.op_of(value)? {
            Op::Binary(BinOp::Mul, a, b) => [self.factor(a), self.factor(b)],
            Op::Binary(BinOp::Shl, a, amount) => {
                let Factor::Constant(amount @ 0..63) = self.factor(amount) else { return None };
                [self.factor(a), Factor::Constant(1 << amount)]
            }
            _ => return None,
        };
        Some(Product { factors, bits })
    }

    /// `(w * x + y * z) + c` is two of them.
    fn multiply_add(&mut self, id: InstId, a: Value, b: Value) -> Option<Scalar> {
        let absorbed = |value| self.product(value).filter(|_| self.can_absorb(id, value));
        let products = |value| match self.function.op_of(value)? {
            Op::Binary(BinOp::Add, x, y) if self.can_absorb(id, value) => {
                Some((absorbed(x)?, Some(absorbed(y)?)))
            }
            _ => Some((absorbed(value)?, None)),
        };
        let ((first, second), addend) = match products(a) {
            Some(products) => (products, b),
            None => (products(b)?, a),
        };
        let addend = self.scalar(addend);
        let sum = self.multiply_then_add(first, addend);
        Some(second.map_or(sum, |second| self.multiply_then_add(second, sum)))
    }

    /// `a - x * c` as `x * -c + a`.
    fn multiply_subtract(&mut self, id: InstId, a: Value, b: Value) -> Option<Scalar> {
        let product = self.product(b).filter(|_| self.can_absorb(id, b))?;
        let [x, Factor::Constant(constant)] = product.factors else { return None };
        let negated = Factor::Constant((constant as i32).wrapping_neg().into());
        let addend = self.scalar(a);
        Some(self.multiply(Product { factors: [x, negated], ..product }, Some(addend)))
    }

    /// The value of at most `half` bits that `factor` extends. A factor that is narrower than its
    /// product, as an index may be, is sign-extended.
    fn narrow(&self, factor: Factor, half: u16, extension: Extension) -> Option<Factor> {
        let is_signed = extension == Extension::Sign;
        let value = match factor {
            Factor::Value(value) => value,
            Factor::Constant(value) => {
                let value = i128::from(value);
                let top = 1 << half;
                let range = if is_signed { -top / 2..top / 2 } else { 0..top };
                return range.contains(&value).then_some(factor);
            }
        };
        if let Some(int) = self.function.int(value) {
            return (!is_signed && int.unsigned() >> half == 0)
                .then_some(Factor::Constant(int.unsigned() as i64));
        }
        if self.bits(self.function.type_of(value)) <= half {
            return is_signed.then_some(factor);
        }
        let inst = self.function.definition(value)?;
        let source = match inst.op {
            Op::Cast(CastOp::SExt, source) if is_signed => source,
            Op::Cast(CastOp::ZExt, source) if !is_signed || inst.flags.contains(Flags::NNEG) => {
                source
            }
            _ => return None,
        };
        (2..=half)
            .contains(&self.bits(self.function.type_of(source)))
            .then_some(Factor::Value(source))
    }

    /// The half-width factors for a `mul.wide`, and how that extends them, if there are such.
    pub(super) fn widening(&self, product: Product) -> Option<(Extension, [Factor; 2])> {
        if product.bits <= 16 {
            return None;
        }
        [Extension::Zero, Extension::Sign].into_iter().find_map(|extension| {
            let [a, b] = product.factors.map(|x| self.narrow(x, product.bits / 2, extension));
            Some((extension, [a?, b?]))
        })
    }

    fn operands(&mut self, factors: [Factor; 2], bits: u16, extension: Extension) -> [Scalar; 2] {
        factors.map(|factor| match factor {
            Factor::Constant(value) => Scalar::immediate(bits, value),
            Factor::Value(value) => {
                let value = self.scalar(value);
                self.builder.resize(value, bits, extension)
            }
        })
    }

    pub(super) fn multiply(&mut self, product: Product, addend: Option<Scalar>) -> Scalar {
        let bits = product.bits;
        let (mode, width, extension, factors) = match self.widening(product) {
            Some((extension, factors)) => ("wide", bits / 2, extension, factors),
            None => ("lo", bits, Extension::Sign, product.factors),
        };
        let [a, b] = self.operands(factors, width, extension);
        let sign = if extension == Extension::Sign { "s" } else { "u" };
        match addend {
            Some(addend) => op!(self.builder, bits, "mad.{mode}.{sign}{width}", a, b, addend),
            None => op!(self.builder, bits, "mul.{mode}.{sign}{width}", a, b),
        }
    }

    /// The lanes of the scalar or vector `id`, from factors that are `bits` wide.
    pub(super) fn multiply_lanes(
        &mut self,
        id: InstId,
        factors: [Factor; 2],
        bits: u16,
        extension: Extension,
        multiply: fn(&mut Builder, Extension, Scalar, Scalar) -> Scalar,
    ) -> Scalars {
        let factors = factors.map(|factor| match factor {
            Factor::Constant(value) => smallvec::smallvec![Scalar::immediate(bits, value)],
            Factor::Value(value) => self.lanes(value),
        });
        let product = |lane: usize| {
            let [a, b] = factors
                .each_ref()
                .map(|it| self.builder.resize(it[lane % it.len()], bits, extension));
            multiply(&mut self.builder, extension, a, b)
        };
        (0..self.function[id].ty.lane_count().unwrap_or(1).into()).map(product).collect()
    }

    /// ptxas makes fewer machine instructions of a 64-bit `add` after a `mul.wide` or a `shl`
    /// than of the `mad` that says the same.
    pub(super) fn multiply_then_add(&mut self, product: Product, addend: Scalar) -> Scalar {
        let shift = match product.factors {
            [Factor::Value(_), Factor::Constant(n @ 1..)] if n.count_ones() == 1 => Some(n.ilog2()),
            _ => None,
        };
        let is_widening = self.widening(product).is_some();
        if product.bits != 64 || !is_widening && shift.is_none() {
            return self.multiply(product, Some(addend));
        }
        let known = self.wide_products.get(&product.factors).copied();
        let wide = known.unwrap_or_else(|| match shift.filter(|_| !is_widening) {
            Some(amount) => {
                let [x, _] = self.operands(product.factors, 64, Extension::Sign);
                self.builder.binary_with(BinOp::Shl, x, amount.into())
            }
            None => self.multiply(product, None),
        });
        self.wide_products.insert(product.factors, wide);
        self.builder.binary(BinOp::Add, addend, wide)
    }

    /// The two words of `low | high << 32`.
    fn joined_words(&self, low: Value, shifted: Value) -> Option<[Value; 2]> {
        let Op::Binary(BinOp::Shl, high, amount) = self.function.op_of(shifted)? else {
            return None;
        };
        let word = |value| match self.function.op_of(value)? {
            Op::Cast(CastOp::ZExt, word) if self.function.type_of(word) == Type::I32 => Some(word),
            _ => None,
        };
        (self.function.small_int(amount)? == 32).then_some([word(low)?, word(high)?])
    }

    /// `(x >> first) & ones`.
    fn bit_field(&mut self, shifted: Value, mask: Value) -> Option<Scalar> {
        let Op::Binary(BinOp::LShr | BinOp::AShr, x, first) = self.function.op_of(shifted)? else {
            return None;
        };
        let first = self.function.int(first)?.unsigned();
        let mask = self.function.int(mask)?.unsigned();
        let length = mask.trailing_ones();
        let is_field = mask >> length == 0 && first + u128::from(length) <= 32;
        (is_field && self.uses.is_single(shifted)).then(|| {
            let x = self.scalar(x);
            op!(self.builder, 32, "bfe.u32", x, first as u32, length)
        })
    }

    pub(super) fn allows(&self, id: InstId, flag: Flags) -> bool {
        self.function[id].flags.contains(flag)
    }

    pub(super) fn float(&mut self, id: InstId, op: FloatOp, args: &[Value]) {
        let float = self.float_of(id.into());
        self.partwise(id, args, |builder, args| builder.float(op, float, args));
    }

    pub(super) fn float_binary(&mut self, id: InstId, op: BinOp, a: Value, b: Value) {
        let may_contract = self.allows(id, Flags::CONTRACT);
        let is_approximate = self.allows(id, Flags::AFN);
        if let Some(fusion) = self.fusion(id) {
            return self.fused_multiply_add(id, fusion);
        }
        let name = match op {
            BinOp::FAdd => "add",
            BinOp::FSub => "sub",
            BinOp::FMul => "mul",
            BinOp::FRem => return self.float(id, FloatOp::Remainder, &[a, b]),
            _ if self.is_one(a) => {
                return self.float(id, FloatOp::Reciprocal { is_approximate }, &[b]);
            }
            _ => return self.float(id, FloatOp::Divide { is_approximate }, &[a, b]),
        };
        self.float(id, FloatOp::Basic { name, may_contract }, &[a, b]);
    }

    fn is_one(&mut self, value: Value) -> bool {
        let one = match self.function.type_of(value) {
            Type::F32 => 1f32.to_bits().into(),
            Type::F64 => 1f64.to_bits() as i64,
            _ => return false,
        };
        self.scalar(value).constant() == Some(one)
    }

    /// The product that an addition or a subtraction absorbs.
    fn fusion(&self, sum: InstId) -> Option<Fusion> {
        let Op::Binary(op @ (BinOp::FAdd | BinOp::FSub), a, b) = self.function[sum].op else {
            return None;
        };
        let fuse = |product, addend, negated| {
            let [x, y] = self.fusable(sum, product)?;
            Some(Fusion {
                product,
                operands: [x, y, addend],
                negated: (op == BinOp::FSub).then_some(negated),
            })
        };
        match (fuse(a, b, 2), fuse(b, a, 0)) {
            // Sums that share both products must absorb the same one, or neither disappears.
            (Some(_), second @ Some(_)) if b < a && !self.uses.is_single(a) => second,
            (first, second) => first.or(second),
        }
    }

    fn fused_multiply_add(&mut self, id: InstId, Fusion { operands, negated, .. }: Fusion) {
        let float = self.float_of(id.into());
        self.partwise(id, &operands, |builder, operands| {
            let mut operands = [operands[0], operands[1], operands[2]];
            if let Some(position) = negated {
                operands[position] = builder.float(FloatOp::Negate, float, &[operands[position]]);
            }
            builder.float(FloatOp::Fma, float, &operands)
        });
    }

    /// Whether the only user of a product absorbs it.
    pub(super) fn is_fused(&self, product: InstId) -> bool {
        let &[sum] = self.uses.users(product) else { return false };
        self.fusion(sum).is_some_and(|fusion| fusion.product == product.into())
    }

    /// The factors of a product that disappears if all the sums that use it absorb it.
    #[inline]
    fn fusable(&self, sum: InstId, product: Value) -> Option<[Value; 2]> {
        const MAX_USERS: usize = 4;
        let function = self.function;
        let id = product.as_inst()?;
        let Op::Binary(BinOp::FMul, a, b) = function[id].op else { return None };
        let absorbs = |&user: &InstId| {
            matches!(function[user].op, Op::Binary(BinOp::FAdd | BinOp::FSub, ..))
                && self.allows(user, Flags::CONTRACT)
                && self.follows_directly(function.block_of(user), function.block_of(id))
        };
        let users = self.uses.users(id);
        let vanishes = users.len() <= MAX_USERS && users.iter().all(absorbs) && absorbs(&sum);
        (vanishes && self.allows(id, Flags::CONTRACT)).then_some([a, b])
    }

    /// Whether `block` is `home`, or is entered only from there and is in the same loop.
    fn follows_directly(&self, block: BlockId, home: BlockId) -> bool {
        block == home
            || self.function.cfg().predecessors(block) == [home]
                && self.loops.innermost(block) == self.loops.innermost(home)
    }

    pub(super) fn select(&mut self, id: InstId, test: Value, a: Value, b: Value) {
        if self.function.type_of(test) != Type::I1 {
            return self
                .lanewise(id, [test, a, b], |builder, [test, a, b]| builder.select(test, a, b));
        }
        let (test, holds) = self.condition(test);
        let arms = if holds { [a, b] } else { [b, a] };
        self.partwise(id, &arms, |builder, arms| builder.select(test, arms[0], arms[1]));
    }

    /// A predicate, and the value that it has when `test` holds.
    pub(super) fn condition(&mut self, test: Value) -> (Scalar, bool) {
        match self.function.op_of(test) {
            Some(Op::Binary(BinOp::Xor, x, one)) if self.function.small_int(one) == Some(-1) => {
                (self.scalar(x), false)
            }
            _ => (self.scalar(test), true),
        }
    }
}
