//! The compiled form of a function, as it is cached and then assembled.

use warpline_ir::Name;

use crate::PtxVersion;
use crate::alignment::Demand;
use crate::text::Text;

/// The PTX of one function.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Code {
    pub(crate) text: Text,
    pub(crate) version: PtxVersion,
    pub(crate) has_samplers: bool,
    /// How well it needs variables to be aligned.
    pub(crate) demands: Vec<(Name, Demand)>,
}

pub(crate) const BODY_OPENING: &str = "\n{\n";

impl Code {
    pub(crate) fn body_start(&self) -> usize {
        self.text.string.find(BODY_OPENING).expect("a function has a body") + BODY_OPENING.len()
    }

    /// Inline assembly may make one too.
    pub(crate) fn has_indirect_call(&self) -> bool {
        [".callprototype", ".calltargets"].iter().any(|it| self.text.string.contains(it))
    }

    /// The same code for other globals, where `other` gives one.
    pub fn renamed<'a>(&self, other: impl Fn(&Name) -> Option<&'a Name>) -> Code {
        let mut code = self.clone();
        let names = code.text.names_mut().chain(code.demands.iter_mut().map(|(name, _)| name));
        for name in names {
            if let Some(new) = other(name) {
                *name = new.clone();
            }
        }
        code
    }
}
