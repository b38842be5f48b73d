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
    let code_of = |name: &Name| positions.get(name).map(|&position| functions[position].1);
    let reached: Vec<_> = kernels.iter().map(|kernel| reachable(module, kernel, code_of)).collect();

    let empty = Module { globals: Default::default(), ..module.clone() };
    let mut parts = Vec::new();
    for members in groups(module, &reached) {
        let mut indices: Vec<_> = members.iter().flat_map(|&kernel| &reached[kernel]).collect();
        indices.sort_unstable();
        indices.dedup();

        let mut part = empty.clone();
        let mut defined = Vec::new();
        for (name, global) in indices.iter().filter_map(|&&index| module.globals.get_index(index)) {
            part.globals.insert(name.clone(), global.clone());
            defined.extend(positions.get(name).copied());
        }
        defined.sort_unstable();
        parts.push(Part {
            kernels: members.iter().map(|&kernel| kernels[kernel]).collect(),
            module: part,
            functions: defined.into_iter().map(|position| functions[position]).collect(),
        });
    }
    parts
}

/// The indices of the globals that `kernel` refers to, directly or not, and its own.
fn reachable<'a>(
    module: &'a Module,
    kernel: &'a Name,
    code_of: impl Fn(&Name) -> Option<&'a Code>,
) -> FxHashSet<usize> {
    let mut reached = FxHashSet::default();
    let mut worklist = vec![kernel];
    while let Some(name) = worklist.pop() {
        let Some((index, _, global)) = module.globals.get_full(name) else { continue };
        if !reached.insert(index) {
            continue;
        }
        match global {
            Global::Function(_) => {
                if let Some(code) = code_of(name) {
                    worklist.extend(code.text.names());
                }
            }
            Global::Variable(variable) => {
                let relocations = variable.initializer.iter().flat_map(|init| &init.relocations);
                worklist.extend(relocations.map(|relocation| &relocation.symbol));
            }
            Global::Alias(alias) => worklist.push(&alias.target),
        }
    }
    reached
}

/// The sets of kernels that must stay together, given the globals that each kernel reaches.
fn groups(module: &Module, reached: &[FxHashSet<usize>]) -> Vec<Vec<usize>> {
    let mut sets = UnionFind((0..reached.len()).collect());
    let mut first_user = FxHashMap::default();
    for (kernel, globals) in reached.iter().enumerate() {
        for &global in globals.iter().filter(|&&global| holds_state(&module.globals[global])) {
            let first = *first_user.entry(global).or_insert(kernel);
            sets.join(kernel, first);
        }
        // Assembly may define variables that we cannot see.
        if !module.assembly.is_empty() {
            sets.join(kernel, 0);
        }
    }
    let mut groups = vec![Vec::new(); reached.len()];
    for kernel in 0..reached.len() {
        groups[sets.leader(kernel)].push(kernel);
    }
    groups.retain(|members| !members.is_empty());
    groups
}

/// Whether a launch, or the host, can leave something in it for another launch.
fn holds_state(global: &Global) -> bool {
    matches!(global, Global::Variable(variable)
        if variable.space != AddrSpace::SHARED
            && variable.initializer.is_some()
            && (!variable.is_constant || variable.externally_initialized))
}

/// Disjoint sets of kernels, each led by its first.
struct UnionFind(Vec<usize>);

impl UnionFind {
    fn leader(&mut self, mut kernel: usize) -> usize {
        while self.0[kernel] != kernel {
            self.0[kernel] = self.0[self.0[kernel]];
            kernel = self.0[kernel];
        }
        kernel
    }

    fn join(&mut self, one: usize, other: usize) {
        let one = self.leader(one);
        let other = self.leader(other);
        self.0[one.max(other)] = one.min(other);
    }
}
