//! The NVVM intrinsics that LLVM has replaced with ordinary instructions. Old front ends and
//! libdevice still call them, and the passes should see through them as well.

use super::Builder;
use crate::{
    Access, AddrSpace, Align, BinOp, CastOp, Facts, FactsId, Flags, Intrinsic, Op, Type, Value,
};

impl Builder<'_> {
    /// What a call of `llvm.nvvm.{name}` with a result of type `ty` comes to. A call with the
    /// wrong types is left for the emitter to refuse.
    pub(super) fn upgrade(&mut self, name: &[u8], ty: Type, args: &[Value]) -> Option<Op> {
        let first = self.editor.type_of(*args.first()?);
        let mut words = name.split(|&byte| byte == b'.');
        let stem = words.next()?;
        let variant = words.next().unwrap_or_default();
        let keeps_int = first == ty && ty.int_bits().is_some();
        Some(match (stem, variant, args) {
            (b"min" | b"max", b"s" | b"us" | b"i" | b"ui" | b"ll" | b"ull", &[a, b])
                if keeps_int =>
            {
                let op = match (stem, variant[0]) {
                    (b"min", b'u') => BinOp::UMin,
                    (b"min", _) => BinOp::SMin,
                    (_, b'u') => BinOp::UMax,
                    _ => BinOp::SMax,
                };
                Op::Binary(op, a, b)
            }
            (b"abs", b"i" | b"ll", &[x]) if keeps_int => self.never_poison(Intrinsic::Abs, x),
            (b"clz", b"i", &[x]) if keeps_int => self.never_poison(Intrinsic::Ctlz, x),
            (b"popc", b"i", _) if keeps_int => self.intrinsic(Intrinsic::Ctpop, args),
            (b"brev32" | b"brev64", ..) if keeps_int => self.intrinsic(Intrinsic::Bitreverse, args),
            // Unlike `sqrt.rn.f`, it follows the function's float modes.
            (b"sqrt", b"f", [_]) if ty == Type::F32 => self.intrinsic(Intrinsic::Sqrt, args),
            (b"bitcast", b"f2i" | b"i2f" | b"d2ll" | b"ll2d", &[x]) => Op::Cast(CastOp::Bitcast, x),
            (b"ptr", _, &[pointer])
                if words.next()? == b"to" && first.space()? != ty.space()? =>
            {
                Op::Cast(CastOp::AddrSpace, pointer)
            }
            (b"ldg", b"global", &[pointer, align]) if ty.is_sized() => {
                let align = Align::new(self.editor.int(align)?.unsigned().try_into().ok()?)?;
                let ptr = match first.space()? {
                    AddrSpace::GLOBAL => pointer,
                    AddrSpace::GENERIC => {
                        let cast = Op::Cast(CastOp::AddrSpace, pointer);
                        self.push(cast, Type::Ptr(AddrSpace::GLOBAL), Flags::empty()).into()
                    }
                    _ => return None,
                };
                let facts = self.facts(Facts { invariant: true, ..Facts::default() });
                Op::Load { ptr, access: Access::plain(align), facts }
            }
            _ => return None,
        })
    }

    fn never_poison(&mut self, intrinsic: Intrinsic, x: Value) -> Op {
        let may_be_poison = self.editor.add_zero(Type::I1);
        self.intrinsic(intrinsic, &[x, may_be_poison])
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Op {
        Op::Intrinsic { intrinsic, args: self.editor.add_list(args), facts: FactsId::NONE }
    }

    /// Before LLVM 21 a tensor copy into a cluster ended with its flags, and named no CTA group.
    pub(super) fn missing_argument(&mut self, name: &[u8], args: &[Value]) -> Option<Value> {
        let mode = name.strip_prefix(b"llvm.nvvm.cp.async.bulk.tensor.g2s.")?;
        let is_old = !mode.starts_with(b"cta.") && self.editor.type_of(*args.last()?) == Type::I1;
        is_old.then(|| self.editor.add_zero(Type::I32))
    }
}
