//! Goes back to the text for what only messages and listings need: names and positions.

use rustc_hash::FxHashMap;

use super::ParseError;
use super::lexer::{Kind, token_at, tokens};
use crate::{LocalNames, Name, SourceMap, Span, VerifyError};

/// What the definition `text` calls its values and blocks.
pub fn local_names(text: &[u8], map: &SourceMap) -> LocalNames {
    let name = |span: &Span| -> Option<Name> {
        let token = token_at(&text[..span.end as usize], span.start as usize);
        let is_named =
            matches!(token.kind, Kind::Local | Kind::Label) && token.number(text).is_none();
        is_named.then(|| token.contents(text)[..].into())
    };
    LocalNames {
        values: map.insts.values().iter().map(name).collect(),
        labels: map.labels.iter().map(name).collect(),
    }
}

/// Says what is wrong with the function defined in `text`, in the source's own terms.
pub fn explain(error: VerifyError, text: &[u8], map: &SourceMap) -> Box<ParseError> {
    match error {
        VerifyError::Invalid { at, message } => ParseError::new(map.insts[at], message),
        VerifyError::NotDominated { at, used } => {
            let token = token_at(text, map.insts[used].start as usize);
            let value = match token.kind {
                Kind::Local => format!("`{}`", String::from_utf8_lossy(&text[token.span.range()])),
                _ => "an operand".to_owned(),
            };
            ParseError::new(
                map.insts[at],
                format!("{value} is not defined on every path to this use"),
            )
        }
    }
}

/// Where an outline defines or declares each global.
pub fn find_globals(outline: &[u8]) -> FxHashMap<Name, Span> {
    let mut in_header = false;
    let found = tokens(outline, 0).filter(|token| {
        in_header |= matches!(&outline[token.span.range()], b"define" | b"declare");
        token.kind == Kind::Global
            && (std::mem::take(&mut in_header)
                || token_at(outline, token.span.end as usize).kind == Kind::Punct(b'='))
    });
    found.map(|token| (token.contents(outline)[..].into(), token.span)).collect()
}

/// Where an outline gives its target's `triple` or `datalayout`.
pub fn find_target(outline: &[u8], property: &str) -> Option<Span> {
    let mut rest =
        tokens(outline, 0).skip_while(|token| &outline[token.span.range()] != property.as_bytes());
    rest.nth(2).map(|token| token.span)
}
