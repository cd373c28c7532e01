//! Names for new values that clash with no other in their body.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::{Body, Name};

/// Hands out unused names as LLVM does: one that is taken gets a number, from a counter that the whole body shares.
pub struct Namer {
    taken: HashTable<Name>,
    hasher: DefaultHashBuilder,
    counter: u32,
}

impl Namer {
    /// Notes the names that `body` has now.
    pub fn new(body: &Body) -> Self {
        let params = body.params.iter().map(|param| param.name);
        let blocks = body.layout.iter().map(|&block| body[block].name);
        let names: Vec<Name> = params.chain(blocks).chain(body.insts().map(|inst| body[inst].name)).flatten().collect();
        let taken = HashTable::with_capacity(2 * names.len());
        let mut namer = Self { taken, hasher: DefaultHashBuilder::default(), counter: 0 };
        names.into_iter().for_each(|name| namer.take(body, name));
        namer
    }

    fn take(&mut self, body: &Body, name: Name) {
        let hash = |name: &Name| self.hasher.hash_one(&body[*name]);
        self.taken.insert_unique(hash(&name), name, hash);
    }

    /// Stores an unused name in `body`: the `parts` joined, with a number if need be.
    pub fn fresh(&mut self, body: &mut Body, parts: &[&[u8]]) -> Name {
        let mut text = smallvec::SmallVec::<[u8; 128]>::new();
        parts.iter().for_each(|part| text.extend_from_slice(part));
        let stem = text.len();
        while self.taken.find(self.hasher.hash_one(&*text), |&name| body[name] == *text).is_some() {
            self.counter += 1;
            text.truncate(stem);
            text.extend_from_slice(itoa::Buffer::new().format(self.counter).as_bytes());
        }
        let name = body.add_name(&text);
        self.take(body, name);
        name
    }
}
