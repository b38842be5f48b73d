//! Reads the variables whose contents never change.

use warpline_ir::{ConstKind, Initializer, Int, Type, Value};

use super::{Combiner, Rewrite};

const MAX_LANES: u16 = 16;

impl Combiner<'_> {
    pub(super) fn load_constant(&mut self, pointer: Value, ty: Type) -> Option<Rewrite> {
        let (symbol, offset) = self.editor.address(pointer)?;
        let contents = self.editor.symbols[symbol].contents.clone()?;
        let offset = usize::try_from(offset).ok()?;
        if ty == Type::PTR {
            // Any other number would have no object to point into.
            let size = self.editor.types.store_size(ty) as usize;
            let is_null = read_bytes(&contents, offset, size) == 0;
            return is_null.then(|| self.editor.add_zero(ty).into());
        }
        let lane = ty.scalar();
        let is_number = matches!(lane, Type::Int(_) | Type::Float(_));
        let bits = is_number.then(|| self.editor.types.bits_of(lane))?;
        if bits % 8 != 0 || bits > Int::MAX_WIDTH.into() || ty.lane_count() > Some(MAX_LANES) {
            return None;
        }
        let size = bits as usize / 8;
        let mut read = |index: usize| {
            let bits = read_bytes(&contents, offset.saturating_add(index * size), size);
            self.editor.add_constant(lane, ConstKind::Bits(bits))
        };
        let Some(count) = ty.lane_count() else { return Some(read(0).into()) };
        let lanes = (0..count.into()).map(read).collect();
        Some(self.editor.add_constant(ty, ConstKind::Elements(lanes)).into())
    }
}

/// The zeros at the end are not stored. Beyond those a load is undefined, so zero serves there too.
fn read_bytes(contents: &Initializer, start: usize, size: usize) -> u128 {
    let stored = contents.bytes.iter().skip(start).take(size);
    stored.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}
