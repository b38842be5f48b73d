//! Cuts stack slots so that each access covers whole partitions, and gives each partition a type.

mod pass_through;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Function, Lane, Type};

use super::allocas::{Allocas, MAX_ACCESS_BYTES, Position};

#[derive(Clone, Copy)]
pub(super) struct Partition {
    pub(super) position: Position,
    pub(super) size: u32,
    pub(super) ty: Type,
}

/// In order of position.
pub(super) struct Partitions(Vec<Partition>);

/// A place to cut, and perhaps the type of something that begins there.
type Mark = (Position, Option<Type>);

#[derive(Default)]
struct Marks {
    list: Vec<Mark>,
    seen: FxHashSet<Mark>,
}

impl Partitions {
    pub(super) fn new(function: &Function, allocas: &Allocas) -> Partitions {
        let mut partitions = Partitions::cut(function, allocas);
        let passes_bytes = pass_through::find(function, allocas, &partitions);
        for (partition, passes_bytes) in partitions.0.iter_mut().zip(passes_bytes) {
            if passes_bytes && partition.size > 1 {
                partition.ty = Type::Vector(Lane::Int(8), partition.size as u16);
            }
        }
        partitions
    }

    fn cut(function: &Function, allocas: &Allocas) -> Partitions {
        let size_of = |ty| function.types.store_size(ty) as u32;
        let mut marks = Marks::default();
        let mut copies = FxHashMap::<u32, Vec<(Range<u32>, Position)>>::default();
        for access in allocas.slices() {
            match access.ty {
                Some(ty @ Type::Aggregate(_)) => {
                    marks.add((access.position, None));
                    for leaf in function.types.leaves(ty) {
                        let start = access.position.plus(leaf.offset as u32);
                        marks.add((start, Some(leaf.ty)));
                        marks.add((start.plus(size_of(leaf.ty)), None));
                    }
                }
                Some(ty) => marks.add((access.position, Some(ty))),
                None => {
                    let offsets = (0..access.size).step_by(MAX_ACCESS_BYTES as usize);
                    offsets.for_each(|offset| marks.add((access.position.plus(offset), None)));
                }
            }
            marks.add((access.position.plus(access.size), None));
        }
        for pair in allocas.slices().windows(2).filter(|pair| pair[0].id == pair[1].id) {
            for (here, there) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
                let range = here.position.offset..here.position.offset + here.size;
                copies.entry(here.position.alloca).or_default().push((range, there.position));
            }
        }
        // Both sides of a copy are cut alike, and a vector that is cut at all is cut into lanes.
        let mut done = 0;
        loop {
            while let Some(&(position, ty)) = marks.list.get(done) {
                done += 1;
                for (range, there) in copies.get(&position.alloca).into_iter().flatten() {
                    if range.contains(&position.offset) {
                        let ty = ty.filter(|&ty| position.offset + size_of(ty) <= range.end);
                        marks.add((there.plus(position.offset - range.start), ty));
                    }
                }
            }
            let partitions = Partitions::between(marks.list.clone(), size_of);
            for index in 0..done {
                if let (position, Some(ty @ Type::Vector(lane, count))) = marks.list[index]
                    && partitions.within(position, size_of(ty)).len() > 1
                {
                    let starts = (0..count.into())
                        .map(|index: u32| position.plus(index * size_of(lane.into())));
                    starts.for_each(|start| marks.add((start, Some(lane.into()))));
                }
            }
            if done == marks.list.len() {
                return partitions;
            }
        }
    }

    fn between(mut marks: Vec<Mark>, size_of: impl Fn(Type) -> u32) -> Partitions {
        marks.sort_by_key(|mark| mark.0);
        let cuts: Vec<_> = marks.chunk_by(|a, b| a.0 == b.0).collect();
        let partition = |pair: &[&[Mark]]| {
            let position = pair[0][0].0;
            let end = pair[1][0].0;
            let size = end
                .offset
                .checked_sub(position.offset)
                .filter(|_| position.alloca == end.alloca)?;
            // An `i1` would lose the rest of its byte, and an integer the provenance of a pointer.
            let fills = |&ty: &Type| {
                size_of(ty) == size && ty.int_bits().is_none_or(|bits| bits.is_multiple_of(8))
            };
            let ty = pair[0]
                .iter()
                .filter_map(|mark| mark.1)
                .filter(fills)
                .min_by_key(|ty| ty.space().is_none());
            Some(Partition {
                position,
                size,
                ty: ty.unwrap_or_else(|| raw_bytes(position.offset, size)),
            })
        };
        Partitions(cuts.windows(2).filter_map(partition).collect())
    }

    pub(super) fn all(&self) -> &[Partition] {
        &self.0
    }

    /// The partitions that make up an access.
    pub(super) fn within(&self, start: Position, size: u32) -> Range<usize> {
        let first = self.0.partition_point(|partition| partition.position < start);
        let covered = self.0[first..].iter().take_while(|it| it.position < start.plus(size));
        first..first + covered.count()
    }
}

impl Marks {
    fn add(&mut self, mark: Mark) {
        if self.seen.insert(mark) {
            self.list.push(mark);
        }
    }
}

/// The type of a partition that is only ever copied, or never touched.
fn raw_bytes(offset: u32, size: u32) -> Type {
    let size = size.min(u32::from(u16::MAX / 8)) as u16;
    if size > 8 && (offset | u32::from(size)).is_multiple_of(4) {
        Type::Vector(Lane::Int(32), size / 4)
    } else {
        Type::Int(8 * size)
    }
}
