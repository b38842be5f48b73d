//! One module for each subcommand, with its flags.

pub(crate) mod build;
pub(crate) mod cache;
mod compilation;
pub(crate) mod completions;
pub(crate) mod demo;
pub(crate) mod explain;
pub(crate) mod llc;
pub(crate) mod opt;
mod reading;
pub(crate) mod run;
pub(crate) mod verify;
pub(crate) mod watch;
