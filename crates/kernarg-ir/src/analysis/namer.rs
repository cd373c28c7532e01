//! Names for new values that clash with no other in their body.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::{Body, Name};

/// LLVM cuts the name of a local value to this many bytes, and refuses to read a longer one.
const MAX_NAME_BYTES: usize = 1024;

/// Hands out unused names as LLVM does: one that is taken gets a number, from a counter that the whole body shares.
pub struct Namer {
    taken: HashTable<Name>,
    hasher: DefaultHashBuilder,
    counter: u32,
}

impl Namer {
    /// Notes the names that `body` has now.
    pub fn new(body: &Body) -> Self {
        Self::for_names(body, |_| true)
    }

    /// Like [`Self::new`] but quicker, for a caller that asks only for names that are `alike`, with or without a number.
    pub fn for_names(body: &Body, alike: impl Fn(&[u8]) -> bool) -> Self {
        let params = body.params.iter().map(|param| param.name);
        let blocks = body.layout.iter().map(|&block| body[block].name);
        let all = params.chain(blocks).chain(body.insts().map(|inst| body[inst].name)).flatten();
        let names: Vec<Name> = all.filter(|&name| body[name].len() == MAX_NAME_BYTES || alike(&body[name])).collect();
        let taken = HashTable::with_capacity(2 * (names.len() + body.params.len()));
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
        text.truncate(MAX_NAME_BYTES);
        let (mut stem, mut digits) = (text.len(), itoa::Buffer::new());
        while self.taken.find(self.hasher.hash_one(&*text), |&name| body[name] == *text).is_some() {
            self.counter += 1;
            let number = digits.format(self.counter);
            if stem + number.len() > MAX_NAME_BYTES {
                // Making room costs a number.
                stem = MAX_NAME_BYTES - number.len();
                continue;
            }
            text.truncate(stem);
            text.extend_from_slice(number.as_bytes());
        }
        let name = body.add_name(&text);
        self.take(body, name);
        name
    }
}
