//! Runs kernels on the CPU, and decides whether one function refines another. Internal: no stable
//! API.
//!
//! This crate is the compiler's judge, so it shares nothing with the optimiser or the emitter.
//!
//! - [`Interpreter`] runs IR and [`Simulator`] runs PTX, both on one model of a device.
//! - [`prove`] decides refinement, with z3's help.
//! - What an IR instruction means is written once, for numbers and for formulas alike.

mod device;
mod float;
mod interpret;
pub mod launch;
pub mod prove;
mod random;
mod semantics;
mod simulate;

pub use device::{Failure, Outcome, Site, Trouble};
pub use interpret::Interpreter;
pub use random::Random;
pub use simulate::Simulator;
