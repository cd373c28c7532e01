//! The nesting of a body's cycles, reducible or not.
//!
//! A cycle is a largest strongly connected region. Its header is the block of it that a depth-first search finds first,
//! and its children are the cycles that remain without the header. In an irreducible region the nesting therefore
//! depends on the search, which here takes the last successor first, as LLVM's does.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::Predecessors;
use crate::{Block, Body, Entity};

/// The place of a block that has none.
const NOWHERE: u32 = u32::MAX;

/// A cycle of one body. A child has a lower index than its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cycle(u32);

impl Entity for Cycle {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

struct CycleData {
    parent: Option<Cycle>,
    depth: u32,
    size: u32,
    entries: SmallVec<[Block; 4]>,
    exits: SmallVec<[Block; 4]>,
}

/// All cycles of a body. Unreachable blocks are in none. Every list is in the order in which LLVM prints it.
pub struct Cycles {
    cycles: Vec<CycleData>,
    innermost: Vec<Option<Cycle>>,
    /// The blocks of all cycles. Those of one cycle are contiguous and start with its header.
    blocks: Vec<Block>,
    /// Each block's index in `blocks`.
    places: Vec<u32>,
}

impl Cycles {
    /// Finds the cycles.
    pub fn new(body: &Body, predecessors: &Predecessors) -> Self {
        let search = Search::new(body);
        let mut builder = Builder::new(body, predecessors, &search);
        search.preorder.iter().rev().for_each(|&block| builder.collect_cycle_of(block));
        let mut cycles = builder.finish();
        cycles.find_exits(body);
        cycles
    }

    /// Every cycle, children before their parents.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Cycle> + ExactSizeIterator + use<> {
        (0..self.cycles.len()).map(Cycle::new)
    }

    /// The smallest cycle that contains `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Cycle> {
        self.innermost[block.index()]
    }

    /// The cycles that contain `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Cycle> + Clone {
        std::iter::successors(self.innermost(block), |&cycle| self.parent(cycle))
    }

    /// The cycle whose header is `block`.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Cycle> {
        self.innermost(block).filter(|&cycle| self.header(cycle) == block)
    }

    /// The smallest other cycle that contains `cycle`.
    pub fn parent(&self, cycle: Cycle) -> Option<Cycle> {
        self.cycles[cycle.index()].parent
    }

    /// 1 for a cycle without a parent.
    pub fn depth(&self, cycle: Cycle) -> u32 {
        self.cycles[cycle.index()].depth
    }

    /// The first of its entries.
    #[inline]
    pub fn header(&self, cycle: Cycle) -> Block {
        self.entries(cycle)[0]
    }

    /// The blocks of `cycle` that a reachable block outside it branches to.
    #[inline]
    pub fn entries(&self, cycle: Cycle) -> &[Block] {
        &self.cycles[cycle.index()].entries
    }

    /// The blocks outside `cycle` that a block of it branches to, each once.
    pub fn exits(&self, cycle: Cycle) -> &[Block] {
        &self.cycles[cycle.index()].exits
    }

    /// Its blocks, with those of its children.
    pub fn blocks(&self, cycle: Cycle) -> &[Block] {
        &self.blocks[self.range(cycle)]
    }

    /// Whether its header is its only entry.
    #[inline]
    pub fn is_reducible(&self, cycle: Cycle) -> bool {
        self.entries(cycle).len() == 1
    }

    /// Whether `block` is in `cycle` or in a child of it. This takes constant time.
    #[inline]
    pub fn contains(&self, cycle: Cycle, block: Block) -> bool {
        self.range(cycle).contains(&(self.places[block.index()] as usize))
    }

    #[inline]
    fn range(&self, cycle: Cycle) -> Range<usize> {
        let start = self.places[self.header(cycle).index()] as usize;
        start..start + self.cycles[cycle.index()].size as usize
    }

    /// A child's exits stand in for its blocks, so that deep nests are not scanned once for each level.
    fn find_exits(&mut self, body: &Body) {
        let mut last_exited = vec![None; body.block_count()];
        for cycle in self.iter() {
            let mut exits = SmallVec::new();
            let mut note = |target: Block| {
                if !self.contains(cycle, target) && last_exited[target.index()].replace(cycle) != Some(cycle) {
                    exits.push(target);
                }
            };
            let mut rest = self.blocks(cycle);
            while let Some(&block) = rest.first() {
                let child = self.innermost(block).filter(|&inner| inner != cycle);
                match child {
                    Some(child) => self.exits(child).iter().copied().for_each(&mut note),
                    None => body.successors(block).for_each(&mut note),
                }
                rest = &rest[child.map_or(1, |child| self.blocks(child).len())..];
            }
            self.cycles[cycle.index()].exits = exits;
        }
    }
}

/// A depth-first search.
struct Search {
    preorder: Vec<Block>,
    /// By block: the part of `preorder` that is its subtree.
    subtrees: Vec<Range<u32>>,
}

impl Search {
    fn new(body: &Body) -> Self {
        let mut subtrees = vec![NOWHERE..NOWHERE; body.block_count()];
        let mut preorder = Vec::with_capacity(body.layout.len());
        let mut pending = vec![(body.entry(), false)];
        while let Some((block, is_finished)) = pending.pop() {
            let subtree = &mut subtrees[block.index()];
            if is_finished {
                subtree.end = preorder.len() as u32;
            } else if subtree.start == NOWHERE {
                subtree.start = preorder.len() as u32;
                preorder.push(block);
                pending.push((block, true));
                pending.extend(body.successors(block).map(|successor| (successor, false)));
            }
        }
        Self { preorder, subtrees }
    }

    fn is_reachable(&self, block: Block) -> bool {
        self.subtrees[block.index()].start != NOWHERE
    }

    fn is_below(&self, block: Block, ancestor: Block) -> bool {
        self.subtrees[ancestor.index()].contains(&self.subtrees[block.index()].start)
    }
}

/// Collects cycles from the inside out. The blocks of each are a linked list, so that a parent takes a child's at once.
struct Builder<'a> {
    predecessors: &'a Predecessors,
    search: &'a Search,
    cycles: Vec<CycleData>,
    innermost: Vec<Option<Cycle>>,
    next: Vec<Option<Block>>,
    /// By cycle: the end of its list.
    tails: Vec<Block>,
    /// By cycle: itself or an ancestor, as a union-find forest.
    outer: Vec<Cycle>,
    pending: Vec<Block>,
}

impl<'a> Builder<'a> {
    fn new(body: &Body, predecessors: &'a Predecessors, search: &'a Search) -> Self {
        Self {
            predecessors,
            search,
            cycles: Vec::new(),
            innermost: vec![None; body.block_count()],
            next: vec![None; body.block_count()],
            tails: Vec::new(),
            outer: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// Makes a cycle of the blocks below `header` in the search that lead back to it, if there are any.
    fn collect_cycle_of(&mut self, header: Block) {
        self.queue_predecessors(header, header);
        if self.pending.is_empty() {
            return;
        }
        let cycle = Cycle::new(self.cycles.len());
        let mut data = CycleData { parent: None, depth: 1, size: 1, entries: smallvec![header], exits: smallvec![] };
        let mut tail = header;
        self.innermost[header.index()] = Some(cycle);
        self.outer.push(cycle);
        while let Some(block) = self.pending.pop() {
            let (last, size, ways_in) = match self.outermost(block) {
                Some(known) if known == cycle => continue,
                Some(child) => {
                    self.outer[child.index()] = cycle;
                    let child_data = &mut self.cycles[child.index()];
                    child_data.parent = Some(cycle);
                    (self.tails[child.index()], child_data.size, child_data.entries.clone())
                }
                None => {
                    self.innermost[block.index()] = Some(cycle);
                    (block, 1, smallvec![block])
                }
            };
            self.next[tail.index()] = Some(ways_in[0]);
            tail = last;
            data.size += size;
            data.entries.extend(ways_in.into_iter().filter(|&way_in| self.queue_predecessors(way_in, header)));
        }
        self.cycles.push(data);
        self.tails.push(tail);
    }

    /// Queues the predecessors of `block` that lie below `header`, and tells whether control also comes from elsewhere.
    fn queue_predecessors(&mut self, block: Block, header: Block) -> bool {
        let mut is_entry = false;
        for &predecessor in &self.predecessors[block] {
            if self.search.is_below(predecessor, header) {
                self.pending.push(predecessor);
            } else {
                is_entry |= self.search.is_reachable(predecessor);
            }
        }
        is_entry
    }

    fn outermost(&mut self, block: Block) -> Option<Cycle> {
        let mut cycle = self.innermost[block.index()]?;
        while self.outer[cycle.index()] != cycle {
            let grandparent = self.outer[self.outer[cycle.index()].index()];
            self.outer[cycle.index()] = grandparent;
            cycle = grandparent;
        }
        Some(cycle)
    }

    fn finish(self) -> Cycles {
        let Self { mut cycles, innermost, next, .. } = self;
        let mut blocks = Vec::new();
        for index in (0..cycles.len()).rev() {
            match cycles[index].parent {
                Some(parent) => cycles[index].depth = cycles[parent.index()].depth + 1,
                None => blocks.extend(std::iter::successors(Some(cycles[index].entries[0]), |it| next[it.index()])),
            }
        }
        let mut places = vec![NOWHERE; innermost.len()];
        (0..).zip(&blocks).for_each(|(place, block)| places[block.index()] = place);
        Cycles { cycles, innermost, blocks, places }
    }
}

#[cfg(test)]
mod tests {
    use super::super::graphs::{body_of, random_graph, reached};
    use super::*;

    fn cycles_of(graph: &[Vec<usize>]) -> Cycles {
        let body = body_of(graph);
        Cycles::new(&body, &Predecessors::new(&body))
    }

    fn sorted(blocks: &[Block]) -> Vec<usize> {
        let mut indices: Vec<usize> = blocks.iter().map(|block| block.index()).collect();
        indices.sort_unstable();
        indices
    }

    #[test]
    fn cycles_are_the_strongly_connected_regions_of_their_parents() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let graph = random_graph(&mut rng);
            let (cycles, live) = (cycles_of(&graph), reached(&graph, 0, |_| true));
            let all = || 0..graph.len();
            // The closed paths through `start` that stay within `parent` and avoid its header.
            let region = |start: usize, parent: Option<Cycle>| -> Vec<usize> {
                let inside = |it: Cycle, block: Block| cycles.contains(it, block) && cycles.header(it) != block;
                let allowed = |index: usize| live[index] && parent.is_none_or(|it| inside(it, Block::new(index)));
                let leads = |from: usize, to: usize| graph[from].iter().any(|&next| reached(&graph, next, allowed)[to]);
                all().filter(|&other| leads(start, other) && leads(other, start)).collect()
            };
            for cycle in cycles.iter() {
                let blocks = region(cycles.header(cycle).index(), cycles.parent(cycle));
                let is_edge = |from: usize, to: usize| live[from] && graph[from].contains(&to);
                let crosses =
                    |to| all().any(|from| is_edge(from, to) && blocks.contains(&from) != blocks.contains(&to));
                let (entries, exits) = all().filter(|&to| crosses(to)).partition(|to| blocks.contains(to));
                assert_eq!((sorted(cycles.entries(cycle)), sorted(cycles.exits(cycle))), (entries, exits), "{graph:?}");
                assert_eq!(sorted(cycles.blocks(cycle)), blocks, "{graph:?}");
                assert_eq!(cycles.depth(cycle) as usize, cycles.around(cycles.header(cycle)).count());
            }
            for block in all() {
                assert_eq!(region(block, cycles.innermost(Block::new(block))), [0; 0], "{graph:?}");
            }
        }
    }

    #[test]
    fn the_last_successor_becomes_the_header() {
        let cycles = cycles_of(&[vec![1, 2], vec![2], vec![1]]);
        assert_eq!(cycles.entries(Cycle::new(0)), [Block::new(2), Block::new(1)]);
    }

    #[test]
    fn a_deep_nest_needs_no_deep_stack() {
        const DEPTH: usize = 50_000;
        let headers = (0..=DEPTH).map(|block| vec![block + 1]);
        let latches = (0..DEPTH).map(|level| vec![DEPTH - level, DEPTH + level + 2]);
        let cycles = cycles_of(&headers.chain(latches).chain([vec![]]).collect::<Vec<_>>());
        assert_eq!(cycles.depth(Cycle::new(0)) as usize, DEPTH);
    }
}
