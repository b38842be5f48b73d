//! What happens to a function while it is still part of a program, before its passes.
//!
//! Its questions about the target are [answered](answer_reflection), and the mathematics that PTX
//! lacks is [handed to libdevice](call_libdevice). From a [`Summary`] of each function, one
//! [`Plan`] says which are [inlined](inline) and which are compiled.

mod float_modes;
mod inline;
mod libdevice;
mod plan;
mod reflect;
mod summary;

pub use float_modes::{Division, FloatModes};
pub use inline::{Inlined, Site, inline};
pub use libdevice::call_libdevice;
pub use plan::{Plan, Policy, Retention};
pub use reflect::answer_reflection;
pub use summary::Summary;
