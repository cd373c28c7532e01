//! The intrinsics, sorted by what they mean to the analyses.

use kernarg_abi::ImplicitInputs;
use kernarg_ir::intrinsics::Intrinsic;

/// A kind of intrinsic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// Returns this implicit input.
    Input(ImplicitInputs),
    /// Compares a flat pointer with the base of LDS or scratch.
    ApertureTest,
    /// `addrspacecast` of a pointer that is not null.
    NonNullCast,
    /// Enters the trap handler.
    Trap,
    /// Reads or writes a register by name.
    NamedRegister,
    /// Accesses as many bytes as its third argument says, through each pointer among the first two.
    BulkAccess,
    /// Says something about its operands, and does nothing with them.
    Marker,
    /// Any other that LLVM 22 knows.
    Other,
}

impl Builtin {
    /// The kind of the intrinsic with this name, unless it is unknown.
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match Intrinsic::find(name)?.name().strip_prefix("llvm.")? {
            "amdgcn.is.shared" | "amdgcn.is.private" => Self::ApertureTest,
            "amdgcn.addrspacecast.nonnull" => Self::NonNullCast,
            "trap" | "debugtrap" | "ubsantrap" => Self::Trap,
            "read_register" | "read_volatile_register" | "write_register" => Self::NamedRegister,
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => Self::BulkAccess,
            "assume" | "lifetime.start" | "lifetime.end" => Self::Marker,
            name => input_of(name).map_or(Self::Other, Self::Input),
        })
    }

    /// Whether a call to it can change what its caller needs.
    pub fn has_needs(self) -> bool {
        !matches!(self, Self::BulkAccess | Self::Marker | Self::Other)
    }
}

fn input_of(name: &str) -> Option<ImplicitInputs> {
    Some(match name {
        "amdgcn.cluster.id.x" => ImplicitInputs::CLUSTER_ID_X,
        "amdgcn.cluster.id.y" => ImplicitInputs::CLUSTER_ID_Y,
        "amdgcn.cluster.id.z" => ImplicitInputs::CLUSTER_ID_Z,
        "amdgcn.dispatch.id" => ImplicitInputs::DISPATCH_ID,
        "amdgcn.dispatch.ptr" => ImplicitInputs::DISPATCH_PTR,
        "amdgcn.implicitarg.ptr" => ImplicitInputs::IMPLICITARG_PTR,
        "amdgcn.lds.kernel.id" => ImplicitInputs::LDS_KERNEL_ID,
        "amdgcn.queue.ptr" => ImplicitInputs::QUEUE_PTR,
        "amdgcn.workgroup.id.x" => ImplicitInputs::WORKGROUP_ID_X,
        "amdgcn.workgroup.id.y" | "r600.read.tgid.y" => ImplicitInputs::WORKGROUP_ID_Y,
        "amdgcn.workgroup.id.z" | "r600.read.tgid.z" => ImplicitInputs::WORKGROUP_ID_Z,
        "amdgcn.workitem.id.x" => ImplicitInputs::WORKITEM_ID_X,
        "amdgcn.workitem.id.y" | "r600.read.tidig.y" => ImplicitInputs::WORKITEM_ID_Y,
        "amdgcn.workitem.id.z" | "r600.read.tidig.z" => ImplicitInputs::WORKITEM_ID_Z,
        _ => return None,
    })
}
