//! Blocks of constants.
//!
//! A constant can name one that follows it, so those with operands wait until their block has been read.

use num_bigint::BigInt;
use smallvec::SmallVec;

use super::Reader;
use super::fault::{Parsed, corrupt, ensure, missing, unknown};
use super::record::{self, Record, Saved, bytes, int_width, wide};
use super::scope::{Scope, Typed};
use super::stream::Extent;
use super::types::is_member;
use crate::bitcode::codes::{constant::*, function::FNEG};
use crate::bitcode::encodings::{FP80_LOW_BITS, decode_binary, decode_comparison};
use crate::limits::{MAX_ADDRESS_LANES, MAX_NESTING};
use crate::{Const, ConstExpr, ConstKind, Flags, FloatKind, InlineAsm, Op, Tables, Type, TypeData, Value};

/// Stands in a scope for a constant that waits.
const WAITING: Value = Value::Param(u32::MAX);

impl Reader<'_> {
    pub(super) fn read_constants(&self, block: Extent, scope: &mut Scope) -> Parsed {
        let mut waiting = Saved::default();
        let mut ty = Type::I32;
        self.stream.records(block, |mut record| {
            if record.code == SET_TYPE {
                ty = self.ty(record.field()?)?;
                let is_value = ty == Type::TOKEN || is_member(&self.module.tables[ty]);
                return ensure(is_value, "constants have an impossible type");
            }
            let key = summary(&self.module.tables, &record, ty);
            let mut leaf = key.and_then(|key| scope.known_constants.get(&key).copied());
            if leaf.is_none() {
                leaf = self.leaf_constant(&mut record, ty)?;
                match leaf {
                    Some(_) => record.finish()?,
                    None => waiting.push(scope.values.next_id(), record),
                }
                scope.known_constants.extend(key.zip(leaf));
            }
            scope.values.inner.push(Typed::new(leaf.map_or(WAITING, Value::Const), ty));
            Ok(())
        })?;
        let mut resolver = Resolver { reader: self, tables: &self.module.tables, scope, waiting: &waiting, path: 0 };
        waiting.iter().try_for_each(|(id, _)| resolver.resolve(id).map(drop))
    }

    /// The constant, unless it has operands.
    fn leaf_constant(&self, record: &mut Record, ty: Type) -> Parsed<Option<Const>> {
        let tables = &self.module.tables;
        Ok(Some(match record.code {
            NULL => tables.const_zero(ty),
            UNDEF => tables.constant(ty, ConstKind::Undef),
            POISON => tables.const_poison(ty),
            INT | WIDE_INT | FLOAT => match tables.scalar_type(ty) {
                scalar if scalar == ty => number(tables, record, ty)?,
                lane => tables.const_splat(ty, number(tables, record, lane)?),
            },
            STRING | DATA => data(tables, record.rest(), ty)?,
            C_STRING => data(tables, &[record.rest(), &[0]].concat(), ty)?,
            INLINE_ASM => {
                let signature = self.ty(record.field()?)?;
                ensure(tables.signature(signature).is_some(), "inline assembly has no function type")?;
                let [side_effect, align_stack, intel_dialect, unwind] = record.bits()?;
                let text = tables.symbol(bytes(record.counted()?));
                let constraints = tables.symbol(bytes(record.counted()?));
                let asm = InlineAsm { signature, text, constraints, side_effect, align_stack, intel_dialect, unwind };
                of_type(tables, tables.constant(Type::PTR, ConstKind::InlineAsm(Box::new(asm))), ty)?
            }
            _ => return Ok(None),
        }))
    }
}

/// A key for [`Scope::known_constants`], if one number says all that the record does.
fn summary(tables: &Tables, record: &Record, ty: Type) -> Option<(Type, u64, u64)> {
    let number = match (record.code, record.fields) {
        (NULL | UNDEF | POISON, []) => 0,
        (INT | FLOAT, [number]) => *number,
        (DATA, lanes @ [first, ..]) if tables.member_count(ty) == Some(lanes.len() as u64) => {
            lanes.iter().all(|lane| lane == first).then_some(*first)?
        }
        _ => return None,
    };
    Some((ty, record.code, number))
}

fn of_type(tables: &Tables, constant: Const, ty: Type) -> Parsed<Const> {
    ensure(tables[constant].ty == ty, "a constant has the wrong type").map(|()| constant)
}

fn number(tables: &Tables, record: &mut Record, ty: Type) -> Parsed<Const> {
    Ok(match (record.code, &tables[ty]) {
        (INT, TypeData::Int(..=64)) => tables.const_bits(ty, record.signed()? as u64),
        (INT, TypeData::Int(_)) => tables.const_big(ty, &record.signed()?.into()),
        (WIDE_INT, TypeData::Int(_)) => tables.const_big(ty, &wide(record.rest())),
        (FLOAT, TypeData::Float(kind)) if kind.bits() <= 64 => tables.const_bits(ty, record.field()?),
        (FLOAT, TypeData::Float(kind)) => {
            let (first, second) = (u128::from(record.field()?), u128::from(record.field()?));
            let bits = if *kind == FloatKind::X86Fp80 { first << FP80_LOW_BITS | second } else { second << 64 | first };
            tables.const_big(ty, &BigInt::from(bits))
        }
        _ => return Err(corrupt("a number has the wrong type")),
    })
}

/// An array or vector of numbers.
fn data(tables: &Tables, elements: &[u64], ty: Type) -> Parsed<Const> {
    ensure(tables.member_count(ty) == Some(elements.len() as u64), "a constant has the wrong length")?;
    if let Some(size) = tables.data_element_size(ty) {
        let bytes = elements.iter().flat_map(|element| element.to_le_bytes().into_iter().take(size));
        return Ok(tables.const_data(ty, bytes.collect()));
    }
    let lane = tables.scalar_type(ty);
    ensure(tables.number_bits(lane).is_some(), "a list of numbers has the wrong type")?;
    if elements.iter().all(|&element| element == elements[0]) {
        return Ok(tables.const_splat(ty, tables.const_bits(lane, elements[0])));
    }
    let lanes: SmallVec<[Const; 16]> = elements.iter().map(|&element| tables.const_bits(lane, element)).collect();
    Ok(tables.const_aggregate(ty, &lanes))
}

/// Builds the constants that have operands, operands first.
struct Resolver<'a, 'scope> {
    reader: &'a Reader<'a>,
    tables: &'a Tables,
    scope: &'a mut Scope<'scope>,
    waiting: &'a Saved,
    /// How many constants are being built, each for the one before.
    path: usize,
}

/// The operands of one constant, as they are gathered.
#[derive(Default)]
struct Operands {
    list: SmallVec<[Const; 8]>,
    depth: u16,
}

impl Resolver<'_, '_> {
    fn resolve(&mut self, id: u64) -> Parsed<Typed> {
        let known = *self.scope.values.get(id).ok_or_else(|| missing("constant", id))?;
        if known.value != WAITING {
            return Ok(known);
        }
        let mut record = self.waiting.find(id).ok_or_else(|| missing("constant", id))?;
        let mut operands = Operands::default();
        self.path += 1;
        let built = self.build(&mut record, known.ty, &mut operands).and_then(|built| record.finish().map(|()| built));
        self.path -= 1;
        let built =
            built.and_then(|built| of_type(self.tables, built, known.ty)).map_err(|fault| fault.at(record.bit))?;
        let typed = Typed { value: built.into(), ty: known.ty, depth: operands.depth + 1 };
        self.scope.values.set(id, typed);
        Ok(typed)
    }

    /// Adds the operand with the id in the next field, and returns its type, which must be `expected` if that is given.
    fn operand(&mut self, record: &mut Record, expected: Option<Type>, operands: &mut Operands) -> Parsed<Type> {
        const TOO_DEEP: &str = "a constant contains itself or nests too deeply";
        ensure(self.path < MAX_NESTING, TOO_DEEP)?;
        let id = record.field()?;
        let Typed { value, ty, depth } = self.resolve(id)?;
        ensure(usize::from(depth) < MAX_NESTING, TOO_DEEP)?;
        let constant = value.as_const().ok_or_else(|| missing("constant", id))?;
        ensure(!matches!(self.tables[constant].kind, ConstKind::InlineAsm(_)), "a constant holds inline assembly")?;
        operands.list.push(of_type(self.tables, constant, expected.unwrap_or(ty))?);
        operands.depth = operands.depth.max(depth);
        Ok(ty)
    }

    /// Likewise, for an operand whose type comes first.
    fn typed_operand(&mut self, record: &mut Record, operands: &mut Operands) -> Parsed<Type> {
        let ty = self.reader.ty(record.field()?)?;
        self.operand(record, Some(ty), operands)
    }

    fn build(&mut self, record: &mut Record, ty: Type, operands: &mut Operands) -> Parsed<Const> {
        let tables = self.tables;
        let kind = match record.code {
            AGGREGATE => {
                let count = record.fields.len() as u64;
                ensure(tables.member_count(ty) == Some(count), "a constant has the wrong length")?;
                for index in 0..count {
                    self.operand(record, tables.member_type(ty, index), operands)?;
                }
                return Ok(tables.const_aggregate(ty, &operands.list));
            }
            BLOCK_ADDRESS | DSO_LOCAL_EQUIVALENT | NO_CFI => self.reference_to_global(record, operands)?,
            SHORT_PTR_AUTH | PTR_AUTH => {
                for expected in [Some(ty), Some(Type::I32), Some(Type::I64), None] {
                    self.operand(record, expected, operands)?;
                }
                match record.code {
                    PTR_AUTH => _ = self.operand(record, None, operands)?,
                    _ => operands.list.push(tables.const_zero(Type::PTR)),
                }
                ConstKind::PtrAuth(operands.list.as_slice().into())
            }
            PLAIN_GEP | INBOUNDS_GEP | INDEX_RANGE_GEP | RANGE_GEP | FLAGGED_GEP => return self.gep(record, operands),
            _ => {
                let (op, result) = self.operation(record, ty, operands)?;
                let expr = ConstExpr { flags: record.flags(op)?, ..ConstExpr::new(op, &operands.list) };
                return Ok(tables.const_expr(result, expr));
            }
        };
        ensure(tables.address_space(ty).is_some(), "an address is not a pointer")?;
        Ok(tables.constant(ty, kind))
    }

    fn reference_to_global(&mut self, record: &mut Record, operands: &mut Operands) -> Parsed<ConstKind> {
        self.typed_operand(record, operands)?;
        let address = operands.list[0];
        let global = self.tables.global_of(address).ok_or_else(|| corrupt("expected a global"))?;
        Ok(match record.code {
            DSO_LOCAL_EQUIVALENT => ConstKind::DsoLocalEquivalent(address),
            NO_CFI => ConstKind::NoCfi(address),
            _ => {
                let mut taken = crate::parallel::lock(&self.reader.taken_blocks);
                let blocks = taken.entry(global).or_default();
                let next = blocks.len() as u32;
                ConstKind::BlockAddress(global, *blocks.entry(record.field()?).or_insert(next))
            }
        })
    }

    fn gep(&mut self, record: &mut Record, operands: &mut Operands) -> Parsed<Const> {
        let tables = self.tables;
        let op = Op::GetElementPtr(self.reader.ty(record.field()?)?);
        let flags = match record.code {
            PLAIN_GEP => Flags::empty(),
            INBOUNDS_GEP => Flags::INBOUNDS,
            // The other bits say which index is `inrange`: a promise that LLVM no longer has a form for, and drops.
            INDEX_RANGE_GEP => record::flags(op, record.field()? & 1)?,
            _ => record::flags(op, record.field()?)?,
        };
        let in_range = match record.code {
            RANGE_GEP => Some(int_width(record.field()?).and_then(|width| record.offset_range(width))?),
            _ => None,
        };
        let base = self.typed_operand(record, operands)?;
        ensure(tables.address_space(tables.scalar_type(base)).is_some(), "a `getelementptr` has no pointer")?;
        while !record.is_empty() {
            let index = self.typed_operand(record, operands)?;
            ensure(tables.int_bits(tables.scalar_type(index)).is_some(), "an index is not an integer")?;
        }
        let ty = tables.gep_type(base, operands.list[1..].iter().map(|&index| tables[index].ty));
        ensure(tables.member_count(ty).unwrap_or(1) <= MAX_ADDRESS_LANES, "a vector of addresses is too long")?;
        Ok(tables.const_expr(ty, ConstExpr { flags, in_range, ..ConstExpr::new(op, &operands.list) }))
    }

    /// The operation of any other expression, and the type of its result.
    fn operation(&mut self, record: &mut Record, ty: Type, operands: &mut Operands) -> Parsed<(Op, Type)> {
        let tables = self.tables;
        Ok(match record.code {
            UNARY => {
                record.expect_field(FNEG, "unary operation")?;
                (Op::FNeg, self.operand(record, Some(ty), operands)?)
            }
            BINARY => {
                let op = self.reader.binary_op(record.field()?, ty)?;
                self.operand(record, Some(ty), operands)?;
                (op, self.operand(record, Some(ty), operands)?)
            }
            CAST => {
                let (op, from) = (record.coded()?, self.typed_operand(record, operands)?);
                ensure(tables.is_valid_cast(op, from, ty), "a cast is impossible")?;
                (Op::Cast(op), ty)
            }
            SELECT => {
                self.operand(record, None, operands)?;
                self.operand(record, Some(ty), operands)?;
                (Op::Select, self.operand(record, Some(ty), operands)?)
            }
            COMPARE => {
                let compared = self.typed_operand(record, operands)?;
                self.operand(record, Some(compared), operands)?;
                let code = record.field()?;
                let op = decode_comparison(code).ok_or_else(|| unknown("predicate", code))?;
                (op, tables.with_shape_of(compared, Type::I1))
            }
            EXTRACT_ELEMENT => {
                let vector = self.typed_operand(record, operands)?;
                self.typed_operand(record, operands)?;
                (Op::ExtractElement, self.reader.lane_type(vector)?)
            }
            INSERT_ELEMENT => {
                self.operand(record, Some(ty), operands)?;
                self.operand(record, Some(self.reader.lane_type(ty)?), operands)?;
                self.typed_operand(record, operands)?;
                (Op::InsertElement, ty)
            }
            SHUFFLE | RESIZING_SHUFFLE => {
                let source = if record.code == SHUFFLE { ty } else { self.reader.ty(record.field()?)? };
                self.operand(record, Some(source), operands)?;
                self.operand(record, Some(source), operands)?;
                let mask = self.operand(record, None, operands)?;
                (Op::ShuffleVector, self.reader.shuffle_type(source, mask)?)
            }
            code => return Err(unknown("constant record", code)),
        })
    }
}

/// What expressions share with instructions.
impl Reader<'_> {
    #[inline]
    pub(super) fn binary_op(&self, code: u64, ty: Type) -> Parsed<Op> {
        let tables = &self.module.tables;
        let op = match tables[tables.scalar_type(ty)] {
            TypeData::Float(_) => decode_binary(code, true),
            TypeData::Int(_) => decode_binary(code, false),
            _ => return Err(corrupt("an operand of arithmetic is not a number")),
        };
        op.map(Op::Binary).ok_or_else(|| unknown("binary operation", code))
    }

    #[inline]
    pub(super) fn lane_type(&self, vector: Type) -> Parsed<Type> {
        let lane = self.module.tables.scalar_type(vector);
        ensure(lane != vector, "expected a vector").map(|()| lane)
    }

    pub(super) fn shuffle_type(&self, source: Type, mask: Type) -> Parsed<Type> {
        ensure(self.lane_type(mask)? == Type::I32, "a mask has the wrong type")?;
        Ok(self.module.tables.with_shape_of(mask, self.lane_type(source)?))
    }
}
