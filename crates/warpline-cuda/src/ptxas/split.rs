//! Cuts a module into parts whose cubins can be [merged](crate::cubin) again.
//!
//! In a whole program, ptxas gives each kernel its own copy of the functions that it calls. So a
//! kernel's code depends on the rest only through the layout of the variables, and a part that
//! uses any declares them all. The addresses of the driver's functions, such as `vprintf`, share
//! a table with those of the variables, in an order that depends on the kernels. So if there are
//! any, all kernels that use the table stay together.
//!
//! This reads the text, not the compiler's IR, to see the names in inline assembly too.

use std::collections::BTreeMap;
use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashMap;

/// Starting ptxas takes as long as assembling a small kernel, so beyond this many they share a run.
const MAX_PARTS: u32 = 32;
/// From this GPU on, a cubin holds each kernel a second time, in a form that is not documented.
const FIRST_OPAQUE_SM: u32 = 100;
/// The beginnings of the arguments that do not make ptxas look across kernels, without their dashes.
const LOCAL_ARGUMENTS: [&str; 17] = [
    "O",
    "opt-level",
    "v",
    "w",
    "disable-warnings",
    "W",
    "maxrregcount",
    "fmad",
    "dlcm",
    "dscm",
    "def-load-cache",
    "def-store-cache",
    "allow-expensive-optimizations",
    "register-usage-level",
    "regUsageLevel",
    "suppress-",
    "m64",
];

pub(super) struct Part {
    pub(super) text: String,
    /// Where its statements stand in the module.
    ranges: Vec<Range<usize>>,
}

/// A statement outside any function, with the blanks and comments before it.
struct Statement<'a> {
    range: Range<usize>,
    kind: Kind,
    name: &'a str,
    /// The other names in it, each with whether it is in a `call`.
    mentions: Vec<(&'a str, bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `.version` and its like.
    Header,
    Kernel,
    /// A definition, or a declaration of one.
    Function,
    ExternalFunction,
    Variable,
    SharedVariable,
}

/// `None` if the module must be assembled whole, or has only one part.
pub(super) fn split(ptx: &str, arguments: &[String]) -> Option<Vec<Part>> {
    if !allow_splitting(arguments) {
        return None;
    }
    let statements = statements(ptx)?;
    let uses = uses(&statements)?;
    let of_kind = |kind| statements.iter().enumerate().filter(move |(_, it)| it.kind == kind);
    let has = |members: &[usize], kind| members.iter().any(|&it| statements[it].kind == kind);
    let uses_variables =
        |members: &[usize]| has(members, Kind::Variable) || has(members, Kind::ExternalFunction);

    let calls_out = of_kind(Kind::ExternalFunction).next().is_some();
    let shares_runs = of_kind(Kind::Kernel).count() > MAX_PARTS as usize;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, kernel) in of_kind(Kind::Kernel) {
        let reached = reachable(index, &uses);
        // By its name, so that a new kernel moves no other.
        let group = if shares_runs { bucket(kernel.name) } else { index };
        let group = (!calls_out || !uses_variables(&reached)).then_some(group);
        groups.entry(group).or_default().extend(reached);
    }
    let is_unclaimed = !groups.values().any(|members| uses_variables(members));
    let to_part = |(position, mut members): (usize, Vec<usize>)| {
        // The host may read a variable that no kernel does.
        if uses_variables(&members) || is_unclaimed && position == 0 {
            members.extend(of_kind(Kind::Variable).map(|(index, _)| index));
        }
        members.extend(of_kind(Kind::Header).map(|(index, _)| index));
        members.sort_unstable();
        members.dedup();
        let ranges: Vec<_> = members.iter().map(|&it| statements[it].range.clone()).collect();
        Part { text: ranges.iter().map(|it| &ptx[it.clone()]).chain(["\n"]).collect(), ranges }
    };
    (groups.len() > 1).then(|| groups.into_values().enumerate().map(to_part).collect())
}

impl Part {
    /// The line of `module` that is this part's `line`.
    pub(super) fn line_in(&self, module: &str, line: usize) -> usize {
        let breaks = |range: &Range<usize>| {
            let start = range.start;
            module[range.clone()].match_indices('\n').map(move |(at, _)| start + at)
        };
        let start = self.ranges.iter().flat_map(breaks).nth(line.saturating_sub(2));
        start.map_or(line, |at| module[..=at].matches('\n').count() + 1)
    }
}

fn allow_splitting(arguments: &[String]) -> bool {
    arguments.iter().all(|argument| match argument.strip_prefix("-arch=sm_") {
        Some(sm) => {
            sm.trim_end_matches(['a', 'f']).parse().is_ok_and(|sm: u32| sm < FIRST_OPAQUE_SM)
        }
        None => {
            let flag = argument.trim_start_matches('-');
            flag == argument || LOCAL_ARGUMENTS.iter().any(|it| flag.starts_with(it))
        }
    })
}

fn bucket(name: &str) -> usize {
    let digest = blake3::hash(name.as_bytes());
    (u32::from(digest.as_bytes()[0]) % MAX_PARTS) as usize
}

/// For each statement, those that it needs. `None` if a function's address is taken, since any
/// kernel may then come to call it.
fn uses(statements: &[Statement<'_>]) -> Option<Vec<Vec<usize>>> {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for (index, statement) in statements.iter().enumerate() {
        by_name.entry(statement.name).or_default().push(index);
    }
    let uses_of = |statement: &Statement<'_>| {
        let mut used = Vec::new();
        for (name, is_in_call) in &statement.mentions {
            for &index in by_name.get(name).into_iter().flatten() {
                match statements[index].kind {
                    Kind::Variable | Kind::SharedVariable => used.push(index),
                    Kind::Function | Kind::ExternalFunction if *is_in_call => used.push(index),
                    _ => return None,
                }
            }
        }
        Some(used)
    };
    statements.iter().map(uses_of).collect()
}

fn reachable(kernel: usize, uses: &[Vec<usize>]) -> Vec<usize> {
    let mut reached = rustc_hash::FxHashSet::from_iter([kernel]);
    let mut worklist = vec![kernel];
    while let Some(index) = worklist.pop() {
        worklist.extend(uses[index].iter().filter(|&&it| reached.insert(it)));
    }
    reached.into_iter().collect()
}

/// `None` if there is one of another kind, such as line information or an alias.
fn statements(ptx: &str) -> Option<Vec<Statement<'_>>> {
    let mut lexer = Lexer { ptx, at: 0 };
    let mut statements = Vec::new();
    loop {
        let start = lexer.at;
        let Some(first) = lexer.next() else { return Some(statements) };
        let (kind, name, mentions) = match first {
            ".version" | ".target" | ".address_size" => {
                lexer.at += ptx[lexer.at..].find('\n')?;
                (Kind::Header, "", Vec::new())
            }
            _ => {
                let (kind, name) = lexer.head(first)?;
                (kind, name, lexer.tail(kind)?)
            }
        };
        statements.push(Statement { range: start..lexer.at, kind, name, mentions });
    }
}

struct Lexer<'a> {
    ptx: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    /// Reads a statement as far as its name.
    fn head(&mut self, first: &'a str) -> Option<(Kind, &'a str)> {
        let mut kind = None;
        let mut token = first;
        while !is_name(token) {
            match token {
                ".entry" => kind = Some(Kind::Kernel),
                ".func" if first == ".extern" => kind = Some(Kind::ExternalFunction),
                ".func" => kind = Some(Kind::Function),
                ".shared" => kind = Some(Kind::SharedVariable),
                ".global" | ".const" if first != ".extern" => kind = Some(Kind::Variable),
                "(" => while self.next()? != ")" {},
                ".visible" | ".weak" | ".extern" => {}
                ".texref" | ".surfref" | ".samplerref" => return None,
                _ => _ = kind?,
            }
            token = self.next()?;
        }
        Some((kind?, token))
    }

    /// Reads the rest of a statement, and gives its mentions.
    fn tail(&mut self, kind: Kind) -> Option<Vec<(&'a str, bool)>> {
        let has_body = matches!(kind, Kind::Kernel | Kind::Function);
        let mut mentions = Vec::new();
        let mut depth = 0u32;
        let mut is_in_call = false;
        loop {
            match self.next()? {
                "{" => depth += 1,
                "}" if depth == 1 && has_body => return Some(mentions),
                "}" => depth = depth.checked_sub(1)?,
                // A kernel that is only declared is one whose address is taken.
                ";" if depth == 0 => return (kind != Kind::Kernel).then_some(mentions),
                ";" => is_in_call = false,
                // A second variable in one statement.
                "," if depth == 0 && matches!(kind, Kind::Variable | Kind::SharedVariable) => {
                    return None;
                }
                ".callprototype" | ".calltargets" => return None,
                "call" | "call.uni" => is_in_call = true,
                token if is_name(token) => mentions.push((token, is_in_call)),
                _ => {}
            }
        }
    }

    /// A word, a string, or one other character.
    fn next(&mut self) -> Option<&'a str> {
        let is_in_word = |it: &u8| it.is_ascii_alphanumeric() || b"_$%.".contains(it);
        loop {
            let rest = self.ptx.as_bytes()[self.at..].trim_ascii_start();
            let start = self.ptx.len() - rest.len();
            let until = |end: &[u8], skipped: usize| {
                memmem::find(&rest[skipped..], end)
                    .map_or(rest.len(), |at| skipped + at + end.len())
            };
            let (length, is_comment) = match rest {
                [] => return None,
                [b'/', b'/', ..] => (until(b"\n", 2), true),
                [b'/', b'*', ..] => (until(b"*/", 2), true),
                [b'"', ..] => (until(b"\"", 1), false),
                _ => (rest.iter().take_while(|it| is_in_word(it)).count().max(1), false),
            };
            self.at = self.ptx.ceil_char_boundary(start + length);
            if !is_comment {
                return Some(&self.ptx[start..self.at]);
            }
        }
    }
}

/// Most opcodes have a dot, and a register's name is not worth looking up.
fn is_name(token: &str) -> bool {
    token.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_' || it == '$')
        && !token.contains('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "\
.version 8.0
.target sm_90
.global .align 4 .b8 counter[4];
.const .attribute(.managed) .b8 table[2] = {1, 2};
.extern .shared .b8 tile[];
.func (.param .b32 r) helper();
.visible .entry plain() { mov.u64 %rd1, tile; /* counter } */ }
.func (.param .b32 r) helper() { ld.global.u32 %r1, [counter]; }
.visible .entry calls() { { call.uni (r), helper, (); } }
.entry reads() { ld.const.u8 %rs1, [table+1]; }
";

    fn parts(ptx: &str, arguments: &[&str]) -> Option<Vec<Part>> {
        split(ptx, &arguments.iter().map(|it| it.to_string()).collect::<Vec<_>>())
    }

    #[test]
    fn a_part_has_what_its_kernels_reach_and_all_variables_or_none() {
        let names = |part: &Part| {
            let statements = statements(&part.text).unwrap();
            statements.iter().map(|it| it.name).collect::<Vec<_>>().join(" ").trim().to_owned()
        };
        let contents = |ptx: &str| -> Vec<_> {
            parts(ptx, &["-arch=sm_90a", "-O2", "-v"]).unwrap().iter().map(names).collect()
        };
        assert_eq!(
            contents(MODULE),
            ["tile plain", "counter table helper helper calls", "counter table reads"]
        );
        let printing =
            ".extern .func vprintf(.param .b64 p);\n.entry prints() { call vprintf, (p); }";
        assert_eq!(
            contents(&format!("{MODULE}{printing}")),
            ["counter table helper helper calls reads vprintf prints", "tile plain"]
        );
    }

    #[test]
    fn a_line_of_a_part_is_found_in_the_module() {
        for part in parts(MODULE, &[]).unwrap() {
            for (index, line) in part.text.lines().enumerate().skip(1) {
                assert_eq!(MODULE.lines().nth(part.line_in(MODULE, index + 1) - 1), Some(line));
            }
        }
    }

    #[test]
    fn what_reaches_across_kernels_keeps_the_module_whole() {
        for more in [
            ".entry k() { mov.u64 %rd1, helper; }",
            ".global .u64 pointer = helper;",
            ".entry k() { mov.u64 %rd1, plain; }",
            ".global .u32 one, two;",
            ".file 1 \"k.cu\"",
            ".alias other, helper;",
            ".entry k() {",
        ] {
            assert!(parts(&format!("{MODULE}{more}"), &[]).is_none(), "{more}");
        }
        for argument in ["-c", "-lineinfo", "--options-file=x", "-arch=sm_120"] {
            assert!(parts(MODULE, &[argument]).is_none(), "{argument}");
        }
    }
}
