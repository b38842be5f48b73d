//! The typing rule of each instruction.

use rustc_hash::FxHashSet;

use super::require;
use crate::intrinsic::TypeConstraint;
use crate::{
    Access, AddrSpace, CalleeId, CastOp, Flags, Function, Inst, Intrinsic, Lane, List, Op,
    Ordering, RmwOp, Target, Type, Types, Value,
};

/// A value is lowered leaf by leaf, so one with more than this is refused.
const MAX_LEAVES: u64 = 1 << 16;

type CheckResult = Result<(), String>;

pub(super) fn check(function: &Function, inst: &Inst) -> CheckResult {
    let checker = TypeChecker { function, types: &function.types };
    if let Type::Aggregate(_) = inst.ty {
        checker.first_class(inst.ty)?;
    }
    checker.check(inst)
}

struct TypeChecker<'a> {
    function: &'a Function,
    types: &'a Types,
}

fn is_int(ty: Type) -> bool {
    matches!(ty.lane(), Some(Lane::Int(_)))
}

fn is_float(ty: Type) -> bool {
    matches!(ty.lane(), Some(Lane::Float(_)))
}

fn is_ptr(ty: Type) -> bool {
    matches!(ty.lane(), Some(Lane::Ptr(_)))
}

fn bools_like(ty: Type) -> Type {
    ty.with_lane(Lane::Int(1))
}

impl TypeChecker<'_> {
    fn check(&self, inst: &Inst) -> CheckResult {
        let function = self.function;
        let ty = inst.ty;
        match inst.op {
            Op::Param(_) | Op::Jump(_) | Op::Unreachable => Ok(()),
            Op::Phi(values) => {
                self.first_class(ty).and_then(|()| self.expect_types(function.list(values), ty))
            }
            Op::Binary(op, a, b) => {
                if op.is_float() {
                    self.expect_kind(is_float(ty), ty, "floating-point operands")?
                } else {
                    self.expect_kind(is_int(ty), ty, "integer operands")?
                }
                self.expect_types(&[a, b], ty)
            }
            Op::FNeg(a) => {
                self.expect_kind(is_float(ty), ty, "a floating-point operand")?;
                self.expect_types(&[a], ty)
            }
            Op::Freeze(a) => self.first_class(ty).and_then(|()| self.expect_types(&[a], ty)),
            Op::Cast(op, a) => self.cast(op, function.type_of(a), ty),
            Op::ICmp(_, a, b) => {
                let compared = function.type_of(a);
                self.expect_kind(
                    is_int(compared) || is_ptr(compared),
                    compared,
                    "integers or pointers",
                )?;
                self.comparison(compared, b, ty)
            }
            Op::FCmp(_, a, b) => {
                let compared = function.type_of(a);
                self.expect_kind(is_float(compared), compared, "floating-point operands")?;
                self.comparison(compared, b, ty)
            }
            Op::Select(condition, a, b) => {
                if function.type_of(condition) != Type::I1 {
                    self.expect_types(&[condition], bools_like(ty))?;
                }
                self.first_class(ty).and_then(|()| self.expect_types(&[a, b], ty))
            }
            Op::Gep { base, index, .. } => self.gep(base, index, ty),
            Op::ExtractElement(vector, index) => {
                self.expect_equal(ty, self.indexed_vector(vector, index)?.scalar())
            }
            Op::InsertElement(vector, element, index) => {
                self.expect_equal(ty, self.indexed_vector(vector, index)?)?;
                self.expect_types(&[element], ty.scalar())
            }
            Op::ShuffleVector(a, b, mask) => self.shuffle(a, b, mask, ty),
            Op::ExtractValue { aggregate, leaf } => {
                self.member(function.type_of(aggregate), leaf, ty)
            }
            Op::InsertValue { aggregate, member, leaf } => {
                self.expect_types(&[aggregate], ty)?;
                self.member(ty, leaf, function.type_of(member))
            }
            Op::Alloca { count, .. } => {
                let count = function.type_of(count);
                self.expect_kind(matches!(count, Type::Int(_)), count, "an integer count")
            }
            Op::Load { ptr, access, .. } => {
                self.pointer(ptr)?;
                self.elementwise(ty, inst.flags)?;
                self.accessed(ty, access, [Ordering::Release, Ordering::AcqRel])
            }
            Op::Store { ptr, value, access, .. } => {
                self.writable(ptr)?;
                self.elementwise(function.type_of(value), inst.flags)?;
                self.accessed(
                    function.type_of(value),
                    access,
                    [Ordering::Acquire, Ordering::AcqRel],
                )
            }
            Op::AtomicRmw { op, ptr, value, access } => {
                self.writable(ptr)?;
                self.rmw_operand(op, ty)?;
                self.expect_types(&[value], ty)?;
                self.elementwise(ty, inst.flags)?;
                self.accessed(ty, access, [Ordering::Unordered; 2])
            }
            Op::CmpXchg { operands, access } => self.cmpxchg(operands, access),
            Op::Fence(ordering, _) => require(ordering >= Ordering::Acquire, || {
                format!("a fence cannot be `{}`", ordering.keyword())
            }),
            Op::VaArg(list) => self.pointer(list).and_then(|_| self.first_class(ty)),
            Op::Geometry(..) => self.expect_equal(ty, Type::I32),
            Op::Intrinsic { intrinsic, args, .. } => {
                self.intrinsic(intrinsic, function.list(args), ty)
            }
            Op::Call { callee, args, .. } => self.call(callee, args, ty),
            Op::Branch(_, condition) => self.expect_types(&[condition], Type::I1),
            Op::Switch(_, value, cases) => self.switch(value, cases),
            Op::Return(value) => {
                let returned = value.map_or(Type::Void, |value| function.type_of(value));
                self.expect_equal(returned, function.header.signature.result.ty)?;
                value.map_or(Ok(()), |_| self.first_class(returned))
            }
        }
    }

    #[inline(always)]
    fn expect_equal(&self, found: Type, expected: Type) -> CheckResult {
        if found == expected { Ok(()) } else { Err(self.mismatch(found, expected)) }
    }

    #[cold]
    fn mismatch(&self, found: Type, expected: Type) -> String {
        let expected = self.types.display(expected);
        let found = self.types.display(found);
        format!("expected `{expected}`, found `{found}`")
    }

    #[inline(always)]
    fn expect_types(&self, values: &[Value], expected: Type) -> CheckResult {
        for &value in values {
            self.expect_equal(self.function.type_of(value), expected)?;
        }
        Ok(())
    }

    #[inline]
    fn expect_kind(&self, holds: bool, found: Type, expected: &str) -> CheckResult {
        require(holds, || format!("expected {expected}, found `{}`", self.types.display(found)))
    }

    fn is_number(&self, value: Value) -> bool {
        use crate::ConstKind::{Bits, Wide};
        matches!(self.function.constant(value), Some(Bits(_) | Wide(_)))
    }

    fn first_class(&self, ty: Type) -> CheckResult {
        self.expect_kind(ty.is_sized(), ty, "a type with a size")?;
        require(self.types.leaf_count(ty) <= MAX_LEAVES, || {
            format!("this value has more members than the limit of {MAX_LEAVES}")
        })
    }

    fn pointer(&self, value: Value) -> Result<AddrSpace, String> {
        let ty = self.function.type_of(value);
        ty.space().ok_or_else(|| format!("expected a pointer, found `{}`", self.types.display(ty)))
    }

    fn writable(&self, ptr: Value) -> CheckResult {
        require(self.pointer(ptr)? != AddrSpace::CONSTANT, || {
            "cannot store to constant memory, `addrspace(4)`".into()
        })
    }

    fn accessed(&self, ty: Type, access: Access, forbidden: [Ordering; 2]) -> CheckResult {
        self.first_class(ty)?;
        let Some(ordering) = access.ordering else { return Ok(()) };
        let bits = self.types.bits_of(ty);
        self.expect_kind(bits >= 8 && bits.is_power_of_two(), ty, "an atomic access of 2^n bytes")?;
        require(!forbidden.contains(&ordering), || {
            format!("this access cannot be `{}`", ordering.keyword())
        })
    }

    fn elementwise(&self, ty: Type, flags: Flags) -> CheckResult {
        if !flags.contains(Flags::ELEMENTWISE) {
            return Ok(());
        }
        let has_byte_lanes = ty.lane_count().is_some() && self.types.bits_of(ty.scalar()) >= 8;
        self.expect_kind(has_byte_lanes, ty, "a vector with lanes of whole bytes for `elementwise`")
    }

    fn cast(&self, op: CastOp, from: Type, to: Type) -> CheckResult {
        let from_bits = self.types.bits_of(from);
        let to_bits = self.types.bits_of(to);
        let lane_by_lane = from.lane_count() == to.lane_count();
        let valid = match op {
            CastOp::Trunc => is_int(from) && is_int(to) && from_bits > to_bits,
            CastOp::ZExt | CastOp::SExt => is_int(from) && is_int(to) && from_bits < to_bits,
            CastOp::FpTrunc => is_float(from) && is_float(to) && from_bits > to_bits,
            CastOp::FpExt => is_float(from) && is_float(to) && from_bits < to_bits,
            CastOp::FpToUi | CastOp::FpToSi => is_float(from) && is_int(to),
            CastOp::UiToFp | CastOp::SiToFp => is_int(from) && is_float(to),
            CastOp::PtrToInt => is_ptr(from) && is_int(to),
            CastOp::IntToPtr => is_int(from) && is_ptr(to),
            CastOp::AddrSpace => is_ptr(from) && is_ptr(to) && from != to,
            CastOp::Bitcast if is_ptr(from) || is_ptr(to) => {
                from.scalar() == to.scalar() && from_bits == to_bits
            }
            CastOp::Bitcast => from_bits == to_bits && from_bits != 0,
        };
        require(valid && (lane_by_lane || op == CastOp::Bitcast), || {
            let from = self.types.display(from);
            let to = self.types.display(to);
            format!("cannot `{}` from `{from}` to `{to}`", op.keyword())
        })
    }

    fn indexed_vector(&self, vector: Value, index: Value) -> Result<Type, String> {
        let vector = self.function.type_of(vector);
        let index = self.function.type_of(index);
        self.expect_kind(vector.lane_count().is_some(), vector, "a vector")?;
        self.expect_kind(matches!(index, Type::Int(_)), index, "an integer index")?;
        Ok(vector)
    }

    fn shuffle(&self, a: Value, b: Value, mask: Value, ty: Type) -> CheckResult {
        let input = self.function.type_of(a);
        self.expect_kind(input.lane_count().is_some(), input, "a vector")?;
        self.expect_types(&[b], input)?;
        self.expect_equal(ty.scalar(), input.scalar())?;
        self.expect_kind(ty.lane_count().is_some(), ty, "a vector")?;
        self.expect_types(&[mask], ty.with_lane(Lane::Int(32)))?;
        let available = 2 * usize::from(input.lane_count().unwrap_or(0));
        let lanes = self.function.shuffle_mask(mask);
        require(mask.is_const() && lanes.into_iter().flatten().all(|lane| lane < available), || {
            format!("a shuffle's mask must be constants below {available}")
        })
    }

    fn member(&self, aggregate: Type, leaf: u32, member: Type) -> CheckResult {
        self.first_class(aggregate)?;
        require(self.types.path_to(aggregate, leaf.into(), member).is_some(), || {
            let aggregate = self.types.display(aggregate);
            let member = self.types.display(member);
            format!("`{aggregate}` has no `{member}` there")
        })
    }

    fn gep(&self, base: Value, index: Value, ty: Type) -> CheckResult {
        let function = self.function;
        let base = function.type_of(base);
        let index = function.type_of(index);
        let fits = |part: Type| part.lane_count().is_none_or(|n| ty.lane_count() == Some(n));
        self.expect_kind(is_ptr(base) && fits(base), base, "a pointer")?;
        self.expect_kind(is_int(index) && fits(index), index, "an integer index")?;
        self.expect_equal(ty.scalar(), base.scalar())
    }

    fn cmpxchg(&self, operands: List, access: Access) -> CheckResult {
        let function = self.function;
        let &[ptr, expected, new] = function.list(operands) else {
            return Err("`cmpxchg` takes three operands".into());
        };
        let held = function.type_of(expected);
        self.writable(ptr)?;
        self.expect_kind(
            matches!(held, Type::Int(_) | Type::Ptr(_)),
            held,
            "integers or pointers",
        )?;
        self.expect_types(&[new], held)?;
        self.accessed(held, access, [Ordering::Unordered; 2])
    }

    fn call(&self, callee: CalleeId, args: List, ty: Type) -> CheckResult {
        let function = self.function;
        let callee = &function.callees[callee];
        let signature = &callee.signature;
        let mut args = function.list(args);
        if let (Target::Indirect, [rest @ .., address]) = (&callee.target, args) {
            self.expect_types(&[*address], Type::PTR)?;
            args = rest;
        }
        signature.check_result()?;
        let fixed = signature.params.len();
        require(args.len() == fixed || signature.variadic && args.len() > fixed, || {
            format!("this call needs {fixed} arguments, but has {}", args.len())
        })?;
        for (&arg, param) in args.iter().zip(&signature.params) {
            self.expect_types(&[arg], param.ty)?;
        }
        for ty in args.iter().map(|&arg| function.type_of(arg)) {
            if ty != Type::Metadata || !matches!(callee.target, Target::Intrinsic(_)) {
                self.first_class(ty)?;
            }
        }
        self.expect_equal(ty, signature.result.ty)
    }

    fn switch(&self, value: Value, cases: List) -> CheckResult {
        let function = self.function;
        let tested = function.type_of(value);
        let cases = function.list(cases);
        self.expect_kind(matches!(tested, Type::Int(_)), tested, "an integer")?;
        self.expect_types(cases, tested)?;
        let mut seen = FxHashSet::default();
        require(cases.iter().all(|&case| self.is_number(case) && seen.insert(case)), || {
            "the cases of a switch must be distinct integer constants".into()
        })
    }

    fn comparison(&self, compared: Type, other: Value, result: Type) -> CheckResult {
        self.expect_types(&[other], compared)?;
        self.expect_equal(result, bools_like(compared))
    }

    fn rmw_operand(&self, op: RmwOp, ty: Type) -> CheckResult {
        match op {
            RmwOp::Xchg => self.expect_kind(ty.lane().is_some(), ty, "a scalar"),
            _ if op.is_float() => self.expect_kind(is_float(ty), ty, "a floating-point operand"),
            _ => self.expect_kind(is_int(ty), ty, "an integer operand"),
        }
    }

    fn intrinsic(&self, intrinsic: Intrinsic, args: &[Value], result: Type) -> CheckResult {
        let function = self.function;
        let constraints = intrinsic.constraints();
        let actual =
            || std::iter::once(result).chain(args.iter().map(|&arg| function.type_of(arg)));
        let first =
            constraints.iter().zip(actual()).find(|(constraint, _)| constraint.is_overloaded());
        let mut overload = first.map_or(Type::Void, |(_, ty)| ty);
        let lane_count = overload.lane_count();
        let mut matching =
            constraints.iter().zip(actual()).enumerate().map(|(position, (constraint, ty))| {
                if constraint.is_overloaded() {
                    overload = ty;
                }
                let is_constant = || self.is_number(args[position - 1]);
                match constraint {
                    TypeConstraint::AnyInt => is_int(ty) && ty.lane_count() == lane_count,
                    TypeConstraint::AnyFloat => is_float(ty) && ty.lane_count() == lane_count,
                    TypeConstraint::AnyPtr => {
                        ty.space().is_some() || intrinsic == Intrinsic::PtrMask && is_ptr(ty)
                    }
                    TypeConstraint::AnyIntVector => is_int(ty) && lane_count.is_some(),
                    TypeConstraint::AnyFloatVector => is_float(ty) && lane_count.is_some(),
                    TypeConstraint::Same => ty == overload,
                    TypeConstraint::Lane => ty == overload.scalar(),
                    TypeConstraint::Bools => ty == bools_like(overload),
                    TypeConstraint::WithOverflow => {
                        let members = (0..).map_while(|index| self.types.member(ty, index));
                        members.map(|member| member.ty).take(3).eq([overload, bools_like(overload)])
                    }
                    TypeConstraint::Void => ty == Type::Void,
                    TypeConstraint::I1 => ty == Type::I1,
                    TypeConstraint::I8 => ty == Type::I8,
                    TypeConstraint::ConstI1 => ty == Type::I1 && is_constant(),
                    TypeConstraint::ConstI32 => ty == Type::I32 && is_constant(),
                }
            });
        require(constraints.len() == 1 + args.len() && matching.all(|matches| matches), || {
            format!("these are not the operands and result of `llvm.{}`", intrinsic.keyword())
        })?;
        match intrinsic {
            Intrinsic::Bswap => {
                let whole_pairs = self.types.bits_of(result.scalar()).is_multiple_of(16);
                self.expect_kind(whole_pairs, result, "an even number of bytes")
            }
            _ if intrinsic.is_lifetime_marker() => {
                let is_slot = matches!(function.op_of(args[0]), Some(Op::Alloca { .. }));
                require(is_slot, || "a lifetime marker must name an `alloca`".into())
            }
            _ if intrinsic.is_bulk_memory() => self.writable(args[0]),
            _ => Ok(()),
        }
    }
}
