//! Constant expressions, folded as far as LLVM folds them while it reads a module: without a data layout.

use num_bigint::BigInt;

use super::{BinaryOp, CastOp, Const, ConstExpr, ConstKind, Flags, Op, Tables, Type, TypeData};

/// Vectors with more lanes are left unfolded, since `zeroinitializer` can claim billions.
const MAX_FOLDED_LANES: u64 = 1 << 16;

impl ConstExpr {
    /// An expression with no flags.
    pub fn new(op: Op, operands: &[Const]) -> Self {
        Self { op, flags: Flags::empty(), operands: operands.into(), in_range: None }
    }
}

impl Tables {
    /// The constant that `expr` gives, whose operands the caller has checked and whose result has type `ty`.
    pub fn const_expr(&self, ty: Type, expr: ConstExpr) -> Const {
        let folded = match (expr.op, &*expr.operands) {
            (Op::Cast(op), &[value]) => self.fold_cast(op, value, ty),
            (Op::Binary(op), &[left, right]) => self.fold_binary(op, expr.flags, left, right),
            (Op::GetElementPtr(_), &[base, ref indices @ ..]) => self.fold_gep(ty, base, indices, &expr),
            (Op::ExtractElement, &[vector, index]) => self.fold_extract(ty, vector, index),
            (Op::InsertElement, &[vector, element, index]) => self.fold_insert(vector, element, index),
            (Op::ShuffleVector, &[first, second, mask]) => self.fold_shuffle(ty, first, second, mask),
            _ => None,
        };
        folded.unwrap_or_else(|| self.constant(ty, ConstKind::Expr(Box::new(self.with_canonical_indices(ty, expr)))))
    }

    /// `op value to ty`.
    pub fn const_cast(&self, op: CastOp, value: Const, ty: Type) -> Const {
        self.const_expr(ty, ConstExpr::new(Op::Cast(op), &[value]))
    }

    /// The fixed vector of type `ty` with the lanes that `lane` gives.
    fn map_lanes(&self, ty: Type, lane: impl FnMut(u64) -> Option<Const>) -> Option<Const> {
        let count = self.member_count(ty).filter(|&count| self.is_vector(ty) && count <= MAX_FOLDED_LANES)?;
        Some(self.const_aggregate(ty, &(0..count).map(lane).collect::<Option<Vec<_>>>()?))
    }

    fn fold_cast(&self, op: CastOp, value: Const, to: Type) -> Option<Const> {
        let from = self[value].ty;
        match &self[value].kind {
            _ if op == CastOp::BitCast && from == to => Some(value),
            ConstKind::Undef if matches!(op, CastOp::ZExt | CastOp::SExt) => Some(self.const_zero(to)),
            kind @ (ConstKind::Poison | ConstKind::Undef) => Some(self.constant(to, kind.clone())),
            _ if self.is_zero(value) && op != CastOp::AddrSpaceCast && to != Type::X86_AMX => Some(self.const_zero(to)),
            ConstKind::Expr(inner) => match (inner.op, &*inner.operands) {
                (Op::Cast(first), &[source]) => {
                    Some(self.const_cast(self.merged_cast(first, op, self[source].ty, from, to)?, source, to))
                }
                _ => None,
            },
            _ if op == CastOp::BitCast && self.is_all_ones(value) => self.all_ones(to),
            ConstKind::Aggregate(_) | ConstKind::Splat(_) if self.member_count(from) == self.member_count(to) => {
                let element = self.scalar_type(to);
                self.map_lanes(to, |lane| Some(self.const_cast(op, self.member_of(value, lane)?, element)))
            }
            ConstKind::Bits(_) | ConstKind::WideBits(_) => match op {
                CastOp::BitCast if self.is_vector(to) => {
                    Some(self.const_cast(op, self.const_splat(self.vector_type(1, from), value), to))
                }
                CastOp::Trunc | CastOp::ZExt | CastOp::BitCast => {
                    Some(self.const_big(to, &self.big_unsigned_of(value)?))
                }
                CastOp::SExt => Some(self.const_big(to, &self.big_signed_of(value)?)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The one cast that does what `first` and then `second` do, whatever the size of a pointer.
    fn merged_cast(&self, first: CastOp, second: CastOp, source: Type, middle: Type, to: Type) -> Option<CastOp> {
        use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToInt, Trunc};
        let same_shape =
            self.is_vector(source) == self.is_vector(middle) && self.is_vector(middle) == self.is_vector(to);
        let merged = match (first, second) {
            (BitCast, BitCast) => BitCast,
            _ if !same_shape => return None,
            (AddrSpaceCast, AddrSpaceCast) if source == to => BitCast,
            (AddrSpaceCast, AddrSpaceCast) | (Trunc, Trunc) => first,
            (PtrToInt, Trunc) => PtrToInt,
            (BitCast, Trunc | IntToPtr) if self.int_bits(source).is_some() => second,
            _ => return None,
        };
        self.is_valid_cast(merged, source, to).then_some(merged)
    }

    fn all_ones(&self, ty: Type) -> Option<Const> {
        let element = self.scalar_type(ty);
        let ones = self.number_bits(element).map(|_| self.const_big(element, &BigInt::from(-1)))?;
        Some(if element == ty { ones } else { self.const_splat(ty, ones) })
    }

    fn is_all_ones(&self, value: Const) -> bool {
        self.all_ones(self[value].ty) == Some(value)
    }

    fn fold_binary(&self, op: BinaryOp, flags: Flags, left: Const, right: Const) -> Option<Const> {
        use BinaryOp::{Add, Mul, Sub, Xor};
        let ty = self[left].ty;
        let is_number = |value| self.big_unsigned_of(value).is_some();
        match (op, &self[left].kind, &self[right].kind) {
            (Add | Sub | Xor, ..) if self.is_zero(right) => Some(left),
            (Add | Xor, ..) if self.is_zero(left) => Some(right),
            (_, ConstKind::Poison, _) | (_, _, ConstKind::Poison) => Some(self.const_poison(ty)),
            (Xor, ConstKind::Undef, ConstKind::Undef) => Some(self.const_zero(ty)),
            (Add | Sub | Xor, ConstKind::Undef, _) => Some(left),
            (Add | Sub | Xor, _, ConstKind::Undef) => Some(right),
            (Add | Sub | Xor | Mul, ..) if is_number(left) && is_number(right) => {
                let (a, b) = (self.big_unsigned_of(left)?, self.big_unsigned_of(right)?);
                let result = match op {
                    Add => a + b,
                    Sub => a - b,
                    Mul => a * b,
                    _ => a ^ b,
                };
                Some(self.const_big(ty, &result))
            }
            (Add | Xor, ..) if is_number(left) => {
                Some(self.const_expr(ty, ConstExpr { flags, ..ConstExpr::new(Op::Binary(op), &[right, left]) }))
            }
            (Add | Sub, ..) if ty == Type::I1 => {
                Some(self.const_expr(ty, ConstExpr::new(Op::Binary(Xor), &[left, right])))
            }
            (Add | Sub | Xor, ..) => self.map_lanes(ty, |lane| {
                let operands = [self.member_of(left, lane)?, self.member_of(right, lane)?];
                Some(self.const_expr(self.scalar_type(ty), ConstExpr::new(Op::Binary(op), &operands)))
            }),
            _ => None,
        }
    }

    fn fold_gep(&self, ty: Type, base: Const, indices: &[Const], expr: &ConstExpr) -> Option<Const> {
        if self.is_undefined(base) {
            return Some(self.constant(ty, self[base].kind.clone()));
        }
        let moves_nothing = indices.iter().all(|&index| self.is_zero(index) || self.is_undefined(index));
        (moves_nothing && expr.in_range.is_none())
            .then(|| if ty == self[base].ty { base } else { self.const_splat(ty, base) })
    }

    /// In a `getelementptr` that gives a vector, indices into structs are scalars and all others vectors.
    fn with_canonical_indices(&self, ty: Type, mut expr: ConstExpr) -> ConstExpr {
        let (Op::GetElementPtr(source), true) = (expr.op, self.is_vector(ty)) else { return expr };
        let mut outer = None;
        for index in &mut expr.operands[1..] {
            let is_field = outer.is_some_and(|outer| self.struct_body(outer).is_some());
            let index_type = self[*index].ty;
            if is_field {
                *index = self.member_of(*index, 0).unwrap_or(*index);
            } else if !self.is_vector(index_type) {
                *index = self.const_splat(self.with_shape_of(ty, index_type), *index);
            }
            outer = outer.map_or(Some(source), |outer| self.member_type(outer, self.bits_of(*index).unwrap_or(0)));
        }
        expr
    }

    /// The lane that `index` selects, `None` inside if the result is poison.
    fn lane(&self, vector: Const, index: Const) -> Option<Option<u64>> {
        if self.is_undefined(index) {
            return Some(None);
        }
        let (lane, count) = (self.big_unsigned_of(index)?, self.member_count(self[vector].ty)?);
        Some(u64::try_from(lane).ok().filter(|&lane| lane < count))
    }

    fn fold_extract(&self, ty: Type, vector: Const, index: Const) -> Option<Const> {
        if self.is_undefined(vector) && !self.is_undefined(index) {
            return Some(self.constant(ty, self[vector].kind.clone()));
        }
        self.lane(vector, index)?.map_or_else(|| Some(self.const_poison(ty)), |lane| self.member_of(vector, lane))
    }

    fn fold_insert(&self, vector: Const, element: Const, index: Const) -> Option<Const> {
        let ty = self[vector].ty;
        let Some(target) = self.lane(vector, index)? else { return Some(self.const_poison(ty)) };
        self.map_lanes(ty, |lane| if lane == target { Some(element) } else { self.member_of(vector, lane) })
    }

    fn fold_shuffle(&self, ty: Type, first: Const, second: Const, mask: Const) -> Option<Const> {
        if self.is_undefined(mask) {
            return Some(self.const_poison(ty));
        }
        let TypeData::Vector { len, element, scalable } = self[self[first].ty] else { return None };
        // This is how LLVM spells a scalable `splat`.
        if let ConstKind::Expr(insert) = &self[first].kind
            && let (Op::InsertElement, &[vector, lane, index]) = (insert.op, &*insert.operands)
            && scalable
            && self.is_number(lane)
            && self.is_undefined(vector)
            && self.is_zero(index)
            && self.is_zero(mask)
        {
            return Some(self.const_splat(ty, lane));
        }
        self.map_lanes(ty, |lane| match self.bits_of(self.member_of(mask, lane)?) {
            None => Some(self.constant(element, ConstKind::Undef)),
            Some(source) if source < len.into() => self.member_of(first, source),
            Some(source) => self.member_of(second, source - u64::from(len)),
        })
    }
}
