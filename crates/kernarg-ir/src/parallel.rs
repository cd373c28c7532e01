//! Data parallelism that small inputs do not pay for. Results always come back in input order.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

/// Below this many instructions, starting threads costs more than they save.
const MIN_INSTRUCTIONS: usize = 3000;

/// The last batch leaves the other threads idle, so it is a small part of the whole.
const BATCHES_PER_THREAD: usize = 64;

static FIRST_WORK_HOOK: Mutex<Option<fn(usize)>> = Mutex::new(None);

/// Has `prepare` called once, with a count of instructions, before the first work that is worth threads. It is for a
/// program's `main`, which may then set up a pool of its own.
pub fn before_first_work(prepare: fn(usize)) {
    *lock(&FIRST_WORK_HOOK) = Some(prepare);
}

/// Says that work on about this many instructions is coming, so that threads can be ready by then.
pub fn expect_work(instructions: usize) {
    if instructions < MIN_INSTRUCTIONS {
        return;
    }
    // The lock is free again while the hook runs.
    let hook = lock(&FIRST_WORK_HOOK).take();
    if let Some(prepare) = hook {
        prepare(instructions);
    }
}

/// Whether work on about this many instructions is worth spreading over threads.
pub fn is_worthwhile(instructions: usize) -> bool {
    expect_work(instructions);
    instructions >= MIN_INSTRUCTIONS && rayon::current_num_threads() > 1
}

/// Runs two jobs that stand for about `instructions` instructions in all. Either may spread over threads itself.
pub fn join<A: Send, B: Send>(
    instructions: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if is_worthwhile(instructions) { rayon::join(first, second) } else { (first(), second()) }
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

/// Lets `print` append the text of each piece to a buffer, and writes the texts in order as soon as they are ready.
pub fn write<T: Send>(
    pieces: Vec<T>,
    instructions: usize,
    output: &mut (dyn Write + Send),
    print: impl Fn(&mut Vec<u8>, T) + Sync,
) -> io::Result<()> {
    if !is_worthwhile(instructions) {
        const BYTES_PER_WRITE: usize = 64 << 10;
        let mut text = Vec::new();
        for piece in pieces {
            print(&mut text, piece);
            if text.len() >= BYTES_PER_WRITE {
                output.write_all(&text)?;
                text.clear();
            }
        }
        return output.write_all(&text);
    }
    let queue = Mutex::new(WriteQueue { output, next: 0, waiting: BTreeMap::new(), spare: Vec::new(), result: Ok(()) });
    map_with(pieces.into_iter().enumerate().collect(), instructions, Vec::new, |text, (index, piece)| {
        print(text, piece);
        lock(&queue).submit(index, text);
    });
    std::mem::replace(&mut lock(&queue).result, Ok(()))
}

/// Writes pieces in order, whichever thread finishes them when.
struct WriteQueue<'w> {
    output: &'w mut (dyn Write + Send),
    next: usize,
    waiting: BTreeMap<usize, Vec<u8>>,
    spare: Vec<Vec<u8>>,
    result: io::Result<()>,
}

impl WriteQueue<'_> {
    /// Takes the text of piece `index`, and leaves an empty buffer in its place.
    fn submit(&mut self, index: usize, text: &mut Vec<u8>) {
        self.waiting.insert(index, std::mem::take(text));
        while let Some(mut ready) = self.waiting.remove(&self.next) {
            if self.result.is_ok() {
                self.result = self.output.write_all(&ready);
            }
            ready.clear();
            self.spare.push(ready);
            self.next += 1;
        }
        *text = self.spare.pop().unwrap_or_default();
    }
}

/// Runs `each` once for every distinct key, on the first item that has it. Returns the results, and for each item the
/// index of its own.
pub fn map_distinct<T: Copy + Send, K: Hash + Eq, S, R: Send>(
    items: &[T],
    key: impl Fn(T) -> K,
    scratch: impl Fn() -> S + Sync,
    each: impl Fn(&mut S, T) -> R + Sync,
) -> (Vec<R>, Vec<usize>) {
    /// A key's work is taken to be that of this many instructions.
    const WEIGHT: usize = 20;
    let (mut known, mut firsts) = (HashMap::new(), Vec::new());
    let index_of = |&item: &T| {
        *known.entry(key(item)).or_insert_with(|| {
            firsts.push(item);
            firsts.len() - 1
        })
    };
    let indices = items.iter().map(index_of).collect();
    let work = WEIGHT * firsts.len();
    (map_with(firsts, work, scratch, each), indices)
}

/// Locks a mutex. If a thread panicked while it held it, that panic is already on its way to the caller.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
