//! Not written yet.

use warpline_ir::{DomTree, Function};

use super::{Loops, Uses};

#[derive(Debug, PartialEq, Eq)]
pub struct Divergence;

impl Divergence {
    pub fn new(_: &Function, _: &DomTree, _: &Loops, _: &Uses) -> Divergence {
        Divergence
    }
}
