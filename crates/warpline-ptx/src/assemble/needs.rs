//! Which globals a function's code or a variable's initialiser leads to.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use warpline_ir::{Module, Name};

use crate::Code;

pub(super) struct Needs<'a> {
    module: &'a Module,
    code: FxHashMap<&'a Name, &'a Code>,
}

impl<'a> Needs<'a> {
    pub(super) fn new(module: &'a Module, functions: &[(&'a Name, &'a Code)]) -> Needs<'a> {
        Needs { module, code: functions.iter().copied().collect() }
    }

    pub(super) fn code_of(&self, name: &Name) -> Option<&'a Code> {
        self.code.get(name).copied()
    }

    /// The roots themselves included.
    pub(super) fn of(&self, roots: &[&'a Name]) -> FxHashSet<&'a Name> {
        let mut needed = FxHashSet::with_capacity_and_hasher(roots.len(), FxBuildHasher);
        let mut worklist = roots.to_vec();
        while let Some(name) = worklist.pop() {
            if needed.insert(name) {
                match self.code_of(name) {
                    Some(code) => worklist.extend(code.text.names()),
                    None => worklist.extend(self.module.globals[name].references()),
                }
            }
        }
        needed
    }
}
