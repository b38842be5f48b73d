//! Joins a block's loads, or its stores, of neighbouring bytes into one access of up to 16.
//!
//! ```text
//! %a = load float, ptr %p, align 8           %v = load <2 x float>, ptr %p, align 8
//! %q = gep %p, 4                       =>    %a = extractelement %v, 0
//! %b = load float, ptr %q, align 4           %b = extractelement %v, 1
//! ```
//!
//! The whole must be aligned to its size. Loads move up to the first of them and stores down to the
//! last, each past nothing that overlaps it. A lane of the whole is no wider than any of theirs, so
//! poison does not spread.

use std::ops::Range;

use smallvec::SmallVec;
use warpline_ir::{
    Access, AddrSpace, Align, CastOp, ConstKind, Editor, Effects, FactsId, Function, InstId, Lane,
    Op, Type, Value,
};

use crate::analysis::{Anchor, Derivation, Iterations, MemoryLocation};
use crate::utils::{Cursor, raise_slot_alignment};
use crate::{Context, Remark};

const MAX_VECTOR_BYTES: u64 = 16;
/// An access moves past no more than this many others.
const MAX_DISTANCE: usize = 128;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut vectorizer = Vectorizer {
        function,
        cx,
        editor: Editor::new(function),
        accesses: Vec::new(),
        candidates: Vec::new(),
    };
    for (id, inst) in function.insts() {
        let effects = function.effects(&inst.op);
        let touches_memory =
            effects.intersects(Effects::READS | Effects::WRITES | Effects::MAY_NOT_RETURN);
        match touches_memory.then(|| MemoryLocation::of(function, id)) {
            Some(Some(location)) => vectorizer.accesses.push(Member {
                id,
                location,
                is_store: inst.ty == Type::Void,
                next_part: None,
            }),
            Some(None) => vectorizer.flush(),
            None if inst.op.is_terminator() => vectorizer.flush(),
            None => {}
        }
    }
    vectorizer.editor.finish_clean()
}

struct Vectorizer<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    /// The plain loads and stores since the last barrier, call or branch.
    accesses: Vec<Member>,
    candidates: Vec<Candidate>,
}

#[derive(Clone, Copy)]
struct Member {
    id: InstId,
    location: MemoryLocation,
    is_store: bool,
    /// From the place of a joined access, this leads through all its parts.
    next_part: Option<usize>,
}

/// Sorts loads before stores, and neighbours next to each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_store: bool,
    anchor: Anchor,
    size: u64,
    offset: i64,
    index: usize,
}

impl Vectorizer<'_> {
    fn flush(&mut self) {
        if self.accesses.len() > 1 {
            let mut candidates = std::mem::take(&mut self.candidates);
            candidates.extend((0..self.accesses.len()).filter_map(|index| self.candidate(index)));
            candidates.sort_unstable();
            for group in candidates
                .chunk_by(|a, b| (a.is_store, a.anchor, a.size) == (b.is_store, b.anchor, b.size))
            {
                self.join_neighbours(group);
            }
            candidates.clear();
            self.candidates = candidates;
        }
        self.accesses.clear();
    }

    fn type_of(&self, index: usize) -> Type {
        let inst = &self.function[self.accesses[index].id];
        if let Op::Store { value, .. } = inst.op { self.function.type_of(value) } else { inst.ty }
    }

    fn candidate(&self, index: usize) -> Option<Candidate> {
        let function = self.function;
        let Member { location, is_store, .. } = self.accesses[index];
        let size = location.size;
        let ty = self.type_of(index);
        let has_lanes = matches!(ty.scalar(), Type::Int(8 | 16 | 32 | 64) | Type::Float(_))
            && size.is_power_of_two()
            && size < MAX_VECTOR_BYTES;
        let (anchor, offset) = location.start(function);
        // Parameters are operands of machine instructions, not loads.
        let is_memory = function.type_of(location.base) != Type::Ptr(AddrSpace::PARAM);
        (has_lanes && is_memory).then_some(Candidate { is_store, anchor, size, offset, index })
    }

    fn join_neighbours(&mut self, mut group: &[Candidate]) {
        // All of them run, so what one claims of its address tells of the others'.
        let best = group.iter().map(|it| (self.claimed_alignment(it.index), it.offset)).max();
        let Some((best_align, best_offset)) = best else { return };
        while let [first, _, ..] = group {
            let follows = |&(lane, next): &(usize, &Candidate)| {
                next.offset.wrapping_sub(first.offset) == lane as i64 * first.size as i64
            };
            let max_count = (MAX_VECTOR_BYTES / first.size) as usize;
            let adjacent = group.iter().take(max_count).enumerate().take_while(follows).count();
            let claimed = best_align.at(first.offset.wrapping_sub(best_offset) as u64);
            let claimed = claimed.max(self.claimed_alignment(first.index));
            let mut counts = [16, 8, 4, 2].into_iter().filter(|&count| count <= adjacent);
            let joined = counts.find(|&count| self.join(&group[..count], claimed));
            group = &group[joined.unwrap_or(1)..];
        }
    }

    fn claimed_alignment(&self, index: usize) -> Align {
        match self.function[self.accesses[index].id].op {
            Op::Load { access, .. } | Op::Store { access, .. } => access.align,
            _ => Align::ONE,
        }
    }

    fn join(&mut self, run: &[Candidate], claimed: Align) -> bool {
        let function = self.function;
        let lowest = self.accesses[run[0].index];
        let MemoryLocation { base, offset, .. } = lowest.location;
        let needed = Align::of(run.len() as u64 * run[0].size);
        let derivation = (claimed < needed).then(|| Derivation::of(function, self.cx, base));
        if derivation.as_ref().is_some_and(|it| it.achievable_at(offset) < needed) {
            return false;
        }
        let indices = run.iter().map(|candidate| candidate.index);
        let place = if lowest.is_store { indices.max() } else { indices.min() };
        let place = place.expect("a run has members");
        if !run.iter().all(|part| self.can_move(part.index, place, run)) {
            let reason = "an access between the neighbours may overlap them";
            self.cx.remark(lowest.id, Remark::Declined(reason));
            return false;
        }
        self.cx.remark(lowest.id, Remark::Rewrote("neighbouring accesses are now one"));
        if let Some(slot) = derivation.and_then(|it| it.alloca) {
            raise_slot_alignment(&mut self.editor, slot, needed);
        }
        let parts: SmallVec<[InstId; 4]> =
            run.iter().map(|it| self.accesses[it.index].id).collect();
        let lanes = run.iter().map(|part| self.type_of(part.index).scalar());
        let lane =
            lanes.min_by_key(|&lane| function.types.bits_of(lane)).expect("a run has members");
        let count = needed.bytes() / function.types.store_size(lane);
        let ty = Type::Vector(lane.lane().expect("it is a number"), count as u16);
        let facts = self.editor.combined_facts(&parts);
        let mut cursor = Cursor::before(&mut self.editor, self.accesses[place].id);
        let access = Access::plain(needed.max(claimed));
        let vector = VectorAccess { ptr: cursor.offset(base, offset), ty, access, facts };
        if lowest.is_store {
            vector.replace_stores(&mut cursor, &parts);
        } else {
            vector.replace_loads(&mut cursor, &parts);
        }
        for part in run.iter().filter(|part| part.index != place) {
            self.accesses[part.index].next_part =
                self.accesses[place].next_part.replace(part.index);
        }
        true
    }

    /// Whether nothing but the rest of its `run` overlaps an access on its way to `place`.
    fn can_move(&self, index: usize, place: usize, run: &[Candidate]) -> bool {
        let function = self.function;
        let Member { location, is_store, .. } = self.accesses[index];
        let way = index.min(place)..index.max(place);
        if way.len() > MAX_DISTANCE
            || function.type_of(location.base)
                != function.type_of(self.accesses[place].location.base)
        {
            return false;
        }
        let mut others = way
            .filter(|&other| is_store || self.accesses[other].is_store)
            .filter(|&other| run.iter().all(|part| part.index != other))
            .flat_map(|other| {
                std::iter::successors(Some(other), |&it| self.accesses[it].next_part)
            });
        let overlaps = |other: usize| {
            let other = &self.accesses[other].location;
            self.cx.aliases().may_alias(function, &location, other, Iterations::Same)
        };
        function.facts(location.facts).invariant || !others.any(overlaps)
    }
}

#[derive(Clone, Copy)]
struct VectorAccess {
    ptr: Value,
    ty: Type,
    access: Access,
    facts: FactsId,
}

impl VectorAccess {
    fn replace_loads(self, cursor: &mut Cursor, loads: &[InstId]) {
        let VectorAccess { ptr, ty, access, facts } = self;
        let vector = cursor.add(Op::Load { ptr, access, facts }, ty);
        let lanes = self.lanes_of_each(loads);
        let mut values = SmallVec::<[Value; 4]>::new();
        for (index, &load) in (0..).zip(loads) {
            let value = if lanes == 1 {
                let lane = cursor.editor.add_int(Type::I32, index.into());
                cursor.add(Op::ExtractElement(vector, lane), ty.scalar())
            } else {
                shuffle(cursor, [vector; 2], index * lanes..(index + 1) * lanes)
            };
            values.push(cursor.cast(CastOp::Bitcast, value, cursor.editor[load].ty));
        }
        for (&load, value) in loads.iter().zip(values) {
            cursor.editor.replace(load, value);
        }
    }

    fn replace_stores(self, cursor: &mut Cursor, stores: &[InstId]) {
        let VectorAccess { ptr, ty, access, facts } = self;
        let stored = |&store: &InstId| match cursor.editor[store].op {
            Op::Store { value, .. } => value,
            _ => unreachable!("it is a store"),
        };
        let values: SmallVec<[Value; 4]> = stores.iter().map(stored).collect();
        let value = match self.lanes_of_each(stores) {
            1 => gather(cursor, &values, ty),
            count => {
                let Type::Vector(lane, _) = ty else { unreachable!("it is a vector") };
                concatenate(cursor, &values, lane, count)
            }
        };
        cursor.add(Op::Store { ptr, value, access, facts }, Type::Void);
        stores.iter().for_each(|&store| cursor.editor.remove(store));
    }

    fn lanes_of_each(&self, parts: &[InstId]) -> u16 {
        self.ty.lane_count().expect("it is a vector") / parts.len() as u16
    }
}

fn gather(cursor: &mut Cursor, values: &[Value], ty: Type) -> Value {
    let mut vector = cursor.editor.add_constant(ty, ConstKind::Poison);
    for (lane, &value) in (0..).zip(values) {
        let lane = cursor.editor.add_int(Type::I32, lane);
        let value = cursor.cast(CastOp::Bitcast, value, ty.scalar());
        vector = cursor.add(Op::InsertElement(vector, value, lane), ty);
    }
    vector
}

/// The lanes of all `values`, whose number is a power of two, and which have `count` lanes each.
fn concatenate(cursor: &mut Cursor, values: &[Value], lane: Lane, count: u16) -> Value {
    if let [value] = *values {
        return cursor.cast(CastOp::Bitcast, value, Type::Vector(lane, count));
    }
    let (low, high) = values.split_at(values.len() / 2);
    let halves = [low, high].map(|half| concatenate(cursor, half, lane, count));
    shuffle(cursor, halves, 0..count * values.len() as u16)
}

fn shuffle(cursor: &mut Cursor, [a, b]: [Value; 2], lanes: Range<u16>) -> Value {
    let count = lanes.len() as u16;
    let Type::Vector(lane, _) = cursor.editor.type_of(a) else { unreachable!("it is a vector") };
    let lanes = lanes.map(|lane| cursor.editor.add_int(Type::I32, lane.into())).collect();
    let mask_type = Type::Vector(Lane::Int(32), count);
    let mask = cursor.editor.add_constant(mask_type, ConstKind::Elements(lanes));
    cursor.add(Op::ShuffleVector(a, b, mask), Type::Vector(lane, count))
}
