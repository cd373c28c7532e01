//! Why a value or a branch is divergent.

use kernarg_ir::{Block, Inst, Value};

/// Something that differs between the lanes of a wave whatever it is computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A parameter that is passed in VGPRs.
    Parameter,
    /// A workitem id.
    WorkitemId,
    /// A load from private memory.
    PrivateLoad,
    /// A load through a flat pointer.
    FlatLoad,
    /// The result of an atomic operation.
    Atomic,
    /// The result of a function.
    Call,
    /// Inline assembly with an output that is not in an SGPR.
    InlineAsm,
    /// A read of a vector register, or of a lane's bit in a scalar one.
    Register,
    /// An intrinsic that works across lanes or on a lane's own state.
    Intrinsic,
    /// An intrinsic that LLVM 22 does not have.
    UnknownIntrinsic,
    /// The flat address of a private object, on processors where it includes the lane's number.
    ScratchAddress,
}

/// The reason that the analysis found first. What it refers to was found divergent before, so causes form chains that
/// end in a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It is divergent by nature.
    Source(Source),
    /// This operand is divergent.
    Operand(Value),
    /// It is a phi that lanes reach by different edges.
    Join {
        /// The block whose divergent branch parts the lanes.
        branch: Block,
    },
    /// It uses a value from a cycle that lanes leave in different iterations.
    Temporal {
        /// The value.
        used: Inst,
        /// The header of the cycle.
        header: Block,
        /// The block whose divergent branch parts the lanes.
        branch: Block,
    },
    /// It is in an irreducible cycle that parted lanes enter at different blocks.
    Irreducible {
        /// The header of the cycle.
        header: Block,
        /// The block whose divergent branch parts the lanes.
        branch: Block,
    },
}

impl Cause {
    /// The operand through which the divergence arrives, if it does through one.
    pub(super) fn operand(self) -> Option<Value> {
        match self {
            Self::Operand(value) => Some(value),
            Self::Temporal { used, .. } => Some(used.into()),
            Self::Source(_) | Self::Join { .. } | Self::Irreducible { .. } => None,
        }
    }
}
