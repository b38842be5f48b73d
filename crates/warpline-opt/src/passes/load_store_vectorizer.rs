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
    Access, AddrSpace, Align, CastOp, ConstKind, Effects, Facts, FactsId, Function, InstId, Op,
    SymbolKind, Type, Value,
};

use crate::analysis::Location;
use crate::rewrite::{Cursor, Draft};
use crate::{Analyses, Remark, Tuning};

const WIDEST: u64 = 16;
/// An access moves past no more than this many others.
const FARTHEST_MOVE: usize = 128;

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let mut vectorizer = Vectorizer {
        function,
        analyses,
        draft: Draft::new(function),
        accesses: Vec::new(),
        candidates: Vec::new(),
    };
    for (id, inst) in function.insts() {
        let effects = function.effects(&inst.op);
        let touches_memory =
            effects.intersects(Effects::READS | Effects::WRITES | Effects::MAY_NOT_RETURN);
        match touches_memory.then(|| Location::of(function, id)) {
            Some(Some(location)) => {
                vectorizer.accesses.push(Member { id, location, is_store: inst.ty == Type::Void })
            }
            Some(None) => vectorizer.flush(),
            None if inst.op.is_terminator() => vectorizer.flush(),
            None => {}
        }
    }
    vectorizer.draft.finish_clean()
}

struct Vectorizer<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    draft: Draft<'a>,
    /// The plain loads and stores since the last barrier, call or branch.
    accesses: Vec<Member>,
    candidates: Vec<Candidate>,
}

#[derive(Clone, Copy)]
struct Member {
    id: InstId,
    location: Location,
    is_store: bool,
}

/// Sorts loads before stores, and neighbours next to each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_store: bool,
    /// The pointer, or the number of the symbol, that `offset` counts from.
    base: Result<Value, u32>,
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
        let (function, Member { location: Location { base, offset, size, .. }, is_store, .. }) =
            (self.function, self.accesses[index]);
        let is_scalar = matches!(self.type_of(index), Type::Int(8 | 16 | 32 | 64) | Type::Float(_))
            && size < WIDEST;
        let (base, offset) = match function.address(base) {
            Some((symbol, start)) => {
                (Err(symbol.into_raw().into_u32()), offset.checked_add(start)?)
            }
            None => (Ok(base), offset),
        };
        // Parameters are operands of machine instructions, not loads.
        let is_memory =
            function.type_of(self.accesses[index].location.base) != Type::Ptr(AddrSpace::PARAM);
        (is_scalar && is_memory).then_some(Candidate { is_store, base, size, offset, index })
    }

    fn join_neighbours(&mut self, mut group: &[Candidate]) {
        while let [first, _, ..] = group {
            let follows = |&(lane, next): &(usize, &Candidate)| {
                next.offset.wrapping_sub(first.offset) == lane as i64 * first.size as i64
            };
            let adjacent = group.iter().take(4).enumerate().take_while(follows).count();
            let align = if adjacent > 1 { self.alignment(first.index) } else { Align::ONE };
            let fits = |&lanes: &usize| {
                lanes <= adjacent && lanes as u64 * first.size <= align.bytes().min(WIDEST)
            };
            let joined =
                [4, 2].into_iter().filter(fits).find(|&lanes| self.join(&group[..lanes], align));
            group = &group[joined.unwrap_or(1)..];
        }
    }

    /// What the access says, or what follows from how its address is computed.
    fn alignment(&self, index: usize) -> Align {
        const MOST_STEPS: usize = 8;
        let function = self.function;
        let (Op::Load { ptr: mut pointer, access, .. }
        | Op::Store { ptr: mut pointer, access, .. }) = function[self.accesses[index].id].op
        else {
            return Align::ONE;
        };
        let (mut steps, mut bytes) = (Align::of(0), 0i64);
        for _ in 0..MOST_STEPS {
            pointer = match function.op_of(pointer) {
                Some(Op::Gep { base, index, scale }) => {
                    match function.small_int(index) {
                        Some(count) => bytes = bytes.wrapping_add(count.wrapping_mul(scale.into())),
                        None => {
                            let zeros =
                                self.analyses.bounds().of(function, index).trailing_zeros().min(16);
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
        let (function, lowest) = (self.function, self.accesses[run[0].index]);
        let indices = run.iter().map(|candidate| candidate.index);
        let span = indices.clone().min().unwrap_or(0)..indices.clone().max().unwrap_or(0) + 1;
        let facts = indices.clone().map(|index| self.accesses[index].location.facts);
        let is_invariant = facts.clone().all(|facts| function.facts(facts).invariant);
        let shared_facts = if facts.clone().all(|facts| facts == lowest.location.facts) {
            lowest.location.facts
        } else {
            FactsId::NONE
        };
        let whole = Location {
            size: run.len() as u64 * run[0].size,
            facts: shared_facts,
            ..lowest.location
        };
        let has_one_space = indices.clone().all(|index| {
            function.type_of(self.accesses[index].location.base) == function.type_of(whole.base)
        });
        if !has_one_space
            || span.len() > FARTHEST_MOVE
            || !is_invariant && self.is_in_the_way(span.clone(), run, &whole)
        {
            self.analyses.remark(
                lowest.id,
                Remark::Declined("an access between the neighbours may overlap them"),
            );
            return false;
        }
        self.analyses.remark(lowest.id, Remark::Rewrote("neighbouring accesses are now one"));
        let (lane, anchor) =
            (self.type_of(run[0].index), if lowest.is_store { span.end - 1 } else { span.start });
        let ty = Type::Vector(lane.lane().expect("it is a scalar"), run.len() as u16);
        let editor = self.draft.edit();
        let facts = editor.add_facts(Facts { invariant: is_invariant, ..Facts::default() });
        let mut cursor = Cursor::before(editor, self.accesses[anchor].id);
        let (ptr, access) = (cursor.offset(whole.base, whole.offset), Access::plain(align));
        let mut vector = match lowest.is_store {
            true => cursor.editor.add_constant(ty, ConstKind::Poison),
            false => cursor.add(Op::Load { ptr, access, facts }, ty),
        };
        let mut loaded = SmallVec::<[_; 4]>::new();
        for (number, id) in indices.clone().map(|index| self.accesses[index].id).enumerate() {
            let number = cursor.editor.add_int(Type::I32, number as i128);
            if let Op::Store { value, .. } = function[id].op {
                let value = cursor.cast(CastOp::Bitcast, value, lane);
                vector = cursor.add(Op::InsertElement(vector, value, number), ty);
            } else {
                let value = cursor.add(Op::ExtractElement(vector, number), lane);
                loaded.push((id, cursor.cast(CastOp::Bitcast, value, function[id].ty)));
            }
        }
        if lowest.is_store {
            cursor.add(Op::Store { ptr, value: vector, access, facts }, Type::Void);
            indices.for_each(|index| editor.remove(self.accesses[index].id));
        }
        loaded.into_iter().for_each(|(id, value)| editor.replace(id, value));
        self.accesses[anchor].location = whole;
        true
    }

    fn is_in_the_way(&self, span: Range<usize>, run: &[Candidate], whole: &Location) -> bool {
        let others = span
            .filter(|&index| run.iter().all(|member| member.index != index))
            .map(|index| &self.accesses[index]);
        others.filter(|other| other.is_store || run[0].is_store).any(|other| {
            self.analyses.objects().may_overlap(self.function, whole, &other.location)
                && !whole.is_scoped_apart(&other.location, self.function)
        })
    }
}
