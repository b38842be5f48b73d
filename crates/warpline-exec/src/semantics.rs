//! What the IR's instructions mean, poison included, written once over any [`Domain`] of values.
//!
//! The interpreter's domain is numbers and the prover's is formulas. So the tests that hold the
//! interpreter against compiled code also vouch for the prover's reading of each instruction.
//! Control flow, memory and calls are left to the two of them.

mod domain;
mod intrinsics;
mod layout;
mod scalars;

use smallvec::{SmallVec, smallvec};
use warpline_ir::{CastOp, ConstKind, Function, Inst, IntPredicate, Lane, Op, Range, Type, Value};

pub(crate) use self::domain::{Domain, Scalar, ScalarOf, extend, overflows};

/// A value of any type, as all the scalars in it, in order.
pub(crate) type Lanes<D> = SmallVec<[ScalarOf<D>; 1]>;

/// Why something valid cannot be evaluated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unsupported(pub(crate) String);

/// The instructions of one function, in one domain.
pub(crate) struct Semantics<'a, D> {
    pub(crate) domain: &'a D,
    pub(crate) function: &'a Function,
}

impl<D: Domain> Semantics<'_, D> {
    /// The result of an instruction that only computes, and `None` for any other.
    pub(crate) fn evaluate(
        &self,
        inst: &Inst,
        operands: &[Lanes<D>],
    ) -> Result<Option<Lanes<D>>, Unsupported> {
        let d = self.domain;
        let ty = inst.ty;
        self.check_supported(ty)?;
        let type_of = |value| self.function.type_of(value).scalar();
        let result = match inst.op {
            Op::Binary(op, ..) => lanewise::<D, _>(operands, |[a, b]| self.binary(inst, op, a, b)),
            Op::FNeg(_) => lanewise::<D, _>(operands, |[a]| self.negate(inst, a)),
            Op::Freeze(_) => lanewise::<D, _>(operands, |[a]| Scalar {
                bits: d.select(a.poison, d.arbitrary(a.bits), a.bits),
                poison: d.truth(false),
                ..a
            }),
            Op::Cast(CastOp::Bitcast, _) if ty.scalar().space().is_some() => operands[0].clone(),
            Op::Cast(CastOp::Bitcast, _) => self.regroup(&operands[0], self.lane_width(ty)),
            Op::Cast(op, from) => {
                lanewise::<D, _>(operands, |[a]| self.cast(inst, op, type_of(from), a))
            }
            Op::ICmp(predicate, ..) => {
                lanewise::<D, _>(operands, |[a, b]| self.compare(inst, predicate, a, b))
            }
            Op::FCmp(predicate, a, _) => {
                let ty = type_of(a);
                lanewise::<D, _>(operands, |[a, b]| self.compare_floats(inst, predicate, ty, a, b))
            }
            Op::Select(..) => lanewise::<D, _>(operands, |[condition, a, b]| {
                let chosen = d.poison_if(condition.poison, d.choose(condition.bits, a, b));
                self.honour_fast_math(inst, ty, &[], chosen)
            }),
            Op::Gep { .. }
                if let Some(space) = ty.scalar().space()
                    && let layout = self.function.types.layout()
                    && layout.index_bits(space) != layout.pointer_bits(space) =>
            {
                return Err(Unsupported("a pointer that is wider than its offsets".into()));
            }
            Op::Gep { scale, .. } => {
                lanewise::<D, _>(operands, |[base, index]| self.offset(inst, base, index, scale))
            }
            Op::ExtractElement(..) => {
                let lanes = operands[0].iter().enumerate();
                let index = operands[1][0];
                let poison = d.poison(self.lane_width(ty));
                let lane = lanes.fold(poison, |rest, (at, &lane)| {
                    d.choose(self.is_index(index, at), lane, rest)
                });
                smallvec![d.poison_if(index.poison, lane)]
            }
            Op::InsertElement(..) => {
                let element = operands[1][0];
                let index = operands[2][0];
                let hits: Vec<_> =
                    (0..operands[0].len()).map(|at| self.is_index(index, at)).collect();
                let misses = d.or(index.poison, d.not(d.any(hits.iter().copied())));
                let lanes = hits.iter().zip(&operands[0]);
                lanes.map(|(&hit, &old)| d.poison_if(misses, d.choose(hit, element, old))).collect()
            }
            Op::ShuffleVector(.., mask) => {
                let both = [&operands[0][..], &operands[1][..]].concat();
                let pick = |at: Option<usize>| both.get(at?).copied();
                let mask = self.function.shuffle_mask(mask).into_iter();
                mask.map(|at| pick(at).unwrap_or(d.poison(self.lane_width(ty)))).collect()
            }
            Op::ExtractValue { aggregate, leaf } => {
                let start = self.lanes_before(self.function.type_of(aggregate), leaf);
                operands[0][start..][..self.lane_types(ty).len()].into()
            }
            Op::InsertValue { leaf, .. } => {
                let mut lanes = operands[0].clone();
                lanes[self.lanes_before(ty, leaf)..][..operands[1].len()]
                    .copy_from_slice(&operands[1]);
                lanes
            }
            Op::Geometry(register, axis, _) => smallvec![d.defined(d.geometry(register, axis))],
            Op::Intrinsic { intrinsic, args, .. } => {
                let first = self.function.list(args).first().map_or(Type::Void, |&a| type_of(a));
                match self.intrinsic(inst, intrinsic, first, operands)? {
                    Some(result) => result,
                    None => return Ok(None),
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(self.promised(inst, result)))
    }

    pub(crate) fn constant(&self, value: Value) -> Result<Lanes<D>, Unsupported> {
        let d = self.domain;
        let ty = self.function.type_of(value);
        self.check_supported(ty)?;
        let each = |lane: &dyn Fn(u16) -> ScalarOf<D>| {
            self.lane_types(ty)
                .into_iter()
                .map(|ty| self.typed(ty, lane(self.lane_width(ty))))
                .collect()
        };
        Ok(match *self.function.constant(value).expect("the value is a constant") {
            ConstKind::Bits(bits) => each(&|width| d.defined(d.number(width, bits))),
            ConstKind::Zero => each(&|width| d.defined(d.number(width, 0))),
            ConstKind::Undef => each(&|width| d.defined(d.undef(width))),
            ConstKind::Poison => each(&|width| d.poison(width)),
            ConstKind::Address { symbol, offset } => {
                let symbol = &self.function.symbols[symbol];
                let start = d.symbol(symbol)?;
                let width = self.lane_width(ty);
                let space = ty.space().unwrap_or(symbol.space);
                let address = d.address_in(space, start.bits, width);
                smallvec![Scalar { bits: d.add(address, d.number(width, offset as u128)), ..start }]
            }
            ConstKind::Elements(ref members) => {
                let mut lanes = Lanes::<D>::new();
                for &member in members {
                    lanes.extend(self.constant(member)?);
                }
                lanes
            }
            ConstKind::Metadata(_) => Lanes::<D>::new(),
            ConstKind::Wide(_) => unreachable!("its type is not supported"),
        })
    }

    /// An instruction's result, made poison where it breaks the promise of its range.
    pub(crate) fn promised(&self, inst: &Inst, result: Lanes<D>) -> Lanes<D> {
        let facts = self.function.facts(inst.op.facts());
        let result = self.non_null(facts.nonnull, self.within(facts.range, result));
        if facts.noundef {
            let is_poison = self.domain.any(result.iter().map(|lane| lane.poison));
            self.domain.undefined_if(is_poison, "poison is loaded as `!noundef`");
        }
        result
    }

    /// A value as it is passed or returned under the attributes of `param`.
    pub(crate) fn passed(&self, param: &warpline_ir::Param, value: Lanes<D>) -> Lanes<D> {
        let d = self.domain;
        let mut value = self.non_null(param.nonnull, self.within(param.range, value));
        if let (Some(align), None, [pointer]) = (param.align, param.byval, &mut value[..]) {
            *pointer = d.poison_if(d.is_misaligned(pointer.bits, align), *pointer);
        }
        if param.noundef {
            let is_poison = d.any(value.iter().map(|lane| lane.poison));
            d.undefined_if(is_poison, "poison is passed or returned as `noundef`");
        }
        value
    }

    fn non_null(&self, is_promised: bool, mut lanes: Lanes<D>) -> Lanes<D> {
        if let (true, [pointer]) = (is_promised, &mut lanes[..]) {
            *pointer = self.domain.poison_if(self.domain.is_zero(pointer.bits), *pointer);
        }
        lanes
    }

    fn within(&self, range: Option<Range>, mut lanes: Lanes<D>) -> Lanes<D> {
        let Some(Range { start, end }) = range else { return lanes };
        let d = self.domain;
        for lane in lanes.iter_mut().filter(|lane| d.width(lane.bits) == start.width()) {
            let distance = |to| d.sub(to, d.int(start));
            let outside = d.compare(IntPredicate::Uge, distance(lane.bits), distance(d.int(end)));
            *lane = d.poison_if(outside, *lane);
        }
        lanes
    }

    fn is_index(&self, index: ScalarOf<D>, at: usize) -> D::Bits {
        let d = self.domain;
        let width = self.domain.width(index.bits);
        let fits = at.checked_shr(width.into()).unwrap_or(0) == 0;
        d.and(d.truth(fits), d.equal(index.bits, d.number(width, at as u128)))
    }

    /// Each lane of a value must fit an [`Int`](warpline_ir::Int), and so must a packed vector.
    pub(crate) fn check_supported(&self, ty: Type) -> Result<(), Unsupported> {
        const MAX_LEAVES: u64 = 1 << 16;
        let types = &self.function.types;
        let is_supported = |ty: Type| match ty.lane() {
            Some(Lane::Int(bits)) if bits % 8 != 0 => types.bits_of(ty) <= 128,
            Some(Lane::Int(bits)) => bits <= 128,
            _ => true,
        };
        let supported = match ty {
            Type::Aggregate(_) => {
                types.leaf_count(ty) <= MAX_LEAVES
                    && types.leaves(ty).iter().all(|leaf| is_supported(leaf.ty))
            }
            _ => is_supported(ty),
        };
        if !supported {
            return Err(Unsupported(format!("a value of type `{}`", types.display(ty))));
        }
        Ok(())
    }
}

/// Applies `each` to the first `N` operands, lane by lane. A lone scalar stands for every lane.
fn lanewise<D: Domain, const N: usize>(
    operands: &[Lanes<D>],
    each: impl Fn([ScalarOf<D>; N]) -> ScalarOf<D>,
) -> Lanes<D> {
    let lengths = operands[..N].iter().map(|lanes| lanes.len());
    let count = lengths.clone().find(|&len| len != 1).unwrap_or(1);
    let lane = |at: usize| std::array::from_fn(|n| operands[n][at.min(operands[n].len() - 1)]);
    (0..count).map(|at| each(lane(at))).collect()
}
