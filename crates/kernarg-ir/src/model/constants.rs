//! Constants. The constructors bring each to the one form that LLVM gives it, so equal constants have equal ids.

use std::ops::Index;

use num_bigint::{BigInt, BigUint};

use super::{Const, Entity, Flags, FloatKind, Global, Op, Symbol, Tables, Type, TypeData};

/// What a [`Const`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstData {
    /// Its type.
    pub ty: Type,
    /// Its value.
    pub kind: ConstKind,
}

/// The value of a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// An integer of up to 64 bits, zero-extended, or the bits of a floating-point number of up to 64.
    Bits(u64),
    /// A wider integer, as unsigned, or the bits of a wider floating-point number as `bitcast` would give them.
    WideBits(Box<BigUint>),
    /// `null`, `none` or `zeroinitializer`. Numbers are never this.
    Null,
    /// `undef`.
    Undef,
    /// `poison`.
    Poison,
    /// The address of a global.
    Global(Global),
    /// A struct, array or vector that has none of the shorter forms.
    Aggregate(Box<[Const]>),
    /// An array of numbers of 8, 16, 32 or 64 bits, little-endian.
    Data(Box<[u8]>),
    /// A vector with one number in every lane.
    Splat(Const),
    /// An operation that did not fold.
    Expr(Box<ConstExpr>),
    /// `blockaddress`: a function, and an index into its [`Body::address_taken`](super::Body::address_taken).
    BlockAddress(Global, u32),
    /// `dso_local_equivalent`, of a global's address.
    DsoLocalEquivalent(Const),
    /// `no_cfi`, of a global's address.
    NoCfi(Const),
    /// `ptrauth`, with all five operands.
    PtrAuth(Box<[Const]>),
    /// Inline assembly, which can only be called.
    InlineAsm(Box<InlineAsm>),
}

/// A constant expression. Its operands are those of the instruction with the same [`Op`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    /// The operation.
    pub op: Op,
    /// Its flags.
    pub flags: Flags,
    /// Its operands.
    pub operands: Box<[Const]>,
    /// `inrange(start, end)` of a `getelementptr`.
    pub in_range: Option<(i64, i64)>,
}

/// `asm "text", "constraints"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    /// The function type that it is called with.
    pub signature: Type,
    /// The assembly.
    pub text: Symbol,
    /// The constraints.
    pub constraints: Symbol,
    /// `sideeffect`.
    pub side_effect: bool,
    /// `alignstack`.
    pub align_stack: bool,
    /// `inteldialect`.
    pub intel_dialect: bool,
    /// `unwind`.
    pub unwind: bool,
}

impl ConstKind {
    /// The constants that this one is made of.
    #[inline]
    pub fn operands(&self) -> &[Const] {
        match self {
            Self::Aggregate(operands) | Self::PtrAuth(operands) => operands,
            Self::Expr(expr) => &expr.operands,
            Self::Splat(one) | Self::DsoLocalEquivalent(one) | Self::NoCfi(one) => std::slice::from_ref(one),
            _ => &[],
        }
    }
}

/// The low `bits` bits of `value`, read as signed.
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    let unused = 64 - bits.clamp(1, 64);
    (value << unused) as i64 >> unused
}

impl Index<Const> for Tables {
    type Output = ConstData;

    #[inline]
    fn index(&self, constant: Const) -> &ConstData {
        self.constants.get(constant.index())
    }
}

/// Making constants. [`Tables::const_expr`] makes expressions.
impl Tables {
    /// Interns a constant that is already in its one form. Numbers, aggregates and expressions have constructors.
    pub fn constant(&self, ty: Type, kind: ConstKind) -> Const {
        Const::new(self.constants.intern_value(ConstData { ty, kind }))
    }

    /// How many constants there are, for side arrays. The operands of a constant come before it.
    pub fn constant_count(&self) -> usize {
        self.constants.len()
    }

    /// The integer or floating-point number of type `ty` with these bits, truncated or zero-extended.
    pub fn const_bits(&self, ty: Type, value: u64) -> Const {
        match self.number_bits(ty) {
            Some(bits @ ..=63) => self.constant(ty, ConstKind::Bits(value & ((1 << bits) - 1))),
            Some(65..) => self.constant(ty, ConstKind::WideBits(Box::new(value.into()))),
            _ => self.constant(ty, ConstKind::Bits(value)),
        }
    }

    /// The number of type `ty` with the bits of `value` in two's complement.
    pub fn const_big(&self, ty: Type, value: &BigInt) -> Const {
        let bits = self.number_bits(ty).unwrap_or(64);
        let in_range = value.sign() != num_bigint::Sign::Minus && value.bits() <= bits.into();
        let (_, value) = if in_range { value.clone() } else { value & ((BigInt::from(1) << bits) - 1) }.into_parts();
        if bits <= 64 {
            self.constant(ty, ConstKind::Bits(value.iter_u64_digits().next().unwrap_or(0)))
        } else {
            self.constant(ty, ConstKind::WideBits(Box::new(value)))
        }
    }

    /// The constant of type `ty` with no bit set.
    pub fn const_zero(&self, ty: Type) -> Const {
        if self.number_bits(ty).is_some() { self.const_bits(ty, 0) } else { self.constant(ty, ConstKind::Null) }
    }

    /// `poison`.
    pub fn const_poison(&self, ty: Type) -> Const {
        self.constant(ty, ConstKind::Poison)
    }

    /// The struct, array or fixed vector of type `ty` with these members, whose types the caller has checked.
    pub fn const_aggregate(&self, ty: Type, members: &[Const]) -> Const {
        if members.iter().all(|&member| self.is_zero(member)) {
            return self.constant(ty, ConstKind::Null);
        }
        for kind in [ConstKind::Poison, ConstKind::Undef] {
            if members.iter().all(|&member| self[member].kind == kind) {
                return self.constant(ty, kind);
            }
        }
        if self.is_vector(ty) && self.is_number(members[0]) && members.iter().all(|&member| member == members[0]) {
            return self.constant(ty, ConstKind::Splat(members[0]));
        }
        if let Some(size) = self.data_element_size(ty)
            && let Some(numbers) = members.iter().map(|&member| self.bits_of(member)).collect::<Option<Vec<_>>>()
        {
            let bytes = numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(size));
            return self.const_data(ty, bytes.collect());
        }
        self.constant(ty, ConstKind::Aggregate(members.into()))
    }

    /// The bytes in an element of an array type whose constants are stored as [`ConstKind::Data`].
    pub fn data_element_size(&self, ty: Type) -> Option<usize> {
        let TypeData::Array { element, .. } = self[ty] else { return None };
        self.number_bits(element).filter(|bits| matches!(bits, 8 | 16 | 32 | 64)).map(|bits| bits as usize / 8)
    }

    /// The array of type `ty` with these little-endian elements.
    pub fn const_data(&self, ty: Type, bytes: Box<[u8]>) -> Const {
        self.constant(ty, if bytes.iter().all(|&byte| byte == 0) { ConstKind::Null } else { ConstKind::Data(bytes) })
    }

    /// The vector of type `ty` with `lane` in every lane.
    pub fn const_splat(&self, ty: Type, lane: Const) -> Const {
        match (&self[lane].kind, self.member_count(ty)) {
            _ if self.is_zero(lane) => self.constant(ty, ConstKind::Null),
            (kind @ (ConstKind::Undef | ConstKind::Poison), _) => self.constant(ty, kind.clone()),
            (_, Some(len)) if !self.is_number(lane) => self.const_aggregate(ty, &vec![lane; len as usize]),
            (_, None) if !self.is_number(lane) => {
                let unfolded = |op, operands: [Const; 3]| {
                    self.constant(ty, ConstKind::Expr(Box::new(ConstExpr::new(op, &operands))))
                };
                let (poison, mask) = (self.const_poison(ty), self.const_zero(self.with_shape_of(ty, Type::I32)));
                let first_lane = unfolded(Op::InsertElement, [poison, lane, self.const_zero(Type::I64)]);
                unfolded(Op::ShuffleVector, [first_lane, poison, mask])
            }
            _ => self.constant(ty, ConstKind::Splat(lane)),
        }
    }
}

/// Asking about constants.
impl Tables {
    /// Whether the constant is an integer or a floating-point number.
    #[inline]
    pub fn is_number(&self, constant: Const) -> bool {
        matches!(self[constant].kind, ConstKind::Bits(_) | ConstKind::WideBits(_))
    }

    /// Whether no bit of the constant is set.
    pub fn is_zero(&self, constant: Const) -> bool {
        self[constant].kind == ConstKind::Null || self.bits_of(constant) == Some(0)
    }

    /// Whether the constant is `undef` or `poison`.
    pub fn is_undefined(&self, constant: Const) -> bool {
        matches!(self[constant].kind, ConstKind::Undef | ConstKind::Poison)
    }

    /// The bits of an integer or floating-point constant, zero-extended, if they fit.
    #[inline]
    pub fn bits_of(&self, constant: Const) -> Option<u64> {
        match &self[constant].kind {
            ConstKind::Bits(bits) => Some(*bits),
            ConstKind::WideBits(bits) => u64::try_from(&**bits).ok(),
            _ => None,
        }
    }

    /// The value of an integer constant, read as unsigned, if it fits.
    #[inline]
    pub fn unsigned_of(&self, constant: Const) -> Option<u64> {
        self.int_bits(self[constant].ty).and_then(|_| self.bits_of(constant))
    }

    /// The value of an integer constant, read as signed, if it fits.
    pub fn signed_of(&self, constant: Const) -> Option<i64> {
        let bits = self.int_bits(self[constant].ty)?;
        match self[constant].kind {
            ConstKind::Bits(value) => Some(sign_extend(value, bits)),
            _ => i64::try_from(self.big_signed_of(constant)?).ok(),
        }
    }

    /// The bits of a number of any width, read as unsigned.
    pub fn big_unsigned_of(&self, constant: Const) -> Option<BigInt> {
        match &self[constant].kind {
            ConstKind::Bits(bits) => Some((*bits).into()),
            ConstKind::WideBits(bits) => Some((**bits).clone().into()),
            _ => None,
        }
    }

    /// The bits of a number of any width, read as signed.
    pub fn big_signed_of(&self, constant: Const) -> Option<BigInt> {
        let (value, bits) = (self.big_unsigned_of(constant)?, self.number_bits(self[constant].ty)?);
        Some(if value.bit(u64::from(bits) - 1) { value - (BigInt::from(1) << bits) } else { value })
    }

    /// The format of a floating-point type.
    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        match self[ty] {
            TypeData::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// The global whose address the constant is.
    #[inline]
    pub fn global_of(&self, constant: Const) -> Option<Global> {
        match self[constant].kind {
            ConstKind::Global(global) => Some(global),
            _ => None,
        }
    }

    /// Member `index` of a struct, array or vector, whichever form it has, unless it is an expression.
    pub fn member_of(&self, constant: Const, index: u64) -> Option<Const> {
        let ConstData { ty, kind } = &self[constant];
        if self.member_count(*ty).is_some_and(|count| index >= count) {
            return None;
        }
        let member = self.member_type(*ty, index)?;
        match kind {
            ConstKind::Null => Some(self.const_zero(member)),
            ConstKind::Undef | ConstKind::Poison => Some(self.constant(member, kind.clone())),
            ConstKind::Aggregate(members) => members.get(index as usize).copied(),
            ConstKind::Splat(lane) => Some(*lane),
            ConstKind::Data(_) => Some(self.const_bits(member, self.data_elements(constant).nth(index as usize)?)),
            _ => None,
        }
    }

    /// The bits of each element of a [`ConstKind::Data`] array; nothing for any other constant.
    pub fn data_elements(&self, constant: Const) -> impl ExactSizeIterator<Item = u64> {
        let ConstData { ty, kind } = &self[constant];
        let bytes: &[u8] = if let ConstKind::Data(bytes) = kind { bytes } else { &[] };
        let elements = bytes.chunks_exact(self.data_element_size(*ty).unwrap_or(1));
        elements.map(|element| element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}
