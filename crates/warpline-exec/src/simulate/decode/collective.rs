//! Barriers, and the operations in which the lanes of a warp exchange values.

use super::{Action, Decoder, Ty};
use crate::device::{Context, LaneOperands, Result, SyncOp, SyncResult, WARP_SIZE, WarpOperands};

const U32: Ty = Ty::U32;

/// Which lanes take part.
#[derive(Clone, Copy)]
pub(super) enum Members {
    /// Those in the mask that is the last input.
    Listed,
    All,
    /// Those that happen to run together.
    Active,
}

/// A lane's two outputs, from its number, the inputs of all lanes, and its own.
type Exchange = Box<dyn Fn(usize, &WarpOperands, &[i128]) -> [i128; 2]>;

impl Decoder<'_> {
    pub(super) fn barrier(&mut self, name: &str) -> Result<Action> {
        if self.take("warp") {
            self.require(&["sync"])?;
            self.read(U32)?;
            return Ok(self.sync_warp(Members::Listed, |_, _, _, _| Ok(())));
        }
        self.take("cta");
        let is_aligned = self.take("aligned") || name == "bar";
        let kind = self.require(&["sync", "arrive", "red"])?;
        let only_arrives = kind == "arrive";
        let votes = kind == "red";
        let tally: fn(usize, usize) -> usize = match self.take_any(&["popc", "and", "or"]) {
            Some("and") => |true_count, all| (true_count == all).into(),
            Some("or") => |true_count, _| (true_count > 0).into(),
            _ => |true_count, _| true_count,
        };
        if votes {
            self.ty().and_then(|ty| self.write(ty))?;
        }
        self.read(U32)?;
        let is_counted = self.operands.len() > usize::from(votes);
        if is_counted {
            self.read(U32)?;
        }
        if votes {
            self.read(Ty::PRED)?;
        }
        let sync = move |x: &[i128]| SyncOp::Barrier {
            id: x[0] as u32,
            count: is_counted.then(|| x[1] as u32),
            vote: votes && x[x.len() - 1] != 0,
            only_arrives,
            is_aligned,
        };
        Ok(Action::Sync(
            Box::new(sync),
            Box::new(move |_, sync_result, _, outputs| {
                if let (&SyncResult::Votes { true_count, all }, [output]) = (sync_result, outputs) {
                    *output = tally(true_count, all) as i128;
                }
                Ok(())
            }),
        ))
    }

    /// Once all members have arrived, each computes its outputs from the inputs of all and its own.
    pub(super) fn sync_warp(
        &self,
        members: Members,
        finish: impl Fn(&mut Context, &WarpOperands, &[i128], &mut [i128]) -> Result<()> + 'static,
    ) -> Action {
        let operation = self.operation();
        let sync = move |x: &[i128]| {
            let mask = match members {
                Members::Listed => x.last().map(|&mask| mask as u32),
                Members::All => Some(u32::MAX),
                Members::Active => None,
            };
            SyncOp::Warp { mask, operation: operation.clone(), operands: x.into() }
        };
        Action::Sync(
            Box::new(sync),
            Box::new(move |context, sync_result, inputs, outputs| match sync_result {
                SyncResult::Warp(warp) => finish(context, warp, inputs, outputs),
                SyncResult::Votes { .. } => unreachable!("only a barrier counts votes"),
            }),
        )
    }

    pub(super) fn in_warp(&mut self, name: &str) -> Result<Action> {
        let members = if self.take("sync") { Members::Listed } else { Members::Active };
        let ty = if name == "elect" { U32 } else { self.ty()? };
        let (result, operands, exchange): (Ty, &[Ty], Exchange) = match name {
            "activemask" => (U32, &[], Box::new(|_, warp, _| [active_lanes(warp), 0])),
            "elect" => (U32, &[], Box::new(elect)),
            "shfl" => (U32, &[U32; 3], Box::new(self.shuffle()?)),
            "vote" => (ty, &[Ty::PRED], self.vote()?),
            "match" => (U32, &[ty], self.match_lanes()?),
            _ if ty.is_float() => return Err(self.unknown()),
            _ => (ty, &[ty], self.reduce()?),
        };
        self.write_with_predicate(result)?;
        for &ty in operands {
            self.read(ty)?;
        }
        if let Members::Listed = members {
            self.read(U32)?;
        }
        Ok(self.sync_warp(members, move |context, warp, own, outputs| {
            outputs.copy_from_slice(&exchange(context.position.lane(), warp, own));
            Ok(())
        }))
    }

    fn vote(&mut self) -> Result<Exchange> {
        let verdict: fn(i128, i128) -> i128 =
            match self.require(&["all", "any", "uni", "ballot"])? {
                "all" => |ballot, all| (ballot == all).into(),
                "any" => |ballot, _| (ballot != 0).into(),
                "uni" => |ballot, all| (ballot == 0 || ballot == all).into(),
                _ => |ballot, _| ballot,
            };
        Ok(Box::new(move |_, warp, _| {
            [verdict(lanes_where(warp, |x| x[0] != 0), active_lanes(warp)), 0]
        }))
    }

    fn match_lanes(&mut self) -> Result<Exchange> {
        let needs_all = self.require(&["any", "all"])? == "all";
        Ok(Box::new(move |_, warp, own| {
            let equal = lanes_where(warp, |x| x[0] == own[0]);
            let is_all = equal == active_lanes(warp);
            [if needs_all && !is_all { 0 } else { equal }, is_all.into()]
        }))
    }

    fn reduce(&mut self) -> Result<Exchange> {
        let combine: fn(i128, i128) -> i128 =
            match self.require(&["add", "min", "max", "and", "or", "xor"])? {
                "add" => i128::wrapping_add,
                "min" => i128::min,
                "max" => i128::max,
                "and" => |a, b| a & b,
                "or" => |a, b| a | b,
                _ => |a, b| a ^ b,
            };
        Ok(Box::new(move |_, warp, _| {
            [warp.iter().flatten().map(|x| x[0]).reduce(combine).unwrap_or(0), 0]
        }))
    }

    fn shuffle(&mut self) -> Result<impl Fn(usize, &WarpOperands, &[i128]) -> [i128; 2] + use<>> {
        let mode = self.require(&["up", "down", "bfly", "idx"])?;
        let is_up = mode == "up";
        // From the lane, the operand, and the bits that number the lane's segment.
        let source: fn(i128, i128, i128) -> i128 = match mode {
            "up" => |lane, delta, _| lane - delta,
            "down" => |lane, delta, _| lane + delta,
            "bfly" => |lane, flips, _| lane ^ flips,
            _ => |lane, index, segment| lane & segment | index & !segment,
        };
        Ok(move |lane: usize, warp: &WarpOperands, own: &[i128]| {
            let lane = lane as i128;
            let segment = own[2] >> 8 & 31;
            let limit = lane & segment | own[2] & 31 & !segment;
            let from = source(lane, own[1] & 31, segment);
            let is_valid = if is_up { from >= limit } else { from <= limit };
            // What comes from a lane that takes no part is unpredictable.
            let operands = &warp[if is_valid { from } else { lane } as usize];
            [operands.as_ref().map_or(0xcdcd_cdcd, |operands| operands[0]), is_valid.into()]
        })
    }
}

fn elect(lane: usize, warp: &WarpOperands, _: &[i128]) -> [i128; 2] {
    let leader = active_lanes(warp).trailing_zeros() as usize;
    [leader as i128, (lane == leader).into()]
}

fn active_lanes(warp: &WarpOperands) -> i128 {
    lanes_where(warp, |_| true)
}

fn lanes_where(warp: &WarpOperands, holds: impl Fn(&LaneOperands) -> bool) -> i128 {
    (0..WARP_SIZE)
        .filter(|&lane| warp[lane].as_ref().is_some_and(&holds))
        .map(|lane| 1 << lane)
        .sum()
}
