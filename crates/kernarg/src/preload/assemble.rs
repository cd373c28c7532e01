//! Building a value from the parameters that hold its bytes.

use hashbrown::HashMap;
use kernarg_abi::DWORD;
use kernarg_abi::layout::Slot;
use kernarg_ir::{BinaryOp, Body, CastOp, DataLayout, Inst, InstData, Op, Tables, Type, TypeData, Value};
use smallvec::SmallVec;

use super::reads::member_offset;
use crate::facts::AddressSpace;

/// The widest integer that is made only to be cast to a vector, in bytes.
const WIDEST_CAST: u64 = 8;

/// Whether [`Assembler::value`] can build a value of this type. The caller knows it to be small.
pub fn can_assemble(tables: &Tables, layout: &DataLayout, ty: Type) -> bool {
    match tables[ty] {
        TypeData::Int(_) | TypeData::Float(_) => true,
        TypeData::Pointer(space) => space < AddressSpace::BUFFER_FAT_POINTER,
        TypeData::Vector { element, scalable: false, .. } => {
            let has_whole_lanes = layout.size_in_bits(tables, element) == layout.alloc_size(tables, element) * 8;
            has_whole_lanes && can_assemble(tables, layout, element)
        }
        _ => {
            let is_fine = |member| layout.alloc_size(tables, member) == 0 || can_assemble(tables, layout, member);
            tables.is_aggregate(ty) && tables.parts(ty).all(is_fine)
        }
    }
}

/// A number or pointer in a parameter, which holds exactly these bytes of the segment.
pub struct Piece {
    pub bytes: Slot,
    pub param: u32,
    /// The indices that lead to it in an aggregate parameter.
    pub path: SmallVec<[u64; 3]>,
    pub ty: Type,
}

/// Makes the instructions that rebuild values. They depend only on parameters, and belong in the entry block.
pub struct Assembler<'a> {
    pub tables: &'a Tables,
    pub layout: &'a DataLayout,
    pub body: &'a mut Body,
    /// The new instructions, in order.
    pub insts: Vec<Inst>,
    /// In the order of their offsets.
    pieces: &'a [Piece],
    built: HashMap<(u64, Type), Value>,
}

impl<'a> Assembler<'a> {
    pub fn new(tables: &'a Tables, layout: &'a DataLayout, body: &'a mut Body, pieces: &'a [Piece]) -> Self {
        Self { tables, layout, body, insts: Vec::new(), pieces, built: HashMap::new() }
    }

    /// Adds an instruction to [`Self::insts`].
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.body.add_inst(InstData::new(op, ty), operands);
        self.insts.push(inst);
        inst.into()
    }

    /// An integer constant.
    pub fn number(&self, ty: Type, value: u64) -> Value {
        self.tables.const_bits(ty, value).into()
    }

    /// `value` as a `ty`, by `op` unless it is one already.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.body.type_of(self.tables, value) == ty { value } else { self.emit(Op::Cast(op), ty, &[value]) }
    }

    /// What a load of `ty` from `offset` of the segment gives. The pieces hold all its bytes.
    pub fn value(&mut self, offset: u64, ty: Type) -> Value {
        if let Some(&value) = self.built.get(&(offset, ty)) {
            return value;
        }
        let value = self.build(offset, ty);
        self.built.insert((offset, ty), value);
        value
    }

    fn build(&mut self, offset: u64, ty: Type) -> Value {
        if let Some(piece) = self.pieces.iter().find(|piece| piece.bytes.offset == offset && piece.ty == ty) {
            return self.piece(piece);
        }
        let tables = self.tables;
        let size = self.layout.store_size(tables, ty);
        let (op, from) = match tables[ty] {
            TypeData::Int(bits) if u64::from(bits) == size * 8 => return self.integer(Slot { offset, size }, ty),
            TypeData::Int(_) => (CastOp::Trunc, self.int_type(size)),
            // The host can only have passed a global address. LLVM knows that of a load, but not of an integer.
            TypeData::Pointer(AddressSpace::FLAT) => (CastOp::AddrSpaceCast, tables.pointer_type(AddressSpace::GLOBAL)),
            TypeData::Pointer(_) => (CastOp::IntToPtr, self.int_type(size)),
            TypeData::Vector { element, .. } if self.layout.alloc_size(tables, element) < DWORD => match size {
                _ if size <= WIDEST_CAST && size.is_power_of_two() => (CastOp::BitCast, self.int_type(size)),
                _ if size.is_multiple_of(DWORD) => {
                    (CastOp::BitCast, tables.vector_type((size / DWORD) as u32, Type::I32))
                }
                _ => return self.members(offset, ty),
            },
            TypeData::Float(_) => (CastOp::BitCast, self.int_type(size)),
            _ => return self.members(offset, ty),
        };
        let source = self.value(offset, from);
        self.cast(op, source, ty)
    }

    fn int_type(&self, bytes: u64) -> Type {
        self.tables.int_type(bytes as u32 * 8)
    }

    fn piece(&mut self, piece: &Piece) -> Value {
        let param = Value::Param(piece.param);
        if piece.path.is_empty() {
            return param;
        }
        let indices = piece.path.iter().map(|&index| self.number(Type::I32, index));
        let operands: SmallVec<[Value; 4]> = [param].into_iter().chain(indices).collect();
        self.emit(Op::ExtractValue, piece.ty, &operands)
    }

    /// The integer in `bytes`: its part of each piece, shifted into place. The segment is little-endian.
    fn integer(&mut self, bytes: Slot, ty: Type) -> Value {
        let mut whole = None;
        for piece in
            self.pieces.iter().filter(|piece| piece.bytes.offset < bytes.end() && bytes.offset < piece.bytes.end())
        {
            let (start, piece_type) = (piece.bytes.offset, self.int_type(piece.bytes.size));
            let is_pointer = self.tables.address_space(piece.ty).is_some();
            let part = self.value(start, piece.ty);
            let part = self.cast(if is_pointer { CastOp::PtrToInt } else { CastOp::BitCast }, part, piece_type);
            let part = self.shift(BinaryOp::LShr, part, bytes.offset.saturating_sub(start));
            let part = self.cast(if piece.bytes.size > bytes.size { CastOp::Trunc } else { CastOp::ZExt }, part, ty);
            let part = self.shift(BinaryOp::Shl, part, start.saturating_sub(bytes.offset));
            whole = Some(whole.map_or(part, |low| self.emit(Op::Binary(BinaryOp::Or), ty, &[low, part])));
        }
        whole.expect("the plan serves only reads whose bytes are in pieces")
    }

    fn shift(&mut self, op: BinaryOp, value: Value, bytes: u64) -> Value {
        let ty = self.body.type_of(self.tables, value);
        if bytes == 0 { value } else { self.emit(Op::Binary(op), ty, &[value, self.number(ty, bytes * 8)]) }
    }

    /// A vector, array or struct, member by member.
    fn members(&mut self, offset: u64, ty: Type) -> Value {
        let (tables, layout) = (self.tables, self.layout);
        let op = if tables.is_vector(ty) { Op::InsertElement } else { Op::InsertValue };
        let count = tables.member_count(ty).filter(|_| layout.alloc_size(tables, ty) > 0).unwrap_or(0);
        let members = (0..count).filter_map(|index| Some((index, tables.member_type(ty, index)?)));
        let members = members.filter(|&(_, member)| layout.alloc_size(tables, member) > 0);
        members.fold(tables.const_poison(ty).into(), |whole, (index, member)| {
            let member = self.value(offset + member_offset(tables, layout, ty, index), member);
            self.emit(op, ty, &[whole, member, self.number(Type::I32, index)])
        })
    }
}
