//! Restores SSA form for a value that has come to have several definitions.
//!
//! A use looks back through the predecessors for a definition, and each join on the way gets a phi.
//! Phis that turn out to choose nothing are removed again (Braun and others, 2013). No dominator
//! tree is needed, so this works in the midst of changes to the graph.

use rustc_hash::FxHashMap;

use super::Editor;
use crate::{BlockId, ConstKind, InstId, Op, Origin, Type, Value};

/// One variable. All its definitions are given before any value is asked for.
pub struct SsaUpdater {
    ty: Type,
    origin: Origin,
    /// The last definition in each block that has one.
    definitions: FxHashMap<BlockId, Value>,
    live_in: FxHashMap<BlockId, Value>,
}

impl Editor<'_> {
    /// Each user of an instruction, the position of the operand, and the block in which the value is
    /// needed: for a phi, a predecessor.
    pub fn uses(&self, id: InstId) -> impl Iterator<Item = (InstId, usize, BlockId)> {
        self.use_lists().uses(id).map(|(user, position)| {
            let block = self.block_of(user);
            let is_phi = matches!(self[user].op, Op::Phi(_));
            (user, position, if is_phi { self.predecessors(block)[position] } else { block })
        })
    }

    /// Has each use of `original` take whichever of it and its `copies` was computed last. No two
    /// of them are in one block.
    pub fn repair_ssa(&mut self, original: InstId, copies: &[InstId]) {
        let mut updater = SsaUpdater::new(self[original].ty, self[original].origin);
        for &definition in copies.iter().chain([&original]) {
            updater.define(self.block_of(definition), definition.into());
        }
        for (user, position, block) in self.uses(original).collect::<Vec<_>>() {
            let value = match self[user].op {
                Op::Phi(_) => updater.live_out(self, block),
                _ if block == self.block_of(original) => continue,
                _ => updater.live_in(self, block),
            };
            self.set_operand(user, position, value);
        }
    }
}

impl SsaUpdater {
    /// The phis that it adds stem from `origin`.
    pub fn new(ty: Type, origin: Origin) -> SsaUpdater {
        SsaUpdater { ty, origin, definitions: FxHashMap::default(), live_in: FxHashMap::default() }
    }

    pub fn define(&mut self, block: BlockId, value: Value) {
        self.definitions.insert(block, value);
    }

    /// The value at the end of `block`.
    pub fn live_out(&mut self, editor: &mut Editor, block: BlockId) -> Value {
        match self.definitions.get(&block) {
            Some(&value) => value,
            None => self.live_in(editor, block),
        }
    }

    /// The value at the start of `block`: poison on a path that has no definition.
    pub fn live_in(&mut self, editor: &mut Editor, block: BlockId) -> Value {
        let mut phis = Vec::new();
        let value = self.look_back(editor, block, &mut phis);
        let mut complete = 0;
        while let Some(&phi) = phis.get(complete) {
            let predecessors = editor.predecessors(editor.block_of(phi)).to_vec();
            for (position, from) in predecessors.into_iter().enumerate() {
                let defined = self.definitions.get(&from).copied();
                let input = defined.unwrap_or_else(|| self.look_back(editor, from, &mut phis));
                editor.set_operand(phi, position, input);
            }
            complete += 1;
        }
        remove_trivial_phis(editor, phis);
        editor.resolve(value)
    }

    /// Follows lone predecessors from the start of `block`. A phi that it adds has no inputs yet.
    fn look_back(
        &mut self,
        editor: &mut Editor,
        mut block: BlockId,
        phis: &mut Vec<InstId>,
    ) -> Value {
        let poison = editor.add_constant(self.ty, ConstKind::Poison);
        let mut path = Vec::new();
        let value = loop {
            if let Some(&known) = self.live_in.get(&block) {
                break known;
            }
            // An unreachable cycle finds this, and ends.
            self.live_in.insert(block, poison);
            path.push(block);
            match *editor.predecessors(block) {
                [] => break poison,
                [only] if let Some(&defined) = self.definitions.get(&only) => break defined,
                [only] => block = only,
                _ => {
                    let phi = editor.add_phi(block, poison, self.origin);
                    phis.push(phi);
                    break phi.into();
                }
            }
        };
        self.live_in.extend(path.into_iter().map(|block| (block, value)));
        value
    }
}

/// `phis` are new, and in ascending order.
fn remove_trivial_phis(editor: &mut Editor, phis: Vec<InstId>) {
    let Some(&first) = phis.first() else { return };
    let mut worklist = phis;
    while let Some(phi) = worklist.pop() {
        if editor.contains(phi)
            && let Some(value) = editor.unique_incoming(phi)
        {
            worklist.extend(editor.users(phi).filter(|&user| user >= first));
            editor.replace(phi, value);
        }
    }
}
