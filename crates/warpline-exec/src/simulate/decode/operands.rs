//! Where an instruction's inputs come from, and where its outputs go.

use warpline_ir::{Axis, Float, Geometry};

use super::{Decoder, Ty};
use crate::device::{Context, Result, Space, WARP_SIZE, fault, unsupported};
use crate::float::Arithmetic;
use crate::simulate::syntax::{Binding, Operand};

pub(crate) struct Input {
    pub(crate) source: Source,
    pub(crate) offset: i64,
    pub(crate) ty: Ty,
}

type Special = Box<dyn Fn(&Context) -> u64>;

pub(crate) enum Source {
    Register(usize),
    Negated(usize),
    Carry,
    Constant(i128),
    Special(Special),
    /// The address of one of the routine's variables, within its space.
    LocalVariable(usize),
}

pub(crate) enum Output {
    /// The register, its type, and the type of what is written.
    Register(usize, Ty, Ty),
    Carry,
    Discard,
}

/// The bits of a constant where `ty` is expected.
pub(crate) fn literal(operand: &Operand, ty: Ty) -> Result<i128> {
    let format = ty.format().filter(|format| format.bits() > 16);
    let rounded = |format, value| Arithmetic::new(format).encode(value) as i128;
    Ok(match (operand, format) {
        (&Operand::Integer(value), _) if ty == Ty::PRED => (value != 0).into(),
        (&Operand::Integer(value), None) => value.into(),
        (&Operand::Integer(value), Some(format)) => rounded(format, value as f64),
        (&Operand::Single(bits), Some(Float::Double)) => {
            rounded(Float::Double, f32::from_bits(bits).into())
        }
        (&Operand::Single(bits), _) if ty.bits == 32 => bits.into(),
        (&Operand::Double(value), _) if ty.bits == 64 => value.to_bits().into(),
        (&Operand::Double(value), Some(format)) => rounded(format, value),
        (Operand::List(only), _) if only.len() == 1 => literal(&only[0], ty)?,
        _ => return Err(fault!("this operand does not suit the instruction")),
    })
}

impl<'a> Decoder<'a> {
    pub(super) fn binding(&self, name: &str) -> Option<Binding<'a>> {
        self.function.look_up(self.statement.scope, name)
    }

    /// Takes the next operand as an input.
    pub(super) fn read(&mut self, ty: Ty) -> Result<()> {
        self.read_each(ty, 1)
    }

    /// Takes the next operand as a vector of inputs.
    pub(super) fn read_each(&mut self, ty: Ty, count: usize) -> Result<()> {
        for operand in self.vector(count)? {
            self.inputs.push(self.source(operand, ty)?);
        }
        Ok(())
    }

    pub(super) fn write(&mut self, ty: Ty) -> Result<()> {
        self.write_each(ty, 1)
    }

    pub(super) fn write_each(&mut self, ty: Ty, count: usize) -> Result<()> {
        for operand in self.vector(count)? {
            self.outputs.push(self.destination(operand, ty)?);
        }
        Ok(())
    }

    /// Takes `d` or `d|p` as two outputs.
    pub(super) fn write_with_predicate(&mut self, ty: Ty) -> Result<()> {
        let (first, second) = match self.operand()? {
            Operand::List(pair) if pair.len() == 2 => (&pair[0], &pair[1]),
            only => (only, &Operand::Name("_", 0)),
        };
        self.outputs.extend([self.destination(first, ty)?, self.destination(second, Ty::PRED)?]);
        Ok(())
    }

    /// Takes `[base + offset]` as an input, and gives the space of the base if that is a variable.
    pub(super) fn read_address(&mut self) -> Result<Option<Space>> {
        let Operand::Address(parts) = self.operand()? else {
            return Err(fault!("an address in brackets is expected"));
        };
        let [address] = &parts[..] else { return Err(self.unknown()) };
        let ty = match address {
            Operand::Name(name, _) if let Some(Binding::Register(_, ty)) = self.binding(name) => ty,
            _ => Ty::U64,
        };
        self.inputs.push(self.source(address, Ty::unsigned(ty.bits))?);
        Ok(self.space_of(address))
    }

    /// A function's own parameters, and those of its calls, are in local memory.
    pub(super) fn space_of(&self, operand: &Operand) -> Option<Space> {
        let Operand::Name(name, _) = operand else { return None };
        match self.binding(name) {
            Some(Binding::Variable(index)) => Some(match self.function.variables[index].space {
                Space::Param if self.function.is_kernel && index < self.function.params => {
                    Space::Param
                }
                Space::Param => Space::Local,
                space => space,
            }),
            Some(_) => None,
            None => self.symbols.get(*name).map(|&address| Space::containing(address)),
        }
    }

    pub(super) fn read_carry(&mut self) {
        self.inputs.push(Input { source: Source::Carry, offset: 0, ty: Ty::PRED });
    }

    /// How many elements the operand at `position` among those left has.
    pub(super) fn length_of(&self, position: usize) -> usize {
        if let Some(Operand::List(list)) = self.operands.get(position) { list.len() } else { 1 }
    }

    fn vector(&mut self, count: usize) -> Result<&'a [Operand<'a>]> {
        let elements = match self.operand()? {
            Operand::List(elements) => elements,
            only => std::slice::from_ref(only),
        };
        match elements.len() {
            given if given == count => Ok(elements),
            given => Err(fault!("an operand has {given} elements where {count} are needed")),
        }
    }

    pub(super) fn source(&self, operand: &Operand, ty: Ty) -> Result<Input> {
        let (source, offset) = match *operand {
            Operand::Name(name, offset) => (self.named(name, ty)?, offset),
            Operand::Not(ref inner) => match self.source(inner, Ty::PRED)?.source {
                Source::Register(register) => (Source::Negated(register), 0),
                _ => return Err(unsupported!("`!` before anything but a register")),
            },
            _ => (Source::Constant(literal(operand, ty)?), 0),
        };
        Ok(Input { source, offset, ty })
    }

    fn named(&self, name: &str, ty: Ty) -> Result<Source> {
        Ok(match (self.binding(name), self.symbols.get(name)) {
            (Some(Binding::Register(register, declared)), _) => {
                check_width(name, declared, ty)?;
                Source::Register(register)
            }
            (Some(Binding::Variable(local)), _) => Source::LocalVariable(local),
            (None, Some(&address)) => {
                Source::Constant((address - Space::containing(address).window()).into())
            }
            _ => Source::Special(special(name).ok_or_else(|| {
                unsupported!("`{name}`, which is neither defined here nor a known special register")
            })?),
        })
    }

    fn destination(&self, operand: &Operand, ty: Ty) -> Result<Output> {
        match *operand {
            Operand::Name("_", 0) => Ok(Output::Discard),
            Operand::Name(name, 0)
                if let Some(Binding::Register(register, declared)) = self.binding(name) =>
            {
                check_width(name, declared, ty).map(|()| Output::Register(register, declared, ty))
            }
            _ => Err(fault!("the result must go to a register that is declared")),
        }
    }
}

fn check_width(name: &str, declared: Ty, used: Ty) -> Result<()> {
    if declared.bits >= used.bits && (declared == Ty::PRED) == (used == Ty::PRED) {
        Ok(())
    } else {
        Err(fault!("`{name}` has {} bits, but is used for {}", declared.bits, used.bits))
    }
}

fn special(name: &str) -> Option<Special> {
    if let Some((register, axis)) = name.strip_prefix('%').and_then(|name| name.split_once('.')) {
        let register = Geometry::from_keyword(register.as_bytes())?;
        let axis = Axis::from_keyword(axis.as_bytes())?;
        return Some(Box::new(move |context| context.position.get(register, axis).into()));
    }
    fn own_bit(context: &Context) -> u64 {
        1 << context.position.lane()
    }
    let read: fn(&Context) -> u64 = match name {
        "WARP_SZ" => |_| WARP_SIZE as u64,
        "%laneid" => |context| context.position.lane() as u64,
        "%warpid" => |context| (context.position.rank() / WARP_SIZE) as u64,
        "%nwarpid" => |_| 64,
        "%smid" | "%gridid" => |_| 0,
        "%nsmid" => |_| 1,
        "%lanemask_eq" => own_bit,
        "%lanemask_lt" => |context| own_bit(context) - 1,
        "%lanemask_le" => |context| 2 * own_bit(context) - 1,
        "%lanemask_ge" => |context| !(own_bit(context) - 1),
        "%lanemask_gt" => |context| !(2 * own_bit(context) - 1),
        "%clock" | "%clock64" | "%globaltimer" => |context| context.clock,
        "%dynamic_smem_size" => |context| context.dynamic_shared_size.into(),
        _ => return None,
    };
    Some(Box::new(read))
}
