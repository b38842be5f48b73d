//! Barriers, and the operations in which the lanes of a warp exchange values.

use super::{Action, Decoder, Ty};
use crate::device::{Context, Fallible, Meeting, Offer, Reply, WARP_SIZE, Warp};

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

impl Decoder<'_> {
    pub(super) fn barrier(&mut self, name: &str) -> Fallible<Action> {
        if self.take("warp") {
            self.require(&["sync"])?;
            self.read(U32)?;
            return Ok(self.together(Members::Listed, |_, _, _, _| Ok(())));
        }
        self.take("cta");
        let is_aligned = self.take("aligned") || name == "bar";
        let kind = self.require(&["sync", "arrive", "red"])?;
        let (only_arrives, votes) = (kind == "arrive", kind == "red");
        let tally: fn(usize, usize) -> usize = match self.take_any(&["popc", "and", "or"]) {
            Some("and") => |ayes, all| (ayes == all).into(),
            Some("or") => |ayes, _| (ayes > 0).into(),
            _ => |ayes, _| ayes,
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
        let meeting = move |x: &[i128]| Meeting::Barrier {
            id: x[0] as u32,
            count: is_counted.then(|| x[1] as u32),
            vote: votes && x[x.len() - 1] != 0,
            only_arrives,
            is_aligned,
        };
        Ok(Action::Meet(
            Box::new(meeting),
            Box::new(move |_, reply, _, outputs| {
                if let (&Reply::Votes { ayes, all }, [output]) = (reply, outputs) {
                    *output = tally(ayes, all) as i128;
                }
                Ok(())
            }),
        ))
    }

    /// Once all members have come, each computes its outputs from the inputs of all and its own.
    pub(super) fn together(
        &self,
        members: Members,
        conclude: impl Fn(&mut Context, &Warp, &[i128], &mut [i128]) -> Fallible<()> + 'static,
    ) -> Action {
        let operation = self.operation();
        let meeting = move |x: &[i128]| {
            let mask = match members {
                Members::Listed => x.last().map(|&mask| mask as u32),
                Members::All => Some(u32::MAX),
                Members::Active => None,
            };
            Meeting::Warp { mask, operation: operation.clone(), offer: x.into() }
        };
        Action::Meet(
            Box::new(meeting),
            Box::new(move |context, reply, inputs, outputs| match reply {
                Reply::Warp(warp) => conclude(context, warp, inputs, outputs),
                Reply::Votes { .. } => unreachable!("only a barrier counts votes"),
            }),
        )
    }

    pub(super) fn in_warp(&mut self, name: &str) -> Fallible<Action> {
        type Exchange = Box<dyn Fn(usize, &Warp, &[i128]) -> [i128; 2]>;
        let members = if self.take("sync") { Members::Listed } else { Members::Active };
        let ty = if name == "elect" { U32 } else { self.ty()? };
        let (result, operands, exchange): (Ty, &[Ty], Exchange) = match name {
            "activemask" => (U32, &[], Box::new(|_, warp, _| [lanes_where(warp, |_| true), 0])),
            "elect" => (
                U32,
                &[],
                Box::new(|lane, warp, _| {
                    let leader = lanes_where(warp, |_| true).trailing_zeros() as usize;
                    [leader as i128, (lane == leader).into()]
                }),
            ),
            "shfl" => (U32, &[U32; 3], Box::new(self.shuffle()?)),
            "vote" => {
                let verdict: fn(i128, i128) -> i128 =
                    match self.require(&["all", "any", "uni", "ballot"])? {
                        "all" => |ayes, all| (ayes == all).into(),
                        "any" => |ayes, _| (ayes != 0).into(),
                        "uni" => |ayes, all| (ayes == 0 || ayes == all).into(),
                        _ => |ayes, _| ayes,
                    };
                (
                    ty,
                    &[Ty::PRED],
                    Box::new(move |_, warp, _| {
                        [verdict(lanes_where(warp, |x| x[0] != 0), lanes_where(warp, |_| true)), 0]
                    }),
                )
            }
            "match" => {
                let needs_all = self.require(&["any", "all"])? == "all";
                (
                    U32,
                    &[ty],
                    Box::new(move |_, warp, own| {
                        let alike = lanes_where(warp, |x| x[0] == own[0]);
                        let is_all = alike == lanes_where(warp, |_| true);
                        [if needs_all && !is_all { 0 } else { alike }, is_all.into()]
                    }),
                )
            }
            _ if ty.is_float() => return Err(self.unknown()),
            _ => {
                let combine: fn(i128, i128) -> i128 =
                    match self.require(&["add", "min", "max", "and", "or", "xor"])? {
                        "add" => i128::wrapping_add,
                        "min" => i128::min,
                        "max" => i128::max,
                        "and" => |a, b| a & b,
                        "or" => |a, b| a | b,
                        _ => |a, b| a ^ b,
                    };
                (
                    ty,
                    &[ty],
                    Box::new(move |_, warp, _| {
                        [warp.iter().flatten().map(|x| x[0]).reduce(combine).unwrap_or(0), 0]
                    }),
                )
            }
        };
        self.write_with_predicate(result)?;
        operands.iter().try_for_each(|&ty| self.read(ty))?;
        if let Members::Listed = members {
            self.read(U32)?;
        }
        Ok(self.together(members, move |context, warp, own, outputs| {
            outputs.copy_from_slice(&exchange(context.position.lane(), warp, own));
            Ok(())
        }))
    }

    fn shuffle(&mut self) -> Fallible<impl Fn(usize, &Warp, &[i128]) -> [i128; 2] + use<>> {
        let mode = self.require(&["up", "down", "bfly", "idx"])?;
        let is_up = mode == "up";
        // From the lane, the operand, and the bits that number the lane's segment.
        let source: fn(i128, i128, i128) -> i128 = match mode {
            "up" => |lane, delta, _| lane - delta,
            "down" => |lane, delta, _| lane + delta,
            "bfly" => |lane, flips, _| lane ^ flips,
            _ => |lane, index, segment| lane & segment | index & !segment,
        };
        Ok(move |lane: usize, warp: &Warp, own: &[i128]| {
            let (lane, segment) = (lane as i128, own[2] >> 8 & 31);
            let (limit, from) =
                (lane & segment | own[2] & 31 & !segment, source(lane, own[1] & 31, segment));
            let is_valid = if is_up { from >= limit } else { from <= limit };
            // What comes from a lane that takes no part is unpredictable.
            let offer = &warp[if is_valid { from } else { lane } as usize];
            [offer.as_ref().map_or(0xcdcd_cdcd, |offer| offer[0]), is_valid.into()]
        })
    }
}

fn lanes_where(warp: &Warp, holds: impl Fn(&Offer) -> bool) -> i128 {
    (0..WARP_SIZE)
        .filter(|&lane| warp[lane].as_ref().is_some_and(&holds))
        .map(|lane| 1 << lane)
        .sum()
}
