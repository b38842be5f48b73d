//! How a value is spread over registers.
//!
//! A scalar is one part. A vector has one for each lane, except that 8-bit and 16-bit lanes that
//! fill 32-bit words stay packed in them. An aggregate has the parts of its leaves.

use warpline_ir::{BinOp, ConstKind, Extension, Float, InstId, Type, Value};

use super::Selector;
use crate::expand::{Builder, Scalars};
use crate::machine::{Scalar, Storage};

/// The parts of a scalar or a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PartLayout {
    pub(super) parts: u16,
    pub(super) part_bits: u16,
    pub(super) lane_bits: u16,
}

impl PartLayout {
    pub(super) fn is_packed(self) -> bool {
        self.part_bits != self.lane_bits
    }
}

impl Selector<'_> {
    pub(super) fn bits(&self, ty: Type) -> u16 {
        self.function.types.bits_of(ty.scalar()) as u16
    }

    pub(super) fn float_of(&self, value: Value) -> Float {
        match self.function.type_of(value).scalar() {
            Type::Float(float) => float,
            _ => unreachable!("the verifier gives float operations floats"),
        }
    }

    pub(super) fn part_layout(&self, ty: Type) -> PartLayout {
        let lanes = ty.lane_count().unwrap_or(1);
        let lane_bits = self.bits(ty);
        if matches!(lane_bits, 8 | 16) && lanes.is_multiple_of(32 / lane_bits) {
            PartLayout { parts: lanes / (32 / lane_bits), part_bits: 32, lane_bits }
        } else {
            PartLayout { parts: lanes, part_bits: lane_bits, lane_bits }
        }
    }

    /// The width of a scalar that one register holds.
    #[inline]
    pub(super) fn register_width(&self, ty: Type) -> Option<u16> {
        matches!(ty, Type::Int(_) | Type::Float(_) | Type::Ptr(_))
            .then(|| self.bits(ty))
            .filter(|&bits| bits <= 64)
    }

    /// The width of each part.
    pub(super) fn widths(&self, ty: Type) -> smallvec::SmallVec<[u16; 8]> {
        match ty {
            Type::Void | Type::Metadata | Type::Opaque => Default::default(),
            Type::Aggregate(_) => self
                .function
                .types
                .leaves(ty)
                .iter()
                .flat_map(|leaf| self.widths(leaf.ty))
                .collect(),
            Type::Vector(..) => {
                smallvec::smallvec![self.part_layout(ty).part_bits; self.part_layout(ty).parts.into()]
            }
            _ => smallvec::smallvec![self.bits(ty)],
        }
    }

    pub(super) fn fresh(&mut self, ty: Type) -> Scalars {
        self.widths(ty).iter().map(|&bits| self.builder.fresh(bits)).collect()
    }

    #[inline]
    pub(super) fn bind(&mut self, id: InstId, parts: &[Scalar]) {
        let first = self.parts.len() as u32;
        self.parts.extend_from_slice(parts);
        self.parts_of[id] = first..self.parts.len() as u32;
    }

    pub(super) fn alias(&mut self, id: InstId, value: Value) {
        if let Some(source) = value.as_inst() {
            self.parts_of[id] = self.parts_of[source].clone();
            return;
        }
        let parts = self.parts(value);
        self.bind(id, &parts);
    }

    pub(super) fn is_undefined(&self, value: Value) -> bool {
        matches!(self.function.constant(value), Some(ConstKind::Undef | ConstKind::Poison))
    }

    pub(super) fn parts(&mut self, value: Value) -> Scalars {
        let function = self.function;
        let Some(id) = value.as_const() else {
            let range = &self.parts_of[value.as_inst().expect("it is no constant")];
            return Scalars::from_slice(&self.parts[range.start as usize..range.end as usize]);
        };
        let ty = function.type_of(value);
        let scalar = match &function.constants[id].kind {
            &ConstKind::Bits(bits) if self.bits(ty) <= 128 => {
                self.builder.literal(self.bits(ty), bits)
            }
            &ConstKind::Bits(bits) => {
                let low = self.builder.literal(128, bits);
                self.builder.zero_extend(low, self.bits(ty))
            }
            ConstKind::Wide(words) => {
                let word = |index| words.get(usize::from(index)).map_or(0, |&word| word as i64);
                let limbs = (0..self.bits(ty).div_ceil(64)).map(|i| Scalar::immediate(64, word(i)));
                self.builder.join(self.bits(ty), &limbs.collect::<Scalars>())
            }
            ConstKind::Address { .. } => self.addresses[&id],
            ConstKind::Elements(elements) => {
                let parts: Scalars =
                    elements.iter().flat_map(|&member| self.parts(member)).collect();
                return if ty.lane_count().is_some() { self.pack(ty, parts) } else { parts };
            }
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison | ConstKind::Metadata(_) => {
                return self
                    .widths(ty)
                    .into_iter()
                    .map(|bits| Scalar::immediate(bits, 0))
                    .collect();
            }
        };
        smallvec::smallvec![scalar]
    }

    #[inline]
    pub(super) fn scalar(&mut self, value: Value) -> Scalar {
        match value.as_inst() {
            Some(id) => {
                debug_assert!(!self.parts_of[id].is_empty(), "the value has been computed");
                self.parts[self.parts_of[id].start as usize]
            }
            None => self.constant(value),
        }
    }

    fn constant(&mut self, value: Value) -> Scalar {
        match (self.function.constant(value), self.bits(self.function.type_of(value))) {
            (Some(&ConstKind::Bits(literal)), bits @ ..=64) => {
                Scalar::immediate(bits, literal as i64)
            }
            _ => self.parts(value)[0],
        }
    }

    pub(super) fn lanes(&mut self, value: Value) -> Scalars {
        let parts = self.parts(value);
        self.unpack(self.function.type_of(value), parts)
    }

    pub(super) fn unpack(&mut self, ty: Type, parts: Scalars) -> Scalars {
        let layout = self.part_layout(ty);
        if !layout.is_packed() {
            return parts;
        }
        parts.into_iter().flat_map(|word| self.unpack_word(word, layout.lane_bits)).collect()
    }

    /// The lanes that this block has packed into `word`, if it has. A packing that nothing else needs is swept away.
    pub(super) fn packed_lanes(&self, word: Scalar, lane_bits: u16) -> Option<&Scalars> {
        let Storage::Reg(register) = word.storage else { return None };
        self.packed_words.get(&register).filter(|lanes| lanes[0].bits == lane_bits)
    }

    pub(super) fn unpack_word(&mut self, word: Scalar, lane_bits: u16) -> Scalars {
        let known = self.packed_lanes(word, lane_bits).cloned();
        known.unwrap_or_else(|| self.builder.split(word, lane_bits))
    }

    pub(super) fn pack_word(&mut self, lanes: &[Scalar]) -> Scalar {
        let word = self.builder.concatenate(lanes);
        if let (Storage::Reg(register), 2..) = (word.storage, lanes.len()) {
            self.packed_words.insert(register, Scalars::from_slice(lanes));
        }
        word
    }

    pub(super) fn pack(&mut self, ty: Type, lanes: Scalars) -> Scalars {
        let layout = self.part_layout(ty);
        if !layout.is_packed() {
            return lanes;
        }
        let words = lanes.chunks((32 / layout.lane_bits).into());
        words.map(|lanes| self.pack_word(lanes)).collect()
    }

    pub(super) fn bind_lanes(&mut self, id: InstId, lanes: Scalars) {
        let parts = self.pack(self.function[id].ty, lanes);
        self.bind(id, &parts);
    }

    /// Computes `id` lane by lane. A scalar operand stands for each lane.
    pub(super) fn lanewise<const N: usize>(
        &mut self,
        id: InstId,
        operands: [Value; N],
        mut compute: impl FnMut(&mut Builder, [Scalar; N]) -> Scalar,
    ) {
        let Some(count) = self.function[id].ty.lane_count() else {
            let operands = operands.map(|operand| self.scalar(operand));
            let result = compute(&mut self.builder, operands);
            return self.bind(id, &[result]);
        };
        let operands = operands.map(|operand| self.lanes(operand));
        let lane = |index| operands.each_ref().map(|lanes| lanes[index % lanes.len()]);
        let lanes =
            (0..count.into()).map(|index| compute(&mut self.builder, lane(index))).collect();
        self.bind_lanes(id, lanes);
    }

    /// Computes `id` part by part, from up to three operands of its own type.
    pub(super) fn partwise(
        &mut self,
        id: InstId,
        operands: &[Value],
        mut compute: impl FnMut(&mut Builder, &[Scalar]) -> Scalar,
    ) {
        if self.function[id].ty.lane_count().is_none() && self.function[id].ty.lane().is_some() {
            let mut scalars = [Scalar::immediate(1, 0); 3];
            for (scalar, &operand) in scalars.iter_mut().zip(operands) {
                *scalar = self.scalar(operand);
            }
            let result = compute(&mut self.builder, &scalars[..operands.len()]);
            return self.bind(id, &[result]);
        }
        let operands: smallvec::SmallVec<[_; 3]> =
            operands.iter().map(|&x| self.parts(x)).collect();
        let part = |index| operands.iter().map(|parts: &Scalars| parts[index]).collect::<Scalars>();
        let parts: Scalars =
            (0..operands[0].len()).map(|index| compute(&mut self.builder, &part(index))).collect();
        self.bind(id, &parts);
    }

    /// The same bits as `parts`, cut into `bits`-wide pieces.
    pub(super) fn regroup(&mut self, parts: Scalars, bits: u16) -> Scalars {
        let from = parts[0].bits;
        if from == bits {
            return parts;
        }
        if bits.is_multiple_of(from) {
            let groups = parts.chunks((bits / from).into());
            return groups.map(|group| self.builder.concatenate(group)).collect();
        }
        let common =
            (1..=from.min(bits)).rfind(|&n| from.is_multiple_of(n) && bits.is_multiple_of(n));
        let common = common.expect("1 divides both");
        let pieces = parts.into_iter().flat_map(|part| self.builder.split(part, common)).collect();
        self.regroup(pieces, bits)
    }

    /// A scalar or a vector as one integer.
    pub(super) fn whole(&mut self, value: Value) -> Scalar {
        let parts = self.parts(value);
        self.builder.concatenate(&parts)
    }
}

pub(super) fn sign(is_signed: bool) -> Extension {
    if is_signed { Extension::Sign } else { Extension::Zero }
}

pub(super) fn is_bitwise(op: BinOp) -> bool {
    matches!(op, BinOp::And | BinOp::Or | BinOp::Xor)
}
