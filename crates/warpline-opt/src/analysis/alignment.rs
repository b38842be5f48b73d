//! How well a pointer is aligned, by the way that it is computed.

use warpline_ir::{Align, CastOp, FactsId, Function, InstId, Op, SymbolKind, Value};

use super::{Analyses, MemoryLocation, extent};

const MAX_STEPS: usize = 8;

/// A pointer as seen from the object that it was derived from.
pub(crate) struct Derivation {
    /// Its alignment is ours to raise.
    pub(crate) alloca: Option<InstId>,
    root: Align,
    /// Divides each variable part of the offset.
    stride: Align,
    offset: i64,
}

impl Derivation {
    pub(crate) fn of(function: &Function, cx: &dyn Analyses, mut pointer: Value) -> Derivation {
        let mut stride = Align::of(0);
        let mut offset = 0i64;
        for _ in 0..MAX_STEPS {
            pointer = match function.op_of(pointer) {
                Some(Op::Gep { base, index, scale }) => {
                    if let Some(count) = function.small_int(index) {
                        offset = offset.wrapping_add(count.wrapping_mul(scale.into()));
                    } else {
                        let zeros = cx.ranges().of(function, index).trailing_zeros().min(16);
                        stride = stride.at(u64::from(scale) << zeros);
                    }
                    base
                }
                Some(Op::Cast(CastOp::AddrSpace, source)) => source,
                _ if let Some((start, step)) = recurrence(function, pointer) => {
                    stride = stride.at(step as u64);
                    start
                }
                _ => break,
            };
        }
        let mut root = function.op_of(pointer).and_then(|op| extent(function, op)).map(|it| it.1);
        if let Some((symbol, start)) = function.address(pointer)
            && let SymbolKind::Variable { align, .. } = function.symbols[symbol].kind
        {
            root = Some(align);
            offset = offset.wrapping_add(start);
        }
        let alloca = pointer.as_inst().filter(|&id| matches!(function[id].op, Op::Alloca { .. }));
        Derivation { alloca, root: root.unwrap_or_default(), stride, offset }
    }

    /// That of the address `bytes` further on.
    pub(crate) fn at(&self, bytes: i64) -> Align {
        self.root.min(self.relative(bytes))
    }

    /// What [`at`](Self::at) could be if the `alloca` were aligned well enough.
    pub(crate) fn achievable_at(&self, bytes: i64) -> Align {
        if self.alloca.is_some() { self.relative(bytes) } else { self.at(bytes) }
    }

    fn relative(&self, bytes: i64) -> Align {
        self.stride.at(self.offset.wrapping_add(bytes) as u64)
    }
}

/// The start and the constant step of a pointer that advances with a loop.
fn recurrence(function: &Function, pointer: Value) -> Option<(Value, i64)> {
    let Op::Phi(inputs) = function.op_of(pointer)? else { return None };
    let &[start, next] = function.list(inputs) else { return None };
    let next = MemoryLocation::at(function, next, 0, FactsId::NONE);
    (next.base == pointer).then_some((start, next.offset))
}
