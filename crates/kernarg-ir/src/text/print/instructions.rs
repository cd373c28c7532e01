//! Instructions and debug records.

use super::attributes::calling_conv;
use super::constants::{condition, flags};
use super::function::FunctionPrinter;
use super::numbering::LoneNumbering;
use super::out::Out;
use super::types::address_space;
use crate::{
    Access, Attachment, AttrSet, CallKind, CallView, Inst, MdKind, Metadata, Op, Ordering, Type, TypeData, Value,
};

/// The break before the targets of an `invoke` and the clauses of a `landingpad`.
const CONTINUATION: &str = "\n          ";

impl FunctionPrinter<'_> {
    pub(super) fn instruction(&self, out: &mut Out, inst: Inst, lone: Option<&LoneNumbering>) {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        if let Op::DebugRecord(kind) = data.op {
            out.text("    #");
            out.text(kind.keyword());
            return out.parenthesized(|out| {
                operands.iter().for_each(|&operand| out.bracketed("", ", ", |out| self.value(out, operand)));
                self.printer.metadata(out, data.dbg.map_or(Metadata::Null, Metadata::Node));
            });
        }
        out.text("  ");
        if data.ty != Type::VOID {
            self.value(out, inst.into());
            out.text(" = ");
        }
        out.text(data.op.keyword());
        flags(out, data.flags);
        match self.body.call(inst) {
            Some(call) => self.call(out, call),
            None => self.operation(out, data.op, data.ty, operands),
        }
        if let Some(node) = data.dbg {
            self.printer.attachments(out, ", ", &[Attachment { kind: MdKind::DBG, node }], lone);
        }
        self.printer.attachments(out, ", ", self.body.attachments(inst), lone);
    }

    /// Each operand with its type, after a space.
    #[inline]
    fn typed_values(&self, out: &mut Out, values: &[Value]) {
        out.byte(b' ');
        out.commas(values, |out, &value| self.typed_value(out, value));
    }

    fn bracketed_values(&self, out: &mut Out, values: &[Value]) {
        out.bracketed(" [", "]", |out| out.commas(values, |out, &value| self.typed_value(out, value)));
    }

    #[inline]
    fn ty_after(&self, out: &mut Out, prefix: &str, ty: Type) {
        out.text(prefix);
        self.printer.ty(out, ty);
    }

    /// What follows the opcode and the flags.
    fn operation(&self, out: &mut Out, op: Op, ty: Type, operands: &[Value]) {
        match (op, operands) {
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                condition(out, op);
                self.typed_values(out, &[left]);
                out.text(", ");
                self.value(out, right);
            }
            (Op::Cast(_) | Op::VaArg, _) => {
                self.typed_values(out, operands);
                self.ty_after(out, if op == Op::VaArg { ", " } else { " to " }, ty);
            }
            (Op::GetElementPtr(source), _) => {
                self.ty_after(out, " ", source);
                out.byte(b',');
                self.typed_values(out, operands);
            }
            (Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. }, _) => {
                self.memory_operation(out, op, access, ty, operands);
            }
            (Op::Fence(access), _) => self.atomicity(out, access),
            (Op::Phi, _) => {
                self.ty_after(out, " ", ty);
                out.byte(b' ');
                out.commas(operands.chunks(2), |out, edge| {
                    out.bracketed("[ ", " ]", |out| out.commas(edge, |out, &value| self.value(out, value)));
                });
            }
            (Op::Alloca { .. }, _) => self.alloca(out, op, ty, operands),
            (Op::Ret, []) => out.text(" void"),
            (Op::Unreachable, _) => {}
            (Op::Switch, [_, _, cases @ ..]) => {
                self.typed_values(out, &operands[..2]);
                out.bracketed(" [", "\n  ]", |out| {
                    for case in cases.chunks(2) {
                        out.text("\n   ");
                        self.typed_values(out, case);
                    }
                });
            }
            (Op::IndirectBr, [address, targets @ ..]) => {
                self.typed_values(out, &[*address]);
                out.byte(b',');
                self.bracketed_values(out, targets);
            }
            (Op::ShuffleVector, &[first, second, Value::Const(mask)]) => {
                self.typed_values(out, &[first, second]);
                out.text(", ");
                self.printer.shuffle_mask(out, mask);
            }
            (Op::ExtractValue | Op::InsertValue, _) => {
                let (values, indices) = operands.split_at(if op == Op::ExtractValue { 1 } else { 2 });
                self.typed_values(out, values);
                let indices = indices.iter().filter_map(|index| self.printer.tables.bits_of(index.as_const()?));
                indices.for_each(|index| out.numbered(", ", index));
            }
            (Op::LandingPad { cleanup }, _) => self.landing_pad(out, cleanup, ty, operands),
            (
                Op::CleanupRet | Op::CatchRet | Op::CatchSwitch { .. } | Op::CatchPad | Op::CleanupPad,
                [pad, rest @ ..],
            ) => {
                self.funclet(out, op, *pad, rest);
            }
            _ => self.typed_values(out, operands),
        }
    }

    fn memory_operation(&self, out: &mut Out, op: Op, access: Access, ty: Type, operands: &[Value]) {
        out.text_if(matches!(op, Op::Load(_) | Op::Store(_)) && access.ordering.is_some(), " atomic");
        out.text_if(matches!(op, Op::CmpXchg { weak: true, .. }), " weak");
        out.text_if(access.volatile, " volatile");
        condition(out, op);
        if let Op::Load(_) = op {
            self.ty_after(out, " ", ty);
            out.byte(b',');
        }
        self.typed_values(out, operands);
        self.atomicity(out, access);
        if let Op::CmpXchg { failure, .. } = op {
            out.keyword(Some(failure.keyword()));
        }
        out.numbered(", align ", access.align.bytes());
    }

    #[inline]
    fn atomicity(&self, out: &mut Out, access: Access) {
        if let Some(scope) = access.scope {
            out.bracketed(" syncscope(", ")", |out| out.quoted(&self.printer.tables[scope]));
        }
        out.keyword(access.ordering.map(Ordering::keyword));
    }

    fn alloca(&self, out: &mut Out, op: Op, pointer: Type, count: &[Value]) {
        let Op::Alloca { allocated, align, in_alloca, swift_error } = op else { return };
        let tables = self.printer.tables;
        out.text_if(in_alloca, " inalloca");
        out.text_if(swift_error, " swifterror");
        self.ty_after(out, " ", allocated);
        if !matches!(*count, [Value::Const(one)] if tables[one].ty == Type::I32 && tables.bits_of(one) == Some(1)) {
            out.byte(b',');
            self.typed_values(out, count);
        }
        out.numbered(", align ", align.bytes());
        if let Some(space @ 1..) = tables.address_space(pointer) {
            out.byte(b',');
            address_space(out, space);
        }
    }

    fn call(&self, out: &mut Out, view: CallView) {
        let (printer, tables, call) = (self.printer, self.printer.tables, view.call);
        let attrs = &tables[call.attrs];
        calling_conv(out, call.conv);
        printer.attr_set(out, attrs.result);
        printer.code_address_space(out, tables.address_space(self.body.type_of(tables, view.callee)).unwrap_or(0));
        let result = tables.signature(call.signature).filter(|&(_, _, variadic)| !variadic).map(|(result, ..)| result);
        self.ty_after(out, " ", result.unwrap_or(call.signature));
        out.byte(b' ');
        self.value(out, view.callee);
        out.parenthesized(|out| {
            out.commas(view.args.iter().enumerate(), |out, (index, &argument)| {
                printer.ty(out, self.body.type_of(tables, argument));
                printer.attr_set(out, attrs.param(index));
                out.byte(b' ');
                self.value(out, argument);
            });
            let caller = || &tables[printer.module.globals[self.function].value_type];
            let forwards =
                call.kind == CallKind::MustTail && matches!(caller(), TypeData::Function { variadic: true, .. });
            out.text_if(forwards, if view.args.is_empty() { "..." } else { ", ..." });
        });
        if attrs.function != AttrSet::EMPTY {
            out.numbered(
                " #",
                self.lone_group(attrs.function).unwrap_or_else(|| printer.numbering.group(attrs.function)),
            );
        }
        if view.bundles().len() > 0 {
            out.bracketed(" [ ", " ]", |out| {
                out.commas(view.bundles(), |out, (tag, inputs)| {
                    out.quoted(&tables[tag]);
                    out.parenthesized(|out| out.commas(inputs, |out, &input| self.typed_value(out, input)));
                });
            });
        }
        if let [next, others @ ..] = view.targets {
            out.text(CONTINUATION);
            out.text("to");
            self.typed_values(out, &[*next]);
            if call.kind == CallKind::Invoke {
                self.unwind_target(out, others)
            } else {
                self.bracketed_values(out, others)
            }
        }
    }

    fn unwind_target(&self, out: &mut Out, target: &[Value]) {
        out.text(" unwind");
        if target.is_empty() { out.text(" to caller") } else { self.typed_values(out, target) }
    }

    fn landing_pad(&self, out: &mut Out, cleanup: bool, ty: Type, clauses: &[Value]) {
        self.ty_after(out, " ", ty);
        if cleanup {
            out.text(CONTINUATION);
            out.text("cleanup");
        }
        for &clause in clauses {
            let tables = self.printer.tables;
            out.text(CONTINUATION);
            out.text(if let TypeData::Array { .. } = tables[self.body.type_of(tables, clause)] {
                "filter"
            } else {
                "catch"
            });
            self.typed_values(out, &[clause]);
        }
    }

    /// The instructions of Windows' exception handling, whose first operand is a `pad`.
    fn funclet(&self, out: &mut Out, op: Op, pad: Value, rest: &[Value]) {
        out.text(if let Op::CleanupRet | Op::CatchRet = op { " from " } else { " within " });
        self.value(out, pad);
        match op {
            Op::CleanupRet => self.unwind_target(out, rest),
            Op::CatchRet => {
                out.text(" to");
                self.typed_values(out, rest);
            }
            Op::CatchSwitch { has_unwind_target } => {
                let (handlers, target) = rest.split_at(rest.len() - usize::from(has_unwind_target));
                self.bracketed_values(out, handlers);
                self.unwind_target(out, target);
            }
            _ => self.bracketed_values(out, rest),
        }
    }
}
