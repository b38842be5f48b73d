//! The small enumerations that refine an instruction, with their spellings in LLVM's text.

/// Declares an enumeration whose variants each have a keyword.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $keyword:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$note])* $variant,)*
        }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            pub fn keyword(self) -> &'static str {
                match self {
                    $($name::$variant => $keyword,)*
                }
            }

            #[inline]
            pub fn from_keyword(word: &[u8]) -> Option<$name> {
                $(if word == $keyword.as_bytes() {
                    return Some($name::$variant);
                })*
                None
            }
        }
    };
}
pub(crate) use keywords;

keywords! {
    /// Integer minimum and maximum are intrinsics in LLVM; here they are operators like the rest.
    BinOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
    }
}

impl BinOp {
    pub fn is_float(self) -> bool {
        self >= BinOp::FAdd
    }

    pub fn is_min_max(self) -> bool {
        matches!(self, BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax)
    }

    pub fn is_integer_division(self) -> bool {
        matches!(self, BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, BinOp::Shl | BinOp::LShr | BinOp::AShr)
    }

    pub fn is_commutative(self) -> bool {
        use BinOp::*;
        self.is_min_max() || matches!(self, Add | Mul | And | Or | Xor | FAdd | FMul)
    }
}

keywords! {
    CastOp {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        PtrToInt = "ptrtoint",
        IntToPtr = "inttoptr",
        Bitcast = "bitcast",
        AddrSpace = "addrspacecast",
    }
}

keywords! {
    IntPredicate {
        Eq = "eq",
        Ne = "ne",
        Ult = "ult",
        Ule = "ule",
        Ugt = "ugt",
        Uge = "uge",
        Slt = "slt",
        Sle = "sle",
        Sgt = "sgt",
        Sge = "sge",
    }
}

impl IntPredicate {
    pub fn is_signed(self) -> bool {
        self >= IntPredicate::Slt
    }

    pub fn is_equality(self) -> bool {
        self <= IntPredicate::Ne
    }

    /// The same relation between unsigned numbers.
    pub fn unsigned(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Ult, Ule, Ugt, Uge][self as usize]
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][self as usize]
    }

    /// The predicate that gives the opposite answer.
    pub fn negated(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Uge, Ugt, Ule, Ult, Sge, Sgt, Sle, Slt][self as usize]
    }
}

keywords! {
    /// As a number, a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
    FloatPredicate {
        False = "false",
        Oeq = "oeq",
        Ogt = "ogt",
        Oge = "oge",
        Olt = "olt",
        Ole = "ole",
        One = "one",
        Ord = "ord",
        Uno = "uno",
        Ueq = "ueq",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Une = "une",
        True = "true",
    }
}

impl FloatPredicate {
    pub fn negated(self) -> FloatPredicate {
        Self::ALL[self as usize ^ 0b1111]
    }
}

keywords! {
    RmwOp {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
    }
}

impl RmwOp {
    pub fn is_float(self) -> bool {
        self >= RmwOp::FAdd
    }
}

keywords! {
    Ordering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

impl Ordering {
    /// The weakest ordering that gives all that either of the two gives.
    pub fn join(self, other: Ordering) -> Ordering {
        match (self.min(other), self.max(other)) {
            (Ordering::Acquire, Ordering::Release) => Ordering::AcqRel,
            (_, stronger) => stronger,
        }
    }
}

keywords! {
    /// The threads with which an atomic operation synchronises.
    Scope {
        Thread = "singlethread",
        Block = "block",
        Cluster = "cluster",
        Device = "device",
        System = "",
    }
}

keywords! {
    /// The special registers that place a thread in its launch.
    Geometry {
        ThreadId = "tid",
        BlockSize = "ntid",
        BlockId = "ctaid",
        GridSize = "nctaid",
    }
}

keywords! {
    Axis {
        X = "x",
        Y = "y",
        Z = "z",
    }
}
