//! Pointers: how they are computed, and how much of that a memory instruction can do itself.

use rustc_hash::FxHashMap;
use warpline_ir::{
    AddrSpace, Align, BinOp, CastOp, Cfg, ConstKind, Extension, Flags, Inst, InstId, Op, SymbolId,
    SymbolKind, Type, Value,
};

use super::Selector;
use super::arithmetic::{Factor, Product};
use crate::Requirement;
use crate::expand::{Place, inst};
use crate::machine::{Address, Base, Def, Scalar};

/// Leaves room within 32 bits for the offsets of a value's parts.
const MAX_OFFSET: i64 = 1 << 30;
/// Bounds the work on a long chain of constant offsets.
const MAX_FOLDED_GEPS: usize = 8;

fn add_offset(offset: i64, step: i64) -> Option<i64> {
    offset.checked_add(step).filter(|sum| (-MAX_OFFSET..MAX_OFFSET).contains(sum))
}

impl Selector<'_> {
    pub(super) fn space_of(&self, pointer: Value) -> AddrSpace {
        self.function.type_of(pointer).scalar().space().expect("the verifier asks for a pointer")
    }

    /// `pointer`, and then each pointer that the last is derived from by an offset or a cast.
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
        let factors = self
            .product_index(id, index, scale)
            .unwrap_or_else(|| self.scaled_index(index, scale, bits));
        let is_scaled = !matches!(factors[1], Factor::Constant(0 | 1));
        if ty.lane_count().is_none() && is_scaled && !index.is_const() {
            let base = self.scalar(base);
            let product = Product { factors, bits };
            // ptxas computes addresses in the small spaces in 32 bits anyway.
            let is_small = !matches!(ty.space(), Some(AddrSpace::GENERIC | AddrSpace::GLOBAL));
            let address = if is_small && self.widening(product).is_some() {
                self.multiply(product, Some(base))
            } else {
                self.multiply_then_add(product, base)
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

    /// The factors of `index * scale`. The constant takes over a negation that wraps as the pointer does.
    fn scaled_index(&self, index: Value, scale: u32, bits: u16) -> [Factor; 2] {
        match self.function.op_of(index) {
            Some(Op::Binary(BinOp::Sub, zero, negated))
                if self.function.small_int(zero) == Some(0)
                    && self.function.type_of(index) == Type::Int(bits) =>
            {
                [Factor::Value(negated), Factor::Constant(-i64::from(scale))]
            }
            _ => [Factor::Value(index), Factor::Constant(scale.into())],
        }
    }

    /// The factors of `index * scale`, if the index is a 32-bit product that does not wrap and one
    /// widening multiplication can do its work too. That saves two instructions in `bytes[3 * i]`.
    fn product_index(&self, address: InstId, index: Value, scale: u32) -> Option<[Factor; 2]> {
        let function = self.function;
        let narrow = match *function.definition(index)? {
            Inst { op: Op::Cast(CastOp::SExt, x), .. } => x,
            Inst { op: Op::Cast(CastOp::ZExt, x), flags, .. } if flags.contains(Flags::NNEG) => x,
            _ => index,
        };
        let id = narrow.as_inst().filter(|&id| function[id].ty == Type::I32)?;
        if !self.allows(id, Flags::NSW)
            || self.register_width(function[address].ty) != Some(64)
            || function.block_of(id) != function.block_of(address)
        {
            return None;
        }
        let only_indexes = || {
            let indexes = |&user: &InstId| {
                matches!(function[user].op, Op::Gep { .. }) || index == user.into()
            };
            self.uses.users(id).iter().take(MAX_FOLDED_GEPS).all(indexes)
        };
        match self.product(narrow)?.factors {
            [x @ Factor::Value(_), Factor::Constant(n)] if scale == 1 || only_indexes() => {
                let whole = i32::try_from(n.checked_mul(scale.into())?).ok()?;
                (whole != 0 && whole != 1).then_some([x, Factor::Constant(whole.into())])
            }
            factors @ [Factor::Value(_), Factor::Value(_)] if scale == 1 => Some(factors),
            _ => None,
        }
    }

    pub(super) fn cast_space(&mut self, id: InstId, pointer: Value) {
        let from = self.space_of(pointer);
        let to = self.space_of(id.into());
        if let Some((name, _)) = self.named_variable(pointer, to).filter(|&(_, home)| home == to) {
            let address = self.address_of(name, to, to);
            return self.bind(id, &[address]);
        }
        let bits = self.bits(self.function[id].ty);
        self.lanewise(id, [pointer], |builder, [pointer]| {
            builder.cast_space(pointer, from, to, bits)
        });
    }

    /// The variable that `pointer` is the start of, and where it lives. A parameter that is passed
    /// by value is read in place when `seen_from` is the parameter space.
    fn named_variable(&self, pointer: Value, seen_from: AddrSpace) -> Option<(Base, AddrSpace)> {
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

    /// `offset + index * scale`, if a memory instruction can hold that.
    fn add_scaled_index(&self, offset: i64, index: Value, scale: u32) -> Option<i64> {
        add_offset(offset, self.function.small_int(index)?.checked_mul(scale.into())?)
    }

    /// Whether all users of a `Gep` are loads and stores that fold it into their address.
    pub(super) fn is_folded(&self, id: InstId, index: Value, scale: u32) -> bool {
        let is_access = |&user: &InstId| match self.function[user].op {
            Op::Store { value, .. } => value != id.into(),
            op => matches!(op, Op::Load { .. }),
        };
        self.add_scaled_index(0, index, scale).is_some()
            && self.uses.users(id).iter().all(is_access)
    }

    /// The memory operand for an access through `pointer`, with constant offsets folded in.
    pub(super) fn place(&mut self, pointer: Value, mut align: Align) -> Place {
        let (pointer, offset) = self.strip_constant_offsets(pointer);
        let (base, space, offset) = self.symbolic_address(pointer, offset).unwrap_or_else(|| {
            let address = self.scalar(pointer);
            (Base::Pointer(self.builder.in_register(address)), self.space_of(pointer), offset)
        });
        if let Some(limit) = self.max_param_align
            && matches!(space, AddrSpace::GENERIC | AddrSpace::PARAM)
        {
            align = align.min(limit);
        }
        Place::new(space, Address { base, offset: offset as i32 }, align)
    }

    fn strip_constant_offsets(&self, mut pointer: Value) -> (Value, i64) {
        let mut offset = 0;
        for _ in 0..MAX_FOLDED_GEPS {
            let Some(Op::Gep { base, index, scale }) = self.function.op_of(pointer) else { break };
            let Some(sum) = self.add_scaled_index(offset, index, scale) else { break };
            pointer = base;
            offset = sum;
        }
        (pointer, offset)
    }

    /// `pointer + offset` as the name of a variable, its space and an offset, if it is that.
    fn symbolic_address(&self, pointer: Value, offset: i64) -> Option<(Base, AddrSpace, i64)> {
        let space = self.space_of(pointer);
        let (name, home, offset) = if let Some((symbol, start)) = self.function.address(pointer) {
            (Base::Global(symbol), self.home(symbol)?, add_offset(offset, start)?)
        } else {
            let object = match self.function.op_of(pointer) {
                Some(Op::Cast(CastOp::AddrSpace, source)) => source,
                _ => pointer,
            };
            let (name, home) = self.named_variable(object, space)?;
            (name, home, offset)
        };
        (space == home || space == AddrSpace::GENERIC).then_some((name, home, offset))
    }

    pub(super) fn add_to_frame(&mut self, size: u64, align: Align) -> u32 {
        self.frame.push((size, align));
        self.frame.len() as u32 - 1
    }

    pub(super) fn alloca(&mut self, id: InstId, size: u32, count: Value, align: Align) {
        let block = self.function.block_of(id);
        let runs_once =
            block == Cfg::ENTRY || self.loops.is_reducible() && self.loops.depth(block) == 0;
        let total =
            self.function.int(count).and_then(|count| count.unsigned().checked_mul(size.into()));
        let total = total.and_then(|total| u32::try_from(total).ok());
        let align = self.demands.on(id).raise(align, total.map(u64::from), AddrSpace::LOCAL);
        let pointer = if let Some(total) = total
            && runs_once
        {
            let slot = self.add_to_frame(total.into(), align);
            self.frame_slots.insert(id, slot);
            self.address_of(Base::Frame(slot), AddrSpace::LOCAL, self.space_of(id.into()))
        } else {
            self.dynamic_alloca(id, size, count, align)
        };
        self.bind(id, &[pointer]);
    }

    fn dynamic_alloca(&mut self, id: InstId, size: u32, count: Value, align: Align) -> Scalar {
        self.builder
            .require(Requirement::new(52, 73), "an `alloca` of varying size, or in a loop,");
        let bits = self.function.types.layout().pointer_bits(AddrSpace::LOCAL);
        let count = self.scalar(count);
        let count = self.builder.zero_extend(count, bits);
        let bytes = self.builder.binary_with(BinOp::Mul, count, size.into());
        let local = self.builder.fresh(bits);
        let align = align.bytes().max(8) as u32;
        inst!(self.builder, Effect, "alloca.u{bits}", Def(local), bytes, align);
        let space = self.space_of(id.into());
        self.builder.cast_space(local, AddrSpace::LOCAL, space, self.bits(self.function[id].ty))
    }
}
