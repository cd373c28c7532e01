//! Where the lanes that a branch has parted meet again, and which cycles they leave at different times.
//!
//! Each successor of the branch starts a group of lanes, named after it. The groups advance through the [`Flow`] in
//! rank order. A block that two groups reach is a join, and the lanes go on from it as a group named after it. This is
//! the method of Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible Control Flow
//! Graphs", repeated around irreducible cycles until nothing changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kernarg_ir::analysis::Cycle;
use kernarg_ir::{Block, Entity};

use super::flow::Flow;

/// What one divergent branch brings about. A block may be listed more than once.
#[derive(Default)]
pub(super) struct Effects {
    /// The blocks that disjoint paths from the branch reach.
    pub joins: Vec<Block>,
    /// The exits of cycles around the branch that some lanes take while others go round again.
    pub exits: Vec<Block>,
    /// More such exits, which LLVM 22 does not find.
    pub overlooked_exits: Vec<Block>,
}

#[derive(Clone, Copy, Default)]
struct State {
    /// The group that has reached the block.
    group: Option<Block>,
    is_queued: bool,
    /// How many queued blocks have the group that is named after this block.
    members_queued: u32,
}

/// Follows branches one after another, each in time that depends on the blocks it reaches and not on the whole body.
pub(super) struct JoinFinder<'a> {
    flow: &'a Flow<'a>,
    states: Vec<State>,
    reached: Vec<Block>,
    queue: BinaryHeap<Reverse<u32>>,
    groups_queued: u32,
    effects: Effects,
}

impl<'a> JoinFinder<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        let states = vec![State::default(); flow.body.block_count()];
        let (reached, queue, effects) = Default::default();
        Self { flow, states, reached, queue, groups_queued: 0, effects }
    }

    /// The effects of a divergent terminator in the reachable block `branch`.
    pub fn follow(&mut self, branch: Block) -> Effects {
        let flow = self.flow;
        let home = flow.cycles.innermost(branch);
        for successor in flow.body.successors(branch) {
            if home.is_some_and(|cycle| !flow.cycles.contains(cycle, successor)) {
                self.effects.exits.push(successor);
            }
            self.step(successor, successor);
        }
        let tangle = flow.cycles.around(branch).take_while(|&cycle| !flow.cycles.is_reducible(cycle)).last();
        while let Some((block, group)) = self.next_block(tangle) {
            self.advance(branch, block, group);
        }
        if flow.is_tangled(branch) {
            self.find_irreducible_exits(branch);
        }
        self.reached.drain(..).for_each(|block| self.states[block.index()] = State::default());
        self.queue.clear();
        self.groups_queued = 0;
        std::mem::take(&mut self.effects)
    }

    /// The queued block of least rank, with its group, unless no two groups can meet any more.
    fn next_block(&mut self, tangle: Option<Cycle>) -> Option<(Block, Block)> {
        let block = self.flow.block_at(self.queue.peek()?.0);
        let is_over = if self.flow.is_tangled(block) {
            self.queue.len() == 1 && !tangle.is_some_and(|cycle| self.flow.cycles.contains(cycle, block))
        } else {
            self.groups_queued == 1
        };
        let group = self.states[block.index()].group.filter(|_| !is_over)?;
        self.queue.pop();
        self.states[block.index()].is_queued = false;
        self.count_out(group);
        Some((block, group))
    }

    fn advance(&mut self, branch: Block, block: Block, group: Block) {
        let flow = self.flow;
        if let Some(cycle) = flow.loop_of(block).filter(|&cycle| flow.cycles.contains(cycle, branch)) {
            for &exit in flow.cycles.exits(cycle) {
                if self.arrive(exit, group) {
                    let Effects { exits, overlooked_exits, .. } = &mut self.effects;
                    if block == branch { overlooked_exits } else { exits }.push(exit);
                }
            }
        } else if block != branch {
            match flow.shortcut(block).filter(|_| !flow.is_tangled(branch)) {
                Some(frontier) => frontier.iter().for_each(|&next| self.step(next, group)),
                None => flow.onward(block).into_iter().for_each(|next| self.step(next, group)),
            }
        }
    }

    /// An irreducible cycle has no one block that starts an iteration, so its exits are compared at the end.
    fn find_irreducible_exits(&mut self, branch: Block) {
        let cycles = &self.flow.cycles;
        let group_at = |block: Block| self.states[block.index()].group;
        for cycle in cycles.around(branch).filter(|&cycle| !cycles.is_reducible(cycle)) {
            let staying = group_at(cycles.header(cycle));
            self.effects.exits.extend(cycles.exits(cycle).iter().filter(|&&exit| group_at(exit) != staying));
        }
    }

    fn step(&mut self, block: Block, group: Block) {
        if self.arrive(block, group) {
            self.effects.joins.push(block);
        }
    }

    /// Brings `group` to `block`, and tells whether it meets another there.
    fn arrive(&mut self, block: Block, group: Block) -> bool {
        match self.states[block.index()].group {
            Some(present) if present == group => return false,
            Some(present) if present == block => {}
            Some(_) => self.assign(block, block),
            None => {
                self.reached.push(block);
                self.assign(block, group);
                return false;
            }
        }
        true
    }

    fn assign(&mut self, block: Block, group: Block) {
        let state = &mut self.states[block.index()];
        match (state.group.replace(group), std::mem::replace(&mut state.is_queued, true)) {
            (Some(previous), true) => self.count_out(previous),
            _ => self.queue.push(Reverse(self.flow.rank(block))),
        }
        let members = &mut self.states[group.index()].members_queued;
        self.groups_queued += u32::from(*members == 0);
        *members += 1;
    }

    fn count_out(&mut self, group: Block) {
        let members = &mut self.states[group.index()].members_queued;
        *members -= 1;
        self.groups_queued -= u32::from(*members == 0);
    }
}
