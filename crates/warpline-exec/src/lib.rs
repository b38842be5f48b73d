//! Runs kernels on the CPU, and decides whether one function refines another. Internal: no stable
//! API.
//!
//! This crate checks the compiler, so it shares nothing with the optimiser or the emitter.
//!
//! - [`Interpreter`] runs IR and [`Simulator`] runs PTX, both on one model of a device.
//! - `Gpu` runs PTX on a real one.
//! - [`prove`] decides refinement, with z3's help.
//! - What an IR instruction means is written once, for numbers and for formulas alike.

mod device;
mod float;
#[cfg(feature = "cuda")]
mod gpu;
mod interpret;
pub mod launch;
pub mod prove;
mod random;
mod semantics;
mod simulate;

pub use device::{ExecError, ExecErrorKind, Site};
#[cfg(feature = "cuda")]
pub use gpu::Gpu;
pub use interpret::Interpreter;
pub use launch::Outcome;
pub use random::Random;
pub use simulate::Simulator;
