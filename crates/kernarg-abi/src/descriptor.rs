//! The 64-byte kernel descriptor, which tells the command processor how to start a kernel.
//!
//! One table of bit fields serves decoding, encoding and the assembler's directives.

use crate::Target;
use crate::target::{Features, Processor};
use crate::user_sgprs::{EntryRegisters, PreloadWindow, UserInput};

/// The size of a descriptor, and its alignment.
pub const SIZE: usize = 64;

/// What a kernel's symbol is followed by to name its descriptor.
pub const SYMBOL_SUFFIX: &str = ".kd";

// The byte offsets of the words that hold bit fields.
const RSRC3: u16 = 44;
const RSRC1: u16 = 48;
const RSRC2: u16 = 52;
const PROPERTIES: u16 = 56;
const PRELOAD: u16 = 58;

/// The unit of [`BitField::SGPR_BLOCKS`].
const SGPR_BLOCK: u32 = 8;

/// A field of the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// Its directive after `.amdhsa_`, or for a field without one, its name in LLVM's AMDGPU manual.
    pub name: &'static str,
    first_bit: u16,
    width: u8,
}

impl BitField {
    /// The bytes of LDS that a workgroup needs.
    pub const GROUP_SEGMENT_SIZE: Self = Self::new("group_segment_fixed_size", 0, 0, 32);
    /// The bytes of scratch that a workitem needs.
    pub const PRIVATE_SEGMENT_SIZE: Self = Self::new("private_segment_fixed_size", 4, 0, 32);
    /// The size of the kernarg segment; 0 leaves it unspecified.
    pub const KERNARG_SIZE: Self = Self::new("kernarg_size", 8, 0, 32);
    /// The signed distance from the descriptor to the kernel's code.
    pub const ENTRY_OFFSET: Self = Self::new("kernel_code_entry_byte_offset", 16, 0, 64);
    /// Where the AGPRs start in a unified register file, in blocks of four, less one.
    pub const ACCUM_OFFSET: Self = Self::new("accum_offset", RSRC3, 0, 6);
    /// The blocks of VGPRs to allocate, less one.
    pub const VGPR_BLOCKS: Self = Self::new("granulated_workitem_vgpr_count", RSRC1, 0, 6);
    /// The blocks of SGPRs to allocate, less one. Unused from gfx10 on.
    pub const SGPR_BLOCKS: Self = Self::new("granulated_wavefront_sgpr_count", RSRC1, 6, 4);
    /// Whether the wave gets scratch memory.
    pub const PRIVATE_SEGMENT: Self = Self::new("enable_private_segment", RSRC2, 0, 1);
    /// Whether the x, y and z ids of the workgroup are provided.
    pub const WORKGROUP_IDS: [Self; 3] = [
        Self::new("system_sgpr_workgroup_id_x", RSRC2, 7, 1),
        Self::new("system_sgpr_workgroup_id_y", RSRC2, 8, 1),
        Self::new("system_sgpr_workgroup_id_z", RSRC2, 9, 1),
    ];
    /// Whether an SGPR with facts about the workgroup follows its ids.
    pub const WORKGROUP_INFO: Self = Self::new("system_sgpr_workgroup_info", RSRC2, 10, 1);
    /// How many workitem ids are provided, less one.
    pub const WORKITEM_IDS: Self = Self::new("system_vgpr_workitem_id", RSRC2, 11, 2);
    /// Whether waves have 32 lanes.
    pub const WAVE32: Self = Self::new("wavefront_size32", PROPERTIES, 10, 1);
    /// Whether the stack's size is unknown.
    pub const DYNAMIC_STACK: Self = Self::new("uses_dynamic_stack", PROPERTIES, 11, 1);
    /// How many dwords are preloaded.
    pub const PRELOAD_LENGTH: Self = Self::new("user_sgpr_kernarg_preload_length", PRELOAD, 0, 7);
    /// The first preloaded dword.
    pub const PRELOAD_OFFSET: Self = Self::new("user_sgpr_kernarg_preload_offset", PRELOAD, 7, 9);

    const fn new(name: &'static str, byte: u16, bit: u16, width: u8) -> Self {
        Self { name, first_bit: byte * 8 + bit, width }
    }

    /// The number of user SGPRs. The field is a bit wider where there can be 32.
    pub fn user_sgpr_count(processor: &Processor) -> Self {
        Self::new("user_sgpr_count", RSRC2, 1, processor.max_user_sgprs.ilog2() as u8 + 1)
    }

    /// The largest user SGPR count that the target's LLVM writes correctly. LLVM 22 uses five bits everywhere.
    pub fn writable_user_sgprs(target: &Target) -> u32 {
        if target.llvm.wraps_user_sgpr_count() { 31 } else { Self::user_sgpr_count(target.processor).max() as u32 }
    }

    /// Whether `input` is provided.
    pub fn user_input(input: UserInput) -> Self {
        let name = match input {
            UserInput::PrivateSegmentBuffer => "user_sgpr_private_segment_buffer",
            UserInput::DispatchPtr => "user_sgpr_dispatch_ptr",
            UserInput::QueuePtr => "user_sgpr_queue_ptr",
            UserInput::KernargSegmentPtr => "user_sgpr_kernarg_segment_ptr",
            UserInput::DispatchId => "user_sgpr_dispatch_id",
            UserInput::FlatScratchInit => "user_sgpr_flat_scratch_init",
            UserInput::PrivateSegmentSize => "user_sgpr_private_segment_size",
        };
        Self::new(name, PROPERTIES, input as u16, 1)
    }

    /// The byte of the descriptor in which it starts.
    pub fn byte_offset(self) -> usize {
        usize::from(self.first_bit / 8)
    }

    /// The largest value that it holds.
    pub fn max(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// The offset of the aligned eight bytes that hold the field, and its position in them.
    fn place(self) -> (usize, u16) {
        (usize::from(self.first_bit / 64 * 8), self.first_bit % 64)
    }
}

/// A value that is too large for its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value} does not fit in the descriptor's {}, which holds at most {}", field.name, field.max())]
pub struct FieldOverflow {
    /// The field.
    pub field: BitField,
    /// The value.
    pub value: u64,
}

/// A kernel descriptor, as its bytes. Setting a field changes no other bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; SIZE]);

impl Descriptor {
    /// A descriptor with the fields of [`entry_fields`] set. Register counts and the like come from code generation,
    /// and are 0.
    pub fn new(target: &Target, entry: &EntryRegisters, kernarg_size: u64) -> Result<Self, FieldOverflow> {
        let mut descriptor = Self([0; SIZE]);
        for (field, value) in entry_fields(target, entry, kernarg_size) {
            descriptor.set(field, value)?;
        }
        Ok(descriptor)
    }

    fn word(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[offset / 8])
    }

    /// The value of a field.
    pub fn get(&self, field: BitField) -> u64 {
        let (offset, shift) = field.place();
        self.word(offset) >> shift & field.max()
    }

    /// Changes a field.
    pub fn set(&mut self, field: BitField, value: u64) -> Result<(), FieldOverflow> {
        if value > field.max() {
            return Err(FieldOverflow { field, value });
        }
        let (offset, shift) = field.place();
        let word = self.word(offset) & !(field.max() << shift) | value << shift;
        self.0[offset..offset + 8].copy_from_slice(&word.to_le_bytes());
        Ok(())
    }

    /// The distance from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        self.get(BitField::ENTRY_OFFSET).cast_signed()
    }

    /// The registers that it asks for, whether or not they make sense.
    pub fn entry_registers(&self, processor: &Processor) -> EntryRegisters {
        let get = |field| self.get(field) as u32;
        EntryRegisters {
            inputs: UserInput::ALL.into_iter().filter(|&input| get(BitField::user_input(input)) != 0).collect(),
            preload: PreloadWindow { offset: get(BitField::PRELOAD_OFFSET), length: get(BitField::PRELOAD_LENGTH) },
            user_sgpr_count: get(BitField::user_sgpr_count(processor)),
            workgroup_ids: BitField::WORKGROUP_IDS.map(|field| get(field) != 0),
            workitem_ids: get(BitField::WORKITEM_IDS) + 1,
        }
    }

    /// How many SGPRs a wave gets, VCC and the like included. `None` from gfx10 on, where it gets all.
    pub fn allocated_sgprs(&self, processor: &Processor) -> Option<u32> {
        (processor.version.major < 10).then(|| (self.get(BitField::SGPR_BLOCKS) as u32 + 1) * SGPR_BLOCK)
    }

    /// Asks for at least `count` SGPRs, before gfx10.
    pub fn set_allocated_sgprs(&mut self, count: u32) -> Result<(), FieldOverflow> {
        self.set(BitField::SGPR_BLOCKS, count.div_ceil(SGPR_BLOCK).saturating_sub(1).into())
    }
}

/// The fields that the entry ABI decides, with their values. Those that `target` lacks are left out, so each is a
/// directive that the assembler accepts.
pub fn entry_fields(target: &Target, entry: &EntryRegisters, kernarg_size: u64) -> Vec<(BitField, u64)> {
    let mut fields = vec![
        (BitField::KERNARG_SIZE, kernarg_size),
        (BitField::user_sgpr_count(target.processor), entry.user_sgpr_count.into()),
    ];
    let exists = |input: &UserInput| {
        !target.has(Features::ARCHITECTED_FLAT_SCRATCH)
            || !matches!(input, UserInput::PrivateSegmentBuffer | UserInput::FlatScratchInit)
    };
    let inputs = UserInput::ALL.into_iter().filter(exists);
    fields.extend(inputs.map(|input| (BitField::user_input(input), entry.inputs.contains(input).into())));
    if target.can_preload() {
        fields.push((BitField::PRELOAD_LENGTH, entry.preload.length.into()));
        fields.push((BitField::PRELOAD_OFFSET, entry.preload.offset.into()));
    }
    if target.generation() >= 10 {
        fields.push((BitField::WAVE32, target.has(Features::WAVE32).into()));
    }
    fields.extend(BitField::WORKGROUP_IDS.into_iter().zip(entry.workgroup_ids.map(u64::from)));
    fields.push((BitField::WORKITEM_IDS, entry.workitem_ids.saturating_sub(1).into()));
    fields
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Argument, ImplicitInputs, KernelFacts};

    fn encode(id: &str, preload: PreloadWindow) -> (Target, EntryRegisters, Descriptor) {
        let target = Target::from_id(id).unwrap();
        let facts =
            KernelFacts { inputs: ImplicitInputs::all(), ..KernelFacts::new(target, vec![Argument::pointer()]) };
        let entry = EntryRegisters::new(&facts, preload);
        (target, entry, Descriptor::new(&target, &entry, 264).unwrap())
    }

    #[test]
    fn fields_land_on_their_bits() {
        let (_, _, descriptor) = encode("gfx942", PreloadWindow { offset: 1, length: 2 });
        assert_eq!(descriptor.0[8..12], 264u32.to_le_bytes());
        assert_eq!(descriptor.0[52..60], [0x94, 0x13, 0, 0, 0x1e, 0, 0x82, 0]);
    }

    #[test]
    fn decoding_undoes_encoding_even_for_32_user_sgprs() {
        for (id, length) in [("gfx90a", 2), ("gfx1100", 0), ("gfx1250", 24)] {
            let (target, entry, descriptor) = encode(id, PreloadWindow { offset: 0, length });
            assert_eq!(descriptor.entry_registers(target.processor), entry);
        }
    }

    #[test]
    fn setting_a_field_touches_no_other_bit() {
        let mut descriptor = Descriptor([0xff; SIZE]);
        descriptor.set(BitField::PRELOAD_LENGTH, 0).unwrap();
        assert_eq!(descriptor.0.iter().map(|byte| byte.count_zeros()).sum::<u32>(), 7);
        assert_eq!(descriptor.entry_offset(), -1);
        assert!(descriptor.set(BitField::PRELOAD_LENGTH, 128).is_err());
    }
}
