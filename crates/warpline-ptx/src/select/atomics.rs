//! Atomic accesses: the pieces that each is made in, and what is known of where it goes.

use warpline_ir::{
    Access, AddrSpace, Flags, Function, InstId, IntPredicate, List, Op, RmwOp, Target, Type, Value,
};

use super::Selector;
use crate::expand::{Atomic, Builder, Place, Scalars, Update};
use crate::machine::Scalar;

impl Selector<'_> {
    pub(super) fn atomic_load(&mut self, id: InstId, pointer: Value, access: Access) {
        let ty = self.function[id].ty;
        let Some(bits) = self.piece_bits(id, ty, access) else { return };
        let atomic = self.atomic(pointer, access);
        let load = |index| self.builder.load_atomically(piece(atomic, bits, index), bits);
        let pieces = (0..self.function.types.bits_of(ty) / u32::from(bits)).map(load).collect();
        self.bind_pieces(id, pieces);
    }

    pub(super) fn atomic_store(
        &mut self,
        id: InstId,
        pointer: Value,
        value: Value,
        access: Access,
    ) {
        for (atomic, value) in self.pieces(id, pointer, value, access) {
            self.builder.store_atomically(atomic, value);
        }
    }

    pub(super) fn atomic_update(
        &mut self,
        id: InstId,
        op: RmwOp,
        pointer: Value,
        value: Value,
        access: Access,
    ) {
        let lane_bits = self.bits(self.function[id].ty);
        let float = op.is_float().then(|| self.float_of(value));
        let may_flush = self.function.header.attributes.flush_f32
            || self.allows(id, Flags::IGNORE_DENORMAL_MODE);
        // In shared memory `atom` does not flush.
        let home = self.inferred_space(pointer);
        let is_shared = matches!(home, AddrSpace::SHARED | AddrSpace::SHARED_CLUSTER);
        let keeps_subnormals = !may_flush && !is_shared;
        let update = |builder: &mut Builder, (atomic, value)| {
            builder
                .read_modify_write(atomic, Update { op, value, lane_bits, float, keeps_subnormals })
        };
        let pieces = self.pieces(id, pointer, value, access);
        if !pieces.is_empty() {
            let olds = pieces.into_iter().map(|piece| update(&mut self.builder, piece)).collect();
            self.bind_pieces(id, olds);
        }
    }

    pub(super) fn compare_and_swap(&mut self, id: InstId, operands: List, access: Access) {
        let operands = self.function.list(operands);
        if self.piece_bits(id, self.function.type_of(operands[1]), access).is_some() {
            let atomic = self.atomic(operands[0], access);
            let values = [operands[1], operands[2]].map(|value| self.scalar(value));
            let old = self.builder.compare_and_swap(atomic, values);
            let swapped = self.builder.compare(IntPredicate::Eq, old, values[0]);
            self.bind(id, &[old, swapped]);
        }
    }

    /// How many bits are accessed at once: all, or if only each lane need be atomic, a lane or a
    /// word of them. Refuses an access that no single instruction can make.
    fn piece_bits(&mut self, id: InstId, ty: Type, access: Access) -> Option<u16> {
        let types = &self.function.types;
        let aligned_bits = access.align.bytes() * 8;
        let mut bits = u64::from(types.bits_of(ty));
        if self.allows(id, Flags::ELEMENTWISE) {
            bits = bits.min(aligned_bits).min(32).max(self.bits(ty).into());
        }
        let needs = if !matches!(bits, 8 | 16 | 32 | 64 | 128) {
            "a size of 1, 2, 4, 8 or 16 bytes"
        } else if aligned_bits < bits {
            "an alignment of at least its size"
        } else {
            return Some(bits as u16);
        };
        self.builder.refuse(format!("an atomic access to `{}` needs {needs}", types.display(ty)));
        None
    }

    /// The access to each piece of `value`; none if it is refused.
    fn pieces(
        &mut self,
        id: InstId,
        pointer: Value,
        value: Value,
        access: Access,
    ) -> Vec<(Atomic, Scalar)> {
        let Some(bits) = self.piece_bits(id, self.function.type_of(value), access) else {
            return Vec::new();
        };
        let atomic = self.atomic(pointer, access);
        let parts = self.parts(value);
        let values = self.regroup(parts, bits);
        (0..).map(|index| piece(atomic, bits, index)).zip(values).collect()
    }

    fn bind_pieces(&mut self, id: InstId, pieces: Scalars) {
        let parts = self.regroup(pieces, self.part_layout(self.function[id].ty).part_bits);
        self.bind(id, &parts);
    }

    fn atomic(&mut self, pointer: Value, access: Access) -> Atomic {
        // An atomic access is never made in smaller pieces than it asks for.
        let place = Place { align: access.align, ..self.place(pointer, access.align) };
        Atomic { place, access, is_local: self.is_local(pointer) }
    }

    /// Whether `pointer` points into local memory, if that can be told.
    fn is_local(&self, pointer: Value) -> Option<bool> {
        let function = self.function;
        let space = self.inferred_space(pointer);
        if space != AddrSpace::GENERIC {
            return Some(space == AddrSpace::LOCAL);
        }
        let object = self.derivation(pointer).last()?;
        if function.address(object).is_some() {
            return Some(false);
        }
        let is_kernel = function.header.is_kernel;
        match function.op_of(object) {
            Some(Op::Alloca { .. }) => Some(true),
            Some(Op::Param(_)) if is_kernel => {
                Some(object.as_inst().is_some_and(|id| self.frame_slots.contains_key(&id)))
            }
            // A kernel has no caller whose stack it could be given.
            _ if is_kernel && self.frame_slots.is_empty() => {
                let has_stack = *self.has_stack.get_or_init(|| allocates_stack(function));
                (!has_stack).then_some(false)
            }
            _ => None,
        }
    }
}

fn piece(atomic: Atomic, bits: u16, index: u32) -> Atomic {
    Atomic { place: atomic.place.at(index * u32::from(bits / 8)), ..atomic }
}

fn allocates_stack(function: &Function) -> bool {
    let names_local = |target: &Target| match target {
        Target::Asm(asm) => String::from_utf8_lossy(&asm.template).contains(".local"),
        _ => false,
    };
    function.insts().any(|(_, inst)| matches!(inst.op, Op::Alloca { .. }))
        || function.callees.iter().any(|(_, callee)| names_local(&callee.target))
}
