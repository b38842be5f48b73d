//! Prints the constants of functions and the initialisers of variables.

use std::fmt::{self, Display, Formatter};

use super::syntax::{Identifier, Quoted, brackets, separated};
use crate::{
    AddrSpace, ConstId, ConstKind, Float, Function, Initializer, Int, Module, Shape, Symbol, Type,
    Types,
};

pub(super) fn constant(f: &mut Formatter<'_>, function: &Function, id: ConstId) -> fmt::Result {
    let types = &function.types;
    let constant = &function.constants[id];
    match &constant.kind {
        ConstKind::Bits(bits) => scalar(f, types, constant.ty, *bits),
        ConstKind::Wide(words) => {
            f.write_str("u0x")?;
            words.iter().rev().try_for_each(|word| write!(f, "{word:016X}"))
        }
        ConstKind::Zero => f.write_str("zeroinitializer"),
        ConstKind::Undef => f.write_str("undef"),
        ConstKind::Poison => f.write_str("poison"),
        ConstKind::Metadata(text) => write!(f, "!{}", Quoted(text.as_bytes())),
        ConstKind::Address { symbol, offset } => {
            let space = constant.ty.space().unwrap_or(AddrSpace::GENERIC);
            address(f, types, &function.symbols[*symbol], space, *offset)
        }
        ConstKind::Elements(members) => {
            let (open, close) = brackets(types, constant.ty);
            let members =
                separated(members.iter().filter_map(|member| member.as_const()), |f, id| {
                    write!(f, "{} ", types.display(function.constants[id].ty))?;
                    self::constant(f, function, id)
                });
            write!(f, "{open}{members}{close}")
        }
    }
}

fn scalar(f: &mut Formatter<'_>, types: &Types, ty: Type, bits: u128) -> fmt::Result {
    match ty {
        Type::I1 => (bits != 0).fmt(f),
        Type::Int(width) => Int::new(width, bits).signed().fmt(f),
        Type::Float(Float::Half) => write!(f, "0xH{bits:04X}"),
        Type::Float(Float::BFloat) => write!(f, "0xR{bits:04X}"),
        Type::Float(Float::Quad) => write!(f, "0xL{:032X}", bits.rotate_left(64)),
        Type::Float(Float::Double) => double(f, f64::from_bits(bits as u64)),
        // A conversion could change a NaN's payload.
        Type::Float(Float::Single) if f32::from_bits(bits as u32).is_nan() => {
            write!(f, "0x{:016X}", bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
        }
        Type::Float(Float::Single) => double(f, f32::from_bits(bits as u32).into()),
        _ if bits == 0 => f.write_str("null"),
        _ => write!(f, "inttoptr (i64 {} to {})", bits as i64, types.display(ty)),
    }
}

/// In decimal where a short one is exact.
fn double(f: &mut Formatter<'_>, value: f64) -> fmt::Result {
    if (value * 64.0).fract() == 0.0 && value.abs() < 1e9 {
        write!(f, "{value:?}")
    } else {
        write!(f, "0x{:016X}", value.to_bits())
    }
}

fn address(
    f: &mut Formatter<'_>,
    types: &Types,
    symbol: &Symbol,
    space: AddrSpace,
    offset: i64,
) -> fmt::Result {
    let name = Identifier('@', &symbol.name);
    let pointer = types.display(Type::Ptr(space));
    let start = fmt::from_fn(|f| {
        if symbol.space == space {
            name.fmt(f)
        } else {
            write!(
                f,
                "addrspacecast ({} {name} to {pointer})",
                types.display(Type::Ptr(symbol.space))
            )
        }
    });
    if offset == 0 {
        start.fmt(f)
    } else {
        write!(f, "getelementptr (i8, {pointer} {start}, i64 {offset})")
    }
}

/// Reads a value of type `ty` back out of a variable's memory.
pub(super) fn initializer(module: &Module, initializer: &Initializer, ty: Type) -> impl Display {
    fmt::from_fn(move |f| {
        if initializer.is_undefined {
            f.write_str("undef")
        } else {
            Memory { module, initializer }.value(f, 0, ty)
        }
    })
}

struct Memory<'a> {
    module: &'a Module,
    initializer: &'a Initializer,
}

impl Memory<'_> {
    /// Positions are in bits, because the lanes of a vector are packed.
    fn value(&self, f: &mut Formatter<'_>, bit: u64, ty: Type) -> fmt::Result {
        let types = &self.module.types;
        let relocations = &self.initializer.relocations;
        let start = bit / 8;
        let end = bit / 8 + types.store_size(ty);
        let next = relocations.partition_point(|relocation| relocation.position < start);
        let relocation = relocations.get(next).filter(|relocation| relocation.position < end);
        let byte = |at: u64| self.initializer.bytes.get(at as usize).copied().unwrap_or(0);
        match (ty, relocation) {
            (Type::Aggregate(_), None) if start >= self.initializer.bytes.len() as u64 => {
                f.write_str("zeroinitializer")
            }
            (Type::Aggregate(id), None)
                if matches!(types[id].shape, Shape::Array { element: Type::I8, .. }) =>
            {
                write!(f, "c{}", Quoted(&(start..end).map(byte).collect::<Vec<_>>()))
            }
            (Type::Aggregate(_) | Type::Vector(..), _) => {
                let members = separated(0..types.member_count(ty), |f, index| {
                    let lane = (ty.scalar(), index * u64::from(types.bits_of(ty.scalar())));
                    let (member, offset) =
                        types.member(ty, index).map_or(lane, |field| (field.ty, 8 * field.offset));
                    write!(f, "{} ", types.display(member))?;
                    self.value(f, bit + offset, member)
                });
                let (open, close) = brackets(types, ty);
                write!(f, "{open}{members}{close}")
            }
            (_, Some(relocation)) => {
                let symbol = self.module.symbol(relocation.symbol.as_bytes()).ok_or(fmt::Error)?;
                let address = fmt::from_fn(|f| {
                    address(f, types, &symbol, relocation.space, relocation.offset)
                });
                let pointer = Type::Ptr(relocation.space);
                let integer = Type::Int(8 * relocation.size as u16);
                let [from, through, to] = [pointer, integer, ty].map(|ty| types.display(ty));
                let number = format_args!("ptrtoint ({from} {address} to {through})");
                match ty {
                    _ if ty == pointer && relocation.size == end - start => address.fmt(f),
                    Type::Int(_)
                        if ty == integer || integer == types.index_type(relocation.space) =>
                    {
                        write!(f, "ptrtoint ({from} {address} to {to})")
                    }
                    Type::Int(_) => write!(f, "zext ({through} {number} to {to})"),
                    Type::Ptr(_) => write!(f, "inttoptr ({through} {number} to {to})"),
                    _ => write!(f, "bitcast ({through} {number} to {to})"),
                }
            }
            (_, None) => {
                let width = u64::from(types.bits_of(ty));
                let field = |from: u64, len: u64| {
                    let positions = (bit + from..bit + width.min(from + len)).rev();
                    positions.fold(0u128, |bits, at| {
                        bits << 1 | u128::from(byte(at / 8) >> (at % 8) & 1)
                    })
                };
                if width <= Int::MAX_WIDTH.into() {
                    return scalar(f, types, ty, field(0, width));
                }
                f.write_str("u0x")?;
                (0..width.div_ceil(64))
                    .rev()
                    .try_for_each(|word| write!(f, "{:016X}", field(64 * word, 64)))
            }
        }
    }
}
