//! The order of a finished function's blocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::blocks::Edges;
use crate::{BlockId, Cfg, Table};

/// The reachable blocks, each after the sources of its forward edges, and otherwise by rank.
pub(super) fn reverse_post_order(edges: &Table<BlockId, Edges>) -> Vec<BlockId> {
    let finish_times = depth_first_finish_times(edges);
    let forward_edges = |from: BlockId| {
        let finished = &finish_times;
        edges[from].successors.iter().copied().filter(move |&to| finished[to] < finished[from])
    };
    let mut awaited = Table::filled(edges.len(), 0u32);
    for (from, _) in finish_times.iter().filter(|(_, time)| time.is_some()) {
        forward_edges(from).for_each(|to| awaited[to] += 1);
    }
    let mut order = Vec::with_capacity(edges.len());
    let mut ready = BinaryHeap::from([Reverse((0, Cfg::ENTRY))]);
    while let Some(Reverse((_, block))) = ready.pop() {
        order.push(block);
        for to in forward_edges(block) {
            awaited[to] -= 1;
            if awaited[to] == 0 {
                ready.push(Reverse((edges[to].rank, to)));
            }
        }
    }
    order
}

/// An edge closes a cycle exactly when its target finishes no earlier than its source.
fn depth_first_finish_times(edges: &Table<BlockId, Edges>) -> Table<BlockId, Option<u32>> {
    let mut times = Table::filled(edges.len(), None);
    let mut path = vec![(Cfg::ENTRY, edges[Cfg::ENTRY].successors.iter())];
    let mut clock = 0;
    times[Cfg::ENTRY] = Some(u32::MAX);
    while let Some((block, rest)) = path.last_mut() {
        if let Some(&next) = rest.find(|&&next| times[next].is_none()) {
            times[next] = Some(u32::MAX);
            path.push((next, edges[next].successors.iter()));
        } else {
            times[*block] = Some(clock);
            clock += 1;
            path.pop();
        }
    }
    times
}
