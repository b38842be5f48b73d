//! The intrinsics that are an atomic instruction under another name. As instructions they are
//! understood by the passes, and are lowered rightly wherever their pointer leads.

use super::Builder;
use crate::{Access, FactsId, Flags, InstId, Op, Ordering, RmwOp, Scope, Type, Value};

impl Builder<'_> {
    /// Adds what a call of `name` with a result of type `ty` comes to. A call with the wrong types
    /// is left for the emitter to refuse.
    pub(super) fn nvvm_atomic(&mut self, name: &[u8], ty: Type, args: &[Value]) -> Option<InstId> {
        let name = str::from_utf8(name.strip_prefix(b"llvm.nvvm.atomic.")?).ok()?;
        let (operation, scope) = match name.split('.').collect::<Vec<_>>()[..] {
            ["load", operation, ..] => (operation, Scope::Device),
            [operation, "gen", _, "cta", ..] => (operation, Scope::Block),
            [operation, "gen", _, "sys", ..] => (operation, Scope::System),
            _ => return None,
        };
        let (&ptr, values) = args.split_first()?;
        self.editor.type_of(ptr).space()?;
        let is_float = matches!(ty, Type::Float(_));
        let is_number = is_float || ty.int_bits().is_some();
        if !is_number || values.iter().any(|&value| self.editor.type_of(value) != ty) {
            return None;
        }
        let access = Access {
            ordering: Some(Ordering::Monotonic),
            scope,
            ..Access::plain(self.implied_align(ty, true))
        };
        match (operation, values) {
            ("cas", [_, _]) if !is_float => self.compare_and_swap(ty, args, access),
            ("add", &[value]) if is_float => Some(self.update(RmwOp::FAdd, ptr, value, access)),
            (_, &[value]) if !is_float => {
                Some(self.update(integer_op(operation)?, ptr, value, access))
            }
            _ => None,
        }
    }

    /// Adds what a call of `llvm.warpline.atomic.{name}` comes to. The CUDA prelude calls these,
    /// because clang cannot give an instruction a scope.
    pub(super) fn scoped_atomic(
        &mut self,
        name: &[u8],
        ty: Type,
        args: &[Value],
    ) -> Result<InstId, String> {
        let operation = name.split(|&byte| byte == b'.').next().unwrap_or_default();
        self.try_scoped_atomic(operation, ty, args).ok_or_else(|| {
            let name = String::from_utf8_lossy(name);
            format!(
                "`llvm.warpline.atomic.{name}` must name an atomic operation, and take its \
                 operands, a constant ordering and a constant scope"
            )
        })
    }

    fn try_scoped_atomic(&mut self, operation: &[u8], ty: Type, args: &[Value]) -> Option<InstId> {
        use Ordering::*;
        // As CUDA numbers them. Its `consume` is an `acquire`.
        const ORDERINGS: [Ordering; 6] = [Monotonic, Acquire, Acquire, Release, AcqRel, SeqCst];
        const SCOPES: [Scope; 5] =
            [Scope::Thread, Scope::Block, Scope::Cluster, Scope::Device, Scope::System];

        let (operands, &[ordering, scope]) = args.split_last_chunk()?;
        let index = |value| usize::try_from(self.editor.int(value)?.unsigned()).ok();
        let scope = *SCOPES.get(index(scope)?)?;
        // An ordering that the operation cannot have becomes a stronger one, as in C.
        let ordering = match (operation, *ORDERINGS.get(index(ordering)?)?) {
            (b"load", Release | AcqRel) | (b"store", Acquire | AcqRel) | (b"fence", Monotonic) => {
                SeqCst
            }
            (_, ordering) => ordering,
        };
        let accessed = operands.get(1).map_or(ty, |&value| self.editor.type_of(value));
        let is_number = matches!(accessed, Type::Float(_)) || accessed.int_bits().is_some();
        let access = is_number.then(|| Access {
            ordering: Some(ordering),
            scope,
            ..Access::plain(self.implied_align(accessed, true))
        });
        let facts = FactsId::NONE;
        let op = match (operation, operands) {
            (b"fence", []) if ty == Type::Void => Op::Fence(ordering, scope),
            (b"load", &[ptr]) => Op::Load { facts, ptr, access: access? },
            (b"store", &[ptr, value]) if ty == Type::Void => {
                Op::Store { facts, ptr, value, access: access? }
            }
            _ if ty != accessed => return None,
            (b"cmpxchg", [_, _, _]) => return self.compare_and_swap(ty, operands, access?),
            // PTX has only the addition.
            (b"fsub", &[ptr, value]) => {
                let negated = self.push(Op::FNeg(value), ty, Flags::empty());
                return Some(self.update(RmwOp::FAdd, ptr, negated.into(), access?));
            }
            (_, &[ptr, value]) => {
                return Some(self.update(RmwOp::from_keyword(operation)?, ptr, value, access?));
            }
            _ => return None,
        };
        Some(self.push(op, ty, Flags::empty()))
    }

    /// Gives the value that was found.
    fn compare_and_swap(&mut self, ty: Type, operands: &[Value], access: Access) -> Option<InstId> {
        let pair = self.editor.types_mut().structure(&[ty, Type::I1], false).ok()?;
        let operands = self.editor.add_list(operands);
        let swap = self.push(Op::CmpXchg { operands, access }, pair, Flags::empty());
        Some(self.push(Op::ExtractValue { aggregate: swap.into(), leaf: 0 }, ty, Flags::empty()))
    }

    /// An addition of floats stands for PTX's instruction, which flushes.
    fn update(&mut self, op: RmwOp, ptr: Value, value: Value, access: Access) -> InstId {
        let flags = if op == RmwOp::FAdd { Flags::IGNORE_DENORMAL_MODE } else { Flags::empty() };
        self.push(Op::AtomicRmw { op, ptr, value, access }, self.editor.type_of(value), flags)
    }
}

fn integer_op(name: &str) -> Option<RmwOp> {
    Some(match name {
        "add" => RmwOp::Add,
        "and" => RmwOp::And,
        "or" => RmwOp::Or,
        "xor" => RmwOp::Xor,
        "min" => RmwOp::Min,
        "max" => RmwOp::Max,
        "inc" => RmwOp::UIncWrap,
        "dec" => RmwOp::UDecWrap,
        "exch" => RmwOp::Xchg,
        _ => return None,
    })
}
