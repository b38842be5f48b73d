//! Dependency files, in the part of Make's syntax that Ninja and CMake read too.

use anyhow::bail;
use camino::{Utf8Path, Utf8PathBuf};

/// Each of `found` also gets an empty rule, so that Make goes on when that file is gone.
pub fn write(
    target: &Utf8Path,
    given: &[Utf8PathBuf],
    found: &[Utf8PathBuf],
) -> anyhow::Result<String> {
    let mut text = format!("{}:", escape(target)?);
    for path in given.iter().chain(found) {
        text += &format!(" \\\n  {}", escape(path)?);
    }
    text.push('\n');
    for path in found {
        text += &format!("{}:\n", escape(path)?);
    }
    Ok(text)
}

/// The prerequisites of all rules.
pub fn read(text: &str) -> Vec<Utf8PathBuf> {
    let joined = text.replace("\\\r\n", " ").replace("\\\n", " ");
    // A colon within a word belongs to the path, as in `C:\include`.
    let lists = joined.lines().filter_map(|rule| Some(rule.split_once(": ")?.1));
    lists.flat_map(words).collect()
}

fn escape(path: &Utf8Path) -> anyhow::Result<String> {
    if let Some(syntax) = unescapable(path.as_str()) {
        bail!("a depfile cannot name {path:?}, since Make would misread its {syntax:?}");
    }
    let mut escaped = String::new();
    let mut backslashes = 0;
    for character in path.as_str().chars() {
        match character {
            // Only here would the path's own backslashes be taken for an escape.
            ' ' => escaped += &"\\".repeat(backslashes + 1),
            '#' | ':' => escaped.push('\\'),
            '$' => escaped.push('$'),
            _ => {}
        }
        escaped.push(character);
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    Ok(escaped)
}

/// The part of a name that is syntax to Make, and has no escape that Ninja reads too.
fn unescapable(name: &str) -> Option<&'static str> {
    // Recipes, order-only prerequisites, assignments, patterns, wildcards and escapes.
    const ANYWHERE: [&str; 12] =
        ["\n", "\r", "\t", ";", "|", "=", "%", "*", "?", "[", "\\#", "\\:"];
    // Continued lines, members of archives and grouped targets.
    const AT_END: [&str; 3] = ["\\", ")", "&"];
    let inside = ANYWHERE.into_iter().find(|syntax| name.contains(syntax));
    let at_end = AT_END.into_iter().find(|syntax| name.ends_with(syntax));
    let home = name.trim_start_matches("./").starts_with('~').then_some("~");
    inside.or(at_end).or(home)
}

fn words(list: &str) -> Vec<Utf8PathBuf> {
    let mut words = Vec::new();
    let mut word = String::new();
    for character in list.replace("$$", "$").chars().chain([' ']) {
        let backslashes = word.len() - word.trim_end_matches('\\').len();
        match character {
            ' ' | '\t' if backslashes.is_multiple_of(2) => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word).into()));
                continue;
            }
            ' ' | '\t' => word.truncate(word.len() - backslashes.div_ceil(2)),
            '#' | ':' if backslashes > 0 => _ = word.pop(),
            _ => {}
        }
        word.push(character);
    }
    words
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    #[test]
    fn odd_names_are_escaped_and_read_back() {
        let paths = ["my kérnel.cu", "a#b$c.h", "x:y.h", r"back\ slash\n.h"].map(Utf8PathBuf::from);
        let text = write("out dir/k.ptx".into(), &paths[..1], &paths[1..]).unwrap();
        expect![[r#"
            out\ dir/k.ptx: \
              my\ kérnel.cu \
              a\#b$$c.h \
              x\:y.h \
              back\\\ slash\n.h
            a\#b$$c.h:
            x\:y.h:
            back\\\ slash\n.h:
        "#]]
        .assert_eq(&text);
        assert_eq!(read(&text), paths);
    }

    #[test]
    fn a_name_that_make_would_misread_is_refused() {
        for name in ["a\n\trm -r .", "a;rm -r .", "a=b.h", "50%.h", "a[1].h", "lib(a)", "~/a.h"] {
            assert!(write("k.ptx".into(), &[name.into()], &[]).is_err(), "{name}");
            assert!(write(name.into(), &[], &[]).is_err(), "{name}");
        }
    }

    #[test]
    fn windows_paths_and_line_ends_are_read() {
        assert_eq!(read("C:\\k.ll: C:\\k.cu \\\r\n  C:\\k.h\r\n"), ["C:\\k.cu", "C:\\k.h"]);
    }
}
