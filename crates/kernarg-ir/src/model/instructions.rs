//! Instructions and their operands.

use super::keyword::keyword_enum;
use super::{
    Align, AttrList, Block, CallingConv, Const, Inst, MetadataRef, Name, Node, Symbol, Tables, Type, TypeData,
};
use crate::Position;

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The result of an instruction.
    Inst(Inst),
    /// The function's parameter with this index.
    Param(u32),
    /// A constant, the address of a global, or inline assembly.
    Const(Const),
    /// A block.
    Block(Block),
    /// Metadata. A value that it wraps does not count as used.
    Metadata(MetadataRef),
}

impl Value {
    /// The instruction, if it is one.
    #[inline]
    pub fn as_inst(self) -> Option<Inst> {
        if let Self::Inst(inst) = self { Some(inst) } else { None }
    }

    /// The constant, if it is one.
    #[inline]
    pub fn as_const(self) -> Option<Const> {
        if let Self::Const(constant) = self { Some(constant) } else { None }
    }

    /// The block, if it is one.
    #[inline]
    pub fn as_block(self) -> Option<Block> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }
}

impl From<Inst> for Value {
    fn from(inst: Inst) -> Self {
        Self::Inst(inst)
    }
}

impl From<Const> for Value {
    fn from(constant: Const) -> Self {
        Self::Const(constant)
    }
}

impl From<Block> for Value {
    fn from(block: Block) -> Self {
        Self::Block(block)
    }
}

/// What an instruction does. Each variant lists its operands; `?` marks one that may be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `value?`
    Ret,
    /// `target`
    Br,
    /// `condition, if_true, if_false`
    CondBr,
    /// `value, default`, then `constant, target` for each case
    Switch,
    /// `address, targets...`
    IndirectBr,
    /// `exception`
    Resume,
    /// No operands.
    Unreachable,
    /// `pad, unwind_target?`
    CleanupRet,
    /// `pad, target`
    CatchRet,
    /// `parent, handlers..., unwind_target?`
    CatchSwitch {
        /// Whether the last operand is an unwind target.
        has_unwind_target: bool,
    },
    /// `value`
    FNeg,
    /// `left, right`
    Binary(BinaryOp),
    /// `value`
    Cast(CastOp),
    /// `left, right`
    ICmp(IntPredicate),
    /// `left, right`
    FCmp(FloatPredicate),
    /// `count`, which is `i32 1` where the text has none
    Alloca {
        /// The type of each element.
        allocated: Type,
        /// The alignment.
        align: Align,
        /// `inalloca`.
        in_alloca: bool,
        /// `swifterror`.
        swift_error: bool,
    },
    /// `pointer`
    Load(Access),
    /// `value, pointer`
    Store(Access),
    /// No operands.
    Fence(Access),
    /// `pointer, expected, new`
    CmpXchg {
        /// The access, with the ordering on success.
        access: Access,
        /// The ordering on failure.
        failure: Ordering,
        /// `weak`.
        weak: bool,
    },
    /// `pointer, value`
    AtomicRmw(AtomicOp, Access),
    /// `base, indices...`, with the source element type
    GetElementPtr(Type),
    /// `value, block` for each incoming edge
    Phi,
    /// `condition, if_true, if_false`
    Select,
    /// `value`
    Freeze,
    /// `callee, arguments..., bundle inputs..., targets...`; see [`Body::call`](super::Body::call)
    Call(Call),
    /// `list`
    VaArg,
    /// `vector, index`
    ExtractElement,
    /// `vector, element, index`
    InsertElement,
    /// `first, second, mask`
    ShuffleVector,
    /// `aggregate`, then an `i32` constant for each index
    ExtractValue,
    /// `aggregate, member`, then an `i32` constant for each index
    InsertValue,
    /// `clauses...`: an array is a filter, anything else a catch
    LandingPad {
        /// `cleanup`.
        cleanup: bool,
    },
    /// `parent, arguments...`
    CatchPad,
    /// `parent, arguments...`
    CleanupPad,
    /// A debug record such as `#dbg_value`, with the metadata operands of its intrinsic and its location in
    /// [`InstData::dbg`]. It stands in a block before the instruction it belongs to, but LLVM does not count it as one.
    DebugRecord(RecordKind),
}

keyword_enum! {
    /// An operation on two operands of the result's type.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
    }
}

impl BinaryOp {
    /// Whether it works on floating-point numbers.
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

keyword_enum! {
    /// A conversion, in the order of the codes in bitcode.
    CastOp {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        PtrToInt = "ptrtoint",
        IntToPtr = "inttoptr",
        BitCast = "bitcast",
        AddrSpaceCast = "addrspacecast",
        PtrToAddr = "ptrtoaddr",
    }
}

keyword_enum! {
    /// The condition of `icmp`, in the order of the codes in bitcode.
    IntPredicate {
        Eq = "eq",
        Ne = "ne",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Sgt = "sgt",
        Sge = "sge",
        Slt = "slt",
        Sle = "sle",
    }
}

keyword_enum! {
    /// The condition of `fcmp`, in the order of the codes in bitcode.
    FloatPredicate {
        False = "false",
        Oeq = "oeq",
        Ogt = "ogt",
        Oge = "oge",
        Olt = "olt",
        Ole = "ole",
        One = "one",
        Ord = "ord",
        Uno = "uno",
        Ueq = "ueq",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Une = "une",
        True = "true",
    }
}

keyword_enum! {
    /// The operation of `atomicrmw`, in the order of the codes in bitcode.
    AtomicOp {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
        FMaximumNum = "fmaximumnum",
        FMinimumNum = "fminimumnum",
    }
}

impl AtomicOp {
    /// Whether it works on floating-point numbers.
    pub fn is_float(self) -> bool {
        (Self::FAdd..=Self::FMin).contains(&self) || self >= Self::FMaximum
    }
}

keyword_enum! {
    /// The ordering of an atomic access, in the order of the codes in bitcode.
    Ordering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

keyword_enum! {
    /// The kind of a debug record.
    RecordKind {
        Value = "dbg_value",
        Declare = "dbg_declare",
        DeclareValue = "dbg_declare_value",
        Assign = "dbg_assign",
        Label = "dbg_label",
    }
}

impl RecordKind {
    /// How many operands it has, besides its location.
    pub fn operand_count(self) -> usize {
        match self {
            Self::Label => 1,
            Self::Value | Self::Declare | Self::DeclareValue => 3,
            Self::Assign => 6,
        }
    }
}

/// How an instruction reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The alignment. A fence has none, and holds [`Align::ONE`].
    pub align: Align,
    /// `volatile`.
    pub volatile: bool,
    /// The ordering, if the access is atomic.
    pub ordering: Option<Ordering>,
    /// `syncscope("name")`, unless the scope is the system.
    pub scope: Option<Symbol>,
}

impl Access {
    /// An access that is neither volatile nor atomic.
    pub const fn simple(align: Align) -> Self {
        Self { align, volatile: false, ordering: None, scope: None }
    }

    /// Whether it is neither volatile nor atomic.
    pub fn is_simple(self) -> bool {
        !self.volatile && self.ordering.is_none()
    }
}

keyword_enum! {
    /// The ways to call.
    CallKind {
        Plain = "call",
        Tail = "tail call",
        MustTail = "musttail call",
        NoTail = "notail call",
        Invoke = "invoke",
        CallBr = "callbr",
    }
}

/// What a call, `invoke` or `callbr` has besides operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// Without padding it shares twelve bytes with the tag of an `Op`.
#[repr(Rust, packed)]
pub struct Call {
    /// The function type that it calls with, which need not be the callee's.
    pub signature: Type,
    /// The attributes at the call.
    pub attrs: AttrList,
    /// The calling convention.
    pub conv: CallingConv,
    /// Which instruction it is.
    pub kind: CallKind,
}

impl Call {
    /// Whether it calls with this function type.
    #[inline]
    pub fn has_signature(self, signature: Type) -> bool {
        signature == { self.signature }
    }
}

bitflags::bitflags! {
    /// The keywords that refine an operation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// `reassoc`
        const REASSOC = 1;
        /// `nnan`
        const NNAN = 1 << 1;
        /// `ninf`
        const NINF = 1 << 2;
        /// `nsz`
        const NSZ = 1 << 3;
        /// `arcp`
        const ARCP = 1 << 4;
        /// `contract`
        const CONTRACT = 1 << 5;
        /// `afn`
        const AFN = 1 << 6;
        /// `fast`: all of the above.
        const FAST = (1 << 7) - 1;
        /// `nusw`
        const NUSW = 1 << 7;
        /// `inbounds`, which includes `nusw`.
        const INBOUNDS = 3 << 7;
        /// `nuw`
        const NUW = 1 << 9;
        /// `nsw`
        const NSW = 1 << 10;
        /// `exact`
        const EXACT = 1 << 11;
        /// `disjoint`
        const DISJOINT = 1 << 12;
        /// `nneg`
        const NNEG = 1 << 13;
        /// `samesign`
        const SAMESIGN = 1 << 14;
    }
}

impl Op {
    /// The opcode's spelling.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Ret => "ret",
            Self::Br | Self::CondBr => "br",
            Self::Switch => "switch",
            Self::IndirectBr => "indirectbr",
            Self::Resume => "resume",
            Self::Unreachable => "unreachable",
            Self::CleanupRet => "cleanupret",
            Self::CatchRet => "catchret",
            Self::CatchSwitch { .. } => "catchswitch",
            Self::FNeg => "fneg",
            Self::Binary(op) => op.keyword(),
            Self::Cast(op) => op.keyword(),
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::Fence(_) => "fence",
            Self::CmpXchg { .. } => "cmpxchg",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::GetElementPtr(_) => "getelementptr",
            Self::Phi => "phi",
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::Call(call) => call.kind.keyword(),
            Self::VaArg => "va_arg",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector => "shufflevector",
            Self::ExtractValue => "extractvalue",
            Self::InsertValue => "insertvalue",
            Self::LandingPad { .. } => "landingpad",
            Self::CatchPad => "catchpad",
            Self::CleanupPad => "cleanuppad",
            Self::DebugRecord(kind) => kind.keyword(),
        }
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        match self {
            Ret | Br | CondBr | Switch | IndirectBr | Resume | Unreachable => true,
            CleanupRet | CatchRet | CatchSwitch { .. } => true,
            Call(call) => matches!(call.kind, CallKind::Invoke | CallKind::CallBr),
            _ => false,
        }
    }

    /// Whether it is a debug record, which passes step over.
    #[inline]
    pub fn is_debug_record(self) -> bool {
        matches!(self, Self::DebugRecord(_))
    }

    /// The flags that it can have.
    #[inline]
    pub fn allowed_flags(self) -> Flags {
        use {BinaryOp::*, CastOp::*};
        match self {
            Self::Binary(Add | Sub | Mul | Shl) | Self::Cast(Trunc) => Flags::NUW | Flags::NSW,
            Self::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Self::Binary(Or) => Flags::DISJOINT,
            Self::Binary(FAdd | FSub | FMul | FDiv | FRem) | Self::Cast(FpTrunc | FpExt) => Flags::FAST,
            Self::FNeg | Self::FCmp(_) | Self::Phi | Self::Select | Self::Call(_) => Flags::FAST,
            Self::Cast(ZExt) => Flags::NNEG,
            // Conversions from integers take fast-math flags from LLVM 23.
            Self::Cast(UiToFp) => Flags::NNEG | Flags::FAST,
            Self::Cast(SiToFp) => Flags::FAST,
            Self::ICmp(_) => Flags::SAMESIGN,
            Self::GetElementPtr(_) => Flags::INBOUNDS | Flags::NUW,
            _ => Flags::empty(),
        }
    }
}

/// What an [`Inst`] is. Its operands and attachments are in its [`Body`](super::Body).
#[derive(Clone, Copy, Debug)]
pub struct InstData {
    /// The operation.
    pub op: Op,
    /// Its flags.
    pub flags: Flags,
    /// The result's type, or `void`.
    pub ty: Type,
    /// The result's name. Results without one are numbered when printed.
    pub name: Option<Name>,
    /// `!dbg`.
    pub dbg: Option<Node>,
    /// Where it was read.
    pub position: Position,
    pub(super) first_operand: u32,
    pub(super) operand_count: u32,
    pub(super) first_attachment: u32,
    pub(super) attachment_count: u16,
}

impl InstData {
    /// An instruction with flags, but no name or location.
    #[inline]
    pub fn with_flags(op: Op, flags: Flags, ty: Type) -> Self {
        Self { flags, ..Self::new(op, ty) }
    }

    /// An instruction with no flags, name or location.
    #[inline]
    pub fn new(op: Op, ty: Type) -> Self {
        Self {
            op,
            flags: Flags::empty(),
            ty,
            name: None,
            dbg: None,
            position: 0,
            first_operand: 0,
            operand_count: 0,
            first_attachment: 0,
            attachment_count: 0,
        }
    }
}

/// The result types that operands imply, for both readers.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Growth here is a decision: instructions are most of a module's memory.
    #[test]
    fn instructions_stay_small() {
        assert_eq!(size_of::<InstData>(), 44);
        assert_eq!(size_of::<Value>(), 8);
    }
}
