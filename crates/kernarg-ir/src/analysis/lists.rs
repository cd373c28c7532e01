//! Many short lists in one allocation.

use std::ops::Index;

/// A list for each of the keys `0..n`.
#[derive(Clone, Debug)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Groups `pairs` by key. Each list has its items in the reverse of their order in `pairs`, as LLVM's use lists do.
    pub fn reversed(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0; keys + 1];
        for &(key, _) in pairs {
            starts[key as usize] += 1;
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Self { starts, items }
    }

    /// Moves each item of a list to its entry in `places`, if that is a permutation of the list.
    pub fn permute(&mut self, key: usize, places: &[u32]) {
        let list = &mut self.items[self.starts[key] as usize..self.starts[key + 1] as usize];
        if list.len() == places.len() {
            let mut placed: Vec<(u32, T)> = places.iter().copied().zip(list.iter().copied()).collect();
            placed.sort_by_key(|&(place, _)| place);
            list.iter_mut().zip(placed).for_each(|(slot, (_, item))| *slot = item);
        }
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}
