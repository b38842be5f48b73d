//! The result of running a launch file.

use std::fmt;

use warpline_exec::Outcome;
use warpline_exec::launch::{Contents, Element, LaunchFile};

use crate::{Diagnostic, Level};

/// What [`Compiler::run`](crate::Compiler::run) gave.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Execution {
    /// Those that ran to their end, in order. The first that does not stops the rest.
    pub launches: Vec<Launched>,
    /// What the kernels printed.
    pub printed: String,
    /// Faults, and buffers that are not as expected.
    pub diagnostics: Vec<Diagnostic>,
    /// The program may be right, but it needs something that cannot be run here.
    pub is_unsupported: bool,
    pub(crate) complete: Option<(LaunchFile, Vec<Outcome>)>,
}

/// A launch that ran to its end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launched {
    /// The kernel's name, as the launch file has it.
    pub kernel: String,
    /// How many instructions all its threads executed; not counted on a GPU.
    pub instructions: u64,
    /// On a GPU, the shortest time of its repeats.
    pub time: Option<std::time::Duration>,
    /// In the order of the arguments.
    pub buffers: Vec<Buffer>,
}

/// A buffer after its launch. It displays as its name, its type and its elements; a precision, as
/// in `{:.8}`, limits how many of those are shown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Buffer {
    /// Such as `arg2`, or `arg2.0` for the first field of a struct.
    pub name: String,
    /// The bits of each element, or `None` where the IR left poison.
    pub elements: Vec<Option<u64>>,
    pub(crate) element: Element,
}

impl Execution {
    /// Whether every launch ran to its end and left what was expected.
    pub fn succeeded(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error)
    }

    /// The launch file, with each buffer expecting what it now holds; `None` unless all launches
    /// ran to their end.
    pub fn to_launch_file(&self) -> Option<String> {
        self.complete.as_ref().and_then(|(file, outcomes)| file.expecting(outcomes))
    }
}

impl Buffer {
    pub(crate) fn new(declared: &warpline_exec::launch::Buffer, contents: &Contents) -> Buffer {
        let elements = contents.iter().collect();
        Buffer { name: declared.name(), elements, element: declared.element }
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.elements.len();
        let shown = f.precision().unwrap_or(usize::MAX);
        write!(f, "{}: {}[{count}] =", self.name, self.element.name())?;
        for &bits in self.elements.iter().take(shown) {
            write!(f, " {}", self.element.show(bits))?;
        }
        f.write_str(if shown < count { " ..." } else { "" })
    }
}
