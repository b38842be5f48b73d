//! Replaces calls with copies of their callees.
//!
//! ```text
//! head:  a                      head:  a, and the callee's entry block
//!        r = call f(x)    =>           ... its other blocks, with x for the parameter
//!        b                      tail:  r = phi of what it returns
//!                                      b
//! ```
//!
//! A callee of one block needs no tail. A parameter's `noalias` and `align` pass to the accesses
//! through it. Other promises of the call are dropped, which only makes the result more defined.
//!
//! The callee's stack slots move to the caller's entry block, and so serve for many calls. Their
//! lifetime markers come along, and bound each of those uses. A slot without any lives for the call.

mod noalias;

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{
    Align, BlockId, Cfg, ConstKind, DataFlowGraph, Editor, Facts, FactsId, Function, Id, Importer,
    Inst, InstId, Intrinsic, Motion, Name, Op, Origin, Param, Place, Table, Target, Type, Value,
};

use self::noalias::NoAliasScopes;
use crate::analysis::MemoryLocation;

/// The copies add at most this many instructions to a caller, plus [`GROWTH_FACTOR`] times its own.
/// The calls that do not fit stay calls.
pub(super) const FREE_GROWTH: usize = 1 << 18;
const GROWTH_FACTOR: usize = 64;
/// How deep copies for indirect calls may nest. A function may be passed to itself.
const MAX_INDIRECTIONS: u32 = 4;

#[derive(Debug, PartialEq, Eq)]
pub struct Inlined {
    pub function: Function,
    /// In ascending order of `first`.
    pub sites: Vec<Site>,
}

/// One copy of a callee.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Site {
    pub callee: Name,
    pub call: Origin,
    /// What is added to the callee's own origins.
    pub first: Origin,
    /// The first origin that is free after them.
    end: Origin,
}

/// Inlines each call for which `body_of` gives a [canonical](Function::canonical) callee, and the
/// calls within the copies too; so it must give none whose direct calls lead back to itself.
/// `earlier_sites` are the copies that the caller holds already.
pub fn inline<'a>(
    caller: &'a Function,
    earlier_sites: &[Site],
    body_of: impl Fn(&Name) -> Option<&'a Function>,
) -> Option<Inlined> {
    let calls_from = |editor: &Editor, first: usize, outer_indirections: u32| -> Vec<_> {
        let call = |id: InstId| {
            let op = editor[id].op;
            let callee = body_of(known_callee(editor, op)?)?;
            let indirections = outer_indirections + u32::from(editor.direct_callee(op).is_none());
            (indirections <= MAX_INDIRECTIONS).then_some((id, callee, indirections))
        };
        (first..editor.inst_count()).map(InstId::new).filter_map(call).collect()
    };
    let mut inliner = Inliner {
        editor: Editor::new(caller),
        last_slot: None,
        shared_slots: FxHashMap::default(),
        sites: earlier_sites.to_vec(),
        next_scope: caller.alias_scope_count(),
        calls_in_cycles: calls_in_cycles(caller).collect(),
    };
    let mut worklist = calls_from(&inliner.editor, 0, 0);
    if worklist.is_empty() {
        return None;
    }
    // Splitting the entry block must not leave the caller's own slots behind.
    for id in caller.insts_in(Cfg::ENTRY).filter(|&id| is_static_alloca(&caller[id])) {
        inliner.gather_slot(id);
    }
    let max_size = FREE_GROWTH + GROWTH_FACTOR * caller.inst_count();
    // The last call first, so that no instruction is moved to a new tail twice.
    while let Some((call, callee, indirections)) = worklist.pop() {
        let size = inliner.editor.inst_count();
        if size + callee.inst_count() <= max_size && inliner.fits(call, callee) {
            inliner.expand(call, callee);
            worklist.extend(calls_from(&inliner.editor, size, indirections));
        }
    }
    Some(Inlined { function: inliner.editor.finish()?, sites: inliner.sites })
}

/// The function that an instruction calls by name, or through a constant pointer.
pub fn known_callee(dfg: &DataFlowGraph, op: Op) -> Option<&Name> {
    match op {
        Op::Call { callee, args, .. } if dfg.callees[callee].target == Target::Indirect => {
            let (symbol, offset) = dfg.address(*dfg.list(args).last()?)?;
            (offset == 0).then(|| &dfg.symbols[symbol].name)
        }
        _ => dfg.direct_callee(op),
    }
}

struct Inliner<'a> {
    editor: Editor<'a>,
    /// Stack slots gather at the start of the entry block, where they are allocated once.
    last_slot: Option<InstId>,
    /// No two copies of a callee run at once, so they can share the slots that will stay in memory.
    shared_slots: FxHashMap<(Name, InstId), InstId>,
    sites: Vec<Site>,
    next_scope: u32,
    calls_in_cycles: FxHashSet<InstId>,
}

/// One copy of a callee, as it is made.
struct Expansion<'a> {
    call: InstId,
    callee: &'a Function,
    importer: Importer<'a>,
    scopes: Option<NoAliasScopes<'a>>,
    first_origin: Origin,
    blocks: Table<BlockId, BlockId>,
    /// What stands for each of the callee's instructions, once it is copied.
    values: Table<InstId, Value>,
    /// Where the caller goes on; `None` if the callee has one block.
    tail: Option<BlockId>,
    returns: Vec<(BlockId, Value)>,
    /// The callee's own slots, with their copies.
    slots: Vec<(InstId, InstId)>,
    /// Those whose lifetimes a marker starts.
    started_slots: FxHashSet<InstId>,
}

impl Expansion<'_> {
    fn import(&mut self, editor: &mut Editor, id: InstId) -> Inst {
        let inst = self.callee[id];
        let origin = Origin(self.first_origin.0 + inst.origin.0);
        let mut copy =
            self.importer.inst(editor, Inst { origin, ..inst }, |used| self.values[used]);
        if let Op::Load { access, .. } | Op::Store { access, .. } = &mut copy.op {
            access.align =
                access.align.max(promised_alignment(self.callee, id).unwrap_or_default());
            self.scopes.as_ref().inspect(|scopes| scopes.annotate(editor, id, &mut copy));
        }
        copy
    }
}

impl Inliner<'_> {
    /// Whether the callee's types have room, and the call passes what it takes.
    fn fits(&mut self, call: InstId, callee: &Function) -> bool {
        let Op::Call { callee: id, .. } = self.editor[call].op else {
            unreachable!("it is a call")
        };
        if !self.editor.types.has_room_for(&callee.types) {
            return false;
        }
        // A call through a pointer was not checked against any definition.
        let taken = callee.header.signature.import(&callee.types, self.editor.types_mut());
        let passed = &self.editor.callees[id].signature;
        taken.is_ok_and(|taken| passed.has_types_of(&taken))
    }

    fn expand(&mut self, call: InstId, callee: &Function) {
        let mut copy = self.begin(call, callee);
        let mut phis = Vec::new();
        for (id, inst) in callee.insts().skip(callee.params().count()) {
            if let Op::Phi(_) = inst.op {
                // Its operands and its block's edges are yet to come.
                let ty = copy.importer.ty(&mut self.editor, inst.ty);
                let phi = self.editor.create(Inst { op: Op::Unreachable, ty, ..*inst });
                phis.push((id, phi));
                copy.values[id] = phi.into();
            } else {
                self.copy_inst(&mut copy, id);
            }
        }
        // The edges were added in the order of their sources, which is that of the operands.
        for (id, phi) in phis {
            let inst = copy.import(&mut self.editor, id);
            self.editor.set(phi, inst);
            self.editor.place(phi, Place::Start(copy.blocks[callee.block_of(id)]));
        }
        self.next_scope = copy.importer.next_scope();
        let repeated: Vec<_> = if self.calls_in_cycles.contains(&call) {
            calls(callee).collect()
        } else {
            calls_in_cycles(callee).collect()
        };
        self.calls_in_cycles
            .extend(repeated.into_iter().filter_map(|id| copy.values[id].as_inst()));
        for &(_, slot) in copy.slots.iter().filter(|(own, _)| !copy.started_slots.contains(own)) {
            self.add_marker(Place::Before(call), Intrinsic::LifetimeEnd, slot);
        }
        self.replace_call(&copy);
        self.share_slots(callee, &copy.slots);
    }

    fn begin<'a>(&mut self, call: InstId, callee: &'a Function) -> Expansion<'a> {
        let first_origin = self.sites.last().map_or(Origin::FIRST_INLINED, |site| site.end);
        let origin = self.editor[call].origin;
        self.sites.push(Site {
            callee: callee.header.name.clone(),
            call: origin,
            first: first_origin,
            end: Origin(first_origin.0 + callee.inst_count() as u32),
        });

        let mut values = callee.inst_table(call.into());
        let args = self.arguments(call, callee);
        values.values_mut()[..args.len()].copy_from_slice(&args);
        let head = self.editor.block_of(call);
        let mut blocks = callee.block_table(head);
        for block in callee.blocks().skip(1) {
            blocks[block] = self.editor.add_block(head);
        }
        let is_straight = matches!(callee[callee.terminator(Cfg::ENTRY)].op, Op::Return(_));
        let is_in_cycle = self.calls_in_cycles.contains(&call);
        let scopes =
            NoAliasScopes::new(callee, &self.editor, &args, is_in_cycle, &mut self.next_scope);
        Expansion {
            call,
            scopes,
            callee,
            importer: Importer::new(callee, self.next_scope).in_cycle(is_in_cycle),
            first_origin,
            blocks,
            values,
            tail: (!is_straight).then(|| self.editor.split_block(call)),
            returns: Vec::new(),
            slots: Vec::new(),
            started_slots: callee.started_slots().collect(),
        }
    }

    fn copy_inst(&mut self, copy: &mut Expansion, id: InstId) {
        // A slot that is only ever ended is alive on entry, which it would not be a second time.
        if let Some((_, slot)) = copy.callee.lifetime_marker(copy.callee[id].op)
            && !copy.started_slots.contains(&slot)
        {
            return;
        }
        let inst = copy.import(&mut self.editor, id);
        let source = copy.callee.block_of(id);
        let block = copy.blocks[source];
        if let Op::Return(value) = inst.op {
            copy.returns.extend(value.map(|value| (block, value)));
            if let Some(tail) = copy.tail {
                self.editor.terminate(block, Inst { op: Op::JUMP, ..inst }, &[tail]);
            }
        } else if inst.op.is_terminator() {
            let successors = copy.callee.cfg().successors(source).iter();
            let successors: Vec<_> = successors.map(|&to| copy.blocks[to]).collect();
            self.editor.terminate(block, inst, &successors);
        } else {
            let place =
                if copy.tail.is_some() { Place::End(block) } else { Place::Before(copy.call) };
            let new = self.editor.insert(place, inst);
            if is_static_alloca(&inst) {
                self.gather_slot(new);
                copy.slots.push((id, new));
                if !copy.started_slots.contains(&id) {
                    self.add_marker(place, Intrinsic::LifetimeStart, new);
                }
            }
            copy.values[id] = new.into();
        }
    }

    /// What stands for each parameter. One that is passed `byval` gets its own copy.
    fn arguments(&mut self, call: InstId, callee: &Function) -> Vec<Value> {
        let Op::Call { args, .. } = self.editor[call].op else { unreachable!("it is a call") };
        let mut args = self.editor.list(args)[..callee.params().count()].to_vec();
        for (arg, (_, &Param { byval, align, .. })) in args.iter_mut().zip(callee.params()) {
            let Some(ty) = byval else { continue };
            let size = callee.types.size_of(ty) as u32;
            let natural = callee.types.align_of(ty);
            let stated = align.unwrap_or(natural);
            *arg = self.private_copy(call, *arg, size, [stated.max(natural), stated]);
        }
        args
    }

    fn private_copy(
        &mut self,
        call: InstId,
        source: Value,
        size: u32,
        aligns: [Align; 2],
    ) -> Value {
        let origin = self.editor[call].origin;
        let editor = &mut self.editor;
        let [count, length, volatile] = [(Type::I32, 1), (Type::I64, size), (Type::I1, 0)]
            .map(|(ty, value)| editor.add_int(ty, value.into()));
        let slot = editor.insert(
            Place::Before(call),
            Inst::new(Op::Alloca { size, count, align: aligns[0] }, Type::PTR, origin),
        );
        let args = editor.add_list(&[slot.into(), source, length, volatile]);
        let facts = editor.add_facts(Facts { aligns, ..Facts::default() });
        let copy = Op::Intrinsic { intrinsic: Intrinsic::Memcpy, args, facts };
        editor.insert(Place::Before(call), Inst::new(copy, Type::Void, origin));
        self.gather_slot(slot);
        slot.into()
    }

    fn add_marker(&mut self, place: Place, intrinsic: Intrinsic, slot: InstId) {
        let args = self.editor.add_list(&[slot.into()]);
        let marker = Op::Intrinsic { intrinsic, args, facts: FactsId::NONE };
        self.editor.insert(place, Inst::new(marker, Type::Void, self.editor[slot].origin));
    }

    fn gather_slot(&mut self, slot: InstId) {
        let place = self.last_slot.replace(slot).map_or(Place::Start(Cfg::ENTRY), Place::After);
        self.editor.move_to(slot, place, Motion::Guarded);
    }

    fn share_slots(&mut self, callee: &Function, slots: &[(InstId, InstId)]) {
        if slots.is_empty() {
            return;
        }
        let indexed = indexed_objects(callee);
        for &(own, copy) in slots.iter().filter(|&&(own, _)| indexed.contains(&own.into())) {
            let first = *self.shared_slots.entry((callee.header.name.clone(), own)).or_insert(copy);
            if first != copy {
                self.last_slot = self.last_slot.filter(|&last| last != copy).or(Some(first));
                self.editor.replace(copy, first.into());
            }
        }
    }

    /// Puts what the copy returns in the place of the call.
    fn replace_call(&mut self, copy: &Expansion) {
        let editor = &mut self.editor;
        let Inst { ty, origin, .. } = editor[copy.call];
        if ty == Type::Void {
            return editor.remove(copy.call);
        }
        let result = match copy.returns[..] {
            [] => editor.add_constant(ty, ConstKind::Poison),
            [(_, value)] => value,
            _ => {
                let values: Vec<_> = copy.returns.iter().map(|&(_, value)| value).collect();
                let phi = Inst::new(Op::Phi(editor.add_list(&values)), ty, origin);
                editor.insert(Place::Start(editor.block_of(copy.call)), phi).into()
            }
        };
        editor.replace(copy.call, result);
    }
}

fn calls(function: &Function) -> impl Iterator<Item = InstId> {
    let calls = function.insts().filter(|(_, inst)| matches!(inst.op, Op::Call { .. }));
    calls.map(|(id, _)| id)
}

/// Perhaps with some more: every cycle through a block has an edge that leads back across it.
fn calls_in_cycles(function: &Function) -> impl Iterator<Item = InstId> {
    let mut latest_source = None;
    let is_crossed = move |&block: &BlockId| {
        latest_source = latest_source.max(function.cfg().predecessors(block).last().copied());
        latest_source >= Some(block)
    };
    let insts = function.blocks().filter(is_crossed).flat_map(|block| function.insts_in(block));
    insts.filter(|&id| matches!(function[id].op, Op::Call { .. }))
}

/// What follows for an access from the `align` of a parameter.
fn promised_alignment(function: &Function, access: InstId) -> Option<Align> {
    let MemoryLocation { base, offset, .. } = MemoryLocation::of(function, access)?;
    let Op::Param(index) = function.op_of(base)? else { return None };
    Some(function.header.signature.params[index as usize].align?.at(offset as u64))
}

/// What is indexed by a variable, and so cannot be kept in registers.
fn indexed_objects(function: &Function) -> FxHashSet<Value> {
    let mut indexed = FxHashSet::default();
    for (id, inst) in function.insts().rev() {
        if let Op::Gep { base: source, .. } | Op::Cast(_, source) = inst.op
            && (matches!(inst.op, Op::Gep { index, .. } if !index.is_const())
                || indexed.contains(&id.into()))
        {
            indexed.insert(source);
        }
    }
    indexed
}

fn is_static_alloca(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alloca { count, .. } if count.is_const())
}
