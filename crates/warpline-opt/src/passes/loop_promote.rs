//! Keeps memory in a register while a loop updates it.
//!
//! ```text
//! loop:                                %first = load float, ptr %p
//!   %old = load float, ptr %p          loop:
//!   %new = fadd float %old, %x    =>     %old = phi [%first, %entry], [%new, %loop]
//!   store float %new, ptr %p             %new = fadd float %old, %x
//!                                      exit:
//!                                        store float %new, ptr %p
//! ```
//!
//! Nothing else in the loop may touch those bytes or show them to another thread. No store is
//! invented that another thread could see: unless one is sure to run or the memory is a private
//! slot, the stores stay and only the loads go. The load before the loop is sure not to fault, and
//! promises nothing of its value.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warpline_ir::{
    Access, Align, BlockId, Editor, Effects, FactsId, Function, InstId, Op, Place, SsaUpdater,
    Type, Value,
};

use crate::analysis::{Iterations, LoopId, Loops, MemoryLocation, MustExecute};
use crate::utils::Cursor;
use crate::{Context, Remark};

/// Each takes a register for the whole loop.
const MAX_LOCATIONS: usize = 32;
/// Larger loops are left alone, which keeps deep nests linear.
const MAX_BLOCKS: usize = 128;
const MAX_ACCESSES: usize = 512;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let mut promoter = None;
    for id in loops.ids() {
        let Some(memory) = LoopMemory::new(function, loops, id) else { continue };
        for store in memory.invariant_stores(function, cx, id) {
            let promoter = promoter.get_or_insert_with(|| Promoter {
                function,
                cx,
                editor: Editor::new(function),
                must_execute: MustExecute::new(function, loops),
                edges: FxHashMap::default(),
            });
            if let Some(variable) = promoter.examine(id, &memory, store) {
                promoter.promote(id, &variable);
            }
        }
    }
    promoter?.editor.finish_clean()
}

/// The instructions of a loop that access memory, or may keep the rest from running.
struct LoopMemory {
    insts: Vec<(InstId, Option<MemoryLocation>)>,
    /// Then only a private slot can be kept in a register.
    synchronises: bool,
}

impl LoopMemory {
    /// `None` for a loop that is not suitable.
    fn new(function: &Function, loops: &Loops, id: LoopId) -> Option<LoopMemory> {
        let blocks = loops.blocks(id);
        // An exit that closes an outer loop carries its hints, and must not be split.
        if loops[id].entry.is_none()
            || blocks.len() > MAX_BLOCKS
            || loops.exits(id, function.cfg()).any(|(from, to)| to <= from)
        {
            return None;
        }
        let mut memory = LoopMemory { insts: Vec::new(), synchronises: false };
        for inst in blocks.iter().flat_map(|&block| function.insts_in(block)) {
            let effects = function.effects(&function[inst].op);
            if effects.intersects(Effects::READS | Effects::WRITES | Effects::MAY_NOT_RETURN) {
                memory.synchronises |= effects.contains(Effects::WRITES | Effects::HIDDEN_STATE);
                memory.insts.push((inst, MemoryLocation::of(function, inst)));
                if memory.insts.len() > MAX_ACCESSES {
                    return None;
                }
            }
        }
        Some(memory)
    }

    /// A store for each address that is the same throughout the loop; inner loops have their own turn.
    fn invariant_stores(
        &self,
        function: &Function,
        cx: &dyn Context,
        within: LoopId,
    ) -> Vec<InstId> {
        let loops = cx.loops();
        let mut stores = IndexMap::<_, _, FxBuildHasher>::default();
        for &(id, location) in self.insts.iter().filter(|it| function[it.0].ty == Type::Void) {
            if let Some(location) = location
                && loops.innermost(function.block_of(id)) == Some(within)
                && !loops.computes(within, function, location.base)
                && (!self.synchronises || cx.aliases().is_private(function, location.base))
            {
                stores.entry(location.start(function)).or_insert(id);
            }
        }
        stores.into_values().take(MAX_LOCATIONS).collect()
    }
}

struct Promoter<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    must_execute: MustExecute,
    /// The blocks that were put on edges. One loop's exit may be the next one's entry.
    edges: FxHashMap<(BlockId, BlockId), BlockId>,
}

/// Memory that a loop accesses as a whole and by one type.
struct Variable {
    location: MemoryLocation,
    ty: Type,
    align: Align,
    /// In program order within each block.
    accesses: Vec<InstId>,
    sinks_stores: bool,
}

impl Promoter<'_> {
    fn examine(&self, within: LoopId, memory: &LoopMemory, store: InstId) -> Option<Variable> {
        let Promoter { function, cx, .. } = *self;
        let loops = cx.loops();
        let aliases = cx.aliases();
        let location =
            MemoryLocation::of(function, store).filter(|_| self.editor.contains(store))?;
        let (ty, _) =
            type_and_align(function, store).filter(|it| !matches!(it.0, Type::Aggregate(_)))?;
        let is_member = |&&(id, other): &&(InstId, Option<MemoryLocation>)| {
            other.is_some_and(|other| location.distance_to(&other, function) == Some(0))
                && type_and_align(function, id).is_some_and(|(other, _)| other == ty)
        };
        let accesses: Vec<_> = memory.insts.iter().filter(is_member).map(|it| it.0).collect();
        let others = memory.insts.iter().map(|it| it.0).filter(|id| !accesses.contains(id));
        let mut promises: Vec<_> = accesses.iter().map(|&id| function[id].op.facts()).collect();
        promises.dedup();
        // Whether something else writes it, or with `or_reads` reads it, by any of the promises.
        let is_shared = |promises: &[FactsId], or_reads: bool| {
            let mut locations = promises.iter().map(|&facts| MemoryLocation { facts, ..location });
            locations.any(|it| {
                others.clone().any(|id| {
                    aliases.may_write(function, id, &it, Iterations::Any)
                        || or_reads && aliases.may_read(function, id, &it, Iterations::Any)
                })
            })
        };
        if promises.len() > MAX_LOCATIONS || is_shared(&promises, false) {
            cx.remark(store, Remark::Declined("something else in the loop may write this too"));
            return None;
        }
        let aligns = accesses.iter().filter_map(|&id| Some(type_and_align(function, id)?.1));
        let align = aligns.min()?;
        let is_sure = |&id: &InstId| {
            loops.innermost(function.block_of(id)) == Some(within)
                && self.must_execute.contains(function, id)
        };
        if !accesses.iter().any(is_sure) && !location.is_dereferenceable(function, align) {
            cx.remark(store, Remark::Declined("the loop may not access this at all"));
            return None;
        }
        let is_store = |&id: &InstId| function[id].ty == Type::Void;
        let sinks_stores = if accesses.iter().any(|id| is_store(id) && is_sure(id)) {
            !is_shared(&promises, true)
        } else {
            // The promises of a store that never runs say nothing of the one that is invented.
            self.is_always_writable(location.base) && !is_shared(&[FactsId::NONE], true)
        };
        let removes_any = sinks_stores || !accesses.iter().all(is_store);
        removes_any.then_some(Variable { location, ty, align, accesses, sinks_stores })
    }

    /// A slot with lifetime markers may be dead while the loop runs.
    fn is_always_writable(&self, pointer: Value) -> bool {
        let Promoter { function, cx, .. } = *self;
        cx.aliases().slot(function, pointer).is_some_and(|slot| {
            !cx.aliases().escapes(slot)
                && cx.uses().users(slot).iter().all(|&user| !function[user].op.is_marker())
        })
    }

    fn promote(&mut self, within: LoopId, variable: &Variable) {
        let Variable { location, ty, align, ref accesses, sinks_stores } = *variable;
        let Promoter { function, cx, .. } = *self;
        let loops = cx.loops();
        // An outer loop has taken its loads already.
        if accesses.iter().any(|&id| !self.editor.contains(id)) {
            return;
        }
        let like = accesses[0];
        cx.remark(like, Remark::Rewrote("this memory is kept in a register while the loop runs"));
        let access = Access::plain(align);
        let entry = loops[within].entry.expect("the loop is suitable");
        let preheader = self.block_on_edge(entry, loops[within].header);
        let mut cursor = Cursor::new(&mut self.editor, Place::End(preheader), like);
        let ptr = cursor.offset(location.base, location.offset);
        let initial = cursor.add(Op::Load { ptr, access, facts: FactsId::NONE }, ty);

        let mut exits: Vec<_> = loops.exits(within, function.cfg()).collect();
        exits.sort_unstable();
        exits.dedup();
        let exits = exits.into_iter().filter(|_| sinks_stores);
        let exits: Vec<_> = exits.map(|(from, to)| self.block_on_edge(from, to)).collect();
        let mut updater = SsaUpdater::new(ty, function[like].origin);
        updater.define(preheader, initial);
        for &id in accesses {
            stored_value(function, id).inspect(|&it| updater.define(function.block_of(id), it));
        }
        for block in exits {
            let value = updater.live_out(&mut self.editor, block);
            let store = Op::Store { ptr, value, access, facts: FactsId::NONE };
            Cursor::new(&mut self.editor, Place::End(block), like).add(store, Type::Void);
        }
        for in_block in accesses.chunk_by(|&a, &b| function.block_of(a) == function.block_of(b)) {
            self.rewrite_block(in_block, &mut updater, sinks_stores);
        }
    }

    fn rewrite_block(&mut self, accesses: &[InstId], updater: &mut SsaUpdater, sinks_stores: bool) {
        let block = self.function.block_of(accesses[0]);
        let mut current = None;
        for &id in accesses {
            if let Some(value) = stored_value(self.function, id) {
                current = Some(value);
                if sinks_stores {
                    self.editor.remove(id);
                }
            } else {
                let value =
                    *current.get_or_insert_with(|| updater.live_in(&mut self.editor, block));
                self.editor.replace(id, value);
            }
        }
    }

    /// A block whose end is reached just when the edge is taken.
    fn block_on_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        if self.function.cfg().successors(from).len() == 1 {
            return from;
        }
        *self.edges.entry((from, to)).or_insert_with(|| self.editor.split_edge(from, to))
    }
}

fn stored_value(function: &Function, id: InstId) -> Option<Value> {
    if let Op::Store { value, .. } = function[id].op { Some(value) } else { None }
}

fn type_and_align(function: &Function, id: InstId) -> Option<(Type, Align)> {
    match function[id].op {
        Op::Load { access, .. } => Some((function[id].ty, access.align)),
        Op::Store { value, access, .. } => Some((function.type_of(value), access.align)),
        _ => None,
    }
}
