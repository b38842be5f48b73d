//! The promises on instructions whose meaning the formulas do not know.
//!
//! Each is an uninterpreted predicate that says when the promise is broken, which makes a function
//! undefined or a result poison. A proof then holds whatever the promise means, and exists only if
//! the new function promises nothing of a value or an address that the old one did not.
//!
//! Only the promises that the new function makes are tracked: dropping one is always sound.

use std::mem::{Discriminant, discriminant};

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warpline_ir::{
    AttributeIndex, BinOp, Callee, Effects, Facts, Flags, Function, Inst, InstId, Intrinsic, Op,
    Origin, Table, Type, Unread, UnreadKind,
};

use super::describe::describe;
use super::escape::bulk_length;
use super::term::{PromiseId, Side};
use super::{Version, interface};

/// The flags for which `semantics` gives poison.
const MODELLED_FLAGS: Flags = Flags::NO_WRAP
    .union(Flags::EXACT)
    .union(Flags::DISJOINT)
    .union(Flags::NNEG)
    .union(Flags::SAMESIGN)
    .union(Flags::INBOUNDS);
/// `semantics` knows these on arithmetic, but not on all else that may have them.
const FINITE_MATH: Flags = Flags::NNAN.union(Flags::NINF);

/// The first of a pair allows results that the second does not, but `semantics` has them alike.
const LOOSE_INTRINSICS: [(Intrinsic, Intrinsic); 3] = [
    (Intrinsic::FMulAdd, Intrinsic::Fma),
    (Intrinsic::MinNum, Intrinsic::MinimumNum),
    (Intrinsic::MaxNum, Intrinsic::MaximumNum),
];

/// What a promise is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    /// The operands and the result, or the event.
    Operation,
    /// Each address that is accessed, and each value that is loaded.
    Access,
    /// Each address that is accessed.
    Address,
    /// Each address that is accessed, within one iteration of any loop.
    Iteration,
    /// The set of threads that run the instruction together.
    Threads,
    /// The result alone, which may differ from the exact one.
    Accuracy,
}

pub(super) struct Promises {
    all: IndexSet<Promise>,
    /// By [`Side`].
    of_inst: [Table<InstId, SmallVec<[PromiseId; 2]>>; 2],
    /// Whether the new function's header forbids it to read some memory.
    pub(super) restricts_reads: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Promise {
    subject: Subject,
    index: AttributeIndex,
    text: String,
}

/// Instructions that one fast-math flag means the same on.
type Operator = (Discriminant<Op>, Option<BinOp>, Option<Intrinsic>);

/// What the old function does throughout, so that the new one may do it anywhere.
struct Baseline {
    /// The flags that all instructions with an operator have.
    common_flags: FxHashMap<Operator, Flags>,
    convergent_calls: FxHashSet<String>,
}

impl Promises {
    pub(super) fn new(before: Version, after: Version) -> Promises {
        let baseline = Baseline::new(before.function);
        let mut all = IndexSet::new();
        let new = table(after, &baseline, |promise| Some(all.insert_full(promise).0));
        let old = table(before, &baseline, |promise| all.get_index_of(&promise));
        let restricts_reads = after.function.header.attributes.excluded.contains(Effects::READS)
            || after.unread.iter().any(|note| note.origin.is_none() && note.restricts_reads());
        Promises { all, of_inst: [old, new], restricts_reads }
    }

    pub(super) fn of(&self, side: Side, id: InstId) -> impl Iterator<Item = (PromiseId, Subject)> {
        self.of_inst[side as usize][id].iter().map(|&id| (id, self.all[id.0 as usize].subject))
    }

    /// Why there is no proof, if the new function may break a promise that the old one keeps.
    pub(super) fn explain(&self, id: PromiseId) -> String {
        let promise = match id {
            PromiseId::NO_DATA_RACE => {
                return "it may store where it did not, which another thread could see".into();
            }
            PromiseId::NOT_FREED => return "it may access memory that a call has freed".into(),
            PromiseId::MAY_READ => return "it may read what its attributes forbid".into(),
            PromiseId::SLOT_IS_ALIVE => return "a call may use a stack slot that is dead".into(),
            PromiseId(index) => &self.all[index as usize],
        };
        let name = promise.text.split([' ', '(']).next().unwrap_or_default();
        match promise.subject {
            Subject::Threads => "other threads may reach a convergent call together".into(),
            Subject::Accuracy => format!("`{name}` may apply to a result that it did not"),
            _ => format!("it may promise more than it did, with `{name}`"),
        }
    }
}

/// Whether it makes promises of its accesses that may justify a rewrite which the formulas cannot.
pub fn has_opaque_facts(function: &Function) -> bool {
    function.insts().any(|(_, inst)| {
        let facts = function.facts(inst.op.facts());
        facts.tbaa.is_some() || facts.noundef || facts.dereferenceable > 0
    })
}

fn table(
    version: Version,
    baseline: &Baseline,
    mut number: impl FnMut(Promise) -> Option<usize>,
) -> Table<InstId, SmallVec<[PromiseId; 2]>> {
    let function = version.function;
    let mut notes = FxHashMap::<Option<Origin>, Vec<&Unread>>::default();
    for note in version.body_notes() {
        if matches!(note.kind, UnreadKind::Promise | UnreadKind::Convention) {
            notes.entry(note.origin).or_default().push(note);
        }
    }
    let has_alias_scopes = interface::has_alias_scopes(function);
    let of_inst = |(_, inst): (InstId, &Inst)| {
        let mut ids = SmallVec::new();
        let mut add = |subject, index, text| {
            ids.extend(number(Promise { subject, index, text }).map(|it| PromiseId(it as u32)));
        };
        for note in notes.get(&Some(inst.origin)).into_iter().flatten() {
            let is_metadata = note.text.starts_with('!');
            let subject = if is_metadata { Subject::Access } else { Subject::Operation };
            add(subject, note.index, note.text.clone());
        }
        let mut add = |subject, text| add(subject, AttributeIndex::Whole, text);
        of_flags(function, inst, baseline, &mut add);
        of_facts(function, inst, has_alias_scopes, &mut add);
        of_call(function, inst, baseline, &mut add);
        ids
    };
    function.insts().map(of_inst).collect()
}

/// A flag that is not listed in this file is taken for a promise of unknown meaning.
fn of_flags(
    function: &Function,
    inst: &Inst,
    baseline: &Baseline,
    add: &mut impl FnMut(Subject, String),
) {
    let mut flags = inst.flags - MODELLED_FLAGS;
    let is_arithmetic =
        matches!(inst.op, Op::Binary(..) | Op::FNeg(_) | Op::FCmp(..) | Op::Select(..));
    if is_arithmetic && inst.ty.lane().is_some() {
        flags -= FINITE_MATH;
    }
    let mut granted = baseline.common_flags.get(&operator(inst)).copied().unwrap_or_default();
    if function.header.attributes.unsafe_fp_math {
        granted |= Flags::FAST_MATH;
    }
    for (name, flag) in flags.iter_names() {
        if !Flags::FAST_MATH.contains(flag) {
            add(Subject::Operation, name.to_lowercase());
        } else if FINITE_MATH.contains(flag) || !granted.contains(flag) {
            add(Subject::Accuracy, name.to_lowercase());
        }
    }
    if let Op::Intrinsic { intrinsic, .. } = inst.op
        && let Some(&(_, strict)) = LOOSE_INTRINSICS.iter().find(|pair| pair.0 == intrinsic)
        && baseline.common_flags.keys().any(|operator| operator.2 == Some(strict))
    {
        add(Subject::Accuracy, format!("llvm.{}", intrinsic.keyword()));
    }
}

fn of_facts(
    function: &Function,
    inst: &Inst,
    has_alias_scopes: bool,
    add: &mut impl FnMut(Subject, String),
) {
    // In full, so that a new fact does not compile until it is modelled or listed.
    let Facts {
        noundef,
        dereferenceable,
        invariant,
        aligns,
        scopes,
        disjoint_scopes,
        tbaa,
        // `semantics` gives poison for these.
        range: _,
        nonnull: _,
        // A proof is about runs that were seen to end, and those have made progress.
        loop_hints: _,
    } = function.facts(inst.op.facts());
    // `semantics` knows only that the result is not poison.
    if *noundef {
        add(Subject::Access, "!noundef".into());
    }
    if *dereferenceable > 0 {
        add(Subject::Access, format!("!dereferenceable {dereferenceable}"));
    }
    if let Some(tag) = tbaa {
        add(Subject::Address, format!("!tbaa {tag}"));
    }
    // The formulas know only that this thread leaves the memory alone during the call.
    if *invariant {
        add(Subject::Address, "!invariant.load".into());
    }
    if let Op::Intrinsic { intrinsic, args, .. } = inst.op
        && intrinsic.is_bulk_memory()
        && bulk_length(function, intrinsic, function.list(args)).is_none()
    {
        for (operand, align) in aligns.iter().enumerate() {
            for log in 1..=align.bytes().ilog2() {
                add(Subject::Operation, format!("align {} {operand}", 1u64 << log));
            }
        }
    }
    if has_alias_scopes {
        // With fewer scopes of one domain an access is apart from more, so they count as one.
        for domain in scopes.chunk_by(|a, b| a.domain == b.domain) {
            add(Subject::Iteration, format!("!alias.scope {domain:?}"));
        }
        for scope in disjoint_scopes {
            add(Subject::Iteration, format!("!noalias {scope:?}"));
        }
    }
}

fn of_call(
    function: &Function,
    inst: &Inst,
    baseline: &Baseline,
    add: &mut impl FnMut(Subject, String),
) {
    let Op::Call { callee, .. } = inst.op else { return };
    // The target is in the call's description.
    let Callee { target: _, signature, effects, argmem_only } = &function.callees[callee];
    for (position, param) in interface::slots(signature).enumerate() {
        for promise in interface::pointer_promises(param) {
            add(Subject::Operation, format!("{promise} {position}"));
        }
    }
    for (access, _) in argmem_only.iter_names() {
        add(Subject::Operation, format!("memory(argmem) {access}"));
    }
    if effects.contains(Effects::CONVERGENT) {
        add(Subject::Threads, "convergent".into());
    } else if baseline.convergent_calls.contains(&describe(function, inst)) {
        add(Subject::Operation, "not-convergent".into());
    }
}

impl Baseline {
    fn new(function: &Function) -> Baseline {
        let mut common_flags = FxHashMap::default();
        let mut convergent_calls = FxHashSet::default();
        for (_, inst) in function.insts() {
            if matches!(inst.ty.scalar(), Type::Float(_)) || matches!(inst.op, Op::FCmp(..)) {
                *common_flags.entry(operator(inst)).or_insert(inst.flags) &= inst.flags;
            }
            if function.effects(&inst.op).contains(Effects::CONVERGENT) {
                convergent_calls.insert(describe(function, inst));
            }
        }
        Baseline { common_flags, convergent_calls }
    }
}

fn operator(inst: &Inst) -> Operator {
    match inst.op {
        Op::Binary(op, ..) => (discriminant(&inst.op), Some(op), None),
        Op::Intrinsic { intrinsic, .. } => (discriminant(&inst.op), None, Some(intrinsic)),
        _ => (discriminant(&inst.op), None, None),
    }
}
