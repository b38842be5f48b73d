//! What a reader says of input that it refuses.

use crate::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub span: Span,
}

/// Boxed, so that a parser's results stay small.
pub type Result<T> = std::result::Result<T, Box<Error>>;

impl Error {
    #[cold]
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Box<Error> {
        Box::new(Error { message: message.into(), span })
    }
}
