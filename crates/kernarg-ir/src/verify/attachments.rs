//! The metadata that tells the optimiser facts about an instruction.

use super::types::Scalar;
use super::{Check, Verifier, require};
use crate::{Attachment, Body, CastOp, Const, Inst, InstData, MdKind, Metadata, Op, Type};

impl Verifier<'_> {
    #[inline]
    pub(super) fn check_attachments(&self, body: &Body, inst: Inst) -> Check {
        for &Attachment { kind, node } in body.attachments(inst) {
            let name = || self.module.metadata.kind_name(self.tables, kind).escape_ascii();
            require!(self.can_carry(&body[inst], kind), "`!{}` does not apply to this instruction", name());
            let operands = || self.module.metadata[node].tuple();
            let is_well_formed = match kind {
                MdKind::RANGE => self.are_ranges(operands(), self.types[body[inst].ty].element),
                MdKind::NOALIAS_ADDRSPACE => self.are_ranges(operands(), Type::I32),
                MdKind::NONNULL => operands().is_empty(),
                MdKind::ALIGN => self.single_number(operands(), Type::I64).is_some_and(u64::is_power_of_two),
                MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                    self.single_number(operands(), Type::I64).is_some()
                }
                MdKind::FPMATH => {
                    let accuracy = self.single_number(operands(), Type::FLOAT).map(|bits| f32::from_bits(bits as u32));
                    accuracy.is_some_and(|accuracy| accuracy > 0.0 && accuracy.is_finite())
                }
                MdKind::PROF => match *operands() {
                    [Metadata::String(name), ref weights @ ..] if self.tables[name] == *b"branch_weights" => {
                        let count = weights.iter().filter(|weight| weight.as_const().is_some()).count();
                        !matches!(body[inst].op, Op::CondBr | Op::Switch)
                            || count == body.operands(inst).iter().filter_map(|target| target.as_block()).count()
                    }
                    ref operands => matches!(operands, [Metadata::String(_), ..]),
                },
                _ => true,
            };
            require!(is_well_formed, "the node of `!{}` is malformed", name());
        }
        Ok(())
    }

    #[inline]
    fn can_carry(&self, data: &InstData, kind: MdKind) -> bool {
        let is_load = matches!(data.op, Op::Load(_));
        let is_pointer = || self.types[data.ty].is(Scalar::Pointer);
        let accesses = || matches!(data.op, Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Call(_));
        match kind {
            MdKind::TBAA => is_load || accesses() || data.op == Op::VaArg,
            MdKind::NOALIAS_ADDRSPACE => is_load || accesses(),
            MdKind::RANGE => is_load || matches!(data.op, Op::Call(_)),
            MdKind::NONNULL | MdKind::ALIGN => is_load && is_pointer(),
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                (is_load || data.op == Op::Cast(CastOp::IntToPtr)) && is_pointer()
            }
            MdKind::INVARIANT_GROUP => is_load || matches!(data.op, Op::Store(_)),
            MdKind::FPMATH => super::attributes::holds_floats(self.tables, data.ty),
            _ => true,
        }
    }

    /// The bits of a node's only operand, if that is a number of type `ty`.
    fn single_number(&self, operands: &[Metadata], ty: Type) -> Option<u64> {
        let [Metadata::Const(number)] = *operands else { return None };
        self.tables.bits_of(number).filter(|_| self.tables[number].ty == ty)
    }

    /// Whether these are pairs of different integers of type `ty`.
    fn are_ranges(&self, operands: &[Metadata], ty: Type) -> bool {
        let is_bound = |bound: Const| self.tables[bound].ty == ty && self.tables.is_number(bound);
        let is_range = |pair: &[Metadata]| match *pair {
            [Metadata::Const(low), Metadata::Const(high)] => low != high && is_bound(low) && is_bound(high),
            _ => false,
        };
        self.types[ty].is(Scalar::Int) && !operands.is_empty() && operands.chunks(2).all(is_range)
    }
}
