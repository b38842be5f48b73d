//! Straight-line strength reduction: computes a value from a similar one that dominates it, its
//! *basis*, where adding the difference, a *step*, is cheaper.
//!
//! ```text
//! %x = mul i32 %b, %s            %x = mul i32 %b, %s
//! %c = add i32 %b, 1        =>   %y = add i32 %x, %s
//! %y = mul i32 %c, %s
//! ```
//!
//! Integers are compared by their [`forms`]. These hold modulo 2ⁿ, so a basis that might be poison
//! only has to lose its flags. Addresses are compared by their SCEV, which relies on flags; so their
//! basis must be one that cannot be poison, or needs [`repair`]. The stride gains a use, so it is
//! frozen if it may be `undef`.

mod addresses;
mod forms;
mod integers;
mod repair;

use rustc_hash::FxHashMap;
use warpline_ir::{Editor, Function, InstId, Value};

use self::repair::Values;
use crate::Context;
use crate::utils::{Freezer, Savings};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut reducer = Reducer {
        function,
        cx,
        editor: Editor::new(function),
        savings: Savings::new(function, cx.uses()),
        freezer: Freezer::default(),
        poison_sources: FxHashMap::default(),
        orphans: Vec::new(),
    };
    // Addresses go first: what only they needed is then not worth reducing.
    reducer.reduce_addresses();
    reducer.reduce_integers();
    reducer.remove_orphans();
    reducer.editor.finish()
}

struct Reducer<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    savings: Savings<'a>,
    freezer: Freezer,
    /// An address that was rewritten or repaired equals its SCEV unless one of these is poison.
    poison_sources: FxHashMap<InstId, Values>,
    /// The operands of what was replaced, which may now be dead.
    orphans: Vec<InstId>,
}

impl Reducer<'_> {
    fn replace(&mut self, id: InstId, value: Value) {
        self.release_operands(id);
        self.editor.replace(id, value);
    }

    fn release_operands(&mut self, id: InstId) {
        self.editor.for_each_operand(self.editor[id].op, |it| self.orphans.extend(it.as_inst()));
    }

    /// Removes what the rewrites have left dead, without a sweep over the rest.
    fn remove_orphans(&mut self) {
        while let Some(id) = self.orphans.pop() {
            let Some(id) = self.editor.resolve(id.into()).as_inst() else { continue };
            let op = self.editor[id].op;
            let is_pure = !op.is_block_input() && self.editor.effects(&op).is_repeatable();
            if is_pure && self.editor.contains(id) && self.editor.users(id).next().is_none() {
                self.release_operands(id);
                self.editor.remove(id);
            }
        }
    }
}
