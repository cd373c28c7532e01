//! A decoded instruction. Decoding finds the opcode and the size; operands are read on demand.

use super::Isa;
use super::encoding::{Bits, Field, Format, Layout, Words, bit, bits};
use super::opcode::{Effect, Opcode, Shape};
use super::operand::{Address, File, Operand, Register, Registers};

// The values of a source field.
const LAST_SCALAR: u32 = 127;
const ZERO: u32 = 128;
const LAST_POSITIVE: u32 = 192;
const LAST_NEGATIVE: u32 = 208;
const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP: u32 = 250;
const LITERAL64: u32 = 254;
const LITERAL: u32 = 255;
const FIRST_VECTOR: u32 = 256;

/// In a scalar address field, "no register".
const GFX9_OFF: u32 = 127;
const GFX1250_NULL: u32 = 124;

/// One instruction, or one half of a dual-issue instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    isa: Isa,
    layout: &'static Layout,
    opcode: &'static Opcode,
    words: Words,
    size: u8,
}

impl Instruction {
    #[inline]
    pub(super) fn decode(isa: Isa, code: &[u8]) -> Option<Self> {
        let words = leading_words(code);
        let mut instruction = Self::with_layout(isa, isa.table().layout(&words)?, words)?;
        if instruction.layout.second_half.is_some() {
            instruction.size = instruction.size.max(instruction.second_half()?.size);
        } else if instruction.opcode.effect == Effect::Prefix {
            let words = leading_words(code.get(instruction.size()..)?);
            let scaled = Self::with_layout(isa, isa.table().layout(&words)?, words)?;
            instruction = Self { size: instruction.size + scaled.size, ..scaled };
        }
        (instruction.size() <= code.len()).then_some(instruction)
    }

    #[inline]
    fn with_layout(isa: Isa, layout: &'static Layout, words: Words) -> Option<Self> {
        let opcode = isa.table().opcode(layout, &words)?;
        let mut size = opcode.size;
        for (field, shape) in layout.sources.iter().zip(&opcode.sources) {
            if let Field::Source(field) = field
                && shape.dwords != 0
            {
                let extra = match field.get(&words) {
                    LITERAL | SDWA | DPP | DPP8 | DPP8_FETCH_INACTIVE => 4,
                    LITERAL64 if isa == Isa::Gfx1250 => 8,
                    _ => continue,
                };
                // Sources share one literal, with each other and with an opcode that always has one.
                size = size.max(fixed_size(layout.format) + extra);
            }
        }
        Some(Self { isa, layout, opcode, words, size })
    }

    /// The mnemonic, without a suffix such as `_e32` or `_dpp`. A scaled matrix instruction has its unscaled name.
    pub fn name(&self) -> &'static str {
        self.opcode.name()
    }

    /// The size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size.into()
    }

    /// The format.
    pub fn format(&self) -> Format {
        self.layout.format
    }

    /// The other half of a dual-issue instruction. Both halves read before either writes.
    #[inline]
    pub fn second_half(&self) -> Option<Self> {
        Self::with_layout(self.isa, self.layout.second_half?, self.words)
    }

    /// What the instruction does. One that rearranges bytes or lanes of a source is not a copy or a sum.
    #[inline]
    pub fn effect(&self) -> Effect {
        const LOW_THEN_HIGH: u32 = 0b10;
        match self.opcode.effect {
            Effect::Copy | Effect::Add | Effect::Select if self.is_extended() => Effect::Other,
            Effect::Pack if bits(12, 11).get(&self.words) == LOW_THEN_HIGH && self.source(0) == self.source(1) => {
                Effect::Copy
            }
            effect => effect,
        }
    }

    /// The registers that get the result.
    #[inline]
    pub fn destination(&self) -> Option<Registers> {
        let discarded = self.opcode.effect == Effect::Atomic && !self.layout.returns.is_set(&self.words);
        if discarded || self.layout.to_lds.is_set(&self.words) {
            return None;
        }
        self.registers(self.layout.destination, self.opcode.destination)
    }

    /// The SGPRs that get a carry or a comparison's mask.
    #[inline]
    pub fn mask_destination(&self) -> Option<Registers> {
        let names_its_own = self.format() == Format::Vopc && self.first_source() == Some(SDWA) && self.is_set(47);
        let field = if names_its_own { Field::Register(bits(46, 40)) } else { self.layout.mask_destination };
        self.registers(field, self.opcode.mask_destination)
    }

    /// The sources, in order. For a memory instruction these are the data, not the address.
    pub fn sources(&self) -> impl Iterator<Item = Operand> {
        (0..self.layout.sources.len()).filter_map(|position| self.source(position))
    }

    /// The source at a position from 0 to 2.
    #[inline]
    pub fn source(&self, position: usize) -> Option<Operand> {
        let shape = self.opcode.sources[position];
        match self.layout.sources[position] {
            _ if shape.dwords == 0 => None,
            Field::Source(field) => Some(self.decode_source(field.get(&self.words), shape)),
            Field::Immediate(field) => Some(Operand::Constant(field.get_signed(&self.words).into())),
            field => {
                let is_scalar = self.first_source() == Some(SDWA) && self.is_set(63);
                match field {
                    Field::Register(field) if is_scalar => Some(self.decode_source(field.get(&self.words), shape)),
                    _ => self.registers(field, shape).map(Operand::Registers),
                }
            }
        }
    }

    /// Where a branch goes, in bytes from the end of the instruction.
    pub fn branch_distance(&self) -> Option<i64> {
        match (self.effect(), self.source(0)?) {
            (Effect::Branch | Effect::ConditionalBranch, Operand::Constant(distance)) => {
                Some(if self.format() == Format::Sopp { distance * 4 } else { distance })
            }
            _ => None,
        }
    }

    /// The address of a scalar, flat, global or buffer access.
    pub fn address(&self) -> Option<Address> {
        if !matches!(self.effect(), Effect::Load(_) | Effect::Store | Effect::Atomic) {
            return None;
        }
        if self.isa == Isa::Gfx1250 { self.gfx1250_address() } else { self.gfx9_address() }
    }

    fn gfx9_address(&self) -> Option<Address> {
        let words = &self.words;
        let vector = self.vector_at(bits(39, 32));
        match self.format() {
            Format::Smem => {
                let (has_offset, has_register) = (self.is_set(17), self.is_set(14));
                let index = if has_register { Some(bits(63, 57)) } else { (!has_offset).then_some(bits(38, 32)) };
                Some(Address {
                    base: scalar(bits(5, 0).get(words) * 2),
                    index: index.map(|field| scalar(field.get(words))),
                    offset: if has_offset { bits(52, 32).get_signed(words) } else { 0 },
                    is_plain_sum: true,
                })
            }
            Format::Flat => {
                let is_global = self.layout.opcode_high.is_set(words);
                let base = Some(bits(54, 48).get(words)).filter(|&base| is_global && base != GFX9_OFF);
                Some(flat_address(base, vector, bits(12, 0).get_signed(words), false))
            }
            Format::Buffer | Format::TypedBuffer => Some(Address {
                base: scalar(bits(52, 48).get(words) * 4),
                index: self.is_set(12).then_some(vector),
                offset: bits(11, 0).get(words).cast_signed(),
                is_plain_sum: !self.is_set(13) && bits(63, 56).get(words) == ZERO,
            }),
            _ => None,
        }
    }

    fn gfx1250_address(&self) -> Option<Address> {
        let words = &self.words;
        let optional = |field: Bits| Some(field.get(words)).filter(|&number| number != GFX1250_NULL);
        let (vector, offset) = (self.vector_at(bits(71, 64)), bits(95, 72).get_signed(words));
        match self.format() {
            Format::Smem => Some(Address {
                base: scalar(bits(5, 0).get(words) * 2),
                index: optional(bits(63, 57)).map(scalar),
                offset: bits(55, 32).get_signed(words),
                is_plain_sum: !self.is_set(56),
            }),
            Format::Flat => Some(flat_address(optional(bits(6, 0)), vector, offset, self.is_set(48))),
            Format::Buffer => Some(Address {
                base: scalar(bits(47, 41).get(words)),
                index: self.is_set(62).then_some(vector),
                offset,
                is_plain_sum: !self.is_set(63) && optional(bits(6, 0)).is_none(),
            }),
            _ => None,
        }
    }

    #[inline]
    fn registers(&self, field: Field, shape: Shape) -> Option<Registers> {
        let number = match field {
            _ if shape.dwords == 0 => return None,
            Field::Register(field) => field.get(&self.words) as u16,
            Field::OtherParity(field) => (field.get(&self.words) as u16) << 1 | u16::from(!self.is_set(56)),
            Field::Vcc => Register::VCC.number,
            Field::Absent | Field::Source(_) | Field::Immediate(_) => return None,
        };
        let is_switched = shape.switchable && self.layout.to_accumulator.is_set(&self.words);
        let file = if is_switched { File::Accumulator } else { shape.file };
        Some(Registers { first: Register { file, number }, count: shape.dwords })
    }

    fn decode_source(&self, value: u32, shape: Shape) -> Operand {
        let registers = |first| Operand::Registers(Registers { first, count: shape.dwords });
        let trailing = |index: usize| self.words.get(usize::from(fixed_size(self.format()) / 4) + index).copied();
        let extension = trailing(0).unwrap_or(0);
        match value {
            GFX1250_NULL if self.isa == Isa::Gfx1250 => Operand::Constant(0),
            ..=LAST_SCALAR => registers(scalar(value)),
            ZERO..=LAST_POSITIVE => Operand::Constant((value - ZERO).into()),
            _ if value <= LAST_NEGATIVE => Operand::Constant(i64::from(LAST_POSITIVE) - i64::from(value)),
            LITERAL => Operand::Constant(extension.cast_signed().into()),
            LITERAL64 if self.isa == Isa::Gfx1250 => {
                Operand::Constant(i64::from(trailing(1).unwrap_or(0)) << 32 | i64::from(extension))
            }
            SDWA if self.is_set(55) && extension & 0xff <= LAST_SCALAR => registers(scalar(extension & 0xff)),
            SDWA if self.is_set(55) => Operand::Special,
            SDWA | DPP | DPP8 | DPP8_FETCH_INACTIVE => registers(Register::vector(extension as u16 & 0xff)),
            FIRST_VECTOR.. => {
                registers(Register { file: shape.file.max(File::Vector), number: (value - FIRST_VECTOR) as u16 })
            }
            _ => Operand::Special,
        }
    }

    #[inline]
    fn first_source(&self) -> Option<u32> {
        match self.layout.sources[0] {
            Field::Source(field) => Some(field.get(&self.words)),
            _ => None,
        }
    }

    /// Whether an SDWA or DPP dword follows.
    fn is_extended(&self) -> bool {
        matches!(self.first_source(), Some(SDWA | DPP | DPP8 | DPP8_FETCH_INACTIVE))
    }

    fn is_set(&self, position: u8) -> bool {
        bit(position).is_set(&self.words)
    }

    fn vector_at(&self, field: Bits) -> Register {
        Register::vector(field.get(&self.words) as u16)
    }
}

fn scalar(number: u32) -> Register {
    Register::scalar(number as u16)
}

/// The VGPR holds an offset if there is a scalar base, and otherwise the pointer.
fn flat_address(scalar_base: Option<u32>, vector: Register, offset: i32, is_scaled: bool) -> Address {
    Address {
        base: scalar_base.map_or(vector, scalar),
        index: scalar_base.map(|_| vector),
        offset,
        is_plain_sum: !is_scaled,
    }
}

/// The bytes that come before the literal or extension of an arithmetic instruction.
fn fixed_size(format: Format) -> u8 {
    match format {
        Format::Vopd3X | Format::Vopd3Y => 12,
        Format::Vop3 | Format::Vop3p | Format::VopdX | Format::VopdY => 8,
        _ => 4,
    }
}

#[inline]
fn leading_words(code: &[u8]) -> Words {
    let bytes = code.first_chunk::<16>().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..code.len()].copy_from_slice(code);
        padded
    });
    std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))
}
