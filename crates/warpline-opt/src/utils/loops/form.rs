//! The edges into a loop's header, and the hints on those that come back.

use smallvec::SmallVec;
use warpline_ir::{BlockId, Editor, Facts, Function, Inst, LoopHints, Op, Place, Type};

use crate::analysis::{LoopId, Loops};

/// What the source says of a loop. It says the same at each latch.
pub(crate) fn hints(function: &Function, loops: &Loops, id: LoopId) -> LoopHints {
    let latch = function.terminator(loops[id].latches[0]);
    function.facts(function[latch].op.facts()).loop_hints
}

pub(crate) fn set_hints(editor: &mut Editor, latch: BlockId, loop_hints: LoopHints) {
    if editor.loop_hints(latch) == loop_hints {
        return;
    }
    let terminator = editor.terminator(latch).expect("an edge leaves the block");
    let mut op = editor[terminator].op;
    let facts = op.facts_mut().expect("a terminator with successors has facts");
    *facts = editor.add_facts(Facts { loop_hints, ..Facts::default() });
    editor.set_op(terminator, op);
}

/// The one block that enters the loop, and leads nowhere else. It is made if need be. The loop's
/// latches must be as they were; what lies before it may have been edited.
pub(crate) fn preheader(editor: &mut Editor, loops: &Loops, id: LoopId) -> BlockId {
    let header = loops[id].header;
    let entries = editor.predecessors(header).iter().copied();
    let entries: SmallVec<[_; 2]> = entries.filter(|it| !loops[id].latches.contains(it)).collect();
    match entries[..] {
        [only] if editor.successors(only).len() == 1 => only,
        [only] => editor.split_edge(only, header),
        _ => split_predecessors(editor, header, &entries),
    }
}

/// Leads the edges from `sources` to `block` through one new block, which it gives.
pub(crate) fn split_predecessors(
    editor: &mut Editor,
    block: BlockId,
    sources: &[BlockId],
) -> BlockId {
    let last = *sources.last().expect("there are sources");
    let origin = editor[editor.terminator(last).expect("an edge leaves the block")].origin;
    let middle = editor.add_block(last);
    editor.terminate(middle, Inst::new(Op::JUMP, Type::Void, origin), &[block]);
    let phis = editor.phis(block);
    let inputs = |&phi| sources.iter().map(|&from| editor.incoming(phi, from)).collect::<Vec<_>>();
    let inputs: Vec<_> = phis.iter().map(inputs).collect();
    for &from in sources {
        editor.redirect(from, block, middle);
    }
    for (phi, inputs) in phis.into_iter().zip(inputs) {
        let mut joined = inputs[0];
        if inputs.iter().any(|&input| input != joined) {
            let op = Op::Phi(editor.add_list(&inputs));
            joined = editor.insert(Place::Start(middle), Inst { op, ..editor[phi] }).into();
        }
        editor.set_incoming(phi, middle, joined);
    }
    middle
}
