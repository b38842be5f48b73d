//! The algebraic rules, which are data: [`table`] lists them, and `proofs` proves each.
//!
//! A rule is applied in three steps, of which only the last changes anything: [`index`] gives the
//! few rules that an instruction may match, [`matcher`] binds the pattern's variables and tests the
//! [`conditions`], and [`builder`] adds the replacement.

mod builder;
mod conditions;
mod index;
mod matcher;
#[cfg(test)]
mod proofs;
mod table;
mod term;

use warpline_ir::{Editor, InstId};

use self::builder::Builder;
use self::matcher::Matcher;
use super::Rewrite;
use crate::analysis::Ranges;

/// What the first rule that matches makes of an instruction.
pub(super) fn apply(editor: &mut Editor, ranges: &Ranges, id: InstId) -> Option<Rewrite> {
    for rule in index::candidates(editor, &editor[id]) {
        if let Some(found) = Matcher::find(editor, ranges, rule, id) {
            let ty = editor[id].ty;
            let mut builder = Builder::new(editor, id, &found.bindings);
            return Some(builder.rewrite(&rule.replacement, ty, found.kept));
        }
    }
    None
}
