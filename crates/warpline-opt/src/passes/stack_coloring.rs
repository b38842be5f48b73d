//! Has stack slots that are never alive at once share their memory.
//!
//! ```text
//! %a = alloca [48 x i32]                    %a = alloca [48 x i32]
//! %b = alloca [16 x i32]
//! start(%a)  use(%a)  end(%a)         =>    use(%a)
//! start(%b)  use(%b)  end(%b)               use(%a)
//! ```
//!
//! A slot may be alive wherever a path leads from a start of its lifetime without passing an end. Two
//! that are alive at once are so where the later one starts. Nothing may rely on the contents or the
//! address of a dead slot. A shared slot holds several types in turn, so the function loses its
//! type-based alias information if that could keep the turns apart.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use warpline_ir::{Align, BlockId, Cfg, Editor, Facts, Function, InstId, Intrinsic, Op, Type};

use crate::analysis::extent;
use crate::{Context, Remark};

/// A set of slots, by their position among the largest. The others keep their own memory.
type Set = u128;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let slots = largest_slots(function)?;
    let conflicts = conflicts(function, &slots);
    // First fit. The first member of a class is its largest.
    let mut classes: Vec<Set> = Vec::new();
    for (position, conflicts) in conflicts.iter().enumerate() {
        match classes.iter_mut().find(|class| **class & conflicts == 0) {
            Some(class) => *class |= 1 << position,
            None => classes.push(1 << position),
        }
    }
    let mut editor = Editor::new(function);
    let mut escapes = false;
    for class in classes.into_iter().filter(|class| class.count_ones() > 1) {
        let members: Vec<_> = members(class).map(|position| &slots[position]).collect();
        escapes |= members.iter().any(|slot| cx.aliases().escapes(slot.id));
        share(&mut editor, cx, &members);
    }
    if escapes {
        forget_types(&mut editor, function);
    }
    editor.finish()
}

struct Slot {
    id: InstId,
    size: u64,
    align: Align,
}

/// `None` unless there are two.
fn largest_slots(function: &Function) -> Option<Vec<Slot>> {
    let is_static = |id: InstId| {
        matches!(function[id].op, Op::Alloca { .. })
            && function[id].ty == Type::PTR
            && function.block_of(id) == Cfg::ENTRY
    };
    function.insts_in(Cfg::ENTRY).filter(|&id| is_static(id)).nth(1)?;
    let slot = |id: InstId| {
        extent(function, function[id].op).map(|(size, align)| Slot { id, size, align })
    };
    let mut slots: Vec<_> =
        function.started_slots().filter(|&id| is_static(id)).filter_map(slot).collect();
    slots.sort_unstable_by_key(|slot| (Reverse(slot.size), slot.id));
    slots.dedup_by_key(|slot| slot.id);
    slots.truncate(Set::BITS as usize);
    (slots.len() > 1).then_some(slots)
}

/// For each slot, those that may be alive together with it.
fn conflicts(function: &Function, slots: &[Slot]) -> Vec<Set> {
    let positions: FxHashMap<_, _> = slots.iter().map(|slot| slot.id).zip(0usize..).collect();
    let mut markers = function.block_table(Vec::new());
    for (id, inst) in function.insts() {
        if let Some((marker, slot)) = function.lifetime_marker(inst.op)
            && let Some(&position) = positions.get(&slot)
        {
            markers[function.block_of(id)].push((marker == Intrinsic::LifetimeStart, position));
        }
    }
    let mut conflicts = vec![0; slots.len()];
    let mut alive_on_entry = function.block_table::<Set>(0);
    let mut worklist: Vec<BlockId> = function.blocks().rev().collect();
    while let Some(block) = worklist.pop() {
        let mut alive = alive_on_entry[block];
        for &(starts, position) in &markers[block] {
            if starts {
                conflicts[position] |= alive;
                alive |= 1 << position;
            } else {
                alive &= !(1 << position);
            }
        }
        for &to in function.cfg().successors(block) {
            if alive & !alive_on_entry[to] != 0 {
                alive_on_entry[to] |= alive;
                worklist.push(to);
            }
        }
    }
    for position in 0..slots.len() {
        members(conflicts[position]).for_each(|other| conflicts[other] |= 1 << position);
    }
    conflicts
}

fn members(set: Set) -> impl Iterator<Item = usize> {
    (0..Set::BITS as usize).filter(move |position| set >> position & 1 == 1)
}

/// The slot that comes first takes the place of all, and is alive throughout.
fn share(editor: &mut Editor, cx: &dyn Context, slots: &[&Slot]) {
    let first = slots.iter().map(|slot| slot.id).min().expect("a class has members");
    let align = slots.iter().map(|slot| slot.align).fold(Align::ONE, Align::max);
    let Op::Alloca { size, count, .. } = editor[slots[0].id].op else {
        unreachable!("it is a slot")
    };
    editor.set_op(first, Op::Alloca { size, count, align });
    for slot in slots {
        for &user in cx.uses().users(slot.id) {
            if editor[user].op.is_marker() {
                editor.remove(user);
            }
        }
        if slot.id != first {
            cx.remark(slot.id, Remark::Rewrote("this shares its stack with another variable"));
            editor.replace(slot.id, first.into());
        }
    }
}

fn forget_types(editor: &mut Editor, function: &Function) {
    for (id, _) in function.insts().filter(|(_, it)| function.facts(it.op.facts()).tbaa.is_some()) {
        let mut op = editor[id].op;
        if let Some(facts) = op.facts_mut() {
            *facts = editor.add_facts(Facts { tbaa: None, ..function.facts(*facts).clone() });
        }
        editor.set_op(id, op);
    }
}
