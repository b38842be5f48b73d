//! Decides which calls to inline, from the caller and its callees alone.
//!
//! How often the rest of the program calls a function plays no part. If it did, an edit to one
//! caller would recompile the others.
//!
//! A small callee is copied at once. A large one waits for an *outermost* caller, one that is never
//! copied itself, which then takes the whole tree of large callees below it. Copying a large body at
//! each level on the way up would run every pass on it at each level.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use warpline_ir::{Header, Inlining, Name};

use super::inline::FREE_GROWTH;
use super::{References, Summary};

/// A call on a GPU passes its values through memory and hides where pointers point, so a copy pays
/// off at a size at which it would not on a CPU.
const MAX_SMALL_SIZE: usize = 120;
/// Up to here a call still costs a good part of what the callee does.
const MAX_MEDIUM_SIZE: usize = 600;
/// A function that may be copied itself takes nothing larger, not even on request: a chain of
/// functions that each call the next twice would double at each step.
const MAX_SIZE: usize = 20_000;
/// What the copies of one large callee may add to the program, if it takes only numbers.
const MAX_SCALAR_GROWTH: usize = 4_000;
/// What the copies of all large callees may add, unless they ask for it.
const MAX_TOTAL_GROWTH: usize = 40_000;
/// Of one callee, beyond one for each call that the caller makes itself.
const MAX_COPIES: usize = 1024;
/// Callees are simplified on demand, one query within another. This bounds the stack.
const MAX_DEPTH: u32 = 128;

/// Which calls to inline. Each includes those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum InlinePolicy {
    Never,
    /// The functions marked `alwaysinline`, as libdevice's are.
    OnRequest,
    /// Small functions, and large ones that an outermost caller calls once.
    Sparing,
    /// All that fits the budgets, and what an indirect call turns out to call.
    Eager,
}

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub header: &'a Header,
    pub references: &'a References,
    pub is_loop_breaker: bool,
}

/// A callee that is defined, and is no loop breaker.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub header: &'a Header,
    pub summary: &'a Summary,
    /// In the [`CallGraph`](super::CallGraph).
    pub level: u32,
}

/// A function to inline wherever it is called.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub name: &'a Name,
    /// Its address is taken, so more calls of it may show once the caller is cleaned.
    pub is_address_taken: bool,
}

impl InlinePolicy {
    /// Whether a function's header leaves any chance that it is inlined. If not, its callers need
    /// nothing of its body.
    pub fn considers(self, callee: &Header) -> bool {
        let attributes = &callee.attributes;
        match attributes.inlining {
            Inlining::Never => false,
            Inlining::Always => self >= InlinePolicy::OnRequest,
            Inlining::Allowed => {
                self >= InlinePolicy::Sparing
                    && !attributes.keep_unoptimised
                    && !callee.linkage.is_replaceable()
            }
        }
    }

    /// The functions to inline into `caller`, and into the copies that this makes.
    pub fn choose<'a>(
        self,
        caller: Caller<'a>,
        candidate: impl Fn(&Name) -> Option<Candidate<'a>>,
    ) -> Vec<Choice<'a>> {
        let mut budget = Budget::new(self, caller);
        let mut queue =
            Queue { follows_addresses: self == InlinePolicy::Eager, ..Queue::default() };
        queue.add(caller.references, 1, &candidate);
        let mut chosen = Vec::new();
        while let Some((_, Reverse(index))) = queue.undecided.pop() {
            if let Demand { callee: Some(callee), copies, .. } = queue.demands[index]
                && budget.admit(callee, copies)
            {
                chosen.push(index);
                queue.add(&callee.summary.references, copies, &candidate);
            }
        }
        let choice = |index| {
            let (&name, demand) = queue.demands.get_index(index)?;
            Some(Choice { name, is_address_taken: demand.is_address_taken })
        };
        chosen.into_iter().filter_map(choice).collect()
    }
}

/// The functions that the caller and the copies so far may call.
#[derive(Default)]
struct Queue<'a> {
    demands: IndexMap<&'a Name, Demand<'a>, FxBuildHasher>,
    /// By level, so that all calls of a function are counted before it is decided.
    undecided: BinaryHeap<(u32, Reverse<usize>)>,
    follows_addresses: bool,
    has_indirect_calls: bool,
    /// These wait for an indirect call.
    addresses: Vec<&'a Name>,
}

#[derive(Clone, Copy)]
struct Demand<'a> {
    callee: Option<Candidate<'a>>,
    copies: usize,
    is_address_taken: bool,
}

impl<'a> Queue<'a> {
    fn add(
        &mut self,
        references: &'a References,
        copies: usize,
        candidate: &impl Fn(&Name) -> Option<Candidate<'a>>,
    ) {
        for name in &references.calls {
            self.demand(name, copies, candidate);
        }
        if self.follows_addresses {
            self.addresses.extend(&references.addresses);
            self.has_indirect_calls |= references.has_indirect_calls;
        }
        if self.has_indirect_calls {
            for name in std::mem::take(&mut self.addresses) {
                self.demand(name, copies, candidate).is_address_taken = true;
            }
        }
    }

    fn demand(
        &mut self,
        name: &'a Name,
        copies: usize,
        candidate: &impl Fn(&Name) -> Option<Candidate<'a>>,
    ) -> &mut Demand<'a> {
        let index = self.demands.len();
        let demand = self.demands.entry(name).or_insert_with(|| {
            let callee = candidate(name);
            self.undecided.extend(callee.map(|callee| (callee.level, Reverse(index))));
            Demand { callee, copies: 0, is_address_taken: false }
        });
        demand.copies += copies;
        demand
    }
}

/// What one caller has taken so far, in instructions.
struct Budget<'a> {
    policy: InlinePolicy,
    caller: &'a Header,
    is_outermost: bool,
    own_calls: usize,
    large_size: usize,
    growth: usize,
}

impl<'a> Budget<'a> {
    fn new(policy: InlinePolicy, caller: Caller<'a>) -> Budget<'a> {
        let header = caller.header;
        let is_outermost = header.is_kernel
            || header.attributes.inlining == Inlining::Never
            || policy == InlinePolicy::Eager
                && (caller.is_loop_breaker || !policy.considers(header));
        Budget {
            policy,
            caller: header,
            is_outermost,
            own_calls: caller.references.calls.len(),
            large_size: 0,
            growth: 0,
        }
    }

    /// Whether to inline all `copies` of the callee. If so, they are paid for.
    fn admit(&mut self, Candidate { header, summary, .. }: Candidate, copies: usize) -> bool {
        let Some(size) = summary.size.filter(|_| summary.depth < MAX_DEPTH) else { return false };
        let is_requested = header.attributes.inlining == Inlining::Always;
        if !is_requested && header.attributes.flush_f32 != self.caller.attributes.flush_f32 {
            return false;
        }
        if copies > MAX_COPIES + self.own_calls {
            return false;
        }
        if size <= MAX_SMALL_SIZE {
            return true;
        }
        let total = size * copies;
        let growth = if is_discardable(header) { total - size } else { total };
        let is_worthwhile = match self.policy {
            InlinePolicy::Eager if self.is_outermost => {
                is_requested || self.can_grow_by(header, size, growth)
            }
            InlinePolicy::Eager if is_discardable(self.caller) => false,
            _ => size <= MAX_SIZE && (is_requested || self.is_outermost && growth == 0),
        };
        if !is_worthwhile
            || self.large_size + total > FREE_GROWTH + MAX_MEDIUM_SIZE * self.own_calls
        {
            return false;
        }
        self.large_size += total;
        self.growth += if is_requested { 0 } else { growth };
        true
    }

    /// A pointer gains most: the slot that it points into can live in registers, and other accesses
    /// can name their address space.
    fn can_grow_by(&self, callee: &Header, size: usize, growth: usize) -> bool {
        let takes_pointer = callee.signature.params.iter().any(|param| param.ty.space().is_some());
        growth <= MAX_TOTAL_GROWTH - self.growth
            && (takes_pointer || size <= MAX_MEDIUM_SIZE || growth <= MAX_SCALAR_GROWTH)
    }
}

/// Whether the function is left out once nothing calls it.
fn is_discardable(function: &Header) -> bool {
    function.linkage.is_local() || function.linkage.is_duplicated()
}
