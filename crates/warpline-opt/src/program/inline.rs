//! Replaces calls with copies of their callees.
//!
//! ```text
//! head:  a                      head:  a, and the callee's entry block
//!        r = call f(x)    =>           ... its other blocks, with x for the parameter
//!        b                      tail:  r = phi of what it returns
//!                                      b
//! ```
//!
//! A callee of one block needs no tail. The promises of a call and of its parameters, such as
//! `noalias` and `range`, are dropped, which only makes the result more defined.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{
    Align, BlockId, Cfg, ConstKind, Editor, Facts, Function, Id, Importer, Inst, InstId, Intrinsic,
    Name, Op, Origin, Param, Place, Type, Value,
};

#[derive(Debug, PartialEq, Eq)]
pub struct Inlined {
    pub function: Function,
    /// In ascending order of `first`.
    pub sites: Vec<Site>,
}

/// One copy of a callee.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub callee: Name,
    pub call: Origin,
    /// What is added to the callee's own origins.
    pub first: Origin,
}

/// Inlines each call for which `body_of` gives a callee, and the calls within the copies too; so
/// it must give none that leads back to itself. Fails only if the function runs out of types.
pub fn inline<'a>(
    caller: &Function,
    body_of: impl Fn(&Name) -> Option<&'a Function>,
) -> Result<Option<Inlined>, String> {
    let calls_among = |function: &Function, ids: std::ops::Range<usize>| -> Vec<_> {
        let callee = |id: InstId| Some((id, body_of(function.direct_callee(function[id].op)?)?));
        ids.map(InstId::new).filter_map(callee).collect()
    };
    let mut pending = calls_among(caller, 0..caller.inst_count());
    if pending.is_empty() {
        return Ok(None);
    }
    let mut inliner = Inliner {
        editor: Editor::new(caller),
        last_slot: None,
        shared_slots: FxHashMap::default(),
        next_origin: Origin::FIRST_INLINED,
        next_scope: caller.alias_scope_count(),
    };
    // Splitting the entry block must not leave the caller's own slots behind.
    for id in caller.insts_in(Cfg::ENTRY).filter(|&id| is_slot(&caller[id])) {
        inliner.place_slot(id);
    }
    let mut sites = Vec::new();
    // The last call first, so that no instruction is moved to a new tail twice.
    while let Some((call, callee)) = pending.pop() {
        let (name, first_copy) = (callee.header.name.clone(), inliner.editor.inst_count());
        sites.push(Site {
            callee: name,
            call: inliner.editor[call].origin,
            first: inliner.next_origin,
        });
        inliner.expand(call, callee)?;
        pending.extend(calls_among(&inliner.editor, first_copy..inliner.editor.inst_count()));
    }
    Ok(inliner.editor.finish().map(|function| Inlined { function, sites }))
}

struct Inliner {
    editor: Editor,
    /// Stack slots gather at the start of the entry block, where they are allocated once.
    last_slot: Option<InstId>,
    /// No two copies of a callee run at once, so they can share the slots that will stay in memory.
    shared_slots: FxHashMap<(Name, InstId), InstId>,
    next_origin: Origin,
    next_scope: u32,
}

impl Inliner {
    fn expand(&mut self, call: InstId, callee: &Function) -> Result<(), String> {
        let args = self.arguments(call, callee);
        let head = self.editor.block_of(call);
        let is_straight = matches!(callee[callee.terminator(Cfg::ENTRY)].op, Op::Return(_));
        let mut blocks = callee.block_table(head);
        for block in callee.blocks().skip(1) {
            blocks[block] = self.editor.add_block(self.editor[head].label, Some(head));
        }
        let copies_of = |some: &[BlockId]| some.iter().map(|&it| blocks[it]).collect::<Vec<_>>();
        let tail = (!is_straight).then(|| self.editor.split_block(call));

        // Each instruction is created in turn, so even a phi knows the ids of its operands.
        let first = self.editor.inst_count();
        let local = |id: InstId| match id.index().checked_sub(args.len()) {
            Some(position) => InstId::new(first + position).into(),
            None => args[id.index()],
        };
        let mut importer = Importer::new(callee, self.next_scope);
        self.next_scope += callee.alias_scope_count();
        let first_origin = self.next_origin.0;
        let (mut returns, mut slots) = (Vec::new(), Vec::new());
        for (id, &inst) in callee.insts().skip(args.len()) {
            let origin = Origin(first_origin.saturating_add(inst.origin.0));
            self.next_origin = self.next_origin.max(Origin(origin.0.saturating_add(1)));
            let mut inst = importer.inst(&mut self.editor, Inst { origin, ..inst }, local)?;
            let block = blocks[callee.block_of(id)];
            match (inst.op, tail) {
                (Op::Return(value), _) => {
                    returns.push((block, value));
                    inst.op = Op::Jump;
                    tail.into_iter().for_each(|tail| self.editor.terminate(block, inst, &[tail]));
                }
                (op, _) if op.is_terminator() => {
                    let successors = callee.cfg().successors(callee.block_of(id));
                    self.editor.terminate(block, inst, &copies_of(successors));
                }
                _ if is_slot(&inst) => {
                    let slot = self.editor.create(inst);
                    self.place_slot(slot);
                    slots.push((id, slot));
                }
                (_, None) => drop(self.editor.insert(Place::Before(call), inst)),
                (_, Some(_)) => drop(self.editor.insert(Place::End(block), inst)),
            }
        }
        for block in callee.blocks().skip(1) {
            self.editor
                .set_phi_sources(blocks[block], &copies_of(callee.cfg().predecessors(block)));
        }
        self.share_slots(callee, &slots);
        self.join(call, &returns);
        Ok(())
    }

    /// What stands for each parameter. One that is passed `byval` gets its own copy.
    fn arguments(&mut self, call: InstId, callee: &Function) -> Vec<Value> {
        let Op::Call { args, .. } = self.editor.refresh(call).op else {
            unreachable!("it is a call")
        };
        let mut args = self.editor.list(args).to_vec();
        for (arg, (_, &Param { byval, align, .. })) in args.iter_mut().zip(callee.params()) {
            let Some(ty) = byval else { continue };
            let (size, natural) = (callee.types.size_of(ty) as u32, callee.types.align_of(ty));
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
        let (origin, editor) = (self.editor[call].origin, &mut self.editor);
        let [count, length, volatile] = [(Type::I32, 1), (Type::I64, size), (Type::I1, 0)]
            .map(|(ty, value)| editor.add_int(ty, value.into()));
        let slot = editor.create(Inst::new(
            Op::Alloca { size, count, align: aligns[0] },
            Type::PTR,
            origin,
        ));
        let args = editor.add_list(&[slot.into(), source, length, volatile]);
        let facts = editor.add_facts(Facts { aligns, ..Facts::default() });
        let copy = Op::Intrinsic { intrinsic: Intrinsic::Memcpy, args, facts };
        editor.insert(Place::Before(call), Inst::new(copy, Type::Void, origin));
        self.place_slot(slot);
        slot.into()
    }

    fn place_slot(&mut self, slot: InstId) {
        let place = self.last_slot.replace(slot).map_or(Place::Start(Cfg::ENTRY), Place::After);
        self.editor.move_to(slot, place);
    }

    /// `slots` pairs the callee's own with their copies.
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
    fn join(&mut self, call: InstId, returns: &[(BlockId, Option<Value>)]) {
        let (Inst { ty, origin, .. }, editor) = (self.editor[call], &mut self.editor);
        if ty == Type::Void {
            return editor.remove(call);
        }
        let values: Vec<_> = returns.iter().filter_map(|&(_, value)| value).collect();
        let result = match values[..] {
            [] => editor.add_constant(ty, ConstKind::Poison),
            [value] => value,
            _ => {
                let (tail, phi) = (editor.block_of(call), Op::Phi(editor.add_list(&values)));
                editor.set_phi_sources(
                    tail,
                    &returns.iter().map(|&(block, _)| block).collect::<Vec<_>>(),
                );
                editor.insert(Place::Start(tail), Inst::new(phi, ty, origin)).into()
            }
        };
        editor.replace(call, result);
    }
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

fn is_slot(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alloca { count, .. } if count.is_const())
}
