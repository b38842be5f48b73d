//! Counts how often warps reach each instruction.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{PtxThread, Simulator};
use crate::ExecError;
use crate::device::{self, Context, Memory, Pause, Program, Result, Site, Thread, WARP_SIZE};
use crate::launch::Launch;

/// For an instruction's offset, a block and a warp in it, how often each lane has come by.
type Visits = RefCell<FxHashMap<(u32, [u32; 3], usize), [u64; WARP_SIZE]>>;

#[derive(Clone)]
struct Counted<'a, T>(T, &'a Visits);

impl Simulator {
    /// By the instructions' offsets in the text. A warp counts as often as its busiest lane.
    pub fn profile(
        &self,
        launch: &Launch,
        step_limit: u64,
    ) -> Result<BTreeMap<u32, u64>, ExecError> {
        let visits = Visits::default();
        device::run(&Counted(self, &visits), launch, step_limit, &mut Vec::new())?;
        let mut counts = BTreeMap::new();
        for ((offset, ..), lanes) in visits.take() {
            *counts.entry(offset).or_default() += lanes.into_iter().fold(0, u64::max);
        }
        Ok(counts)
    }
}

impl Program for Counted<'_, &Simulator> {
    type Thread<'a>
        = Counted<'a, PtxThread<'a>>
    where
        Self: 'a;

    fn memory(&self) -> &Memory {
        self.0.memory()
    }

    fn start(
        &self,
        kernel: &str,
        arguments: &[Vec<u8>],
        context: &mut Context,
    ) -> Result<Self::Thread<'_>> {
        Ok(Counted(self.0.start(kernel, arguments, context)?, self.1))
    }
}

impl Thread for Counted<'_, PtxThread<'_>> {
    fn step(&mut self, context: &mut Context) -> Result<Option<Pause>> {
        // The end of a wait is no new visit.
        if let (Site::Text(span), None) = (self.site(), &context.sync_result) {
            let position = context.position;
            let key = (span.start, position.block, position.rank() / WARP_SIZE);
            self.1.borrow_mut().entry(key).or_default()[position.lane()] += 1;
        }
        self.0.step(context)
    }

    fn site(&self) -> Site {
        self.0.site()
    }
}

#[cfg(test)]
mod tests {
    use crate::Simulator;
    use crate::launch::LaunchFile;

    #[test]
    fn a_warp_goes_round_a_loop_as_often_as_its_last_lane() {
        let ptx = ".entry k() { .reg .b32 %n; .reg .pred %p; mov.u32 %n, %tid.x;
            again: sub.s32 %n, %n, 1; setp.ge.s32 %p, %n, 0; @%p bra again; bar.sync 0; ret; }";
        let launches = br#"{"launches": [{"kernel": "k", "grid": [2, 1, 1], "block": [40, 1, 1], "args": []}]}"#;
        let launch = &LaunchFile::parse(launches).unwrap().launches[0];
        let counts = Simulator::load(ptx.as_bytes()).unwrap().profile(launch, 10_000).unwrap();
        let rounds = 2 * (32 + 40);
        assert_eq!(counts.into_values().collect::<Vec<_>>(), [4, rounds, rounds, rounds, 4, 4]);
    }
}
