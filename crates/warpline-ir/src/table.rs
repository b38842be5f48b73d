//! Containers indexed by small ids.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Id, IdRange};

/// A side table with an entry for every id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table<K, V> {
    entries: Vec<V>,
    key: PhantomData<fn(K)>,
}

impl<K: Id, V> Table<K, V> {
    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        Table { entries: vec![value; len], key: PhantomData }
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Table { entries: Vec::with_capacity(capacity), key: PhantomData }
    }

    /// A copy with room to grow.
    pub(crate) fn clone_with_capacity(&self, capacity: usize) -> Self
    where
        V: Copy,
    {
        let mut copy = Table::with_capacity(capacity);
        copy.entries.extend_from_slice(&self.entries);
        copy
    }

    #[inline]
    pub fn push(&mut self, value: V) -> K {
        self.entries.push(value);
        K::new(self.entries.len() - 1)
    }

    /// `None` for an id that was handed out after the table was made.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.entries.get(key.index())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn ids(&self) -> IdRange<K> {
        IdRange::new(0..self.len())
    }

    pub fn values(&self) -> &[V] {
        &self.entries
    }

    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.entries
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.entries.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Table { entries: Vec::new(), key: PhantomData }
    }
}

impl<K, V> FromIterator<V> for Table<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Table { entries: values.into_iter().collect(), key: PhantomData }
    }
}

impl<K, V> Extend<V> for Table<K, V> {
    fn extend<I: IntoIterator<Item = V>>(&mut self, values: I) {
        self.entries.extend(values);
    }
}

impl<K: Id, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.entries[key.index()]
    }
}

impl<K: Id, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.entries[key.index()]
    }
}

/// Distinct values, numbered in order of first use. Clones share storage until one of them grows.
#[derive(Clone, Debug)]
pub struct Pool<K, T>(Arc<IndexSet<T, FxBuildHasher>>, PhantomData<fn(K)>);

impl<K: Id, T: Clone + Eq + Hash> Pool<K, T> {
    #[inline]
    pub fn intern(&mut self, value: T) -> K {
        let known = self.0.get_index_of(&value);
        Id::new(known.unwrap_or_else(|| Arc::make_mut(&mut self.0).insert_full(value).0))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &T)> {
        self.0.iter().enumerate().map(|(index, value)| (Id::new(index), value))
    }
}

impl<K, T> Default for Pool<K, T> {
    fn default() -> Self {
        Pool(Arc::default(), PhantomData)
    }
}

impl<K: Id, T> Index<K> for Pool<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: K) -> &T {
        &self.0[id.index()]
    }
}

// A set's own equality ignores order, but here the order is the numbering.
impl<K, T: PartialEq> PartialEq for Pool<K, T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.as_slice() == other.0.as_slice()
    }
}

impl<K, T: Eq> Eq for Pool<K, T> {}

impl<K, T: Hash> Hash for Pool<K, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_slice().hash(state);
    }
}
