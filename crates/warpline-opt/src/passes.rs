//! The passes, one to a file, and the table that lists them.

mod dce;
mod div_by_constant;
mod div_rem_pairs;
mod dse;
mod early_cse;
mod float_modes;
mod gvn;
mod infer_address_spaces;
mod instcombine;
mod licm;
mod load_store_vectorizer;
mod loop_reduce;
mod lower_math;
mod nary_reassociate;
mod nvvm_reflect;
mod scalarize_masked;
mod separate_const_offset_from_gep;
mod simplifycfg;
mod sink;
mod slsr;
mod speculative_execution;
mod sroa;
mod strip_markers;

use warpline_ir::{Function, InstId};

use crate::{Context, Remark};

/// Hands the table of passes to a macro.
///
/// A row is a pass's variant, its module, its name, and each [phase](crate::Phase) that runs it with
/// the lowest level at which it does. Within a phase, passes run in the order of their rows.
#[macro_export]
macro_rules! with_passes {
    ($consumer:ident) => {
        $consumer! {
            NvvmReflect nvvm_reflect "nvvm-reflect" [Legalize 0];
            FloatModes float_modes "float-modes" [Legalize 0];
            ScalarizeMasked scalarize_masked "scalarize-masked-mem-intrin" [Legalize 0];
            LowerMath lower_math "lower-math" [Legalize 0];
            StripMarkers strip_markers "strip-markers" [Lower 1];
            InferAddressSpaces infer_address_spaces "infer-address-spaces" [Lower 1];
            Sroa sroa "sroa" [Clean 1];
            Instcombine instcombine "instcombine" [Clean 1];
            Simplifycfg simplifycfg "simplifycfg" [Clean 1, Lower 1];
            Dse dse "dse" [Simplify 2];
            Dce dce "dce" [Simplify 1];
            DivByConstant div_by_constant "div-by-constant" [Lower 1];
            Gvn gvn "gvn" [Lower 2];
            DivRemPairs div_rem_pairs "div-rem-pairs" [Lower 2];
            Licm licm "licm" [Lower 2];
            SeparateConstOffsetFromGep separate_const_offset_from_gep "separate-const-offset-from-gep" [Lower 2];
            SpeculativeExecution speculative_execution "speculative-execution" [Lower 2];
            Slsr slsr "slsr" [Lower 2];
            EarlyCse early_cse "early-cse" [Lower 2];
            NaryReassociate nary_reassociate "nary-reassociate" [Lower 2];
            LoopReduce loop_reduce "loop-reduce" [Lower 2];
            LoadStoreVectorizer load_store_vectorizer "load-store-vectorizer" [Lower 2];
            Sink sink "sink" [Lower 2];
        }
    };
}

macro_rules! define_pass {
    ($($variant:ident $module:ident $name:literal $phases:tt;)*) => {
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

    /// What the pass would have done away with if it could, and `result` still has.
    pub fn leftovers(self, result: &Function) -> Vec<(InstId, Remark)> {
        match self {
            Pass::Sroa => sroa::leftovers(result),
            Pass::InferAddressSpaces => infer_address_spaces::leftovers(result),
            _ => Vec::new(),
        }
    }
}
