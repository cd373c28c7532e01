//! Where the instructions that handle exceptions may stand.

use super::{Check, Verifier, at, require};
use crate::{Block, Body, Call, CallKind, Entity, Global, Inst, Op, Result};

/// Whether a body with this operation needs the checks here.
#[inline]
pub(super) fn is_involved(op: Op) -> bool {
    is_pad(op) || matches!(op, Op::Resume | Op::Call(Call { kind: CallKind::Invoke, .. }))
}

#[inline]
fn is_pad(op: Op) -> bool {
    matches!(op, Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. })
}

/// The first instruction of a block after its phis.
fn leader(body: &Body, block: Block) -> Option<Inst> {
    body[block].insts.iter().copied().find(|&inst| !matches!(body[inst].op, Op::Phi | Op::DebugRecord(_)))
}

impl Verifier<'_> {
    pub(super) fn check_exceptions(&self, function: Global, body: &Body) -> Result<()> {
        let has_personality = self.module.globals[function].as_function().is_some_and(|f| f.personality.is_some());
        let mut starts_with_pad = vec![false; body.block_count()];
        for &block in &body.layout {
            starts_with_pad[block.index()] = leader(body, block).is_some_and(|inst| is_pad(body[inst].op));
        }
        for &block in &body.layout {
            for &inst in &body[block].insts {
                at(body[inst].position, check_place(body, block, inst, has_personality))?;
            }
            at(body[body.terminator(block)].position, check_edges(body, block, &starts_with_pad))?;
        }
        Ok(())
    }
}

fn check_place(body: &Body, block: Block, inst: Inst, has_personality: bool) -> Check {
    let op = body[inst].op;
    if is_pad(op) || op == Op::Resume {
        require!(has_personality, "`{}` needs a function with a `personality`", op.keyword());
    }
    if is_pad(op) {
        let is_first = leader(body, block) == Some(inst) && block != body.entry();
        require!(is_first, "`{}` must come first in a block that is not the entry", op.keyword());
    }
    Ok(())
}

/// Unwinding leads to a pad, and nothing else does.
fn check_edges(body: &Body, block: Block, starts_with_pad: &[bool]) -> Check {
    for (index, target) in body.successors(block).enumerate() {
        let unwinds = match body[body.terminator(block)].op {
            Op::Call(call) => call.kind == CallKind::Invoke && index == 1,
            op => matches!(op, Op::CleanupRet | Op::CatchSwitch { .. }),
        };
        let is_pad = starts_with_pad[target.index()];
        require!(is_pad || !unwinds, "unwinding must lead to a block that starts with a pad, such as `landingpad`");
        require!(unwinds || !is_pad, "only unwinding may lead to a block that starts with a pad");
    }
    Ok(())
}
