//! Data parallelism that small inputs do not pay for. Results always come back in input order.

use std::sync::{Mutex, PoisonError};

/// Below this many instructions, starting threads costs more than they save.
const MIN_INSTRUCTIONS: usize = 3000;

/// The last batch leaves the other threads idle, so it is a small part of the whole.
const BATCHES_PER_THREAD: usize = 64;

/// Whether work on about this many instructions is worth spreading over threads.
pub fn is_worthwhile(instructions: usize) -> bool {
    instructions >= MIN_INSTRUCTIONS && rayon::current_num_threads() > 1
}

/// Maps `items`, which stand for about `instructions` instructions in all.
pub fn map<T: Send, R: Send>(items: Vec<T>, instructions: usize, each: impl Fn(T) -> R + Sync) -> Vec<R> {
    map_with(items, instructions, || (), |(), item| each(item))
}

/// Like [`map`], with scratch state for each thread. A thread meets its items in input order.
pub fn map_with<T: Send, S, R: Send>(
    items: Vec<T>,
    instructions: usize,
    scratch: impl Fn() -> S + Sync,
    each: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    let count = items.len();
    if count < 2 || !is_worthwhile(instructions) {
        let mut state = scratch();
        return items.into_iter().map(|item| each(&mut state, item)).collect();
    }
    // Items differ in size by orders of magnitude, so threads draw small batches from one queue.
    let threads = rayon::current_num_threads().min(instructions.div_ceil(MIN_INSTRUCTIONS / 2));
    let batch_size = (count / (threads * BATCHES_PER_THREAD)).max(1);
    let queue = Mutex::new(items.into_iter());
    let finished = Mutex::new(Vec::new());
    let work = || {
        let (mut state, mut batch) = (scratch(), Vec::with_capacity(batch_size));
        loop {
            let start = {
                let mut queue = lock(&queue);
                batch.extend(queue.by_ref().take(batch_size));
                count - queue.len() - batch.len()
            };
            if batch.is_empty() {
                break;
            }
            let results: Vec<R> = batch.drain(..).map(|item| each(&mut state, item)).collect();
            lock(&finished).push((start, results));
        }
    };
    rayon::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| work()));
        work();
    });
    let mut batches = std::mem::take(&mut *lock(&finished));
    batches.sort_unstable_by_key(|&(start, _)| start);
    let mut results = Vec::with_capacity(count);
    batches.into_iter().for_each(|(_, batch)| results.extend(batch));
    results
}

/// Locks a mutex. If a thread panicked while it held it, that panic is already on its way to the caller.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
