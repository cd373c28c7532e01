//! Control-flow graphs for tests, as lists of successors.

use crate::{Block, Body, Entity, InstData, Op, Type, Value};

/// Up to 24 blocks, of which some may be unreachable. Nothing branches to the entry.
pub fn random_graph(rng: &mut fastrand::Rng) -> Vec<Vec<usize>> {
    let blocks = rng.usize(2..=24);
    (0..blocks).map(|_| (0..rng.usize(..=3)).map(|_| rng.usize(1..blocks)).collect()).collect()
}

/// A body that has nothing but these edges.
pub fn body_of(graph: &[Vec<usize>]) -> Body {
    let mut body = Body::default();
    for successors in graph {
        let targets: Vec<Value> = successors.iter().map(|&index| Block::new(index).into()).collect();
        let (block, branch) = (body.add_block(), body.add_inst(InstData::new(Op::IndirectBr, Type::VOID), &targets));
        body[block].insts.push(branch);
        body.layout.push(block);
    }
    body
}

/// For each block, whether a path of `allowed` blocks leads to it from `start`.
pub fn reached(graph: &[Vec<usize>], start: usize, allowed: impl Fn(usize) -> bool) -> Vec<bool> {
    let (mut seen, mut pending) = (vec![false; graph.len()], vec![start]);
    while let Some(block) = pending.pop() {
        if allowed(block) && !std::mem::replace(&mut seen[block], true) {
            pending.extend(&graph[block]);
        }
    }
    seen
}
