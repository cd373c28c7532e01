//! The records of instructions.
//!
//! An operand is given by how far back its definition lies. Where the record does not imply its type and the
//! definition is still to come, the type follows.

use super::function::{FunctionWriter, value_operands};
use super::stream::Stream;
use super::{Unwritable, Written, flags};
use crate::bitcode::codes::{alloca, call, function::*};
use crate::bitcode::encodings::{CALL_KINDS, Coded, encode_binary, encode_signed};
use crate::{Access, Align, CallKind, CallView, Flags, Inst, InstData, Op, Symbol, Type, TypeData, Value};

/// Fields.
impl FunctionWriter<'_> {
    /// An operand whose type is implied.
    #[inline]
    fn push(&mut self, value: Value) {
        self.push_distance(self.id(value));
    }

    #[inline]
    fn push_distance(&mut self, id: u64) {
        self.fields.push((self.next_value as u32).wrapping_sub(id as u32).into());
    }

    #[inline]
    fn push_typed(&mut self, value: Value) {
        let id = self.id(value);
        self.push_distance(id);
        if id >= self.next_value {
            self.fields.push(self.type_id(value));
        }
    }

    #[inline]
    fn push_all_typed(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.push_typed(value));
    }

    /// The first operand, and another of its type.
    #[inline]
    fn push_pair(&mut self, pair: &[Value]) {
        self.push_typed(pair[0]);
        self.push(pair[1]);
    }

    /// An operand after its type.
    fn push_type_first(&mut self, value: Value) {
        self.fields.push(self.type_id(value));
        self.push(value);
    }

    /// Blocks, or values by their ids.
    #[inline]
    fn push_ids(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.fields.push(self.id(value)));
    }

    #[inline]
    fn push_type(&mut self, ty: Type) {
        self.fields.push(self.survey.types.id(ty));
    }

    /// The ordering and the scope of an access that is atomic.
    #[inline]
    fn push_atomic(&mut self, access: Access) {
        if let Some(ordering) = access.ordering {
            self.fields.extend([ordering.encode(), self.survey.sync_scopes.id(&access.scope.unwrap_or(Symbol::EMPTY))]);
        }
    }
}

impl FunctionWriter<'_> {
    /// Makes the fields of an instruction, and returns its code.
    #[inline]
    pub(super) fn instruction(&mut self, stream: &mut Stream, inst: Inst) -> Written<u64> {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        let flags = if data.flags == Flags::empty() { 0 } else { flags(data.op, data.flags)? };
        let (code, operation) = match data.op {
            Op::Binary(op) => {
                self.push_pair(operands);
                (BINARY, Some(encode_binary(op)))
            }
            Op::ICmp(predicate) => {
                self.push_pair(operands);
                (COMPARE, Some(predicate.encode()))
            }
            Op::FCmp(predicate) => {
                self.push_pair(operands);
                (COMPARE, Some(predicate.encode()))
            }
            Op::FNeg => {
                self.push_typed(operands[0]);
                (UNARY, Some(FNEG))
            }
            Op::Cast(op) => {
                self.push_typed(operands[0]);
                self.push_type(data.ty);
                (CAST, Some(op.encode()))
            }
            Op::Select => {
                self.push_pair(&operands[1..]);
                self.push_typed(operands[0]);
                (SELECT, None)
            }
            Op::Phi => {
                self.push_type(data.ty);
                for pair in operands.chunks_exact(2) {
                    let distance = self.next_value as i64 - self.id(pair[0]) as i64;
                    self.fields.extend([encode_signed(distance), self.id(pair[1])]);
                }
                (PHI, None)
            }
            Op::GetElementPtr(source) => {
                self.fields.push(flags);
                self.push_type(source);
                self.push_all_typed(operands);
                return Ok(GEP);
            }
            _ => match self.body.call(inst) {
                Some(call) => return self.call(stream, call, flags),
                None => (self.without_flags(inst, data, operands), None),
            },
        };
        if let Some(operation) = operation {
            self.fields.push(operation);
        }
        if flags != 0 {
            self.fields.push(flags);
        }
        Ok(code)
    }

    fn without_flags(&mut self, inst: Inst, data: &InstData, operands: &[Value]) -> u64 {
        let tables = &self.survey.module.tables;
        match data.op {
            Op::Ret | Op::Resume | Op::Freeze | Op::ExtractElement | Op::Unreachable => self.push_all_typed(operands),
            Op::InsertElement | Op::ShuffleVector => {
                self.push_pair(operands);
                self.push_typed(operands[2]);
            }
            Op::ExtractValue | Op::InsertValue => {
                let values = value_operands(self.body, inst);
                self.push_all_typed(values);
                self.fields
                    .extend(operands[values.len()..].iter().filter_map(|index| tables.bits_of(index.as_const()?)));
            }
            Op::Br => self.push_ids(operands),
            Op::CondBr => {
                self.push_ids(&operands[1..]);
                self.push(operands[0]);
            }
            Op::Switch | Op::IndirectBr => {
                self.push_type_first(operands[0]);
                self.push_ids(&operands[1..]);
            }
            Op::VaArg => {
                self.push_type_first(operands[0]);
                self.push_type(data.ty);
            }
            Op::Alloca { allocated, align, in_alloca, swift_error } => {
                self.push_type(allocated);
                self.fields.extend([self.type_id(operands[0]), self.id(operands[0])]);
                self.fields.push(pack_alloca(align, in_alloca, swift_error));
                // Left out, it is that of the reader's data layout. A module that names no target leaves that open.
                let module = self.survey.module;
                let is_open = data.ty == Type::PTR && module.layout_text.is_empty() && module.triple.is_empty();
                self.fields.extend(tables.address_space(data.ty).filter(|_| !is_open).map(u64::from));
            }
            Op::Load(_) | Op::Store(_) | Op::Fence(_) | Op::CmpXchg { .. } | Op::AtomicRmw(..) => {
                self.memory_access(data, operands);
            }
            _ => self.exception_handling(data, operands),
        }
        code_without_flags(data.op)
    }

    fn memory_access(&mut self, data: &InstData, operands: &[Value]) {
        match data.op {
            Op::Load(access) | Op::Store(access) => {
                operands.iter().rev().for_each(|&operand| self.push_typed(operand));
                if let Op::Load(_) = data.op {
                    self.push_type(data.ty);
                }
                self.fields.extend([access.align.encode(), access.volatile.into()]);
                self.push_atomic(access);
            }
            Op::CmpXchg { access, failure, weak } => {
                self.push_typed(operands[0]);
                self.push_pair(&operands[1..]);
                self.fields.push(access.volatile.into());
                self.push_atomic(access);
                self.fields.extend([failure.encode(), weak.into(), access.align.encode()]);
            }
            Op::AtomicRmw(op, access) => {
                self.push_all_typed(operands);
                self.fields.extend([op.encode(), access.volatile.into()]);
                self.push_atomic(access);
                self.fields.push(access.align.encode());
            }
            Op::Fence(access) => self.push_atomic(access),
            _ => {}
        }
    }

    fn exception_handling(&mut self, data: &InstData, operands: &[Value]) {
        if let Op::LandingPad { cleanup } = data.op {
            let tables = &self.survey.module.tables;
            self.push_type(data.ty);
            self.fields.extend([cleanup.into(), operands.len() as u64]);
            for &clause in operands {
                let is_filter = matches!(tables[self.body.type_of(tables, clause)], TypeData::Array { .. });
                self.fields.push(is_filter.into());
                self.push_typed(clause);
            }
            return;
        }
        let (pad, rest) = (operands[0], &operands[1..]);
        self.push(pad);
        match data.op {
            Op::CatchPad | Op::CleanupPad => {
                self.fields.push(rest.len() as u64);
                self.push_all_typed(rest);
            }
            Op::CatchSwitch { has_unwind_target } => {
                self.fields.push(rest.len() as u64 - u64::from(has_unwind_target));
                self.push_ids(rest);
            }
            _ => self.push_ids(rest),
        }
    }

    fn write_bundles(&mut self, stream: &mut Stream, view: &CallView) {
        for (tag, inputs) in view.bundles() {
            self.fields.push(self.survey.bundle_tags.id(&tag));
            for &input in inputs {
                if let Value::Metadata(_) = input {
                    self.fields.push(METADATA_INPUT);
                    self.push(input);
                } else {
                    self.push_typed(input);
                }
            }
            self.emit(stream, BUNDLE);
        }
    }

    #[inline]
    fn call(&mut self, stream: &mut Stream, view: CallView, flags: u64) -> Written<u64> {
        if view.bundles().len() > 0 {
            self.write_bundles(stream, &view);
        }
        let (conv, kind) = (u64::from(view.call.conv.0), view.call.kind);
        let packed = conv << call::CONVENTION_SHIFT | call::HAS_SIGNATURE;
        self.fields.push(self.survey.attribute_lists.id(view.call.attrs));
        let code = match kind {
            CallKind::Invoke => {
                self.fields.push(conv | call::INVOKE_HAS_SIGNATURE);
                self.push_ids(view.targets);
                INVOKE
            }
            CallKind::CallBr => {
                self.fields.extend([packed, self.id(view.targets[0]), view.targets.len() as u64 - 1]);
                self.push_ids(&view.targets[1..]);
                CALL_BR
            }
            _ => {
                let packed = packed | CALL_KINDS.iter().find(|known| known.0 == kind).map_or(0, |known| known.1);
                if flags == 0 {
                    self.fields.push(packed)
                } else {
                    self.fields.extend([packed | call::HAS_FLAGS, flags])
                }
                CALL
            }
        };
        if view.args.iter().any(|arg| arg.as_block().is_some()) {
            return Err(Unwritable::NoForm("a block as an argument"));
        }
        self.push_type(view.call.signature);
        self.push_typed(view.callee);
        let params = self.survey.module.tables.signature(view.call.signature).map_or(0, |signature| signature.1.len());
        let (fixed, variadic) = view.args.split_at(params.min(view.args.len()));
        fixed.iter().for_each(|&arg| self.push(arg));
        self.push_all_typed(variadic);
        Ok(code)
    }
}

fn code_without_flags(op: Op) -> u64 {
    match op {
        Op::Ret => RET,
        Op::Br | Op::CondBr => BR,
        Op::Switch => SWITCH,
        Op::IndirectBr => INDIRECT_BR,
        Op::Resume => RESUME,
        Op::CleanupRet => CLEANUP_RET,
        Op::CatchRet => CATCH_RET,
        Op::CatchSwitch { .. } => CATCH_SWITCH,
        Op::Alloca { .. } => ALLOCA,
        Op::Load(access) => access.ordering.map_or(LOAD, |_| ATOMIC_LOAD),
        Op::Store(access) => access.ordering.map_or(STORE, |_| ATOMIC_STORE),
        Op::Fence(_) => FENCE,
        Op::CmpXchg { .. } => CMPXCHG,
        Op::AtomicRmw(..) => ATOMIC_RMW,
        Op::Freeze => FREEZE,
        Op::VaArg => VA_ARG,
        Op::ExtractElement => EXTRACT_ELEMENT,
        Op::InsertElement => INSERT_ELEMENT,
        Op::ShuffleVector => SHUFFLE,
        Op::ExtractValue => EXTRACT_VALUE,
        Op::InsertValue => INSERT_VALUE,
        Op::LandingPad { .. } => LANDING_PAD,
        Op::CatchPad => CATCH_PAD,
        Op::CleanupPad => CLEANUP_PAD,
        Op::Unreachable => UNREACHABLE,
        _ => unreachable!("`{}` has a record of its own making", op.keyword()),
    }
}

fn pack_alloca(align: Align, in_alloca: bool, swift_error: bool) -> u64 {
    use alloca::*;
    let align = align.encode();
    let marks = HAS_TYPE | if in_alloca { IN_ALLOCA } else { 0 } | if swift_error { SWIFT_ERROR } else { 0 };
    align & ((1 << LOW_ALIGN_BITS) - 1) | align >> LOW_ALIGN_BITS << HIGH_ALIGN_SHIFT | marks
}
