//! The named values of the function being parsed.

use std::hash::{BuildHasher, Hasher};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::model::interner::{Slot, widen};
use crate::{Body, Entity, Name, Type, Value};

/// The text of each name is in the body, which keeps the table small enough for the cache.
#[derive(Default)]
pub(super) struct LocalNames {
    slots: HashTable<Slot>,
    /// By [`Name`].
    values: Vec<(Value, Type)>,
    hasher: DefaultHashBuilder,
}

impl LocalNames {
    pub fn clear(&mut self) {
        // Clearing costs as much as a table's capacity, so one huge function must not leave it huge.
        const SLACK: usize = 1024;
        if self.slots.capacity() > 8 * self.slots.len() + SLACK {
            self.slots = HashTable::new();
        }
        self.slots.clear();
        self.values.clear();
    }

    #[inline]
    pub fn find(&self, body: &Body, name: &[u8]) -> Option<(Value, Type)> {
        let hash = self.hash(name);
        let slot = self.slots.find(widen(hash), |slot| holds(body, slot, hash, name))?;
        Some(self.values[slot.index as usize])
    }

    /// Stores `name` in `body` as that of `value`, unless it is taken. All of the body's names must come from here.
    #[inline]
    pub fn define(&mut self, body: &mut Body, name: &[u8], value: Value, ty: Type) -> Option<Name> {
        let hash = self.hash(name);
        let entry = self.slots.entry(widen(hash), |slot| holds(body, slot, hash, name), |slot| widen(slot.hash));
        let Entry::Vacant(entry) = entry else { return None };
        entry.insert(Slot { hash, index: self.values.len() as u32 });
        self.values.push((value, ty));
        Some(body.add_name(name))
    }

    #[inline]
    fn hash(&self, name: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        hasher.finish() as u32
    }
}

#[inline]
fn holds(body: &Body, slot: &Slot, hash: u32, name: &[u8]) -> bool {
    slot.hash == hash && body[Name::new(slot.index as usize)] == *name
}
