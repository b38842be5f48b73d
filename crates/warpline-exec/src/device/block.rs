//! Runs the threads of one block, and brings together those that wait for each other.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Failure, Fallible, Memory, Position, Site, Stack, Trouble, fault, points};
use crate::launch::Launch;

pub(crate) const WARP_SIZE: usize = 32;
/// A thread that spins on a lock must let its holder run.
const STEPS_IN_A_TURN: u32 = 2000;

pub(crate) trait Thread {
    /// Executes one instruction, or completes the one that it waited in.
    fn step(&mut self, context: &mut Context) -> Fallible<Option<Pause>>;

    /// The instruction that it is at.
    fn site(&self) -> Site;
}

/// All that the running thread can reach.
pub(crate) struct Context<'a> {
    pub(crate) memory: Memory,
    pub(crate) position: Position,
    pub(crate) dynamic_shared_size: u32,
    /// The steps taken in this block.
    pub(crate) clock: u64,
    /// Set when the meeting that the thread waited for has taken place.
    pub(crate) reply: Option<Reply>,
    pub(crate) printed: &'a mut Vec<u8>,
}

pub(crate) enum Pause {
    Exit,
    Wait(Meeting),
}

pub(crate) enum Meeting {
    Barrier {
        id: u32,
        /// How many threads take part, if not all.
        count: Option<u32>,
        vote: bool,
        /// Whether the thread goes on without waiting.
        only_arrives: bool,
        /// Whether a warp's threads must all arrive at the same instruction.
        is_aligned: bool,
    },
    Warp {
        /// Without one, it is of the lanes that come to the same instruction.
        mask: Option<u32>,
        /// Lanes meet only for the same operation.
        operation: Rc<str>,
        offer: Offer,
    },
}

/// The operands that a lane brings.
pub(crate) type Offer = SmallVec<[i128; 4]>;
/// By lane; `None` for one that takes no part.
pub(crate) type Warp = [Option<Offer>; WARP_SIZE];

#[derive(Clone)]
pub(crate) enum Reply {
    Votes { ayes: usize, all: usize },
    Warp(Rc<Warp>),
}

enum State {
    Ready(Option<Reply>),
    Waiting(Meeting),
    Exited,
}

struct Block<T> {
    threads: Vec<Option<(T, Stack)>>,
    states: Vec<State>,
    /// By barrier, the threads that have arrived and gone on.
    passers_by: [Vec<usize>; 16],
}

/// Gives the number of steps taken.
pub(super) fn run<T: Thread + Clone>(
    context: &mut Context,
    first: &T,
    first_stack: &Stack,
    step_limit: u64,
) -> Result<u64, Failure> {
    let ids: Vec<_> = points(context.position.block_size).collect();
    let mut block = Block {
        threads: vec![None; ids.len()],
        states: ids.iter().map(|_| State::Ready(None)).collect(),
        passers_by: Default::default(),
    };
    let block_id = context.position.block;
    let blame = |block: &Block<T>, rank: usize, trouble| Failure {
        trouble,
        site: block.site(rank),
        thread: Some([block_id, ids[rank]]),
    };
    context.clock = 0;
    loop {
        let mut has_run = false;
        for (rank, &id) in ids.iter().enumerate() {
            let State::Ready(reply) = &mut block.states[rank] else { continue };
            (context.reply, context.position.thread, has_run) = (reply.take(), id, true);
            block.threads[rank].get_or_insert_with(|| (first.clone(), first_stack.clone()));
            let turn = block.take_turn(rank, context, step_limit);
            turn.map_err(|trouble| blame(&block, rank, trouble))?;
        }
        let has_met =
            block.hold_meetings().map_err(|(rank, trouble)| blame(&block, rank, trouble))?;
        if !has_run && !has_met {
            return match block.states.iter().position(|state| matches!(state, State::Waiting(_))) {
                Some(rank) => {
                    Err(blame(&block, rank, fault!("deadlock: those it waits for never arrive")))
                }
                None => Ok(context.clock),
            };
        }
    }
}

impl<'a> Context<'a> {
    pub(super) fn new(memory: Memory, launch: &Launch, printed: &'a mut Vec<u8>) -> Context<'a> {
        let position =
            Position { block_size: launch.block, grid_size: launch.grid, ..Position::default() };
        let dynamic_shared_size = launch.shared;
        Context { memory, position, dynamic_shared_size, clock: 0, reply: None, printed }
    }
}

impl<T: Thread> Block<T> {
    fn site(&self, rank: usize) -> Option<Site> {
        self.threads[rank].as_ref().map(|(thread, _)| thread.site())
    }

    fn take_turn(&mut self, rank: usize, context: &mut Context, step_limit: u64) -> Fallible<()> {
        let (thread, stack) = self.threads[rank].as_mut().expect("a ready thread exists");
        std::mem::swap(stack, context.memory.stack());
        let mut pause = None;
        for _ in 0..STEPS_IN_A_TURN {
            if context.clock >= step_limit {
                return Err(fault!("endless loop: the block still runs after {step_limit} steps"));
            }
            context.clock += u64::from(context.reply.is_none());
            pause = thread.step(context)?;
            if pause.is_some() {
                break;
            }
        }
        std::mem::swap(stack, context.memory.stack());
        self.states[rank] = match pause {
            None => State::Ready(None),
            Some(Pause::Exit) => {
                self.threads[rank] = None;
                State::Exited
            }
            Some(Pause::Wait(Meeting::Barrier { id: id @ 16.., .. })) => {
                return Err(fault!("there is no barrier {id}"));
            }
            Some(Pause::Wait(Meeting::Barrier { id, only_arrives: true, .. })) => {
                self.passers_by[id as usize].push(rank);
                State::Ready(Some(Reply::Votes { ayes: 0, all: 0 }))
            }
            Some(Pause::Wait(Meeting::Warp { mask: Some(mask), .. }))
                if mask >> (rank % WARP_SIZE) & 1 == 0 =>
            {
                return Err(fault!("the lane is missing from its own member mask {mask:#x}"));
            }
            Some(Pause::Wait(meeting)) => State::Waiting(meeting),
        };
        Ok(())
    }

    /// Releases all whose company is complete, and says whether there were any.
    fn hold_meetings(&mut self) -> Result<bool, (usize, Trouble)> {
        let (mut has_met, mut is_tried) = (false, [false; 16]);
        for rank in 0..self.states.len() {
            has_met |= match self.states[rank] {
                State::Waiting(Meeting::Warp { .. }) => self.meet_in_warp(rank),
                State::Waiting(Meeting::Barrier { id, count, .. }) => {
                    !std::mem::replace(&mut is_tried[id as usize], true)
                        && self.meet_at_barrier(id, count)?
                }
                _ => false,
            };
        }
        Ok(has_met)
    }

    fn meet_in_warp(&mut self, rank: usize) -> bool {
        let State::Waiting(Meeting::Warp { mask, operation, .. }) = &self.states[rank] else {
            return false;
        };
        let (first, mut warp) = (rank - rank % WARP_SIZE, Warp::default());
        for (lane, state) in self.states.iter().skip(first).take(WARP_SIZE).enumerate() {
            match state {
                State::Waiting(Meeting::Warp { mask: theirs, operation: wanted, offer })
                    if (theirs, wanted) == (mask, operation)
                        && (mask.is_some() || self.site(first + lane) == self.site(rank)) =>
                {
                    warp[lane] = Some(offer.clone());
                }
                State::Exited => {}
                _ if mask.is_some_and(|mask| mask >> lane & 1 == 1) => return false,
                _ => {}
            }
        }
        let warp = Rc::new(warp);
        for lane in (0..WARP_SIZE).filter(|&lane| warp[lane].is_some()) {
            self.states[first + lane] = State::Ready(Some(Reply::Warp(warp.clone())));
        }
        true
    }

    /// A barrier counts whole warps, and waits for no thread that has exited.
    fn meet_at_barrier(
        &mut self,
        barrier: u32,
        count: Option<u32>,
    ) -> Result<bool, (usize, Trouble)> {
        let waits = |rank: usize| match self.states[rank] {
            State::Waiting(Meeting::Barrier { id, vote, is_aligned, .. }) if id == barrier => {
                Some((rank, vote, is_aligned))
            }
            _ => None,
        };
        let passers_by = &self.passers_by[barrier as usize];
        let (mut complete_warps, mut is_everyone, mut members) = (Vec::new(), true, Vec::new());
        for first in (0..self.states.len()).step_by(WARP_SIZE) {
            let ranks = first..self.states.len().min(first + WARP_SIZE);
            let has_arrived = |rank: &usize| waits(*rank).is_some() || passers_by.contains(rank);
            let is_gone = |rank: &usize| matches!(self.states[*rank], State::Exited);
            if !ranks.clone().all(|rank| has_arrived(&rank) || is_gone(&rank)) {
                is_everyone = false;
            } else if ranks.clone().any(|rank| has_arrived(&rank))
                && count.is_none_or(|count| complete_warps.len() * WARP_SIZE < count as usize)
            {
                let mut aligned = ranks.clone().filter_map(waits).filter(|waiter| waiter.2);
                let leader = aligned.next().and_then(|waiter| self.site(waiter.0));
                if let Some((rank, ..)) = aligned.find(|waiter| self.site(waiter.0) != leader) {
                    return Err((rank, fault!("lanes of one warp wait at different barriers")));
                }
                members.extend(ranks.filter_map(waits));
                complete_warps.push(first / WARP_SIZE);
            }
        }
        if !count.map_or(is_everyone, |count| complete_warps.len() * WARP_SIZE >= count as usize) {
            return Ok(false);
        }
        let ayes = members.iter().filter(|member| member.1).count();
        for &(rank, ..) in &members {
            self.states[rank] = State::Ready(Some(Reply::Votes { ayes, all: members.len() }));
        }
        for rank in complete_warps.iter().flat_map(|warp| warp * WARP_SIZE..(warp + 1) * WARP_SIZE)
        {
            let passers_by = &mut self.passers_by[barrier as usize];
            passers_by.iter().position(|&passer| passer == rank).map(|at| passers_by.remove(at));
        }
        Ok(true)
    }
}
