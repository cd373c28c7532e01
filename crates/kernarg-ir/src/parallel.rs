//! Data parallelism that small inputs do not pay for. Results always come back in input order.

use rayon::prelude::*;

/// Below this many instructions, starting threads costs more than they save.
const MIN_INSTRUCTIONS: usize = 3000;

/// Whether work on about this many instructions is worth spreading over threads.
pub fn is_worthwhile(instructions: usize) -> bool {
    instructions >= MIN_INSTRUCTIONS && rayon::current_num_threads() > 1
}

/// Maps `items`, which stand for about `instructions` instructions in all.
pub fn map<T: Send, R: Send>(items: Vec<T>, instructions: usize, each: impl Fn(T) -> R + Sync) -> Vec<R> {
    map_with(items, instructions, || (), |(), item| each(item))
}

/// Like [`map`], with scratch state that a thread reuses from one item to the next.
pub fn map_with<T: Send, S, R: Send>(
    items: Vec<T>,
    instructions: usize,
    scratch: impl Fn() -> S + Sync,
    each: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    if items.len() > 1 && is_worthwhile(instructions) {
        items.into_par_iter().map_init(&scratch, &each).collect()
    } else {
        let mut state = scratch();
        items.into_iter().map(|item| each(&mut state, item)).collect()
    }
}
