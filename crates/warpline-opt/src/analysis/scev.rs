//! Scalar evolution: each integer and pointer as a polynomial in values that are not looked into.
//!
//! The form is canonical, so `(i + 1) * n` and `n + n * i` are equal and differences can be read
//! off. A loop's phis are among the unknowns; substituting their starts and steps turns any
//! expression into an add recurrence `{start,+,step}`.
//!
//! An expression equals its value *unless that value is poison*. No-wrap flags let an extension be
//! distributed, but they stay with the value that carries them:
//!
//! - A value may always be replaced by its own expression.
//! - It may stand in for *another* value only if [`Poison`](super::Poison) rules poison out.

mod polynomial;
mod print;
mod store;
mod trip_count;

pub use polynomial::{Atom, Monomial, Polynomial};
use rustc_hash::FxHashMap;
pub use trip_count::{ExitTest, TripCount};
use warpline_ir::{
    BinOp, CastOp, Extension, Flags, Function, Inst, InstId, Op, Table, Type, Value,
};

use self::polynomial::Term;
use self::store::{Expression, Store, Varying};
use super::{LoopId, Loops, Ranges};

#[derive(Debug, PartialEq, Eq)]
pub struct Scev {
    store: Store,
    entries: Table<InstId, Entry>,
    /// Each constant address, as a distance from the first one into the same variable.
    addresses: FxHashMap<Value, (Value, i64)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Entry {
    /// `None` for an unknown.
    expression: Option<Expression>,
    /// The expression always holds modulo the value's width. With `NSW` it also gives the value
    /// sign-extended, and with `NUW` zero-extended.
    exact: Flags,
    is_non_negative: bool,
}

/// `start + step * iteration`, of which both parts are the same throughout the loop.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recurrence {
    pub start: Polynomial,
    pub step: Polynomial,
}

fn flag(extension: Extension) -> Flags {
    if extension == Extension::Sign { Flags::NSW } else { Flags::NUW }
}

/// The width of a type that has expressions.
#[inline]
pub fn width(function: &Function, ty: Type) -> Option<u16> {
    match ty {
        Type::Int(bits @ 2..=64) => Some(bits),
        Type::Ptr(space) => Some(function.types.layout().index_bits(space)),
        _ => None,
    }
}

/// An operation as the `add`, `sub`, `mul` or `shl` that it is, with the no-wrap flags that hold of it.
#[inline]
fn as_arithmetic(
    function: &Function,
    ranges: &Ranges,
    op: BinOp,
    flags: Flags,
    [a, b]: [Value; 2],
    bits: u16,
) -> Option<(BinOp, Flags)> {
    let range = |x| ranges.of(function, x);
    match op {
        BinOp::Or if flags.contains(Flags::DISJOINT) || range(a).is_disjoint_from(range(b)) => {
            Some((BinOp::Add, Flags::NO_WRAP))
        }
        BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl if flags.contains(Flags::NSW) => {
            Some((op, flags))
        }
        BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl => {
            Some((op, flags | range(a).no_wrap(op, range(b), bits)))
        }
        _ => None,
    }
}

fn addresses(function: &Function) -> FxHashMap<Value, (Value, i64)> {
    let mut firsts = FxHashMap::default();
    let relative = function.constants.iter().filter_map(|(id, constant)| {
        let (symbol, offset) = function.address(id.into())?;
        let (first, start) = *firsts.entry((symbol, constant.ty)).or_insert((id.into(), offset));
        Some((id.into(), (first, offset.wrapping_sub(start))))
    });
    relative.collect()
}

impl Scev {
    pub fn new(function: &Function, ranges: &Ranges) -> Scev {
        let count = function.inst_count();
        let mut scev = Scev {
            store: Store::with_capacity(count / 2),
            entries: Table::with_capacity(count),
            addresses: addresses(function),
        };
        for (id, inst) in function.insts() {
            let mut entry = Entry::default();
            if let Some(bits) = width(function, inst.ty) {
                entry.is_non_negative = ranges.of(function, id.into()).is_non_negative();
                if let Some((expression, exact)) = scev.compute(function, ranges, inst, bits) {
                    entry.expression = Some(expression);
                    let is_both =
                        entry.is_non_negative && !exact.is_empty() || inst.ty == Type::I64;
                    entry.exact = if is_both { Flags::NO_WRAP } else { exact };
                }
            }
            scev.entries.push(entry);
        }
        scev
    }

    /// An instruction's expression, and the extensions of which that is exact.
    #[inline]
    fn compute(
        &mut self,
        function: &Function,
        ranges: &Ranges,
        inst: &Inst,
        bits: u16,
    ) -> Option<(Expression, Flags)> {
        // Each mention of `undef` is another value, so it cannot be an unknown.
        let has_undef = |a, b| function.has_undef(a) || function.has_undef(b);
        match inst.op {
            Op::Binary(BinOp::Xor, a, b)
                if function.small_int(b) == Some(-1) && !has_undef(a, b) =>
            {
                let [ones, a] = [b, a].map(|x| self.expression(function, x, Some(Extension::Sign)));
                Some((self.store.sum(ones, -1, a)?, Flags::NSW))
            }
            Op::Binary(op, a, b) if !has_undef(a, b) => {
                let (op, flags) = as_arithmetic(function, ranges, op, inst.flags, [a, b], bits)?;
                self.arithmetic(function, op, flags, [a, b], bits)
            }
            Op::Cast(op, x) if !function.has_undef(x) => {
                self.cast(function, op, inst.flags, x, bits)
            }
            Op::Gep { base, index, scale } if !has_undef(base, index) => {
                // An index that is as wide as the pointer wraps as the pointer does.
                let index = match function.op_of(index) {
                    Some(Op::Cast(CastOp::SExt | CastOp::ZExt, source))
                        if function.type_of(source) == Type::Int(bits)
                            && !function.has_undef(source) =>
                    {
                        source
                    }
                    _ => index,
                };
                let is_extended = width(function, function.type_of(index))? < bits;
                let base = self.expression(function, base, None);
                let index =
                    self.expression(function, index, is_extended.then_some(Extension::Sign));
                let sum = self.store.sum(base, scale.into(), index)?;
                Some((self.store.modulo(sum, bits), Flags::empty()))
            }
            Op::Phi(inputs) => self.agreed(function.list(inputs)),
            _ => None,
        }
    }

    /// The one expression of all the ways into a join, as where each steps the same counter.
    fn agreed(&self, inputs: &[Value]) -> Option<(Expression, Flags)> {
        let known = |&input: &Value| {
            let entry = self.entry(input)?;
            Some((entry.expression?, entry.exact))
        };
        let [first, others @ ..] = inputs else { return None };
        let (expression, exact) = known(first).filter(|_| !others.is_empty())?;
        let polynomial = self.store.polynomial(expression);
        others.iter().try_fold((expression, exact), |(_, so_far), input| {
            let (other, exact) = known(input)?;
            (self.store.polynomial(other) == polynomial).then_some((expression, so_far & exact))
        })
    }

    /// An operation that does not wrap is exact on its extended operands.
    #[inline]
    fn arithmetic(
        &mut self,
        function: &Function,
        op: BinOp,
        flags: Flags,
        [a, b]: [Value; 2],
        bits: u16,
    ) -> Option<(Expression, Flags)> {
        let extension =
            [Extension::Sign, Extension::Zero].into_iter().find(|&it| flags.contains(flag(it)));
        let x = self.expression(function, a, extension);
        let y = self.expression(function, b, extension);
        let result = match op {
            BinOp::Add => self.store.sum(x, 1, y)?,
            BinOp::Sub => self.store.sum(x, -1, y)?,
            BinOp::Mul => self.store.product(x, y)?,
            _ => {
                let amount = function.small_int(b).filter(|n| (0..bits.into()).contains(n))?;
                self.store.sum(Expression::ZERO, 1 << amount, x)?
            }
        };
        Some(match extension {
            Some(extension) => (result, flag(extension)),
            None => (self.store.modulo(result, bits), Flags::empty()),
        })
    }

    #[inline]
    fn cast(
        &mut self,
        function: &Function,
        op: CastOp,
        flags: Flags,
        x: Value,
        bits: u16,
    ) -> Option<(Expression, Flags)> {
        function.type_of(x).int_bits().filter(|bits| (2..=64).contains(bits))?;
        let (extension, exact) = match op {
            CastOp::SExt => (Extension::Sign, Flags::NSW),
            CastOp::ZExt if flags.contains(Flags::NNEG) && !self.is_exact(x, Extension::Zero) => {
                (Extension::Sign, Flags::NO_WRAP)
            }
            CastOp::ZExt => (Extension::Zero, Flags::NO_WRAP),
            CastOp::Trunc if flags.contains(Flags::NSW) => (Extension::Sign, Flags::NSW),
            CastOp::Trunc if flags.contains(Flags::NUW) => (Extension::Zero, Flags::NUW),
            CastOp::Trunc => {
                let whole = self.expression(function, x, None);
                return Some((self.store.modulo(whole, bits), Flags::empty()));
            }
            _ => return None,
        };
        Some((self.expression(function, x, Some(extension)), exact))
    }

    fn entry(&self, value: Value) -> Option<&Entry> {
        self.entries.get(value.as_inst()?)
    }

    fn is_exact(&self, value: Value, extension: Extension) -> bool {
        self.entry(value).is_some_and(|entry| entry.exact.contains(flag(extension)))
    }

    /// The expression of a value, modulo its width.
    pub fn of(&self, function: &Function, value: Value) -> Polynomial {
        self.store.polynomial(self.expression(function, value, None))
    }

    /// The expression of an integer extended to 64 bits.
    pub fn extended(&self, function: &Function, value: Value, extension: Extension) -> Polynomial {
        self.store.polynomial(self.expression(function, value, Some(extension)))
    }

    #[inline(always)]
    fn expression(
        &self,
        function: &Function,
        value: Value,
        extension: Option<Extension>,
    ) -> Expression {
        let is_exact = |entry: &&Entry| extension.is_none_or(|it| entry.exact.contains(flag(it)));
        let known = self.entry(value).filter(is_exact).and_then(|entry| entry.expression);
        known.unwrap_or_else(|| self.unknown(function, value, extension.unwrap_or(Extension::Sign)))
    }

    /// The expression of an integer modulo its width, which also sees through sums that may wrap.
    pub fn wrapped(&self, function: &Function, value: Value) -> Polynomial {
        const MAX_SUBSTITUTIONS: usize = 4;
        let bits = width(function, function.type_of(value)).unwrap_or(64);
        let is_transparent = |atom: &Atom| {
            self.entry(atom.value).is_some_and(|entry| entry.expression.is_some())
                && width(function, function.type_of(atom.value)) >= Some(bits)
        };
        let mut expression = self.of(function, value);
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some(atom) = expression.atoms().find(is_transparent) else { break };
            let Some(opened) = expression.substituted(atom, &self.of(function, atom.value)) else {
                break;
            };
            expression = opened;
        }
        expression.modulo(bits)
    }

    #[inline]
    fn unknown(&self, function: &Function, value: Value, extension: Extension) -> Expression {
        let is_signed = extension == Extension::Sign;
        let (atom, constant) = match value.as_inst() {
            Some(id) => {
                let is_either = self.entry(value).is_some_and(|entry| entry.is_non_negative)
                    || function[id].ty == Type::I64;
                (Some(Atom { value, is_unsigned: !is_signed && !is_either }), 0)
            }
            None if is_signed && let Some(small) = function.small_int(value) => (None, small),
            None if let Some(int) = function.int(value) => {
                (None, if is_signed { int.signed() as i64 } else { int.unsigned() as i64 })
            }
            None if let Some(&(value, distance)) = self.addresses.get(&value) => {
                (Some(Atom { value, is_unsigned: false }), distance)
            }
            None => {
                let is_unsigned = !is_signed && function.type_of(value) != Type::I64;
                (Some(Atom { value, is_unsigned }), 0)
            }
        };
        Expression { constant, varying: atom.map_or(Varying::NOTHING, Varying::Atom) }
    }

    /// How an expression that counts modulo `bits` changes as a loop goes round, if it does so evenly.
    pub fn recurrence(
        &self,
        function: &Function,
        loops: &Loops,
        id: LoopId,
        expression: &Polynomial,
        bits: u16,
    ) -> Option<Recurrence> {
        let varies = |atom: Atom| loops.computes(id, function, atom.value);
        let mut start = Polynomial::default();
        let mut step = Polynomial::default();
        for term in expression.terms() {
            let Some(atom) = term.monomial.atoms().find(|&atom| varies(atom)) else {
                start = Polynomial::sum(start.terms(), 1, &[*term])?;
                continue;
            };
            let rest = term.monomial.without(atom);
            let [first, next] = self.phi_inputs(function, loops, id, atom, bits)?;
            let increase = Polynomial::sum(next.terms(), -1, &[atom.into()])?.modulo(bits);
            if rest.atoms().chain(increase.atoms()).any(varies) {
                return None;
            }
            let factor = [Term { monomial: rest, ..*term }];
            start = start.plus(&Polynomial::product(first.terms(), &factor)?)?;
            step = step.plus(&Polynomial::product(increase.terms(), &factor)?)?;
        }
        Some(Recurrence { start: start.modulo(bits), step: step.modulo(bits) })
    }

    /// What a phi of the loop's header takes on entry and from every latch, modulo `bits`.
    fn phi_inputs(
        &self,
        function: &Function,
        loops: &Loops,
        id: LoopId,
        atom: Atom,
        bits: u16,
    ) -> Option<[Polynomial; 2]> {
        let phi = atom.value.as_inst()?;
        let header = loops[id].header;
        let Op::Phi(inputs) = function[phi].op else { return None };
        if function.block_of(phi) != header {
            return None;
        }
        let is_extended = width(function, function[phi].ty)? < bits;
        let input = |from| {
            let input = function.list(inputs)[function.cfg().phi_index(from, header)];
            let extension = is_extended.then_some(atom.extension());
            (!function.has_undef(input))
                .then(|| self.store.polynomial(self.expression(function, input, extension)))
        };
        let (&latch, others) = loops[id].latches.split_first()?;
        let next = input(latch)?;
        let agree = others.iter().all(|&other| input(other).is_some_and(|it| it == next));
        agree.then_some([input(loops[id].entry?)?, next])
    }
}
