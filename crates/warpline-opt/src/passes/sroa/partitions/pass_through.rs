//! Finds the partitions that must be vectors of bytes.
//!
//! A copy keeps each byte's poison to itself, while an integer is poison as a whole. That matters
//! only where bytes both come into a partition one by one and may leave it so.

use warpline_ir::{Function, Intrinsic, Op, Type};

use super::Partitions;
use crate::passes::sroa::allocas::{Allocas, Slice};

/// For each partition, whether bytes pass through it.
pub(super) fn find(function: &Function, allocas: &Allocas, partitions: &Partitions) -> Vec<bool> {
    let covered = |slice: &Slice| partitions.within(slice.position, slice.size);
    let mut entries = Vec::new();
    let mut exits = Vec::new();
    let mut copies = Vec::new();
    for slices in allocas.slices().chunk_by(|a, b| a.id == b.id) {
        match slices {
            [to, from] => copies.extend(covered(from).zip(covered(to))),
            [slice] if slice.is_write => entries.extend(bytewise(function, slice, partitions)),
            [slice] => exits.extend(bytewise(function, slice, partitions)),
            _ => unreachable!("an instruction has at most a destination and a source"),
        }
    }
    // The host passes plain bits.
    if !function.header.is_kernel {
        let all = partitions.all();
        let root = |index: usize| function[allocas.root(all[index].position.alloca)].op;
        entries.extend((0..all.len()).filter(|&index| matches!(root(index), Op::Param(_))));
    }
    let count = partitions.all().len();
    let reversed = copies.iter().map(|&(from, to)| (to, from)).collect();
    let is_exited = reachable(count, exits, reversed);
    let is_entered = reachable(count, entries, copies);
    is_entered.into_iter().zip(is_exited).map(|(enters, exits)| enters && exits).collect()
}

/// The partitions that `slice` copies to or from memory, or accesses in lanes other than their own.
fn bytewise(function: &Function, slice: &Slice, partitions: &Partitions) -> Vec<usize> {
    let Some(ty) = slice.ty else {
        let is_fill =
            matches!(function[slice.id].op, Op::Intrinsic { intrinsic: Intrinsic::Memset, .. });
        return partitions.within(slice.position, slice.size).filter(|_| !is_fill).collect();
    };
    let types = &function.types;
    let in_other_lanes = types.vector_leaves(ty).filter_map(|leaf| {
        let start = slice.position.plus(leaf.offset as u32);
        let covered = partitions.within(start, types.store_size(leaf.ty) as u32);
        let lanes = |ty: Type| ty.lane_count().unwrap_or(1);
        (covered.len() == 1 && lanes(partitions.all()[covered.start].ty) != lanes(leaf.ty))
            .then_some(covered.start)
    });
    in_other_lanes.collect()
}

fn reachable(count: usize, mut worklist: Vec<usize>, mut edges: Vec<(usize, usize)>) -> Vec<bool> {
    edges.sort_unstable();
    let mut is_reached = vec![false; count];
    while let Some(from) = worklist.pop() {
        if !std::mem::replace(&mut is_reached[from], true) {
            let outgoing = &edges[edges.partition_point(|edge| edge.0 < from)..];
            worklist.extend(outgoing.iter().take_while(|edge| edge.0 == from).map(|edge| edge.1));
        }
    }
    is_reached
}
