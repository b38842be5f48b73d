//! A digest of all that a function's code follows from: its own body, the options, and the
//! fingerprints of the callees that it inlines.
//!
//! Front ends number variables such as `@.str.7` across the module, so one new string renames all
//! later ones. Such names are left out of the digest, and listed beside it.

use std::hash::{Hash, Hasher};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use warpline_cache::Key;
use warpline_ir::{Function, Name, SymbolKind};
use warpline_opt::ipo::Summary;

#[derive(PartialEq, Eq)]
pub(super) struct Fingerprint {
    pub(super) key: Key,
    /// The numbered variables, in the order in which the digest counts them.
    pub(super) variables: Vec<Name>,
}

impl Fingerprint {
    /// `context` is all else that the function's passes and its emission read.
    pub(super) fn new<'a>(
        function: &Function,
        context: &impl Hash,
        inlinees: impl Iterator<Item = (&'a Fingerprint, &'a Summary)>,
    ) -> Fingerprint {
        let mut variables = IndexSet::<Name, FxBuildHasher>::default();
        let mut symbols = Vec::new();
        for (_, symbol) in function.symbols.iter() {
            let is_numbered = symbol.kind != SymbolKind::Function && is_numbered(&symbol.name);
            if is_numbered {
                variables.insert(symbol.name.clone());
            }
            symbols.push(((!is_numbered).then_some(&symbol.name), symbol.space, &symbol.kind));
        }
        let mut callees = Vec::new();
        for (callee, summary) in inlinees {
            // Which of the callee's variables are also the caller's, or another callee's.
            let theirs: IndexSet<_, FxBuildHasher> = callee.variables.iter().collect();
            let used = summary.references.addresses.iter().filter(|name| theirs.contains(name));
            let numbers: Vec<_> = used.map(|name| variables.insert_full(name.clone()).0).collect();
            callees.push((callee.key, numbers));
        }
        let build = env!("WARPLINE_BUILD_ID");
        let key = Key::of(&(build, WithoutSymbols(function), symbols, context, callees));
        Fingerprint { key, variables: variables.into_iter().collect() }
    }
}

fn is_numbered(name: &Name) -> bool {
    name.as_bytes().contains(&b'.') || name.as_bytes().last().is_some_and(u8::is_ascii_digit)
}

struct WithoutSymbols<'a>(&'a Function);

impl Hash for WithoutSymbols<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash_without_symbols(state);
    }
}
