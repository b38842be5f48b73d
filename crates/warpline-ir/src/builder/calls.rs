//! Sorts calls into real calls, intrinsics and plain instructions.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Builder;
use crate::intrinsic::without_type_suffixes;
use crate::{
    Align, Attributes, Axis, BinOp, Callee, CastOp, Effects, Facts, FactsId, Flags, Geometry,
    Global, Header, InlineAsm, InstId, Int, Intrinsic, Op, Param, Range, Signature, Target, Type,
    Value,
};

pub(crate) struct Call<'a> {
    pub(crate) called: CallTarget<'a>,
    /// As the call states it.
    pub(crate) signature: Signature,
    pub(crate) attributes: Attributes,
    pub(crate) args: SmallVec<[Value; 8]>,
    pub(crate) flags: Flags,
}

pub(crate) enum CallTarget<'a> {
    /// The whole name. Intrinsics need no declaration.
    Intrinsic(Cow<'a, [u8]>),
    Address(Value),
    Asm(InlineAsm),
}

impl<'m> Builder<'m> {
    /// `None` for a call that carries only information we do not keep.
    pub(crate) fn call(&mut self, call: Call<'_>) -> Result<Option<InstId>, String> {
        if self.notes.is_enabled() { self.noted_call(call) } else { self.build_call(call) }
    }

    pub(super) fn build_call(&mut self, call: Call<'_>) -> Result<Option<InstId>, String> {
        let Call { called, signature, attributes, mut args, flags } = call;
        let mut callee = Callee {
            target: Target::Indirect,
            signature,
            effects: attributes.effects(),
            argmem_only: attributes.argmem_only,
        };
        match called {
            CallTarget::Intrinsic(name) => return self.intrinsic_call(&name, callee, args, flags),
            CallTarget::Asm(asm) => {
                callee.effects -= Effects::MAY_NOT_RETURN;
                if asm.side_effects {
                    callee.effects = Effects::all();
                    callee.argmem_only = Effects::empty();
                }
                callee.target = Target::Asm(Arc::new(asm));
            }
            CallTarget::Address(address) => {
                if !self.make_direct(&mut callee, address)? {
                    args.push(address);
                }
            }
        }
        Ok(Some(self.push_call(callee, &args, flags)))
    }

    fn intrinsic_call(
        &mut self,
        name: &[u8],
        mut callee: Callee,
        mut args: SmallVec<[Value; 8]>,
        flags: Flags,
    ) -> Result<Option<InstId>, String> {
        if is_annotation(name) {
            return Ok(None);
        }
        if let Some(intrinsic) = lifetime_intrinsic(name) {
            return Ok(self.lifetime_marker(intrinsic, &args));
        }
        if let Some(operation) = name.strip_prefix(b"llvm.warpline.atomic.") {
            return self.scoped_atomic(operation, callee.signature.result.ty, &args).map(Some);
        }
        let declared = self.declaration(name);
        let signature = &mut callee.signature;
        let range = declared.and_then(|header| header.signature.result.range);
        signature.result.range = signature.result.range.or(range);
        if let Some(op) = self.known_intrinsic(name, signature, &mut args)? {
            return Ok(Some(self.push(op, signature.result.ty, flags)));
        }
        if let Some(id) = self.nvvm_atomic(name, signature.result.ty, &args) {
            return Ok(Some(id));
        }
        if let Some(value) = self.missing_argument(name, &args) {
            signature.params.push(Param::new(self.editor.type_of(value)));
            args.push(value);
        }
        callee.target = Target::Intrinsic(name.into());
        set_intrinsic_effects(&mut callee, name, declared);
        Ok(Some(self.push_call(callee, &args, flags)))
    }

    /// nvcc converts a float with the GPU's instruction, which clamps, to 32 bits or more. clang
    /// would fold a constant that is out of range to poison, so it is asked for saturating casts,
    /// and they are turned back here.
    fn cuda_cast(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Op> {
        let cast = match intrinsic {
            _ if !self.editor.header.attributes.cuda_casts => return None,
            Intrinsic::FpToSiSat => CastOp::FpToSi,
            Intrinsic::FpToUiSat => CastOp::FpToUi,
            _ => return None,
        };
        let &[x] = args else { return None };
        if ty.int_bits()? >= 32 {
            return Some(Op::Cast(cast, x));
        }
        let word = self.push(Op::Cast(cast, x), Type::I32, Flags::empty());
        Some(Op::Cast(CastOp::Trunc, word.into()))
    }

    fn push_call(&mut self, mut callee: Callee, args: &[Value], flags: Flags) -> InstId {
        let ty = callee.signature.result.ty;
        let range = callee.signature.result.range.take().or_else(|| lane_numbers(&callee));
        let facts = self.facts(Facts { range, ..Facts::default() });
        let callee = self.editor.add_callee(callee);
        let args = self.editor.add_list(args);
        self.push(Op::Call { callee, args, facts }, ty, flags)
    }

    pub(crate) fn facts(&mut self, facts: Facts) -> FactsId {
        if facts == Facts::default() { FactsId::NONE } else { self.editor.add_facts(facts) }
    }

    fn declaration(&self, name: &[u8]) -> Option<&'m Header> {
        match self.module.resolve(name)? {
            Global::Function(header) => Some(header),
            _ => None,
        }
    }

    /// Succeeds if `address` is that of a function of the type that the call gives it.
    fn make_direct(&mut self, callee: &mut Callee, address: Value) -> Result<bool, String> {
        let Some((symbol, 0)) = self.editor.address(address) else { return Ok(false) };
        let Some(header) = self.declaration(self.editor.symbols[symbol].name.as_bytes()) else {
            return Ok(false);
        };
        let declared = header.signature.import(&self.module.types, self.editor.types_mut())?;
        let is_direct = callee.signature.has_types_of(&declared);
        if is_direct {
            callee.target = Target::Direct(symbol);
            callee.inherit(&declared, header)?;
        }
        Ok(is_direct)
    }

    fn known_intrinsic(
        &mut self,
        name: &[u8],
        signature: &Signature,
        args: &mut SmallVec<[Value; 8]>,
    ) -> Result<Option<Op>, String> {
        let name = &name["llvm.".len()..];
        let mut facts = Facts { range: signature.result.range, ..Facts::default() };
        if let Some((geometry, axis)) = geometry_register(name) {
            if signature.result.ty != Type::I32 || !args.is_empty() {
                let name = name.escape_ascii();
                return Err(format!("`llvm.{name}` takes no arguments and returns `i32`"));
            }
            return Ok(Some(Op::Geometry(geometry, axis, self.facts(facts))));
        }
        if let Some(name) = name.strip_prefix(b"nvvm.") {
            return Ok(self.upgrade(name, signature.result.ty, args));
        }
        let operator =
            BinOp::from_keyword(without_type_suffixes(name)).filter(|op| op.is_min_max());
        if let (Some(op), &[a, b]) = (operator, &args[..]) {
            return Ok(Some(Op::Binary(op, a, b)));
        }
        let Some(intrinsic) = Intrinsic::from_name(name) else { return Ok(None) };
        if let Some(cast) = self.cuda_cast(intrinsic, signature.result.ty, args) {
            return Ok(Some(cast));
        }
        if intrinsic.is_bulk_memory() {
            for (align, param) in facts.aligns.iter_mut().zip(&signature.params) {
                *align = param.align.unwrap_or(Align::ONE);
            }
            // Before LLVM 7 the alignment was an argument.
            if args.len() == 5 {
                let align = self.editor.small_int(args.remove(3));
                facts.aligns = [align.and_then(|n| Align::new(n as u64)).unwrap_or(Align::ONE); 2];
            }
        }
        let args = self.editor.add_list(args);
        let facts = self.facts(facts);
        Ok(Some(Op::Intrinsic { intrinsic, args, facts }))
    }
}

fn is_annotation(name: &[u8]) -> bool {
    name.starts_with(b"llvm.dbg.") || name == b"llvm.experimental.noalias.scope.decl"
}

fn lifetime_intrinsic(name: &[u8]) -> Option<Intrinsic> {
    let rest = name.strip_prefix(b"llvm.lifetime.")?;
    Some(if rest.starts_with(b"end") { Intrinsic::LifetimeEnd } else { Intrinsic::LifetimeStart })
}

/// What we know of an intrinsic overrules its attributes. One that we do not know is taken to be
/// convergent, unless it has no effects at all.
fn set_intrinsic_effects(callee: &mut Callee, name: &[u8], declared: Option<&Header>) {
    if let Some(effects) = Effects::of_intrinsic(name) {
        callee.effects = effects;
        callee.argmem_only = Effects::empty();
        return;
    }
    if let Some(Header { attributes, .. }) = declared {
        callee.effects -= attributes.excluded;
        callee.argmem_only |= attributes.argmem_only;
    }
    if !callee.effects.is_empty() {
        callee.effects |= Effects::CONVERGENT;
    }
}

/// The range of a call that reads the thread's lane. CUB and CUTLASS do that in assembly, and
/// without the range no address that depends on it can be compared with another.
fn lane_numbers(callee: &Callee) -> Option<Range> {
    let reads_lane = match &callee.target {
        Target::Intrinsic(name) => name.as_bytes() == b"llvm.nvvm.read.ptx.sreg.laneid",
        Target::Asm(asm) => {
            let spelling = asm.template.iter().filter(|byte| !byte.is_ascii_whitespace());
            &*asm.constraints == "=r" && spelling.eq(b"mov.u32$0,%laneid;")
        }
        _ => false,
    };
    let lanes = Range::new(Int::new(32, 0), Int::new(32, 32));
    lanes.filter(|_| reads_lane && callee.signature.result.ty == Type::I32)
}

fn geometry_register(name: &[u8]) -> Option<(Geometry, Axis)> {
    let [register @ .., b'.', axis] = name.strip_prefix(b"nvvm.read.ptx.sreg.")? else {
        return None;
    };
    Some((Geometry::from_keyword(register)?, Axis::from_keyword(&[*axis])?))
}
