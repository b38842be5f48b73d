//! Comments in a function's body that say what a command must make of that function.
//!
//! | directive | holds if |
//! | --- | --- |
//! | `; check: PATTERN` | a line after the last match has the pattern |
//! | `; next: PATTERN` | the line right after the last match has it |
//! | `; not: PATTERN` | no line between the matches around it has it |
//! | `; unchanged` | the function is as it is without the command's passes and flags |
//!
//! A pattern is a run of whole tokens, so `i32 1` is not found in `i32 16`. `$name` stands for any one
//! token, and then for the same one throughout the function.

use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum Directive<'a> {
    Check(&'a str),
    Next(&'a str),
    Not(&'a str),
    Unchanged,
}

/// From its `define` to the line before its closing brace.
struct Function<'a> {
    name: &'a str,
    lines: Vec<&'a str>,
}

type Variables<'a> = HashMap<&'a str, &'a str>;

pub(crate) fn are_in(source: &str) -> bool {
    count(source.lines()) > 0
}

/// Checks each function of `source`, which is `before` without the command and `after` with it.
///
/// With `must_differ`, patterns that hold of `before` too are an error, for they would not notice if
/// the pass did nothing.
pub(crate) fn check(
    source: &str,
    before: &str,
    after: &str,
    must_differ: bool,
) -> Result<(), String> {
    let [cases, before, after] = [source, before, after].map(functions);
    if count(source.lines()) != count(cases.iter().flat_map(|case| case.lines.iter().copied())) {
        return Err("a directive stands outside any function".into());
    }
    let mut report = String::new();
    for case in &cases {
        let [before, after] = [&before, &after].map(|module| {
            module.iter().find(|it| it.name == case.name).map_or(&[][..], |it| &it.lines)
        });
        if let Err(cause) = check_case(case, before, after, must_differ) {
            report += &format!("@{}: {cause}\n{}\n\n", case.name, after.join("\n"));
        }
    }
    if report.is_empty() { Ok(()) } else { Err(report) }
}

fn check_case(
    case: &Function,
    before: &[&str],
    after: &[&str],
    must_differ: bool,
) -> Result<(), String> {
    // Any other comment might be a misspelt directive.
    let comments = case.lines.iter().map(|line| line.trim()).filter(|line| line.starts_with(';'));
    let directives = comments.map(|it| parse(it).ok_or_else(|| format!("`{it}` is no directive")));
    match &directives.collect::<Result<Vec<_>, _>>()?[..] {
        [] => Err("it has no directive".into()),
        _ if after.is_empty() => Err("it is not in the output".into()),
        [Directive::Unchanged] if before == after => Ok(()),
        [Directive::Unchanged] => Err("it has changed".into()),
        patterns if must_differ && match_patterns(patterns, before).is_ok() => {
            Err("its directives hold without the pass".into())
        }
        patterns => match_patterns(patterns, after),
    }
}

fn match_patterns<'a>(directives: &[Directive<'a>], mut lines: &[&'a str]) -> Result<(), String> {
    let mut variables = Variables::new();
    let mut forbidden = Vec::new();
    for &directive in directives {
        let (pattern, reach) = match directive {
            Directive::Check(pattern) => (pattern, lines.len()),
            Directive::Next(pattern) => (pattern, 1),
            Directive::Not(pattern) => {
                forbidden.push(pattern);
                continue;
            }
            Directive::Unchanged => return Err("`unchanged` must stand alone".into()),
        };
        let mut candidates = lines.iter().take(reach).enumerate();
        let found = candidates.find_map(|(at, line)| Some((at, find(pattern, line, &variables)?)));
        let (at, bound) = found.ok_or_else(|| format!("`{pattern}` is not where it should be"))?;
        variables = bound;
        forbid(&std::mem::take(&mut forbidden), &lines[..at], &variables)?;
        lines = &lines[at + 1..];
    }
    forbid(&forbidden, lines, &variables)
}

fn forbid(patterns: &[&str], lines: &[&str], variables: &Variables) -> Result<(), String> {
    let occurs = |pattern: &&&str| lines.iter().any(|it| find(pattern, it, variables).is_some());
    patterns.iter().find(occurs).map_or(Ok(()), |it| Err(format!("`{it}` should not be there")))
}

/// The variables with those that the match binds, if `line` has the pattern.
fn find<'a>(pattern: &'a str, line: &'a str, known: &Variables<'a>) -> Option<Variables<'a>> {
    let pattern = tokens(pattern);
    tokens(line).windows(pattern.len()).find_map(|window| {
        let mut variables = known.clone();
        let matches = pattern.iter().zip(window).all(|(&wanted, &token)| {
            let is_variable = wanted.starts_with('$');
            token == if is_variable { *variables.entry(wanted).or_insert(token) } else { wanted }
        });
        matches.then_some(variables)
    })
}

fn tokens(line: &str) -> Vec<&str> {
    const PUNCTUATION: &[char] = &[',', ':', '(', ')', '[', ']', '<', '>', '{', '}'];
    let pieces = line.split_whitespace().flat_map(|word| word.split_inclusive(PUNCTUATION));
    let halves = pieces.flat_map(|piece| {
        let word = piece.trim_end_matches(PUNCTUATION);
        [word, &piece[word.len()..]]
    });
    halves.filter(|token| !token.is_empty()).collect()
}

fn parse(line: &str) -> Option<Directive<'_>> {
    let comment = line.trim().strip_prefix("; ")?;
    match comment.split_once(": ") {
        Some(("check", pattern)) => Some(Directive::Check(pattern)),
        Some(("next", pattern)) => Some(Directive::Next(pattern)),
        Some(("not", pattern)) => Some(Directive::Not(pattern)),
        _ => (comment == "unchanged").then_some(Directive::Unchanged),
    }
}

fn count<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    lines.filter_map(parse).count()
}

fn functions(module: &str) -> Vec<Function<'_>> {
    let mut lines = module.lines();
    let mut functions = Vec::new();
    while let Some(header) = lines.find(|line| line.starts_with("define ")) {
        let name = header.split('@').nth(1).and_then(|rest| rest.split('(').next());
        let body = lines.by_ref().take_while(|&line| line != "}");
        let lines = std::iter::once(header).chain(body).collect();
        functions.push(Function { name: name.expect("a function has a name"), lines });
    }
    functions
}

/// Each way for a case to be wrong is noticed.
pub(crate) fn test() {
    let module = |body: &str| format!("define i32 @f() {{\n{body}\n}}\n");
    let before = module("%a = mul i32 %x, 2\nret i32 %a");
    let after = module("%b = shl i32 %x, 16\n%c = or i32 %b, %x\nret i32 %c") + "\nfence";
    let verdict = |source: &str| check(source, &before, &after, true);
    let right = "; not: or\n; check: $v = shl\n; next: or i32 $v,\n; not: mul";
    assert_eq!(verdict(&module(right)), Ok(()));
    assert_eq!(check(&module("; unchanged"), &before, &before, true), Ok(()));
    for (directives, cause) in [
        ("", "it has no directive"),
        ("; check: shl\n; chek: or", "is no directive"),
        ("; check: shl i32 %x, 1", "is not where it should be"),
        ("; check: or\n; check: shl", "is not where it should be"),
        ("; check: shl\n; next: ret", "is not where it should be"),
        ("; check: $v = shl\n; check: ret i32 $v", "is not where it should be"),
        ("; check: fence", "is not where it should be"),
        ("; check: shl\n; not: or\n; check: ret", "should not be there"),
        ("; check: shl\n; not: ret", "should not be there"),
        ("; check: ret", "hold without the pass"),
        ("; unchanged", "it has changed"),
        ("; unchanged\n; check: shl", "must stand alone"),
        ("; check: shl\n}\n; check: or", "outside any function"),
        ("; check: shl\n}\ndefine void @g() {\n; not: mul", "not in the output"),
    ] {
        let report = verdict(&module(directives)).expect_err(directives);
        assert!(report.contains(cause), "{directives}\n{report}");
    }
}
