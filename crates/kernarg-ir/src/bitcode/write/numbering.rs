//! The ids that records use.
//!
//! The ids of the model vary between runs, so everything is numbered afresh, in the order of first use.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::Entity;

/// Numbers entities from zero, with an array for its index.
#[derive(Clone)]
pub struct Numbering<T> {
    /// One more than each number; zero for none.
    numbers: Vec<u32>,
    pub order: Vec<T>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { numbers: Vec::new(), order: Vec::new() }
    }
}

impl<T: Entity> Numbering<T> {
    #[inline]
    pub fn get(&self, entity: T) -> Option<u64> {
        self.numbers.get(entity.index())?.checked_sub(1).map(u64::from)
    }

    /// The number of an entity that has one.
    #[inline]
    pub fn id(&self, entity: T) -> u64 {
        u64::from(self.numbers[entity.index()] - 1)
    }

    /// Gives the entity the next number, unless it has one. Says whether it is new.
    #[inline]
    pub fn add(&mut self, entity: T) -> bool {
        let is_new = self.get(entity).is_none();
        if is_new {
            self.push(entity);
        }
        is_new
    }

    fn push(&mut self, entity: T) {
        if self.numbers.len() <= entity.index() {
            self.numbers.resize(entity.index() + 1, 0);
        }
        self.order.push(entity);
        self.numbers[entity.index()] = self.order.len() as u32;
    }

    /// Takes back all numbers, in time that depends only on how many were given.
    pub fn clear(&mut self) {
        self.order.drain(..).for_each(|entity| self.numbers[entity.index()] = 0);
    }
}

/// Numbers values of any kind from zero, with a hash table for its index.
pub struct Listing<T> {
    numbers: HashMap<T, u32>,
    pub order: Vec<T>,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), order: Vec::new() }
    }
}

impl<T: Hash + Eq + Clone> Listing<T> {
    /// The number of a value that has one.
    #[inline]
    pub fn id(&self, value: &T) -> u64 {
        self.numbers[value].into()
    }

    /// The number of the value, which is the next one if it is new.
    #[inline]
    pub fn add(&mut self, value: T) -> u64 {
        let number = self.numbers.entry(value).or_insert_with_key(|value| {
            self.order.push(value.clone());
            self.order.len() as u32 - 1
        });
        (*number).into()
    }

    pub fn extend(&mut self, values: impl IntoIterator<Item = T>) {
        values.into_iter().for_each(|value| _ = self.add(value));
    }

    pub fn clear(&mut self) {
        self.order.drain(..).for_each(|value| _ = self.numbers.remove(&value));
    }
}
