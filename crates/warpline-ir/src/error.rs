//! What a reader says of input that it refuses.

use crate::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub message: String,
    pub span: Span,
}

/// Boxed, so that a parser's results stay small.
pub type Result<T> = std::result::Result<T, Box<ParseError>>;

impl ParseError {
    #[cold]
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Box<ParseError> {
        Box::new(ParseError { message: message.into(), span })
    }
}
