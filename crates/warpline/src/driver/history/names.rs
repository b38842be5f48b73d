//! Names for values and blocks that last from pass to pass, so that a diff shows only what changed.

use std::collections::VecDeque;
use std::hash::Hash;
use std::mem::{Discriminant, discriminant};

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::print::Labels;
use warpline_ir::{Function, Op, Origin, Table, Type};

use super::Sources;

#[derive(Default)]
pub(super) struct Namer {
    values: Vec<(Origin, Discriminant<Op>, String)>,
    blocks: Vec<(u32, (), String)>,
    generator: NameGenerator,
}

/// Never gives a name twice, so that a name means one thing in all stages.
#[derive(Default)]
struct NameGenerator {
    taken: FxHashSet<String>,
    counts: FxHashMap<String, u32>,
}

impl Namer {
    /// For the stage that follows the one of the last call.
    pub(super) fn labels<'a>(&mut self, function: &'a Function, sources: &Sources) -> Labels<'a> {
        // From the end: where one instruction became several, the last computes its value.
        let values = || function.insts().rev().filter(|(_, inst)| inst.ty != Type::Void);
        let things = values().map(|(_, inst)| (inst.origin, discriminant(&inst.op)));
        inherit(&mut self.values, things, |origin| {
            self.generator.fresh(sources.value_name(origin), "v")
        });
        let things = function.blocks().map(|block| (function[block].label, ()));
        inherit(&mut self.blocks, things, |label| {
            self.generator.fresh(sources.block_name(label), "b")
        });

        let mut names = function.inst_table(String::new());
        values().zip(&self.values).for_each(|((id, _), (.., name))| names[id].clone_from(name));
        let blocks: Table<_, _> = self.blocks.iter().map(|(.., name)| name.clone()).collect();
        Labels::given(function, names, blocks)
    }
}

/// Replaces `named` by `things`. Each takes the name of an old thing of its own source: one of the
/// same kind if there is any, or else one that is left over.
fn inherit<Source: Copy + Eq + Hash, Kind: Copy + Eq + Hash>(
    named: &mut Vec<(Source, Kind, String)>,
    things: impl Iterator<Item = (Source, Kind)>,
    mut fresh: impl FnMut(Source) -> String,
) {
    let mut old = std::mem::take(named);
    let mut alike = FxHashMap::<_, VecDeque<_>>::default();
    for (source, kind, name) in &mut old {
        alike.entry((*source, *kind)).or_default().push_back(name);
    }
    named.extend(things.map(|(source, kind)| {
        let name = alike.get_mut(&(source, kind)).and_then(VecDeque::pop_front);
        (source, kind, name.map(std::mem::take).unwrap_or_default())
    }));
    let mut left_over = FxHashMap::<_, VecDeque<_>>::default();
    for (source, _, name) in old.into_iter().filter(|(.., name)| !name.is_empty()) {
        left_over.entry(source).or_default().push_back(name);
    }
    for (source, _, name) in named.iter_mut().filter(|(.., name)| name.is_empty()) {
        let inherited = left_over.get_mut(source).and_then(VecDeque::pop_front);
        *name = inherited.unwrap_or_else(|| fresh(*source));
    }
}

impl NameGenerator {
    fn fresh(&mut self, own: Option<String>, otherwise: &str) -> String {
        let mut name = own.clone();
        let stem = own.map_or(format!("%{otherwise}"), |own| own + ".");
        loop {
            if let Some(name) = name.filter(|name| self.taken.insert(name.clone())) {
                return name;
            }
            let count = self.counts.entry(stem.clone()).or_default();
            *count += 1;
            name = Some(format!("{stem}{count}"));
        }
    }
}
