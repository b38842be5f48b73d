//! Dead store elimination: removes a store, `memset` or `memcpy` whose effect nothing can see.
//!
//! ```text
//! store i32 0, ptr %p
//! %x = load i32, ptr %other   =>   %x = load i32, ptr %other
//! store i32 %x, ptr %p             store i32 %x, ptr %p
//! ```
//!
//! A write is dead if every path overwrites or frees its bytes before they may be read, if it is to
//! a stack slot that is not read again, or if it stores what was just loaded from there. Barriers,
//! atomics, volatile accesses and calls may show memory to others, so they count as reading all but
//! the slots that do not escape.
//!
//! No path is followed over a back edge. So equal bases are equal addresses, and no endless loop
//! keeps the overwrite from happening. A poison address is undefined behaviour in either write.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{BlockId, Editor, Function, InstId, Intrinsic, Op, Table, Type, Value};

use crate::analysis::{AliasAnalysis, Iterations, MemoryLocation};
use crate::{Context, Remark};

/// How many accesses and edges after a write are looked at, on all paths together.
const MAX_STEPS: usize = 32;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let accesses = accesses(function);
    let slots = Slots::find(function, cx, &accesses);
    let eliminator = Eliminator { function, cx, accesses: &accesses, slots: slots.as_ref() };
    let mut editor = Editor::new(function);
    for (position, &(id, access)) in accesses.iter().enumerate() {
        let (Access::Write(written) | Access::PaddedWrite(written)) = access else { continue };
        if let Some(reason) = eliminator.why_dead(id, written, position + 1) {
            cx.remark(id, Remark::Rewrote(reason));
            editor.remove(id);
        }
    }
    editor.finish_clean()
}

#[derive(Clone, Copy)]
enum Access {
    Read(MemoryLocation),
    Write(MemoryLocation),
    /// May skip some of its bytes: the padding of an aggregate, or those past an unknown length.
    PaddedWrite(MemoryLocation),
    /// The end of a slot's lifetime.
    Free(Value),
    /// May read anything that has escaped, let another thread do so, or never return.
    Opaque,
    Terminator,
}

/// In program order. A copy is a read and then a write.
fn accesses(function: &Function) -> Vec<(InstId, Access)> {
    let mut accesses = Vec::new();
    for (id, inst) in function.insts() {
        let access = match inst.op {
            op if op.is_terminator() => Access::Terminator,
            Op::Intrinsic { intrinsic: Intrinsic::LifetimeEnd, args, .. } => {
                Access::Free(function.list(args)[0])
            }
            op if function.effects(&op).is_repeatable() || op.is_marker() => continue,
            Op::Alloca { .. } => continue,
            op if let Some(location) = MemoryLocation::of(function, id) => match op {
                Op::Store { value, .. } if let Type::Aggregate(_) = function.type_of(value) => {
                    Access::PaddedWrite(location)
                }
                Op::Store { .. } => Access::Write(location),
                _ => Access::Read(location),
            },
            op if let Some((written, read)) = MemoryLocation::of_bulk(function, op) => {
                accesses.extend(read.map(|read| (id, Access::Read(read))));
                if written.size == MemoryLocation::UNBOUNDED {
                    Access::PaddedWrite(written)
                } else {
                    Access::Write(written)
                }
            }
            _ => Access::Opaque,
        };
        accesses.push((id, access));
    }
    accesses
}

struct Eliminator<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    accesses: &'a [(InstId, Access)],
    slots: Option<&'a Slots<'a>>,
}

impl Eliminator<'_> {
    /// `next` is the position of the access after the write.
    fn why_dead(&self, id: InstId, written: MemoryLocation, next: usize) -> Option<&'static str> {
        let function = self.function;
        if self.slots.is_some_and(|slots| slots.is_never_read_after(function, id, written.base)) {
            return Some("nothing reads this variable afterwards");
        }
        if self.stores_what_is_there(id, &written) {
            return Some("this stores what is there already");
        }
        // Most writes are not overwritten at all, and that takes no alias analysis to see.
        if !self.is_overwritten(written, next, |_, _| false) {
            return None;
        }
        let may_alias = |a: &MemoryLocation, b: &MemoryLocation| {
            self.cx.aliases().may_alias(function, a, b, Iterations::Same)
        };
        if !self.is_overwritten(written, next, may_alias) {
            // A slot is there to be read, which is not worth a remark.
            if self.slot(&written).is_none() {
                self.cx.remark(id, Remark::Declined("this may be read before it is overwritten"));
            }
            return None;
        }
        Some("this is overwritten or freed before anything reads it")
    }

    fn stores_what_is_there(&self, store: InstId, written: &MemoryLocation) -> bool {
        let Eliminator { function, cx, .. } = *self;
        let Op::Store { value, .. } = function[store].op else { return false };
        let Some(load) = value.as_inst() else { return false };
        let read = MemoryLocation::of(function, load);
        read.and_then(|read| written.distance_to(&read, function)) == Some(0)
            && !cx.clobbers().between(function, cx.loops(), load, store).may_write(
                function,
                cx.aliases(),
                written,
            )
    }

    /// Whether each path from the access at `start` overwrites or frees all of `written` before it
    /// reads any.
    fn is_overwritten(
        &self,
        written: MemoryLocation,
        start: usize,
        may_alias: impl Fn(&MemoryLocation, &MemoryLocation) -> bool,
    ) -> bool {
        let function = self.function;
        let slot = self.slot(&written);
        let may_see = |id, live: &MemoryLocation| {
            slot.is_none() || self.cx.aliases().may_read(function, id, live, Iterations::Same)
        };
        // Each path's next access, and the bytes that it has yet to overwrite.
        let mut worklist: SmallVec<[_; 4]> = smallvec::smallvec![(start, written)];
        for _ in 0..MAX_STEPS {
            let Some((position, mut live)) = worklist.pop() else { break };
            let (id, access) = &self.accesses[position];
            match access {
                Access::Read(read) if may_alias(&live, read) => return false,
                Access::Opaque if may_see(*id, &live) => return false,
                Access::Write(later) => trim(function, &mut live, later),
                &Access::Free(freed) if slot.map(Value::from) == Some(freed) => continue,
                Access::Terminator => {
                    let block = function.block_of(*id);
                    let successors = function.cfg().successors(block);
                    let is_seen_by_caller = successors.is_empty() && slot.is_none();
                    if is_seen_by_caller
                        || successors.len() > MAX_STEPS
                        || successors.iter().any(|&to| to <= block)
                    {
                        return false;
                    }
                    worklist.extend(successors.iter().map(|&to| (self.first_access(to), live)));
                    continue;
                }
                Access::Read(_) | Access::PaddedWrite(_) | Access::Free(_) | Access::Opaque => {}
            }
            if live.size > 0 {
                worklist.push((position + 1, live));
            }
        }
        worklist.is_empty()
    }

    fn slot(&self, location: &MemoryLocation) -> Option<InstId> {
        self.slots?.aliases.slot(self.function, location.base)
    }

    fn first_access(&self, block: BlockId) -> usize {
        let start = self.function.insts_in(block).start();
        self.accesses.partition_point(|&(id, _)| id < start)
    }
}

/// Takes what `later` overwrites off either end of `live`.
fn trim(function: &Function, live: &mut MemoryLocation, later: &MemoryLocation) {
    let Some(start) = live.distance_to(later, function) else { return };
    if live.size == MemoryLocation::UNBOUNDED {
        return;
    }
    let end = start.saturating_add_unsigned(later.size);
    let [start, end] = [start, end].map(|offset| (offset.max(0) as u64).min(live.size));
    if start == 0 {
        live.offset += end as i64;
        live.size -= end;
    } else if end == live.size {
        live.size = start;
    }
}

/// The stack slots and `byval` parameters, which returning frees.
struct Slots<'a> {
    aliases: &'a AliasAnalysis,
    last_reads: FxHashMap<InstId, InstId>,
    /// For each block, the first in program order that a path from its end reaches.
    earliest_reachable: Table<BlockId, Option<BlockId>>,
}

impl<'a> Slots<'a> {
    fn find(
        function: &Function,
        cx: &'a dyn Context,
        accesses: &[(InstId, Access)],
    ) -> Option<Slots<'a>> {
        let header = &function.header;
        let is_slot = |op| match op {
            // Most kernels have such a parameter, and hardly any that is still written.
            Op::Param(index) => {
                !header.is_kernel && header.signature.params[index as usize].byval.is_some()
            }
            _ => matches!(op, Op::Alloca { .. }),
        };
        function.insts().find(|(_, inst)| is_slot(inst.op))?;
        let aliases = cx.aliases();
        let mut last_reads = FxHashMap::default();
        for &(id, access) in accesses {
            let mut note =
                |pointer| last_reads.extend(aliases.slot(function, pointer).zip(Some(id)));
            match access {
                Access::Read(read) => note(read.base),
                Access::Opaque => function.for_each_operand(function[id].op, note),
                _ => {}
            }
        }
        Some(Slots { aliases, last_reads, earliest_reachable: earliest_reachable(function) })
    }

    fn is_never_read_after(&self, function: &Function, write: InstId, pointer: Value) -> bool {
        let slot = self.aliases.slot(function, pointer);
        let Some(slot) = slot.filter(|&it| !self.aliases.escapes(it)) else { return false };
        let earliest = self.earliest_reachable[function.block_of(write)];
        self.last_reads.get(&slot).is_none_or(|&read| {
            read <= write && earliest.is_none_or(|block| function.block_of(read) < block)
        })
    }
}

fn earliest_reachable(function: &Function) -> Table<BlockId, Option<BlockId>> {
    let mut earliest = function.block_table(None);
    let mut worklist = Vec::new();
    for target in function.blocks() {
        worklist.push(target);
        while let Some(block) = worklist.pop() {
            for &from in function.cfg().predecessors(block) {
                if earliest[from].is_none() {
                    earliest[from] = Some(target);
                    worklist.push(from);
                }
            }
        }
    }
    earliest
}
