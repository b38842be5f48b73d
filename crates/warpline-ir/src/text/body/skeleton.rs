//! A line of text without its local names.

use wide::u8x32;

use crate::Span;
use crate::text::lexer::end_of_name;

/// Lines that have more names or bytes than this seldom repeat. The limits also bound the work on
/// a text without line breaks.
pub(super) const MOST_NAMES: usize = 16;
const LONGEST: usize = 2048;

const CHUNK: usize = size_of::<u8x32>();

pub(super) struct Skeleton {
    /// Of each name only the `%` is left.
    text: [u8; LONGEST],
    len: usize,
    names: [Span; MOST_NAMES],
    name_count: usize,
    /// Where the line's break is.
    pub(super) end: u32,
}

impl Default for Skeleton {
    fn default() -> Skeleton {
        Skeleton { text: [0; LONGEST], len: 0, names: Default::default(), name_count: 0, end: 0 }
    }
}

impl Skeleton {
    /// Becomes that of the line from `at` on. Fails if that is past a limit, or among the last.
    #[inline]
    pub(super) fn scan(&mut self, text: &[u8], mut at: usize) -> Option<()> {
        let (mut len, mut name_count) = (0, 0);
        loop {
            let chunk = *text.get(at..)?.first_chunk::<CHUNK>()?;
            *self.text.get_mut(len..)?.first_chunk_mut()? = chunk;
            let is = |byte| u8x32::from_array(chunk).simd_eq(u8x32::splat(byte));
            let plain = (is(b'%') | is(b'\n') | is(b'\r')).to_bitmask().trailing_zeros() as usize;
            (at, len) = (at + plain, len + plain);
            match chunk.get(plain) {
                None => {}
                Some(b'%') => {
                    let end = end_of_name(text, at + 1);
                    *self.names.get_mut(name_count)? = Span { start: at as u32, end: end as u32 };
                    (at, len, name_count) = (end, len + 1, name_count + 1);
                }
                Some(_) => {
                    (self.len, self.name_count, self.end) = (len, name_count, at as u32);
                    return Some(());
                }
            }
        }
    }

    #[inline]
    pub(super) fn text(&self) -> &[u8] {
        &self.text[..self.len]
    }

    /// Each `%` with the name after it, which may be empty.
    #[inline]
    pub(super) fn names(&self) -> &[Span] {
        &self.names[..self.name_count]
    }
}
