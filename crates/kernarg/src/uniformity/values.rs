//! Divergence that spreads from operands to their users.

use kernarg_ir::analysis::Uses;
use kernarg_ir::{Body, Entity, Inst, Value};

use super::Cause;
use super::sources::Rule;

/// The divergent instructions of a body, while they are being found.
///
/// The order of the work is LLVM's, last found first, because it shows in the order of the report's lists.
pub(super) struct Values<'a> {
    pub body: &'a Body,
    pub uses: &'a Uses,
    rules: Vec<Rule>,
    causes: Vec<Option<Cause>>,
    /// Divergent instructions whose consequences are still to be drawn.
    pending: Vec<Inst>,
}

impl<'a> Values<'a> {
    /// Starts from the divergent `parameters` and from the instructions that their `rules` make divergent.
    pub fn new(body: &'a Body, uses: &'a Uses, rules: Vec<Rule>, parameters: &[u32]) -> Self {
        let mut values = Self { body, uses, rules, causes: vec![None; body.inst_count()], pending: Vec::new() };
        for inst in body.insts() {
            if let Rule::Divergent(source) = values.rules[inst.index()] {
                values.mark(inst, Cause::Source(source));
            }
        }
        let sources = values.pending.len();
        parameters.iter().for_each(|&index| values.mark_users(Value::Param(index)));
        (0..sources).for_each(|index| values.mark_users(values.pending[index].into()));
        values
    }

    /// Spreads divergence until it comes to a terminator, and returns that.
    pub fn next_terminator(&mut self) -> Option<Inst> {
        while let Some(inst) = self.pending.pop() {
            self.mark_users(inst.into());
            if self.body[inst].op.is_terminator() {
                return Some(inst);
            }
        }
        None
    }

    pub fn is_divergent(&self, inst: Inst) -> bool {
        self.causes[inst.index()].is_some()
    }

    /// Whether `cause` would make a so far uniform instruction divergent.
    pub fn is_changed_by(&self, inst: Inst, cause: Cause) -> bool {
        !self.is_divergent(inst)
            && match self.rules[inst.index()] {
                Rule::Operands | Rule::Divergent(_) => true,
                Rule::Operand(operand) => cause.operand() == Some(operand),
                Rule::Uniform => false,
            }
    }

    pub fn mark(&mut self, inst: Inst, cause: Cause) {
        if self.is_changed_by(inst, cause) {
            self.causes[inst.index()] = Some(cause);
            self.pending.push(inst);
        }
    }

    fn mark_users(&mut self, value: Value) {
        self.uses.of(value).iter().for_each(|found| self.mark(found.user, Cause::Operand(value)));
    }

    /// The cause for each instruction that is divergent.
    pub fn into_causes(self) -> Vec<Option<Cause>> {
        self.causes
    }
}
