//! Which passes there are, and the order in which they run.

use warpline_ir::Function;

use crate::{Analyses, passes};

/// Hands the list of passes to a macro, as rows of `Variant module "name";`.
#[macro_export]
macro_rules! with_passes {
    ($consumer:ident) => {
        $consumer! {
            Dce dce "dce";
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
const PIPELINE: &[(Pass, u8)] = &[(Pass::Dce, 1)];

/// The passes of `-O0` to `-O3`.
pub fn pipeline(level: u8) -> impl Iterator<Item = Pass> {
    PIPELINE.iter().filter(move |&&(_, lowest)| lowest <= level).map(|&(pass, _)| pass)
}
