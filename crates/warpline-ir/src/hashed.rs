//! Immutable values that are shared, and compared by a digest of their contents.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// Cloning, comparing and hashing take constant time, however large the value is. The digest is
/// cryptographic, so values from different modules or builds are equal only if their contents are.
pub struct Hashed<T>(Arc<(blake3::Hash, T)>);

impl<T: Hash> Hashed<T> {
    pub fn new(value: T) -> Hashed<T> {
        let mut digest = Digest::default();
        value.hash(&mut digest);
        Hashed(Arc::new((digest.0.finalize(), value)))
    }
}

impl<T> Hashed<T> {
    /// Stands for the value wherever only its identity matters.
    pub(crate) fn digest(&self) -> impl fmt::Display {
        self.0.0
    }
}

impl<T> Deref for Hashed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.1
    }
}

impl<T> Clone for Hashed<T> {
    fn clone(&self) -> Hashed<T> {
        Hashed(self.0.clone())
    }
}

impl<T> PartialEq for Hashed<T> {
    fn eq(&self, other: &Hashed<T>) -> bool {
        self.0.0.as_bytes() == other.0.0.as_bytes()
    }
}

impl<T> Eq for Hashed<T> {}

impl<T> Hash for Hashed<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0.0.as_bytes());
    }
}

impl<T: fmt::Debug> fmt::Debug for Hashed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

#[derive(Default)]
struct Digest(blake3::Hasher);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("`Hashed::new` takes the whole digest")
    }
}
