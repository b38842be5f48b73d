//! The result of one compilation.

use std::collections::BTreeMap;

use crate::{Arch, Diagnostic, Level};

/// What a compilation gave, and what it took.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Build {
    /// The PTX or the IR; `None` after an error, and with [`Emit::PtxPerKernel`].
    ///
    /// [`Emit::PtxPerKernel`]: crate::Emit::PtxPerKernel
    pub output: Option<String>,
    /// With [`Emit::PtxPerKernel`](crate::Emit::PtxPerKernel), the modules in source order.
    pub parts: Vec<Part>,
    /// The kernels in the PTX, in source order.
    pub kernels: Vec<Kernel>,
    /// The GPU that the PTX is for.
    pub arch: Option<Arch>,
    /// The GPU that the inputs say they are for, if they do and PTX was made.
    pub input_arch: Option<Arch>,
    /// Errors and warnings, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// What any `print<...>` passes printed.
    pub printed: String,
    /// The program uses libdevice, which is not among its libraries; see
    /// [`find_libdevice`](crate::find_libdevice).
    pub needs_libdevice: bool,
    /// With [`Options::verify`](crate::Options::verify), a verdict for each pass that changed a
    /// function.
    #[cfg(feature = "exec")]
    pub proofs: Vec<crate::Proof>,
    /// How many functions are left to compile after linking and inlining.
    pub functions: usize,
    /// The functions for which a pass or the emitter ran, in source order.
    pub recompiled: Vec<String>,
    /// How often each query ran rather than being reused. The names may change between releases.
    pub queries: BTreeMap<&'static str, usize>,
}

/// A PTX module that holds one kernel with all that it uses, or several that share a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The [names](Kernel::name) of its kernels; there is at least one.
    pub kernels: Vec<String>,
    /// The module.
    pub ptx: String,
}

/// What the host must know to launch a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// As `cuModuleGetFunction` takes it.
    pub name: String,
    /// As `cuLaunchKernel` takes them: one that has no size is left out.
    pub parameters: Vec<Parameter>,
}

/// A parameter of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// What it holds.
    pub kind: ParameterKind,
    /// In bytes.
    pub size: u64,
    /// In bytes.
    pub align: u64,
}

/// What a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// An integer of any width.
    Integer,
    /// A floating-point number of any width.
    Float,
    /// An address.
    Pointer,
    /// A struct, an array or a vector, passed by value.
    Aggregate,
}

impl Build {
    /// Whether there was no error.
    pub fn succeeded(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error)
    }
}
