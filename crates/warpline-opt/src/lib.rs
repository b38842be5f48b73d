//! warpline's analyses and passes, as plain functions. Internal: no stable API.
//!
//! Nothing here knows of memoization. A pass asks its [`Context`] for what it needs, when it needs
//! it, and returns `None` if it changes nothing.
//!
//! Each layer uses only those before it: the cost model, the analyses, the utilities, the passes,
//! and then the pipeline and what works across functions.

pub mod analysis;
mod context;
mod cost;
mod imports;
pub mod ipo;
mod listing;
pub mod obstacles;
mod options;
mod passes;
mod pipeline;
mod utils;

pub use analysis::Analyses;
pub use context::{Context, Remark};
pub use imports::Imports;
pub use listing::Listing;
pub use options::{Division, FloatModes, PassOptions};
pub use passes::Pass;
pub use pipeline::{Phase, Rawness, Schedule};
