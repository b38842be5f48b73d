//! A digest of all that a function's code follows from: its own body, the options, the
//! fingerprints of the callees that it inlines, and the inferred attributes of the others.
//!
//! Front ends number variables such as `@.str.7` across the module, so one new string renames all
//! later ones. Such names are left out of the digest, and listed beside it.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use warpline_cache::Key;
use warpline_ir::{Function, Name, Symbol, SymbolKind};
use warpline_opt::ipo::Summary;

#[derive(PartialEq, Eq)]
pub(super) struct Fingerprint {
    pub(super) digest: Digest,
    /// The numbered variables, in the order in which the digest counts them.
    pub(super) variables: Vec<Name>,
}

/// Computed when it is first needed. A first build without a cache never needs it.
#[derive(Clone)]
pub(super) struct Digest(Arc<LazyLock<Key, Box<dyn FnOnce() -> Key + Send>>>);

impl Digest {
    pub(super) fn key(&self) -> Key {
        **self.0
    }
}

impl PartialEq for Digest {
    fn eq(&self, other: &Digest) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Digest {}

impl Hash for Digest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl Fingerprint {
    /// `context` is all else that the function's passes and its emission read.
    pub(super) fn new<'a>(
        function: Arc<Function>,
        context: impl Hash + Send + 'static,
        inlinees: impl Iterator<Item = (&'a Fingerprint, &'a Summary)>,
    ) -> Fingerprint {
        let numbered = function.symbols.iter().filter(|(_, symbol)| is_numbered(symbol));
        let mut variables: IndexSet<_, FxBuildHasher> =
            numbered.map(|(_, it)| it.name.clone()).collect();
        let mut callees = Vec::new();
        for (callee, summary) in inlinees {
            // Which of the callee's variables are also the caller's, or another callee's.
            let theirs: IndexSet<_, FxBuildHasher> = callee.variables.iter().collect();
            let used = summary.references.addresses.iter().filter(|name| theirs.contains(name));
            let numbers: Vec<_> = used.map(|name| variables.insert_full(name.clone()).0).collect();
            callees.push((callee.digest.clone(), numbers));
        }
        let build = env!("WARPLINE_BUILD_ID");
        let key = move || Key::of(&(build, WithoutNumberedNames(&function), context, callees));
        let digest = Digest(Arc::new(LazyLock::new(Box::new(key))));
        Fingerprint { digest, variables: variables.into_iter().collect() }
    }
}

fn is_numbered(symbol: &Symbol) -> bool {
    let name = symbol.name.as_bytes();
    symbol.kind != SymbolKind::Function
        && (name.contains(&b'.') || name.last().is_some_and(u8::is_ascii_digit))
}

struct WithoutNumberedNames<'a>(&'a Function);

impl Hash for WithoutNumberedNames<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash_without_symbols(state);
        self.0.symbols.len().hash(state);
        for (_, symbol) in self.0.symbols.iter() {
            let Symbol { name, space, kind, contents } = symbol;
            ((!is_numbered(symbol)).then_some(name), space, kind, contents).hash(state);
        }
    }
}
