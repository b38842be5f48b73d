//! The reader of LLVM's bitcode, from LLVM 7 to 22 and libdevice's 3.8.
//!
//! As with text, a file is read in pieces. [`read_outline`] reads all but the function bodies, over
//! which it steps by their stated lengths, and [`read_function`] reads one body from its own bytes.
//! So a library costs little more than the functions that are taken from it. Positions are offsets
//! into the bytes that were given.
//!
//! No count in a file is believed before what it counts has been read.

mod attributes;
mod body;
mod codes;
mod constants;
mod container;
mod initializer;
mod metadata;
mod outline;
pub mod patch;
mod record;
mod stream;
mod types;

pub use body::{local_names, read_function};
pub use container::is_bitcode;
pub use outline::{Definition, Outline, read_outline};

use crate::error::ParseError;
pub use crate::error::Result;
use crate::text::ParsedModule;
use crate::{DomTree, SourceMap, Span, UnreadTable, VerifyError, verify};

/// What is wrong with a record. Whoever goes through the records adds the position.
type DecodeResult<T> = std::result::Result<T, String>;

/// Reads and verifies a file in one go, with positions counted from its start.
pub fn read_module(file: &[u8]) -> Result<ParsedModule> {
    let (outline, definitions) = read_outline(file, None)?;
    let read = |Definition { name, span }: &Definition| {
        let body = &file[span.range()];
        let verified = read_function(body, name, &outline).and_then(|(function, map)| {
            verify(&function, &DomTree::new(function.cfg()))
                .map_err(|error| explain(error, &map))?;
            Ok((function, local_names(body, name, &outline)?))
        });
        verified.map_err(|error| {
            let [start, end] = [error.span.start, error.span.end].map(|at| span.start + at);
            ParseError::new(Span { start, end }, format!("`@{name}`: {}", error.message))
        })
    };
    let functions = definitions.iter().map(read).collect::<Result<_>>()?;
    Ok(ParsedModule { module: outline.module, functions })
}

/// What a valid file says and the IR does not keep.
pub fn read_unread(file: &[u8]) -> Result<UnreadTable> {
    let (outline, definitions) = outline::read(file, None, true)?;
    let mut table = outline.unread.clone().unwrap_or_default();
    for Definition { name, span } in definitions {
        let notes = body::read_notes(&file[span.range()], &name, &outline)?;
        table.entry(name).or_default().extend(notes);
    }
    Ok(table)
}

/// Says what is wrong with a function, at the record that is at fault.
pub fn explain(error: VerifyError, map: &SourceMap) -> Box<ParseError> {
    match error {
        VerifyError::Invalid { at, message } => ParseError::new(map.insts[at], message),
        VerifyError::NotDominated { at, .. } => {
            ParseError::new(map.insts[at], "an operand is not defined on every path to its use")
        }
    }
}

/// The message about something that no LLVM writes.
#[cold]
fn damaged(what: &str) -> String {
    format!("the bitcode is damaged: {what}")
}

/// The message about a number that may have been given a meaning since.
#[cold]
fn unknown(what: &str, code: u64) -> String {
    format!("unknown {what} {code}: the bitcode is damaged, or from an LLVM newer than 22")
}

#[cold]
fn too_old() -> String {
    "bitcode from before LLVM 3.8 is not supported".into()
}
