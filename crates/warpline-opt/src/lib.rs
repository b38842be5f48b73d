//! warpline's analyses and passes, as plain functions. Internal: no stable API.
//!
//! Nothing here knows of memoization. A pass asks its [`Analyses`] for what it needs, when it
//! needs it, and returns `None` if it changes nothing.

pub mod analysis;
mod cost;
mod listing;
mod passes;
mod pipeline;
pub mod program;
mod remark;
mod rewrite;

pub use analysis::Analyses;
pub use listing::Listing;
pub use pipeline::{Pass, Tuning, pipeline};
pub use remark::Remark;
