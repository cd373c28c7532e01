//! What a callee's name says about the uniformity of a call.

use kernarg_ir::intrinsics::{Intrinsic, PREFIX};

use super::table::{ALWAYS_UNIFORM, DIVERGENT};
use crate::uniformity::Source;

/// The member of a [`Callee::MaskControl`]'s result that is a mask for the whole wave.
pub(super) const SAVED_MASK_MEMBER: usize = 1;

/// Intrinsics that give lanes different results from equal operands, and that LLVM 22's table lacks.
const ALSO_CROSS_LANE: [&str; 3] =
    ["llvm.amdgcn.ds.permute", "llvm.amdgcn.set.inactive", "llvm.amdgcn.set.inactive.chain.arg"];

/// Atomic operations that return the old value, and that LLVM 22's table lacks.
const ALSO_ATOMIC: [&str; 7] = [
    "llvm.amdgcn.ds.add.gs.reg.rtn",
    "llvm.amdgcn.ds.sub.gs.reg.rtn",
    "llvm.amdgcn.ds.atomic.barrier.arrive.rtn.b64",
    "llvm.amdgcn.raw.buffer.atomic.sub.clamp.u32",
    "llvm.amdgcn.raw.ptr.buffer.atomic.sub.clamp.u32",
    "llvm.amdgcn.struct.buffer.atomic.sub.clamp.u32",
    "llvm.amdgcn.struct.ptr.buffer.atomic.sub.clamp.u32",
];

/// How the names start of the intrinsics that load through their first operand, which may be private or flat.
const LOADS: [&str; 11] = [
    "llvm.amdgcn.cooperative.atomic.load.",
    "llvm.amdgcn.flat.load.",
    "llvm.experimental.vp.strided.load",
    "llvm.load.relative",
    "llvm.masked.expandload",
    "llvm.masked.gather",
    "llvm.masked.load",
    "llvm.matrix.column.major.load",
    "llvm.type.checked.load",
    "llvm.vp.gather",
    "llvm.vp.load",
];

/// The kinds of callee that the rules tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::uniformity) enum Callee {
    /// An intrinsic that is as uniform as its operands.
    Plain,
    Uniform,
    Divergent(Source),
    /// An intrinsic that LLVM 22 does not have.
    Unknown,
    /// The workitem id along an axis, 0 for x.
    WorkitemId(u8),
    /// `if` and `else`, which return a flag for each lane and the saved execution mask.
    MaskControl,
    SwapHalves,
    PermuteBackwards,
    Load,
    Cast,
    ReadRegister,
}

impl Callee {
    /// Anything but an intrinsic.
    pub const FUNCTION: Self = Self::Divergent(Source::Call);

    pub fn named(name: &[u8]) -> Self {
        if !name.starts_with(PREFIX) {
            return Self::FUNCTION;
        }
        let Some(name) = Intrinsic::find(name).map(Intrinsic::name) else { return Self::Unknown };
        let is_in = |table: &[&str]| table.binary_search(&name).is_ok();
        match name {
            "llvm.amdgcn.workitem.id.x" => Self::WorkitemId(0),
            "llvm.amdgcn.workitem.id.y" => Self::WorkitemId(1),
            "llvm.amdgcn.workitem.id.z" => Self::WorkitemId(2),
            "llvm.amdgcn.if" | "llvm.amdgcn.else" => Self::MaskControl,
            "llvm.amdgcn.permlane64" => Self::SwapHalves,
            "llvm.amdgcn.ds.bpermute" => Self::PermuteBackwards,
            "llvm.amdgcn.addrspacecast.nonnull" => Self::Cast,
            "llvm.read_register" | "llvm.read_volatile_register" => Self::ReadRegister,
            _ if is_in(ALWAYS_UNIFORM) => Self::Uniform,
            _ if is_in(DIVERGENT) && name.contains(".atomic.") => Self::Divergent(Source::Atomic),
            _ if is_in(DIVERGENT) || ALSO_CROSS_LANE.contains(&name) => Self::Divergent(Source::Intrinsic),
            _ if ALSO_ATOMIC.contains(&name) => Self::Divergent(Source::Atomic),
            _ if LOADS.iter().any(|load| name.starts_with(load)) => Self::Load,
            _ => Self::Plain,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_sorted_and_name_real_intrinsics() {
        assert!(DIVERGENT.is_sorted() && ALWAYS_UNIFORM.is_sorted());
        for name in [DIVERGENT, ALWAYS_UNIFORM, &ALSO_CROSS_LANE, &ALSO_ATOMIC].concat() {
            assert_eq!(Intrinsic::find(name.as_bytes()).map(Intrinsic::name), Some(name));
        }
        for load in LOADS {
            assert!(Intrinsic::all().any(|intrinsic| intrinsic.name().starts_with(load)), "{load}");
        }
    }
}
