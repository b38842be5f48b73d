//! The bitstream: nested blocks of records, each a code and a list of numbers.
//!
//! An inner block is never entered on the way. It is stepped over and handed out as an [`Extent`],
//! to be opened later or not at all.

use rustc_hash::FxHashMap;

use super::record::{Record, Records};
use super::{DecodeResult, ParseError, Result, damaged};
use crate::Span;

/// A block that has been found but not read.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) id: u64,
    /// Of the number that opens each entry.
    pub(super) width: u32,
    pub(super) span: Span,
}

pub(super) enum Entry<'r> {
    Block(Extent),
    Record(Record<'r>),
}

pub(super) struct Block<'a> {
    bits: Bits<'a>,
    width: u32,
    shared: &'a [Abbreviation],
    own: Vec<Abbreviation>,
    operands: Vec<u64>,
}

/// The abbreviations that all blocks of a kind start with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct BlockInfo(FxHashMap<u64, Vec<Abbreviation>>);

/// How a record's code and operands are laid out.
type Abbreviation = Box<[Field]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Literal(u64),
    One(Encoding),
    Array(Encoding),
    Blob,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Fixed(u32),
    Variable(u32),
    /// A character of an identifier, in six bits.
    Letter,
}

pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

const END_BLOCK: u64 = 0;
pub(super) const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

const MAX_FIELD_WIDTH: u64 = 32;
/// A literal field takes no bits, so without this a record could be far larger than its bytes.
const MAX_FIELDS: u64 = 64;

impl<'a> Block<'a> {
    pub(super) fn open(bytes: &'a [u8], extent: Extent, info: &'a BlockInfo) -> Block<'a> {
        Block {
            bits: Bits::new(bytes, extent.span),
            width: extent.width,
            shared: info.0.get(&extent.id).map_or(&[], Vec::as_slice),
            own: Vec::new(),
            operands: Vec::new(),
        }
    }

    /// `None` at the end of the block.
    #[inline]
    pub(super) fn next(&mut self) -> Result<Option<Entry<'_>>> {
        let at = self.bits.here();
        self.entry(at).map_err(|message| ParseError::new(at, message))
    }

    /// In bits, of what follows the last entry.
    pub(super) fn position(&self) -> u64 {
        self.bits.position
    }

    /// Goes through the records of a block whose inner blocks are of no interest.
    pub(super) fn for_each(
        mut self,
        mut visit: impl FnMut(Record<'_>) -> DecodeResult<()>,
    ) -> Result<()> {
        while let Some(entry) = self.next()? {
            if let Entry::Record(record) = entry {
                visit(record).map_err(record.locate())?;
            }
        }
        Ok(())
    }

    /// All its records, to be read in any order.
    pub(super) fn records(self) -> Result<Records> {
        let mut records = Records::default();
        self.for_each(|record| {
            records.push(record);
            Ok(())
        })?;
        Ok(records)
    }

    fn entry(&mut self, at: Span) -> DecodeResult<Option<Entry<'_>>> {
        let Block { bits, operands, .. } = self;
        operands.clear();
        let mut blob = &[][..];
        loop {
            match bits.fixed(self.width)? {
                END_BLOCK => return Ok(None),
                ENTER_BLOCK => return Ok(Some(Entry::Block(bits.block()?))),
                DEFINE_ABBREVIATION => self.own.push(bits.abbreviation()?),
                UNABBREVIATED => {
                    operands.push(bits.variable(6)?);
                    break bits.array(Encoding::Variable(6), operands)?;
                }
                id => {
                    let mut known = self.shared.iter().chain(&self.own);
                    let fields = known.nth((id - FIRST_ABBREVIATION) as usize);
                    for &field in fields.ok_or_else(|| damaged("an abbreviation is undefined"))? {
                        match field {
                            Field::Literal(value) => operands.push(value),
                            Field::One(encoding) => operands.push(bits.number(encoding)?),
                            Field::Array(encoding) => bits.array(encoding, operands)?,
                            Field::Blob => blob = bits.blob()?,
                        }
                    }
                    break;
                }
            }
        }
        let (&code, rest) = operands.split_first().ok_or_else(|| damaged("a record is empty"))?;
        Ok(Some(Entry::Record(Record { code, rest, blob, at })))
    }
}

impl BlockInfo {
    pub(super) fn read(bytes: &[u8], extent: Extent) -> Result<BlockInfo> {
        const CHOOSE_BLOCK: u64 = 1;
        let mut info = BlockInfo::default();
        let none = BlockInfo::default();
        let mut block = Block::open(bytes, extent, &none);
        let mut chosen = None;
        loop {
            let next = match block.next()? {
                Some(Entry::Record(record)) if record.code == CHOOSE_BLOCK => {
                    record.rest.first().copied()
                }
                Some(_) => continue,
                None => None,
            };
            if let Some(id) = std::mem::replace(&mut chosen, next) {
                info.0.entry(id).or_default().append(&mut block.own);
            }
            if chosen.is_none() {
                return Ok(info);
            }
        }
    }
}

impl<'a> Bits<'a> {
    pub(super) fn new(bytes: &'a [u8], span: Span) -> Bits<'a> {
        Bits { bytes: &bytes[..span.end as usize], position: 8 * u64::from(span.start) }
    }

    /// The byte that holds the next bit.
    pub(super) fn here(&self) -> Span {
        let start = (self.position / 8) as u32;
        Span { start, end: start }
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.bytes.get((self.position / 8) as usize..).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn fixed(&mut self, width: u32) -> DecodeResult<u64> {
        let word = match self.rest().first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => self.last_word(width)?,
        };
        let value = (word >> (self.position % 8)) & ((1 << width) - 1);
        self.position += u64::from(width);
        Ok(value)
    }

    #[cold]
    fn last_word(&self, width: u32) -> DecodeResult<u64> {
        if self.position + u64::from(width) > 8 * self.bytes.len() as u64 {
            return Err(cut_short());
        }
        Ok(self.rest().iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// A number in pieces of `width` bits, each of whose highest bit says that another follows.
    #[inline(always)]
    pub(super) fn variable(&mut self, width: u32) -> DecodeResult<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        let mut shift = 0;
        while shift < u64::BITS {
            let piece = self.fixed(width)?;
            value |= (piece & !more) << shift;
            if piece & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(damaged("a number has more than 64 bits"))
    }

    #[inline(always)]
    fn number(&mut self, encoding: Encoding) -> DecodeResult<u64> {
        const LETTERS: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Letter => Ok(LETTERS[self.fixed(6)? as usize].into()),
        }
    }

    #[inline]
    fn array(&mut self, encoding: Encoding, into: &mut Vec<u64>) -> DecodeResult<()> {
        let len = self.variable(6)?;
        if len / 8 > self.rest().len() as u64 {
            return Err(cut_short());
        }
        for _ in 0..len {
            into.push(self.number(encoding)?);
        }
        Ok(())
    }

    fn blob(&mut self) -> DecodeResult<&'a [u8]> {
        let len = self.variable(6)?;
        self.words(len).map(|span| &self.bytes[span.range()])
    }

    /// Steps over a block, from just after the number that announces it.
    pub(super) fn block(&mut self) -> DecodeResult<Extent> {
        let id = self.variable(8)?;
        let width = self.variable(4)?;
        if !(2..=MAX_FIELD_WIDTH).contains(&width) {
            return Err(damaged("a block's entries have an impossible width"));
        }
        self.position = self.position.next_multiple_of(32);
        let words = self.fixed(32)?;
        Ok(Extent { id, width: width as u32, span: self.words(4 * words)? })
    }

    /// Steps over `len` bytes that start and end at the boundary of a word.
    fn words(&mut self, len: u64) -> DecodeResult<Span> {
        let start = self.position.next_multiple_of(32) / 8;
        let end = start.checked_add(len).filter(|&end| end <= self.bytes.len() as u64);
        let end = end.ok_or_else(cut_short)?;
        self.position = 8 * end.next_multiple_of(4);
        Ok(Span { start: start as u32, end: end as u32 })
    }

    fn abbreviation(&mut self) -> DecodeResult<Abbreviation> {
        const ARRAY: u64 = 3;
        const BLOB: u64 = 5;
        let count = self.variable(5)?;
        if count > MAX_FIELDS {
            return Err(format!("an abbreviation has more fields than the limit of {MAX_FIELDS}"));
        }
        let mut fields = Vec::new();
        let mut in_array = false;
        for _ in 0..count {
            let field = match self.fixed(1)? {
                1 => Field::Literal(self.variable(8)?),
                _ => match self.fixed(3)? {
                    ARRAY if !in_array => {
                        in_array = true;
                        continue;
                    }
                    BLOB => Field::Blob,
                    kind => self.scalar_field(kind)?,
                },
            };
            fields.push(match (std::mem::take(&mut in_array), field) {
                (false, field) => field,
                (true, Field::One(encoding)) => Field::Array(encoding),
                (true, _) => return Err(damaged("the elements of an array have no width")),
            });
        }
        Ok(fields.into())
    }

    fn scalar_field(&mut self, kind: u64) -> DecodeResult<Field> {
        const FIXED: u64 = 1;
        const VARIABLE: u64 = 2;
        const LETTER: u64 = 4;
        if kind == LETTER {
            return Ok(Field::One(Encoding::Letter));
        }
        match (kind, self.variable(5)?) {
            (FIXED | VARIABLE, 0) => Ok(Field::Literal(0)),
            (FIXED, width @ ..=MAX_FIELD_WIDTH) => Ok(Field::One(Encoding::Fixed(width as u32))),
            (VARIABLE, width @ 2..=MAX_FIELD_WIDTH) => {
                Ok(Field::One(Encoding::Variable(width as u32)))
            }
            _ => Err(damaged("an abbreviation has an impossible field")),
        }
    }
}

#[cold]
pub(super) fn cut_short() -> String {
    "the bitcode is cut short or damaged: a length reaches past its end".into()
}
