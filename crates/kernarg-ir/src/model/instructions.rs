//! Instructions and their operands.

use super::keyword::keyword_enum;
use super::{
    Align, AtomicOp, AttrList, BinaryOp, Block, CallingConv, CastOp, Const, Flags, FloatPredicate, Inst, IntPredicate,
    MetadataRef, Name, Node, Ordering, RecordKind, Symbol, Type,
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
