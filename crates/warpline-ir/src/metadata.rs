//! Metadata while a module is being read. None of it outlives the reader: what matters becomes
//! attributes, flags and [`Facts`](crate::Facts), so renumbering it changes no function.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::limits::MAX_ALIAS_SCOPES;
use crate::{Align, Global, Int, Module, Name, Range, SourceLine, VariableKind};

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
    },
    /// `DISubprogram` or a lexical block.
    Scope {
        file: u32,
    },
    /// `DIFile`, by its whole path.
    File(Name),
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Nodes {
    own: Arc<FxHashMap<u32, Metadata>>,
    /// The module's, where a function has nodes of its own.
    inherited: Option<Arc<FxHashMap<u32, Metadata>>>,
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
            Metadata::Node(number)
            | Metadata::Location { line: _, column: _, scope: number }
            | Metadata::Scope { file: number } => visit(number),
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

    fn small_int(&self) -> Option<u32> {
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
        self.own.get(&number).or_else(|| self.inherited.as_ref()?.get(&number))
    }

    /// Returns what had that number before.
    pub(crate) fn insert(&mut self, number: u32, node: Metadata) -> Option<Metadata> {
        Arc::make_mut(&mut self.own).insert(number, node)
    }

    /// The nodes of a module that differ from those in `old`, and all that lead to one of them.
    pub(crate) fn changed_since(&self, old: &Nodes) -> FxHashSet<u32> {
        let numbers = self.own.keys().chain(old.own.keys()).copied();
        let mut changed: FxHashSet<_> = numbers.filter(|&n| self.get(n) != old.get(n)).collect();
        if changed.is_empty() {
            return changed;
        }
        let mut users = FxHashMap::<u32, Vec<u32>>::default();
        for (&user, node) in self.own.iter().filter(|(number, _)| !changed.contains(number)) {
            node.for_each_reference(&mut |used| users.entry(used).or_default().push(user));
        }
        let mut worklist: Vec<_> = changed.iter().copied().collect();
        while let Some(number) = worklist.pop() {
            let users = users.remove(&number).unwrap_or_default();
            worklist.extend(users.into_iter().filter(|&user| changed.insert(user)));
        }
        changed
    }

    /// The operands of a tuple, given in place or by number.
    pub(crate) fn operands<'a>(&'a self, metadata: &'a Metadata) -> &'a [Metadata] {
        let node =
            if let &Metadata::Node(number) = metadata { self.get(number) } else { Some(metadata) };
        if let Some(Metadata::Tuple(operands)) = node { operands } else { &[] }
    }

    /// Where a debug location points. If the front end inlined the code, that is in the callee.
    pub(crate) fn line(&self, location: &Metadata) -> Option<SourceLine> {
        let location =
            if let &Metadata::Node(number) = location { self.get(number)? } else { location };
        let &Metadata::Location { line, column, scope } = location else { return None };
        let &Metadata::Scope { file } = self.get(scope)? else { return None };
        let Metadata::File(file) = self.get(file)? else { return None };
        Some(SourceLine { file: file.clone(), line, column })
    }

    /// One range that covers all those of a `!range`, which are in order.
    pub(crate) fn range(&self, metadata: &Metadata) -> Option<Range> {
        match *self.operands(metadata) {
            [Metadata::Int(start), .., Metadata::Int(end)] => Range::new(start, end),
            _ => None,
        }
    }

    pub(crate) fn forbids_unrolling(&self, properties: &Metadata) -> bool {
        self.operands(properties).iter().any(|property| match self.operands(property) {
            [Metadata::String(name)] => name.as_bytes() == b"llvm.loop.unroll.disable",
            [Metadata::String(name), count] => {
                name.as_bytes() == b"llvm.loop.unroll.count" && count.small_int() == Some(1)
            }
            _ => false,
        })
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

    /// Applies a list such as `!nvvm.annotations`, if it is one that means something to us.
    pub(crate) fn apply_named(&self, name: &[u8], entries: &[Metadata], module: &mut Module) {
        for entry in entries {
            match name {
                b"nvvm.annotations" => self.apply_annotation(entry, module),
                b"llvm.module.flags" => self.apply_module_flag(entry, module),
                _ => return,
            }
        }
    }

    /// Applies one entry of `!llvm.module.flags`.
    pub(crate) fn apply_module_flag(&self, entry: &Metadata, module: &mut Module) {
        if let [_, Metadata::String(name), value] = self.operands(entry)
            && name.as_bytes() == b"nvvm-reflect-ftz"
        {
            module.reflect_ftz = value.small_int() != Some(0);
        }
    }

    /// Applies one entry of `!nvvm.annotations`: a global, then pairs of a key and a value.
    pub(crate) fn apply_annotation(&self, entry: &Metadata, module: &mut Module) {
        let [Metadata::Global(name), pairs @ ..] = self.operands(entry) else { return };
        let Some(global) = module.globals.get_mut(name) else { return };
        for pair in pairs.chunks(2) {
            let [Metadata::String(key), value] = pair else { continue };
            match (&mut *global, key.as_bytes(), value.small_int()) {
                (Global::Function(header), b"kernel", Some(flag)) => header.is_kernel |= flag != 0,
                (Global::Function(header), b"align", Some(packed)) => {
                    let signature = &mut header.signature;
                    let mut slots =
                        [&mut signature.result].into_iter().chain(&mut signature.params);
                    if let Some(param) = slots.nth(packed as usize >> 16) {
                        param.stack_align = Align::new((packed & 0xffff).into());
                    }
                }
                (Global::Function(header), b"grid_constant", _) => {
                    for number in self.operands(value).iter().filter_map(Metadata::small_int) {
                        if let Some(param) =
                            header.signature.params.get_mut((number as usize).wrapping_sub(1))
                        {
                            param.grid_constant = true;
                        }
                    }
                }
                (Global::Function(header), _, Some(bound)) => {
                    header.attributes.launch_bounds.set(&key.to_string(), &[bound]);
                }
                (Global::Variable(variable), key, Some(1)) => {
                    variable.kind = VariableKind::from_keyword(key).unwrap_or(variable.kind);
                }
                _ => {}
            }
        }
    }
}
