//! All that a pass may know besides its function.

use warpline_ir::InstId;

use crate::{Analyses, Imports, PassOptions};

/// The analyses are those of the function that the pass was given, whatever it has edited since.
pub trait Context: Analyses {
    fn options(&self) -> &PassOptions;
    fn imports(&self) -> &Imports;

    /// Hears what a pass did or did not do to an instruction of its input. Usually nobody listens.
    fn remark(&self, id: InstId, remark: Remark);
}

/// What a pass tells someone who asks why the code is as it is. The text is a whole statement, in
/// the terms of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Remark {
    Rewrote(&'static str),
    /// Why a rewrite that seemed possible was not made.
    Declined(&'static str),
}
