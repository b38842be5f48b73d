//! The values of numeric literals.

use half::{bf16, f16};

use crate::{ConstKind, Float, Int};

#[inline]
pub(super) fn decimal(digits: &[u8]) -> Option<u128> {
    let digit = |byte: u8| Some(byte.wrapping_sub(b'0')).filter(|&digit| digit <= 9);
    match digits.len() {
        0 => None,
        1..=19 => digits
            .iter()
            .try_fold(0, |n, &byte| Some(n * 10 + u64::from(digit(byte)?)))
            .map(u128::from),
        _ => digits
            .iter()
            .try_fold(0u128, |n, &byte| n.checked_mul(10)?.checked_add(digit(byte)?.into())),
    }
}

/// An integer literal, wrapped to `width` bits as LLVM wraps it.
#[inline]
pub(super) fn integer(text: &[u8], width: u16) -> Option<ConstKind> {
    let (negative, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
    match decimal(digits) {
        Some(bits) if width <= Int::MAX_WIDTH => {
            let bits = if negative { bits.wrapping_neg() } else { bits };
            Some(ConstKind::Bits(Int::new(width, bits).unsigned()))
        }
        _ => any_integer(text, width),
    }
}

fn any_integer(text: &[u8], width: u16) -> Option<ConstKind> {
    let (radix, digits) = match text {
        [b'u' | b's', b'0', b'x', digits @ ..] => (16, digits),
        [b'-', digits @ ..] | digits => (10, digits),
    };
    digits.first()?;
    let mut words = vec![0u64; width.div_ceil(64).max(2).into()];
    for &digit in digits {
        let mut carry = char::from(digit).to_digit(radix)?.into();
        for word in &mut words {
            (*word, carry) = word.carrying_mul(radix.into(), carry);
        }
    }
    match text[0] {
        b'-' => {
            let mut borrow = false;
            words.iter_mut().for_each(|word| (*word, borrow) = 0u64.borrowing_sub(*word, borrow));
        }
        // The highest bit that is set is the sign.
        b's' => {
            if let Some(top) = words.iter().rposition(|&word| word != 0) {
                words[top] |= u64::MAX << words[top].ilog2();
                words[top + 1..].fill(u64::MAX);
            }
        }
        _ => {}
    }
    if width <= Int::MAX_WIDTH {
        let bits = u128::from(words[1]) << 64 | u128::from(words[0]);
        return Some(ConstKind::Bits(Int::new(width, bits).unsigned()));
    }
    *words.last_mut()? &= u64::MAX >> (width.next_multiple_of(64) - width);
    Some(ConstKind::Wide(words.into()))
}

/// The bits of a floating-point literal.
pub(super) fn float(text: &[u8], float: Float) -> Option<u128> {
    let text = str::from_utf8(text).ok()?;
    let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let own_bits = match float {
        Float::Half => text.strip_prefix("0xH"),
        Float::BFloat => text.strip_prefix("0xR"),
        _ => None,
    };
    if let Some(digits) = own_bits.or(text.strip_prefix("f0x")) {
        return hex(digits).filter(|&bits| Int::new(float.bits(), bits).unsigned() == bits);
    }
    if let (Float::Quad, Some(digits)) = (float, text.strip_prefix("0xL")) {
        // The low word is written first.
        return hex(digits).map(|bits| bits.rotate_left(64));
    }
    if let Some(digits) = text.strip_prefix("0x") {
        let double = f64::from_bits(hex(digits)?.try_into().ok()?);
        return from_double(double, float).filter(|&bits| is_exact(bits, float, double));
    }
    let number = text.replace("qnan", "nan");
    match float {
        Float::Single => number.parse::<f32>().ok().map(|single| single.to_bits().into()),
        _ => from_double(number.parse().ok()?, float),
    }
}

fn from_double(double: f64, float: Float) -> Option<u128> {
    let bits = double.to_bits();
    let fraction_bits = match float {
        Float::Double => return Some(bits.into()),
        Float::Quad => return (double == 0.0).then(|| u128::from(bits) << 64),
        Float::Half if !double.is_nan() => return Some(f16::from_f64(double).to_bits().into()),
        Float::BFloat if !double.is_nan() => return Some(bf16::from_f64(double).to_bits().into()),
        Float::Single if !double.is_nan() => return Some((double as f32).to_bits().into()),
        Float::Half => 10,
        Float::BFloat => 7,
        Float::Single => 23,
    };
    // A conversion could change a NaN's payload.
    let sign = 1 << (float.bits() - 1);
    let payload = bits << 12 >> (64 - fraction_bits);
    let exponent = (sign - 1) >> fraction_bits << fraction_bits;
    Some((((bits >> 63) * sign) | exponent | payload).into())
}

fn is_exact(bits: u128, float: Float, double: f64) -> bool {
    double.is_nan()
        || match float {
            Float::Half => f16::from_bits(bits as u16).to_f64() == double,
            Float::BFloat => bf16::from_bits(bits as u16).to_f64() == double,
            Float::Single => f64::from(f32::from_bits(bits as u32)) == double,
            Float::Double | Float::Quad => true,
        }
}
