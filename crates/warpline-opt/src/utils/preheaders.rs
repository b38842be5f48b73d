//! Where to compute what a loop needs once.

use rustc_hash::FxHashMap;
use warpline_ir::{BlockId, Editor};

use crate::analysis::{LoopId, Loops};

#[derive(Default)]
pub(crate) struct Preheaders(FxHashMap<LoopId, BlockId>);

impl Preheaders {
    /// A block that leads only to the loop, which has a single entry. It is made if need be.
    pub(crate) fn of(&mut self, editor: &mut Editor, loops: &Loops, id: LoopId) -> BlockId {
        *self.0.entry(id).or_insert_with(|| {
            let entry = loops[id].entry.expect("the caller has checked");
            match editor.successors(entry) {
                [_] => entry,
                _ => editor.split_edge(entry, loops[id].header),
            }
        })
    }
}
