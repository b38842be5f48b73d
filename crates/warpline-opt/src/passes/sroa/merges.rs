//! Moves an access through a choice of pointers to each of the pointers.
//!
//! ```text
//! %p = select %c, %a, %b         %x = load float, ptr %a
//! %z = load float, ptr %p   =>   %y = load float, ptr %b
//!                                %z = select %c, %x, %y
//! ```
//!
//! That is what `std::max` leaves, as it returns a reference. A store, or a load that may fault, gets
//! a branch in place of the `select`. A poison condition is undefined behaviour either way, for it
//! made the address poison. A `phi` of pointers first becomes a `phi` of conditions.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use warpline_ir::{
    Cfg, ConstKind, Editor, Effects, FactsId, Function, Id, Inst, InstId, Motion, Op, Place, Type,
    Value,
};

use crate::analysis::{MemoryLocation, Uses};
use crate::utils::{BulkAccess, Cursor};

/// How many choices and offsets may lie between a slot and an access.
const MAX_DEPTH: usize = 7;
/// How many copies of accesses one choice may need.
const MAX_USES: usize = 128;
const MAX_PHI_INPUTS: usize = 16;
/// How far back to look for an access which shows that an address can be read.
const MAX_SCAN: usize = 32;

/// What stems from one `select` or `phi` of pointers.
#[derive(Default)]
pub(super) struct Merge {
    choices: SmallVec<[InstId; 2]>,
    accesses: SmallVec<[InstId; 2]>,
}

impl Merge {
    /// `None` if the pointer goes to anything but accesses at constant offsets.
    pub(super) fn new(function: &Function, uses: &Uses, root: InstId) -> Option<Merge> {
        if matches!(function[root].op, Op::Phi(inputs) if function.list(inputs).len() > MAX_PHI_INPUTS)
        {
            return None;
        }
        let mut merge = Merge { choices: smallvec::smallvec![root], ..Merge::default() };
        let mut worklist = vec![(root, 1)];
        let mut count = 0;
        while let Some((pointer, depth)) = worklist.pop() {
            count += uses.users(pointer).len();
            if depth > MAX_DEPTH || count > MAX_USES || function[pointer].ty != Type::PTR {
                return None;
            }
            for &user in uses.users(pointer) {
                match function[user].op {
                    Op::Select(..) => {
                        merge.choices.push(user);
                        worklist.push((user, depth + 1));
                    }
                    Op::Gep { index, scale, .. } => {
                        function.constant_offset(index, scale)?;
                        worklist.push((user, depth + 1));
                    }
                    Op::Store { value, .. } if value == pointer.into() => return None,
                    op if MemoryLocation::of(function, user).is_some()
                        || BulkAccess::of(function, op).is_some() =>
                    {
                        merge.accesses.push(user);
                    }
                    _ => return None,
                }
            }
        }
        Some(merge)
    }
}

pub(super) fn unfold<'a>(
    function: &Function,
    merges: impl Iterator<Item = &'a Merge> + Clone,
) -> Option<Function> {
    let sorted = |ids: &mut dyn Iterator<Item = &InstId>| {
        let mut ids: Vec<_> = ids.copied().collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    };
    let choices = sorted(&mut merges.clone().flat_map(|merge| &merge.choices));
    let accesses = sorted(&mut merges.flat_map(|merge| &merge.accesses));
    let selects = choices.iter().copied().collect();
    let mut unfolder = Unfolder { function, editor: Editor::new(function), selects };
    choices.into_iter().for_each(|id| unfolder.replace_phi(id));
    // The last first, so that no instruction is moved to a new block twice.
    for original in accesses.into_iter().rev() {
        let mut worklist = vec![original];
        while let Some(access) = worklist.pop() {
            worklist.extend(unfolder.split(access, original).into_iter().flatten());
        }
    }
    unfolder.editor.finish_clean()
}

struct Unfolder<'a> {
    function: &'a Function,
    editor: Editor<'a>,
    /// Those that lead to a slot.
    selects: FxHashSet<InstId>,
}

/// A pointer, as a constant offset from a choice between two others.
struct Choice {
    condition: Value,
    arms: [Value; 2],
    offset: i64,
}

impl Unfolder<'_> {
    /// Takes the slots out of a phi, and selects among them after it.
    fn replace_phi(&mut self, phi: InstId) {
        let function = self.function;
        let Inst { op: Op::Phi(inputs), ty, origin, .. } = function[phi] else { return };
        let slot_of = |&input: &Value| {
            let MemoryLocation { base, offset, .. } =
                MemoryLocation::at(function, input, 0, FactsId::NONE);
            let root = base.as_inst().filter(|&id| function.block_of(id) == Cfg::ENTRY)?;
            let is_slot = match function[root].op {
                Op::Param(_) => function.header.signature.params[root.index()].byval.is_some(),
                op => matches!(op, Op::Alloca { .. }),
            };
            is_slot.then_some((base, offset))
        };
        let slots: Vec<_> = function.list(inputs).iter().map(slot_of).collect();
        let editor = &mut self.editor;
        let block = function.block_of(phi);
        let add_phi = |editor: &mut Editor, ty, inputs: Vec<Value>| -> Value {
            let op = Op::Phi(editor.add_list(&inputs));
            editor.insert(Place::Start(block), Inst::new(op, ty, origin)).into()
        };
        let mut chosen = slots.contains(&None).then(|| {
            let poison = editor.add_constant(ty, ConstKind::Poison);
            let others = function.list(inputs).iter().zip(&slots);
            let others = others.map(|(&input, slot)| if slot.is_some() { poison } else { input });
            add_phi(editor, ty, others.collect())
        });
        let first = editor.insts_in(block).find(|&id| !editor[id].op.is_block_input());
        let place = Place::Before(first.expect("a block has a terminator"));
        for (position, &slot) in slots.iter().enumerate() {
            let Some((root, offset)) = slot.filter(|_| !slots[..position].contains(&slot)) else {
                continue;
            };
            let mut pointer = Cursor::new(editor, place, phi).offset(root, offset);
            if let Some(otherwise) = chosen {
                let is_taken =
                    slots.iter().map(|&it| editor.add_int(Type::I1, (it == slot).into()));
                let is_taken = is_taken.collect();
                let select = Op::Select(add_phi(editor, Type::I1, is_taken), pointer, otherwise);
                let select = editor.insert(place, Inst::new(select, ty, origin));
                self.selects.insert(select);
                pointer = select.into();
            }
            chosen = Some(pointer);
        }
        editor.replace(phi, chosen.expect("a phi has inputs"));
    }

    fn choice(&self, pointer: Value) -> Option<Choice> {
        let MemoryLocation { base, offset, .. } =
            MemoryLocation::at(&self.editor, pointer, 0, FactsId::NONE);
        let select = base.as_inst().filter(|id| self.selects.contains(id))?;
        let Op::Select(condition, a, b) = self.editor[select].op else { return None };
        Some(Choice { condition, arms: [a, b], offset })
    }

    /// Replaces an access through a choice by one for each arm.
    fn split(&mut self, access: InstId, original: InstId) -> Option<[InstId; 2]> {
        let mut operands = SmallVec::<[Value; 4]>::new();
        self.editor.for_each_operand(self.editor[access].op, |operand| operands.push(operand));
        let (position, choice) =
            (0..).zip(operands).find_map(|(position, it)| Some((position, self.choice(it)?)))?;
        let Choice { condition, arms, offset } = choice;
        let Inst { ty, origin, .. } = self.editor[access];
        if arms.iter().all(|&arm| self.can_speculate(original, arm, offset)) {
            let loads = arms.map(|arm| self.copy(access, Place::Before(access), 0, arm, offset));
            for load in loads {
                self.editor.move_to(load, Place::Before(access), Motion::Speculative);
            }
            let select = Op::Select(condition, loads[0].into(), loads[1].into());
            let value = Cursor::before(&mut self.editor, access).add(select, ty);
            self.editor.replace(access, value);
            return Some(loads);
        }
        let head = self.editor.block_of(access);
        let blocks = [(); 2].map(|()| self.editor.add_block(head));
        let tail = self.editor.split_block(access);
        let branch = Inst::new(Op::Branch(FactsId::NONE, condition), Type::Void, origin);
        self.editor.terminate(head, branch, &blocks);
        let copies = [0, 1].map(|side| {
            self.editor.terminate(blocks[side], Inst::new(Op::JUMP, Type::Void, origin), &[tail]);
            self.copy(access, Place::End(blocks[side]), position, arms[side], offset)
        });
        if ty == Type::Void {
            self.editor.remove(access);
        } else {
            let phi = self.editor.add_phi(tail, copies[0].into(), origin);
            self.editor.set_incoming(phi, blocks[1], copies[1].into());
            self.editor.replace(access, phi.into());
        }
        Some(copies)
    }

    fn copy(
        &mut self,
        access: InstId,
        place: Place,
        position: usize,
        arm: Value,
        offset: i64,
    ) -> InstId {
        let pointer = Cursor::new(&mut self.editor, place, access).offset(arm, offset);
        let mut inst = self.editor[access];
        if let Op::Intrinsic { args, .. } = &mut inst.op {
            let values = self.editor.list(*args).to_vec();
            *args = self.editor.add_list(&values);
        }
        let copy = self.editor.insert(place, inst);
        self.editor.set_operand(copy, position, pointer);
        copy
    }

    /// Whether `original` is a load that would not fault at `offset` from `pointer`.
    fn can_speculate(&self, original: InstId, pointer: Value, offset: i64) -> bool {
        let function = self.function;
        let Op::Load { access, .. } = function[original].op else { return false };
        if let Some(Choice { arms, offset: inner, .. }) = self.choice(pointer) {
            return arms.iter().all(|&arm| self.can_speculate(original, arm, offset + inner));
        }
        let size = function.types.store_size(function[original].ty);
        let mut read = MemoryLocation::at(&self.editor, pointer, size, FactsId::NONE);
        read.offset += offset;
        let shows_it = |id: InstId| {
            matches!(function[id].op, Op::Load { access: it, .. } if it.align >= access.align)
                && MemoryLocation::of(function, id).is_some_and(|earlier| {
                    earlier.size >= size && earlier.distance_to(&read, &self.editor) == Some(0)
                })
        };
        let start = function.insts_in(function.block_of(original)).start();
        let earlier = (start.index()..original.index()).rev().map(InstId::new).take(MAX_SCAN);
        let may_free = |id: InstId| {
            matches!(function[id].op, Op::Call { .. })
                && function.effects(&function[id].op).contains(Effects::WRITES)
        };
        read.is_dereferenceable(&self.editor, access.align)
            || earlier.take_while(|&id| !may_free(id)).any(shows_it)
    }
}
