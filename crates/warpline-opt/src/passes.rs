//! The passes, one to a file, and the table that lists them.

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

use warpline_ir::{Function, InstId};

use crate::{Analyses, Context, Remark};

/// Hands the table of passes to a macro. A row is a pass's variant, its module and its name.
#[macro_export]
macro_rules! with_passes {
    ($consumer:ident) => {
        $consumer! {
            CorrelatedPropagation correlated_propagation "correlated-propagation";
            Dce dce "dce";
            DivByConstant div_by_constant "div-by-constant";
            DivRemPairs div_rem_pairs "div-rem-pairs";
            Dse dse "dse";
            EarlyCse early_cse "early-cse";
            FloatModes float_modes "float-modes";
            Gvn gvn "gvn";
            Indvars indvars "indvars";
            InferAddressSpaces infer_address_spaces "infer-address-spaces";
            InferAlignment infer_alignment "infer-alignment";
            Instcombine instcombine "instcombine";
            JumpThreading jump_threading "jump-threading";
            Licm licm "licm";
            LoadStoreVectorizer load_store_vectorizer "load-store-vectorizer";
            LoopDeletion loop_deletion "loop-deletion";
            LoopPromote loop_promote "loop-promote";
            LoopReduce loop_reduce "loop-reduce";
            LoopRotate loop_rotate "loop-rotate";
            LoopSimplify loop_simplify "loop-simplify";
            LoopUnroll loop_unroll "loop-unroll";
            LoopUnrollFull loop_unroll_full "loop-unroll-full";
            LowerMath lower_math "lower-math";
            Memcpyopt memcpyopt "memcpyopt";
            NaryReassociate nary_reassociate "nary-reassociate";
            NvvmReflect nvvm_reflect "nvvm-reflect";
            Reassociate reassociate "reassociate";
            ScalarizeMasked scalarize_masked "scalarize-masked-mem-intrin";
            SeparateConstOffsetFromGep separate_const_offset_from_gep "separate-const-offset-from-gep";
            SimpleLoopUnswitch simple_loop_unswitch "simple-loop-unswitch";
            Simplifycfg simplifycfg "simplifycfg";
            Sink sink "sink";
            Slsr slsr "slsr";
            SpeculativeExecution speculative_execution "speculative-execution";
            Sroa sroa "sroa";
            StackColoring stack_coloring "stack-coloring";
            StripMarkers strip_markers "strip-markers";
        }
    };
}

macro_rules! define_pass {
    ($($variant:ident $module:ident $name:literal;)*) => {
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

            /// The changed function, or `None` if the pass found nothing to do.
            pub fn run(self, function: &Function, cx: &dyn Context) -> Option<Function> {
                match self {
                    $(Pass::$variant => $module::run(function, cx),)*
                }
            }
        }
    };
}
with_passes!(define_pass);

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
