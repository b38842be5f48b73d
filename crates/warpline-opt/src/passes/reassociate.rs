//! Regroups a chain of one associative operator so that its constants meet, and so do the operands
//! that a loop does not change.
//!
//! ```text
//! loop:                                loop:
//!   %t = xor i32 %x, %a          =>      %t = xor i32 %a, %b       ; for licm to hoist
//!   %y = xor i32 %t, %b                  %y = xor i32 %x, %t
//! ```
//!
//! Each operand is still used once. The new instructions have no flag that makes poison, so they
//! are poison only if an operand is. Floats are regrouped only where each step has `reassoc nsz`.

use std::cell::OnceCell;

use smallvec::SmallVec;
use warpline_ir::{BinOp, Editor, Flags, Function, Inst, InstId, Op, Table, Value};

use crate::utils::Cursor;
use crate::{Context, Remark, cost};

const MAX_LINKS: usize = 15;
const REGROUPABLE: Flags = Flags::REASSOC.union(Flags::NSZ);

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    let mut is_absorbed = function.inst_table(false);
    let addressing = OnceCell::new();
    for (root, inst) in function.insts().rev() {
        let Some(op) = associative(inst) else { continue };
        let is_chain = function
            .any_operand(inst.op, |it| function.definition(it).and_then(associative) == Some(op));
        if !is_chain || is_absorbed[root] {
            continue;
        }
        let mut chain = Chain::new(function, cx, root, op);
        chain.links.iter().for_each(|&link| is_absorbed[link] = true);
        if !chain.pays() {
            continue;
        }
        let has_no_wrap = |&link: &InstId| function[link].flags.intersects(Flags::NO_WRAP);
        if chain.links.iter().all(has_no_wrap)
            && addressing.get_or_init(|| find_addressing(function))[root]
        {
            cx.remark(
                root,
                Remark::Declined("regrouped, this index would not be known not to wrap"),
            );
        } else {
            cx.remark(root, Remark::Rewrote("its constant or invariant operands are now combined"));
            chain.rebuild(&mut editor);
        }
    }
    editor.finish_clean()
}

#[inline]
fn associative(inst: &Inst) -> Option<BinOp> {
    match inst.op {
        Op::Binary(op, ..)
            if op.is_commutative() && (!op.is_float() || inst.flags.contains(REGROUPABLE)) =>
        {
            Some(op)
        }
        _ => None,
    }
}

/// A tree of one operator within a block, whose inner results have no other use.
struct Chain<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    op: BinOp,
    /// The root first.
    links: SmallVec<[InstId; 4]>,
    /// Each with its rank: how many of the loops around the chain compute it.
    variables: SmallVec<[(Value, u32); 4]>,
    constants: SmallVec<[Value; 2]>,
    /// How many loops are around the chain, and how many links the innermost must compute.
    depth: u32,
    variant_links: usize,
}

impl<'a> Chain<'a> {
    fn new(function: &'a Function, cx: &'a dyn Context, root: InstId, op: BinOp) -> Chain<'a> {
        let mut chain = Chain {
            function,
            cx,
            op,
            links: SmallVec::new(),
            variables: SmallVec::new(),
            constants: SmallVec::new(),
            depth: cx.loops().depth(function.block_of(root)),
            variant_links: 0,
        };
        chain.add_link(root);
        chain
    }

    /// Gives the highest rank among its operands.
    fn add_link(&mut self, link: InstId) -> u32 {
        let function = self.function;
        let block = function.block_of(link);
        self.links.push(link);
        let mut highest = 0;
        function.for_each_operand(function[link].op, |operand| {
            let Some(id) = operand.as_inst() else { return self.constants.push(operand) };
            let is_link = associative(&function[id]) == Some(self.op)
                && function.block_of(id) == block
                && self.links.len() < MAX_LINKS
                && self.cx.uses().is_single(operand);
            highest =
                highest.max(if is_link { self.add_link(id) } else { self.add_variable(id, link) });
        });
        self.variant_links += usize::from(highest == self.depth);
        highest
    }

    fn add_variable(&mut self, id: InstId, user: InstId) -> u32 {
        let loops = self.cx.loops();
        let mut around = loops.enclosing(self.function.block_of(user)).take(cost::MAX_LOOP_DEPTH);
        let home = around.find(|&it| loops.contains(it, self.function.block_of(id)));
        let rank = home.map_or(0, |it| loops[it].depth);
        self.variables.push((id.into(), rank));
        rank
    }

    /// Whether fewer links would run in the innermost loop, or anywhere.
    fn pays(&self) -> bool {
        let variant = self.variables.iter().filter(|&&(_, rank)| rank == self.depth).count();
        let has_invariant = variant < self.variables.len();
        self.constants.len() > 1
            || has_invariant && variant + self.constants.len() < self.variant_links
    }

    /// The constant comes last, where it can be an offset and needs no register.
    fn rebuild(&mut self, editor: &mut Editor) {
        let root = self.links[0];
        let ty = editor[root].ty;
        let liberties = Flags::FAST_MATH - Flags::POISON;
        let flags = self.links.iter().fold(liberties, |all, &link| all & editor[link].flags);
        self.variables.sort_by_key(|&(_, rank)| rank);
        let mut cursor = Cursor::before(editor, root);
        let mut combine = |a, b| cursor.add_with(Op::Binary(self.op, a, b), ty, flags);
        let constant = self.constants.iter().copied().reduce(&mut combine);
        let operands = self.variables.iter().map(|&(value, _)| value).chain(constant);
        let result = operands.reduce(combine).expect("a chain has operands");
        editor.replace(root, result);
    }
}

/// The integers that an address or a comparison is computed from. Scalar evolution follows those
/// by their no-wrap flags, and then finds the invariant parts itself.
fn find_addressing(function: &Function) -> Table<InstId, bool> {
    let mut is_addressing = function.inst_table(false);
    for (id, inst) in function.insts().rev() {
        let passes_on = match inst.op {
            Op::Gep { .. } | Op::ICmp(..) => true,
            Op::Binary(..) | Op::Cast(..) | Op::Phi(_) => is_addressing[id],
            _ => false,
        };
        if passes_on {
            function.for_each_operand(inst.op, |operand| {
                operand.as_inst().into_iter().for_each(|used| is_addressing[used] = true);
            });
        }
    }
    is_addressing
}
