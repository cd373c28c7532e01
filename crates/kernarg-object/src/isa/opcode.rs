//! What the generated tables say about an opcode, and the index that finds it.

use super::encoding::{Format, Layout, Words};
use super::operand::File;

/// What an instruction does, as far as following an address through the code needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Computes its results from its sources in a way not listed here, or does nothing to registers.
    Other,
    /// Compares its sources.
    Compare,
    /// Computes with floating-point numbers. A compiler may give it any register for a source that does not matter.
    Float,
    /// Copies its first source.
    Copy,
    /// Moves a dword from each of two sources, which is a plain copy for the right selectors.
    Pack,
    /// Yields its first or its second source.
    Select,
    /// Adds its sources.
    Add,
    /// Shifts the first source left by the second and adds the third.
    ShiftAdd,
    /// Moves one source by an amount that comes from the others: a subtraction or a multiply-add.
    Displace,
    /// Reads one lane of a VGPR.
    ReadLane,
    /// Writes one lane of a VGPR.
    WriteLane,
    /// Loads this many bytes from global or constant memory.
    Load(u8),
    /// Stores to global memory.
    Store,
    /// Updates global memory atomically.
    Atomic,
    /// Accesses LDS or scratch memory.
    Local,
    /// Supplies scale factors to the matrix instruction after it. The decoder joins the two.
    Prefix,
    /// Changes which registers the numbers in vector instructions stand for.
    Reindex,
    /// Yields the address of the next instruction.
    ProgramCounter,
    /// Always branches.
    Branch,
    /// May branch.
    ConditionalBranch,
    /// Jumps to an address in registers.
    Jump,
    /// Calls a function.
    Call,
    /// Ends the program.
    End,
}

/// The registers that an operand covers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// The file that a bare register number refers to.
    pub file: File,
    /// Zero if the opcode has no such operand.
    pub dwords: u8,
    /// Whether the format's accumulator bit applies.
    pub switchable: bool,
}

/// No operand.
pub(super) const NO: Shape = s(0);

pub(super) const fn s(dwords: u8) -> Shape {
    Shape { file: File::Scalar, dwords, switchable: false }
}

pub(super) const fn v(dwords: u8) -> Shape {
    Shape { file: File::Vector, ..s(dwords) }
}

pub(super) const fn a(dwords: u8) -> Shape {
    Shape { file: File::Accumulator, ..s(dwords) }
}

/// VGPRs or AGPRs.
pub(super) const fn va(dwords: u8) -> Shape {
    Shape { switchable: true, ..v(dwords) }
}

const LONGEST_NAME: usize = 35;

#[derive(Debug)]
pub(super) struct Opcode {
    format: Format,
    number: u16,
    /// A bit for each processor of the table that has this opcode.
    processors: u8,
    /// Padded with spaces. A pointer would have to be relocated whenever the program starts.
    name: [u8; LONGEST_NAME],
    /// The size in bytes, without the literal or extension that an operand may add.
    pub size: u8,
    pub effect: Effect,
    pub destination: Shape,
    pub mask_destination: Shape,
    pub sources: [Shape; 3],
}

impl Opcode {
    pub fn name(&self) -> &str {
        str::from_utf8(self.name.trim_ascii_end()).unwrap_or_default()
    }
}

pub(super) const fn op(
    format: Format,
    number: u16,
    processors: u8,
    name: &str,
    size: u8,
    effect: Effect,
    [destination, mask_destination, first, second, third]: [Shape; 5],
) -> Opcode {
    let mut padded = [b' '; LONGEST_NAME];
    padded.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
    Opcode {
        format,
        number,
        processors,
        name: padded,
        size,
        effect,
        destination,
        mask_destination,
        sources: [first, second, third],
    }
}

/// The longest prefix of any format, in bits.
const PREFIX_WIDTH: u32 = 9;
/// One more than the largest opcode number.
const NUMBERS: usize = 1024;

/// One processor's formats and opcodes, indexed at compile time. An index past the end of its list means "none".
pub(super) struct Table {
    layouts: &'static [Layout],
    opcodes: &'static [Opcode],
    layout_by_prefix: [u8; 1 << PREFIX_WIDTH],
    opcode_by_number: [[u16; NUMBERS]; Format::COUNT],
}

impl Table {
    /// Indexes the opcodes that have bit `processor` set.
    pub const fn new(layouts: &'static [Layout], opcodes: &'static [Opcode], processor: u8) -> Self {
        let mut layout_by_prefix = [0; 1 << PREFIX_WIDTH];
        let mut prefix = 0;
        while prefix < layout_by_prefix.len() {
            let mut index = 0;
            while index < layouts.len() && !layouts[index].matches((prefix as u32) << (32 - PREFIX_WIDTH)) {
                index += 1;
            }
            layout_by_prefix[prefix] = index as u8;
            prefix += 1;
        }
        let mut opcode_by_number = [[u16::MAX; NUMBERS]; Format::COUNT];
        let mut index = 0;
        while index < opcodes.len() {
            let opcode = &opcodes[index];
            if opcode.processors >> processor & 1 != 0 {
                opcode_by_number[opcode.format as usize][opcode.number as usize] = index as u16;
            }
            index += 1;
        }
        Self { layouts, opcodes, layout_by_prefix, opcode_by_number }
    }

    #[inline]
    pub fn layout(&self, words: &Words) -> Option<&'static Layout> {
        self.layouts.get(usize::from(self.layout_by_prefix[(words[0] >> (32 - PREFIX_WIDTH)) as usize]))
    }

    pub fn layout_of(&self, format: Format) -> Option<&'static Layout> {
        self.layouts.iter().find(|layout| layout.format == format)
    }

    #[inline]
    pub fn opcode(&self, layout: &Layout, words: &Words) -> Option<&'static Opcode> {
        self.opcodes.get(usize::from(self.opcode_by_number[layout.format as usize][layout.opcode_number(words)]))
    }
}
