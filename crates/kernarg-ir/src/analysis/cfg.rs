//! The edges of the control-flow graph, backwards. [`Body::successors`] has them forwards.

use std::ops::Index;

use super::Lists;
use crate::{Block, Body, Entity, Value};

/// The blocks that branch to each block, once for each edge, in the order of LLVM's `; preds =`.
pub struct Predecessors(Lists<Block>);

impl Predecessors {
    /// Finds the predecessors of every block.
    pub fn new(body: &Body) -> Self {
        let mut edges = Vec::with_capacity(2 * body.layout.len());
        for &from in &body.layout {
            edges.extend(body.successors(from).map(|to| (to.index() as u32, from)));
        }
        let mut lists = Lists::reversed(body.block_count(), &edges);
        for order in &body.use_orders {
            if let Value::Block(block) = order.value {
                lists.permute(block.index(), &order.places);
            }
        }
        Self(lists)
    }
}

impl Index<Block> for Predecessors {
    type Output = [Block];

    #[inline]
    fn index(&self, block: Block) -> &[Block] {
        &self.0[block.index()]
    }
}
