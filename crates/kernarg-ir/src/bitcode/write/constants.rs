//! Blocks of constants.

use std::borrow::Cow;

use super::stream::Stream;
use super::survey::Survey;
use super::{Unwritable, Written, flags};
use crate::bitcode::codes::{block, constant::*, function::FNEG};
use crate::bitcode::encodings::{Coded, FP80_LOW_BITS, encode_binary, encode_signed, pack_bits};
use crate::limits::MAX_SPLAT_LANES;
use crate::{
    Const, ConstData, ConstExpr, ConstKind, Flags, FloatKind, Global, InlineAsm, Module, Op, Tables, Type, TypeData,
};

/// The constants that the record of `constant` names.
#[inline]
pub fn operands(module: &Module, constant: Const) -> Cow<'_, [Const]> {
    let tables = &module.tables;
    let ConstData { ty, kind } = &tables[constant];
    match *kind {
        ConstKind::BlockAddress(function, _) => vec![module.globals.address(tables, function)].into(),
        ConstKind::Splat(lane) if tables.member_count(*ty).is_none() => {
            splat_shuffle(tables, *ty, lane).to_vec().into()
        }
        ConstKind::Splat(_) | ConstKind::Aggregate(_) if is_data_vector(tables, constant) => Cow::Borrowed(&[]),
        _ => kind.operands().into(),
    }
}

/// Whether the lanes of a vector are written in its own record.
fn is_data_vector(tables: &Tables, constant: Const) -> bool {
    let ConstData { ty, kind } = &tables[constant];
    matches!(tables.number_bits(tables.scalar_type(*ty)), Some(8 | 16 | 32 | 64))
        && kind.operands().iter().all(|&lane| matches!(tables[lane].kind, ConstKind::Bits(_)))
}

/// The operands of the `shufflevector` that LLVM has for a scalable vector with `lane` in every lane.
fn splat_shuffle(tables: &Tables, ty: Type, lane: Const) -> [Const; 3] {
    let poison = tables.const_poison(ty);
    let insert = ConstExpr::new(Op::InsertElement, &[poison, lane, tables.const_zero(Type::I64)]);
    let mask = tables.const_zero(tables.with_shape_of(ty, Type::I32));
    [tables.constant(ty, ConstKind::Expr(Box::new(insert))), poison, mask]
}

/// Adds the words of an integer of any width, lowest first, and returns how many they are.
pub fn push_words(fields: &mut Vec<u64>, tables: &Tables, constant: Const) -> u64 {
    let mut words = tables.big_unsigned_of(constant).unwrap_or_default().to_u64_digits().1;
    words.resize(words.len().max(1), 0);
    fields.extend(words.iter().map(|&word| encode_signed(word as i64)));
    words.len() as u64
}

impl Survey<'_> {
    /// Writes `constants`, which are numbered in this order. `id` knows them and all that they name.
    pub(super) fn write_constants(
        &self,
        stream: &mut Stream,
        constants: &[Const],
        id: impl Fn(Const) -> u64,
    ) -> Written {
        if constants.is_empty() {
            return Ok(());
        }
        let tables = &self.module.tables;
        let mut writer = ConstantWriter { survey: self, tables, id, fields: Vec::with_capacity(16) };
        let mut current = None;
        stream.block(block::CONSTANTS, |stream| {
            constants.iter().try_for_each(|&constant| {
                let ty = tables[constant].ty;
                if current.replace(ty) != Some(ty) {
                    stream.record(SET_TYPE, &[self.types.id(ty)]);
                }
                writer.write(stream, constant)
            })
        })
    }
}

struct ConstantWriter<'a, F> {
    survey: &'a Survey<'a>,
    tables: &'a Tables,
    id: F,
    fields: Vec<u64>,
}

impl<F: Fn(Const) -> u64> ConstantWriter<'_, F> {
    fn push(&mut self, operands: &[Const]) {
        self.fields.extend(operands.iter().map(|&operand| (self.id)(operand)));
    }

    fn push_type(&mut self, ty: Type) {
        self.fields.push(self.survey.types.id(ty));
    }

    fn push_typed(&mut self, operands: &[Const]) {
        for &operand in operands {
            self.push_type(self.tables[operand].ty);
            self.push(&[operand]);
        }
    }

    fn write(&mut self, stream: &mut Stream, constant: Const) -> Written {
        let ConstData { ty, kind } = &self.tables[constant];
        self.fields.clear();
        let code = match kind {
            ConstKind::Null | ConstKind::Bits(0) => NULL,
            ConstKind::Undef => UNDEF,
            ConstKind::Poison => POISON,
            ConstKind::Bits(_) | ConstKind::WideBits(_) => self.number(constant),
            ConstKind::Data(bytes) if self.tables.member_type(*ty, 0) == Some(Type::I8) => {
                stream.text(STRING, None, bytes);
                return Ok(());
            }
            ConstKind::Data(_) => {
                self.fields.extend(self.tables.data_elements(constant));
                DATA
            }
            ConstKind::Aggregate(_) | ConstKind::Splat(_) => self.aggregate(constant)?,
            ConstKind::Expr(expr) => self.expression(expr, *ty)?,
            ConstKind::InlineAsm(asm) => self.inline_asm(asm),
            ConstKind::BlockAddress(function, index) => self.block_address(*function, *index)?,
            ConstKind::DsoLocalEquivalent(global) | ConstKind::NoCfi(global) => {
                self.push_typed(&[*global]);
                if matches!(kind, ConstKind::NoCfi(_)) { NO_CFI } else { DSO_LOCAL_EQUIVALENT }
            }
            ConstKind::PtrAuth(operands) => {
                let is_short = self.tables.is_zero(operands[4]);
                self.push(&operands[..if is_short { 4 } else { 5 }]);
                if is_short { SHORT_PTR_AUTH } else { PTR_AUTH }
            }
            ConstKind::Global(_) => return Err(Unwritable::NoForm("the address of a deleted global")),
        };
        stream.record(code, &self.fields);
        Ok(())
    }

    fn number(&mut self, constant: Const) -> u64 {
        let tables = self.tables;
        match tables[tables[constant].ty] {
            TypeData::Float(kind) if kind.bits() <= 64 => self.fields.extend(tables.bits_of(constant)),
            TypeData::Float(kind) => {
                let bits = tables.big_unsigned_of(constant).and_then(|bits| u128::try_from(bits).ok()).unwrap_or(0);
                let words = match kind {
                    FloatKind::X86Fp80 => [bits >> FP80_LOW_BITS, bits & ((1 << FP80_LOW_BITS) - 1)],
                    _ => [bits, bits >> 64],
                };
                self.fields.extend(words.map(|word| word as u64));
            }
            TypeData::Int(..=64) => {
                self.fields.extend(tables.signed_of(constant).map(encode_signed));
                return INT;
            }
            _ => {
                push_words(&mut self.fields, tables, constant);
                return WIDE_INT;
            }
        }
        FLOAT
    }

    fn aggregate(&mut self, constant: Const) -> Written<u64> {
        let tables = self.tables;
        let ConstData { ty, kind } = &tables[constant];
        let Some(count) = tables.member_count(*ty) else {
            self.push(&operands(self.survey.module, constant));
            return Ok(SHUFFLE);
        };
        let is_data = is_data_vector(tables, constant);
        match is_data {
            true => self.fields.extend(kind.operands().iter().filter_map(|&lane| tables.bits_of(lane))),
            false => self.push(kind.operands()),
        }
        if let ConstKind::Splat(_) = kind {
            if count > MAX_SPLAT_LANES {
                return Err(Unwritable::NoForm("so long a `splat`"));
            }
            self.fields.resize(count as usize, self.fields[0]);
        }
        Ok(if is_data { DATA } else { AGGREGATE })
    }

    fn inline_asm(&mut self, asm: &InlineAsm) -> u64 {
        self.push_type(asm.signature);
        self.fields.push(pack_bits([asm.side_effect, asm.align_stack, asm.intel_dialect, asm.unwind]));
        for text in [&self.tables[asm.text], &self.tables[asm.constraints]] {
            self.fields.push(text.len() as u64);
            self.fields.extend(text.iter().map(|&byte| u64::from(byte)));
        }
        INLINE_ASM
    }

    fn block_address(&mut self, function: Global, index: u32) -> Written<u64> {
        let module = self.survey.module;
        self.push_typed(&[module.globals.address(self.tables, function)]);
        let number = self.survey.block_addresses.places.get(&(function, index));
        self.fields.push(*number.ok_or(Unwritable::NoForm("the address of a deleted block"))?);
        Ok(BLOCK_ADDRESS)
    }

    fn expression(&mut self, expr: &ConstExpr, ty: Type) -> Written<u64> {
        let operands = &*expr.operands;
        // With the operands that have their type before them.
        let (code, typed) = match expr.op {
            Op::GetElementPtr(source) => return self.gep(expr, source),
            Op::FNeg => (self.with_operation(UNARY, FNEG), 0..0),
            Op::Binary(op) => (self.with_operation(BINARY, encode_binary(op)), 0..0),
            Op::Cast(op) => (self.with_operation(CAST, op.encode()), 0..1),
            Op::ICmp(_) | Op::FCmp(_) => (COMPARE, 0..1),
            Op::Select => (SELECT, 0..0),
            Op::ExtractElement => (EXTRACT_ELEMENT, 0..2),
            Op::InsertElement => (INSERT_ELEMENT, 2..3),
            Op::ShuffleVector if self.tables[operands[0]].ty == ty => (SHUFFLE, 0..0),
            Op::ShuffleVector => (RESIZING_SHUFFLE, 0..1),
            _ => return Err(Unwritable::NoForm("this kind of constant expression")),
        };
        self.push(&operands[..typed.start]);
        self.push_typed(&operands[typed.clone()]);
        self.push(&operands[typed.end..]);
        match expr.op {
            Op::ICmp(predicate) => self.fields.push(predicate.encode()),
            Op::FCmp(predicate) => self.fields.push(predicate.encode()),
            Op::Binary(_) if !expr.flags.is_empty() => self.fields.push(flags(expr.op, expr.flags)?),
            _ => {}
        }
        Ok(code)
    }

    fn with_operation(&mut self, code: u64, operation: u64) -> u64 {
        self.fields.push(operation);
        code
    }

    fn gep(&mut self, expr: &ConstExpr, source: Type) -> Written<u64> {
        self.push_type(source);
        let code = match (expr.flags, expr.in_range) {
            (Flags::INBOUNDS, None) => INBOUNDS_GEP,
            (flags, None) if flags.is_empty() => PLAIN_GEP,
            (_, None) => self.with_operation(FLAGGED_GEP, flags(expr.op, expr.flags)?),
            (_, Some((start, end))) => {
                let space = self.tables.address_space(self.tables.scalar_type(self.tables[expr.operands[0]].ty));
                let width = self.survey.module.layout.index_bits(space.unwrap_or(0));
                self.fields.extend([flags(expr.op, expr.flags)?, width.into()]);
                if width > u64::BITS {
                    return Err(Unwritable::NoForm("`inrange` with indices of more than 64 bits"));
                }
                self.fields.extend([start, end].map(encode_signed));
                RANGE_GEP
            }
        };
        self.push_typed(&expr.operands);
        Ok(code)
    }
}
