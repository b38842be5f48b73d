//! The directives that a source file begins with, which can be parsed apart from the rest.
//!
//!     // Adds two vectors.
//!     #define NDEBUG                 the preamble runs to the last `#include`,
//!     #include <cub/cub.cuh>         or to the end of the `#if` that holds it
//!     #define TILE 32                so this can be edited without parsing CUB again
//!
//! Stopping early is always right, so whatever is unusual ends the preamble.

use std::ops::Range;

use memchr::memmem;

use super::lexer::{Lexer, is_break};

pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Directives {
    /// One after another, without what stood between them, so that other files may have the same.
    pub(super) text: Vec<u8>,
    /// For each line of `text`, its line in the source.
    pub(super) source_lines: Vec<usize>,
    /// The source with blanks in their place.
    pub(super) rest: Vec<u8>,
}

/// How far a preamble may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    AllHeaders,
    /// Up to the first that is not named in angle brackets.
    Libraries,
}

impl Directives {
    pub(super) fn split(source: &[u8], extent: Extent) -> Directives {
        let mut split =
            Directives { text: Vec::new(), source_lines: Vec::new(), rest: source.to_vec() };
        let mut line = 1;
        let mut counted = 0;
        for range in leading(source, extent) {
            line += line_breaks(&source[counted..range.start]);
            counted = range.start;
            let directive = &source[range.clone()];
            split.source_lines.extend(line..=line + line_breaks(directive));
            split.text.extend([directive, b"\n"].concat());
            split.rest[range].iter_mut().filter(|it| !is_break(**it)).for_each(|it| *it = b' ');
        }
        split
    }
}

fn leading(source: &[u8], extent: Extent) -> Vec<Range<usize>> {
    let start = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut lexer = Lexer { source, at: start };
    let mut directives = Vec::new();
    let mut kept = 0;
    let mut depth = 0u32;
    let mut has_include = false;
    while let Some(range) = lexer.directive() {
        let directive = &source[range.clone()];
        let has = |word: &str| memmem::find(directive, word.as_bytes()).is_some();
        match name(directive) {
            // A raw string may span lines.
            _ if has("R\"") => break,
            b"define" | b"undef" | b"error" => {}
            _ if has("__FILE") || has("__LINE__") => break,
            b"include" if extent == Extent::Libraries && looks_beside_source(directive) => break,
            b"include" => has_include = true,
            b"if" | b"ifdef" | b"ifndef" => depth += 1,
            b"elif" | b"else" if depth > 0 => {}
            b"endif" if depth > 0 => depth -= 1,
            _ => break,
        }
        directives.push(range);
        if depth == 0 && std::mem::take(&mut has_include) {
            kept = directives.len();
        }
    }
    directives.truncate(kept);
    directives
}

/// Whether a directive may name a header in quotes.
pub(super) fn looks_beside_source(directive: &[u8]) -> bool {
    let has = |word: &[u8]| memmem::find(directive, word).is_some();
    has(b"\"") || has(b"include") && !has(b"<")
}

fn name(directive: &[u8]) -> &[u8] {
    let after_sign = directive[1..].trim_ascii_start();
    after_sign.split(|it| !it.is_ascii_alphanumeric() && *it != b'_').next().unwrap_or_default()
}

fn line_breaks(text: &[u8]) -> usize {
    text.iter().filter(|&&it| is_break(it)).count() - memmem::find_iter(text, b"\r\n").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn preamble(source: &str) -> String {
        String::from_utf8(Directives::split(source.as_bytes(), Extent::AllHeaders).text).unwrap()
    }

    #[test]
    fn it_ends_with_the_last_include() {
        let source = "// a\n#define A 1\n/* b\n*/ #include <x>\n#define B 2\nint i;\n#include <y>";
        let split = Directives::split(source.as_bytes(), Extent::AllHeaders);
        assert_eq!(split.text, b"#define A 1\n#include <x>\n");
        assert_eq!(split.source_lines, [2, 4]);
        let rest = "// a\n           \n/* b\n*/             \n#define B 2\nint i;\n#include <y>";
        assert_eq!(split.rest, rest.as_bytes());
    }

    #[test]
    fn a_conditional_is_taken_whole_or_not_at_all() {
        let whole = "#if A\n#include <x>\n#else\n#error it's missing\n#endif\n";
        assert_eq!(preamble(&format!("{whole}#if B\n#endif\nint i;")), whole);
        assert_eq!(preamble("#include <w>\n#if A\n#include <x>\nint i;\n#endif"), "#include <w>\n");
    }

    #[test]
    fn lines_are_joined_as_the_preprocessor_joins_them() {
        assert_eq!(preamble("// hidden \\ \r\n#include <x>\nint i;"), "");
        assert_eq!(preamble("#define A /*\n#include <x>\n*/\nint i;"), "");
        assert_eq!(preamble("#define A \\\n#include <x>\nint i;"), "");
        assert_eq!(preamble("#define A R\"(\n#include <x>\n)\""), "");
        assert_eq!(preamble("#define A \"/*\"\n#include <x>"), "#define A \"/*\"\n#include <x>\n");
    }

    #[test]
    fn a_file_from_windows_has_the_same_preamble() {
        let split = Directives::split(
            "\u{feff}\r\n#include <x>\r\n#include <y>\r\n".as_bytes(),
            Extent::AllHeaders,
        );
        assert_eq!(split.text, b"#include <x>\n#include <y>\n");
        assert_eq!(split.source_lines, [2, 3]);
    }

    #[test]
    fn what_depends_on_its_place_stays_there() {
        for directive in ["#pragma pack(1)", "#line 7", "#include __FILE__", "#endif"] {
            let source = format!("#include <w>\n{directive}\n#include <x>\n");
            assert_eq!(preamble(&source), "#include <w>\n");
        }
    }
}
