//! Joins a block's loads, or its stores, of neighbouring bytes into one access of up to 16.
//!
//! ```text
//! %a = load float, ptr %p, align 8           %v = load <2 x float>, ptr %p, align 8
//! %q = gep %p, 4                       =>    %a = extractelement %v, 0
//! %b = load float, ptr %q, align 4           %b = extractelement %v, 1
//! ```
//!
//! The whole must be aligned to its size. Loads move up to the first of them and stores down to the
//! last, past nothing that overlaps any of them.

use std::ops::Range;

use smallvec::SmallVec;
use warpline_ir::{
    Access, AddrSpace, Align, CastOp, ConstKind, Editor, Effects, FactsId, Function, InstId, Lane,
    Op, SymbolId, SymbolKind, Type, Value,
};

use crate::analysis::MemoryLocation;
use crate::utils::Cursor;
use crate::{Context, Remark};

const BYTE: Lane = Lane::Int(8);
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
            Some(Some(location)) => {
                vectorizer.accesses.push(Member { id, location, is_store: inst.ty == Type::Void })
            }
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
}

/// Sorts loads before stores, and neighbours next to each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_store: bool,
    base: Base,
    size: u64,
    offset: i64,
    index: usize,
}

/// What an offset counts from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Pointer(Value),
    Symbol(SymbolId),
}

impl Vectorizer<'_> {
    fn flush(&mut self) {
        if self.accesses.len() > 1 {
            let mut candidates = std::mem::take(&mut self.candidates);
            candidates.extend((0..self.accesses.len()).filter_map(|index| self.candidate(index)));
            candidates.sort_unstable();
            for group in candidates
                .chunk_by(|a, b| (a.is_store, a.base, a.size) == (b.is_store, b.base, b.size))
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
        let Member { location: MemoryLocation { base, offset, size, .. }, is_store, .. } =
            self.accesses[index];
        let fits_a_lane = matches!(
            self.type_of(index),
            Type::Int(8 | 16 | 32 | 64) | Type::Float(_) | Type::Vector(BYTE, 2 | 4 | 8)
        ) && size < MAX_VECTOR_BYTES;
        let (base, offset) = match function.address(base) {
            Some((symbol, start)) => (Base::Symbol(symbol), offset.checked_add(start)?),
            None => (Base::Pointer(base), offset),
        };
        // Parameters are operands of machine instructions, not loads.
        let is_memory =
            function.type_of(self.accesses[index].location.base) != Type::Ptr(AddrSpace::PARAM);
        (fits_a_lane && is_memory).then_some(Candidate { is_store, base, size, offset, index })
    }

    fn join_neighbours(&mut self, mut group: &[Candidate]) {
        while let [first, _, ..] = group {
            let follows = |&(lane, next): &(usize, &Candidate)| {
                next.offset.wrapping_sub(first.offset) == lane as i64 * first.size as i64
            };
            let adjacent = group.iter().take(4).enumerate().take_while(follows).count();
            let align = if adjacent > 1 { self.alignment(first.index) } else { Align::ONE };
            let fits = |&lanes: &usize| {
                lanes <= adjacent
                    && lanes as u64 * first.size <= align.bytes().min(MAX_VECTOR_BYTES)
            };
            let joined =
                [4, 2].into_iter().filter(fits).find(|&lanes| self.join(&group[..lanes], align));
            group = &group[joined.unwrap_or(1)..];
        }
    }

    /// What the access says, or what follows from how its address is computed.
    fn alignment(&self, index: usize) -> Align {
        const MAX_STEPS: usize = 8;
        let function = self.function;
        let (Op::Load { ptr: mut pointer, access, .. }
        | Op::Store { ptr: mut pointer, access, .. }) = function[self.accesses[index].id].op
        else {
            return Align::ONE;
        };
        let mut steps = Align::of(0);
        let mut bytes = 0i64;
        for _ in 0..MAX_STEPS {
            pointer = match function.op_of(pointer) {
                Some(Op::Gep { base, index, scale }) => {
                    match function.small_int(index) {
                        Some(count) => bytes = bytes.wrapping_add(count.wrapping_mul(scale.into())),
                        None => {
                            let zeros =
                                self.cx.ranges().of(function, index).trailing_zeros().min(16);
                            steps = steps.at(u64::from(scale) << zeros);
                        }
                    }
                    base
                }
                Some(Op::Cast(CastOp::AddrSpace, source)) => source,
                _ => break,
            };
        }
        let (root, start) = match (function.op_of(pointer), function.address(pointer)) {
            (Some(Op::Alloca { align, .. }), _) => (align, 0),
            (Some(Op::Param(index)), _) => {
                (function.header.signature.params[index as usize].align.unwrap_or_default(), 0)
            }
            (_, Some((symbol, start)))
                if let SymbolKind::Variable { align, .. } = function.symbols[symbol].kind =>
            {
                (align, start)
            }
            _ => return access.align,
        };
        access.align.max(root.min(steps).at(bytes.wrapping_add(start) as u64))
    }

    fn join(&mut self, run: &[Candidate], align: Align) -> bool {
        let lowest = self.accesses[run[0].index];
        let indices = run.iter().map(|candidate| candidate.index);
        let span = indices.clone().min().unwrap_or(0)..indices.clone().max().unwrap_or(0) + 1;
        let members: SmallVec<[Member; 4]> = indices.map(|index| self.accesses[index]).collect();
        let has_same_facts = members.iter().all(|it| it.location.facts == lowest.location.facts);
        let whole = MemoryLocation {
            size: run.len() as u64 * run[0].size,
            facts: if has_same_facts { lowest.location.facts } else { FactsId::NONE },
            ..lowest.location
        };
        let function = self.function;
        let is_invariant = members.iter().all(|it| function.facts(it.location.facts).invariant);
        let has_one_space = members
            .iter()
            .all(|it| function.type_of(it.location.base) == function.type_of(whole.base));
        if !has_one_space
            || span.len() > MAX_DISTANCE
            || !is_invariant && self.is_in_the_way(span.clone(), run, &whole)
        {
            self.cx.remark(
                lowest.id,
                Remark::Declined("an access between the neighbours may overlap them"),
            );
            return false;
        }
        self.cx.remark(lowest.id, Remark::Rewrote("neighbouring accesses are now one"));
        let anchor = if lowest.is_store { span.end - 1 } else { span.start };
        let parts: SmallVec<[InstId; 4]> = members.iter().map(|member| member.id).collect();
        // In a wider lane, one poison byte would spread to the others.
        let has_bytes = run.iter().any(|it| matches!(self.type_of(it.index), Type::Vector(..)));
        let ty = match self.type_of(run[0].index).lane() {
            Some(lane) if !has_bytes => Type::Vector(lane, parts.len() as u16),
            _ => Type::Vector(BYTE, whole.size as u16),
        };
        let facts = self.editor.combined_facts(&parts);
        let mut cursor = Cursor::before(&mut self.editor, self.accesses[anchor].id);
        let vector = VectorAccess {
            ptr: cursor.offset(whole.base, whole.offset),
            ty,
            access: Access::plain(align),
            facts,
        };
        if lowest.is_store {
            vector.replace_stores(&mut cursor, &parts);
        } else {
            vector.replace_loads(&mut cursor, &parts);
        }
        self.accesses[anchor].location = whole;
        true
    }

    fn is_in_the_way(&self, span: Range<usize>, run: &[Candidate], whole: &MemoryLocation) -> bool {
        let others = span
            .filter(|&index| run.iter().all(|member| member.index != index))
            .map(|index| &self.accesses[index]);
        others.filter(|other| other.is_store || run[0].is_store).any(|other| {
            self.cx.aliases().may_alias(self.function, whole, &other.location)
                && !whole.is_scoped_apart(&other.location, self.function)
        })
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
                shuffle_bytes(cursor, [vector; 2], index * lanes..(index + 1) * lanes)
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
            bytes => concatenate(cursor, &values, bytes),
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

/// The bytes of all `values`, whose number is a power of two, and which have `size` bytes each.
fn concatenate(cursor: &mut Cursor, values: &[Value], size: u16) -> Value {
    if let [value] = *values {
        return cursor.cast(CastOp::Bitcast, value, Type::Vector(BYTE, size));
    }
    let (low, high) = values.split_at(values.len() / 2);
    let halves = [low, high].map(|half| concatenate(cursor, half, size));
    shuffle_bytes(cursor, halves, 0..size * values.len() as u16)
}

fn shuffle_bytes(cursor: &mut Cursor, [a, b]: [Value; 2], lanes: Range<u16>) -> Value {
    let count = lanes.len() as u16;
    let lanes = lanes.map(|lane| cursor.editor.add_int(Type::I32, lane.into())).collect();
    let mask_type = Type::Vector(Lane::Int(32), count);
    let mask = cursor.editor.add_constant(mask_type, ConstKind::Elements(lanes));
    cursor.add(Op::ShuffleVector(a, b, mask), Type::Vector(BYTE, count))
}
