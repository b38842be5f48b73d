//! Records, and the ways in which their numbers stand for other things.

use super::{DecodeResult, ParseError, damaged};
use crate::{AddrSpace, Align, ConstKind, Int, Range, Span};

/// A record, which is read by taking operands off its front.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) code: u64,
    pub(super) rest: &'a [u64],
    pub(super) blob: &'a [u8],
    pub(super) at: Span,
}

/// Records that are kept to be read later, without their blobs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Records {
    heads: Vec<Head>,
    operands: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Head {
    code: u64,
    operands: std::ops::Range<usize>,
    at: Span,
}

impl<'a> Record<'a> {
    #[inline]
    pub(super) fn next(&mut self) -> DecodeResult<u64> {
        self.optional().ok_or_else(too_short)
    }

    /// An operand that older versions lack, or that is left out when it has its usual value.
    #[inline]
    pub(super) fn optional(&mut self) -> Option<u64> {
        self.rest.split_off_first().copied()
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> DecodeResult<[u64; N]> {
        let (&taken, rest) = self.rest.split_first_chunk().ok_or_else(too_short)?;
        self.rest = rest;
        Ok(taken)
    }

    /// The operand `index` places on, or 0 if the record ends before it.
    pub(super) fn peek(&self, index: usize) -> u64 {
        self.rest.get(index).copied().unwrap_or(0)
    }

    pub(super) fn take(&mut self, count: u64) -> DecodeResult<&'a [u64]> {
        usize::try_from(count).ok().and_then(|n| self.rest.split_off(..n)).ok_or_else(too_short)
    }

    /// Characters up to a zero.
    pub(super) fn terminated_string(&mut self) -> DecodeResult<String> {
        let len = self.rest.iter().position(|&byte| byte == 0).ok_or_else(too_short)?;
        Ok(string(&self.take(len as u64 + 1)?[..len]))
    }

    /// Two integers of `width` bits. It is `None` if a [`Range`] cannot hold them.
    pub(super) fn range(&mut self, width: u64) -> DecodeResult<Option<Range>> {
        let lens = match width {
            ..=64 => [1, 1],
            _ => self.next().map(|packed| [packed & 0xffff_ffff, packed >> 32])?,
        };
        let start = self.take(lens[0])?;
        let end = self.take(lens[1])?;
        let Ok(width @ 1..=Int::MAX_WIDTH) = u16::try_from(width) else { return Ok(None) };
        Ok(Range::new(narrow_integer(width, start), narrow_integer(width, end)))
    }

    /// Turns a message into an error at this record.
    pub(super) fn locate(&self) -> impl FnOnce(String) -> Box<ParseError> + use<> {
        let at = self.at;
        move |message| ParseError::new(at, message)
    }
}

impl Records {
    pub(super) const NONE: Records = Records { heads: Vec::new(), operands: Vec::new() };

    pub(super) fn push(&mut self, Record { code, rest, at, .. }: Record<'_>) {
        let start = self.operands.len();
        self.operands.extend_from_slice(rest);
        self.heads.push(Head { code, operands: start..self.operands.len(), at });
    }

    pub(super) fn len(&self) -> usize {
        self.heads.len()
    }

    pub(super) fn get(&self, index: usize) -> Record<'_> {
        let Head { code, ref operands, at } = self.heads[index];
        Record { code, rest: &self.operands[operands.clone()], blob: &[], at }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Record<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }
}

#[cold]
fn too_short() -> String {
    damaged("a record is too short")
}

/// The entry of a table that an operand names.
#[inline]
pub(super) fn lookup<'t, T>(table: &'t [T], index: u64, what: &str) -> DecodeResult<&'t T> {
    let entry = usize::try_from(index).ok().and_then(|index| table.get(index));
    entry.ok_or_else(|| damaged(&format!("there is no {what} number {index}")))
}

pub(super) fn bytes(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&byte| byte as u8).collect()
}

pub(super) fn string(operands: &[u64]) -> String {
    String::from_utf8_lossy(&bytes(operands)).into_owned()
}

/// The sign is the lowest bit, and minus zero is the smallest number.
#[inline]
pub(super) fn signed(operand: u64) -> i64 {
    match operand {
        1 => i64::MIN,
        _ if operand & 1 == 1 => -((operand >> 1) as i64),
        _ => (operand >> 1) as i64,
    }
}

/// An integer from its [`signed`] words, the lowest first. High words of zero are left out.
pub(super) fn integer(width: u16, words: &[u64]) -> ConstKind {
    if width <= Int::MAX_WIDTH {
        return ConstKind::Bits(narrow_integer(width, words).unsigned());
    }
    let masked = |index: u16| {
        word(words, index.into()) & u64::MAX >> (64 * (index + 1)).saturating_sub(width)
    };
    ConstKind::Wide((0..width.div_ceil(64)).map(masked).collect())
}

fn narrow_integer(width: u16, words: &[u64]) -> Int {
    Int::new(width, u128::from(word(words, 1)) << 64 | u128::from(word(words, 0)))
}

fn word(words: &[u64], index: usize) -> u64 {
    words.get(index).map_or(0, |&word| signed(word) as u64)
}

/// One more than the logarithm, or 0 where none is stated.
#[inline]
pub(super) fn alignment(operand: u64) -> DecodeResult<Option<Align>> {
    let Some(log2) = operand.checked_sub(1) else { return Ok(None) };
    alignment_in_bytes(1 << log2.min(63)).map(Some)
}

#[inline]
pub(super) fn alignment_in_bytes(bytes: u64) -> DecodeResult<Align> {
    Align::new(bytes).ok_or_else(|| "an alignment is a power of two, at most 2^32".into())
}

pub(super) fn address_space(number: u64) -> DecodeResult<AddrSpace> {
    let space = u8::try_from(number).map(AddrSpace::from);
    space.map_err(|_| format!("expected an address space below 256, found {number}"))
}
