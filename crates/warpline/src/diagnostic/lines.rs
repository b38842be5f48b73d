//! From offsets in a text to lines and columns, without a search through the text for each.

use std::ops::Range;

use warpline_ir::Span;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(PartialEq, Eq)]
pub(crate) struct Lines {
    starts: Vec<u32>,
    /// The bytes that go on with a character, and so take no column.
    continuations: Vec<u32>,
}

impl Lines {
    pub(crate) fn new(text: &[u8]) -> Lines {
        let first = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let starts = memchr::memchr_iter(b'\n', text).map(|at| at + 1);
        let continues = |&(_, &byte): &(u32, &u8)| super::continues_character(byte);
        let mut continuations = Vec::new();
        let mut start = 0;
        // Most files are ASCII, which is far quicker to see than to decode.
        for chunk in if text.is_ascii() { &[] } else { text }.utf8_chunks() {
            let valid = chunk.valid().as_bytes();
            let invalid = chunk.invalid();
            if !valid.is_ascii() {
                continuations.extend((start..).zip(valid).filter(continues).map(|(at, _)| at));
            }
            // What is invalid shows as one character.
            start += valid.len() as u32;
            continuations.extend(start + 1..start + invalid.len() as u32);
            start += invalid.len() as u32;
        }
        Lines {
            starts: [first].into_iter().chain(starts).map(|at| at as u32).collect(),
            continuations,
        }
    }

    /// The number of the line that holds `offset`, and the part of it before that.
    pub(super) fn find(&self, offset: usize) -> (usize, Range<usize>) {
        let number = self.starts.partition_point(|&start| start as usize <= offset).max(1);
        (number, offset.min(self.starts[number - 1] as usize)..offset)
    }

    /// The word, or else the character, at a column that counts bytes, or after the spaces there.
    pub(super) fn word_at(&self, text: &[u8], line: usize, column: usize) -> Option<Span> {
        let start = *self.starts.get(line.checked_sub(1)?)? as usize;
        let end = self.starts.get(line).map_or(text.len(), |&next| next as usize);
        let rest = text.get(start + column - 1..end)?.trim_ascii_start();
        rest.first()?;
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let length = rest.iter().take_while(is_in_word).count().max(1);
        let start = end - rest.len();
        Some(Span { start: start as u32, end: (start + length) as u32 })
    }

    pub(super) fn characters_in(&self, range: &Range<usize>) -> usize {
        let before = |offset| self.continuations.partition_point(|&at| (at as usize) < offset);
        range.len() - (before(range.end) - before(range.start))
    }
}
