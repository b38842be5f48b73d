//! What happens to a function while it is still part of a program, before its passes.
//!
//! Its questions about the target are [answered](answer_reflection), it is given the command
//! line's [`FloatModes`], and what PTX has no instruction for is [expanded](expand_masked_accesses)
//! or [handed to libdevice](call_libdevice). From a [`Summary`] of each function, one [`Plan`] says
//! which are [inlined](inline) and which are compiled.

mod float_modes;
mod inline;
mod libdevice;
mod masked;
mod plan;
mod reflect;
mod summary;

pub use float_modes::{Division, FloatModes};
pub use inline::{Inlined, Site, inline};
pub use libdevice::call_libdevice;
pub use masked::expand_masked_accesses;
pub use plan::{Plan, Policy, Retention};
pub use reflect::answer_reflection;
pub use summary::Summary;
