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
        let params = body.params.iter().map(|param| param.name);
        let blocks = body.layout.iter().map(|&block| body[block].name);
        let names: Vec<Name> = params.chain(blocks).chain(body.insts().map(|inst| body[inst].name)).flatten().collect();
        let mut namer = Self::with_capacity(2 * names.len());
        names.into_iter().for_each(|name| namer.take(body, name));
        namer
    }

    /// Like [`Self::new`] for a caller whose every name contains one of `marks`, and quick if no name in `body` does.
    pub fn for_marked_names(body: &Body, marks: &[&[u8]]) -> Self {
        let (text, ends) = body.name_storage();
        let has = |mark: &&[u8]| memchr::memchr_iter(mark[0], text).any(|at| text[at..].starts_with(mark));
        // A name that is cut short may lose its mark.
        let starts = [0].iter().chain(ends);
        let has_longest = starts.zip(ends).any(|(start, end)| (end - start) as usize == MAX_NAME_BYTES);
        if has_longest || marks.iter().any(has) {
            Self::new(body)
        } else {
            Self::with_capacity(2 * body.params.len() + 1)
        }
    }

    fn with_capacity(names: usize) -> Self {
        Self { taken: HashTable::with_capacity(names), hasher: DefaultHashBuilder::default(), counter: 0 }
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
