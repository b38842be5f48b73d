//! Text that is made of a great many short pieces.
//!
//! Copying a fixed number of bytes takes two moves, where any other length takes a call. So a
//! short piece is copied with whatever follows it, and the next piece overwrites the excess.

/// What is copied at a time.
const STRIDE: usize = 32;

pub(super) struct Page {
    bytes: Vec<u8>,
    len: usize,
}

/// Writes where room has been made. Unlike a page, it lives in registers.
pub(super) struct Pen<'a> {
    bytes: &'a mut [u8],
    pub(super) at: usize,
}

/// A register's name, with its length in the last byte.
#[derive(Clone, Copy, Default)]
pub(super) struct Spelling([u8; Spelling::SIZE]);

impl Page {
    pub(super) fn with_room(room: usize) -> Page {
        Page { bytes: vec![0; room + STRIDE], len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Lets `write` add up to `most` bytes.
    #[inline(always)]
    pub(super) fn write(&mut self, most: usize, write: impl FnOnce(&mut Pen)) {
        if self.len + most + STRIDE > self.bytes.len() {
            self.bytes.resize(2 * self.len + most + STRIDE, 0);
        }
        let mut pen = Pen { bytes: &mut self.bytes, at: self.len };
        write(&mut pen);
        self.len = pen.at;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, text: &str) {
        self.write(text.len(), |pen| pen.push(text.as_bytes()));
    }

    pub(super) fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len]).expect("all pieces are text")
    }
}

impl Pen<'_> {
    #[inline(always)]
    pub(super) fn push(&mut self, piece: &[u8]) {
        self.bytes[self.at..][..piece.len()].copy_from_slice(piece);
        self.at += piece.len();
    }

    /// Adds the first `len` bytes of `text`.
    #[inline(always)]
    pub(super) fn push_start(&mut self, text: &[u8], len: usize) {
        match text.first_chunk::<STRIDE>() {
            Some(chunk) if len <= STRIDE => self.push_padded(chunk, len),
            _ => self.push(&text[..len]),
        }
    }

    #[inline(always)]
    pub(super) fn spell(&mut self, name: &Spelling) {
        self.push_padded(&name.0, name.len());
    }

    #[inline(always)]
    fn push_padded<const N: usize>(&mut self, piece: &[u8; N], len: usize) {
        self.bytes[self.at..][..N].copy_from_slice(piece);
        self.at += len;
    }
}

impl Spelling {
    pub(super) const SIZE: usize = 16;

    /// `prefix` and the number 1.
    pub(super) fn first(prefix: &str) -> Spelling {
        let mut bytes = [0; Spelling::SIZE];
        bytes[..prefix.len()].copy_from_slice(prefix.as_bytes());
        (bytes[prefix.len()], bytes[Spelling::SIZE - 1]) = (b'1', prefix.len() as u8 + 1);
        Spelling(bytes)
    }

    /// 0 for a name that is yet to be given.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.0[Spelling::SIZE - 1].into()
    }

    /// Goes on to the next number.
    #[inline]
    pub(super) fn count_up(&mut self) {
        let len = self.len();
        let mut at = len - 1;
        while self.0[at] == b'9' {
            self.0[at] = b'0';
            at -= 1;
        }
        if self.0[at].is_ascii_digit() {
            self.0[at] += 1;
        } else {
            (self.0[at + 1], self.0[len], self.0[Spelling::SIZE - 1]) = (b'1', b'0', len as u8 + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_count_in_decimal_on_a_page_that_grows() {
        let (mut page, mut name) = (Page::with_room(0), Spelling::first("%rd"));
        for _ in 0..1200 {
            page.write(Spelling::SIZE, |pen| pen.spell(&name));
            name.count_up();
        }
        assert_eq!(page.as_str(), (1..=1200).map(|n| format!("%rd{n}")).collect::<String>());
    }
}
