//! Decides which calls to inline, from the caller and the callee alone.
//!
//! How often the rest of the program calls a function plays no part. If it did, an edit to one
//! caller would recompile the others.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use warpline_ir::{Header, Inlining, Name};

use super::Summary;
use super::inline::FREE_GROWTH;

/// A call on a GPU passes its values through memory and hides where pointers point, so a copy pays
/// off at a size at which it would not on a CPU.
const MAX_SMALL_SIZE: usize = 120;
/// Beyond this nothing is copied, not even on request: a chain of functions that each call the next
/// twice would double at each step.
const MAX_SIZE: usize = 20_000;
/// Callees are simplified on demand, one query within another. This bounds the stack.
const MAX_DEPTH: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InlinePolicy {
    /// Whether to inline the functions marked `alwaysinline`, as libdevice's are.
    pub on_request: bool,
    /// Whether to inline small functions, and large ones that a kernel calls once.
    pub by_size: bool,
}

/// A callee that is defined, and is no loop breaker.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub header: &'a Header,
    pub summary: &'a Summary,
}

impl InlinePolicy {
    /// Whether a function's header leaves any chance that it is inlined. If not, its callers need
    /// nothing of its body.
    pub fn considers(self, callee: &Header) -> bool {
        let attributes = &callee.attributes;
        match attributes.inlining {
            Inlining::Never => false,
            Inlining::Always => self.on_request,
            Inlining::Allowed => {
                self.by_size && !attributes.keep_unoptimised && !callee.linkage.is_replaceable()
            }
        }
    }

    /// The callees to inline into a function that makes `calls`.
    ///
    /// A large callee goes only into a caller that is never copied itself, and so do the large ones
    /// that it calls in turn. Copying it at each level on the way up would take quadratic time.
    pub fn choose<'a>(
        self,
        caller: &Header,
        calls: &'a [Name],
        candidate: impl Fn(&Name) -> Option<Candidate<'a>>,
    ) -> Vec<&'a Name> {
        let is_outermost = caller.is_kernel || caller.attributes.inlining == Inlining::Never;
        let mut counts = IndexMap::<_, usize, FxBuildHasher>::default();
        calls.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        let mut chosen = Vec::new();
        let mut next = 0;
        let mut total_size = 0;
        while let Some((&name, &count)) = counts.get_index(next) {
            next += 1;
            let is_only_call = is_outermost && count == 1;
            let Some(callee) =
                candidate(name).filter(|&it| is_worthwhile(caller, it, is_only_call))
            else {
                continue;
            };
            chosen.push(name);
            total_size += callee.summary.size.unwrap_or(0);
            if is_outermost && total_size < FREE_GROWTH {
                callee
                    .summary
                    .references
                    .calls
                    .iter()
                    .for_each(|it| *counts.entry(it).or_default() += count);
            }
        }
        // A large callee may have gained calls since it was chosen.
        chosen.retain(|name| {
            counts[name] == 1 || candidate(name).is_some_and(|it| is_worthwhile(caller, it, false))
        });
        chosen
    }
}

fn is_worthwhile(
    caller: &Header,
    Candidate { header, summary }: Candidate,
    is_only_call: bool,
) -> bool {
    let Some(size) = summary.size.filter(|_| summary.depth < MAX_DEPTH) else { return false };
    if header.attributes.inlining == Inlining::Always {
        return size <= MAX_SIZE;
    }
    let is_discardable = header.linkage.is_local() || header.linkage.is_duplicated();
    let max_size = if is_only_call && is_discardable { MAX_SIZE } else { MAX_SMALL_SIZE };
    size <= max_size && header.attributes.flush_f32 == caller.attributes.flush_f32
}
