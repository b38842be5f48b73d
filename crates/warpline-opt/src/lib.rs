//! warpline's analyses and passes, as plain functions. Internal: no stable API.
//!
//! Nothing here knows of memoization. A pass asks its [`Analyses`] for what it needs, when it
//! needs it, and returns `None` if it changes nothing.

pub mod analysis;
mod passes;
mod pipeline;
pub mod program;

pub use analysis::Analyses;
pub use pipeline::{Pass, Tuning, pipeline};
