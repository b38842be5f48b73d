//! The result of one compilation.

use std::collections::BTreeMap;

use crate::Diagnostic;

/// What a compilation gave, and what it took.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Build {
    /// What [`Options::emit`](crate::Options::emit) asks for; `None` if there was an error.
    pub output: Option<String>,
    /// Errors and warnings, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// What any `print<...>` passes printed.
    pub printed: String,
    /// How many functions the sources define.
    pub functions: usize,
    /// The functions for which a pass or the emitter ran, in source order.
    pub recompiled: Vec<String>,
    /// How often each query ran rather than being reused. The names may change between releases.
    pub queries: BTreeMap<&'static str, usize>,
}
