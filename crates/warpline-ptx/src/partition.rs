//! Cuts a module into parts that can be assembled and loaded alone.
//!
//! Each kernel gets a copy of the functions, constants and shared memory that it reaches. A
//! variable that outlives a launch cannot be copied, so the kernels that reach it stay together.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{AddrSpace, Global, Module, Name};

use crate::Code;

pub struct Part<'a> {
    /// In the order of `functions`.
    pub kernels: Vec<&'a Name>,
    pub module: Module,
    pub functions: Vec<(&'a Name, &'a Code)>,
}

/// `functions` are the module's definitions, and `kernels` those among them that need a part.
pub fn partition<'a>(
    module: &'a Module,
    functions: &[(&'a Name, &'a Code)],
    kernels: &[&'a Name],
) -> Vec<Part<'a>> {
    let positions: FxHashMap<_, _> =
        functions.iter().enumerate().map(|(position, &(name, _))| (name, position)).collect();
    // Globals go by their index in the module.
    let reach = |kernel: &Name| {
        let (mut reached, mut pending) = (FxHashSet::default(), vec![kernel]);
        while let Some(name) = pending.pop() {
            let global = module.globals.get_full(name).filter(|&(index, ..)| reached.insert(index));
            match global.map(|(.., global)| global) {
                Some(Global::Function(_)) => pending.extend(
                    positions.get(name).iter().flat_map(|&&at| functions[at].1.text.names()),
                ),
                Some(Global::Variable(variable)) => pending.extend(
                    variable
                        .initializer
                        .iter()
                        .flat_map(|all| &all.relocations)
                        .map(|to| &to.symbol),
                ),
                Some(Global::Alias(alias)) => pending.push(&alias.target),
                None => {}
            }
        }
        reached
    };
    let reached: Vec<_> = kernels.iter().map(|kernel| reach(kernel)).collect();

    let mut groups = Groups((0..kernels.len()).collect());
    let mut first_user = FxHashMap::default();
    for (kernel, globals) in reached.iter().enumerate() {
        for &global in globals.iter().filter(|&&global| holds_state(&module.globals[global])) {
            groups.join(kernel, *first_user.entry(global).or_insert(kernel));
        }
        // Assembly may define variables that we cannot see.
        if !module.assembly.is_empty() {
            groups.join(kernel, 0);
        }
    }

    let mut members = vec![Vec::new(); kernels.len()];
    (0..kernels.len()).for_each(|kernel| members[groups.leader(kernel)].push(kernel));
    let empty = Module { globals: Default::default(), ..module.clone() };
    let part = |members: &Vec<usize>| {
        let mut globals: Vec<_> = members.iter().flat_map(|&kernel| &reached[kernel]).collect();
        globals.sort_unstable();
        globals.dedup();
        let globals = globals.into_iter().filter_map(|&index| module.globals.get_index(index));
        let mut own: Vec<_> = globals.clone().filter_map(|(name, _)| positions.get(name)).collect();
        own.sort_unstable();
        let globals = globals.map(|(name, global)| (name.clone(), global.clone())).collect();
        Part {
            kernels: members.iter().map(|&kernel| kernels[kernel]).collect(),
            module: Module { globals, ..empty.clone() },
            functions: own.into_iter().map(|&position| functions[position]).collect(),
        }
    };
    members.iter().filter(|members| !members.is_empty()).map(part).collect()
}

/// Whether a launch, or the host, can leave something in it for another launch.
fn holds_state(global: &Global) -> bool {
    matches!(global, Global::Variable(variable)
        if variable.space != AddrSpace::SHARED
            && variable.initializer.is_some()
            && (!variable.is_constant || variable.externally_initialized))
}

/// Disjoint sets of kernels, each led by its first.
struct Groups(Vec<usize>);

impl Groups {
    fn leader(&mut self, mut kernel: usize) -> usize {
        while self.0[kernel] != kernel {
            self.0[kernel] = self.0[self.0[kernel]];
            kernel = self.0[kernel];
        }
        kernel
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.leader(one), self.leader(other));
        self.0[one.max(other)] = one.min(other);
    }
}
