//! Metadata while a module is being read. None of it outlives the reader: what matters becomes
//! attributes, flags and [`Facts`](crate::Facts), so renumbering it changes no function.

mod locations;
mod named;
mod tbaa;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::locations::LocationResolver;
use self::tbaa::ResolvedType;
use crate::limits::MAX_ALIAS_SCOPES;
use crate::{Int, LoopHints, Name, Range, Unroll};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Metadata {
    /// `!7`
    Node(u32),
    Tuple(Box<[Metadata]>),
    String(Name),
    Int(Int),
    Global(Name),
    /// `DILocation`
    Location {
        line: u32,
        column: u32,
        scope: u32,
        inlined_at: Option<u32>,
    },
    /// `DISubprogram`, by its symbol if it has one.
    Subprogram {
        file: u32,
        line: u32,
        name: Name,
    },
    /// A lexical block.
    Block {
        file: u32,
        parent: Option<u32>,
    },
    /// `DIFile`, by its whole path.
    File(Name),
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Nodes {
    own: Arc<NodeTable>,
    /// The module's, where a function has nodes of its own.
    inherited: Option<Arc<NodeTable>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct NodeTable {
    nodes: FxHashMap<u32, Metadata>,
    /// `None` for a node that has turned out to be no type.
    tbaa_types: FxHashMap<u32, Option<ResolvedType>>,
}

impl Metadata {
    pub(crate) fn file(directory: &[u8], name: &[u8]) -> Metadata {
        let is_absolute = matches!(name, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
        Metadata::File(match directory.strip_suffix(b"/").unwrap_or(directory) {
            _ if is_absolute || directory.is_empty() => name.into(),
            folder => [folder, b"/", name].concat()[..].into(),
        })
    }

    /// Calls `visit` with the number of each node that this refers to.
    fn for_each_reference(&self, visit: &mut impl FnMut(u32)) {
        match *self {
            Metadata::Node(number) | Metadata::Subprogram { file: number, .. } => visit(number),
            Metadata::Block { file, parent } => {
                visit(file);
                parent.into_iter().for_each(visit);
            }
            Metadata::Location { line: _, column: _, scope, inlined_at } => {
                visit(scope);
                inlined_at.into_iter().for_each(visit);
            }
            Metadata::Tuple(ref operands) => {
                operands.iter().for_each(|operand| operand.for_each_reference(visit));
            }
            Metadata::String(_)
            | Metadata::Int(_)
            | Metadata::Global(_)
            | Metadata::File(_)
            | Metadata::Other => {}
        }
    }

    pub(crate) fn number(&self) -> Option<u32> {
        if let &Metadata::Node(number) = self { Some(number) } else { None }
    }

    pub(crate) fn small_int<T: TryFrom<u128>>(&self) -> Option<T> {
        match self {
            Metadata::Int(int) => int.unsigned().try_into().ok(),
            _ => None,
        }
    }
}

impl Nodes {
    /// These nodes, for one function to add to.
    pub(crate) fn extension(&self) -> Nodes {
        Nodes { own: Arc::default(), inherited: Some(self.own.clone()) }
    }

    pub(crate) fn get(&self, number: u32) -> Option<&Metadata> {
        self.own.nodes.get(&number).or_else(|| self.inherited.as_ref()?.nodes.get(&number))
    }

    /// Returns what had that number before.
    pub(crate) fn insert(&mut self, number: u32, node: Metadata) -> Option<Metadata> {
        Arc::make_mut(&mut self.own).nodes.insert(number, node)
    }

    /// The nodes of a module that differ from those in `old`, and all that lead to one of them.
    pub(crate) fn changed_since(&self, old: &Nodes) -> FxHashSet<u32> {
        let numbers = self.own.nodes.keys().chain(old.own.nodes.keys()).copied();
        let mut changed: FxHashSet<_> = numbers.filter(|&n| self.get(n) != old.get(n)).collect();
        if changed.is_empty() {
            return changed;
        }
        let mut users = FxHashMap::<u32, Vec<u32>>::default();
        for (&user, node) in self.own.nodes.iter().filter(|(number, _)| !changed.contains(number)) {
            node.for_each_reference(&mut |used| users.entry(used).or_default().push(user));
        }
        let mut worklist: Vec<_> = changed.iter().copied().collect();
        while let Some(number) = worklist.pop() {
            let users = users.remove(&number).unwrap_or_default();
            worklist.extend(users.into_iter().filter(|&user| changed.insert(user)));
        }
        changed
    }

    /// The metadata itself, or the node that it gives the number of.
    fn resolve<'a>(&'a self, metadata: &'a Metadata) -> Option<&'a Metadata> {
        metadata.number().map_or(Some(metadata), |number| self.get(number))
    }

    /// The operands of a tuple, given in place or by number.
    pub(crate) fn operands<'a>(&'a self, metadata: &'a Metadata) -> &'a [Metadata] {
        if let Some(Metadata::Tuple(operands)) = self.resolve(metadata) { operands } else { &[] }
    }

    /// One range that covers all those of a `!range`, which are in order.
    pub(crate) fn range(&self, metadata: &Metadata) -> Option<Range> {
        match *self.operands(metadata) {
            [Metadata::Int(start), .., Metadata::Int(end)] => Range::new(start, end),
            _ => None,
        }
    }

    /// The number of bytes in a `!dereferenceable`.
    pub(crate) fn size(&self, metadata: &Metadata) -> Option<u64> {
        let [size] = self.operands(metadata) else { return None };
        size.small_int()
    }

    pub(crate) fn loop_hints(&self, properties: &Metadata) -> LoopHints {
        let mut hints = LoopHints::default();
        for property in self.operands(properties) {
            let [Metadata::String(name), values @ ..] = self.operands(property) else { continue };
            let Some(name) = name.as_bytes().strip_prefix(b"llvm.loop.") else { continue };
            hints.must_progress |= name == b"mustprogress";
            hints.no_runtime_unroll |= name == b"unroll.runtime.disable";
            let unroll = match (name, values.first().and_then(Metadata::small_int)) {
                (b"unroll.enable", _) => Unroll::Enable,
                (b"unroll.full", _) => Unroll::Full,
                (b"unroll.disable", _) | (b"unroll.count", Some(1)) => Unroll::Disable,
                (b"unroll.count", Some(count @ 2..)) => Unroll::Count(count),
                _ => Unroll::Unspecified,
            };
            hints.unroll = hints.unroll.max(unroll);
        }
        hints
    }

    /// The scopes of an `!alias.scope` or `!noalias`, each with its domain.
    pub(crate) fn alias_scopes<'a>(&'a self, list: &'a Metadata) -> Option<Vec<(u32, u32)>> {
        let scope_and_domain = |scope| match (scope, self.operands(scope)) {
            (&Metadata::Node(scope), &[_, Metadata::Node(domain), ..]) => Some((scope, domain)),
            _ => None,
        };
        let scopes = Some(self.operands(list)).filter(|scopes| scopes.len() <= MAX_ALIAS_SCOPES)?;
        scopes.iter().map(scope_and_domain).collect()
    }
}
