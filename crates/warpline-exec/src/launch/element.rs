//! The types of a launch's scalars and buffers, and how JSON spells their values.

use serde::Deserialize;
use serde_json::Value;
use warpline_ir::{Float, Int};

use crate::float::Arithmetic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn size(self) -> usize {
        match self {
            Element::I8 => 1,
            Element::I16 | Element::F16 | Element::Bf16 => 2,
            Element::I32 | Element::F32 => 4,
            Element::I64 | Element::F64 => 8,
        }
    }

    pub(super) fn width(self) -> u16 {
        8 * self.size() as u16
    }

    pub(super) fn arithmetic(self) -> Option<Arithmetic> {
        Some(Arithmetic::new(match self {
            Element::F16 => Float::Half,
            Element::Bf16 => Float::BFloat,
            Element::F32 => Float::Single,
            Element::F64 => Float::Double,
            _ => return None,
        }))
    }

    pub(super) fn float(self, bits: u64) -> Option<f64> {
        Some(self.arithmetic()?.decode(bits.into()))
    }

    /// An integer wraps around, and a float is rounded.
    pub(super) fn of_integer(self, value: i128) -> u64 {
        match self.arithmetic() {
            Some(arithmetic) => arithmetic.encode(value as f64) as u64,
            None => Int::from_signed(self.width(), value).unsigned() as u64,
        }
    }

    pub(super) fn parse(self, value: &Value) -> Result<u64, String> {
        let bits = match self.arithmetic() {
            Some(arithmetic) => float_of(value).map(|x| arithmetic.encode(x) as u64),
            None => {
                let range = -(1 << (self.width() - 1))..1 << self.width();
                integer_of(value).filter(|n| range.contains(n)).map(|n| self.of_integer(n))
            }
        };
        bits.ok_or_else(|| format!("{value} is not an `{}`", self.name()))
    }

    pub(super) fn to_json(self, bits: Option<u64>) -> Value {
        let text = self.show(bits);
        bits.map_or(Value::Null, |_| text.parse().map_or(Value::String(text), Value::Number))
    }

    /// Text that reads back as the same value.
    pub fn show(self, bits: Option<u64>) -> String {
        let Some(bits) = bits else { return "poison".into() };
        match self.float(bits) {
            None => Int::new(self.width(), bits.into()).signed().to_string(),
            Some(x) => {
                let short = format!("{:?}", x as f32);
                let rereads = |read: f64| Element::F32.of_float(read) == Element::F32.of_float(x);
                let is_enough = self != Element::F64 && short.parse().is_ok_and(rereads);
                if is_enough { short } else { format!("{x:?}") }
            }
        }
    }

    fn of_float(self, value: f64) -> Option<u128> {
        Some(self.arithmetic()?.encode(value))
    }
}

/// JSON has no numbers for `"NaN"`, `"inf"` and `"-inf"`.
pub(super) fn float_of(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

pub(super) fn integer_of(value: &Value) -> Option<i128> {
    let number = value.as_number()?;
    let whole = || number.as_f64().filter(|x| x.fract() == 0.0).map(|x| x as i128);
    number.as_i128().or_else(whole)
}
