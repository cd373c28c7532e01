//! Definitions dominate their uses, and phis match the edges into their blocks.

use std::cell::LazyCell;

use super::{Check, at, require};
use crate::analysis::{Dominators, Predecessors};
use crate::{Block, Body, Call, CallKind, Entity, Inst, Op, Result, Value};

/// A use that the order of the instructions alone does not justify.
pub(super) struct OpenUse {
    pub definition: Inst,
    pub user: Inst,
    pub operand: u32,
    pub block: Block,
}

/// Follows a walk over a body in order. Most uses are settled on the way, and need no dominator tree.
#[derive(Default)]
pub(super) struct Definitions {
    /// By instruction: its block, once the walk has passed it.
    blocks: Vec<Option<Block>>,
    /// The entry block, unless it ends in an `invoke`, whose result is not there on every way out.
    entry: Option<Block>,
    open: Vec<OpenUse>,
    /// The incoming edges of a phi, sorted.
    entries: Vec<(Block, Value)>,
}

impl Definitions {
    pub fn reset(&mut self, body: &Body) {
        self.blocks.clear();
        self.blocks.resize(body.inst_count(), None);
        self.entry =
            Some(body.entry()).filter(|&entry| body[entry].insts.last().is_some_and(|&last| !is_invoke(body, last)));
        self.open.clear();
    }

    #[inline]
    pub fn define(&mut self, inst: Inst, block: Block) {
        self.blocks[inst.index()] = Some(block);
    }

    /// Whether the walk has passed `definition`, in this block or the entry.
    #[inline]
    pub fn plainly_dominates(&self, definition: Inst, block: Block) -> bool {
        self.blocks[definition.index()].is_some_and(|home| home == block || Some(home) == self.entry)
    }

    #[inline]
    pub fn defer(&mut self, open: OpenUse) {
        self.open.push(open);
    }

    /// Ends the walk, which must have found the operands of every phi and terminator to be well-formed.
    pub fn check(&mut self, body: &Body) -> Result<()> {
        let predecessors = LazyCell::new(|| Predecessors::new(body));
        let mut sorted = Vec::new();
        for &block in body.layout.iter().filter(|&&block| matches!(body[body[block].insts[0]].op, Op::Phi)) {
            sorted.clear();
            sorted.extend_from_slice(&predecessors[block]);
            sorted.sort_unstable_by_key(|block| block.index());
            for &phi in body[block].insts.iter().take_while(|&&inst| matches!(body[inst].op, Op::Phi)) {
                at(body[phi].position, self.check_phi(body, phi, &sorted))?;
            }
        }
        let dominators = LazyCell::new(|| Dominators::new(body));
        let check =
            |open: &OpenUse| at(body[open.user].position, self.check_use(body, open, &dominators, &predecessors));
        self.open.iter().try_for_each(check)
    }

    fn check_phi(&mut self, body: &Body, phi: Inst, predecessors: &[Block]) -> Check {
        self.entries.clear();
        self.entries.extend(body.incoming(phi).map(|(value, block)| (block, value)));
        self.entries.sort_unstable_by_key(|(block, _)| block.index());
        require!(
            self.entries.iter().map(|(block, _)| block).eq(predecessors),
            "a phi needs one entry for each of the {} edges into its block, and no other",
            predecessors.len()
        );
        let agree = self.entries.array_windows().all(|[first, second]| first.0 != second.0 || first.1 == second.1);
        require!(agree, "the phi has different values for one block");
        Ok(())
    }

    fn check_use(
        &self,
        body: &Body,
        open: &OpenUse,
        dominators: &Dominators,
        predecessors: &LazyCell<Predecessors, impl FnOnce() -> Predecessors>,
    ) -> Check {
        // A phi uses a value at the end of the block that it comes from.
        let edge = (matches!(body[open.user].op, Op::Phi)).then(|| body.operands(open.user)[open.operand as usize + 1]);
        let edge = edge.and_then(Value::as_block);
        let block = edge.unwrap_or(open.block);
        let dominates = match self.blocks[open.definition.index()] {
            None => false,
            Some(_) if !dominators.is_reachable(block) => true,
            // The result of an `invoke` exists only along its normal edge.
            Some(home) if is_invoke(body, open.definition) => body.successors(home).next().is_some_and(|normal| {
                let mut entering = predecessors[normal].iter().filter(|&&from| !dominators.dominates(normal, from));
                let is_only_way_in = entering.next() == Some(&home) && entering.next().is_none();
                edge == Some(home) && open.block == normal || is_only_way_in && dominators.dominates(normal, block)
            }),
            Some(home) if home == block => edge.is_some(),
            Some(home) => dominators.dominates(home, block),
        };
        let name = || body.name_of(open.definition.into()).map(|name| format!("`%{}`", name.escape_ascii()));
        require!(
            dominates,
            "the definition of {} does not dominate this use",
            name().as_deref().unwrap_or("an operand")
        );
        Ok(())
    }
}

fn is_invoke(body: &Body, inst: Inst) -> bool {
    matches!(body[inst].op, Op::Call(Call { kind: CallKind::Invoke, .. }))
}
