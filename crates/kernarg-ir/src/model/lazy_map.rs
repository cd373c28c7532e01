//! Values by id, each computed on first use. Threads read them without a lock.

use std::sync::OnceLock;

use super::Entity;

/// The ids in the first bucket. Each further one is twice as large, so nothing ever moves.
const FIRST_BUCKET: usize = 64;

type Bucket<V> = OnceLock<Box<[OnceLock<V>]>>;

#[derive(Debug)]
pub(super) struct LazyMap<V>([Bucket<V>; u32::BITS as usize]);

impl<V> Default for LazyMap<V> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<V> LazyMap<V> {
    /// `make` may ask for other ids, and may run on two threads at once.
    #[inline]
    pub fn get_or_make(&self, id: impl Entity, make: impl FnOnce() -> V) -> &V {
        let place = id.index() + FIRST_BUCKET;
        let len = 1 << place.ilog2();
        let bucket = &self.0[(len / FIRST_BUCKET).ilog2() as usize];
        let cell = &bucket.get_or_init(|| (0..len).map(|_| OnceLock::new()).collect())[place - len];
        cell.get().unwrap_or_else(|| {
            let value = make();
            cell.get_or_init(|| value)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    #[test]
    fn each_id_keeps_its_first_value() {
        let map = LazyMap::default();
        for round in 0..2 {
            for index in 0..1000 {
                assert_eq!(*map.get_or_make(Type::new(index), || index + round), index);
            }
        }
    }
}
