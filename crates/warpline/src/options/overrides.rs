//! The options that overrule what a module says of itself, as llc's flags do.

/// The widths of pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pointers {
    /// Those of `nvptx64`: 64 bits.
    Wide,
    /// 64 bits, but 32 into shared, constant and local memory.
    Short,
    /// Those of `nvptx`: 32 bits.
    Narrow,
}

/// How to compute with floats. What is `None` is left to the flags on each instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatModes {
    /// Whether a product may be added to without being rounded first.
    pub contract: Option<bool>,
    /// How to divide `float`s.
    pub division: Option<Division>,
    /// Whether the square root of a `float` is `sqrt.approx`.
    pub approximate_sqrt: Option<bool>,
    /// Makes `llvm.log2` of a `float` `lg2.approx`.
    pub approximate_log2: bool,
    /// Makes `float` arithmetic flush subnormal numbers to zero.
    pub flush_to_zero: bool,
}

/// One of PTX's ways to divide `float`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Division {
    /// `div.approx`
    Approximate,
    /// `div.full`
    FullRange,
    /// `div.rn`
    Rounded,
}

impl Pointers {
    pub(crate) fn internal(self) -> warpline_ir::Pointers {
        match self {
            Pointers::Wide => warpline_ir::Pointers::Wide,
            Pointers::Short => warpline_ir::Pointers::Short,
            Pointers::Narrow => warpline_ir::Pointers::Narrow,
        }
    }
}

impl FloatModes {
    pub(crate) fn internal(self) -> warpline_opt::FloatModes {
        warpline_opt::FloatModes {
            contracts: self.contract,
            division: self.division.map(|division| match division {
                Division::Approximate => warpline_opt::Division::Approximate,
                Division::FullRange => warpline_opt::Division::FullRange,
                Division::Rounded => warpline_opt::Division::Rounded,
            }),
            approximates_sqrt: self.approximate_sqrt,
            approximates_log2: self.approximate_log2,
            flushes: self.flush_to_zero,
        }
    }
}
