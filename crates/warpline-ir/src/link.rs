//! Joins modules by LLVM's rules of linkage.
//!
//! Only outlines are joined. A function stays as it was read until it is
//! [adapted](Linked::adapt), so the bodies of a library cost nothing until they are used.
//!
//! - A name that is not local means one thing throughout. A strong definition beats a weak one,
//!   the first weak one beats the rest, and two strong ones are an error.
//! - A library defines only what the inputs do not, and what it defines becomes private.
//! - A local name that is taken gets a number.

mod adapt;

use indexmap::map::Entry;
use rustc_hash::FxHashMap;

use crate::{
    AddrSpace, Global, Hashed, Initializer, Linkage, Module, Name, Relocation, Types, Variable,
};

/// One of the modules to be linked. Inputs come before libraries.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub module: &'a Module,
    pub is_library: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Linked {
    pub module: Module,
    /// For each global, where its definition stands, or else its first declaration.
    sources: Vec<GlobalSource>,
    /// For each part, its local names that had to change.
    renamed: Vec<FxHashMap<Name, Name>>,
}

/// A global, as one of the parts knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalSource {
    pub part: usize,
    pub name: Name,
}

#[derive(Debug, PartialEq, Eq)]
pub struct LinkError {
    pub message: String,
    pub part: usize,
    /// `None` if it is the part as a whole.
    pub global: Option<Name>,
}

/// With `internalize`, the kernels are the only functions that stay visible.
pub fn link(parts: &[Part<'_>], internalize: bool) -> Result<Linked, LinkError> {
    let mut module = Module::default();
    if let Some(first) = parts.first() {
        module.types = first.module.types.clone();
        module.globals.reserve(parts.iter().map(|part| part.module.globals.len()).sum());
    }
    let mut linked = Linked { module, sources: Vec::new(), renamed: rename_locals(parts) };
    for (index, part) in parts.iter().enumerate() {
        let link_error = |global: Option<&Name>, message| LinkError {
            message,
            part: index,
            global: global.cloned(),
        };
        linked.add_properties(part).map_err(|message| link_error(None, message))?;
        for (name, global) in &part.module.globals {
            let source = GlobalSource { part: index, name: name.clone() };
            linked
                .import(part, &source, global)
                .and_then(|global| linked.add(source, global, part.is_library))
                .map_err(|message| link_error(Some(name), message))?;
        }
    }
    linked.module.resolve_aliases().map_err(|(index, message)| {
        let GlobalSource { part, name } = linked.sources[index].clone();
        LinkError { message, part, global: Some(name) }
    })?;
    for (global, source) in linked.module.globals.values_mut().zip(&linked.sources) {
        hide(global, parts[source.part].is_library, internalize);
    }
    Ok(linked)
}

impl Linked {
    /// Of the global at `index` in the module.
    pub fn source_of(&self, index: usize) -> &GlobalSource {
        &self.sources[index]
    }

    /// What the whole calls a global of one part.
    pub fn name<'a>(&'a self, part: usize, name: &'a Name) -> &'a Name {
        self.renamed[part].get(name).unwrap_or(name)
    }

    fn add_properties(&mut self, part: &Part<'_>) -> Result<(), String> {
        let whole = &mut self.module;
        let own = part.module;
        // A library such as libdevice serves all layouts, since it has only generic pointers.
        let spaces = [AddrSpace::GENERIC, AddrSpace::SHARED, AddrSpace::CONSTANT, AddrSpace::LOCAL];
        for space in spaces.into_iter().take(if part.is_library { 1 } else { spaces.len() }) {
            let [ours, theirs] = [&*whole, own].map(|it| it.types.layout().pointer_bits(space));
            if ours != theirs {
                return Err(format!(
                    "pointers into address space {} have {theirs} bits here, but {ours} in the first input",
                    space.0
                ));
            }
        }
        whole.assembly.extend_from_slice(&own.assembly);
        if !part.is_library {
            whole.triple = whole.triple.take().or_else(|| own.triple.clone());
            whole.reflect_ftz |= own.reflect_ftz;
        }
        Ok(())
    }

    /// A global with the types and the names of the whole.
    fn import(
        &mut self,
        part: &Part<'_>,
        source: &GlobalSource,
        global: &Global,
    ) -> Result<Global, String> {
        let renamed = &self.renamed[source.part];
        let rename =
            |name: &mut Name| renamed.get(name).into_iter().for_each(|to| *name = to.clone());
        let from = &part.module.types;
        let into = &mut self.module.types;
        let has_own_types = source.part > 0;
        let mut global = global.clone();
        match &mut global {
            Global::Function(header) => {
                rename(&mut header.name);
                if has_own_types {
                    header.signature = header.signature.import(from, into)?;
                }
            }
            Global::Variable(variable) => {
                if let Some(initializer) = &mut variable.initializer
                    && initializer.relocations.iter().any(|it| renamed.contains_key(&it.symbol))
                {
                    let mut copy = Initializer::clone(initializer);
                    copy.relocations.iter_mut().for_each(|it| rename(&mut it.symbol));
                    *initializer = Hashed::new(copy);
                }
                if has_own_types {
                    variable.ty = into.import(from, variable.ty)?;
                }
            }
            Global::Alias(alias) => rename(&mut alias.target),
        }
        Ok(global)
    }

    fn add(
        &mut self,
        source: GlobalSource,
        global: Global,
        is_library: bool,
    ) -> Result<(), String> {
        let name = self.name(source.part, &source.name).clone();
        let Module { globals, types, .. } = &mut self.module;
        let mut entry = match globals.entry(name) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                entry.insert(global);
                self.sources.push(source);
                return Ok(());
            }
        };
        if let (Global::Variable(old), Global::Variable(new)) = (entry.get_mut(), &global)
            && [old.linkage, new.linkage] == [Linkage::Appending; 2]
            && storage_space(old) == storage_space(new)
        {
            return append(old, new, types);
        }
        let replaces = replaces(&source.name, entry.get(), &global, is_library, types)?;
        let mut loser = global;
        if replaces {
            std::mem::swap(entry.get_mut(), &mut loser);
            self.sources[entry.index()] = source;
        }
        // Code that saw only the loser may count on its alignment.
        if let (Global::Variable(winner), Global::Variable(loser)) = (entry.get_mut(), loser) {
            winner.align = winner.align.max(loser.align);
        }
        Ok(())
    }
}

/// Whether `new` takes the place of `old`, which has the same name.
fn replaces(
    name: &Name,
    old: &Global,
    new: &Global,
    is_library: bool,
    types: &Types,
) -> Result<bool, String> {
    match (old, new) {
        (Global::Function(_), Global::Variable(_)) | (Global::Variable(_), Global::Function(_)) => {
            Err(format!("`@{name}` is a function in one module and a variable in another"))
        }
        (Global::Variable(old), Global::Variable(new))
            if storage_space(old) != storage_space(new) =>
        {
            let [old, new] = [old, new].map(|variable| variable.space.0);
            Err(format!(
                "`@{name}` is in address space {new} here, but in {old} in an earlier module"
            ))
        }
        (Global::Variable(old), Global::Variable(new))
            if [old.linkage, new.linkage] == [Linkage::Common; 2] =>
        {
            Ok(types.size_of(new.ty) > types.size_of(old.ty))
        }
        _ => match (strength(old), strength(new)) {
            (old, _) if is_library && old > Strength::Copy => Ok(false),
            (Strength::Strong, Strength::Strong) => {
                Err(format!("`@{name}` is also defined in an earlier input"))
            }
            (old, new) => Ok(new > old),
        },
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    /// `available_externally`: a copy for inlining, of what is defined elsewhere.
    Copy,
    Discardable,
    Weak,
    Common,
    Strong,
}

fn strength(global: &Global) -> Strength {
    match global.linkage() {
        _ if !global.is_defined() => Strength::Declared,
        Linkage::AvailableExternally => Strength::Copy,
        Linkage::LinkOnce | Linkage::LinkOnceOdr => Strength::Discardable,
        Linkage::Weak | Linkage::WeakOdr => Strength::Weak,
        Linkage::Common => Strength::Common,
        _ => Strength::Strong,
    }
}

fn storage_space(variable: &Variable) -> AddrSpace {
    if variable.space == AddrSpace::GENERIC { AddrSpace::GLOBAL } else { variable.space }
}

fn rename_locals(parts: &[Part<'_>]) -> Vec<FxHashMap<Name, Name>> {
    let mut renamed = vec![FxHashMap::default(); parts.len()];
    if parts.len() == 1 {
        return renamed;
    }
    let globals = || {
        parts
            .iter()
            .enumerate()
            .flat_map(|(part, it)| it.module.globals.iter().map(move |global| (part, global)))
    };
    // Each name goes to those who share it, or else to the first part that has it.
    let mut owners = FxHashMap::<Name, Option<usize>>::default();
    for (part, (name, global)) in globals() {
        let owner = owners.entry(name.clone()).or_insert(Some(part));
        *owner = owner.filter(|_| global.linkage().is_local());
    }
    for (part, (name, global)) in globals() {
        if global.linkage().is_local() && owners[name] != Some(part) {
            let numbered = |number| [name.as_bytes(), format!("${number}").as_bytes()].concat();
            let free = (part..).map(numbered).find(|name| !owners.contains_key(&name[..]));
            let free = Name::from(&free.expect("there is no end of numbers")[..]);
            owners.insert(free.clone(), Some(part));
            renamed[part].insert(name.clone(), free);
        }
    }
    renamed
}

/// Joins two arrays with `appending` linkage, such as `llvm.used`.
fn append(whole: &mut Variable, more: &Variable, types: &mut Types) -> Result<(), String> {
    let (Some(first), Some(added)) = (&whole.initializer, &more.initializer) else {
        return Err("only a definition can have `appending` linkage".into());
    };
    let Some(element) = types.member(more.ty, 0).map(|first| first.ty) else { return Ok(()) };
    if types.member(whole.ty, 0).is_some_and(|first| first.ty != element) {
        return Err("this array's elements differ from those it is appended to".into());
    }
    let mut contents = Initializer::clone(first);
    let start = types.size_of(whole.ty);
    if !added.bytes.is_empty() {
        contents.bytes.resize(start as usize, 0);
        contents.bytes.extend_from_slice(&added.bytes);
    }
    let moved = |it: &Relocation| Relocation { position: start + it.position, ..it.clone() };
    contents.relocations.extend(added.relocations.iter().map(moved));
    contents.is_undefined &= added.is_undefined;
    whole.initializer = Some(Hashed::new(contents));
    whole.ty = types.array(element, types.member_count(whole.ty) + types.member_count(more.ty))?;
    Ok(())
}

/// An input's variables always stay visible, since the host may look them up.
fn hide(global: &mut Global, is_library: bool, internalize: bool) {
    if strength(global) <= Strength::Copy {
        return;
    }
    match global {
        Global::Function(header) if is_library || internalize && !header.is_kernel => {
            header.linkage = Linkage::Internal;
        }
        Global::Alias(alias) if is_library || internalize => alias.linkage = Linkage::Internal,
        Global::Variable(variable) if is_library => variable.linkage = Linkage::Private,
        _ => {}
    }
}
