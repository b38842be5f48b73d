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

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{Editor, Function, InstId, Op, Place, Value};

use crate::analysis::Polynomial;
use crate::cost::Ledger;
use crate::rewrite::{Cursor, expansion_cost};
use crate::{Analyses, Remark, Tuning};

/// Each address, and its constant part.
type Family = SmallVec<[(InstId, i64); 2]>;

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let (mut numbers, mut families) = (FxHashMap::default(), Vec::<Family>::new());
    for (id, _) in function.insts().filter(|&(id, _)| is_final_address(function, analyses, id)) {
        let (common, offset) = analyses.scev().of(function, id.into()).split_constant();
        if i32::try_from(offset).is_ok() && common.atoms().all(|atom| atom.value != id.into()) {
            let number = *numbers.entry(common).or_insert(families.len());
            families.resize(families.len().max(number + 1), Family::new());
            families[number].push((id, offset));
        }
    }
    families.retain(|family| family.len() > 1 || family[0].1 != 0);
    if families.is_empty() {
        return None;
    }
    let mut pass = Separation {
        function,
        analyses,
        editor: Editor::new(function),
        ledger: Ledger::new(function, analyses.uses()),
    };
    for family in &families {
        pass.share(family);
    }
    pass.editor.finish_clean()
}

/// Whether it is an address with a variable index, and is used for more than computing another.
#[inline(always)]
pub(super) fn is_final_address(function: &Function, analyses: &dyn Analyses, id: InstId) -> bool {
    let is_indexed =
        |&id: &InstId| matches!(function[id].op, Op::Gep { index, .. } if !index.is_const());
    is_indexed(&id)
        && function[id].ty.space().is_some()
        && !analyses.uses().users(id).iter().all(is_indexed)
}

struct Separation<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    editor: Editor,
    ledger: Ledger<'a>,
}

impl Separation<'_> {
    fn share(&mut self, family: &Family) {
        const MOST_LEADERS: usize = 8;
        let (function, dominators) = (self.function, self.analyses.dominators());
        let (mut leaders, mut roots, mut followers) = (Family::new(), Family::new(), Vec::new());
        for &(id, offset) in family {
            let mut recent = leaders.iter().rev().take(MOST_LEADERS);
            match recent.find(|leader| dominators.is_available(function, leader.0.into(), id)) {
                Some(&(leader, start)) => followers.push((id, leader, offset - start)),
                None => {
                    roots.push((id, offset));
                    leaders.extend(self.analyses.poison().is_fatal(id).then_some((id, offset)));
                }
            }
        }
        // Followers go first, so that what only the family needs counts towards its roots.
        drop(self.ledger.remove(followers.iter().map(|follower| follower.0), |_| false));
        let (common, _) = self.analyses.scev().of(function, family[0].0.into()).split_constant();
        if let Some(shared) = self.rebuild(&common, &roots) {
            return family.iter().for_each(|&(id, offset)| self.replace(id, shared, offset));
        }
        for (id, leader, distance) in followers {
            self.replace(id, leader.into(), distance);
        }
    }

    /// The common part of `roots`, if computing it once is cheaper than they are.
    fn rebuild(&mut self, common: &Polynomial, roots: &Family) -> Option<Value> {
        let (function, first) = (self.function, roots[0].0);
        if let [(_, 0)] = roots[..] {
            return None;
        }
        let blocks = roots.iter().map(|root| function.block_of(root.0));
        let block = blocks.reduce(|a, b| self.analyses.dominators().common_dominator(a, b))?;
        let loops = self.analyses.loops();
        let depth = |id| loops.depth(function.block_of(id));
        let saving = self
            .ledger
            .remove(roots.iter().map(|root| root.0), |id| depth(id) >= loops.depth(block));
        if saving.cost <= expansion_cost(function, common, function[first].ty) {
            self.ledger.cancel(saving);
            return None;
        }
        common.atoms().for_each(|atom| self.ledger.keep(atom.value));
        let place = if function.block_of(first) == block {
            Place::Before(first)
        } else {
            Place::End(block)
        };
        Some(Cursor::new(&mut self.editor, place, first).expand_address(common))
    }

    fn replace(&mut self, id: InstId, base: Value, offset: i64) {
        let address = Cursor::before(&mut self.editor, id).offset(base, offset);
        self.editor.replace(id, address);
        self.analyses
            .remark(id, Remark::Rewrote("the address is now a shared base plus a constant"));
    }
}
