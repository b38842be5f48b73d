//! What a user can choose.

mod flags;
mod overrides;

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use camino::Utf8PathBuf;
use warpline_cache::Cache;
use warpline_opt::{Listing, Phase, Schedule};

pub use self::flags::Flag;
pub use self::overrides::{Division, FloatModes, Pointers};

/// How to compile. Start from [`Options::default`] and set what should differ.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The GPU to compile for; by default the module's `target-cpu`, or else `sm_75`.
    pub arch: Option<Arch>,
    /// The PTX version to declare; by default the module's `+ptxNN`, or else the lowest that serves.
    pub ptx_version: Option<PtxVersion>,
    /// How hard to optimise.
    pub opt_level: OptLevel,
    /// Does only what llc would, for IR that an optimiser has shaped already: loops are not
    /// unrolled or restructured, and fewer calls are inlined.
    pub back_end_only: bool,
    /// What to produce.
    pub emit: Emit,
    /// Runs exactly these passes, in place of those of `opt_level`.
    pub passes: Option<Vec<Pass>>,
    /// Passes to leave out.
    pub disabled_passes: Vec<Pass>,
    /// How much work `speculative-execution` may hoist above one branch.
    pub max_speculation_cost: Option<u32>,
    /// How many instructions `speculative-execution` may leave behind in a block it hoists from.
    pub max_not_hoisted: Option<u32>,
    /// Compiles for NVPTX with these pointers whatever the triple says. A module whose data layout
    /// has others is read with the standard one.
    pub pointers: Option<Pointers>,
    /// Liberties to take with floats, or to forbid.
    pub floats: FloatModes,
    /// Keeps only the kernels and what they reach, and makes device functions internal.
    pub internalize: bool,
    /// Makes device functions internal, as nvcc does, but keeps the variables. CUDA source implies it.
    pub whole_program: bool,
    /// The PTX is to be linked with other PTX, as llc's may be. Then a function that is defined
    /// nowhere is no fault, and `linkonce` functions are kept even if nothing calls them.
    pub relocatable: bool,
    /// A function that is defined nowhere is no fault.
    pub allows_undefined: bool,
    /// Answers to `__nvvm_reflect`. By default `__CUDA_ARCH` follows the target, and `__CUDA_FTZ`
    /// the module flag `nvvm-reflect-ftz`. `__CUDA_PREC_SQRT` and `__CUDA_PREC_DIV` give 1, unless
    /// `floats` asks for an approximation. Any other name gives 0.
    pub reflect: Vec<(String, u32)>,
    /// How to read CUDA source. That is done before a [`Compiler`](crate::Compiler) sees it.
    pub source: crate::SourceOptions,
    /// Folders of headers that are not the user's. A message about a line in one of them points at
    /// the user's call instead. CUDA source adds the toolkit's.
    pub system_include_dirs: Vec<Utf8PathBuf>,
    /// A folder in which to keep each function's code, for this and other processes to reuse.
    pub cache_dir: Option<Utf8PathBuf>,
    /// The most bytes that the cache may hold; by default 1 GiB.
    pub cache_size: Option<u64>,
    /// Compiles what the cache holds too, and reports an error if the two differ.
    pub check_cache: bool,
    /// Checks what each pass makes of each function against what it was given. A counterexample
    /// fails the build. Needs the feature `exec`.
    #[cfg(feature = "exec")]
    pub verify: Option<crate::Prover>,
    /// The number of threads; by default, one for each core. It never affects the output.
    pub jobs: Option<NonZeroUsize>,
}

/// A GPU architecture, parsed from its name: `"sm_90a".parse()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arch(pub(crate) warpline_ptx::Arch);

/// A version of the PTX language, parsed from `8.7` or `87`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PtxVersion(pub(crate) warpline_ptx::PtxVersion);

/// How hard to optimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptLevel {
    /// Not at all.
    O0,
    /// Only with the cheapest passes.
    O1,
    /// With most passes.
    O2,
    /// With all passes.
    #[default]
    O3,
}

/// What a compilation produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// PTX.
    #[default]
    Ptx,
    /// PTX in [parts](crate::Build::parts) that can be assembled and loaded alone.
    PtxPerKernel,
    /// The optimised IR, as LLVM text.
    Llvm,
}

/// A pass, parsed from its name: `"slsr".parse()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass(pub(crate) Step);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Transform(warpline_opt::Pass),
    /// It needs the callees, so it comes before the optimisations wherever it is listed.
    Inline,
    Print(Listing),
}

impl Step {
    /// It comes first wherever it is listed.
    pub(crate) const REFLECT: Step = Step::Transform(warpline_opt::Pass::NvvmReflect);
}

impl Options {
    /// Does what nvcc's `--use_fast_math` does: `float`s are flushed to zero, and their division,
    /// square root and, in CUDA source, functions such as `sinf` are approximate.
    pub fn use_fast_math(&mut self) {
        self.floats.flush_to_zero = true;
        self.floats.division = Some(Division::Approximate);
        self.floats.approximate_sqrt = Some(true);
        self.source.clang_args.push("-fgpu-approx-transcendentals".into());
    }

    #[doc(hidden)]
    pub fn cache(&self) -> Option<Cache> {
        self.cache_dir.as_ref().map(|folder| Cache::new(folder, self.cache_size))
    }

    /// For a step of the pipeline at this level.
    pub(crate) fn runs(&self, step: Step) -> bool {
        self.passes.as_ref().is_none_or(|passes| passes.contains(&Pass(step)))
            && !self.disabled_passes.contains(&Pass(step))
    }

    /// Passes that are listed by hand all run in the last phase, on each function that is kept.
    pub(crate) fn schedule(&self, phase: Phase) -> Schedule {
        match (phase, &self.passes) {
            (Phase::Legalize, _) | (_, None) => {
                let usual = phase.schedule(self.opt_level as u8);
                let usual = if self.back_end_only { usual.back_end() } else { usual };
                usual.only(|pass| pass.is_required() || self.runs(Step::Transform(pass)))
            }
            (Phase::Clean | Phase::Simplify, Some(_)) => Schedule::default(),
            (Phase::Lower, Some(_)) => {
                let transform =
                    |step| if let Step::Transform(pass) = step { Some(pass) } else { None };
                self.listed_steps().filter_map(transform).collect()
            }
        }
    }

    /// The steps that are listed by hand and run in the order of the list.
    pub(crate) fn listed_steps(&self) -> impl Iterator<Item = Step> {
        let steps =
            self.passes.iter().flatten().filter(|pass| !self.disabled_passes.contains(pass));
        steps.map(|pass| pass.0).filter(|step| ![Step::REFLECT, Step::Inline].contains(step))
    }

    /// What `__nvvm_reflect(name)` gives, if the options alone decide that.
    pub(crate) fn reflection(&self, name: &[u8]) -> Option<u32> {
        let given = self.reflect.iter().rfind(|(known, _)| known.as_bytes() == name);
        let FloatModes { approximate_sqrt, division, .. } = self.floats;
        given.map(|&(_, value)| value).or(match name {
            b"__CUDA_PREC_SQRT" => Some((approximate_sqrt != Some(true)).into()),
            b"__CUDA_PREC_DIV" => Some(division.is_none_or(|it| it == Division::Rounded).into()),
            _ => None,
        })
    }
}

/// A name or a value that is not among those expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownName(String);

impl Pass {
    /// Every pass.
    pub fn all() -> impl Iterator<Item = Pass> {
        let transforms = warpline_opt::Pass::ALL
            .iter()
            .filter(|pass| !pass.is_required())
            .map(|&pass| Step::Transform(pass));
        let listings = Listing::ALL.iter().map(|&listing| Step::Print(listing));
        [Step::Inline].into_iter().chain(transforms).chain(listings).map(Pass)
    }

    /// Its name, which is that of LLVM's pass for the same job.
    pub fn name(self) -> &'static str {
        match self.0 {
            Step::Transform(pass) => pass.name(),
            Step::Inline => "inline",
            Step::Print(listing) => listing.name(),
        }
    }
}

impl FromStr for Pass {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Pass, UnknownName> {
        Pass::all().find(|pass| pass.name() == name).ok_or_else(|| {
            let names: Vec<_> = Pass::all().map(Pass::name).collect();
            UnknownName(format!("there is no pass `{name}`; the passes are {}", names.join(", ")))
        })
    }
}

impl FromStr for Arch {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Arch, UnknownName> {
        name.parse().map(Arch).map_err(UnknownName)
    }
}

impl PtxVersion {
    /// The newest that warpline knows, but none beyond `number`, which is 87 for 8.7.
    #[doc(hidden)]
    pub fn newest_up_to(number: u32) -> Option<PtxVersion> {
        (0..=number).rev().find_map(|it| it.to_string().parse().ok())
    }
}

impl FromStr for PtxVersion {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<PtxVersion, UnknownName> {
        text.parse().map(PtxVersion).map_err(UnknownName)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for PtxVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for OptLevel {
    type Err = UnknownName;

    /// From `0`, `1`, `2` or `3`.
    fn from_str(digit: &str) -> Result<OptLevel, UnknownName> {
        match digit {
            "0" => Ok(OptLevel::O0),
            "1" => Ok(OptLevel::O1),
            "2" => Ok(OptLevel::O2),
            "3" => Ok(OptLevel::O3),
            _ => Err(UnknownName(format!("there is no level `{digit}`; the levels are 0 to 3"))),
        }
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for UnknownName {}
