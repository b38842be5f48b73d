//! The spelling of names, strings, types and flags.

use std::fmt::{self, Display, Formatter};

use crate::name::is_name_byte;
use crate::{AddrSpace, Flags, Float, Name, Op, Shape, Type, Types};

pub(super) struct Quoted<'a>(pub(super) &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => write!(f, "{}", char::from(byte))?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_str("\"")
    }
}

/// A name without its sigil, quoted if it needs to be.
pub(super) fn bare(name: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| is_name_byte(byte));
        if is_plain { name.escape_ascii().fmt(f) } else { Quoted(name).fmt(f) }
    })
}

#[derive(Clone, Copy)]
pub(super) struct Identifier<'a>(pub(super) char, pub(super) &'a Name);

impl Display for Identifier<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, bare(self.1.as_bytes()))
    }
}

/// Items with commas between them.
pub(super) fn separated<T>(
    items: impl IntoIterator<Item = T> + Clone,
    show: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> impl Display {
    fmt::from_fn(move |f| {
        items.clone().into_iter().enumerate().try_for_each(|(index, item)| {
            f.write_str(if index > 0 { ", " } else { "" })?;
            show(f, item)
        })
    })
}

/// The brackets around the members of a constant or a struct type.
pub(super) fn brackets(types: &Types, ty: Type) -> (&'static str, &'static str) {
    match ty {
        Type::Aggregate(id) => match types[id].shape {
            Shape::Array { .. } => ("[", "]"),
            Shape::Struct { packed: false, .. } => ("{ ", " }"),
            Shape::Struct { packed: true, .. } => ("<{ ", " }>"),
        },
        _ => ("<", ">"),
    }
}

impl Types {
    pub fn display(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |f| self.write(f, ty))
    }

    fn write(&self, f: &mut Formatter<'_>, ty: Type) -> fmt::Result {
        match ty {
            Type::Void => f.write_str("void"),
            Type::Metadata => f.write_str("metadata"),
            Type::Opaque => f.write_str("opaque"),
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Float(Float::Half) => f.write_str("half"),
            Type::Float(Float::BFloat) => f.write_str("bfloat"),
            Type::Float(Float::Single) => f.write_str("float"),
            Type::Float(Float::Double) => f.write_str("double"),
            Type::Float(Float::Quad) => f.write_str("fp128"),
            Type::Ptr(AddrSpace::GENERIC) => f.write_str("ptr"),
            Type::Ptr(space) => write!(f, "ptr addrspace({})", space.0),
            Type::Vector(lane, count) => write!(f, "<{count} x {}>", self.display(lane.into())),
            Type::Aggregate(id) => match &self[id].shape {
                Shape::Array { element, len } => write!(f, "[{len} x {}]", self.display(*element)),
                Shape::Struct { fields, .. } => {
                    let (open, close) = brackets(self, ty);
                    write!(
                        f,
                        "{open}{}{close}",
                        separated(fields, |f, field| self.write(f, field.ty))
                    )
                }
            },
        }
    }
}

/// How an overloaded type shows in an intrinsic's name.
pub(super) fn type_suffix(ty: Type) -> String {
    let lane = match ty.scalar() {
        Type::Ptr(space) => format!("p{}", space.0),
        Type::Float(Float::BFloat) => "bf16".to_owned(),
        Type::Float(float) => format!("f{}", float.bits()),
        other => format!("i{}", other.int_bits().unwrap_or(0)),
    };
    ty.lane_count().map_or_else(|| format!(".{lane}"), |count| format!(".v{count}{lane}"))
}

/// Each flag with a space before it.
pub(super) fn flags(op: Op, mut flags: Flags) -> impl Display {
    let signed = if matches!(op, Op::Gep { .. }) { "nusw" } else { "nsw" };
    let spellings = [
        (Flags::INBOUNDS | Flags::NSW, "inbounds"),
        (Flags::NUW, "nuw"),
        (Flags::NSW, signed),
        (Flags::EXACT, "exact"),
        (Flags::DISJOINT, "disjoint"),
        (Flags::NNEG, "nneg"),
        (Flags::SAMESIGN, "samesign"),
        (Flags::FAST_MATH, "fast"),
        (Flags::REASSOC, "reassoc"),
        (Flags::NNAN, "nnan"),
        (Flags::NINF, "ninf"),
        (Flags::NSZ, "nsz"),
        (Flags::ARCP, "arcp"),
        (Flags::CONTRACT, "contract"),
        (Flags::AFN, "afn"),
        (Flags::ELEMENTWISE, "elementwise"),
    ];
    let mut text = String::new();
    for (flag, spelling) in spellings {
        if flags.contains(flag) {
            flags -= flag;
            text = text + " " + spelling;
        }
    }
    text
}
