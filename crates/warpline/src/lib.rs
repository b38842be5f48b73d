//! An incremental compiler from LLVM IR to NVIDIA PTX.
//!
//! [`compile`] builds one module once. A [`Compiler`] remembers its work, so that after an edit
//! only the functions that changed are compiled again. [`BuildScript`] does the job in a
//! `build.rs`. Bad input gives a [`Diagnostic`]: nothing here exits or panics on it, and only
//! [`BuildScript`] prints, to Cargo.
//!
//! ```
//! use warpline::{Options, ParameterKind};
//!
//! let ir = "define ptx_kernel void @fill(ptr %out, i32 %value) {
//!   store i32 %value, ptr %out
//!   ret void
//! }";
//! let mut options = Options::default();
//! options.arch = Some("sm_90".parse()?);
//! let build = warpline::compile("fill.ll", ir, &options);
//!
//! assert!(build.output.unwrap().contains(".entry fill"));
//! let kernel = &build.kernels[0];
//! let parameters: Vec<_> = kernel.parameters.iter().map(|p| (p.kind, p.size)).collect();
//! assert_eq!(kernel.name, "fill");
//! assert_eq!(parameters, [(ParameterKind::Pointer, 8), (ParameterKind::Integer, 4)]);
//! # Ok::<(), warpline::UnknownName>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | compile again after an edit | [`Compiler::set_source`] with the same path |
//! | compile one program after another, with libraries in common | [`Compiler::set_program`] |
//! | take the flags of `warpline build` | [`Options::set_flags`] |
//! | link libdevice | [`Compiler::compile_with_libdevice`], or [`Compiler::set_library`] with the file from [`find_libdevice`] |
//! | launch a kernel | [`Build::kernels`], for its name and its parameters |
//! | get a module for each kernel | [`Emit::PtxPerKernel`] and [`Build::parts`] |
//! | see what an edit cost, or what each pass did | [`Build::recompiled`], [`Compiler::histories`] |
//! | show progress, or cancel from another thread | [`Compiler::compile_with`] and a [`Monitor`] |
//! | reuse work across processes | [`Options::cache_dir`] |
//!
//! A [`Compiler`] writes no file outside its cache. It can be called from any thread, since a build
//! takes a stack of 4 MiB for itself if its caller has less left. A bug in warpline gives a
//! diagnostic too, after the program's panic hook has run, and the compiler stays usable. That and
//! cancelling need `panic = "unwind"`, which is Rust's default.
//!
//! The feature `exec`, which is on by default, has the interpreter, the simulator and the prover. A
//! program that only compiles is built sooner without it.

#![warn(missing_docs)]

mod build_script;
mod compiler;
#[doc(hidden)]
pub mod cuda;
mod db;
mod demangle;
mod diagnostic;
mod driver;
#[cfg(feature = "exec")]
mod execution;
pub mod history;
mod monitor;
mod options;
mod outcome;
#[cfg(feature = "exec")]
mod proof;
#[cfg(feature = "exec")]
mod prover;

pub use build_script::{BuildScript, BuildScriptError};
pub use compiler::{Compiler, compile};
#[cfg(feature = "exec")]
pub use compiler::{verify, verify_inlined};
pub use cuda::find_libdevice;
pub use diagnostic::{Diagnostic, Level, Location};
#[cfg(feature = "cuda")]
pub use driver::run::run_on_gpu;
#[cfg(feature = "exec")]
pub use execution::{Buffer, Execution, Launched};
pub use monitor::Monitor;
pub use options::{
    Arch, Division, Emit, Flag, FloatModes, OptLevel, Options, Pass, Pointers, PtxVersion,
    UnknownName,
};
pub use outcome::{Build, Kernel, Parameter, ParameterKind, Part};
#[cfg(feature = "exec")]
pub use proof::{Proof, Verdict, Verification};
#[cfg(feature = "exec")]
pub use prover::Prover;
pub use warpline_cuda::SourceOptions;
