//! Finds and drives the programs around the compiler: clang, which only parses, and the tools of
//! NVIDIA's toolkit. Internal: no stable API.

mod clang;
mod cubin;
pub mod depfile;
pub mod host;
pub mod ptxas;
pub mod tool;
mod toolkit;

pub use clang::{Clang, Dependencies, Product, Side, SourceOptions, Standby, Translation};
pub use toolkit::{Release, Toolkit, find_libdevice, toolkit_programs};
