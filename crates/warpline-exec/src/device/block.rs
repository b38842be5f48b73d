//! Runs the threads of one block, and synchronises them.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{ExecError, ExecErrorKind, Memory, Position, Result, Site, Stack, fault, points};
use crate::launch::Launch;

pub(crate) const WARP_SIZE: usize = 32;
const BARRIERS: usize = 16;
/// A thread that spins on a lock must let its holder run.
const TIME_SLICE: u32 = 2000;

pub(crate) trait Thread {
    /// Executes one instruction, or completes the one that it waited in.
    fn step(&mut self, context: &mut Context) -> Result<Option<Pause>>;

    /// The instruction that it is at.
    fn site(&self) -> Site;

    /// The calls that it is in, from the innermost out, if messages have a use for them.
    fn callers(&self) -> Vec<Site> {
        Vec::new()
    }
}

/// All that the running thread can reach.
pub(crate) struct Context<'a> {
    pub(crate) memory: Memory,
    pub(crate) position: Position,
    pub(crate) dynamic_shared_size: u32,
    /// The steps taken in this block.
    pub(crate) clock: u64,
    /// Set once the synchronisation that the thread waited for is complete.
    pub(crate) sync_result: Option<SyncResult>,
    pub(crate) printed: &'a mut Vec<u8>,
}

pub(crate) enum Pause {
    Exit,
    Wait(SyncOp),
}

/// What a thread waits for.
pub(crate) enum SyncOp {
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
        /// Lanes synchronise only on the same operation.
        operation: Rc<str>,
        operands: LaneOperands,
    },
}

/// One lane's operands of a warp operation.
pub(crate) type LaneOperands = SmallVec<[i128; 4]>;
/// By lane; `None` for one that takes no part.
pub(crate) type WarpOperands = [Option<LaneOperands>; WARP_SIZE];

#[derive(Clone)]
pub(crate) enum SyncResult {
    Votes { true_count: usize, all: usize },
    Warp(Rc<WarpOperands>),
}

enum State {
    Ready(Option<SyncResult>),
    Waiting(SyncOp),
    Exited,
}

/// A thread that waits at a barrier.
struct Waiter {
    rank: usize,
    vote: bool,
    is_aligned: bool,
}

struct Block<T> {
    threads: Vec<Option<(T, Stack)>>,
    states: Vec<State>,
    /// By barrier, the threads that have arrived and gone on.
    arrivals: [Vec<usize>; BARRIERS],
}

/// Gives the number of steps taken.
pub(super) fn run<T: Thread + Clone>(
    context: &mut Context,
    first: &T,
    first_stack: &Stack,
    step_limit: u64,
) -> Result<u64, ExecError> {
    let ids: Vec<_> = points(context.position.block_size).collect();
    let mut block = Block {
        threads: vec![None; ids.len()],
        states: ids.iter().map(|_| State::Ready(None)).collect(),
        arrivals: Default::default(),
    };
    let block_id = context.position.block;
    let locate = |block: &Block<T>, rank: usize, kind| ExecError {
        kind,
        stack: block.call_stack(rank),
        thread: Some([block_id, ids[rank]]),
    };
    context.clock = 0;
    loop {
        let mut has_run = false;
        for (rank, &id) in ids.iter().enumerate() {
            let State::Ready(sync_result) = &mut block.states[rank] else { continue };
            context.sync_result = sync_result.take();
            context.position.thread = id;
            has_run = true;
            block.threads[rank].get_or_insert_with(|| (first.clone(), first_stack.clone()));
            let turn = block.run_time_slice(rank, context, step_limit);
            turn.map_err(|kind| locate(&block, rank, kind))?;
        }
        let has_synchronised =
            block.synchronise().map_err(|(rank, kind)| locate(&block, rank, kind))?;
        if !has_run && !has_synchronised {
            return match block.states.iter().position(|state| matches!(state, State::Waiting(_))) {
                Some(rank) => {
                    Err(locate(&block, rank, fault!("deadlock: those it waits for never arrive")))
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
        Context { memory, position, dynamic_shared_size, clock: 0, sync_result: None, printed }
    }
}

impl<T: Thread> Block<T> {
    fn site(&self, rank: usize) -> Option<Site> {
        self.threads[rank].as_ref().map(|(thread, _)| thread.site())
    }

    fn call_stack(&self, rank: usize) -> Vec<Site> {
        let callers = self.threads[rank].iter().flat_map(|(thread, _)| thread.callers());
        self.site(rank).into_iter().chain(callers).collect()
    }

    fn run_time_slice(
        &mut self,
        rank: usize,
        context: &mut Context,
        step_limit: u64,
    ) -> Result<()> {
        let (thread, stack) = self.threads[rank].as_mut().expect("a ready thread exists");
        std::mem::swap(stack, context.memory.stack());
        let mut pause = None;
        for _ in 0..TIME_SLICE {
            if context.clock >= step_limit {
                return Err(fault!("endless loop: the block still runs after {step_limit} steps"));
            }
            // Completing the instruction that it waited in is no new step.
            if context.sync_result.is_none() {
                context.clock += 1;
            }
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
            Some(Pause::Wait(SyncOp::Barrier { id, .. })) if id as usize >= BARRIERS => {
                return Err(fault!("there is no barrier {id}"));
            }
            Some(Pause::Wait(SyncOp::Barrier { id, only_arrives: true, .. })) => {
                self.arrivals[id as usize].push(rank);
                State::Ready(Some(SyncResult::Votes { true_count: 0, all: 0 }))
            }
            Some(Pause::Wait(SyncOp::Warp { mask: Some(mask), .. }))
                if mask >> (rank % WARP_SIZE) & 1 == 0 =>
            {
                return Err(fault!("the lane is missing from its own member mask {mask:#x}"));
            }
            Some(Pause::Wait(sync)) => State::Waiting(sync),
        };
        Ok(())
    }

    /// Releases the threads whose barrier or warp operation is complete. Says if there were any.
    fn synchronise(&mut self) -> Result<bool, (usize, ExecErrorKind)> {
        let mut has_synchronised = false;
        let mut is_tried = [false; BARRIERS];
        for rank in 0..self.states.len() {
            has_synchronised |= match self.states[rank] {
                State::Waiting(SyncOp::Warp { .. }) => self.sync_warp(rank),
                State::Waiting(SyncOp::Barrier { id, count, .. }) if !is_tried[id as usize] => {
                    is_tried[id as usize] = true;
                    self.sync_barrier(id, count)?
                }
                _ => false,
            };
        }
        Ok(has_synchronised)
    }

    fn sync_warp(&mut self, rank: usize) -> bool {
        let State::Waiting(SyncOp::Warp { mask, operation, .. }) = &self.states[rank] else {
            return false;
        };
        let first = rank - rank % WARP_SIZE;
        let mut warp = WarpOperands::default();
        for (lane, state) in self.states.iter().skip(first).take(WARP_SIZE).enumerate() {
            match state {
                State::Waiting(SyncOp::Warp { mask: theirs, operation: wanted, operands })
                    if (theirs, wanted) == (mask, operation)
                        && (mask.is_some() || self.site(first + lane) == self.site(rank)) =>
                {
                    warp[lane] = Some(operands.clone());
                }
                State::Exited => {}
                _ if mask.is_some_and(|mask| mask >> lane & 1 == 1) => return false,
                _ => {}
            }
        }
        let warp = Rc::new(warp);
        for lane in (0..WARP_SIZE).filter(|&lane| warp[lane].is_some()) {
            self.states[first + lane] = State::Ready(Some(SyncResult::Warp(warp.clone())));
        }
        true
    }

    /// A barrier counts whole warps, and waits for no thread that has exited.
    fn sync_barrier(
        &mut self,
        barrier: u32,
        count: Option<u32>,
    ) -> Result<bool, (usize, ExecErrorKind)> {
        let has_enough =
            |warps: usize| count.is_some_and(|count| warps * WARP_SIZE >= count as usize);
        let mut complete_warps = Vec::new();
        let mut waiters = Vec::new();
        let mut is_everyone = true;
        for first in (0..self.states.len()).step_by(WARP_SIZE) {
            let ranks = first..self.states.len().min(first + WARP_SIZE);
            let has_arrived = |rank| self.has_arrived(rank, barrier);
            let has_exited = |rank: usize| matches!(self.states[rank], State::Exited);
            if !ranks.clone().all(|rank| has_arrived(rank) || has_exited(rank)) {
                is_everyone = false;
            } else if ranks.clone().any(has_arrived) && !has_enough(complete_warps.len()) {
                let in_warp: Vec<_> =
                    ranks.clone().filter_map(|rank| self.waiter(rank, barrier)).collect();
                self.check_convergence(&in_warp)?;
                waiters.extend(in_warp);
                complete_warps.push(ranks);
            }
        }
        let is_complete =
            if count.is_some() { has_enough(complete_warps.len()) } else { is_everyone };
        if is_complete {
            self.release(barrier, &waiters, complete_warps.into_iter().flatten());
        }
        Ok(is_complete)
    }

    fn waiter(&self, rank: usize, barrier: u32) -> Option<Waiter> {
        match self.states[rank] {
            State::Waiting(SyncOp::Barrier { id, vote, is_aligned, .. }) if id == barrier => {
                Some(Waiter { rank, vote, is_aligned })
            }
            _ => None,
        }
    }

    fn has_arrived(&self, rank: usize, barrier: u32) -> bool {
        self.waiter(rank, barrier).is_some() || self.arrivals[barrier as usize].contains(&rank)
    }

    /// The lanes of a warp must all wait at the same `.aligned` instruction.
    fn check_convergence(&self, warp: &[Waiter]) -> Result<(), (usize, ExecErrorKind)> {
        let mut aligned = warp.iter().filter(|waiter| waiter.is_aligned);
        let site = aligned.next().and_then(|waiter| self.site(waiter.rank));
        match aligned.find(|waiter| self.site(waiter.rank) != site) {
            Some(waiter) => {
                Err((waiter.rank, fault!("lanes of one warp wait at different barriers")))
            }
            None => Ok(()),
        }
    }

    /// Lets the waiters go on, and uses up one arrival of each of `ranks` that did not wait.
    fn release(&mut self, barrier: u32, waiters: &[Waiter], ranks: impl Iterator<Item = usize>) {
        let true_count = waiters.iter().filter(|waiter| waiter.vote).count();
        for waiter in waiters {
            self.states[waiter.rank] =
                State::Ready(Some(SyncResult::Votes { true_count, all: waiters.len() }));
        }
        let arrivals = &mut self.arrivals[barrier as usize];
        for rank in ranks {
            if let Some(index) = arrivals.iter().position(|&other| other == rank) {
                arrivals.remove(index);
            }
        }
    }
}
