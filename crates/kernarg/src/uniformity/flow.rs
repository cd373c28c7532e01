//! The control-flow graph as the search for joins walks it.
//!
//! Blocks are ranked so that a walk in rank order meets a block after its predecessors, keeps each cycle together, and
//! reaches a cycle's header last, where it stands for "the next iteration". The header of a reducible cycle leads
//! straight to the cycle's exits. Only the edges of irreducible cycles lead backwards.

use std::ops::Range;

use kernarg_ir::analysis::{Cycle, Cycles, Dominators, Predecessors};
use kernarg_ir::{Block, Body, Entity};
use smallvec::SmallVec;

/// The most blocks in a shortcut. Without a limit their total size could be quadratic.
const MAX_SHORTCUT: usize = 8;

type Blocks = SmallVec<[Block; MAX_SHORTCUT]>;

/// The graph of one body.
pub(super) struct Flow<'a> {
    pub body: &'a Body,
    pub dominators: Dominators,
    pub cycles: Cycles,
    /// The reachable blocks, by rank.
    order: Vec<Block>,
    ranks: Vec<u32>,
    /// By cycle: whether it or a cycle around it is irreducible.
    tangled: Vec<bool>,
    /// By block: its part of `shortcut_blocks`, if it has a shortcut.
    shortcuts: Vec<Option<Range<u32>>>,
    shortcut_blocks: Vec<Block>,
}

impl<'a> Flow<'a> {
    pub fn new(body: &'a Body) -> Self {
        let cycles = Cycles::new(body, &Predecessors::new(body));
        let order = rank_blocks(body, &cycles);
        let mut ranks = vec![u32::MAX; body.block_count()];
        (0..).zip(&order).for_each(|(rank, block)| ranks[block.index()] = rank);
        let mut tangled = vec![false; cycles.iter().len()];
        for cycle in cycles.iter().rev() {
            let is_in_tangle = cycles.parent(cycle).is_some_and(|parent| tangled[parent.index()]);
            tangled[cycle.index()] = is_in_tangle || !cycles.is_reducible(cycle);
        }
        let (dominators, shortcuts) = (Dominators::new(body), vec![None; body.block_count()]);
        let mut flow = Self { body, dominators, cycles, order, ranks, tangled, shortcuts, shortcut_blocks: Vec::new() };
        flow.find_shortcuts();
        flow
    }

    pub fn reachable_count(&self) -> u32 {
        self.order.len() as u32
    }

    pub fn rank(&self, block: Block) -> u32 {
        self.ranks[block.index()]
    }

    pub fn block_at(&self, rank: u32) -> Block {
        self.order[rank as usize]
    }

    /// Whether `block` is in an irreducible cycle, so that a walk may come to it more than once.
    pub fn is_tangled(&self, block: Block) -> bool {
        self.cycles.innermost(block).is_some_and(|cycle| self.tangled[cycle.index()])
    }

    /// The reducible cycle whose header is `block`.
    pub fn loop_of(&self, block: Block) -> Option<Cycle> {
        self.cycles.headed_by(block).filter(|&cycle| self.cycles.is_reducible(cycle))
    }

    /// The blocks that a walk goes on to.
    pub fn onward(&self, block: Block) -> Blocks {
        match self.loop_of(block) {
            Some(cycle) => self.cycles.exits(cycle).into(),
            None => self.body.successors(block).collect(),
        }
    }

    /// Where paths from `block` first get out of the region that only `block` leads into.
    ///
    /// Lanes that took other paths cannot be met inside that region, so a walk may skip it. This is the dominance
    /// frontier, except that the exits of the cycle around `block` are never skipped: later iterations reach them too.
    pub fn shortcut(&self, block: Block) -> Option<&[Block]> {
        let range = self.shortcuts[block.index()].as_ref()?;
        Some(&self.shortcut_blocks[range.start as usize..range.end as usize])
    }

    /// A block is skipped by the closest block that may skip it, and those further up use that one's shortcut.
    fn find_shortcuts(&mut self) {
        let mut last_seen_from = vec![None; self.body.block_count()];
        let mut pending = Vec::new();
        for &block in self.order.iter().rev() {
            if self.is_tangled(block) {
                continue;
            }
            let level = self.cycles.around(block).find(|&cycle| self.cycles.header(cycle) != block);
            let is_private = |other: Block| {
                self.dominators.dominates(block, other) && level.is_none_or(|cycle| self.cycles.contains(cycle, other))
            };
            let mut frontier = Blocks::new();
            pending.extend(self.onward(block).into_iter().rev());
            while let Some(next) = pending.pop() {
                if last_seen_from[next.index()].replace(block) == Some(block) {
                    continue;
                }
                match self.shortcut(next) {
                    Some(beyond) if is_private(next) => pending.extend(beyond.iter().rev()),
                    None if is_private(next) && self.is_tangled(next) => pending.extend(self.onward(next)),
                    _ => frontier.push(next),
                }
            }
            if frontier.len() <= MAX_SHORTCUT {
                let start = self.shortcut_blocks.len() as u32;
                self.shortcut_blocks.extend(frontier);
                self.shortcuts[block.index()] = Some(start..self.shortcut_blocks.len() as u32);
            }
        }
    }
}

/// A depth-first search, last successor first, in which a cycle is one node until all that follows it is done.
fn rank_blocks(body: &Body, cycles: &Cycles) -> Vec<Block> {
    let mut is_done = vec![false; body.block_count()];
    let mut postorder = Vec::with_capacity(body.layout.len());
    // Each block comes with the cycle whose inside is being searched.
    let mut pending: Vec<(Block, Option<Cycle>)> = vec![(body.entry(), None)];
    while let Some(&(block, region)) = pending.last() {
        if is_done[block.index()] {
            pending.pop();
            continue;
        }
        let inner = cycles.around(block).take_while(|&cycle| Some(cycle) != region).last();
        let waiting = pending.len();
        let open = |next: Block, region: Option<Cycle>, is_done: &[bool]| {
            (!is_done[next.index()] && region.is_none_or(|it| cycles.contains(it, next))).then_some((next, region))
        };
        match inner {
            Some(cycle) => pending.extend(cycles.exits(cycle).iter().filter_map(|&exit| open(exit, region, &is_done))),
            None => pending.extend(body.successors(block).filter_map(|next| open(next, region, &is_done))),
        }
        if pending.len() == waiting {
            let finished = inner.map_or(block, |cycle| cycles.header(cycle));
            pending.pop();
            is_done[finished.index()] = true;
            postorder.push(finished);
            if inner.is_some() {
                pending.extend(body.successors(finished).filter_map(|next| open(next, inner, &is_done)));
            }
        }
    }
    postorder.reverse();
    postorder
}
