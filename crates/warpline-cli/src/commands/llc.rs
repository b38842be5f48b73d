use camino::Utf8PathBuf;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum};
use warpline::{Arch, Division, FloatModes, OptLevel, Options, Pointers, PtxVersion};

use crate::files::is_stream;
use crate::job::Job;
use crate::option_flags::value_of;
use crate::report::MessageFormat;

/// Callers look for `LLVM version N` and for the target's name, as llc prints them.
const BANNER: &str = concat!(
    env!("CARGO_PKG_VERSION"),
    "
  LLVM version 22.1.0 is the newest whose IR warpline is tested to read; it contains no LLVM.

  Registered Targets:
    nvptx   - NVIDIA PTX 32-bit
    nvptx64 - NVIDIA PTX 64-bit"
);

#[derive(Args)]
#[command(
    args_override_self = true,
    display_name = "warpline",
    version = BANNER,
    after_help = "Example:
  warpline llc -mcpu=sm_90 -O3 in.ll -o out.ptx

A flag takes one dash or two, and its value after `=` or a space. An unknown flag is an error."
)]
pub(crate) struct Llc {
    /// LLVM IR; `-` is standard input
    #[arg(default_value = "-")]
    input: Utf8PathBuf,

    /// Where to write the PTX [default: the input's name, ending in .s]
    #[arg(short, value_name = "OUT")]
    output: Option<Utf8PathBuf>,

    /// How hard to optimise, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2")]
    opt_level: OptLevel,

    /// The GPU, such as sm_90a [default: the module's, or else sm_75]
    #[arg(long, value_name = "SM", value_parser = cpu)]
    mcpu: Option<Feature>,

    /// The PTX version, such as +ptx87
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', value_parser = feature)]
    mattr: Vec<Feature>,

    /// The target, in place of the module's
    #[arg(long, value_name = "NAME", value_parser = target)]
    march: Option<Pointers>,

    /// The target as a triple, such as nvptx64-nvidia-cuda
    #[arg(long, value_name = "TRIPLE", value_parser = target)]
    mtriple: Option<Pointers>,

    /// Use 32-bit pointers into shared, constant and local memory
    #[arg(long, value_name = "BOOL", require_equals = true, num_args = 0..=1)]
    #[arg(default_missing_value = "1", value_parser = BoolishValueParser::new())]
    nvptx_short_ptr: Option<bool>,

    /// What to produce
    #[arg(long, value_name = "KIND", default_value = "asm")]
    filetype: FileType,

    /// What `__nvvm_reflect` answers, such as __CUDA_PREC_SQRT=0
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = value_of("--reflect"))]
    nvvm_reflect_add: Vec<String>,

    #[command(flatten)]
    floats: Floats,

    #[command(flatten)]
    _without_effect: WithoutEffect,
}

#[derive(Args)]
#[command(next_help_heading = "Floats")]
struct Floats {
    /// Which multiplications may fuse with an addition
    #[arg(long, value_name = "WHICH", default_value = "on")]
    fp_contract: Contraction,

    /// 0 is -fp-contract=off, 1 and 2 are -fp-contract=fast
    #[arg(long, value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    nvptx_fma_level: Option<u8>,

    /// Divide floats by div.approx (0), div.full (1; vectors keep div.rn) or div.rn (2)
    #[arg(long, value_name = "LEVEL", value_parser = division)]
    nvptx_prec_divf32: Option<Division>,

    /// Take a float's square root by sqrt.approx (0) or sqrt.rn (1)
    #[arg(long, value_name = "BOOL", require_equals = true, num_args = 0..=1)]
    #[arg(default_missing_value = "1", value_parser = BoolishValueParser::new())]
    nvptx_prec_sqrtf32: Option<bool>,

    /// Compute llvm.log2 of a float by lg2.approx
    #[arg(long, value_name = "BOOL", require_equals = true, num_args = 0..=1)]
    #[arg(default_missing_value = "1", value_parser = BoolishValueParser::new())]
    nvptx_approx_log2f32: Option<bool>,

    /// What becomes of subnormal numbers; PTX can flush only those of type float
    #[arg(long, value_name = "MODE")]
    denormal_fp_math: Option<Subnormals>,

    /// The same, and it counts first
    #[arg(long, value_name = "MODE")]
    denormal_fp_math_f32: Option<Subnormals>,
}

// These steer LLVM's own search for code, or grant liberties that need not be taken.
#[derive(Args)]
#[command(next_help_heading = "Accepted without effect")]
struct WithoutEffect {
    /// Also with the other names below
    #[arg(long, value_name = "BOOL", require_equals = true, num_args = 0..=1, action = ArgAction::Append)]
    #[arg(value_parser = BoolishValueParser::new(), visible_aliases = [
        "asm-verbose", "disable-post-ra", "enable-misched", "disable-nvptx-ir-peephole",
        "disable-nvptx-require-structured-cfg", "nvptx-early-byval-copy", "nvptx-mad-wide-opt",
        "nvptx-no-f32x2", "nvptx-rsqrt-approx-opt", "nvptx-sched4reg", "enable-no-infs-fp-math",
        "enable-no-nans-fp-math", "enable-no-signed-zeros-fp-math", "enable-no-trapping-fp-math",
        "enable-unsafe-fp-math",
    ])]
    verify_machineinstrs: Vec<bool>,

    /// PTX has no frame pointer
    #[arg(long, value_name = "WHERE", value_parser = ["all", "non-leaf", "reserved", "none"])]
    frame_pointer: Option<String>,

    /// PTX has no addresses to relocate
    #[arg(long, value_name = "MODEL", value_parser = ["static", "pic", "dynamic-no-pic"])]
    relocation_model: Option<String>,
}

#[derive(Clone, Copy)]
enum Feature {
    Gpu(Arch),
    Ptx(PtxVersion),
    /// Scripts pass a variable that may be empty.
    Empty,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FileType {
    /// PTX
    Asm,
    /// Nothing
    Null,
}

#[derive(Clone, Copy, ValueEnum)]
enum Contraction {
    /// All
    Fast,
    /// Those that the IR marks
    On,
    /// None
    Off,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Subnormals {
    Ieee,
    PreserveSign,
    Dynamic,
}

fn cpu(name: &str) -> Result<Feature, warpline::UnknownName> {
    if name.is_empty() { Ok(Feature::Empty) } else { name.parse().map(Feature::Gpu) }
}

fn feature(feature: &str) -> Result<Feature, String> {
    let name = feature.strip_prefix('+').unwrap_or(feature);
    let parsed = match name.strip_prefix("ptx") {
        Some(version) => version.parse().map(Feature::Ptx),
        None if name.is_empty() || name.starts_with("sm_") => cpu(name),
        None => return Err("the features are `+ptxNN` and `+sm_NN`".into()),
    };
    parsed.map_err(|error| error.to_string())
}

fn target(triple: &str) -> Result<Pointers, &'static str> {
    match triple.split('-').next() {
        Some("nvptx64") => Ok(Pointers::Wide),
        Some("nvptx") => Ok(Pointers::Narrow),
        _ => Err("the targets are nvptx64 and nvptx"),
    }
}

fn division(level: &str) -> Result<Division, &'static str> {
    match level {
        "0" => Ok(Division::Approximate),
        "1" => Ok(Division::FullRange),
        "2" => Ok(Division::Rounded),
        _ => Err("the levels are 0, 1 and 2"),
    }
}

impl Llc {
    pub(crate) fn into_job(self) -> Job {
        let mut options = Options::default();
        options.back_end_only = true;
        for feature in self.mattr.into_iter().chain(self.mcpu) {
            match feature {
                Feature::Gpu(arch) => options.arch = Some(arch),
                Feature::Ptx(version) => {
                    options.ptx_version = options.ptx_version.max(Some(version))
                }
                Feature::Empty => {}
            }
        }
        options.pointers = match self.march.or(self.mtriple) {
            None | Some(Pointers::Wide) if self.nvptx_short_ptr == Some(true) => {
                Some(Pointers::Short)
            }
            stated => stated,
        };
        options.opt_level = self.opt_level;
        options.relocatable = true;
        for answer in &self.nvvm_reflect_add {
            options.set("--reflect", answer).expect("clap has checked the value");
        }
        options.floats = self.floats.modes();
        let output = self.output.unwrap_or_else(|| match self.input.extension() {
            _ if is_stream(&self.input) => self.input.clone(),
            Some("ll" | "bc") => self.input.with_extension("s"),
            _ => format!("{}.s", self.input).into(),
        });
        let output = (self.filetype == FileType::Asm).then_some(output);
        Job::new(vec![self.input], output, options, MessageFormat::Human)
    }
}

impl Floats {
    fn modes(&self) -> FloatModes {
        let mut modes = FloatModes::default();
        modes.contract = self.nvptx_fma_level.map(|level| level > 0).or(match self.fp_contract {
            Contraction::Fast => Some(true),
            Contraction::On => None,
            Contraction::Off => Some(false),
        });
        modes.division = self.nvptx_prec_divf32;
        modes.approximate_sqrt = self.nvptx_prec_sqrtf32.map(|is_precise| !is_precise);
        modes.approximate_log2 = self.nvptx_approx_log2f32 == Some(true);
        let subnormals = self.denormal_fp_math_f32.or(self.denormal_fp_math);
        modes.flush_to_zero = subnormals == Some(Subnormals::PreserveSign);
        modes
    }
}
