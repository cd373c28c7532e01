//! Whether following a branch can still change anything.
//!
//! Thousands of branches can share thousands of joins or exits, which the first of them settles for all. Passing over
//! the others keeps the analysis linear there.

use kernarg_ir::Block;

use super::flow::Flow;

/// The blocks, by rank, at which a divergent branch may still have an effect.
pub(super) struct Unsettled<'a> {
    flow: &'a Flow<'a>,
    /// Where the run of tangled blocks around this rank starts; for another block, its own rank.
    run_starts: Vec<u32>,
    /// The first later rank that no edge from this one, or from one in between, leads past. A walk ends there.
    horizons: Vec<u32>,
    /// This rank, or a later one if all before that are known to be settled.
    next: Vec<u32>,
}

impl<'a> Unsettled<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        let count = flow.reachable_count();
        let is_tangled = |rank: u32| rank < count && flow.is_tangled(flow.block_at(rank));
        let mut run_starts: Vec<u32> = (0..count).collect();
        for rank in (1..count).filter(|&rank| is_tangled(rank) && is_tangled(rank - 1)) {
            run_starts[rank as usize] = run_starts[rank as usize - 1];
        }
        let mut horizons = vec![0; count as usize];
        for rank in (0..count).rev() {
            let targets = flow.onward(flow.block_at(rank)).into_iter().map(|target| flow.rank(target));
            let (mut passed, mut horizon) = (rank + 1, targets.fold(rank + 1, u32::max));
            // A walk can turn back from a tangled block, so it does not end at one.
            while passed < horizon || is_tangled(passed) {
                passed = horizons[passed as usize];
                horizon = horizon.max(passed);
            }
            horizons[rank as usize] = horizon;
        }
        Self { flow, run_starts, horizons, next: (0..=count).collect() }
    }

    /// Whether a walk from `branch` may come to a block that is not settled. One that `is_settled` must stay so.
    pub fn is_within_reach(&mut self, branch: Block, is_settled: impl Fn(Block) -> bool) -> bool {
        let (flow, rank) = (self.flow, self.flow.rank(branch));
        let (mut at, last) = match flow.loop_of(branch) {
            Some(cycle) if !flow.is_tangled(branch) => (rank + 1 - flow.cycles.blocks(cycle).len() as u32, rank),
            _ if flow.is_tangled(branch) => (self.run_starts[rank as usize], self.run_starts[rank as usize]),
            _ => (rank + 1, rank),
        };
        let horizon = self.horizons[last as usize].min(flow.reachable_count() - 1);
        while at <= horizon {
            let next = self.next[at as usize];
            if next == at && !is_settled(flow.block_at(at)) {
                return true;
            }
            self.next[at as usize] = self.next[next.max(at + 1) as usize];
            at = self.next[at as usize];
        }
        false
    }
}
