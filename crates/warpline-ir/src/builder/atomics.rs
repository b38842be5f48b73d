//! The NVVM intrinsics that are an `atomicrmw` or a `cmpxchg` under another name. As instructions
//! they are understood by the passes, and are lowered rightly wherever their pointer leads.

use super::Builder;
use crate::{Access, Flags, InstId, Op, Ordering, RmwOp, Scope, Type, Value};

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
            ("cas", [_, _]) if !is_float => {
                let pair = self.editor.types_mut().structure(&[ty, Type::I1], false).ok()?;
                let operands = self.editor.add_list(args);
                let swap = self.push(Op::CmpXchg { operands, access }, pair, Flags::empty());
                let old = Op::ExtractValue { aggregate: swap.into(), leaf: 0 };
                Some(self.push(old, ty, Flags::empty()))
            }
            // It stands for PTX's instruction, which flushes.
            ("add", &[value]) if is_float => {
                let add = Op::AtomicRmw { op: RmwOp::FAdd, ptr, value, access };
                Some(self.push(add, ty, Flags::IGNORE_DENORMAL_MODE))
            }
            (_, &[value]) if !is_float => {
                let update = Op::AtomicRmw { op: integer_op(operation)?, ptr, value, access };
                Some(self.push(update, ty, Flags::empty()))
            }
            _ => None,
        }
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
