//! What instructions work on.

use std::fmt;

use warpline_ir::SymbolId;

use super::{MachineFunction, OperandKind};

/// A virtual register: its number, and in the low two bits its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(u32);

impl Reg {
    /// The prefix of the name and the type of each class.
    pub(super) const CLASSES: [(&str, &str); 4] =
        [("%p", "pred"), ("%rs", "b16"), ("%r", "b32"), ("%rd", "b64")];

    pub(super) fn new(number: u32, bits: u16) -> Reg {
        let class = match bits {
            1 => 0,
            2..=16 => 1,
            17..=32 => 2,
            _ => 3,
        };
        Reg(number << 2 | class)
    }

    /// Another register of the same class.
    pub(super) fn with_index(self, index: usize) -> Reg {
        Reg((index as u32) << 2 | self.0 & 3)
    }

    pub(super) fn index(self) -> usize {
        (self.0 >> 2) as usize
    }

    pub(super) fn class(self) -> usize {
        (self.0 & 3) as usize
    }
}

/// An integer, a float or a pointer. Where its register is wider, the other bits are arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub(crate) bits: u16,
    pub(crate) storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Reg(Reg),
    /// Sign-extended.
    Immediate(i64),
    /// Wider than any register: the index of its first limb in the builder.
    Limbs(u32),
}

impl Scalar {
    /// The low `bits` bits of `value`, or all of it sign-extended.
    pub(crate) fn immediate(bits: u16, value: i64) -> Scalar {
        let unused = 64 - bits.min(64);
        Scalar { bits, storage: Storage::Immediate(value << unused >> unused) }
    }

    /// A constant of the same width.
    pub(crate) fn constant_like(self, value: i64) -> Scalar {
        Scalar::immediate(self.bits, value)
    }

    pub(crate) fn constant(self) -> Option<i64> {
        match self.storage {
            Storage::Immediate(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn is_wide(self) -> bool {
        self.bits > 64
    }

    /// The width of its register.
    pub(crate) fn width(self) -> u16 {
        if self.bits == 1 { 1 } else { self.bits.next_power_of_two().max(16) }
    }

    /// The same register, of which `bits` bits count.
    pub(crate) fn viewed_as(self, bits: u16) -> Scalar {
        self.constant().map_or(Scalar { bits, ..self }, |value| Scalar::immediate(bits, value))
    }

    pub(crate) fn reg(self) -> Reg {
        match self.storage {
            Storage::Reg(reg) => reg,
            _ => unreachable!("{self:?} is not in a register"),
        }
    }
}

/// The `[base+offset]` of a memory instruction.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) base: Base,
    pub(crate) offset: i32,
}

#[derive(Clone, Copy)]
pub(crate) enum Base {
    Pointer(Scalar),
    Global(SymbolId),
    /// A parameter of this function.
    Param(u32),
    /// A variable in this function's local memory.
    Frame(u32),
    /// An argument of the call being made.
    Argument(u32),
    Named(&'static str),
}

impl From<Base> for Address {
    fn from(base: Base) -> Address {
        Address { base, offset: 0 }
    }
}

/// An opcode or an operand, as it is written into an instruction.
pub(crate) trait Arg {
    fn write(&self, machine: &mut MachineFunction);
}

/// A register that is written.
#[derive(Clone, Copy)]
pub(crate) struct Def(pub(crate) Scalar);

/// An operand of a float instruction, where a constant is spelt differently.
#[derive(Clone, Copy)]
pub(crate) struct FloatArg(pub(crate) Scalar);

/// `{a, b}`, or a single operand bare.
pub(crate) struct Braces<'a, T>(pub(crate) &'a [T]);

/// The concatenation of some strings.
pub(crate) struct Joined<'a>(pub(crate) &'a [&'a str]);

impl Arg for Joined<'_> {
    fn write(&self, machine: &mut MachineFunction) {
        for piece in self.0.iter().filter(|piece| !piece.is_empty()) {
            machine.push(piece);
        }
    }
}

impl Arg for Scalar {
    fn write(&self, machine: &mut MachineFunction) {
        match self.constant() {
            Some(value) => machine.push(itoa::Buffer::new().format(value)),
            None => machine.push_operand(OperandKind::Use(self.reg())),
        }
    }
}

impl Arg for Def {
    fn write(&self, machine: &mut MachineFunction) {
        machine.push_operand(OperandKind::Def(self.0.reg()));
    }
}

impl Arg for FloatArg {
    fn write(&self, machine: &mut MachineFunction) {
        match (self.0.constant(), self.0.bits) {
            (Some(bits), 32) => write!(machine, "0f{:08X}", bits as u32),
            (Some(bits), 64) => write!(machine, "0d{bits:016X}"),
            _ => self.0.write(machine),
        }
    }
}

impl<T: Arg> Arg for Braces<'_, T> {
    fn write(&self, machine: &mut MachineFunction) {
        if let [only] = self.0 {
            return only.write(machine);
        }
        for (index, arg) in self.0.iter().enumerate() {
            machine.push(if index == 0 { "{" } else { ", " });
            arg.write(machine);
        }
        machine.push("}");
    }
}

impl Arg for Base {
    fn write(&self, machine: &mut MachineFunction) {
        match *self {
            Base::Pointer(pointer) => pointer.write(machine),
            Base::Global(symbol) => machine.push_operand(OperandKind::Global(symbol)),
            Base::Param(index) => {
                machine.push_operand(OperandKind::OwnName);
                machine.push("_param_");
                index.write(machine);
            }
            Base::Frame(index) => write!(machine, "$frame{index}"),
            Base::Argument(index) => write!(machine, "$arg{index}"),
            Base::Named(name) => machine.push(name),
        }
    }
}

impl Arg for Address {
    fn write(&self, machine: &mut MachineFunction) {
        machine.push("[");
        self.base.write(machine);
        if self.offset != 0 {
            machine.push("+");
            machine.push(itoa::Buffer::new().format(self.offset));
        }
        machine.push("]");
    }
}

impl Arg for &str {
    fn write(&self, machine: &mut MachineFunction) {
        machine.push(self);
    }
}

impl Arg for fmt::Arguments<'_> {
    fn write(&self, machine: &mut MachineFunction) {
        machine.write_fmt(*self);
    }
}

impl Arg for u32 {
    fn write(&self, machine: &mut MachineFunction) {
        machine.push(itoa::Buffer::new().format(*self));
    }
}
