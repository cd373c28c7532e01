//! How the model's small values are numbered in a record. Each table serves the reader and the writer.

use super::codes::call;
use crate::{
    Align, AtomicOp, BinaryOp, CallKind, CastOp, ComdatKind, DllStorage, Flags, FloatKind, FloatPredicate,
    IntPredicate, Linkage, Op, Ordering, RecordKind, ThreadLocal, TypeData, UnnamedAddr, Visibility,
};

/// A value that one field holds.
pub trait Coded: Sized {
    /// What to call a code that no value has.
    const WHAT: &str;

    fn encode(self) -> u64;
    fn decode(code: u64) -> Option<Self>;
}

/// For enums that the model declares in the order of their codes.
macro_rules! numbered_from {
    ($($name:ident = $first:literal $what:literal,)*) => {$(
        impl Coded for $name {
            const WHAT: &str = $what;

            #[inline]
            fn encode(self) -> u64 {
                $first + self as u64
            }

            #[inline]
            fn decode(code: u64) -> Option<Self> {
                Self::ALL.get(usize::try_from(code.checked_sub($first)?).ok()?).copied()
            }
        }
    )*};
}

numbered_from! {
    AtomicOp = 0 "atomic operation",
    CastOp = 0 "cast",
    ComdatKind = 1 "comdat kind",
    DllStorage = 1 "DLL storage class",
    FloatPredicate = 0 "predicate",
    IntPredicate = 32 "predicate",
    Ordering = 1 "atomic ordering",
    ThreadLocal = 1 "thread-local model",
    UnnamedAddr = 1 "kind of unnamed_addr",
    Visibility = 0 "visibility",
}

/// Zero stands for none.
impl<T: Coded> Coded for Option<T> {
    const WHAT: &str = T::WHAT;

    #[inline]
    fn encode(self) -> u64 {
        self.map_or(0, T::encode)
    }

    #[inline]
    fn decode(code: u64) -> Option<Self> {
        if code == 0 { Some(None) } else { T::decode(code).map(Some) }
    }
}

impl Coded for Align {
    const WHAT: &str = "alignment";

    #[inline]
    fn encode(self) -> u64 {
        u64::from(self.log2()) + 1
    }

    #[inline]
    fn decode(code: u64) -> Option<Self> {
        Self::new(1u64.checked_shl(u32::try_from(code.checked_sub(1)?).ok()?)?)
    }
}

impl Coded for Linkage {
    const WHAT: &str = "linkage";

    fn encode(self) -> u64 {
        match self {
            Self::External => 0,
            Self::Appending => 2,
            Self::Internal => 3,
            Self::ExternWeak => 7,
            Self::Common => 8,
            Self::Private => 9,
            Self::AvailableExternally => 12,
            Self::Weak => 16,
            Self::WeakOdr => 17,
            Self::LinkOnce => 18,
            Self::LinkOnceOdr => 19,
        }
    }

    fn decode(code: u64) -> Option<Self> {
        Self::ALL.iter().copied().find(|linkage| linkage.encode() == code)
    }
}

/// The types whose record is only a code.
pub const PLAIN_TYPES: [(u64, TypeData); 12] = [
    (2, TypeData::Void),
    (3, TypeData::Float(FloatKind::Float)),
    (4, TypeData::Float(FloatKind::Double)),
    (5, TypeData::Label),
    (10, TypeData::Float(FloatKind::Half)),
    (13, TypeData::Float(FloatKind::X86Fp80)),
    (14, TypeData::Float(FloatKind::Fp128)),
    (15, TypeData::Float(FloatKind::PpcFp128)),
    (16, TypeData::Metadata),
    (22, TypeData::Token),
    (23, TypeData::Float(FloatKind::BFloat)),
    (24, TypeData::X86Amx),
];

/// The code models of a variable, numbered from 1.
pub const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// The sync scopes that every module numbers first. The one without a name is the system.
pub const FIXED_SCOPES: [&str; 2] = ["singlethread", ""];

/// The bit that marks each kind of call but the plain one. The first that is set counts.
pub const CALL_KINDS: [(CallKind, u64); 3] =
    [(CallKind::NoTail, call::NO_TAIL), (CallKind::MustTail, call::MUST_TAIL), (CallKind::Tail, call::TAIL)];

/// The code of each debug record, and which of its operands follow its location, in order.
pub const DEBUG_RECORDS: [(RecordKind, u64, &[usize]); 5] = [
    (RecordKind::Value, 61, &[1, 2, 0]),
    (RecordKind::Declare, 62, &[1, 2, 0]),
    (RecordKind::Assign, 63, &[1, 2, 0, 3, 5, 4]),
    (RecordKind::Label, 65, &[0]),
    (RecordKind::DeclareValue, 66, &[1, 2, 0]),
];

/// Each floating-point operation has the code of an integer one.
const FLOAT_OPERATIONS: [(BinaryOp, BinaryOp); 5] = {
    use BinaryOp::*;
    [(FAdd, Add), (FSub, Sub), (FMul, Mul), (FDiv, SDiv), (FRem, SRem)]
};

#[inline]
pub fn encode_binary(op: BinaryOp) -> u64 {
    FLOAT_OPERATIONS.iter().find(|&&(float, _)| float == op).map_or(op, |&(_, int)| int) as u64
}

#[inline]
pub fn decode_binary(code: u64, on_floats: bool) -> Option<BinaryOp> {
    if on_floats {
        FLOAT_OPERATIONS.iter().find(|&&(_, int)| int as u64 == code).map(|&(float, _)| float)
    } else {
        BinaryOp::ALL.get(usize::try_from(code).ok()?).copied().filter(|op| !op.is_float())
    }
}

/// `icmp` or `fcmp`, which share a record.
#[inline]
pub fn decode_comparison(code: u64) -> Option<Op> {
    IntPredicate::decode(code).map(Op::ICmp).or_else(|| FloatPredicate::decode(code).map(Op::FCmp))
}

/// The flag that each bit of an operation's field stands for, from the lowest.
#[inline]
fn flag_bits(op: Op) -> &'static [Flags] {
    use Flags as F;
    match op {
        Op::GetElementPtr(_) => &[F::INBOUNDS, F::NUSW, F::NUW],
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => &[F::NNEG],
        Op::Cast(CastOp::SiToFp) => &[],
        _ => match op.allowed_flags() {
            F::FAST => &[F::FAST, F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC],
            F::EXACT => &[F::EXACT],
            F::DISJOINT => &[F::DISJOINT],
            F::SAMESIGN => &[F::SAMESIGN],
            allowed if allowed.is_empty() => &[],
            _ => &[F::NUW, F::NSW],
        },
    }
}

/// The flags of `op`, unless LLVM 22 has no bit for one of them. `inbounds` and `fast` get the one bit that they have
/// always had.
#[inline]
pub fn encode_flags(op: Op, mut flags: Flags) -> Option<u64> {
    let mut code = 0;
    for (bit, &flag) in flag_bits(op).iter().enumerate() {
        if flags.contains(flag) {
            flags.remove(flag);
            code |= 1 << bit;
        }
    }
    flags.is_empty().then_some(code)
}

#[inline]
pub fn decode_flags(op: Op, mut code: u64) -> Option<Flags> {
    let mut flags = Flags::empty();
    while code != 0 {
        flags |= *flag_bits(op).get(code.trailing_zeros() as usize)?;
        code &= code - 1;
    }
    Some(flags)
}

/// A signed number with its sign in the lowest bit, so that a small one is short.
#[inline]
pub fn encode_signed(value: i64) -> u64 {
    value.unsigned_abs() << 1 | u64::from(value < 0)
}

#[inline]
pub fn decode_signed(code: u64) -> i64 {
    match (code & 1, (code >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
}

/// Booleans as the bits of a field, from the lowest.
pub fn pack_bits<const N: usize>(bits: [bool; N]) -> u64 {
    bits.iter().rev().fold(0, |code, &bit| code << 1 | u64::from(bit))
}

pub fn unpack_bits<const N: usize>(code: u64) -> Option<[bool; N]> {
    (code >> N == 0).then(|| std::array::from_fn(|bit| code >> bit & 1 != 0))
}

/// How many low bits of an `x86_fp80` are in its second field.
pub const FP80_LOW_BITS: u32 = 16;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_numbers_survive() {
        for value in [0, 1, -1, 12345, -12345, i64::MAX, i64::MIN] {
            assert_eq!(decode_signed(encode_signed(value)), value);
        }
        assert_eq!([1, -1, i64::MIN].map(encode_signed), [2, 3, 1]);
    }

    #[test]
    fn binary_operations_and_their_flags_survive() {
        for &binary in BinaryOp::ALL {
            assert_eq!(decode_binary(encode_binary(binary), binary.is_float()), Some(binary));
            let op = Op::Binary(binary);
            for flags in (0..=u16::MAX).map(Flags::from_bits_retain).filter(|&flags| op.allowed_flags().contains(flags))
            {
                assert_eq!(decode_flags(op, encode_flags(op, flags).unwrap()), Some(flags));
            }
        }
    }

    #[test]
    fn a_flag_without_a_bit_is_not_dropped() {
        assert_eq!(encode_flags(Op::Cast(CastOp::SiToFp), Flags::NNAN), None);
        assert_eq!(decode_flags(Op::Binary(BinaryOp::Or), 0b10), None);
    }
}
