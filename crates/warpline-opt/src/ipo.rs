//! What works across functions.
//!
//! Functions are simplified from the leaves of the [`CallGraph`] up. A caller chooses what to
//! [`inline`] by its [`InlinePolicy`] and each callee's [`Summary`], and by nothing else in the
//! program. What the summaries still refer to in the end is what must be [emitted](reachable).

mod attributes;
mod call_graph;
mod inline;
mod policy;
mod reachability;
mod summary;

pub use attributes::{InferredAttributes, annotate_calls};
pub use call_graph::CallGraph;
pub use inline::{Inlined, Site, inline, known_callee};
pub use policy::{Caller, Candidate, Choice, InlinePolicy};
pub use reachability::{Retention, reachable, roots};
pub use summary::{References, Summary};
