//! The name of a result: a digest of everything that it follows from.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// Only the build of warpline that made a key can make it again, since [`Hash`] is not portable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(pub(crate) blake3::Hash);

impl Key {
    /// `cause` must hash all that its equality compares, as a derived `Hash` does.
    pub fn of(cause: &impl Hash) -> Key {
        let mut digest = Digest { pending: Vec::with_capacity(BATCH), hasher: Default::default() };
        cause.hash(&mut digest);
        Key(digest.hasher.update(&digest.pending).finalize())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// BLAKE3 is fast on long slices, and `Hash` hands over a few bytes at a time.
const BATCH: usize = 16 << 10;

struct Digest {
    pending: Vec<u8>,
    hasher: blake3::Hasher,
}

impl Hasher for Digest {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        if self.pending.len() + bytes.len() <= BATCH {
            return self.pending.extend_from_slice(bytes);
        }
        self.hasher.update(&self.pending).update(bytes);
        self.pending.clear();
    }

    fn finish(&self) -> u64 {
        unreachable!("`Key::of` takes the whole digest")
    }
}
