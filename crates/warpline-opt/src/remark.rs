//! What a pass tells someone who asks why the code is as it is.

/// The text is a whole statement, in the terms of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Remark {
    Rewrote(&'static str),
    /// Why a rewrite that seemed possible was not made.
    Declined(&'static str),
}
