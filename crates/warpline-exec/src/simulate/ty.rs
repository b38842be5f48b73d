//! The types of PTX's operands.

use warpline_ir::Float;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ty {
    pub(crate) kind: Kind,
    /// Of all lanes together.
    pub(crate) bits: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Also untyped bits, and predicates.
    Unsigned,
    Signed,
    Float(Float),
}

impl Ty {
    pub(crate) const PRED: Ty = Ty::unsigned(1);
    pub(crate) const U32: Ty = Ty::unsigned(32);
    pub(crate) const U64: Ty = Ty::unsigned(64);

    pub(crate) const fn unsigned(bits: u16) -> Ty {
        Ty { kind: Kind::Unsigned, bits }
    }

    pub(crate) fn named(name: &str) -> Option<Ty> {
        let float = |format, bits| Some(Ty { kind: Kind::Float(format), bits });
        match name {
            "pred" => Some(Ty::PRED),
            "f16" => float(Float::Half, 16),
            "f16x2" => float(Float::Half, 32),
            "bf16" => float(Float::BFloat, 16),
            "bf16x2" => float(Float::BFloat, 32),
            "f32" => float(Float::Single, 32),
            "f32x2" => float(Float::Single, 64),
            "f64" => float(Float::Double, 64),
            "b128" => Some(Ty::unsigned(128)),
            _ => match name.split_at_checked(1)? {
                (letter @ ("b" | "u" | "s"), bits @ ("8" | "16" | "32" | "64")) => {
                    let kind = if letter == "s" { Kind::Signed } else { Kind::Unsigned };
                    Some(Ty { kind, bits: bits.parse().ok()? })
                }
                _ => None,
            },
        }
    }

    pub(crate) fn size(self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    pub(crate) fn is_float(self) -> bool {
        self.format().is_some()
    }

    pub(crate) fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub(crate) fn format(self) -> Option<Float> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    /// The type of one of a pair, or else this type.
    pub(crate) fn lane(self) -> Ty {
        self.with_bits(self.format().map_or(self.bits, Float::bits))
    }

    pub(crate) fn with_bits(self, bits: u16) -> Ty {
        Ty { bits, ..self }
    }

    /// The low bits of `value`, extended as this type is.
    #[inline]
    pub(crate) fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        let raised = value << unused;
        if self.is_signed() { raised >> unused } else { (raised as u128 >> unused) as i128 }
    }

    /// The field of this type that is `index` places from the low end of `packed`.
    pub(crate) fn field(self, packed: i128, index: usize) -> i128 {
        self.wrap(packed >> (index * usize::from(self.bits)))
    }

    /// Values of this type side by side, the first at the low end.
    pub(crate) fn pack(self, fields: impl IntoIterator<Item = i128>) -> i128 {
        let shifts = (0..128).step_by(self.bits.into());
        fields
            .into_iter()
            .zip(shifts)
            .fold(0, |all, (x, at)| all | Ty::unsigned(self.bits).wrap(x) << at)
    }

    pub(crate) fn saturate(self, value: i128) -> i128 {
        let limit = 1 << (self.bits - u16::from(self.is_signed()));
        value.clamp(if self.is_signed() { -limit } else { 0 }, limit - 1)
    }
}
