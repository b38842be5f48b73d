//! The reader of LLVM's text format, from typed pointers to the syntax of LLVM 23.
//!
//! A file is read in pieces, so that an edit has only its own piece read again. [`split`] finds
//! the function definitions without parsing them, [`read_outline`] reads all that is left without
//! their bodies, and [`read_function`] reads one definition with the outline's help. Each reports
//! positions within the text that it was given.
//!
//! The text is bytes. Names and strings need not be UTF-8, and comments may hold anything.

mod attributes;
mod body;
mod constants;
mod diff;
mod header;
mod initializer;
mod lexer;
mod locate;
mod metadata;
mod named_types;
mod numbers;
mod outline;
mod parser;
mod split;
mod types;

pub use body::read_function;
pub use diff::OutlineDiff;
pub use locate::{explain, find_globals, find_target, local_names};
pub use outline::{Outline, read_outline};
pub use split::{Bytes, Definition, Split, split};

use crate::error::ParseError;
pub use crate::error::Result;
use crate::{DomTree, Function, LocalNames, Module, UnreadTable, verify};

/// A whole module, verified.
#[derive(Clone, Debug)]
pub struct ParsedModule {
    pub module: Module,
    /// In source order, each with the names that its source uses.
    pub functions: Vec<(Function, LocalNames)>,
}

/// Reads and verifies a file in one go, with positions counted from its start.
pub fn read_module(text: &[u8]) -> Result<ParsedModule> {
    let pieces = split(text, &[])?;
    let outline = read_outline(&pieces.outline, None)
        .map_err(|error| ParseError::new(pieces.span_in_file(error.span), error.message))?;
    let read = |definition: &Definition| {
        let text = &definition.bytes[..];
        let verified = read_function(text, &outline).and_then(|(function, map)| {
            verify(&function, &DomTree::new(function.cfg()))
                .map_err(|error| explain(error, text, &map))?;
            Ok((function, local_names(text, &map)))
        });
        verified
            .map_err(|error| ParseError::new(definition.span_in_file(error.span), error.message))
    };
    let functions = pieces.definitions.iter().map(read).collect::<Result<_>>()?;
    Ok(ParsedModule { module: outline.module, functions })
}

/// What a valid file says and the IR does not keep.
pub fn read_unread(text: &[u8]) -> Result<UnreadTable> {
    let pieces = split(text, &[])?;
    let outline = outline::read(&pieces.outline, None, true)?;
    let mut table = outline.unread.clone().unwrap_or_default();
    for Definition { name, bytes, .. } in pieces.definitions {
        table.entry(name).or_default().extend(body::read_notes(&bytes, &outline)?);
    }
    Ok(table)
}
