//! Which globals a program needs. They are given by their index in the module, in ascending order.

use warpline_ir::{Global, Linkage, Module, Name};

use super::References;

/// Which definitions of the inputs are kept though nothing uses them. Each includes those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retention {
    Kernels,
    /// What the host or another module may look up.
    Visible,
    /// Also the `linkonce` functions.
    Duplicated,
    All,
}

/// What is kept for its own sake.
pub fn roots(
    module: &Module,
    retention: Retention,
    is_input: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let roots = module.globals.iter().enumerate().filter(|&(index, (name, global))| {
        is_input(index) && global.is_defined() && retention >= kept_from(name, global)
    });
    roots.map(|(index, _)| index).collect()
}

/// The roots and all that they refer to. `references` is asked about nothing else.
pub fn reachable<'a>(
    module: &'a Module,
    roots: &[usize],
    references: impl Fn(usize) -> Option<&'a References>,
) -> Vec<usize> {
    let mut is_reached = vec![false; module.globals.len()];
    let mut worklist = roots.to_vec();
    while let Some(index) = worklist.pop() {
        if !std::mem::replace(&mut is_reached[index], true) {
            let in_body = references(index).into_iter().flat_map(References::names);
            let names = module.globals[index].references().chain(in_body);
            worklist.extend(names.filter_map(|name| module.globals.get_index_of(name)));
        }
    }
    (0..is_reached.len()).filter(|&index| is_reached[index]).collect()
}

fn kept_from(name: &Name, global: &Global) -> Retention {
    match (global, global.linkage()) {
        (Global::Function(header), _) if header.is_kernel => Retention::Kernels,
        // Reading has applied them, and their strings are no part of the program.
        _ if name.as_bytes() == b"llvm.global.annotations" => Retention::All,
        // Such as `llvm.used`, which is there to keep others.
        (Global::Variable(_), _) if name.starts_with("llvm.") => Retention::Kernels,
        (_, Linkage::Private | Linkage::AvailableExternally) => Retention::All,
        // The host finds even an internal variable by its name.
        (Global::Variable(_), _) => Retention::Visible,
        (_, Linkage::Internal) => Retention::All,
        (_, linkage) if linkage.is_duplicated() => Retention::Duplicated,
        _ => Retention::Visible,
    }
}
