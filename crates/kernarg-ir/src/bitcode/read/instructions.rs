//! The records of instructions.
//!
//! An operand is given by how far back its definition lies. Where the record does not imply its type and the
//! definition is still to come, the type follows.

use super::fault::{Parsed, corrupt, ensure, entry, unknown};
use super::function::FunctionReader;
use super::globals::convention;
use super::record::{self, Record, address_space, decoded};
use crate::bitcode::codes::{alloca, call, function::*};
use crate::bitcode::encodings::{CALL_KINDS, decode_comparison};
use crate::{Access, Align, Bundle, Call, CallKind, CallingConv, InstData, Op, Symbol, Tables, Type, Value};

/// Operands. Those that start with `push` add to the operands of the instruction.
impl<'a> FunctionReader<'a> {
    #[inline]
    fn tables(&self) -> &'a Tables {
        &self.reader.module.tables
    }

    #[inline]
    fn absolute(&self, distance: u64) -> u64 {
        (self.scope.values.next_id() as u32).wrapping_sub(distance as u32).into()
    }

    #[inline]
    fn ty(&self, record: &mut Record) -> Parsed<Type> {
        self.reader.ty(record.field()?)
    }

    #[inline(always)]
    pub(super) fn typed_value(&mut self, record: &mut Record) -> Parsed<(Value, Type)> {
        let id = self.absolute(record.field()?);
        if let Some(known) = self.scope.values.get(id) {
            return Ok((known.value, known.ty));
        }
        let ty = self.ty(record)?;
        Ok((self.scope.await_value(id, ty)?, ty))
    }

    #[inline(always)]
    fn push_typed(&mut self, record: &mut Record) -> Parsed<Type> {
        let (value, ty) = self.typed_value(record)?;
        self.operands.push(value);
        Ok(ty)
    }

    #[inline(always)]
    fn push_absolute(&mut self, id: u64, ty: Type) -> Parsed {
        let value = self.scope.value(id, ty)?;
        self.operands.push(value);
        Ok(())
    }

    /// An operand whose type is implied.
    #[inline(always)]
    fn push(&mut self, record: &mut Record, ty: Type) -> Parsed {
        self.push_absolute(self.absolute(record.field()?), ty)
    }

    fn push_metadata(&mut self, record: &mut Record) -> Parsed {
        let operand = self.scope.operand(self.absolute(record.field()?))?.clone();
        self.operands.push(self.body.add_metadata(operand));
        Ok(())
    }

    #[inline]
    fn push_block(&mut self, id: u64) -> Parsed {
        self.operands.push(self.block(id)?.into());
        Ok(())
    }

    fn push_blocks(&mut self, ids: &[u64]) -> Parsed {
        ids.iter().try_for_each(|&id| self.push_block(id))
    }

    /// The indices into an aggregate. Returns the type of the member that they select.
    fn push_indices(&mut self, record: &mut Record, aggregate: Type) -> Parsed<Type> {
        let (tables, indices) = (self.tables(), record.rest());
        self.operands.extend(indices.iter().map(|&index| Value::Const(tables.const_bits(Type::I32, index))));
        let member = tables.indexed_type(aggregate, indices.iter().copied()).filter(|_| !indices.is_empty());
        member.ok_or_else(|| corrupt("an index lies outside its aggregate"))
    }

    pub(super) fn read_bundle(&mut self, record: &mut Record) -> Parsed {
        let tag = *entry(&self.reader.bundle_tags, record.field()?, "bundle tag")?;
        while let Some(&first) = record.fields.first() {
            if first == METADATA_INPUT {
                record.optional();
                self.push_metadata(record)?;
            } else {
                self.push_typed(record)?;
            }
        }
        self.bundles.push(Bundle { tag, inputs: self.operands.len() as u32 });
        self.bundle_inputs.append(&mut self.operands);
        Ok(())
    }
}

impl FunctionReader<'_> {
    /// Reads an instruction, and leaves its operands in `self.operands`.
    #[inline]
    pub(super) fn instruction(&mut self, record: &mut Record) -> Parsed<InstData> {
        let (op, ty) = match record.code {
            BINARY => {
                let ty = self.push_typed(record)?;
                self.push(record, ty)?;
                (self.reader.binary_op(record.field()?, ty)?, ty)
            }
            UNARY => {
                let ty = self.push_typed(record)?;
                record.expect_field(FNEG, "unary operation")?;
                (Op::FNeg, ty)
            }
            CAST => {
                self.push_typed(record)?;
                let to = self.ty(record)?;
                (Op::Cast(record.coded()?), to)
            }
            COMPARE => {
                let ty = self.push_typed(record)?;
                self.push(record, ty)?;
                let code = record.field()?;
                let op = decode_comparison(code).ok_or_else(|| unknown("predicate", code))?;
                if ty != self.last_comparison.0 {
                    self.last_comparison = (ty, self.tables().with_shape_of(ty, Type::I1));
                }
                (op, self.last_comparison.1)
            }
            SELECT => {
                let (if_true, ty) = self.typed_value(record)?;
                let if_false = self.scope.value(self.absolute(record.field()?), ty)?;
                let (condition, _) = self.typed_value(record)?;
                self.operands.extend_from_slice(&[condition, if_true, if_false]);
                (Op::Select, ty)
            }
            PHI => (Op::Phi, self.phi(record)?),
            FREEZE => (Op::Freeze, self.push_typed(record)?),
            GEP => return self.gep(record),
            CALL => return self.call(record),
            INVOKE | CALL_BR => return self.branching_call(record),
            RET | BR | SWITCH | INDIRECT_BR | UNREACHABLE => (self.branch(record)?, Type::VOID),
            EXTRACT_ELEMENT | INSERT_ELEMENT | SHUFFLE | EXTRACT_VALUE | INSERT_VALUE => self.member_access(record)?,
            ALLOCA => self.alloca(record)?,
            LOAD | ATOMIC_LOAD | STORE | ATOMIC_STORE | FENCE | CMPXCHG | ATOMIC_RMW => self.memory_access(record)?,
            VA_ARG => {
                let list = self.ty(record)?;
                self.push(record, list)?;
                (Op::VaArg, self.ty(record)?)
            }
            _ => self.exception_handling(record)?,
        };
        Ok(InstData::with_flags(op, record.flags(op)?, ty))
    }

    fn phi(&mut self, record: &mut Record) -> Parsed<Type> {
        let ty = self.ty(record)?;
        while record.fields.len() >= 2 {
            self.push_absolute(self.absolute(record.signed()? as u64), ty)?;
            self.push_block(record.field()?)?;
        }
        Ok(ty)
    }

    fn gep(&mut self, record: &mut Record) -> Parsed<InstData> {
        let (flags, op) = (record.field()?, Op::GetElementPtr(self.ty(record)?));
        let mut ty = self.push_typed(record)?;
        while !record.is_empty() {
            ty = self.tables().gep_type(ty, [self.push_typed(record)?]);
        }
        Ok(InstData::with_flags(op, record::flags(op, flags)?, ty))
    }

    #[inline]
    fn branch(&mut self, record: &mut Record) -> Parsed<Op> {
        Ok(match record.code {
            RET if record.is_empty() => Op::Ret,
            RET => self.push_typed(record).map(|_| Op::Ret)?,
            BR if record.fields.len() == 1 => self.push_block(record.field()?).map(|()| Op::Br)?,
            BR => {
                let targets = record.take(2)?;
                self.push(record, Type::I1)?;
                self.push_blocks(targets).map(|()| Op::CondBr)?
            }
            SWITCH => {
                let ty = self.ty(record)?;
                self.push(record, ty)?;
                self.push_block(record.field()?)?;
                while let Some(case) = record.optional() {
                    self.push_absolute(case, ty)?;
                    self.push_block(record.field()?)?;
                }
                Op::Switch
            }
            INDIRECT_BR => {
                let ty = self.ty(record)?;
                self.push(record, ty)?;
                self.push_blocks(record.rest()).map(|()| Op::IndirectBr)?
            }
            _ => Op::Unreachable,
        })
    }

    fn member_access(&mut self, record: &mut Record) -> Parsed<(Op, Type)> {
        let whole = self.push_typed(record)?;
        Ok(match record.code {
            EXTRACT_ELEMENT => {
                self.push_typed(record)?;
                (Op::ExtractElement, self.reader.lane_type(whole)?)
            }
            INSERT_ELEMENT => {
                self.push(record, self.reader.lane_type(whole)?)?;
                self.push_typed(record)?;
                (Op::InsertElement, whole)
            }
            SHUFFLE => {
                self.push(record, whole)?;
                let mask = self.push_typed(record)?;
                (Op::ShuffleVector, self.reader.shuffle_type(whole, mask)?)
            }
            EXTRACT_VALUE => (Op::ExtractValue, self.push_indices(record, whole)?),
            _ => {
                let member = self.push_typed(record)?;
                ensure(self.push_indices(record, whole)? == member, "a member has the wrong type")?;
                (Op::InsertValue, whole)
            }
        })
    }

    fn alloca(&mut self, record: &mut Record) -> Parsed<(Op, Type)> {
        use alloca::*;
        let (allocated, count_type) = (self.ty(record)?, self.ty(record)?);
        self.push_absolute(record.field()?, count_type)?;
        let packed = record.field()?;
        ensure(packed & HAS_TYPE != 0, "an `alloca` has no type")?;
        let align = decoded(packed & ((1 << LOW_ALIGN_BITS) - 1) | packed >> HIGH_ALIGN_SHIFT << LOW_ALIGN_BITS)?;
        let space = record.optional().map_or(Ok(self.reader.module.layout.alloca_address_space), address_space)?;
        let (in_alloca, swift_error) = (packed & IN_ALLOCA != 0, packed & SWIFT_ERROR != 0);
        Ok((Op::Alloca { allocated, align, in_alloca, swift_error }, self.tables().pointer_type(space)))
    }

    /// Reads an ordering and a scope.
    fn atomic(&self, record: &mut Record, align: Align, volatile: bool) -> Parsed<Access> {
        let ordering = Some(record.coded()?);
        let scope = *entry(&self.reader.sync_scopes, record.field()?, "sync scope")?;
        Ok(Access { align, volatile, ordering, scope: Some(scope).filter(|&scope| scope != Symbol::EMPTY) })
    }

    fn load_or_store_access(&self, record: &mut Record) -> Parsed<Access> {
        let (align, volatile) = (record.coded()?, record.boolean()?);
        match record.code {
            LOAD | STORE => Ok(Access { volatile, ..Access::simple(align) }),
            _ => self.atomic(record, align, volatile),
        }
    }

    fn memory_access(&mut self, record: &mut Record) -> Parsed<(Op, Type)> {
        if record.code == FENCE {
            return Ok((Op::Fence(self.atomic(record, Align::ONE, false)?), Type::VOID));
        }
        self.push_typed(record)?;
        if let LOAD | ATOMIC_LOAD = record.code {
            let ty = self.ty(record)?;
            return Ok((Op::Load(self.load_or_store_access(record)?), ty));
        }
        let ty = self.push_typed(record)?;
        Ok(match record.code {
            CMPXCHG => {
                self.push(record, ty)?;
                let volatile = record.boolean()?;
                let access = self.atomic(record, Align::ONE, volatile)?;
                let (failure, weak) = (record.coded()?, record.boolean()?);
                let op = Op::CmpXchg { access: Access { align: record.coded()?, ..access }, failure, weak };
                (op, self.tables().struct_type(&[ty, Type::I1], false))
            }
            ATOMIC_RMW => {
                let (op, volatile) = (record.coded()?, record.boolean()?);
                let access = self.atomic(record, Align::ONE, volatile)?;
                (Op::AtomicRmw(op, Access { align: record.coded()?, ..access }), ty)
            }
            _ => {
                self.operands.swap(0, 1);
                (Op::Store(self.load_or_store_access(record)?), Type::VOID)
            }
        })
    }

    #[inline]
    fn call(&mut self, record: &mut Record) -> Parsed<InstData> {
        const MARKS: u64 = call::TAIL | call::MUST_TAIL | call::NO_TAIL | call::HAS_FLAGS;
        let (attrs, packed) = (record.field()?, record.field()?);
        let flags = if packed & call::HAS_FLAGS != 0 { record.field()? } else { 0 };
        let kind = CALL_KINDS.iter().find(|&&(_, bit)| packed & bit != 0).map_or(CallKind::Plain, |&(kind, _)| kind);
        let conv = convention((packed & !MARKS ^ call::HAS_SIGNATURE) >> call::CONVENTION_SHIFT)?;
        let mut data = self.callee_and_arguments(record, attrs, conv, kind)?;
        data.flags = record::flags(data.op, flags)?;
        Ok(data)
    }

    fn branching_call(&mut self, record: &mut Record) -> Parsed<InstData> {
        let (attrs, packed, first) = (record.field()?, record.field()?, record.field()?);
        let (kind, conv, others) = match record.code {
            INVOKE => (CallKind::Invoke, packed ^ call::INVOKE_HAS_SIGNATURE, record.take(1)?),
            _ => (CallKind::CallBr, (packed ^ call::HAS_SIGNATURE) >> call::CONVENTION_SHIFT, record.counted()?),
        };
        let data = self.callee_and_arguments(record, attrs, convention(conv)?, kind)?;
        self.push_block(first)?;
        self.push_blocks(others).map(|()| data)
    }

    #[inline]
    fn callee_and_arguments(
        &mut self,
        record: &mut Record,
        attrs: u64,
        conv: CallingConv,
        kind: CallKind,
    ) -> Parsed<InstData> {
        let (attrs, signature) = (self.reader.attribute_list(attrs)?, self.ty(record)?);
        let (result, params, variadic) =
            self.tables().signature(signature).ok_or_else(|| corrupt("a call has no function type"))?;
        self.push_typed(record)?;
        for &ty in params {
            if ty == Type::METADATA { self.push_metadata(record)? } else { self.push(record, ty)? }
        }
        while variadic && !record.is_empty() {
            self.push_typed(record)?;
        }
        ensure(record.is_empty(), "a call has too many arguments")?;
        if !self.bundle_inputs.is_empty() {
            self.operands.append(&mut self.bundle_inputs);
        }
        Ok(InstData::new(Op::Call(Call { signature, attrs, conv, kind }), result))
    }

    fn exception_handling(&mut self, record: &mut Record) -> Parsed<(Op, Type)> {
        Ok(match record.code {
            RESUME => (self.push_typed(record).map(|_| Op::Resume)?, Type::VOID),
            LANDING_PAD => {
                let (ty, cleanup) = (self.ty(record)?, record.boolean()?);
                for _ in 0..record.field()? {
                    // The type of a clause says whether it is a filter.
                    let _is_filter = record.field()?;
                    self.push_typed(record)?;
                }
                (Op::LandingPad { cleanup }, ty)
            }
            CLEANUP_RET => {
                self.push(record, Type::TOKEN)?;
                self.push_blocks(record.optional().as_slice())?;
                (Op::CleanupRet, Type::VOID)
            }
            CATCH_RET => {
                self.push(record, Type::TOKEN)?;
                self.push_block(record.field()?)?;
                (Op::CatchRet, Type::VOID)
            }
            CATCH_SWITCH => {
                self.push(record, Type::TOKEN)?;
                self.push_blocks(record.counted()?)?;
                let unwind = record.optional();
                self.push_blocks(unwind.as_slice())?;
                (Op::CatchSwitch { has_unwind_target: unwind.is_some() }, Type::TOKEN)
            }
            CATCH_PAD | CLEANUP_PAD => {
                self.push(record, Type::TOKEN)?;
                for _ in 0..record.field()? {
                    self.push_typed(record)?;
                }
                (if record.code == CATCH_PAD { Op::CatchPad } else { Op::CleanupPad }, Type::TOKEN)
            }
            code => return Err(unknown("instruction record", code)),
        })
    }
}
