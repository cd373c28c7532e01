//! Which blocks lie on every path from the entry to another.
//!
//! This is Lengauer and Tarjan's algorithm with path compression. Unlike the iterative and Semi-NCA ones, it has no
//! shape of graph on which it is quadratic.

use smallvec::{SmallVec, smallvec};

use crate::{Block, Body, Entity};

/// Most bodies have few blocks, and then nothing is allocated.
type Small<T> = SmallVec<[T; 16]>;

/// The end of a linked list, or a block that the search has not reached.
const NONE: u32 = u32::MAX;

/// The dominator tree of a body. Every query takes constant time.
pub struct Dominators {
    nodes: Small<TreeNode>,
}

/// A block's place in a preorder walk of the tree, where its subtree is a contiguous range.
#[derive(Clone, Copy)]
struct TreeNode {
    parent: Option<Block>,
    first: u32,
    size: u32,
}

impl TreeNode {
    const UNREACHABLE: Self = Self { parent: None, first: NONE, size: 0 };
}

impl Dominators {
    /// Builds the tree.
    pub fn new(body: &Body) -> Self {
        let mut nodes: Small<TreeNode> = smallvec![TreeNode::UNREACHABLE; body.block_count()];
        nodes[body.entry().index()] = TreeNode { parent: None, first: 0, size: 1 };
        if body.layout.len() > 1 {
            let mut search = Search::new(body);
            search.find_dominators();
            search.number_tree(&mut nodes);
        }
        Self { nodes }
    }

    /// Whether some path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].first != NONE
    }

    /// Whether every path from the entry to `block` passes through `dominator`.
    ///
    /// A block dominates itself, and every block dominates one that is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (above, below) = (self.nodes[dominator.index()], self.nodes[block.index()]);
        below.first == NONE || below.first.wrapping_sub(above.first) < above.size
    }

    /// Whether `dominator` dominates `block` and is another block.
    #[inline]
    pub fn strictly_dominates(&self, dominator: Block, block: Block) -> bool {
        dominator != block && self.dominates(dominator, block)
    }

    /// The closest strict dominator. The entry and unreachable blocks have none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent
    }
}

/// A reachable block. Vertices refer to each other by the order in which a depth-first search found them.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// The parent in the search, until path compression moves it up.
    ancestor: u32,
    semidominator: u32,
    /// The vertex with the least semidominator between this one and its ancestor.
    best: u32,
    dominator: u32,
    /// The head of the list of edges into it.
    last_edge: u32,
    /// The head of the list of vertices whose semidominator it is, and its own link in such a list.
    bucket: u32,
    next_in_bucket: u32,
}

impl Vertex {
    fn new(block: Block, number: u32, parent: u32) -> Self {
        Self {
            block,
            ancestor: parent,
            semidominator: number,
            best: number,
            dominator: parent,
            last_edge: NONE,
            bucket: NONE,
            next_in_bucket: NONE,
        }
    }
}

#[derive(Clone, Copy)]
struct Edge {
    from: u32,
    previous: u32,
}

struct Search {
    vertices: Small<Vertex>,
    /// The edges that are not in the search's own tree.
    edges: Small<Edge>,
    path: Small<u32>,
}

impl Search {
    fn new(body: &Body) -> Self {
        let mut numbers: Small<u32> = smallvec![NONE; body.block_count()];
        let mut vertices: Small<Vertex> = Small::with_capacity(body.layout.len());
        let mut edges = Small::new();
        let mut pending: Small<(u32, Block)> = smallvec![(0, body.entry())];
        while let Some((from, block)) = pending.pop() {
            let number = &mut numbers[block.index()];
            if *number == NONE {
                *number = vertices.len() as u32;
                vertices.push(Vertex::new(block, *number, from));
                body.successors(block).for_each(|successor| pending.push((*number, successor)));
            } else {
                let previous = std::mem::replace(&mut vertices[*number as usize].last_edge, edges.len() as u32);
                edges.push(Edge { from, previous });
            }
        }
        Self { vertices, edges, path: Small::new() }
    }

    fn find_dominators(&mut self) {
        let (vertices, edges) = (&mut *self.vertices, &*self.edges);
        for current in (0..vertices.len() as u32).rev() {
            let mut waiting = vertices[current as usize].bucket;
            while waiting != NONE {
                let best = best_above(vertices, &mut self.path, waiting, current);
                let is_final = vertices[best as usize].semidominator == current;
                vertices[waiting as usize].dominator = if is_final { current } else { best };
                waiting = vertices[waiting as usize].next_in_bucket;
            }
            let Vertex { ancestor: mut semidominator, last_edge: mut edge, .. } = vertices[current as usize];
            while edge != NONE {
                let Edge { from, previous } = edges[edge as usize];
                let best = best_above(vertices, &mut self.path, from, current);
                semidominator = semidominator.min(vertices[best as usize].semidominator);
                edge = previous;
            }
            let next_in_bucket = std::mem::replace(&mut vertices[semidominator as usize].bucket, current);
            let vertex = &mut vertices[current as usize];
            (vertex.semidominator, vertex.next_in_bucket) = (semidominator, next_in_bucket);
        }
        for current in 1..vertices.len() {
            let Vertex { dominator, semidominator, .. } = vertices[current];
            if dominator != semidominator {
                vertices[current].dominator = vertices[dominator as usize].dominator;
            }
        }
    }

    /// A vertex comes after its dominator, so one sweep each way gives the sizes and then the ranges of the subtrees.
    fn number_tree(&self, nodes: &mut [TreeNode]) {
        let links = self.vertices[1..].iter().map(|it| (it.block, self.vertices[it.dominator as usize].block));
        for (block, parent) in links.clone().rev() {
            // The block goes behind the siblings met so far; `first` is relative to the parent's for now.
            let size = nodes[block.index()].size.max(1);
            let first = nodes[parent.index()].size.max(1);
            nodes[block.index()] = TreeNode { parent: Some(parent), first, size };
            nodes[parent.index()].size = first + size;
        }
        for (block, parent) in links {
            nodes[block.index()].first += nodes[parent.index()].first;
        }
    }
}

/// The vertex with the least semidominator among `start` and those of its ancestors that come after `current`.
fn best_above(vertices: &mut [Vertex], path: &mut Small<u32>, start: u32, current: u32) -> u32 {
    if start <= current {
        return start;
    }
    let mut top = start;
    while vertices[top as usize].ancestor > current {
        path.push(top);
        top = vertices[top as usize].ancestor;
    }
    let Vertex { ancestor, mut best, .. } = vertices[top as usize];
    while let Some(below) = path.pop() {
        let own = vertices[below as usize].best;
        if vertices[own as usize].semidominator <= vertices[best as usize].semidominator {
            best = own;
        }
        (vertices[below as usize].ancestor, vertices[below as usize].best) = (ancestor, best);
    }
    best
}

#[cfg(test)]
mod tests {
    use super::super::graphs::{body_of, random_graph, reached};
    use super::*;

    #[test]
    fn a_dominator_is_a_block_without_which_another_is_cut_off() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let graph = random_graph(&mut rng);
            let tree = Dominators::new(&body_of(&graph));
            for (removed, is_reachable) in reached(&graph, 0, |_| true).into_iter().enumerate() {
                assert_eq!(tree.is_reachable(Block::new(removed)), is_reachable, "{graph:?}");
                for (block, still_reached) in reached(&graph, 0, |block| block != removed).into_iter().enumerate() {
                    assert_eq!(tree.dominates(Block::new(removed), Block::new(block)), !still_reached, "{graph:?}");
                }
            }
        }
    }

    #[test]
    fn a_long_ladder_needs_no_deep_stack() {
        const RUNGS: usize = 100_000;
        let mut graph: Vec<Vec<usize>> = (0..RUNGS).map(|rung| vec![RUNGS, rung + 1, rung.max(1)]).collect();
        graph.push(vec![1]);
        let tree = Dominators::new(&body_of(&graph));
        assert_eq!(tree.parent(Block::new(RUNGS)), Some(Block::new(0)));
        assert_eq!(tree.parent(Block::new(RUNGS - 1)), Some(Block::new(RUNGS - 2)));
    }
}
