//! Text and bitcode behind one front. Both come apart into an outline and a run of bytes for each
//! function, which is read when it is needed.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use warpline_ir::text::{self, OutlineDiff};
use warpline_ir::{Function, LocalNames, Module, Name, SourceMap, Span, VerifyError, bitcode};

/// What is wrong with a piece of a source, and where within that piece.
#[derive(Clone, PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct SourceError {
    pub(crate) message: String,
    pub(crate) span: Span,
}

pub(crate) type SourceResult<T> = Result<T, SourceError>;

impl From<Box<warpline_ir::ParseError>> for SourceError {
    fn from(error: Box<warpline_ir::ParseError>) -> SourceError {
        SourceError { message: error.message, span: error.span }
    }
}

/// One version of all that a source has outside its function bodies.
pub(crate) struct Outline {
    format: Format,
    /// How other versions differ from this one. Each function asks, so it is worked out once.
    differences: Mutex<Vec<(Weak<Outline>, Arc<Difference>)>>,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each source")]
pub(super) enum Format {
    Text(text::Outline),
    Bitcode(Arc<bitcode::Outline>),
}

enum Difference {
    None,
    Partial(OutlineDiff),
    /// Bitcode refers to everything by its position, so a change may affect any function.
    Total,
}

/// A function's bytes with the outline that gives them their meaning.
///
/// Two are equal if they read the same: the bytes are equal, and the outlines agree on all that
/// those mention. Only a new version is ever compared, so a first build pays nothing for this.
pub(super) struct ItemSource {
    pub(super) outline: Arc<Outline>,
    pub(super) bytes: text::Bytes,
}

impl Outline {
    pub(super) fn new(format: Format) -> Arc<Outline> {
        Arc::new(Outline { format, differences: Mutex::default() })
    }

    pub(crate) fn module(&self) -> &Module {
        match &self.format {
            Format::Text(outline) => &outline.module,
            Format::Bitcode(outline) => &outline.module,
        }
    }

    fn difference(&self, other: &Arc<Outline>) -> Arc<Difference> {
        let mut known = self.differences.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, found)) = known.iter().find(|(key, _)| key.as_ptr() == Arc::as_ptr(other)) {
            return found.clone();
        }
        let difference = Arc::new(match (&other.format, &self.format) {
            (Format::Text(old), Format::Text(new)) => {
                Difference::Partial(OutlineDiff::new(old, new))
            }
            (Format::Bitcode(old), Format::Bitcode(new)) if old == new => Difference::None,
            _ => Difference::Total,
        });
        known.retain(|(key, _)| key.strong_count() > 0);
        known.push((Arc::downgrade(other), difference.clone()));
        difference
    }
}

impl ItemSource {
    pub(super) fn read(&self, name: &Name) -> SourceResult<(Function, SourceMap)> {
        Ok(match &self.outline.format {
            Format::Text(outline) => text::read_function(&self.bytes, outline)?,
            Format::Bitcode(outline) => bitcode::read_function(&self.bytes, name, outline)?,
        })
    }

    pub(super) fn explain(&self, error: VerifyError, map: &SourceMap) -> SourceError {
        match self.outline.format {
            Format::Text(_) => text::explain(error, &self.bytes, map).into(),
            Format::Bitcode(_) => bitcode::explain(error, map).into(),
        }
    }

    pub(super) fn local_names(&self, name: &Name, map: &SourceMap) -> SourceResult<LocalNames> {
        Ok(match &self.outline.format {
            Format::Text(_) => text::local_names(&self.bytes, map),
            Format::Bitcode(outline) => bitcode::local_names(&self.bytes, name, outline)?,
        })
    }
}

impl PartialEq for ItemSource {
    fn eq(&self, other: &ItemSource) -> bool {
        if self.bytes != other.bytes {
            return false;
        }
        Arc::ptr_eq(&self.outline, &other.outline)
            || match &*other.outline.difference(&self.outline) {
                Difference::None => true,
                Difference::Partial(diff) => !diff.affects(&self.bytes),
                Difference::Total => false,
            }
    }
}
