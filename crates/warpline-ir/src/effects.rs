//! What an instruction does besides giving a result, which decides whether it may be removed,
//! merged or moved.

use bitflags::bitflags;

use crate::{BinOp, DataFlowGraph, Op, Value};

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        const READS = 1 << 0;
        const WRITES = 1 << 1;
        /// Depends on or changes state that no pointer reaches: a clock, a device, other lanes.
        const HIDDEN_STATE = 1 << 2;
        /// Involves the threads that run it together, so its control dependences must not change.
        const CONVERGENT = 1 << 3;
        const MAY_NOT_RETURN = 1 << 4;
        /// Is undefined for some operands, so it must not run where it would not have.
        const MAY_FAULT = 1 << 5;
    }
}

impl Effects {
    const OBSERVABLE: Effects =
        Effects::WRITES.union(Effects::HIDDEN_STATE).union(Effects::MAY_NOT_RETURN);
    const LOAD: Effects = Effects::READS.union(Effects::MAY_FAULT);
    const STORE: Effects = Effects::WRITES.union(Effects::MAY_FAULT);
    /// Orders the accesses around it, as if it could touch any memory.
    const SYNCHRONISES: Effects = Effects::LOAD.union(Effects::STORE).union(Effects::HIDDEN_STATE);
    const WARP_WIDE: Effects =
        Effects::HIDDEN_STATE.union(Effects::CONVERGENT).union(Effects::MAY_FAULT);

    /// Whether the instruction may go when its result is unused.
    pub fn is_removable(self) -> bool {
        !self.intersects(Effects::OBSERVABLE)
    }

    /// Whether it may run where the program would not have run it.
    pub fn is_speculatable(self) -> bool {
        self.is_empty()
    }

    /// Whether it gives the same result as an equal instruction that dominates it.
    pub fn is_repeatable(self) -> bool {
        (self - Effects::MAY_FAULT).is_empty()
    }

    /// The effects of an intrinsic known only by name, where we know them whatever its
    /// declaration says. Hand-written declarations often say nothing.
    pub(crate) fn of_intrinsic(name: &[u8]) -> Option<Effects> {
        let (families, rest) = match name.strip_prefix(b"llvm.nvvm.") {
            Some(rest) => (NVVM_FAMILIES, rest),
            None => (GENERIC_FAMILIES, name.strip_prefix(b"llvm.")?),
        };
        let matches = |prefix: &&str| rest.starts_with(prefix.as_bytes());
        families.iter().find(|(_, prefixes)| prefixes.iter().any(matches)).map(|family| family.0)
    }
}

/// Effects by the start of the name; the first row that matches counts.
type Families = &'static [(Effects, &'static [&'static str])];

#[rustfmt::skip]
const GENERIC_FAMILIES: Families = &[(
    Effects::empty(),
    &[
        "sin.", "cos.", "tan.", "asin.", "acos.", "atan.", "atan2.", "sinh.", "cosh.", "tanh.",
        "sincos.", "exp.", "exp2.", "exp10.", "log.", "log2.", "log10.", "pow.", "powi.", "ldexp.",
        "frexp.", "modf.", "lround.", "llround.", "lrint.", "llrint.", "fptrunc.round.",
        "arithmetic.fence.", "convert.", "objectsize.", "is.constant.", "donothing",
    ],
)];

#[rustfmt::skip]
const NVVM_FAMILIES: Families = &[
    (
        Effects::HIDDEN_STATE,
        &[
            "read.ptx.sreg.clock", "read.ptx.sreg.globaltimer", "read.ptx.sreg.pm",
            "read.ptx.sreg.smid", "read.ptx.sreg.warpid",
        ],
    ),
    (
        Effects::empty(),
        &[
            "read.ptx.sreg.", "isspacep.", "add.", "sub.", "mul.", "mulhi.", "mul24.", "div.",
            "fma.", "fmin.", "fmax.", "fabs.", "abs.", "neg.", "sqrt.", "rsqrt.", "rcp.", "ex2.",
            "lg2.", "sin.", "cos.", "tanh.", "round.", "floor.", "ceil.", "trunc.", "saturate.",
            "sad.", "prmt", "idp", "bmsk.", "sext.", "zext.", "fshl.", "fshr.", "flo.", "fns",
            "d2", "f2", "ff2", "i2", "ui2", "ll2", "ull2", "h2f", "lohi.", "bitcast.", "reflect",
        ],
    ),
    (Effects::LOAD, &["ldg.", "ldu."]),
    (Effects::WARP_WIDE, &["shfl.", "vote.", "match.", "redux.", "activemask", "elect.", "mma."]),
    (Effects::all(), &["exit"]),
    (
        Effects::SYNCHRONISES.union(Effects::CONVERGENT),
        &[
            "bar.", "barrier", "cluster.barrier", "membar", "fence.", "atomic.", "cp.async.",
            "mbarrier.",
        ],
    ),
];

impl DataFlowGraph {
    /// Terminators have none: where control goes is the graph's business.
    #[inline(always)]
    pub fn effects(&self, op: &Op) -> Effects {
        match *op {
            Op::Binary(op, _, divisor) if op.is_integer_division() => self.division(op, divisor),
            Op::Load { access, .. } if access.is_plain() => Effects::LOAD,
            Op::Store { access, .. } if access.is_plain() => Effects::STORE,
            Op::Load { .. }
            | Op::Store { .. }
            | Op::AtomicRmw { .. }
            | Op::CmpXchg { .. }
            | Op::Fence(..) => Effects::SYNCHRONISES,
            Op::VaArg(_) => Effects::LOAD | Effects::STORE,
            // Each execution gives another slot, so two of them must not merge.
            Op::Alloca { .. } => Effects::LOAD,
            Op::Intrinsic { intrinsic, .. } => intrinsic.effects(),
            Op::Call { callee, .. } => self.callees[callee].effects,
            _ => Effects::empty(),
        }
    }

    #[cold]
    fn division(&self, op: BinOp, divisor: Value) -> Effects {
        let signed = matches!(op, BinOp::SDiv | BinOp::SRem);
        match self.int(divisor).map(|divisor| divisor.signed()) {
            None | Some(0) => Effects::MAY_FAULT,
            Some(-1) if signed => Effects::MAY_FAULT,
            Some(_) => Effects::empty(),
        }
    }
}
