//! Selection and printing of PTX. Internal: no stable API.

mod target;

pub use target::{Arch, PtxVersion, Requirement, Target, Unmet};
