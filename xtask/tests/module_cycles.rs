//! Checks that sibling modules do not import each other in a cycle.
//!
//! A module depends on a sibling if it, or a module within it, names anything that is defined within
//! that sibling, directly or through re-exports. Parents and children may use each other freely.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;

use camino::Utf8Path;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

#[test]
fn crates_have_no_module_cycles() {
    let crates = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates");
    let mut report = String::new();
    let folders = crates.read_dir_utf8().unwrap().map(Result::unwrap);
    for folder in folders.filter(|it| it.path().join("Cargo.toml").exists()) {
        for import in Crate::read(&folder.path().join("src")).cyclic_imports() {
            report += &format!("{}: {import}\n", folder.file_name());
        }
    }
    assert!(report.is_empty(), "these imports are part of a cycle:\n{report}");
}

#[test]
fn a_cycle_is_found_through_re_exports() {
    let files = [
        ("lib", "mod a; mod b; mod c; pub use a::First as A; pub use b::*; struct Root;"),
        ("a", "mod inner; pub struct First;"),
        ("a/inner", "fn f() { crate::make(); }"),
        ("b", "use crate::{A, Root}; pub fn make() {}"),
        ("c", "use super::a::{self, First};"),
    ];
    let modules = files.map(|(file, text)| (module_path(file), Module::parse(text)));
    let imports = Crate { modules: modules.into() }.cyclic_imports();
    assert_eq!(imports, ["a -> b: a::inner uses crate::make", "b -> a: b uses crate::A"]);
}

/// The segments of a path. A module's own path starts below the crate root.
type Path = Vec<String>;

struct Crate {
    modules: BTreeMap<Path, Module>,
}

#[derive(Default)]
struct Module {
    /// Every path that the module mentions, as it is written.
    paths: Vec<Path>,
    /// The names that its `use` items bind.
    imports: BTreeMap<String, Path>,
    globs: Vec<Path>,
    definitions: BTreeSet<String>,
}

impl Crate {
    fn read(src: &Utf8Path) -> Crate {
        let mut modules = BTreeMap::new();
        for entry in WalkDir::new(src) {
            let file = entry.unwrap().into_path();
            // Unit tests may use anything.
            if file.extension() == Some(OsStr::new("rs")) && !file.ends_with("tests.rs") {
                let stem = file.strip_prefix(src).unwrap().with_extension("");
                let module = Module::parse(&fs::read_to_string(&file).unwrap());
                modules.insert(module_path(stem.to_str().unwrap()), module);
            }
        }
        Crate { modules }
    }

    /// One import for each dependency between siblings that lies on a cycle.
    fn cyclic_imports(&self) -> Vec<String> {
        let edges = self.sibling_edges();
        edges
            .iter()
            .filter(|((from, to), _)| reaches(&edges, to, from))
            .map(|((from, to), why)| format!("{} -> {}: {why}", from.join("::"), to.join("::")))
            .collect()
    }

    fn sibling_edges(&self) -> Edges {
        let mut edges = Edges::new();
        for (from, module) in &self.modules {
            for path in &module.paths {
                let Some(to) = self.resolve(from, path) else { continue };
                let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) else { continue };
                edges
                    .entry((from[..=fork].to_vec(), to[..=fork].to_vec()))
                    .or_insert_with(|| format!("{} uses {}", from.join("::"), path.join("::")));
            }
        }
        edges
    }

    /// The module that `path` names, or that defines what it names; `None` outside the crate.
    fn resolve(&self, scope: &[String], path: &[String]) -> Option<Path> {
        let Some((name, rest)) = path.split_first() else { return Some(scope.to_vec()) };
        match name.as_str() {
            "crate" => return self.resolve(&[], rest),
            "super" => return self.resolve(scope.split_last()?.1, rest),
            "self" => return self.resolve(scope, rest),
            _ => {}
        }
        let child = [scope, std::slice::from_ref(name)].concat();
        if self.modules.contains_key(&child) {
            return self.resolve(&child, rest);
        }
        let module = self.modules.get(scope)?;
        if module.definitions.contains(name) {
            return Some(scope.to_vec());
        }
        if let Some(import) = module.imports.get(name).filter(|import| import[0] != *name) {
            return self.resolve(scope, &[import, rest].concat());
        }
        // Only globs of the module's own children are followed, so that the search ends.
        module.globs.iter().find_map(|glob| {
            let below = glob.iter().filter(|segment| *segment != "self");
            let child: Path = scope.iter().chain(below).cloned().collect();
            self.resolve(&child, path)
        })
    }
}

/// The dependencies between siblings, each with an import that causes it.
type Edges = BTreeMap<(Path, Path), String>;

fn reaches(edges: &Edges, start: &Path, goal: &Path) -> bool {
    let mut visited = BTreeSet::new();
    let mut worklist = vec![start];
    while let Some(module) = worklist.pop() {
        if visited.insert(module) {
            worklist.extend(edges.keys().filter(|(from, _)| from == module).map(|(_, to)| to));
        }
    }
    visited.contains(goal)
}

/// `["a", "b"]` for the file stem `a/b`.
fn module_path(stem: &str) -> Path {
    if matches!(stem, "lib" | "main") {
        return Path::new();
    }
    stem.split(['/', '\\']).filter(|&segment| segment != "mod").map(str::to_owned).collect()
}

impl Module {
    fn parse(text: &str) -> Module {
        let mut module = Module::default();
        module.scan(text.parse().unwrap(), true);
        module
    }

    /// Works on tokens rather than syntax, so that paths within macros count too.
    fn scan(&mut self, stream: TokenStream, is_top_level: bool) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = match (first, after) {
                (TokenTree::Group(group), _) => {
                    self.scan(group.stream(), false);
                    after
                }
                // Unit tests may use anything.
                (TokenTree::Ident(word), [TokenTree::Ident(name), _, after @ ..])
                    if word == "mod" && name == "tests" =>
                {
                    after
                }
                (TokenTree::Ident(word), _) if word == "use" => {
                    self.scan_path(Path::new(), after, is_top_level)
                }
                (TokenTree::Ident(word), _) if word == "crate" || word == "super" => {
                    self.scan_path(Path::new(), rest, false)
                }
                (TokenTree::Ident(word), [TokenTree::Ident(name), ..])
                    if is_top_level && ITEM_KEYWORDS.iter().any(|keyword| word == keyword) =>
                {
                    self.definitions.insert(name.to_string());
                    after
                }
                _ => after,
            };
        }
    }

    /// Records the path or the `use` tree that `tokens` start with, and returns what follows it.
    fn scan_path<'a>(
        &mut self,
        mut path: Path,
        mut tokens: &'a [TokenTree],
        binds_names: bool,
    ) -> &'a [TokenTree] {
        while let [TokenTree::Ident(name), first, second, rest @ ..] = tokens
            && is_punct(first, ':')
            && is_punct(second, ':')
        {
            path.push(name.to_string());
            tokens = rest;
        }
        let Some((last, rest)) = tokens.split_first() else { return tokens };
        match last {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let trees: Vec<_> = group.stream().into_iter().collect();
                for tree in trees.split(|token| is_punct(token, ',')) {
                    self.scan_path(path.clone(), tree, binds_names);
                }
                return rest;
            }
            TokenTree::Ident(name) => {
                if name != "self" {
                    path.push(name.to_string());
                }
                let bound = match rest {
                    [TokenTree::Ident(word), alias, ..] if word == "as" => Some(alias.to_string()),
                    _ => path.last().cloned(),
                };
                if binds_names && let Some(bound) = bound {
                    self.imports.insert(bound, path.clone());
                }
            }
            _ if binds_names && is_punct(last, '*') => self.globs.push(path.clone()),
            _ => {}
        }
        self.paths.push(path);
        rest
    }
}

const ITEM_KEYWORDS: &[&str] = &["const", "enum", "fn", "static", "struct", "trait", "type"];

fn is_punct(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}
