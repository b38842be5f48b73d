//! The passes, one to a file.

pub(crate) mod dce;
