//! The phases that a function goes through, and the order that their passes must keep.

mod rawness;

pub use self::rawness::Rawness;
use crate::Pass::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Phase {
    /// Gives the function the meaning that the options ask for, in terms that the target has.
    Legalize,
    /// Tidies a body, once its callees are inlined.
    Clean,
    /// What is worth doing once for all callers that inline the function.
    Simplify,
    /// What suits the GPU, for a function that is emitted.
    Lower,
}

/// The passes of one phase.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Schedule(Vec<Step>);

/// A pass, and those that follow only if it changes something. So code that is optimised already
/// pays for a scan, and not for the clean-up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Step {
    pass: Pass,
    /// The lowest level that runs it.
    level: u8,
    /// The least that a function must be for it to run.
    rawness: Rawness,
    follow_up: Schedule,
    /// How often the pass and its follow-up may run, while the pass finds more to do.
    max_rounds: usize,
}

impl Phase {
    pub const ALL: [Phase; 4] = [Phase::Legalize, Phase::Clean, Phase::Simplify, Phase::Lower];

    /// Its passes at `-O0` to `-O3`.
    pub fn schedule(self, level: u8) -> Schedule {
        let steps = match self {
            Phase::Legalize => legalize(),
            Phase::Clean => clean(),
            Phase::Simplify => simplify(),
            Phase::Lower => lower(),
        };
        Schedule(steps).filtered(&|step| step.level <= level)
    }
}

fn legalize() -> Vec<Step> {
    [NvvmReflect, FloatModes, ScalarizeMasked, LowerMath].map(|pass| at(0, pass)).into()
}

fn clean() -> Vec<Step> {
    vec![
        at(1, Sroa),
        at(1, Instcombine),
        at(1, Simplifycfg),
        // Each round of promotion frees the pointers that were stored one level deeper, and each
        // round of folding makes more offsets constant.
        at(1, Sroa).then(fold()).rounds(5),
    ]
}

fn fold() -> Vec<Step> {
    vec![at(1, Instcombine), at(1, Simplifycfg)]
}

fn simplify() -> Vec<Step> {
    vec![
        raw(JumpThreading).then(fold()).rounds(3),
        raw(LoopSimplify),
        // A round unrolls a whole nest, but for the loops whose counts it makes constant.
        Step { rawness: Rawness::HasSlots, ..raw(LoopUnrollFull) }.then(clean()).rounds(6),
        at(2, Dse),
        at(1, Dce),
    ]
}

fn lower() -> Vec<Step> {
    let mut after_unrolling = fold();
    after_unrolling.extend([at(2, DivByConstant), at(2, Gvn), raw(LoopSimplify)]);
    let mut after_propagation = fold();
    // An iterator's count shows only once its `Option` has gone.
    after_propagation.push(raw(LoopUnrollFull).then(clean()).rounds(3));
    vec![
        raw(CorrelatedPropagation).then(after_propagation),
        raw(Memcpyopt).then(clean()).rounds(4),
        at(1, StackColoring),
        at(1, StripMarkers),
        at(1, InferAddressSpaces),
        at(1, Simplifycfg),
        raw(LoopSimplify),
        raw(LoopRotate).then(fold()),
        at(1, DivByConstant),
        raw(Reassociate),
        at(2, Gvn).then(vec![raw(Instcombine), raw(Simplifycfg), raw(Dse)]),
        at(2, DivRemPairs),
        at(2, Licm),
        raw(LoopPromote),
        raw(SimpleLoopUnswitch).then(fold()),
        raw(Indvars).then(vec![at(2, Instcombine)]),
        // These two leave an outer loop to the next round.
        raw(LoopDeletion).then(fold()).rounds(3),
        raw(LoopUnroll).then(after_unrolling).rounds(3),
        at(2, SeparateConstOffsetFromGep),
        at(2, SpeculativeExecution),
        at(2, Slsr),
        at(2, EarlyCse),
        at(2, NaryReassociate),
        at(2, LoopReduce),
        at(2, InferAlignment),
        at(2, LoadStoreVectorizer),
        at(2, Sink),
    ]
}

fn at(level: u8, pass: Pass) -> Step {
    Step { pass, level, rawness: Rawness::Optimised, follow_up: Schedule::default(), max_rounds: 1 }
}

/// A step of the middle end, which would find next to nothing in what an optimiser has been through.
fn raw(pass: Pass) -> Step {
    Step { rawness: Rawness::Raw, ..at(2, pass) }
}

impl Step {
    fn then(self, follow_up: Vec<Step>) -> Step {
        Step { follow_up: Schedule(follow_up), ..self }
    }

    fn rounds(self, max_rounds: usize) -> Step {
        Step { max_rounds, ..self }
    }
}

impl Schedule {
    /// Without the passes that fail `test`, and what follows up on them.
    pub fn only(self, test: impl Fn(Pass) -> bool) -> Schedule {
        self.filtered(&|step| test(step.pass))
    }

    /// Without the middle end.
    pub fn back_end(self) -> Schedule {
        self.filtered(&|step| step.rawness == Rawness::Optimised)
    }

    pub fn has(&self, pass: Pass) -> bool {
        self.0.iter().any(|step| step.pass == pass || step.follow_up.has(pass))
    }

    fn filtered(self, test: &dyn Fn(&Step) -> bool) -> Schedule {
        let kept = self.0.into_iter().filter(test);
        let kept = kept.map(|step| Step { follow_up: step.follow_up.filtered(test), ..step });
        Schedule(kept.collect())
    }

    /// `apply` gives the same body back if a pass changes nothing.
    pub fn run<Body: Copy + PartialEq>(
        &self,
        mut body: Body,
        rawness: Rawness,
        apply: &mut impl FnMut(Body, Pass) -> Body,
    ) -> Body {
        for step in self.0.iter().filter(|step| step.rawness <= rawness) {
            for _ in 0..step.max_rounds {
                let next = apply(body, step.pass);
                if next == body {
                    break;
                }
                body = step.follow_up.run(next, rawness, apply);
            }
        }
        body
    }
}

/// Each of the passes once.
impl FromIterator<Pass> for Schedule {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Schedule {
        Schedule(passes.into_iter().map(|pass| at(0, pass)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which pass must run before which, and why. The last run of the second follows a run of the first.
    const ORDER: &[(Pass, Pass, &str)] = &[
        (NvvmReflect, LowerMath, "a branch that is not taken needs no libdevice"),
        (FloatModes, LowerMath, "`afn` decides between libdevice and an instruction"),
        (LowerMath, Sroa, "second results come through stack slots"),
        (Sroa, Instcombine, "ranges are known only of values in registers"),
        (Instcombine, Simplifycfg, "folding decides branches"),
        (Instcombine, Dse, "an overwrite is found by its base and constant offset"),
        (Sroa, LoopUnrollFull, "a counter is found only in a register"),
        (LoopUnrollFull, Sroa, "unrolling makes an array's indices constant"),
        (LoopUnrollFull, LoopRotate, "a loop that goes need not be rotated"),
        (LoopUnrollFull, Memcpyopt, "a slot that can live in registers is better there"),
        (Memcpyopt, StackColoring, "a copy that goes needs no stack"),
        (StackColoring, StripMarkers, "lifetimes are known by their markers"),
        (CorrelatedPropagation, StripMarkers, "assumptions give ranges"),
        (CorrelatedPropagation, LoopRotate, "a test at the top dominates the body"),
        (LoopSimplify, LoopRotate, "the test moves to the one latch"),
        (LoopRotate, Licm, "a load leaves a loop only if it is sure to run"),
        (Licm, LoopPromote, "an address must be computed outside the loop"),
        (Licm, SimpleLoopUnswitch, "a condition must be computed outside the loop"),
        (LoopRotate, LoopUnroll, "the count is read from the latch"),
        (Indvars, LoopUnroll, "the copies of a counter keep its no-wrap flags"),
        (LoopUnroll, DivByConstant, "an odd factor needs a division"),
        (LoopUnroll, SeparateConstOffsetFromGep, "the copies differ by constants"),
        (InferAlignment, LoadStoreVectorizer, "only what is aligned is joined"),
        (Sroa, InferAddressSpaces, "a pointer that was stored cannot be followed"),
        (StripMarkers, Simplifycfg, "an arm with a marker cannot be speculated"),
        (StripMarkers, Gvn, "a lifetime marker counts as a write"),
        (InferAddressSpaces, Simplifycfg, "a known space answers `isspacep`"),
        (InferAddressSpaces, Gvn, "accesses to different spaces do not alias"),
        (Instcombine, DivByConstant, "ranges make a division unsigned or narrow"),
        (DivByConstant, Gvn, "a quotient and a remainder share their multiplication"),
        (DivByConstant, DivRemPairs, "a constant divisor has the cheaper rewrite"),
        (Gvn, DivRemPairs, "a pair is found by its operands"),
        (Gvn, Licm, "an invariant is hoisted once"),
        (SeparateConstOffsetFromGep, Slsr, "a constant distance is free, and a step is not"),
        (SpeculativeExecution, Slsr, "what is hoisted dominates more, and can be a basis"),
        (Slsr, EarlyCse, "equal steps are computed once"),
        (EarlyCse, NaryReassociate, "a part is found by its operands"),
        (Licm, LoopReduce, "a step must be computed outside the loop"),
        (SeparateConstOffsetFromGep, LoadStoreVectorizer, "neighbours are found by their base"),
        (LoopReduce, LoadStoreVectorizer, "neighbours are found by their base"),
        (SpeculativeExecution, Sink, "speculation that did not pay is undone"),
        (NaryReassociate, Sink, "what has sunk dominates less"),
    ];

    #[test]
    fn passes_keep_their_order() {
        for level in 0..=3 {
            let order: Vec<_> = Phase::ALL
                .iter()
                .flat_map(|phase| runs(&phase.schedule(level), usize::MAX))
                .collect();
            for &(earlier, later, reason) in ORDER {
                let first = order.iter().position(|&pass| pass == earlier);
                let last = order.iter().rposition(|&pass| pass == later);
                let holds = first.zip(last).map_or(level < 3, |(first, last)| first < last);
                assert!(holds, "at -O{level}, {earlier:?} must precede {later:?}: {reason}");
            }
        }
    }

    #[test]
    fn a_follow_up_runs_while_its_pass_makes_progress() {
        let schedule = Schedule(vec![at(0, Sroa).then(vec![at(0, Dce)]).rounds(3)]);
        assert_eq!(runs(&schedule, 0), [Sroa]);
        assert_eq!(runs(&schedule, 1), [Sroa, Dce, Sroa]);
        assert_eq!(runs(&schedule, usize::MAX), [Sroa, Dce].repeat(3));
    }

    /// The passes that run if the first `changes` of them change something.
    fn runs(schedule: &Schedule, changes: usize) -> Vec<Pass> {
        let mut runs = Vec::new();
        schedule.run(0, Rawness::Raw, &mut |body, pass| {
            runs.push(pass);
            (body + 1).min(changes)
        });
        runs
    }
}
