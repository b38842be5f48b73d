//! An incremental compiler from LLVM IR to NVIDIA PTX.
//!
//! [`compile`] builds one module once. A [`Compiler`] remembers its work, so that after an edit
//! only the functions that changed are compiled again.
//!
//! ```
//! let ir = "define i32 @twice(i32 %x) {
//!   %sum = add i32 %x, %x
//!   ret i32 %sum
//! }";
//! let mut options = warpline::Options::default();
//! options.emit = warpline::Emit::Llvm;
//! let build = warpline::compile("twice.ll", ir, &options);
//! assert!(build.output.unwrap().contains("@twice"));
//! ```

#![warn(missing_docs)]

mod compiler;
mod db;
mod diagnostic;
mod driver;
mod options;
mod outcome;

pub use compiler::{Compiler, compile};
pub use diagnostic::{Diagnostic, Level, Location};
pub use options::{Arch, Emit, OptLevel, Options, Pass, PtxVersion, UnknownName};
pub use outcome::Build;
