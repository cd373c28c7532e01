//! A set of values that many threads can add to, and that reads without a lock.

use std::hash::{BuildHasher, Hash};
use std::sync::Mutex;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::parallel::lock;

const SHARDS: usize = 8;

/// Half a hash beside the index, so that growing a table touches no value.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub hash: u32,
    pub index: u32,
}

/// A cache line each, so that threads in different shards do not slow each other.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashTable<Slot>>);

pub(super) struct Interner<T> {
    values: boxcar::Vec<T>,
    shards: [Shard; SHARDS],
    hasher: DefaultHashBuilder,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: boxcar::Vec::new(), shards: Default::default(), hasher: DefaultHashBuilder::default() }
    }
}

/// Spreads a stored hash over the 64 bits from which a table takes its bucket and its tag.
#[inline]
pub(crate) fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T> Interner<T> {
    /// The index of the value that `matches` `key`; `make` supplies it the first time.
    #[inline]
    pub fn intern<K: Hash>(&self, key: K, matches: impl Fn(&T, &K) -> bool, make: impl FnOnce(K) -> T) -> usize {
        let full = self.hasher.hash_one(&key);
        let hash = full as u32;
        let mut table = lock(&self.shards[(full >> 32) as usize % SHARDS].0);
        let is_key = |slot: &Slot| slot.hash == hash && matches(self.get(slot.index as usize), &key);
        if let Some(slot) = table.find(widen(hash), is_key) {
            return slot.index as usize;
        }
        let index = self.values.push(make(key));
        table.insert_unique(widen(hash), Slot { hash, index: index as u32 }, |slot| widen(slot.hash));
        index
    }

    #[inline]
    pub fn get(&self, index: usize) -> &T {
        &self.values[index]
    }

    pub fn len(&self) -> usize {
        self.values.count()
    }
}

impl<T: Hash + Eq> Interner<T> {
    #[inline]
    pub fn intern_value(&self, value: T) -> usize {
        self.intern(value, T::eq, |value| value)
    }
}

impl<T: Hash + Eq + Clone> Interner<Box<[T]>> {
    #[inline]
    pub fn intern_slice(&self, items: &[T]) -> usize {
        self.intern(items, |known, items| **known == **items, Box::from)
    }
}
