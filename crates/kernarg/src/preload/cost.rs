//! An estimate of how many load instructions `llc` makes of some reads.
//!
//! Scalar loads fetch 1, 2, 4, 8 or 16 dwords. Taking the first dwords of a struct away can therefore leave more loads
//! than there were: 16 dwords are one load, and 14 are three.

use kernarg_ir::Entity;

use super::reads::{Read, Reader};

/// The dwords in the widest scalar load.
const WIDEST_LOAD: u64 = 16;

/// The loads for `reads`, of which `llc` merges the adjacent ones in each block.
pub fn loads<'a>(reads: impl Iterator<Item = &'a Read>) -> u64 {
    let mut total = 0;
    let mut ranges = Vec::new();
    for read in reads {
        match (&read.reader, &*read.spans) {
            (Reader::Param | Reader::Load(..) | Reader::Copy(_), [span]) => {
                ranges.push((read.block.index(), span.dwords().start, span.dwords().end));
            }
            _ => total += 1,
        }
    }
    ranges.sort_unstable();
    ranges.dedup_by(|(block, start, end), (run_block, _, run_end)| {
        let joins = block == run_block && start <= run_end;
        if joins {
            *run_end = (*run_end).max(*end);
        }
        joins
    });
    ranges.iter().fold(total, |total: u64, (_, start, end)| total.saturating_add(loads_of_run(end - start)))
}

fn loads_of_run(dwords: u64) -> u64 {
    // Three dwords are fetched as four.
    let rest = if dwords == 3 { 1 } else { (dwords % WIDEST_LOAD).count_ones() };
    dwords / WIDEST_LOAD + u64::from(rest)
}
