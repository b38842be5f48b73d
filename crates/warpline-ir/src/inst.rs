//! Instructions. One is small and `Copy`: lists of operands and anything larger live in its
//! function's pools.

use bitflags::bitflags;

use crate::{
    Align, Axis, BinOp, CalleeId, CastOp, FactsId, FloatPredicate, Geometry, IntPredicate,
    Intrinsic, Ordering, Origin, RmwOp, Scope, Type, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    /// Of the result.
    pub ty: Type,
    pub flags: Flags,
    pub origin: Origin,
}

// Every pass that changes a function copies it.
const _: () = assert!(size_of::<Inst>() == 28);

impl Inst {
    pub fn new(op: Op, ty: Type, origin: Origin) -> Inst {
        Inst { op, ty, flags: Flags::empty(), origin }
    }

    pub fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }
}

/// A run of operands in the function's pool; see [`list`](crate::DataFlowGraph::list).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct List {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

impl List {
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// What an instruction does. The targets of a terminator are in the [`Cfg`](crate::Cfg).
///
/// The variants are in order of their number of operands, and fields are in an order that gives
/// each operand the same offset in all of them. So [`Op::operand_mut`] needs no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Op {
    // No operand.
    Param(u32),
    Geometry(Geometry, Axis, FactsId),
    Fence(Ordering, Scope),
    Unreachable,
    Jump(FactsId),

    // One.
    /// To the first successor if true, else to the second.
    Branch(FactsId, Value),
    FNeg(Value),
    Freeze(Value),
    Cast(CastOp, Value),
    /// The member of the result's type that starts at `leaf`; see [`Field`](crate::Field).
    ExtractValue {
        aggregate: Value,
        leaf: u32,
    },
    /// `size * count` bytes of stack.
    Alloca {
        align: Align,
        count: Value,
        size: u32,
    },
    VaArg(Value),
    Load {
        facts: FactsId,
        ptr: Value,
        access: Access,
    },

    // Two.
    Store {
        facts: FactsId,
        ptr: Value,
        value: Value,
        access: Access,
    },
    AtomicRmw {
        op: RmwOp,
        ptr: Value,
        value: Value,
        access: Access,
    },
    Binary(BinOp, Value, Value),
    ICmp(IntPredicate, Value, Value),
    FCmp(FloatPredicate, Value, Value),
    /// `base + index * scale`, with `index` sign-extended or truncated to the pointer's width.
    /// If only one of the two is a vector, the other stands for each lane.
    Gep {
        base: Value,
        index: Value,
        scale: u32,
    },
    /// The vector and the index.
    ExtractElement(Value, Value),
    InsertValue {
        aggregate: Value,
        member: Value,
        leaf: u32,
    },

    // Three.
    /// The condition, then the values for true and for false.
    Select(Value, Value, Value),
    /// The vector, the element and the index.
    InsertElement(Value, Value, Value),
    /// Two vectors and a constant mask.
    ShuffleVector(Value, Value, Value),

    // A varying number.
    /// One value for each of the block's predecessors, in their order.
    Phi(List),
    /// The pointer, the expected value and the new one. It never fails spuriously, and its
    /// ordering covers both success and failure.
    CmpXchg {
        operands: List,
        access: Access,
    },
    Intrinsic {
        intrinsic: Intrinsic,
        facts: FactsId,
        args: List,
    },
    /// An indirect call has the function's address after its arguments.
    Call {
        facts: FactsId,
        args: List,
        callee: CalleeId,
    },
    /// To successor `i + 1` if the value equals constant `i` of the list, else to the first.
    Switch(FactsId, Value, List),
    Return(Option<Value>),
}

impl Op {
    /// A jump with no [loop hints](crate::LoopHints).
    pub const JUMP: Op = Op::Jump(FactsId::NONE);

    #[inline]
    pub fn is_terminator(&self) -> bool {
        matches!(
            self,
            Op::Jump(_) | Op::Branch(..) | Op::Switch(..) | Op::Return(_) | Op::Unreachable
        )
    }

    /// Parameters and phis take their values on entry to the block, and come first in it.
    #[inline]
    pub fn is_block_input(&self) -> bool {
        matches!(self, Op::Param(_) | Op::Phi(_))
    }

    /// Whether it is an assumption or a lifetime marker. Those only inform the optimiser, and
    /// become no code.
    #[inline]
    pub fn is_marker(&self) -> bool {
        matches!(self, Op::Intrinsic { intrinsic, .. }
            if *intrinsic == Intrinsic::Assume || intrinsic.is_lifetime_marker())
    }

    /// Whether the kind of operation says how many operands there are, which is at most three.
    #[inline(always)]
    fn has_fixed_operands(&self) -> bool {
        use Op::*;
        !matches!(
            self,
            Phi(_) | CmpXchg { .. } | Intrinsic { .. } | Call { .. } | Switch(..) | Return(_)
        )
    }

    /// One of the [fixed](Self::has_fixed_operands) operands.
    #[inline(always)]
    fn operand_mut(&mut self, position: usize) -> Option<&mut Value> {
        use Op::*;
        match (position, self) {
            (
                0,
                Branch(_, x)
                | FNeg(x)
                | Freeze(x)
                | Cast(_, x)
                | ExtractValue { aggregate: x, .. }
                | Alloca { count: x, .. }
                | VaArg(x)
                | Load { ptr: x, .. }
                | Store { ptr: x, .. }
                | AtomicRmw { ptr: x, .. }
                | Binary(_, x, _)
                | ICmp(_, x, _)
                | FCmp(_, x, _)
                | Gep { base: x, .. }
                | ExtractElement(x, _)
                | InsertValue { aggregate: x, .. }
                | Select(x, _, _)
                | InsertElement(x, _, _)
                | ShuffleVector(x, _, _),
            )
            | (
                1,
                Store { value: x, .. }
                | AtomicRmw { value: x, .. }
                | Binary(_, _, x)
                | ICmp(_, _, x)
                | FCmp(_, _, x)
                | Gep { index: x, .. }
                | ExtractElement(_, x)
                | InsertValue { member: x, .. }
                | Select(_, x, _)
                | InsertElement(_, x, _)
                | ShuffleVector(_, x, _),
            )
            | (2, Select(_, _, x) | InsertElement(_, _, x) | ShuffleVector(_, _, x)) => Some(x),
            _ => None,
        }
    }

    /// Calls `visit` on each operand held in the instruction, and returns the list of the others.
    #[inline(always)]
    pub(crate) fn visit_inline(&mut self, mut visit: impl FnMut(&mut Value)) -> Option<&mut List> {
        if self.has_fixed_operands() {
            visit(self.operand_mut(0)?);
            visit(self.operand_mut(1)?);
            visit(self.operand_mut(2)?);
            return None;
        }
        if let Op::Switch(_, value, _) | Op::Return(Some(value)) = self {
            visit(value);
        }
        match self {
            Op::Phi(list)
            | Op::CmpXchg { operands: list, .. }
            | Op::Intrinsic { args: list, .. }
            | Op::Call { args: list, .. }
            | Op::Switch(_, _, list) => Some(list),
            _ => None,
        }
    }

    #[inline]
    pub fn facts(mut self) -> FactsId {
        self.facts_mut().map_or(FactsId::NONE, |facts| *facts)
    }

    #[inline]
    pub fn facts_mut(&mut self) -> Option<&mut FactsId> {
        match self {
            Op::Load { facts, .. }
            | Op::Store { facts, .. }
            | Op::Geometry(_, _, facts)
            | Op::Intrinsic { facts, .. }
            | Op::Call { facts, .. }
            | Op::Jump(facts)
            | Op::Branch(facts, _)
            | Op::Switch(facts, ..) => Some(facts),
            _ => None,
        }
    }
}

bitflags! {
    /// Dropping any of these is always sound.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1 << 0;
        /// On an address computation, LLVM's `nusw`.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// Never set without `NSW`.
        const INBOUNDS = 1 << 6;
        const NNAN = 1 << 7;
        const NINF = 1 << 8;
        const NSZ = 1 << 9;
        const ARCP = 1 << 10;
        const CONTRACT = 1 << 11;
        const AFN = 1 << 12;
        const REASSOC = 1 << 13;
        /// On an atomic access to a vector: only each lane need be atomic.
        const ELEMENTWISE = 1 << 14;
        /// On an `atomicrmw`: it may flush subnormal numbers, whatever its function does.
        const IGNORE_DENORMAL_MODE = 1 << 15;
    }
}

impl Flags {
    pub const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);
    pub const FAST_MATH: Flags = Flags::from_bits_retain(0b111_1111 << 7);
    /// The flags that make the result poison when they do not hold.
    pub const POISON: Flags = Flags::from_bits_retain(0b1_1111_1111);
}

/// How memory is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    /// `None` unless the access is atomic.
    pub ordering: Option<Ordering>,
    pub scope: Scope,
}

impl Access {
    pub fn plain(align: Align) -> Access {
        Access { align, volatile: false, ordering: None, scope: Scope::System }
    }

    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering.is_none()
    }
}
