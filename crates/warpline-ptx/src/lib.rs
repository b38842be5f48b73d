//! Turns warpline's IR into PTX. Internal: no stable API.
//!
//! [`emit`] compiles one function, knowing nothing of its module, in three layers: `select` chooses
//! what to compute for each instruction, `expand` does it with what the target has, and `machine`
//! cleans up and prints. [`assemble`] puts the functions together with the module's variables.

mod abi;
mod alignment;
mod assemble;
mod code;
mod debug_tables;
mod expand;
mod lines;
mod machine;
mod partition;
mod select;
mod target;
mod text;

pub use abi::parameter_layout;
pub use assemble::{AssembleError, Assembly, assemble};
pub use code::Code;
pub use partition::{Part, partition};
pub use select::{EmitError, emit};
pub use target::{Arch, PtxVersion, Requirement, Target, Unmet};
