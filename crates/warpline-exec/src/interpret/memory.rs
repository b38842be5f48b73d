//! The instructions that read or write memory.

use smallvec::smallvec;
use warpline_ir::{AddrSpace, Align, BinOp, Inst, Int, Intrinsic, Op, RmwOp, Type, Value};

use super::numbers::{Number, Values, number, pointer_to, window};
use super::thread::IrThread;
use crate::device::{Context, Result, Space, fault, unsupported};
use crate::float::{Arithmetic, Operation};

impl IrThread<'_> {
    pub(super) fn execute_memory_op(
        &self,
        inst: &Inst,
        operands: &[Values],
        context: &mut Context,
    ) -> Result<Values> {
        let function = self.function();
        let types = &self.function().types;
        let target = |pointer, ty, align| {
            self.address(pointer, operands[0][0], types.store_size(ty), align, context)
        };
        match inst.op {
            Op::Alloca { size, align, .. } => {
                let count = operands[0][0].non_poison("the size of an `alloca`")?;
                let size = count.saturating_mul(size.into()).try_into().unwrap_or(u64::MAX);
                let start = context.memory.allocate(
                    Space::Local,
                    "a stack slot".into(),
                    size,
                    align.bytes(),
                )?;
                Ok(smallvec![self.pointer(inst.ty, start)])
            }
            Op::Load { ptr, access, facts } => {
                let address = target(ptr, inst.ty, access.align)?;
                if function.facts(facts).invariant && Space::containing(address) == Space::Global {
                    context.memory.check_unwritten(address, types.store_size(inst.ty))?;
                }
                let loaded = self.load(inst.ty, address, context)?;
                let size = function.facts(facts).dereferenceable;
                check_dereferenceable(inst.ty, &loaded, size, context)?;
                self.program
                    .numbers(context)
                    .evaluate(function, |semantics| Ok(semantics.promised(inst, loaded)))
            }
            Op::Store { ptr, value, access, .. } => {
                let ty = function.type_of(value);
                self.store(ty, &operands[1], target(ptr, ty, access.align)?, context)?;
                Ok(Values::new())
            }
            Op::AtomicRmw { op, ptr, access, .. } => {
                let address = target(ptr, inst.ty, access.align)?;
                let old = self.load(inst.ty, address, context)?;
                let lanes = old.iter().zip(&operands[1]);
                let new: Values = lanes.map(|(&old, &x)| updated(op, inst.ty, old, x)).collect();
                self.store(inst.ty, &new, address, context).map(|()| old)
            }
            Op::CmpXchg { operands: list, access } => {
                let pointer = function.list(list)[0];
                let ty = function.type_of(function.list(list)[1]);
                let address = target(pointer, ty, access.align)?;
                let old = self.load(ty, address, context)?[0];
                let is_equal = old.non_poison("what `cmpxchg` finds")?
                    == operands[1][0].non_poison("what `cmpxchg` expects")?;
                if is_equal {
                    self.store(ty, &operands[2], address, context)?;
                }
                Ok(smallvec![old, number(1, is_equal.into(), false)])
            }
            Op::VaArg(list) => {
                let list = target(list, Type::PTR, Align::ONE)?;
                let next = types
                    .align_of(inst.ty)
                    .round_up(context.memory.read(list, 8)?.0 as u64 & u64::MAX >> 1);
                context.memory.write(list, 8, (next + types.size_of(inst.ty)).into(), false)?;
                self.load(inst.ty, next, context)
            }
            Op::Intrinsic { intrinsic, args, facts } => {
                let aligns = function.facts(facts).aligns;
                self.intrinsic(intrinsic, function.list(args), operands, aligns, context)?;
                Ok(Values::new())
            }
            Op::Fence(..) => Ok(Values::new()),
            op => unreachable!("{op:?} is computed or is a terminator"),
        }
    }

    fn intrinsic(
        &self,
        intrinsic: Intrinsic,
        args: &[Value],
        operands: &[Values],
        aligns: [Align; 2],
        context: &mut Context,
    ) -> Result<()> {
        let size = match intrinsic {
            Intrinsic::Trap => return Err(fault!("the kernel traps")),
            _ if intrinsic.is_lifetime_marker() => {
                let slot = self.address(args[0], operands[0][0], 0, Align::ONE, context)?;
                return context.memory.set_alive(slot, intrinsic == Intrinsic::LifetimeStart);
            }
            Intrinsic::VaEnd => 0,
            Intrinsic::VaStart | Intrinsic::VaCopy => 8,
            _ => operands[2][0].non_poison("a length")?.try_into().unwrap_or(u64::MAX),
        };
        if size == 0 {
            return Ok(());
        }
        let address =
            |at: usize| self.address(args[at], operands[at][0], size, aligns[at], context);
        let to = address(0)?;
        match intrinsic {
            Intrinsic::VaStart => context.memory.write(to, 8, self.frame.variadic.into(), false),
            Intrinsic::Memset => {
                let byte = operands[1][0];
                for at in (to..).take(size as usize) {
                    context.memory.write(at, 1, byte.bits.unsigned(), byte.is_poison())?;
                }
                Ok(())
            }
            _ => {
                let from = address(1)?;
                if intrinsic == Intrinsic::Memcpy && (1..size).contains(&from.abs_diff(to)) {
                    return Err(fault!(
                        "undefined behaviour: `memcpy` is given memory that overlaps"
                    ));
                }
                context.memory.copy(to, from, size)
            }
        }
    }

    pub(super) fn pointer(&self, ty: Type, start: u64) -> Number {
        let space = ty.space().unwrap_or(AddrSpace::GENERIC);
        pointer_to(start, space, self.function().types.layout().pointer_bits(space))
    }

    /// The generic address of an access through `pointer`, which is the value of `source`.
    pub(super) fn address(
        &self,
        source: Value,
        pointer: Number,
        size: u64,
        align: Align,
        context: &Context,
    ) -> Result<u64> {
        let bits = pointer.non_poison("the address")? as u64;
        let address = match self.function().type_of(source).space() {
            Some(AddrSpace::GENERIC) | None => bits,
            // A `byval` parameter is a copy on the stack here, whichever space it is read in.
            Some(AddrSpace::PARAM) => bits.wrapping_add(Space::Param.window()),
            Some(space) => Space::of_ir(space)
                .ok_or_else(|| unsupported!("memory in address space {}", space.0))?
                .generic(bits)?,
        };
        let extent = pointer.object.and_then(|start| context.memory.extent(start.into()));
        if let Some(own) = extent
            && (address < own.start || address > own.end)
            && context.memory.extent(address).is_some()
        {
            let offset = address.wrapping_sub(own.start) as i64;
            let length = own.end - own.start;
            return Err(fault!(
                "out of bounds: {size} bytes at offset {offset} of an object of {length}"
            ));
        }
        match address % align.bytes() {
            0 => Ok(address),
            excess => Err(fault!(
                "misaligned: {size} bytes at {excess} past a multiple of {}",
                align.bytes()
            )),
        }
    }

    pub(super) fn load(&self, ty: Type, address: u64, context: &Context) -> Result<Values> {
        self.program.numbers(context).evaluate(self.function(), |semantics| {
            semantics.check_supported(ty)?;
            let mut outcome = Ok(());
            let value = semantics.load(ty, |offset, size| {
                let read = context.memory.read(address.wrapping_add(offset), size.into());
                let (bits, is_poison) = read.unwrap_or_else(|error| {
                    outcome = Err(error);
                    (0, false)
                });
                number(8 * size, bits, is_poison)
            });
            outcome.map(|()| value)
        })
    }

    pub(super) fn store(
        &self,
        ty: Type,
        value: &[Number],
        address: u64,
        context: &mut Context,
    ) -> Result<()> {
        let mut pieces = smallvec::SmallVec::<[_; 4]>::new();
        self.program.numbers(context).evaluate(self.function(), |semantics| {
            semantics.store(ty, value, |offset, piece| pieces.push((offset, piece)));
            Ok(())
        })?;
        pieces.into_iter().try_for_each(|(offset, piece)| {
            let size = (piece.bits.width() / 8).into();
            let bits = piece.bits.unsigned();
            context.memory.write(address.wrapping_add(offset), size, bits, piece.is_poison())
        })
    }
}

/// Faults unless `size` bytes can be read at `value`, where that is a pointer.
pub(super) fn check_dereferenceable(
    ty: Type,
    value: &[Number],
    size: u64,
    context: &Context,
) -> Result<()> {
    let (Some(space), [pointer], 1..) = (ty.space(), value, size) else { return Ok(()) };
    let bits = pointer.non_poison("a `dereferenceable` pointer")? as u64;
    let address = bits.wrapping_add(window(space));
    if context.memory.extent(address).is_none_or(|extent| extent.end - address < size) {
        return Err(fault!("undefined behaviour: a pointer is not `dereferenceable({size})`"));
    }
    Ok(())
}

/// What an atomic operation leaves in memory.
fn updated(op: RmwOp, ty: Type, old: Number, x: Number) -> Number {
    let a = old.bits.unsigned();
    let b = x.bits.unsigned();
    let integer = |op: BinOp| op.fold(old.bits, x.bits).map_or(0, Int::unsigned);
    let float = |operation| match ty.scalar() {
        Type::Float(format) => Arithmetic::new(format).apply(operation, &[a, b]),
        _ => unreachable!("the verifier gives float operations floats"),
    };
    let bits = match op {
        RmwOp::Xchg => return x,
        RmwOp::Add => integer(BinOp::Add),
        RmwOp::Sub => integer(BinOp::Sub),
        RmwOp::And => a & b,
        RmwOp::Nand => !(a & b),
        RmwOp::Or => a | b,
        RmwOp::Xor => a ^ b,
        RmwOp::Max => integer(BinOp::SMax),
        RmwOp::Min => integer(BinOp::SMin),
        RmwOp::UMax => a.max(b),
        RmwOp::UMin => a.min(b),
        RmwOp::UIncWrap if a >= b => 0,
        RmwOp::UIncWrap => a + 1,
        RmwOp::UDecWrap if a == 0 || a > b => b,
        RmwOp::UDecWrap => a - 1,
        RmwOp::USubCond => a.checked_sub(b).unwrap_or(a),
        RmwOp::USubSat => a.saturating_sub(b),
        RmwOp::FAdd => float(Operation::Add),
        RmwOp::FSub => float(Operation::Sub),
        RmwOp::FMax => float(Operation::Max),
        RmwOp::FMin => float(Operation::Min),
        RmwOp::FMaximum => float(Operation::Maximum),
        RmwOp::FMinimum => float(Operation::Minimum),
    };
    number(old.bits.width(), bits, old.is_poison() || x.is_poison())
}
