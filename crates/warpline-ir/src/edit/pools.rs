//! Adds what instructions refer to. None of this changes the function until an instruction uses it.

use std::sync::Arc;

use super::Editor;
use crate::{
    Callee, CalleeId, ConstKind, Constant, Facts, FactsId, Header, Int, List, Symbol, SymbolId,
    Type, Types, Value,
};

impl Editor<'_> {
    /// Stores a list of operands, for one instruction alone to use.
    #[inline]
    pub fn add_list(&mut self, values: &[Value]) -> List {
        self.dfg_mut().add_list(values)
    }

    #[inline]
    pub fn add_constant(&mut self, ty: Type, kind: ConstKind) -> Value {
        self.dfg_mut().constants.intern(Constant { ty, kind }).into()
    }

    /// The integer of type `ty` that is `value`, wrapped or sign-extended; in a vector, each lane.
    pub fn add_int(&mut self, ty: Type, value: i128) -> Value {
        let kind = match ty {
            Type::Int(width @ ..=Int::MAX_WIDTH) => {
                ConstKind::Bits(Int::from_signed(width, value).unsigned())
            }
            Type::Int(width) => {
                let word = |index: u16| {
                    let bits = (value >> (64 * index).min(127)) as u64;
                    bits & u64::MAX >> (64 * (index + 1)).saturating_sub(width)
                };
                ConstKind::Wide((0..width.div_ceil(64)).map(word).collect())
            }
            Type::Vector(lane, count) => {
                ConstKind::Elements(vec![self.add_int(lane.into(), value); count.into()].into())
            }
            _ => unreachable!("{ty:?} is not an integer type"),
        };
        self.add_constant(ty, kind)
    }

    /// The value of any sized type whose bits are all zero.
    pub fn add_zero(&mut self, ty: Type) -> Value {
        match ty {
            Type::Int(_) => self.add_int(ty, 0),
            Type::Float(_) | Type::Ptr(_) => self.add_constant(ty, ConstKind::Bits(0)),
            _ => self.add_constant(ty, ConstKind::Zero),
        }
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.dfg_mut().symbols.intern(symbol)
    }

    pub fn add_callee(&mut self, callee: Callee) -> CalleeId {
        self.dfg_mut().add_callee(callee)
    }

    pub fn add_facts(&mut self, facts: Facts) -> FactsId {
        self.dfg_mut().add_facts(facts)
    }

    #[inline]
    pub fn types_mut(&mut self) -> &mut Types {
        &mut self.dfg_mut().types
    }

    pub fn header_mut(&mut self) -> &mut Header {
        self.is_dirty = true;
        Arc::make_mut(&mut self.dfg_mut().header)
    }
}
