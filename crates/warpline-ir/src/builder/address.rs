//! Takes `getelementptr` apart into steps of one index each.
//!
//!     getelementptr [8 x {i32, i32}], ptr %p, i64 %i, i64 2, i32 1    =>    (%p + %i * 64) + 20
//!
//! LLVM defines the flags step by step, so each step keeps them.

use super::Builder;
use crate::{ConstKind, Flags, InstId, Lane, Op, Shape, Type, Types, Value};

/// Follows the indices of one `getelementptr` through its source type.
pub(crate) struct AddressWalk {
    ty: Type,
    started: bool,
}

pub(crate) enum Step {
    Bytes(i64),
    /// The index times this many bytes.
    Scaled(u64),
}

impl AddressWalk {
    pub(crate) fn new(source: Type) -> AddressWalk {
        AddressWalk { ty: source, started: false }
    }

    /// Takes the next index, which is `known` if it is a constant.
    pub(crate) fn step(&mut self, types: &Types, known: Option<i64>) -> Result<Step, String> {
        let outer = self.ty;
        self.ty = match outer {
            _ if !self.started && outer.is_sized() => outer,
            Type::Vector(lane, _) => lane.into(),
            Type::Aggregate(id) => match types[id].shape {
                Shape::Array { element, .. } => element,
                Shape::Struct { .. } => {
                    let field = known.and_then(|index| types.member(outer, index as u64));
                    let field = field.ok_or_else(|| {
                        format!("this index is not that of a field of `{}`", types.display(outer))
                    })?;
                    self.ty = field.ty;
                    return Ok(Step::Bytes(field.offset as i64));
                }
            },
            _ => return Err(format!("cannot index into `{}`", types.display(outer))),
        };
        self.started = true;
        let scale = types.size_of(self.ty);
        let bytes = known.and_then(|index| index.checked_mul(scale as i64));
        Ok(bytes.map_or(Step::Scaled(scale), Step::Bytes))
    }
}

/// A vector of indices makes a vector of addresses.
pub(super) fn stepped_type(base: Type, index: Type) -> Type {
    match (base, index) {
        (Type::Ptr(space), Type::Vector(_, count)) => Type::Vector(Lane::Ptr(space), count),
        _ => base,
    }
}

impl Builder<'_> {
    pub(crate) fn address(
        &mut self,
        source: Type,
        base: Value,
        indices: &[Value],
        flags: Flags,
    ) -> Result<InstId, String> {
        let base_type = self.editor.type_of(base);
        let Some(Lane::Ptr(space)) = base_type.lane() else {
            return Err(format!(
                "expected a pointer, found `{}`",
                self.editor.types.display(base_type)
            ));
        };
        let offset_type = self.editor.types.index_type(space);
        let mut walk = AddressWalk::new(source);
        let mut address = base;
        let mut pending = 0i64;
        for &index in indices {
            let index_type = self.editor.type_of(index);
            let known = self.known_index(index);
            let step = walk.step(&self.editor.types, known)?;
            // Steps in one direction leave their object exactly when their sum does.
            if let Step::Bytes(bytes) = step
                && index_type.lane_count().is_none()
                && bytes.signum() * pending.signum() >= 0
                && let Some(sum) = pending.checked_add(bytes)
            {
                pending = sum;
                continue;
            }
            if pending != 0 {
                let offset = self.editor.add_int(offset_type, std::mem::take(&mut pending).into());
                address = self.step(address, offset, 1, flags).into();
            }
            let (index, scale) = match step {
                Step::Scaled(scale) => (index, scale),
                Step::Bytes(bytes) => {
                    let ty =
                        offset_type.lane().map_or(offset_type, |lane| index_type.with_lane(lane));
                    (self.editor.add_int(ty, bytes.into()), 1)
                }
            };
            let scale = u32::try_from(scale)
                .map_err(|_| "this index steps over elements larger than the limit of 4 GiB")?;
            address = self.step(address, index, scale, flags).into();
        }
        Ok(match address.as_inst() {
            Some(last) if address != base && pending == 0 => last,
            _ => {
                let offset = self.editor.add_int(offset_type, pending.into());
                self.step(address, offset, 1, flags)
            }
        })
    }

    fn step(&mut self, base: Value, index: Value, scale: u32, flags: Flags) -> InstId {
        let ty = stepped_type(self.editor.type_of(base), self.editor.type_of(index));
        self.push(Op::Gep { base, index, scale }, ty, flags)
    }

    fn known_index(&self, index: Value) -> Option<i64> {
        match self.editor.constant(index)? {
            ConstKind::Zero => Some(0),
            _ => self.editor.small_int(self.editor.every_lane(index)),
        }
    }
}
