//! Tells a save that changes only comments, for which clang need not run.
//!
//! Each token must keep its line and column, since a macro or a line table may record them.

use warpline_cache::Key;

use super::lexer::{Lexer, has, is_break};

/// Equal for sources that differ only in comments. `None` if it takes more of a lexer to be sure.
pub(super) fn digest_of_code(source: &[u8]) -> Option<Key> {
    // Trigraphs, the digraph of `#`, and a comment whose opening is split over two lines.
    if ["??", "%:", "/\\"].iter().any(|odd| has(source, odd)) {
        return None;
    }
    let mut lexer = Lexer { source, at: 0 };
    let mut code = Vec::with_capacity(source.len());
    let mut is_in_directive = false;
    let mut is_in_word = false;
    while lexer.at < source.len() {
        let start = lexer.at;
        let byte = lexer.peek()?;
        code.extend(&source[start..lexer.at]);
        let start = lexer.at;
        if lexer.skip_comment()? {
            let comment = &source[start..lexer.at];
            // A header's name may look like a comment.
            if is_in_directive || draws_warning(comment) {
                code.extend(comment);
            } else {
                blank(comment, &mut code);
            }
            is_in_word = false;
            continue;
        }
        lexer.advance();
        match byte {
            // A raw string, or a separator of digits.
            b'"' | b'\'' if is_in_word => return None,
            b'"' | b'\'' => lexer.skip_literal(byte),
            b'\\' => return None,
            b'#' => is_in_directive = true,
            // The file may embed itself.
            _ if is_in_directive && source[start..].starts_with(b"embed") => return None,
            _ if is_break(byte) => {
                trim_blanks(&mut code);
                is_in_directive = false;
            }
            _ => {}
        }
        is_in_word = byte.is_ascii_alphanumeric();
        code.extend(&source[start..lexer.at]);
    }
    Some(Key::of(&code.trim_ascii_end()))
}

fn draws_warning(comment: &[u8]) -> bool {
    has(&comment[1..], "/*") || has(comment, "\\") || str::from_utf8(comment).is_err()
}

/// A comment's line breaks end no logical line, so they are written as joined lines are.
fn blank(comment: &[u8], code: &mut Vec<u8>) {
    for &byte in comment {
        if is_break(byte) {
            trim_blanks(code);
            code.extend([b' ', b'\\', byte]);
        } else {
            code.push(b' ');
        }
    }
}

fn trim_blanks(code: &mut Vec<u8>) {
    while code.pop_if(|byte| matches!(byte, b' ' | b'\t')).is_some() {}
}

#[cfg(test)]
mod tests {
    fn are_alike(old: &str, new: &str) -> bool {
        let [old, new] = [old, new].map(|it| super::digest_of_code(it.as_bytes()));
        old.is_some() && old == new
    }

    #[test]
    fn comments_may_change_where_no_token_moves() {
        for (old, new) in [
            ("int a;\nint b;", "int a; // it's \"new\nint b;\n\n/* last */"),
            ("// one\r\nint a;", "// another\r\nint a;"),
            ("/* a\n * b\n */ int a;", "/* longer\n *\n */ int a;"),
            ("f(/*a*/ 1);", "f(/*b*/ 1);"),
            ("#define A \\\n 1\nint a; // x", "#define A \\\n 1\nint a; // y"),
        ] {
            assert!(are_alike(old, new), "{old:?}");
        }
    }

    #[test]
    fn what_only_looks_like_such_a_change_is_none() {
        for (old, new) in [
            ("int a = __LINE__;", "// moved\nint a = __LINE__;"),
            ("f(/*a*/ 1);", "f(/*ab*/ 1);"),
            ("int a;", "// int a;"),
            ("f(\"// a\");", "f(\"// b\");"),
            ("f('\"', \"// a\");", "f('\"', \"// b\");"),
            ("f(1'0, \"'// a\");", "f(1'0, \"'// b\");"),
            ("f(R\"(\n// a\n)\");", "f(R\"(\n// b\n)\");"),
            ("#include <x//a>", "#include <x//b>"),
            ("#define A /*\n*/ 1", "#define A\n   1"),
            ("a /*\n*/ #b", "a\n   #b"),
            ("// a\nint a;", "// a \\\nint a;"),
            ("// a\nint a;", "// a ??/\nint a;"),
            ("/\\\n* // */ int a;", "/\\\n* // */ int b;"),
            ("a\\\nb", "a\\ // c\nb"),
            ("#embed __FILE__\n// a", "#embed __FILE__\n// b"),
            ("/* a  b */", "/* a/*b */"),
        ] {
            assert!(!are_alike(old, new), "{old:?}");
        }
    }
}
