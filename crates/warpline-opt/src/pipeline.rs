//! The phases that a function goes through, and the order that their passes must keep.

use crate::Pass;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Phase {
    /// Gives the function the meaning that the options ask for, in terms that the target has.
    Legalize,
    /// Tidies a body by itself: as it was read, and again if callees were inlined into it.
    Clean,
    /// What is worth doing once for all callers that inline the function.
    Simplify,
    /// What suits the GPU, for a function that is emitted.
    Lower,
}

macro_rules! define_schedule {
    ($($variant:ident $module:ident $name:literal [$($phase:ident $level:literal),*];)*) => {
        /// Each pass with a phase that runs it, and the lowest level at which it does.
        const SCHEDULE: &[(Pass, Phase, u8)] = &[$($((Pass::$variant, Phase::$phase, $level),)*)*];
    };
}
crate::with_passes!(define_schedule);

impl Phase {
    pub const ALL: [Phase; 4] = [Phase::Legalize, Phase::Clean, Phase::Simplify, Phase::Lower];

    /// Its passes at `-O0` to `-O3`.
    pub fn passes(self, level: u8) -> impl Iterator<Item = Pass> {
        let rows =
            SCHEDULE.iter().filter(move |&&(_, phase, lowest)| phase == self && lowest <= level);
        rows.map(|&(pass, ..)| pass)
    }

    pub fn has(self, pass: Pass) -> bool {
        self.passes(u8::MAX).any(|own| own == pass)
    }

    /// Takes `body` through `passes`. A phase that repeats does so while its first pass finds more to
    /// do: the others are there to clear the way for it.
    ///
    /// `apply` gives the same body back if a pass changes nothing.
    pub fn run<Body: Copy + PartialEq>(
        self,
        passes: &[Pass],
        mut body: Body,
        mut apply: impl FnMut(Body, Pass) -> Body,
    ) -> Body {
        let Some((&first, rest)) = passes.split_first() else { return body };
        for round in 0..self.max_rounds() {
            let next = apply(body, first);
            if round > 0 && next == body {
                break;
            }
            body = rest.iter().fold(next, |body, &pass| apply(body, pass));
        }
        body
    }

    fn max_rounds(self) -> usize {
        match self {
            // Each round of promotion frees the pointers that were stored one level deeper, and
            // each round of folding makes more offsets constant.
            Phase::Clean => 6,
            Phase::Legalize | Phase::Simplify | Phase::Lower => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pass::*;

    /// Which pass must run before which, and why. The last run of the second follows a run of the first.
    const ORDER: &[(Pass, Pass, &str)] = &[
        (NvvmReflect, LowerMath, "a branch that is not taken needs no libdevice"),
        (FloatModes, LowerMath, "`afn` decides between libdevice and an instruction"),
        (LowerMath, Sroa, "second results come through stack slots"),
        (Sroa, Instcombine, "ranges are known only of values in registers"),
        (Instcombine, Simplifycfg, "folding decides branches"),
        (Instcombine, Dse, "an overwrite is found by its base and constant offset"),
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
            let order: Vec<_> = Phase::ALL.iter().flat_map(|phase| phase.passes(level)).collect();
            for &(earlier, later, reason) in ORDER {
                let first = order.iter().position(|&pass| pass == earlier);
                let last = order.iter().rposition(|&pass| pass == later);
                let holds = first.zip(last).map_or(level < 3, |(first, last)| first < last);
                assert!(holds, "at -O{level}, {earlier:?} must precede {later:?}: {reason}");
            }
        }
    }

    #[test]
    fn a_phase_repeats_while_its_first_pass_makes_progress() {
        let runs_until = |last_change| {
            let mut runs = Vec::new();
            Phase::Clean.run(&[Sroa, Instcombine], 0, |body, pass| {
                runs.push(pass);
                (body + 1).min(last_change)
            });
            runs
        };
        assert_eq!(runs_until(0), [Sroa, Instcombine, Sroa]);
        assert_eq!(runs_until(3), [Sroa, Instcombine, Sroa, Instcombine, Sroa]);
        assert_eq!(runs_until(usize::MAX).len(), 2 * Phase::Clean.max_rounds());
    }
}
