//! The operators, conditions and flags that tell instructions of one kind apart.

use super::keyword::keyword_enum;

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
