//! The locations and debug records of a function, against its subprogram.

use hashbrown::HashMap;

use super::{Check, DebugInfo, at, module_metadata, require};
use crate::debug_info::{DiKind, Key};
use crate::{Body, Entity, Global, Inst, Linkage, MdKind, Metadata, Node, Op, RecordKind, Result};

/// The variable that each argument number stands for.
type Arguments = HashMap<u64, Node>;

impl DebugInfo<'_> {
    pub(super) fn check_body(&self, function: Global, body: &Body) -> Result<()> {
        let subprogram = self.module.globals[function].attachment(MdKind::DBG);
        let mut arguments = Arguments::new();
        body.insts()
            .try_for_each(|inst| at(body[inst].position, self.check_inst(body, inst, subprogram, &mut arguments)))
    }

    #[inline]
    fn check_inst(&self, body: &Body, inst: Inst, subprogram: Option<Node>, arguments: &mut Arguments) -> Check {
        let data = &body[inst];
        let Some(location) = data.dbg else {
            require!(!data.op.is_debug_record(), "a debug record needs a location");
            require!(
                subprogram.is_none() || !self.calls_inlinable(body, inst),
                "a call that may be inlined needs a `!dbg`"
            );
            return Ok(());
        };
        require!(self.kinds[location.index()] == Some(DiKind::Location), "`!dbg` must be a `!DILocation`");
        require!(
            subprogram.is_none() || self.subprograms[location.index()] == subprogram,
            "the location lies in another function"
        );
        let Op::DebugRecord(kind) = data.op else { return Ok(()) };
        let Some(variable) = self.check_record(body, inst, kind, location)? else { return Ok(()) };
        if let Some(number) = self.store[variable].int_field(Key::Arg)
            && subprogram.is_some()
            && self.store[location].field(Key::InlinedAt).is_none()
        {
            require!(
                *arguments.entry(number).or_insert(variable) == variable,
                "two variables describe argument {number}"
            );
        }
        Ok(())
    }

    /// Whether it calls a definition with debug info that the linker cannot replace.
    fn calls_inlinable(&self, body: &Body, inst: Inst) -> bool {
        let Op::Call(call) = body[inst].op else { return false };
        let callee = body.operands(inst).first().and_then(|callee| self.module.tables.global_of(callee.as_const()?));
        callee.filter(|&callee| self.module.bodies.get(callee).is_some()).is_some_and(|callee| {
            let data = &self.module.globals[callee];
            let is_replaceable = matches!(data.linkage, Linkage::Weak | Linkage::LinkOnce);
            call.has_signature(data.value_type) && !is_replaceable && data.attachment(MdKind::DBG).is_some()
        })
    }

    /// Returns the variable that the record describes, unless it is a label.
    fn check_record(&self, body: &Body, inst: Inst, kind: RecordKind, location: Node) -> Check<Option<Node>> {
        let operands = body.operands(inst);
        let operand = |index: usize| operands.get(index).and_then(|&operand| module_metadata(body, operand));
        let node = |index, wanted: DiKind| {
            let found = operand(index).filter(|&found| self.kind(found) == Some(wanted)).and_then(Metadata::as_node);
            found.ok_or_else(|| format!("operand {index} of `#{}` must be a `!{}`", kind.keyword(), wanted.keyword()))
        };
        let subject = if kind == RecordKind::Label { node(0, DiKind::Label)? } else { node(1, DiKind::LocalVariable)? };
        let is_in_scope = self.subprogram_around(subject) == self.subprogram_around(location);
        require!(is_in_scope, "the record and its location lie in different subprograms");
        if kind == RecordKind::Label {
            return Ok(None);
        }
        let is_place = |index| match operand(index) {
            Some(Metadata::Node(node)) => self.store[node].operands().is_empty(),
            other => !matches!(other, Some(Metadata::String(_))),
        };
        require!(is_place(0), "a debug record must start with a value or `!{{}}`");
        if kind == RecordKind::Assign {
            node(3, DiKind::AssignId)?;
            require!(is_place(4), "the address of `#dbg_assign` must be a value or `!{{}}`");
        }
        self.check_variable_expression(subject, operand(2).unwrap_or(Metadata::Null))?;
        Ok(Some(subject))
    }
}
