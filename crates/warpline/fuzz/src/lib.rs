//! What the fuzz targets share: the check of a reader's answer, and a mutator for text.

mod words;

use warpline_ir::print;
use warpline_ir::text::{self, ParsedModule};
pub use words::mutate;

/// An error lies within its input, and a module prints as text that can be read again.
pub fn check_reading(input: &[u8], read: text::Result<ParsedModule>) {
    match read {
        Err(error) => assert!(input.get(error.span.range()).is_some(), "{error:?}"),
        Ok(ParsedModule { module, functions }) => {
            check_listing(&print::module(&module, functions.iter().map(|(f, names)| (f, names))));
        }
    }
}

pub fn check_listing(listing: &str) {
    // What is printed can be larger than what was read, since types lose their names.
    if let Err(error) = text::read_module(listing.as_bytes())
        && !error.message.contains("limit")
    {
        panic!("{}, at `{}` in\n{listing}", error.message, &listing[error.span.range()]);
    }
}
