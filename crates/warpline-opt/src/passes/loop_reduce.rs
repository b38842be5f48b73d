//! Loop strength reduction: finds the cheapest way for a loop to get its addresses, and has
//! induction variables that move together share one phi.
//!
//! ```text
//! loop:                               loop:
//!   %j = add nsw i32 %i, %offset        %p = phi [%first, %entry], [%next, %loop]
//!   %p = gep %base, %j * 4        =>    use(%p)
//!   use(%p)                             %next = gep %p, 4
//! ```
//!
//! An address may become one of the [`pointers`] that step with the loop, get one of the invariant
//! [`bases`], or have its index become one of the [`indices`] that do. Each such [`Candidate`] has
//! a price, and those of a loop are chosen together.
//!
//! Nothing new has a flag, so it equals the address wherever that is not poison. A step is used in
//! each iteration, so it is frozen if it may be `undef`.
//!
//! | an address from | machine instructions in each iteration | registers | needs |
//! | --- | --- | --- | --- |
//! | a pointer | 1 for a 32-bit stride, or for a constant in a loop that ptxas unrolls; else 2 | 2 | an even step |
//! | a base | 1, or 2 for bytes or a 64-bit term | 2 | sums that cannot wrap |
//! | an index | 1, and 1 for each address that uses it | 1 | an even step; it may wrap |

mod bases;
mod choice;
mod indices;
mod induction;
mod pointers;
mod variables;

use rustc_hash::FxHashMap;
use warpline_ir::{Editor, Function, InstId, Op};

use self::bases::Split;
use self::choice::Candidate;
use self::pointers::Pointer;
use crate::analysis::{LoopId, Loops, Recurrence};
use crate::utils::{Freezer, Savings, is_final_address};
use crate::{Context, cost};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut reducer = Reducer {
        function,
        cx,
        loops: cx.loops(),
        editor: Editor::new(function),
        savings: Savings::new(function, cx.uses()),
        freezer: Freezer::default(),
        added_registers: 0,
    };
    let mut addresses = reducer.addresses_by_loop();
    for within in cx.loops().ids() {
        if let Some(addresses) = addresses.remove(&within) {
            reducer.reduce(within, &addresses);
        }
    }
    for within in cx.loops().ids() {
        reducer.remove_redundant_variables(within);
    }
    reducer.editor.finish_clean()
}

struct Reducer<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    loops: &'a Loops,
    editor: Editor<'a>,
    savings: Savings<'a>,
    freezer: Freezer,
    /// To the loop at hand.
    added_registers: u32,
}

enum Formula {
    Pointer(Pointer),
    Base(Split),
    Index(Recurrence),
}

impl Reducer<'_> {
    /// Each under its innermost loop, if that has one way in.
    fn addresses_by_loop(&self) -> FxHashMap<LoopId, Vec<InstId>> {
        let Reducer { function, loops, cx, .. } = *self;
        let mut addresses = FxHashMap::<_, Vec<_>>::default();
        for block in function.blocks() {
            if let Some(within) = loops.innermost(block).filter(|&it| loops[it].entry.is_some()) {
                let is_open = |&id: &InstId| {
                    is_final_address(function, cx, id) && !self.is_minimal(within, id)
                };
                for id in function.insts_in(block).filter(is_open) {
                    addresses.entry(within).or_default().push(id);
                }
            }
        }
        addresses
    }

    /// Whether it is one instruction from an invariant base and a counter, as most are.
    fn is_minimal(&self, within: LoopId, address: InstId) -> bool {
        let function = self.function;
        let Op::Gep { base, .. } = function[address].op else { return false };
        !self.loops.computes(within, function, base)
            && cost::alone(function, address) <= 1
            && cost::narrow_index(function, address)
                .is_some_and(|it| function[it].op.is_block_input())
    }

    /// The formulas of one instruction get the first choice. An index may serve several addresses
    /// with one register, and so comes before the formulas that need 64-bit arithmetic.
    fn reduce(&mut self, within: LoopId, addresses: &[InstId]) {
        self.added_registers = 0;
        let is_cheap = |candidate: &Candidate| candidate.price <= 1;
        let (cheap_pointers, dear_pointers): (Vec<_>, Vec<_>) =
            self.pointer_candidates(within, addresses).into_iter().partition(is_cheap);
        let (cheap_bases, dear_bases) =
            self.base_candidates(within, addresses).into_iter().partition(is_cheap);
        let mut pointers = self.rewrite_best(within, cheap_pointers);
        self.rewrite_best(within, cheap_bases);
        let indices = self.index_candidates(within, addresses);
        self.rewrite_best(within, indices);
        pointers.extend(dear_pointers);
        let declined = self.rewrite_best(within, pointers);
        self.rewrite_best(within, dear_bases);
        declined.iter().for_each(|pointer| self.explain_declined(within, pointer));
    }

    /// Gives the rest back.
    fn rewrite_best(&mut self, within: LoopId, candidates: Vec<Candidate>) -> Vec<Candidate> {
        let (chosen, rest) = self.choose(within, candidates);
        for Candidate { replaced, formula, .. } in chosen {
            match formula {
                Formula::Pointer(pointer) => self.add_pointer(within, &replaced, &pointer),
                Formula::Base(split) => self.add_base(within, replaced[0], &split),
                Formula::Index(recurrence) => self.add_index(within, replaced[0], &recurrence),
            }
        }
        rest
    }
}
