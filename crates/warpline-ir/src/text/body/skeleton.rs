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
    /// Whether there is a result's name, and then the text, with only the `%` of each name.
    bytes: [u8; LONGEST + 2 * CHUNK],
    len: usize,
    names: [Span; MOST_NAMES],
    name_count: usize,
    /// Where the line's break is.
    pub(super) end: u32,
}

impl Default for Skeleton {
    fn default() -> Skeleton {
        Skeleton { bytes: [0; _], len: 0, names: Default::default(), name_count: 0, end: 0 }
    }
}

/// A bit for each `%` and each line break.
#[inline(always)]
fn stops_in(chunk: [u8; CHUNK]) -> u32 {
    let is = |byte| u8x32::from_array(chunk).simd_eq(u8x32::splat(byte));
    (is(b'%') | is(b'\n') | is(b'\r')).to_bitmask()
}

impl Skeleton {
    /// Becomes that of the line from `start` on. Fails if that is past a limit, or among the last.
    #[inline]
    pub(super) fn scan(&mut self, text: &[u8], start: usize, has_result: bool) -> Option<()> {
        self.bytes[0] = has_result.into();
        let (mut len, mut name_count, mut copied) = (1, 0, start);
        for at in (start..start + LONGEST).step_by(2 * CHUNK) {
            let [first, second] = text.get(at..at + 2 * CHUNK)?.as_chunks().0 else { return None };
            let mut stops = u64::from(stops_in(*first)) | u64::from(stops_in(*second)) << CHUNK;
            while stops != 0 {
                let stop = at + stops.trailing_zeros() as usize;
                stops &= stops - 1;
                match text[copied..].first_chunk::<CHUNK>().filter(|_| stop - copied < CHUNK) {
                    Some(chunk) => self.bytes[len..][..CHUNK].copy_from_slice(chunk),
                    None => {
                        self.bytes[len..][..=stop - copied].copy_from_slice(&text[copied..=stop])
                    }
                }
                len += stop + 1 - copied;
                if text[stop] != b'%' {
                    (self.len, self.name_count, self.end) = (len, name_count, stop as u32);
                    return Some(());
                }
                copied = end_of_name(text, stop + 1);
                *self.names.get_mut(name_count)? = Span { start: stop as u32, end: copied as u32 };
                name_count += 1;
            }
        }
        None
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// Each `%` with the name after it, which may be empty.
    #[inline]
    pub(super) fn names(&self) -> &[Span] {
        &self.names[..self.name_count]
    }
}
