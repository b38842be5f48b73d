//! What differs between two versions of an outline, and which definitions that affects.
//!
//! A body reaches its outline only through `@name`, `%type`, `#group` and `!node`, and through the
//! data layout. So one that mentions nothing that has changed reads the same with either outline.

use std::hash::Hash;

use memchr::memchr_iter;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Token, token_at};
use super::outline::Outline;
use crate::types::TypeImporter;
use crate::{Global, Header, Module, Name, Symbol, Type, Types};

/// The entities that were added, removed or changed, or that refer to one that was.
#[derive(Debug)]
pub struct OutlineDiff {
    has_new_layout: bool,
    globals: FxHashSet<Name>,
    types: FxHashSet<Name>,
    groups: FxHashSet<u32>,
    nodes: FxHashSet<u32>,
}

impl OutlineDiff {
    /// Takes time in proportion to the size of the outlines.
    pub fn new(old: &Outline, new: &Outline) -> OutlineDiff {
        // In full, so that a new table does not compile until it is compared.
        let Outline { module, named_types: _, nodes, groups, unread: _ } = new;
        let mut common_types = Types::new(module.types.layout().clone());
        let old_view = View::new(old, &mut common_types);
        let new_view = View::new(new, &mut common_types);
        OutlineDiff {
            has_new_layout: old.module.types.layout() != module.types.layout(),
            globals: changed_keys(&old_view.globals, &new_view.globals),
            types: changed_keys(&old_view.types, &new_view.types),
            groups: changed_keys(&old.groups, groups),
            nodes: nodes.changed_since(&old.nodes),
        }
    }

    /// Whether the text of a [`Definition`](super::Definition) may read differently. A mention in a
    /// comment or a string counts too, which spares us lexing the whole text.
    pub fn affects(&self, text: &[u8]) -> bool {
        let names = |sigil, changed: &FxHashSet<Name>| {
            let is_changed = |token: Token| changed.contains(&token.contents(text)[..]);
            !changed.is_empty() && mentions(text, sigil).any(is_changed)
        };
        let numbers = |sigil, changed: &FxHashSet<u32>| {
            let is_changed =
                |token: Token| token.number(text).is_some_and(|n| changed.contains(&n));
            !changed.is_empty() && mentions(text, sigil).any(is_changed)
        };
        self.has_new_layout
            || names(b'@', &self.globals)
            || names(b'%', &self.types)
            || numbers(b'#', &self.groups)
            || numbers(b'!', &self.nodes)
    }
}

fn mentions(text: &[u8], sigil: u8) -> impl Iterator<Item = Token> {
    memchr_iter(sigil, text).map(|at| token_at(text, at))
}

fn changed_keys<K: Clone + Eq + Hash, V: PartialEq>(
    old: &FxHashMap<K, V>,
    new: &FxHashMap<K, V>,
) -> FxHashSet<K> {
    old.keys().chain(new.keys()).filter(|&key| old.get(key) != new.get(key)).cloned().collect()
}

/// What bodies can see of an outline's names. Each outline numbers its aggregates in its own way,
/// so two views take their types from one table.
struct View {
    globals: FxHashMap<Name, GlobalView>,
    types: FxHashMap<Name, Imported<Type>>,
}

#[derive(PartialEq)]
struct GlobalView {
    is_alias: bool,
    symbol: Option<Symbol>,
    /// That of the function that the name stands for.
    header: Option<Imported<Header>>,
}

/// `None` if the common table is full. That equals nothing, not even itself.
struct Imported<T>(Option<T>);

impl<T: PartialEq> PartialEq for Imported<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_some() && self.0 == other.0
    }
}

impl View {
    fn new(outline: &Outline, common_types: &mut Types) -> View {
        let module = &outline.module;
        let mut importer = TypeImporter::new(&module.types, common_types);
        let globals = module.globals.keys();
        let globals =
            globals.map(|name| (name.clone(), GlobalView::new(module, name, &mut importer)));
        let globals = globals.collect();
        let types = outline.named_types.iter();
        let types = types.map(|(name, &ty)| (name.clone(), Imported(importer.import(ty).ok())));
        View { globals, types: types.collect() }
    }
}

impl GlobalView {
    fn new(module: &Module, name: &Name, importer: &mut TypeImporter) -> GlobalView {
        let header = match module.resolve(name.as_bytes()) {
            Some(Global::Function(header)) => {
                let signature = header.signature.import_with(importer).ok();
                Some(Imported(signature.map(|signature| Header { signature, ..header.clone() })))
            }
            _ => None,
        };
        GlobalView {
            is_alias: matches!(module.globals[name], Global::Alias(_)),
            symbol: module.symbol(name.as_bytes()),
            header,
        }
    }
}
