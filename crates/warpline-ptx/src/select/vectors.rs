//! Taking vectors and aggregates apart and putting them together, which is mostly bookkeeping.

use warpline_ir::{InstId, IntPredicate, Type, Value};

use super::Selector;
use crate::expand::{Scalars, op};
use crate::machine::Scalar;

impl Selector<'_> {
    /// A lane past the end is poison.
    fn lane(&mut self, vector: Value, index: usize) -> Scalar {
        let layout = self.part_layout(self.function.type_of(vector));
        let parts = self.parts(vector);
        let per_part = usize::from(layout.part_bits / layout.lane_bits);
        match parts.get(index / per_part) {
            Some(&word) if layout.is_packed() => {
                self.unpack_word(word, layout.lane_bits)[index % per_part]
            }
            Some(&lane) => lane,
            None => Scalar::immediate(layout.lane_bits, 0),
        }
    }

    /// For each lane that `index` can name, whether it does.
    fn names_lane(&mut self, index: Value, lanes: usize) -> Scalars {
        let index = self.scalar(index);
        let index = self.builder.zero_extend(index, 32);
        (0..lanes as i64)
            .map(|lane| self.builder.compare_with(IntPredicate::Eq, index, lane))
            .collect()
    }

    pub(super) fn extract_element(&mut self, id: InstId, vector: Value, index: Value) {
        let lane = match self.function.int(index) {
            Some(index) => self.lane(vector, index.unsigned() as usize),
            None => {
                let lanes = self.lanes(vector);
                let choices = self.names_lane(index, lanes.len()).into_iter().zip(lanes.clone());
                choices
                    .skip(1)
                    .fold(lanes[0], |rest, (test, lane)| self.builder.select(test, lane, rest))
            }
        };
        self.bind(id, &[lane]);
    }

    pub(super) fn insert_element(&mut self, id: InstId, vector: Value, lane: Value, index: Value) {
        let ty = self.function[id].ty;
        let new = self.scalar(lane);
        let Some(index) = self.function.int(index).map(|index| index.unsigned() as usize) else {
            let lanes = self.lanes(vector);
            let choices = self.names_lane(index, lanes.len()).into_iter().zip(lanes);
            let lanes = choices.map(|(test, old)| self.builder.select(test, new, old)).collect();
            return self.bind_lanes(id, lanes);
        };
        let layout = self.part_layout(ty);
        let mut parts = self.parts(vector);
        let per_part = usize::from(layout.part_bits / layout.lane_bits);
        if let Some(part) = parts.get_mut(index / per_part) {
            let mut lanes = self.unpack_word(*part, layout.lane_bits);
            lanes[index % per_part] = new;
            *part = self.pack_word(&lanes);
        }
        self.bind(id, &parts);
    }

    pub(super) fn shuffle(&mut self, id: InstId, a: Value, b: Value, mask: Value) {
        let mask = self.function.shuffle_mask(mask);
        let from = self.part_layout(self.function.type_of(a));
        let to = self.part_layout(self.function[id].ty);
        let words: Scalars = [a, b].into_iter().flat_map(|vector| self.parts(vector)).collect();
        // Lanes that are at hand need not be packed first.
        let is_at_hand = |&word: &Scalar| {
            word.constant().is_some() || self.packed_lanes(word, from.lane_bits).is_some()
        };
        if from.is_packed() && to.is_packed() && !words.iter().all(is_at_hand) {
            let groups = mask.chunks((32 / to.lane_bits).into());
            let permuted =
                groups.map(|group| self.permute(&words, group)).collect::<Option<Scalars>>();
            if let Some(parts) = permuted {
                return self.bind(id, &parts);
            }
        }
        let lanes = self.unpack(self.function.type_of(a), words);
        let pick =
            |index: Option<usize>| index.map_or(lanes[0].constant_like(0), |index| lanes[index]);
        self.bind_lanes(id, mask.into_iter().map(pick).collect());
    }

    /// One word with the given lanes of `words`, if they lie in at most two of them.
    fn permute(&mut self, words: &[Scalar], lanes: &[Option<usize>]) -> Option<Scalar> {
        let per_word = lanes.len();
        let mut sources = Vec::new();
        let mut selector = 0u32;
        for byte in 0..4 {
            let lane_bytes = 4 / per_word;
            let Some(lane) = lanes[byte / lane_bytes] else {
                selector |= (byte as u32) << (4 * byte);
                continue;
            };
            let word = words[lane / per_word];
            if !sources.contains(&word) {
                sources.push(word);
            }
            let side =
                sources.iter().position(|&source| source == word).filter(|&side| side < 2)?;
            selector |= ((4 * side + lane % per_word * lane_bytes + byte % lane_bytes) as u32)
                << (4 * byte);
        }
        let first = *sources.first().unwrap_or(&words[0]);
        let second = *sources.last().unwrap_or(&words[0]);
        Some(if selector == 0x3210 {
            first
        } else {
            op!(self.builder, 32, "prmt.b32", first, second, selector)
        })
    }

    fn first_part(&mut self, aggregate: Type, leaf: u32) -> usize {
        let types = &self.function.types;
        if let Some(ty) = types.only_leaf(aggregate) {
            return leaf as usize * usize::from(self.part_layout(ty).parts);
        }
        if !self.leaf_starts.contains_key(&aggregate) {
            let mut starts = vec![0];
            for leaf in types.leaves(aggregate) {
                starts.push(starts[starts.len() - 1] + u32::from(self.part_layout(leaf.ty).parts));
            }
            self.leaf_starts.insert(aggregate, starts);
        }
        self.leaf_starts[&aggregate][leaf as usize] as usize
    }

    pub(super) fn extract_value(&mut self, id: InstId, aggregate: Value, leaf: u32) {
        let first = self.first_part(self.function.type_of(aggregate), leaf) as u32;
        let count = self.widths(self.function[id].ty).len() as u32;
        self.alias(id, aggregate);
        let start = self.parts_of[id].start + first;
        self.parts_of[id] = start..start + count;
    }

    pub(super) fn insert_value(&mut self, id: InstId, aggregate: Value, member: Value, leaf: u32) {
        let first = self.first_part(self.function[id].ty, leaf);
        let mut parts = self.parts(aggregate);
        let member = self.parts(member);
        parts[first..][..member.len()].copy_from_slice(&member);
        self.bind(id, &parts);
    }
}
