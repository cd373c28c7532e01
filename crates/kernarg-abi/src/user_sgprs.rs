//! What the registers hold when a wave starts.
//!
//! From s0 up: the user inputs, the preloaded dwords and any padding, which together are the user SGPRs; then the
//! system SGPRs.

use std::fmt;
use std::ops::Range;

use crate::descriptor::BitField;
use crate::layout::Slot;
use crate::target::{CodeObjectVersion, Features, Os};
use crate::{DWORD, ImplicitInputs, KernelFacts, Target, hidden};

/// Processors with [`Features::USER_SGPR_PADDING`] need this many SGPRs initialised.
const PADDED_SGPRS: u32 = 16;

/// A value that the command processor puts in user SGPRs, in the order of the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UserInput {
    /// The buffer resource for scratch memory.
    PrivateSegmentBuffer,
    /// The address of the dispatch packet.
    DispatchPtr,
    /// The address of the queue.
    QueuePtr,
    /// The address of the kernarg segment.
    KernargSegmentPtr,
    /// The number of the dispatch in its queue.
    DispatchId,
    /// The base of scratch memory, for flat instructions.
    FlatScratchInit,
    /// The scratch bytes of a workitem. LLVM never asks for it.
    PrivateSegmentSize,
}

impl UserInput {
    /// Every input, in the order of the registers.
    pub const ALL: [Self; 7] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::KernargSegmentPtr,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
    ];

    /// How many SGPRs it takes.
    pub fn sgprs(self) -> u32 {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }

    /// Its name in the assembler, after `.amdhsa_user_sgpr_`.
    pub fn name(self) -> &'static str {
        BitField::user_input(self).name.trim_start_matches("user_sgpr_")
    }

    /// The implicit input whose attribute frees these SGPRs.
    pub fn implicit_input(self) -> Option<ImplicitInputs> {
        match self {
            Self::DispatchPtr => Some(ImplicitInputs::DISPATCH_PTR),
            Self::QueuePtr => Some(ImplicitInputs::QUEUE_PTR),
            Self::DispatchId => Some(ImplicitInputs::DISPATCH_ID),
            Self::FlatScratchInit => Some(ImplicitInputs::FLAT_SCRATCH_INIT),
            _ => None,
        }
    }

    fn is_needed(self, facts: &KernelFacts) -> bool {
        let target = &facts.target;
        let has_runtime = matches!(target.os, Os::Hsa | Os::Mesa);
        let architected = target.has(Features::ARCHITECTED_FLAT_SCRATCH);
        let flat_scratch = architected || target.has(Features::ENABLE_FLAT_SCRATCH) && target.generation() >= 9;
        let not_waived = self.implicit_input().is_some_and(|input| facts.inputs.contains(input));
        match self {
            Self::PrivateSegmentBuffer => has_runtime && !flat_scratch,
            Self::DispatchPtr | Self::DispatchId => not_waived,
            Self::QueuePtr => {
                not_waived && (target.llvm.always_passes_queue_ptr() || target.code_object == CodeObjectVersion::V4)
            }
            Self::KernargSegmentPtr => !facts.args.is_empty() || hidden::block_size(facts) != 0,
            Self::FlatScratchInit => {
                let wanted = if target.llvm.has_flat_scratch_attribute() { not_waived } else { facts.uses_stack };
                target.has_flat_address_space() && !architected && (flat_scratch || has_runtime && wanted)
            }
            Self::PrivateSegmentSize => false,
        }
    }
}

/// A set of [`UserInput`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UserInputs(u8);

impl UserInputs {
    /// The inputs that LLVM enables for a kernel.
    pub fn of(facts: &KernelFacts) -> Self {
        UserInput::ALL.into_iter().filter(|input| input.is_needed(facts)).collect()
    }

    /// Whether `input` is enabled.
    pub fn contains(self, input: UserInput) -> bool {
        self.0 >> input as u8 & 1 != 0
    }

    /// Each enabled input with its registers.
    pub fn iter(self) -> impl Iterator<Item = (UserInput, Range<u32>)> {
        UserInput::ALL.into_iter().filter(move |&input| self.contains(input)).scan(0, |next, input| {
            *next += input.sgprs();
            Some((input, *next - input.sgprs()..*next))
        })
    }

    /// The registers of `input`, if it is enabled.
    pub fn sgprs_of(self, input: UserInput) -> Option<Range<u32>> {
        self.iter().find(|(found, _)| *found == input).map(|(_, sgprs)| sgprs)
    }

    /// How many SGPRs they take, which is also the number of the first preload SGPR.
    pub fn sgprs(self) -> u32 {
        self.iter().last().map_or(0, |(_, sgprs)| sgprs.end)
    }

    /// How many dwords the hardware can preload beside them. For what LLVM will, see [`preload_budget`].
    pub fn free_sgprs(self, target: &Target) -> u32 {
        if target.can_preload() { target.processor.max_user_sgprs.saturating_sub(self.sgprs()) } else { 0 }
    }
}

/// How many dwords LLVM preloads at most for a kernel. The pass and instruction selection both go by this.
pub fn preload_budget(facts: &KernelFacts) -> u32 {
    let inputs = UserInputs::of(facts);
    // LLVM 19 counts a queue pointer that is not waived even where it does not pass one.
    let is_queue_held = facts.inputs.contains(ImplicitInputs::QUEUE_PTR) && !inputs.contains(UserInput::QueuePtr);
    let held = facts.target.llvm.reserved_user_sgprs() + if is_queue_held { UserInput::QueuePtr.sgprs() } else { 0 };
    inputs.free_sgprs(&facts.target).saturating_sub(held)
}

/// [`preload_budget`] in bytes.
pub fn preload_budget_bytes(facts: &KernelFacts) -> u64 {
    u64::from(preload_budget(facts)) * DWORD
}

impl FromIterator<UserInput> for UserInputs {
    fn from_iter<I: IntoIterator<Item = UserInput>>(inputs: I) -> Self {
        Self(inputs.into_iter().fold(0, |bits, input| bits | 1 << input as u8))
    }
}

/// The dwords of the segment that firmware copies into SGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PreloadWindow {
    /// The first dword. LLVM always starts at 0.
    pub offset: u32,
    /// How many dwords.
    pub length: u32,
}

/// The registers that are initialised when a wave starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryRegisters {
    /// What comes before the preloaded dwords.
    pub inputs: UserInputs,
    /// What is preloaded.
    pub preload: PreloadWindow,
    /// The user SGPR count: the inputs, the preloaded dwords and any padding.
    pub user_sgpr_count: u32,
    /// Whether the workgroup's x, y and z ids are provided.
    pub workgroup_ids: [bool; 3],
    /// How many of the workitem ids are provided: 1 for x alone, up to 3.
    pub workitem_ids: u32,
}

impl EntryRegisters {
    /// The registers of a kernel that preloads `preload`.
    pub fn new(facts: &KernelFacts, preload: PreloadWindow) -> Self {
        let (target, inputs) = (&facts.target, UserInputs::of(facts));
        let group_id = |group, cluster| {
            facts.inputs.contains(group) || target.llvm.has_cluster_ids() && facts.inputs.contains(cluster)
        };
        let workgroup_ids = [
            true,
            group_id(ImplicitInputs::WORKGROUP_ID_Y, ImplicitInputs::CLUSTER_ID_Y),
            group_id(ImplicitInputs::WORKGROUP_ID_Z, ImplicitInputs::CLUSTER_ID_Z),
        ];
        let item_id = |input, axis: usize| {
            facts.inputs.contains(input) && facts.required_group_size.is_none_or(|size| size[axis] != 1)
        };
        let workitem_ids = if item_id(ImplicitInputs::WORKITEM_ID_Z, 2) {
            3
        } else {
            1 + u32::from(item_id(ImplicitInputs::WORKITEM_ID_Y, 1))
        };

        let mut user_sgpr_count = inputs.sgprs().saturating_add(preload.length);
        if target.has(Features::USER_SGPR_PADDING | Features::WAVE32) {
            user_sgpr_count = user_sgpr_count.max(PADDED_SGPRS - workgroup_ids.map(u32::from).iter().sum::<u32>());
        }
        Self { inputs, preload, user_sgpr_count, workgroup_ids, workitem_ids }
    }

    /// The SGPRs that hold preloaded dwords.
    pub fn preload_sgprs(&self) -> Range<u32> {
        self.inputs.sgprs()..self.inputs.sgprs().saturating_add(self.preload.length)
    }

    /// The SGPR that holds a dword of the segment, if it is preloaded.
    pub fn sgpr_of_dword(&self, dword: u64) -> Option<u32> {
        let index = u32::try_from(dword).ok()?.checked_sub(self.preload.offset)?;
        (index < self.preload.length).then(|| self.inputs.sgprs() + index)
    }

    /// The SGPRs that hold some of `slot`, and the dwords of the segment that are in them.
    pub fn preloaded_part(&self, slot: Slot) -> Option<(Range<u32>, Range<u64>)> {
        let (dwords, start) = (slot.dwords(), u64::from(self.preload.offset));
        let shared = dwords.start.max(start)..dwords.end.min(start + u64::from(self.preload.length));
        let first = self.sgpr_of_dword(shared.start).filter(|_| !shared.is_empty())?;
        Some((first..first + (shared.end - shared.start) as u32, shared))
    }

    /// The workgroup and workitem ids that are provided, by name.
    pub fn ids(&self, target: &Target) -> impl Iterator<Item = (&'static str, IdRegister)> {
        let groups = ["workgroup_id_x", "workgroup_id_y", "workgroup_id_z"].into_iter();
        let items = ["workitem_id_x", "workitem_id_y", "workitem_id_z"].into_iter();
        let ids = groups.zip(self.workgroup_id_registers(target)).chain(items.zip(self.workitem_id_registers(target)));
        ids.filter_map(|(name, id)| Some((name, id?)))
    }

    /// Where the x, y and z ids of the workgroup are.
    pub fn workgroup_id_registers(&self, target: &Target) -> [Option<IdRegister>; 3] {
        let mut next = self.user_sgpr_count..;
        std::array::from_fn(|axis| {
            self.workgroup_ids[axis].then(|| match axis {
                _ if !target.has(Features::ARCHITECTED_SGPRS) => {
                    IdRegister::whole("s", next.next().unwrap_or_default())
                }
                0 => IdRegister::whole("ttmp", 9),
                _ => IdRegister { file: "ttmp", number: 7, bits: Some((16 * (axis as u32 - 1), 16)) },
            })
        })
    }

    /// Where the x, y and z ids of the workitem are.
    pub fn workitem_id_registers(&self, target: &Target) -> [Option<IdRegister>; 3] {
        let packed = target.has(Features::PACKED_WORKITEM_IDS) && self.workitem_ids > 1;
        [0, 1, 2].map(|axis| {
            (axis < self.workitem_ids).then(|| match packed {
                true => IdRegister { file: "v", number: 0, bits: Some((10 * axis, 10)) },
                false => IdRegister::whole("v", axis),
            })
        })
    }

    /// How many SGPRs are initialised in all, not counting the scratch wave offset.
    pub fn initialised_sgprs(&self, target: &Target) -> u32 {
        let ids = self.workgroup_id_registers(target).into_iter().flatten();
        self.user_sgpr_count + ids.filter(|id| id.file == "s").count() as u32
    }
}

/// The register, or the bits of one, that holds a workgroup or workitem id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdRegister {
    /// `s`, `v` or `ttmp`.
    pub file: &'static str,
    /// The register's number.
    pub number: u32,
    /// The lowest bit and the width, if ids share the register.
    pub bits: Option<(u32, u32)>,
}

impl IdRegister {
    fn whole(file: &'static str, number: u32) -> Self {
        Self { file, number, bits: None }
    }
}

impl fmt::Display for IdRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.file, self.number)?;
        self.bits.map_or(Ok(()), |(low, width)| write!(f, " bits {low}-{}", low + width - 1))
    }
}

/// A run of SGPRs as the assembler writes it: `s4` or `s[4:7]`.
pub fn sgpr_names(sgprs: &Range<u32>) -> String {
    if sgprs.len() == 1 { format!("s{}", sgprs.start) } else { format!("s[{}:{}]", sgprs.start, sgprs.end - 1) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Argument;
    use crate::target::LlvmVersion;

    fn kernel(id: &str, inputs: ImplicitInputs) -> KernelFacts {
        KernelFacts { inputs, ..KernelFacts::new(Target::from_id(id).unwrap(), vec![Argument::pointer()]) }
    }

    #[test]
    fn budgets_with_no_input_and_with_all() {
        for (id, budgets) in [("gfx90a", [10, 2]), ("gfx942", [14, 8]), ("gfx1250", [30, 24]), ("gfx1100", [0, 0])] {
            let found =
                [ImplicitInputs::empty(), ImplicitInputs::all()].map(|inputs| preload_budget(&kernel(id, inputs)));
            assert_eq!(found, budgets, "{id}");
        }
    }

    #[test]
    fn only_llvm_19_holds_back_an_sgpr_for_the_lds_kernel_id() {
        let mut facts = kernel("gfx942", ImplicitInputs::LDS_KERNEL_ID);
        assert_eq!(preload_budget(&facts), 14);
        facts.target.llvm = LlvmVersion(19);
        assert_eq!(preload_budget(&facts), 13);
        facts.inputs |= ImplicitInputs::QUEUE_PTR;
        assert_eq!((UserInputs::of(&facts).sgprs(), preload_budget(&facts)), (2, 11));
    }

    #[test]
    fn gfx1100_pads_in_wave32_only() {
        let mut facts = kernel("gfx1100", ImplicitInputs::CLUSTER_ID_Y);
        assert_eq!(EntryRegisters::new(&facts, PreloadWindow::default()).user_sgpr_count, 14);
        facts.target = facts.target.with_features("+wavefrontsize64");
        assert_eq!(EntryRegisters::new(&facts, PreloadWindow::default()).user_sgpr_count, 2);
    }

    #[test]
    fn ids_follow_the_user_sgprs_or_are_architected() {
        let names = |id| {
            let facts = kernel(id, ImplicitInputs::WORKGROUP_ID_Z);
            let registers = EntryRegisters::new(&facts, PreloadWindow { offset: 0, length: 2 });
            registers
                .workgroup_id_registers(&facts.target)
                .iter()
                .flatten()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
        };
        assert_eq!(names("gfx942"), ["s4", "s5"]);
        assert_eq!(names("gfx1250"), ["ttmp9", "ttmp7 bits 16-31"]);
    }
}
