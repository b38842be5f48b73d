//! Gets the value of a load from an earlier access that covers it.

use warpline_ir::{BinOp, CastOp, DataFlowGraph, Editor, InstId, Op, Type, Value};

use crate::utils::Cursor;

pub(super) enum Coercion {
    Zero,
    /// The earlier access has just that value.
    Same(InstId),
    /// The bytes from `offset` on, of the earlier value or of one of its lanes.
    Part {
        access: InstId,
        lane: Option<u64>,
        offset: u64,
    },
}

impl Coercion {
    /// `load` starts `offset` bytes into what `access` loads, stores or fills.
    pub(super) fn new(
        dfg: &DataFlowGraph,
        access: InstId,
        offset: u64,
        load: InstId,
    ) -> Option<Coercion> {
        let ty = dfg[load].ty;
        if let Op::Intrinsic { args, .. } = dfg[access].op {
            return (dfg.small_int(dfg.list(args)[1]) == Some(0)).then_some(Coercion::Zero);
        }
        let source = accessed_type(dfg, access);
        if source == ty {
            return Some(Coercion::Same(access));
        }
        // A pointer would lose its provenance, and an `i1` has no defined byte.
        let is_bits =
            |ty: Type| matches!(ty.scalar(), Type::Int(8 | 16 | 32 | 64) | Type::Float(_));
        if !is_bits(source) || !is_bits(ty) {
            return None;
        }
        let size = dfg.types.store_size(ty);
        let lane_size = dfg.types.store_size(source.scalar());
        let is_stored = matches!(dfg[access].op, Op::Store { .. });
        let is_whole_lane = size == lane_size && ty.lane_count().is_none();
        if is_stored && size == dfg.types.store_size(source) {
            return Some(Coercion::Part { access, lane: None, offset });
        }
        let lane = source.lane_count().map(|_| offset / lane_size);
        let offset = offset % lane_size;
        (offset + size <= lane_size && (is_stored || is_whole_lane)).then_some(Coercion::Part {
            access,
            lane,
            offset,
        })
    }

    pub(super) fn apply(self, editor: &mut Editor, load: InstId) -> Value {
        let ty = editor[load].ty;
        match self {
            Coercion::Zero => editor.add_zero(ty),
            Coercion::Same(access) => {
                let (value, source) = value_and_source(editor, access);
                source.inspect(|&source| editor.intersect_annotations(source, load));
                value
            }
            Coercion::Part { access, lane, offset } => {
                let mut value = whole_value(editor, access);
                let mut cursor = Cursor::before(editor, load);
                if let Some(lane) = lane {
                    let lane = cursor.editor.add_int(Type::I32, lane.into());
                    let lane_type = cursor.editor.type_of(value).scalar();
                    value = cursor.add(Op::ExtractElement(value, lane), lane_type);
                }
                let [whole, part] = [cursor.editor.type_of(value), ty]
                    .map(|ty| Type::Int(cursor.editor.types.bits_of(ty) as u16));
                if whole != part {
                    value = cursor.cast(CastOp::Bitcast, value, whole);
                    value = cursor.binary_with(BinOp::LShr, value, (8 * offset).into());
                    value = cursor.cast(CastOp::Trunc, value, part);
                }
                cursor.cast(CastOp::Bitcast, value, ty)
            }
        }
    }
}

pub(super) fn accessed_type(dfg: &DataFlowGraph, access: InstId) -> Type {
    if let Op::Store { value, .. } = dfg[access].op { dfg.type_of(value) } else { dfg[access].ty }
}

/// What a load or a store leaves known of memory, poison only if the memory is.
pub(super) fn whole_value(editor: &mut Editor, access: InstId) -> Value {
    let (value, source) = value_and_source(editor, access);
    source.inspect(|&source| editor.drop_poison_annotations(source));
    value
}

/// The value of an access, and the load whose annotations may make it poison.
fn value_and_source(editor: &Editor, access: InstId) -> (Value, Option<InstId>) {
    if let Op::Store { value, .. } = editor[access].op {
        return (editor.resolve(value), None);
    }
    let value = editor.resolve(access.into());
    (value, value.as_inst().filter(|&id| matches!(editor[id].op, Op::Load { .. })))
}
