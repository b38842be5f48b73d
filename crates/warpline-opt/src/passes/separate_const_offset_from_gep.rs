//! Has addresses that differ by a constant share one computation. The constant is free: it goes
//! into the load or store.
//!
//! ```text
//! %j = add nsw i32 %i, 1             %p = gep %base, %i * 4
//! %p = gep %base, %i * 4        =>   %q = gep %p, 4
//! %q = gep %base, %j * 4
//! ```
//!
//! An address can serve the others if it dominates them and cannot be poison. Where none does,
//! their common part is computed afresh, without flags, where it dominates them all.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use warpline_ir::{Editor, Function, InstId, Place, Value};

use crate::analysis::Polynomial;
use crate::utils::{Cursor, Expander, Freezer, Savings, expansion_cost, is_final_address};
use crate::{Context, Remark};

/// How many earlier addresses of a group are tried as the base of another.
const MAX_BASES: usize = 8;

/// An address, and the constant part of its expression.
#[derive(Clone, Copy)]
struct Address {
    id: InstId,
    offset: i64,
}

type Group = SmallVec<[Address; 2]>;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let groups = group_by_variable_part(function, cx);
    if groups.is_empty() {
        return None;
    }
    let mut separator = Separator {
        function,
        cx,
        editor: Editor::new(function),
        savings: Savings::new(function, cx.uses()),
        freezer: Freezer::default(),
    };
    for (common, group) in &groups {
        separator.share(common, group);
    }
    separator.editor.finish_clean()
}

fn group_by_variable_part(function: &Function, cx: &dyn Context) -> Vec<(Polynomial, Group)> {
    let mut groups = IndexMap::<_, Group, FxBuildHasher>::default();
    for (id, _) in function.insts().filter(|&(id, _)| is_final_address(function, cx, id)) {
        let (common, offset) = cx.scev().of(function, id.into()).split_constant();
        if i32::try_from(offset).is_ok() && common.atoms().all(|atom| atom.value != id.into()) {
            groups.entry(common).or_default().push(Address { id, offset });
        }
    }
    groups.into_iter().filter(|(_, group)| group.len() > 1 || group[0].offset != 0).collect()
}

struct Separator<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    savings: Savings<'a>,
    freezer: Freezer,
}

impl Separator<'_> {
    fn share(&mut self, common: &Polynomial, group: &Group) {
        let (roots, derived) = self.find_bases(group);
        // These go first, so that what only the group needs counts towards its roots.
        _ = self.savings.remove(derived.iter().map(|(address, _)| address.id), |_| false);
        if let Some(shared) = self.expand_if_cheaper(common, &roots) {
            for address in group {
                self.replace(address.id, shared, address.offset);
            }
        } else {
            for (address, base) in derived {
                self.replace(address.id, base.id.into(), address.offset - base.offset);
            }
        }
    }

    /// The addresses that no other can serve, and each of the rest with its base.
    fn find_bases(&self, group: &Group) -> (Group, Vec<(Address, Address)>) {
        let mut bases = Group::new();
        let mut roots = Group::new();
        let mut derived = Vec::new();
        for &address in group {
            let dominates = |base: &&Address| {
                self.cx.dominators().is_available(self.function, base.id.into(), address.id)
            };
            if let Some(&base) = bases.iter().rev().take(MAX_BASES).find(dominates) {
                derived.push((address, base));
                continue;
            }
            roots.push(address);
            if self.cx.poison().poison_is_ub(address.id) {
                bases.push(address);
            }
        }
        (roots, derived)
    }

    /// The common part of `roots`, if computing it once is cheaper than they are.
    fn expand_if_cheaper(&mut self, common: &Polynomial, roots: &Group) -> Option<Value> {
        if let [Address { offset: 0, .. }] = roots[..] {
            return None;
        }
        let function = self.function;
        let first = roots[0].id;
        let blocks = roots.iter().map(|root| function.block_of(root.id));
        let block = blocks.reduce(|a, b| self.cx.dominators().common_dominator(a, b))?;
        let loops = self.cx.loops();
        let runs_as_often = |id| loops.depth(function.block_of(id)) >= loops.depth(block);
        let dead = self.savings.remove(roots.iter().map(|root| root.id), runs_as_often);
        if dead.cost <= expansion_cost(function, common, function[first].ty) {
            self.savings.roll_back(dead);
            return None;
        }
        common.atoms().for_each(|atom| self.savings.add_use(atom.value));
        let place = if function.block_of(first) == block {
            Place::Before(first)
        } else {
            Place::End(block)
        };
        let cursor = &mut Cursor::new(&mut self.editor, place, first);
        Some(Expander { cursor, freezer: &mut self.freezer }.address(common))
    }

    fn replace(&mut self, id: InstId, base: Value, offset: i64) {
        let address = Cursor::before(&mut self.editor, id).offset(base, offset);
        self.editor.replace(id, address);
        self.cx.remark(id, Remark::Rewrote("the address is now a shared base plus a constant"));
    }
}
