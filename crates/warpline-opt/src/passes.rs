//! The passes, one to a file, and the table that lists them.
//!
//! A pass is `fn run(function: &Function, cx: &dyn Context) -> Option<Function>`.
//!
//! - It reads `function`, asks `cx` for its analyses, writes to an `Editor`, and returns what
//!   `finish` or `finish_clean` gives. It looks for candidates before it asks for an analysis.
//! - `function.effects` says what an instruction may do besides giving a result. Barriers, fences,
//!   atomic and volatile accesses both read and write; `MemoryLocation::of` gives only plain accesses.
//! - Ids are in program order, so an edge to a block that is not later closes a cycle. `aliases` may
//!   be given `Iterations::Same` only if no such edge lies between the two accesses.
//! - Before `gvn`, equal expressions are still different values.
//! - A value that gains uses goes through a `Freezer`.
//! - Limits are counted in steps, never in time.
//! - `cx.remark` tells `explain` of each rewrite, and of why one is declined.
//! - What two passes need goes in `utils`. No pass imports another.

mod correlated_propagation;
mod dce;
mod div_by_constant;
mod div_rem_pairs;
mod dse;
mod early_cse;
mod float_modes;
mod gvn;
mod indvars;
mod infer_address_spaces;
mod infer_alignment;
mod instcombine;
mod jump_threading;
mod licm;
mod load_store_vectorizer;
mod loop_deletion;
mod loop_promote;
mod loop_reduce;
mod loop_rotate;
mod loop_simplify;
mod loop_unroll;
mod loop_unroll_full;
mod lower_math;
mod memcpyopt;
mod nary_reassociate;
mod nvvm_reflect;
mod reassociate;
mod scalarize_masked;
mod separate_const_offset_from_gep;
mod simple_loop_unswitch;
mod simplifycfg;
mod sink;
mod slsr;
mod speculative_execution;
mod sroa;
mod stack_coloring;
mod strip_markers;

use warpline_ir::{Function, InstId, Op};

use crate::{Analyses, Context, Remark};

/// Hands the table of passes to a macro. A row is a pass's variant, its module, its name, and what
/// a function must have for the pass to be asked at all.
#[macro_export]
macro_rules! with_passes {
    ($consumer:ident) => {
        $consumer! {
            CorrelatedPropagation correlated_propagation "correlated-propagation" Nothing;
            Dce dce "dce" Nothing;
            DivByConstant div_by_constant "div-by-constant" Nothing;
            DivRemPairs div_rem_pairs "div-rem-pairs" Nothing;
            Dse dse "dse" Nothing;
            EarlyCse early_cse "early-cse" Nothing;
            FloatModes float_modes "float-modes" Nothing;
            Gvn gvn "gvn" Nothing;
            Indvars indvars "indvars" Loop;
            InferAddressSpaces infer_address_spaces "infer-address-spaces" Nothing;
            InferAlignment infer_alignment "infer-alignment" Nothing;
            Instcombine instcombine "instcombine" Nothing;
            JumpThreading jump_threading "jump-threading" Branch;
            Licm licm "licm" Loop;
            LoadStoreVectorizer load_store_vectorizer "load-store-vectorizer" Nothing;
            LoopDeletion loop_deletion "loop-deletion" Loop;
            LoopPromote loop_promote "loop-promote" Loop;
            LoopReduce loop_reduce "loop-reduce" Loop;
            LoopRotate loop_rotate "loop-rotate" Loop;
            LoopSimplify loop_simplify "loop-simplify" Loop;
            LoopUnroll loop_unroll "loop-unroll" Loop;
            LoopUnrollFull loop_unroll_full "loop-unroll-full" Loop;
            LowerMath lower_math "lower-math" Call;
            Memcpyopt memcpyopt "memcpyopt" Slot;
            NaryReassociate nary_reassociate "nary-reassociate" Nothing;
            NvvmReflect nvvm_reflect "nvvm-reflect" Call;
            Reassociate reassociate "reassociate" Nothing;
            ScalarizeMasked scalarize_masked "scalarize-masked-mem-intrin" Call;
            SeparateConstOffsetFromGep separate_const_offset_from_gep "separate-const-offset-from-gep" Nothing;
            SimpleLoopUnswitch simple_loop_unswitch "simple-loop-unswitch" Loop;
            Simplifycfg simplifycfg "simplifycfg" Branch;
            Sink sink "sink" Branch;
            Slsr slsr "slsr" Nothing;
            SpeculativeExecution speculative_execution "speculative-execution" Branch;
            Sroa sroa "sroa" Slot;
            StackColoring stack_coloring "stack-coloring" Slot;
            StripMarkers strip_markers "strip-markers" Nothing;
        }
    };
}

macro_rules! define_pass {
    ($($variant:ident $module:ident $name:literal $needs:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Pass {
            $($variant,)*
        }

        impl Pass {
            pub const ALL: &[Pass] = &[$(Pass::$variant,)*];

            /// That of LLVM's pass for the same job, where there is one.
            pub fn name(self) -> &'static str {
                match self {
                    $(Pass::$variant => $name,)*
                }
            }

            /// Most functions are tiny, and this is far cheaper than a query that finds nothing.
            pub fn may_apply(self, function: &Function) -> bool {
                let needs = match self {
                    $(Pass::$variant => Needs::$needs,)*
                };
                needs.is_in(function)
            }

            /// The changed function, or `None` if the pass found nothing to do.
            pub fn run(self, function: &Function, cx: &dyn Context) -> Option<Function> {
                match self {
                    _ if !self.may_apply(function) => None,
                    $(Pass::$variant => $module::run(function, cx),)*
                }
            }
        }
    };
}
with_passes!(define_pass);

#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Branch,
    Loop,
    Call,
    /// A stack slot, or a `byval` parameter.
    Slot,
}

impl Needs {
    fn is_in(self, function: &Function) -> bool {
        match self {
            Needs::Nothing => true,
            Needs::Branch => function.cfg().block_count() > 1,
            Needs::Loop => function.cfg().has_cycle(),
            Needs::Call => !function.callees.is_empty(),
            Needs::Slot => {
                function.params().any(|(_, param)| param.byval.is_some())
                    || function.insts().any(|(_, inst)| matches!(inst.op, Op::Alloca { .. }))
            }
        }
    }
}

impl Pass {
    /// Whether the code would be wrong or refused without it, so that no option leaves it out.
    pub fn is_required(self) -> bool {
        matches!(self, Pass::FloatModes | Pass::ScalarizeMasked | Pass::LowerMath)
    }

    /// Whether it gives the function its meaning, and so rests on what lies outside it.
    pub fn legalizes(self) -> bool {
        self == Pass::NvvmReflect || self.is_required()
    }

    /// What the pass would have done away with if it could, and `result` still has.
    pub fn leftovers(self, result: &Function, analyses: &dyn Analyses) -> Vec<(InstId, Remark)> {
        match self {
            Pass::Sroa => sroa::leftovers(result),
            Pass::InferAddressSpaces => infer_address_spaces::leftovers(result),
            Pass::LoopUnroll => loop_unroll::unmet::requests(result, analyses),
            _ => Vec::new(),
        }
    }
}
