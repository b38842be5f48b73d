//! Which passes there are, and the order in which they run.

use warpline_ir::Function;

use crate::{Analyses, passes};

/// Hands the list of passes to a macro, as rows of `Variant module "name";`.
#[macro_export]
macro_rules! with_passes {
    ($consumer:ident) => {
        $consumer! {
            Dce dce "dce";
            EarlyCse early_cse "early-cse";
            Gvn gvn "gvn";
            InferAddressSpaces infer_address_spaces "infer-address-spaces";
            Instcombine instcombine "instcombine";
            Licm licm "licm";
            LoadStoreVectorizer load_store_vectorizer "load-store-vectorizer";
            LoopReduce loop_reduce "loop-reduce";
            NaryReassociate nary_reassociate "nary-reassociate";
            SeparateConstOffsetFromGep separate_const_offset_from_gep "separate-const-offset-from-gep";
            Simplifycfg simplifycfg "simplifycfg";
            Sink sink "sink";
            Slsr slsr "slsr";
            SpeculativeExecution speculative_execution "speculative-execution";
            Sroa sroa "sroa";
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

            /// The name of LLVM's pass for the same job.
            pub fn name(self) -> &'static str {
                match self {
                    $(Pass::$variant => $name,)*
                }
            }

            /// The changed function, or `None` if the pass found nothing to do.
            pub fn run(self, function: &Function, analyses: &dyn Analyses, tuning: &Tuning) -> Option<Function> {
                match self {
                    $(Pass::$variant => passes::$module::run(function, analyses, tuning),)*
                }
            }
        }
    };
}
with_passes!(define_pass);

/// The limits that a user may change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// How much work one branch may have hoisted above it.
    pub max_speculation_cost: u32,
    /// With more instructions left behind than this, a block stays a block anyway.
    pub max_not_hoisted: u32,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning { max_speculation_cost: 7, max_not_hoisted: 5 }
    }
}

/// Each pass, with the lowest level at which it runs.
const PIPELINE: &[(Pass, u8)] = &[
    (Pass::Sroa, 1),
    // Promotion turns pointers that were stored into ones that can be followed.
    (Pass::Sroa, 2),
    (Pass::InferAddressSpaces, 1),
    (Pass::Instcombine, 1),
    (Pass::Simplifycfg, 1),
    // Folding makes offsets constant.
    (Pass::Sroa, 2),
    (Pass::Gvn, 2),
    (Pass::Licm, 2),
    (Pass::SeparateConstOffsetFromGep, 2),
    // What is hoisted dominates more, which gives the next three more to build on.
    (Pass::SpeculativeExecution, 2),
    (Pass::Slsr, 2),
    (Pass::EarlyCse, 2),
    (Pass::NaryReassociate, 2),
    (Pass::LoopReduce, 2),
    (Pass::LoadStoreVectorizer, 2),
    (Pass::Sink, 2),
];

/// The passes of `-O0` to `-O3`.
pub fn pipeline(level: u8) -> impl Iterator<Item = Pass> {
    PIPELINE.iter().filter(move |&&(_, lowest)| lowest <= level).map(|&(pass, _)| pass)
}
