//! The hidden arguments: the block that the runtime fills in after a kernel's own arguments.

use crate::target::{CodeObjectVersion, Os};
use crate::{ImplicitInputs, KernelFacts, Target};

/// A field of the hidden block, in the order of code object v5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HiddenArg {
    /// The number of whole workgroups in x.
    BlockCountX,
    /// The number of whole workgroups in y.
    BlockCountY,
    /// The number of whole workgroups in z.
    BlockCountZ,
    /// The size of a whole workgroup in x.
    GroupSizeX,
    /// The size of a whole workgroup in y.
    GroupSizeY,
    /// The size of a whole workgroup in z.
    GroupSizeZ,
    /// The size of the last, partial workgroup in x.
    RemainderX,
    /// The size of the last, partial workgroup in y.
    RemainderY,
    /// The size of the last, partial workgroup in z.
    RemainderZ,
    /// OpenCL's offset of the grid in x.
    GlobalOffsetX,
    /// OpenCL's offset of the grid in y.
    GlobalOffsetY,
    /// OpenCL's offset of the grid in z.
    GlobalOffsetZ,
    /// How many dimensions the grid has.
    GridDims,
    /// The buffer of OpenCL's `printf`.
    PrintfBuffer,
    /// The buffer for calls to the host.
    HostcallBuffer,
    /// The object that grids synchronise on.
    MultigridSyncArg,
    /// The heap of device-side `malloc`.
    HeapV1,
    /// OpenCL's default device queue.
    DefaultQueue,
    /// The link to the kernel that enqueued this one.
    CompletionAction,
    /// The bytes of LDS asked for at launch.
    DynamicLdsSize,
    /// The high half of scratch's flat address.
    PrivateBase,
    /// The high half of LDS's flat address.
    SharedBase,
    /// The address of the queue.
    QueuePtr,
    /// A slot of code object v4 that the kernel does not need.
    None,
}

struct Row {
    arg: HiddenArg,
    kind: &'static str,
    size: u8,
    v4_offset: Option<u8>,
    v5_offset: Option<u8>,
}

const fn row(arg: HiddenArg, kind: &'static str, size: u8, v4_offset: Option<u8>, v5_offset: Option<u8>) -> Row {
    Row { arg, kind, size, v4_offset, v5_offset }
}

/// In the order of [`HiddenArg`].
const TABLE: [Row; 24] = [
    row(HiddenArg::BlockCountX, "hidden_block_count_x", 4, None, Some(0)),
    row(HiddenArg::BlockCountY, "hidden_block_count_y", 4, None, Some(4)),
    row(HiddenArg::BlockCountZ, "hidden_block_count_z", 4, None, Some(8)),
    row(HiddenArg::GroupSizeX, "hidden_group_size_x", 2, None, Some(12)),
    row(HiddenArg::GroupSizeY, "hidden_group_size_y", 2, None, Some(14)),
    row(HiddenArg::GroupSizeZ, "hidden_group_size_z", 2, None, Some(16)),
    row(HiddenArg::RemainderX, "hidden_remainder_x", 2, None, Some(18)),
    row(HiddenArg::RemainderY, "hidden_remainder_y", 2, None, Some(20)),
    row(HiddenArg::RemainderZ, "hidden_remainder_z", 2, None, Some(22)),
    row(HiddenArg::GlobalOffsetX, "hidden_global_offset_x", 8, Some(0), Some(40)),
    row(HiddenArg::GlobalOffsetY, "hidden_global_offset_y", 8, Some(8), Some(48)),
    row(HiddenArg::GlobalOffsetZ, "hidden_global_offset_z", 8, Some(16), Some(56)),
    row(HiddenArg::GridDims, "hidden_grid_dims", 2, None, Some(64)),
    row(HiddenArg::PrintfBuffer, "hidden_printf_buffer", 8, Some(24), Some(72)),
    row(HiddenArg::HostcallBuffer, "hidden_hostcall_buffer", 8, Some(24), Some(80)),
    row(HiddenArg::MultigridSyncArg, "hidden_multigrid_sync_arg", 8, Some(48), Some(88)),
    row(HiddenArg::HeapV1, "hidden_heap_v1", 8, None, Some(96)),
    row(HiddenArg::DefaultQueue, "hidden_default_queue", 8, Some(32), Some(104)),
    row(HiddenArg::CompletionAction, "hidden_completion_action", 8, Some(40), Some(112)),
    row(HiddenArg::DynamicLdsSize, "hidden_dynamic_lds_size", 4, None, Some(120)),
    row(HiddenArg::PrivateBase, "hidden_private_base", 4, None, Some(192)),
    row(HiddenArg::SharedBase, "hidden_shared_base", 4, None, Some(196)),
    row(HiddenArg::QueuePtr, "hidden_queue_ptr", 8, None, Some(200)),
    row(HiddenArg::None, "hidden_none", 8, None, None),
];

const V4_BLOCK_SIZE: u32 = 56;
const V5_BLOCK_SIZE: u32 = 256;
const MESA_BLOCK_SIZE: u32 = 16;

impl HiddenArg {
    /// The fields that can become `inreg` parameters. They fill the start of the v5 block without a gap.
    pub const PRELOADABLE: [Self; 9] = [
        Self::BlockCountX,
        Self::BlockCountY,
        Self::BlockCountZ,
        Self::GroupSizeX,
        Self::GroupSizeY,
        Self::GroupSizeZ,
        Self::RemainderX,
        Self::RemainderY,
        Self::RemainderZ,
    ];

    /// The attribute that marks a parameter as standing for a hidden argument.
    pub const ATTRIBUTE: &str = "amdgpu-hidden-argument";

    /// Every field.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.arg)
    }

    /// The field with this `.value_kind`.
    pub fn from_kind(kind: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.kind == kind).map(|row| row.arg)
    }

    /// The preloadable field that a load of exactly these bytes of the v5 block reads.
    pub fn preloadable_at(offset: u64, size: u64) -> Option<Self> {
        Self::PRELOADABLE
            .into_iter()
            .find(|arg| arg.offset(CodeObjectVersion::V5) == Some(offset) && arg.size() == size)
    }

    /// Its `.value_kind` in the metadata. As a parameter it has this name after an underscore.
    pub fn kind(self) -> &'static str {
        TABLE[self as usize].kind
    }

    /// Its size in bytes, which is also its alignment.
    pub fn size(self) -> u64 {
        TABLE[self as usize].size.into()
    }

    /// Its offset in the block, if this version has the field.
    pub fn offset(self, version: CodeObjectVersion) -> Option<u64> {
        let row = &TABLE[self as usize];
        if version == CodeObjectVersion::V4 { row.v4_offset } else { row.v5_offset }.map(u64::from)
    }

    /// The implicit input whose attribute takes this field out of the metadata.
    pub fn input(self) -> Option<ImplicitInputs> {
        match self {
            Self::HostcallBuffer => Some(ImplicitInputs::HOSTCALL_PTR),
            Self::MultigridSyncArg => Some(ImplicitInputs::MULTIGRID_SYNC_ARG),
            Self::HeapV1 => Some(ImplicitInputs::HEAP_PTR),
            Self::DefaultQueue => Some(ImplicitInputs::DEFAULT_QUEUE),
            Self::CompletionAction => Some(ImplicitInputs::COMPLETION_ACTION),
            Self::QueuePtr => Some(ImplicitInputs::QUEUE_PTR),
            _ => None,
        }
    }

    /// Whether passes inside `llc` can add this field to the metadata: those for `printf`, LDS and sanitizers.
    pub fn is_decided_by_llc(self) -> bool {
        matches!(self, Self::PrintfBuffer | Self::HostcallBuffer | Self::HeapV1 | Self::DynamicLdsSize | Self::None)
    }

    fn is_needed(self, facts: &KernelFacts) -> bool {
        match self {
            Self::PrintfBuffer => facts.uses_printf,
            Self::DynamicLdsSize => facts.uses_dynamic_lds,
            Self::PrivateBase | Self::SharedBase => !facts.target.has_aperture_registers(),
            _ => self.input().is_none_or(|input| facts.inputs.contains(input)),
        }
    }
}

/// The size of a kernel's hidden block; 0 if it has none.
pub fn block_size(facts: &KernelFacts) -> u64 {
    let size = match facts.target {
        _ if !facts.inputs.contains(ImplicitInputs::IMPLICITARG_PTR) => 0,
        Target { os: Os::Mesa, .. } => MESA_BLOCK_SIZE,
        Target { code_object: CodeObjectVersion::V4, .. } => facts.hidden_block_size.unwrap_or(V4_BLOCK_SIZE),
        _ => facts.hidden_block_size.unwrap_or(V5_BLOCK_SIZE),
    };
    size.into()
}

/// The alignment of the hidden block within the segment.
pub fn block_align(target: &Target) -> u64 {
    if target.os == Os::Hsa { 8 } else { 4 }
}

/// The fields that a kernel's metadata lists, each once, with their offsets in the block.
pub fn listed(facts: &KernelFacts) -> Vec<(HiddenArg, u64)> {
    let (size, version) = (block_size(facts), facts.target.code_object);
    let needed = || HiddenArg::all().filter(|arg| arg.is_needed(facts));
    if size == 0 {
        Vec::new()
    } else if version == CodeObjectVersion::V4 {
        // Every slot that fits is listed. The printf buffer comes first, so it wins the slot it shares.
        let slot_size = HiddenArg::None.size();
        let slots = (0..size.min(V4_BLOCK_SIZE.into()) / slot_size).map(|slot| slot * slot_size);
        slots.map(|at| (needed().find(|arg| arg.offset(version) == Some(at)).unwrap_or(HiddenArg::None), at)).collect()
    } else {
        // A smaller block does not shorten this list.
        needed().filter_map(|arg| Some((arg, arg.offset(version)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel(code_object: CodeObjectVersion, inputs: ImplicitInputs) -> KernelFacts {
        let target = Target { code_object, ..Target::from_id("gfx942").unwrap() };
        KernelFacts { inputs: inputs | ImplicitInputs::IMPLICITARG_PTR, ..KernelFacts::new(target, Vec::new()) }
    }

    #[test]
    fn the_table_follows_the_enum() {
        assert!(HiddenArg::all().enumerate().all(|(index, arg)| arg as usize == index));
    }

    #[test]
    fn v4_fills_unneeded_slots_and_prefers_printf() {
        let facts = KernelFacts { uses_printf: true, ..kernel(CodeObjectVersion::V4, ImplicitInputs::HOSTCALL_PTR) };
        assert_eq!(listed(&facts)[3..5], [(HiddenArg::PrintfBuffer, 24), (HiddenArg::None, 32)]);
        assert_eq!(listed(&KernelFacts { hidden_block_size: Some(20), ..facts }).len(), 2);
    }

    #[test]
    fn v5_leaves_gaps() {
        let fields = listed(&kernel(CodeObjectVersion::V5, ImplicitInputs::HEAP_PTR));
        assert_eq!(fields[12..], [(HiddenArg::GridDims, 64), (HiddenArg::HeapV1, 96)]);
    }
}
