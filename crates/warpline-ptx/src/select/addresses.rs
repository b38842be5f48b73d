//! Pointers: how they are computed, and how much of that a memory instruction can do itself.

use rustc_hash::FxHashMap;
use warpline_ir::{
    AddrSpace, Align, BinOp, CastOp, Cfg, ConstKind, Extension, InstId, Op, SymbolId, SymbolKind,
    Value,
};

use super::Selector;
use super::arithmetic::{Factor, Product};
use crate::Requirement;
use crate::expand::{Place, put};
use crate::machine::{Address, Base, Def, Scalar};

/// Leaves room within 32 bits for the offsets of a value's parts.
const FARTHEST_OFFSET: i64 = 1 << 30;
/// Bounds the work on a long chain of constant steps.
const MOST_STEPS: usize = 8;

fn moved(offset: i64, step: i64) -> Option<i64> {
    offset.checked_add(step).filter(|sum| (-FARTHEST_OFFSET..FARTHEST_OFFSET).contains(sum))
}

impl Selector<'_> {
    pub(super) fn space_of(&self, pointer: Value) -> AddrSpace {
        self.function.type_of(pointer).scalar().space().expect("the verifier asks for a pointer")
    }

    /// `pointer`, and then each pointer that the last is a step or a cast away from.
    pub(super) fn derivation(&self, pointer: Value) -> impl Iterator<Item = Value> {
        const MAX_LENGTH: usize = 64;
        let source = |&pointer: &Value| match self.function.op_of(pointer)? {
            Op::Gep { base, .. } | Op::Cast(CastOp::AddrSpace, base) => Some(base),
            _ => None,
        };
        std::iter::successors(Some(pointer), source).take(MAX_LENGTH)
    }

    /// The space that `pointer` points into; the generic one if no cast on its way tells.
    pub(super) fn inferred_space(&self, pointer: Value) -> AddrSpace {
        let mut spaces = self.derivation(pointer).map(|source| self.space_of(source));
        spaces.find(|&space| space != AddrSpace::GENERIC).unwrap_or(AddrSpace::GENERIC)
    }

    /// Where a variable lives; `None` for a function.
    fn home(&self, symbol: SymbolId) -> Option<AddrSpace> {
        let symbol = &self.function.symbols[symbol];
        let space =
            if symbol.space == AddrSpace::GENERIC { AddrSpace::GLOBAL } else { symbol.space };
        (symbol.kind != SymbolKind::Function).then_some(space)
    }

    /// The address of something named, which lives in `home`, as a pointer into `space`.
    pub(super) fn address_of(&mut self, name: Base, home: AddrSpace, space: AddrSpace) -> Scalar {
        let bits = |space| self.function.types.layout().pointer_bits(space);
        let pointer = self.builder.pointer(name.into(), bits(home));
        self.builder.cast_space(pointer, home, space, bits(space))
    }

    /// Computes the addresses of globals once, on entry.
    pub(super) fn materialise_addresses(&mut self) {
        let mut starts = FxHashMap::default();
        for (id, constant) in self.function.constants.iter() {
            let ConstKind::Address { symbol, offset } = constant.kind else { continue };
            let space = constant.ty.space().unwrap_or(AddrSpace::GENERIC);
            let start = *starts.entry((symbol, space)).or_insert_with(|| {
                self.address_of(Base::Global(symbol), self.home(symbol).unwrap_or(space), space)
            });
            self.addresses.insert(id, self.builder.binary_with(BinOp::Add, start, offset));
        }
    }

    pub(super) fn element_address(&mut self, id: InstId, base: Value, index: Value, scale: u32) {
        let ty = self.function[id].ty;
        let bits = self.bits(ty);
        if ty.lane_count().is_none() && scale > 1 && !index.is_const() {
            let factors = [Factor::Value(index), Factor::Constant(scale.into())];
            let base = self.scalar(base);
            let product = Product { factors, bits };
            // ptxas computes addresses in the small spaces in 32 bits anyway.
            let is_small = !matches!(ty.space(), Some(AddrSpace::GENERIC | AddrSpace::GLOBAL));
            let address = match is_small && self.widening(product).is_some() {
                true => self.multiply(product, Some(base)),
                false => self.multiply_then_add(product, base),
            };
            return self.bind(id, &[address]);
        }
        self.lanewise(id, [base, index], |builder, [base, index]| {
            let index = builder.resize(index, bits, Extension::Sign);
            let offset = if scale == 1 {
                index
            } else {
                builder.binary_with(BinOp::Mul, index, scale.into())
            };
            builder.binary(BinOp::Add, base, offset)
        });
    }

    pub(super) fn cast_space(&mut self, id: InstId, pointer: Value) {
        let (from, to) = (self.space_of(pointer), self.space_of(id.into()));
        if let Some((name, _)) = self.named(pointer, to).filter(|&(_, home)| home == to) {
            let address = self.address_of(name, to, to);
            return self.bind(id, &[address]);
        }
        let bits = self.bits(self.function[id].ty);
        self.lanewise(id, [pointer], |builder, [pointer]| {
            builder.cast_space(pointer, from, to, bits)
        });
    }

    /// The variable that `pointer` is the start of, and where it lives. A parameter that is passed
    /// by value is seen in place by those who ask for the parameter space.
    fn named(&self, pointer: Value, seen_from: AddrSpace) -> Option<(Base, AddrSpace)> {
        let id = pointer.as_inst()?;
        match self.function[id].op {
            Op::Param(index) if seen_from == AddrSpace::PARAM => {
                let param = &self.function.header.signature.params[index as usize];
                param.byval.map(|_| (Base::Param(index), seen_from))
            }
            Op::Param(_) | Op::Alloca { .. } => {
                self.frame_slots.get(&id).map(|&slot| (Base::Frame(slot), AddrSpace::LOCAL))
            }
            _ => None,
        }
    }

    /// `offset` after a step by `index * scale`, if a memory instruction can hold that.
    fn stepped(&self, offset: i64, index: Value, scale: u32) -> Option<i64> {
        moved(offset, self.function.small_int(index)?.checked_mul(scale.into())?)
    }

    /// Whether all users of a step are accesses, which take it themselves.
    pub(super) fn is_folded(&self, id: InstId, index: Value, scale: u32) -> bool {
        let is_access = |&user: &InstId| match self.function[user].op {
            Op::Store { value, .. } => value != id.into(),
            op => matches!(op, Op::Load { .. }),
        };
        self.stepped(0, index, scale).is_some() && self.uses.users(id).iter().all(is_access)
    }

    pub(super) fn place(&mut self, mut pointer: Value, align: Align) -> Place {
        let (function, mut offset) = (self.function, 0);
        for _ in 0..MOST_STEPS {
            let Some(Op::Gep { base, index, scale }) = function.op_of(pointer) else { break };
            let Some(sum) = self.stepped(offset, index, scale) else { break };
            (pointer, offset) = (base, sum);
        }
        let space = self.space_of(pointer);
        let named = match (function.address(pointer), function.op_of(pointer)) {
            (Some((symbol, start)), _) => self
                .home(symbol)
                .zip(moved(offset, start))
                .map(|(home, sum)| (Base::Global(symbol), home, sum)),
            (_, Some(Op::Cast(CastOp::AddrSpace, source))) => {
                self.named(source, space).map(|(name, home)| (name, home, offset))
            }
            _ => self.named(pointer, space).map(|(name, home)| (name, home, offset)),
        };
        let named = named.filter(|&(_, home, _)| space == home || space == AddrSpace::GENERIC);
        let (base, space, offset) = named.unwrap_or_else(|| {
            let pointer = self.scalar(pointer);
            (Base::Pointer(self.builder.in_register(pointer)), space, offset)
        });
        let limit =
            self.max_param_align.filter(|_| matches!(space, AddrSpace::GENERIC | AddrSpace::PARAM));
        let align = limit.map_or(align, |limit| align.min(limit));
        Place::new(space, Address { base, offset: offset as i32 }, align)
    }

    pub(super) fn add_to_frame(&mut self, size: u64, align: Align) -> u32 {
        self.frame.push((size, align));
        self.frame.len() as u32 - 1
    }

    pub(super) fn alloca(&mut self, id: InstId, size: u32, count: Value, align: Align) {
        let space = self.space_of(id.into());
        let runs_once = self.loops.is_reducible()
            && self.loops.depth(self.function.block_of(id)) == 0
            || self.function.block_of(id) == Cfg::ENTRY;
        let total = self
            .function
            .int(count)
            .and_then(|count| u32::try_from(count.unsigned().checked_mul(size.into())?).ok());
        let align = self.demands.on(id).raise(align, total.map(u64::from), AddrSpace::LOCAL);
        let pointer = if let Some(total) = total.filter(|_| runs_once) {
            let slot = self.add_to_frame(total.into(), align);
            self.frame_slots.insert(id, slot);
            self.address_of(Base::Frame(slot), AddrSpace::LOCAL, space)
        } else {
            self.builder
                .require(Requirement::new(52, 73), "an `alloca` of varying size, or in a loop,");
            let bits = self.function.types.layout().pointer_bits(AddrSpace::LOCAL);
            let count = self.scalar(count);
            let count = self.builder.zero_extend(count, bits);
            let bytes = self.builder.binary_with(BinOp::Mul, count, size.into());
            let local = self.builder.fresh(bits);
            let align = align.bytes().max(8) as u32;
            put!(self.builder, Effect, "alloca.u{bits}", Def(local), bytes, align);
            self.builder.cast_space(local, AddrSpace::LOCAL, space, self.bits(self.function[id].ty))
        };
        self.bind(id, &[pointer]);
    }
}
