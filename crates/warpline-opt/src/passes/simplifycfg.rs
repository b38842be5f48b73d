//! Removes branches that decide nothing and blocks that do nothing.
//!
//! ```text
//! br %c, %then, %join
//! then:                                  %y = add i32 %x, 1
//!   %y = add i32 %x, 1             =>    %z = select %c, %y, %x
//! join:
//!   %z = phi [%y, %then], [%x, %entry]
//! ```
//!
//! No block is duplicated and only pure instructions leave their guard, so a convergent operation
//! keeps its control dependences.

use smallvec::SmallVec;
use warpline_ir::{
    BlockId, Cfg, Editor, Flags, Function, Inst, InstId, IntPredicate, Op, Place, Table, Value,
};

use crate::rewrite::Cursor;
use crate::{Analyses, Remark, Tuning, cost};

/// What may be computed in vain, selections included, to save a branch.
const MOST_SPECULATED: u32 = 4;

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    if function.cfg().block_count() == 1 {
        return None;
    }
    let mut graph =
        Graph { analyses, editor: Editor::new(function), is_live: function.block_table(false) };
    function.blocks().for_each(|block| graph.fold_terminator(block));
    graph.drop_unreachable();
    for block in function.blocks() {
        while graph.is_live[block] && (graph.absorb_successor(block) || graph.flatten(block)) {}
    }
    for block in function.blocks().skip(1).rev() {
        graph.bypass(block);
    }
    graph.editor.finish_clean()
}

/// Keeps each block's phi sources equal to its predecessors.
struct Graph<'a> {
    analyses: &'a dyn Analyses,
    editor: Editor,
    is_live: Table<BlockId, bool>,
}

impl Graph<'_> {
    fn terminator(&self, block: BlockId) -> InstId {
        self.editor.current_terminator(block).expect("a live block has one")
    }

    fn is_only(&self, block: BlockId, op: Op) -> bool {
        self.editor
            .current_insts(block)
            .next()
            .is_some_and(|first| self.editor[first].op == op && self.editor[first].flags.is_empty())
    }

    fn end_with(&mut self, block: BlockId, op: Op, successors: &[BlockId]) {
        let old = self.editor.current_successors(block).to_vec();
        for lost in old.into_iter().filter(|old| !successors.contains(old)) {
            self.editor.drop_phi_source(lost, block);
        }
        self.editor.terminate(
            block,
            Inst { op, ..self.editor[self.terminator(block)] },
            successors,
        );
    }

    fn fold_terminator(&mut self, block: BlockId) {
        let (editor, id) = (&self.editor, self.terminator(block));
        let successors = editor.current_successors(block);
        let mut possible =
            successors.iter().copied().filter(|&to| !self.is_only(to, Op::Unreachable));
        let first = possible.next();
        let only = match editor[id].op {
            Op::Branch(test) if let Some(test) = editor.small_int(test) => {
                successors[usize::from(test == 0)]
            }
            Op::Switch(value, cases) if editor.int(value).is_some() => {
                successors[editor
                    .list(cases)
                    .iter()
                    .position(|&case| case == value)
                    .map_or(0, |index| index + 1)]
            }
            Op::Branch(_) | Op::Switch(..) if possible.all(|to| Some(to) == first) => {
                first.unwrap_or(successors[0])
            }
            Op::Switch(value, cases) if let &[case] = editor.list(cases) => {
                let successors = [successors[1], successors[0]];
                let test =
                    Cursor::before(&mut self.editor, id).compare(IntPredicate::Eq, value, case);
                return self.end_with(block, Op::Branch(test), &successors);
            }
            _ => return,
        };
        self.analyses.remark(id, Remark::Rewrote("the branch always goes the same way"));
        self.end_with(block, Op::Jump, &[only]);
    }

    fn drop_unreachable(&mut self) {
        let mut pending = vec![Cfg::ENTRY];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut self.is_live[block], true) {
                pending.extend(self.editor.current_successors(block));
            }
        }
        for block in self.editor.blocks().filter(|&block| !self.is_live[block]).collect::<Vec<_>>()
        {
            self.end_with(block, Op::Unreachable, &[]);
        }
    }

    fn incoming(&self, phi: InstId, source: BlockId) -> Value {
        let Op::Phi(inputs) = self.editor[phi].op else { unreachable!("it is a phi") };
        let index = self
            .editor
            .phi_sources(self.editor.block_of(phi))
            .iter()
            .position(|&from| from == source);
        self.editor.resolve(self.editor.list(inputs)[index.expect("the edge exists")])
    }

    fn phis(&self, block: BlockId) -> SmallVec<[InstId; 8]> {
        self.editor.current_phis(block).collect()
    }

    fn absorb_successor(&mut self, block: BlockId) -> bool {
        let &[next] = self.editor.current_successors(block) else { return false };
        if next == block || self.editor.phi_sources(next) != [block] {
            return false;
        }
        for phi in self.phis(next) {
            self.editor.replace(phi, self.incoming(phi, block));
        }
        self.editor.merge_blocks(block, next);
        self.is_live[next] = false;
        true
    }

    /// Turns a triangle or a diamond with cheap arms into selections.
    fn flatten(&mut self, block: BlockId) -> bool {
        let (editor, branch) = (&self.editor, self.terminator(block));
        let (Op::Branch(test), &[left, right]) =
            (editor[branch].op, editor.current_successors(block))
        else {
            return false;
        };
        let exit = |arm| match (editor.phi_sources(arm), editor.current_successors(arm)) {
            ([_], &[exit]) if editor[self.terminator(arm)].flags.is_empty() => Some(exit),
            _ => None,
        };
        let (join, sources) = match (exit(left), exit(right)) {
            (Some(join), _) if join == right => (join, [left, block]),
            (_, Some(join)) if join == left => (join, [block, right]),
            (Some(join), Some(other)) if join == other => (join, [left, right]),
            _ => return false,
        };
        let arms = sources.into_iter().filter(|&source| source != block);
        let body = arms
            .clone()
            .flat_map(|arm| editor.current_insts(arm))
            .filter(|&id| !editor[id].op.is_terminator());
        let body: SmallVec<[_; 8]> = body.take(2 * MOST_SPECULATED as usize + 1).collect();
        let is_pure = |&id: &InstId| {
            !editor[id].op.is_block_input() && editor.effects(&editor[id].op).is_speculatable()
        };
        if left == right
            || join <= block
            || body.len() > 2 * MOST_SPECULATED as usize
            || !body.iter().all(is_pure)
        {
            return false;
        }
        let choices: SmallVec<[_; 4]> = self
            .phis(join)
            .into_iter()
            .map(|phi| (phi, sources.map(|source| self.incoming(phi, source))))
            .collect();
        let selections = choices
            .iter()
            .filter(|(_, [a, b])| a != b)
            .map(|&(phi, _)| cost::words(editor, editor[phi].ty).max(1));
        if selections.chain(body.iter().map(|&id| cost::alone(editor, id))).sum::<u32>()
            > MOST_SPECULATED
        {
            return false;
        }
        self.analyses
            .remark(branch, Remark::Rewrote("both arms now run, and one's result is selected"));
        body.into_iter().for_each(|id| self.editor.move_to(id, Place::Before(branch)));
        for source in sources {
            self.editor.drop_phi_source(join, source);
        }
        let mut choices = choices.into_iter();
        self.editor.add_phi_source(join, block, |editor, phi| {
            match choices.next().expect("there is one for each phi").1 {
                [a, b] if a == b => a,
                [a, b] => editor
                    .insert(
                        Place::Before(branch),
                        Inst { op: Op::Select(test, a, b), ..editor[phi] }
                            .with_flags(Flags::empty()),
                    )
                    .into(),
            }
        });
        arms.for_each(|arm| self.is_live[arm] = false);
        self.editor.terminate(
            block,
            Inst { op: Op::Jump, flags: Flags::empty(), ..self.editor[branch] },
            &[join],
        );
        true
    }

    /// Leads an empty block's only predecessor past it.
    fn bypass(&mut self, block: BlockId) {
        if !self.is_live[block] || !self.is_only(block, Op::Jump) {
            return;
        }
        let (&[from], &[to]) =
            (self.editor.phi_sources(block), self.editor.current_successors(block))
        else {
            return;
        };
        if !self.editor.phi_sources(to).contains(&from) {
            self.editor.rename_phi_source(to, block, from);
            self.editor.redirect(from, block, to);
        }
    }
}
