//! Compares what two programs have outside their functions' bodies. A proof takes all that to be
//! the same in both.

use warpline_exec::prove::{self, Declaration};
use warpline_ir::{Alias, Global, Module, Name, Unread, UnreadTable, Variable};

use crate::{Proof, Verdict};

/// The lists that only keep globals alive.
const HARMLESS_LISTS: [&[u8]; 2] = [b"llvm.used", b"llvm.compiler.used"];

/// One of the two programs.
pub(super) struct Globals {
    pub(super) module: Module,
    pub(super) unread: UnreadTable,
}

impl Globals {
    pub(super) fn unread(&self, name: &Name) -> &[Unread] {
        self.unread.get(name).map_or(&[], Vec::as_slice)
    }
}

/// An undecided verdict for each difference.
pub(super) fn differences(before: &Globals, after: &Globals) -> Vec<Proof> {
    let undecided = |function: String, reason: String| Proof {
        function,
        pass: None,
        verdict: Verdict::Undecided(reason),
    };
    // The widths of pointers are compared for each function, and the sizes of types are part of it.
    let Module { globals, assembly, reflect_ftz, triple: _, types: _, nvvm_ir_version: _ } =
        &after.module;
    let added = globals.keys().filter(|&name| !before.module.globals.contains_key(name));
    let names = before.module.globals.keys().chain(added);
    let mut proofs: Vec<_> = names
        .filter(|name| !HARMLESS_LISTS.contains(&name.as_bytes()))
        .filter_map(|name| Some(undecided(name.to_string(), change(name, before, after)?)))
        .collect();
    if *assembly != before.module.assembly || *reflect_ftz != before.module.reflect_ftz {
        proofs.push(undecided("<module>".into(), "its assembly or its flags have changed".into()));
    }
    proofs
}

fn change(name: &Name, before: &Globals, after: &Globals) -> Option<String> {
    let unread_change = || prove::unread_change(before.unread(name), after.unread(name));
    let unless = |is_fine: bool, reason: &str| (!is_fine).then(|| reason.to_owned());
    match (before.module.globals.get(name), after.module.globals.get(name)) {
        // LLVM knows the attributes of an intrinsic, whatever its declaration says.
        (Some(Global::Function(_)), _) | (_, Some(Global::Function(_)))
            if name.starts_with("llvm.") =>
        {
            None
        }
        (Some(Global::Function(old)), Some(Global::Function(new)))
            if old.is_defined == new.is_defined =>
        {
            let [old, new] = [(old, before), (new, after)].map(|(header, it)| Declaration {
                header,
                types: &it.module.types,
                unread: it.unread(name),
            });
            prove::declaration_change(old, new).filter(|_| !new.header.is_defined)
        }
        (Some(Global::Variable(old)), Some(Global::Variable(new))) => unless(
            is_same_variable(old, &before.module, new, &after.module),
            "its definition has changed",
        )
        .or_else(unread_change),
        (Some(Global::Alias(old)), Some(Global::Alias(Alias { linkage, target }))) => {
            unless(old.linkage == *linkage && old.target == *target, "its definition has changed")
                .or_else(unread_change)
        }
        (Some(old), None) => unless(!is_exported(old), "it is no longer defined"),
        (None, Some(Global::Function(new))) if !new.attributes.excluded.is_empty() => {
            Some("it is new, and what it promises is not checked".into())
        }
        (None, Some(new)) => unless(!is_exported(new), "it is new"),
        _ => Some("it is no longer defined as it was".into()),
    }
}

/// Whether another module may count on this one for it.
fn is_exported(global: &Global) -> bool {
    let linkage = global.linkage();
    global.is_defined() && !linkage.is_local() && !linkage.is_duplicated()
}

fn is_same_variable(old: &Variable, before: &Module, new: &Variable, after: &Module) -> bool {
    let Variable {
        linkage,
        space,
        kind,
        ty,
        align,
        is_constant,
        externally_initialized,
        initializer,
    } = new;
    // Whoever defines a variable may align it better.
    let is_aligned = *align == old.align || *align > old.align && initializer.is_some();
    (*linkage == old.linkage || linkage.is_local() && old.linkage.is_local())
        && is_aligned
        && *space == old.space
        && *kind == old.kind
        && after.types.size_of(*ty) == before.types.size_of(old.ty)
        && *is_constant == old.is_constant
        && *externally_initialized == old.externally_initialized
        && *initializer == old.initializer
}
