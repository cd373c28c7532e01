//! The result types that operands imply, for both readers.

use super::{CastOp, Tables, Type, TypeData};

impl Tables {
    /// The result of a `getelementptr` whose base and indices have these types: a vector if any of them is.
    pub fn gep_type(&self, base: Type, indices: impl IntoIterator<Item = Type>) -> Type {
        let vector = indices.into_iter().find(|&index| index != Type::I64 && self.is_vector(index));
        vector.filter(|_| !self.is_vector(base)).map_or(base, |shape| self.with_shape_of(shape, base))
    }

    /// The member of an aggregate that the indices of an `extractvalue` or `insertvalue` select, if they are in range.
    pub fn indexed_type(&self, aggregate: Type, indices: impl IntoIterator<Item = u64>) -> Option<Type> {
        indices.into_iter().try_fold(aggregate, |ty, index| {
            (self.is_aggregate(ty) && index < self.member_count(ty)?).then(|| self.member_type(ty, index))?
        })
    }

    /// Whether `op` converts `from` to `to`.
    pub fn is_valid_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        use TypeData::{Byte, Float, Int, Pointer};
        let lanes = |ty: Type| self.lanes(ty);
        let same_shape = lanes(from) == lanes(to);
        match (op, &self[self.scalar_type(from)], &self[self.scalar_type(to)]) {
            (CastOp::Trunc, Int(a), Int(b)) => same_shape && a > b,
            (CastOp::ZExt | CastOp::SExt, Int(a), Int(b)) => same_shape && a < b,
            (CastOp::FpTrunc, Float(a), Float(b)) => same_shape && a.bits() > b.bits(),
            (CastOp::FpExt, Float(a), Float(b)) => same_shape && a.bits() < b.bits(),
            (CastOp::FpToUi | CastOp::FpToSi, Float(_), Int(_))
            | (CastOp::UiToFp | CastOp::SiToFp, Int(_), Float(_))
            | (CastOp::PtrToInt | CastOp::PtrToAddr, Pointer(_), Int(_))
            | (CastOp::IntToPtr, Int(_), Pointer(_)) => same_shape,
            (CastOp::AddrSpaceCast, Pointer(a), Pointer(b)) => same_shape && a != b,
            (CastOp::BitCast, Pointer(a), Pointer(b)) => {
                a == b && lanes(from).unwrap_or((1, false)) == lanes(to).unwrap_or((1, false))
            }
            (CastOp::BitCast, Byte(_), Pointer(_)) | (CastOp::BitCast, Pointer(_), Byte(_)) => true,
            (CastOp::BitCast, ..) => {
                const AMX_BITS: u32 = 8192;
                let size = |ty: Type| {
                    let bits = if ty == Type::X86_AMX { AMX_BITS } else { self.number_bits(self.scalar_type(ty))? };
                    let (len, scalable) = lanes(ty).unwrap_or((1, false));
                    Some((u64::from(bits) * u64::from(len), scalable))
                };
                size(from) == size(to) && (size(from).is_some() || from == to && !self.is_aggregate(from))
            }
            _ => false,
        }
    }
}
