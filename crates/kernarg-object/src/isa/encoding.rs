//! Where each instruction format keeps its opcode and operands.
//!
//! The decoder reads instructions through these layouts, and `cargo xtask opcodes` builds instructions through them
//! to ask `llvm-mc` what each opcode is.

/// An instruction format, as AMD's ISA manuals name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// Scalar, one source.
    Sop1,
    /// Scalar comparison.
    Sopc,
    /// Program control.
    Sopp,
    /// Scalar, with a 16-bit constant.
    Sopk,
    /// Scalar, two sources.
    Sop2,
    /// Scalar memory.
    Smem,
    /// Vector, one source.
    Vop1,
    /// Vector comparison.
    Vopc,
    /// Vector, two sources.
    Vop2,
    /// Packed vector and matrix.
    Vop3p,
    /// Vector, three sources.
    Vop3,
    /// The first half of a dual-issue instruction.
    VopdX,
    /// The second half of a dual-issue instruction.
    VopdY,
    /// The first half of a three-source dual-issue instruction.
    Vopd3X,
    /// The second half of a three-source dual-issue instruction.
    Vopd3Y,
    /// Local data share.
    Ds,
    /// Flat, scratch and global memory.
    Flat,
    /// Buffer memory.
    Buffer,
    /// Typed buffer memory.
    TypedBuffer,
    /// Image and tensor memory.
    Image,
}

impl Format {
    pub(super) const COUNT: usize = Self::Image as usize + 1;
}

/// A run of bits in an instruction. One of no width always reads as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// The lowest bit.
    pub low: u8,
    /// The number of bits.
    pub width: u8,
}

/// The bits from `high` down to `low`, which lie in one dword.
pub(super) const fn bits(high: u8, low: u8) -> Bits {
    Bits { low, width: high - low + 1 }
}

pub(super) const fn bit(position: u8) -> Bits {
    bits(position, position)
}

const NO_BITS: Bits = Bits { low: 0, width: 0 };

/// The dwords of an instruction, followed by whatever comes after it.
pub(super) type Words = [u32; 4];

impl Bits {
    #[inline]
    pub(super) fn get(self, words: &Words) -> u32 {
        (words[usize::from(self.low / 32) % words.len()] >> (self.low % 32)) & ((1 << self.width) - 1)
    }

    pub(super) fn get_signed(self, words: &Words) -> i32 {
        let spare = 32 - self.width;
        (self.get(words) << spare).cast_signed() >> spare
    }

    pub(super) fn is_set(self, words: &Words) -> bool {
        self.get(words) != 0
    }
}

/// How an operand is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The format has no such operand.
    Absent,
    /// A register's number. The opcode decides the register file.
    Register(Bits),
    /// An SGPR, an inline constant, a literal or, in nine bits, a VGPR.
    Source(Bits),
    /// A signed constant.
    Immediate(Bits),
    /// Half the number of a VGPR whose parity is opposite to that of the first half's destination.
    OtherParity(Bits),
    /// VCC, which is implied.
    Vcc,
}

/// The layout of one format.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The format.
    pub format: Format,
    /// The leading bits of the first dword.
    pub prefix: u32,
    /// How many bits `prefix` has.
    pub prefix_width: u8,
    /// The opcode.
    pub opcode: Bits,
    /// Bits that extend the opcode at its high end.
    pub opcode_high: Bits,
    /// The result.
    pub destination: Field,
    /// A second, scalar result: a carry or a comparison's mask.
    pub mask_destination: Field,
    /// The sources. For memory instructions these are the data, not the address.
    pub sources: [Field; 3],
    /// The bit that sends the result to an AGPR.
    pub to_accumulator: Bits,
    /// The bit that sends the result to LDS.
    pub to_lds: Bits,
    /// The bit that makes an atomic return a value.
    pub returns: Bits,
    /// The layout of the second half of a dual-issue instruction.
    pub second_half: Option<&'static Layout>,
}

use Field::{Absent, Immediate, OtherParity, Register, Source, Vcc};

const fn layout(format: Format, prefix: u32, prefix_width: u8, opcode: Bits) -> Layout {
    Layout {
        format,
        prefix,
        prefix_width,
        opcode,
        opcode_high: NO_BITS,
        destination: Absent,
        mask_destination: Absent,
        sources: [Absent; 3],
        to_accumulator: NO_BITS,
        to_lds: NO_BITS,
        returns: NO_BITS,
        second_half: None,
    }
}

const fn register(high: u8, low: u8) -> Field {
    Register(bits(high, low))
}

const fn source(high: u8, low: u8) -> Field {
    Source(bits(high, low))
}

const SOP1: Layout = Layout {
    destination: register(22, 16),
    sources: [source(7, 0), Absent, Absent],
    ..layout(Format::Sop1, 0b1_0111_1101, 9, bits(15, 8))
};
const SOPC: Layout =
    Layout { sources: [source(7, 0), source(15, 8), Absent], ..layout(Format::Sopc, 0b1_0111_1110, 9, bits(22, 16)) };
const SOPP: Layout = Layout {
    sources: [Immediate(bits(15, 0)), Absent, Absent],
    ..layout(Format::Sopp, 0b1_0111_1111, 9, bits(22, 16))
};
const SOPK: Layout = Layout {
    destination: register(22, 16),
    sources: [Immediate(bits(15, 0)), register(22, 16), Absent],
    ..layout(Format::Sopk, 0b1011, 4, bits(27, 23))
};
const SOP2: Layout = Layout {
    destination: register(22, 16),
    sources: [source(7, 0), source(15, 8), Absent],
    ..layout(Format::Sop2, 0b10, 2, bits(29, 23))
};
const SMEM: Layout = Layout {
    destination: register(12, 6),
    sources: [register(12, 6), Absent, Absent],
    returns: bit(16),
    ..layout(Format::Smem, 0b11_0000, 6, bits(25, 18))
};
const VOP1: Layout = Layout {
    destination: register(24, 17),
    sources: [source(8, 0), Absent, Absent],
    ..layout(Format::Vop1, 0b011_1111, 7, bits(16, 9))
};
const VOPC: Layout = Layout {
    mask_destination: Vcc,
    sources: [source(8, 0), register(16, 9), Absent],
    ..layout(Format::Vopc, 0b011_1110, 7, bits(24, 17))
};
const VOP2: Layout = Layout {
    destination: register(24, 17),
    mask_destination: Vcc,
    sources: VOPC.sources,
    ..layout(Format::Vop2, 0, 1, bits(30, 25))
};
const VOP3: Layout = Layout {
    destination: register(7, 0),
    mask_destination: register(14, 8),
    sources: [source(40, 32), source(49, 41), source(58, 50)],
    ..layout(Format::Vop3, 0b11_0100, 6, bits(25, 16))
};
const VOP3P: Layout = Layout {
    destination: VOP3.destination,
    sources: VOP3.sources,
    to_accumulator: bit(15),
    ..layout(Format::Vop3p, 0b1_1010_0111, 9, bits(22, 16))
};
const DS: Layout = Layout {
    destination: register(63, 56),
    sources: [register(47, 40), register(55, 48), Absent],
    to_accumulator: bit(25),
    ..layout(Format::Ds, 0b11_0110, 6, bits(24, 17))
};
const BUFFER: Layout = Layout {
    destination: register(47, 40),
    sources: [register(47, 40), Absent, Absent],
    to_accumulator: bit(55),
    to_lds: bit(16),
    returns: bit(14),
    ..layout(Format::Buffer, 0b11_1000, 6, bits(24, 18))
};

/// The formats of gfx90a, gfx942 and gfx950. The first whose prefix matches applies.
pub const GFX9: &[Layout] = &[
    SOP1,
    SOPC,
    SOPP,
    SOPK,
    SOP2,
    SMEM,
    VOP1,
    VOPC,
    VOP2,
    VOP3P,
    VOP3,
    DS,
    Layout {
        opcode_high: bits(15, 14),
        destination: register(63, 56),
        sources: BUFFER.sources,
        to_accumulator: bit(55),
        returns: bit(16),
        ..layout(Format::Flat, 0b11_0111, 6, bits(24, 18))
    },
    BUFFER,
    Layout { format: Format::TypedBuffer, prefix: 0b11_1010, opcode: bits(18, 15), to_lds: NO_BITS, ..BUFFER },
    Layout {
        destination: BUFFER.destination,
        sources: BUFFER.sources,
        to_accumulator: bit(16),
        returns: bit(13),
        ..layout(Format::Image, 0b11_1100, 6, bits(24, 18))
    },
];

const VOPD_Y: Layout = Layout {
    destination: OtherParity(bits(55, 49)),
    sources: [source(40, 32), register(48, 41), Absent],
    ..layout(Format::VopdY, 0b11_0010, 6, bits(21, 17))
};
const VOPD3_Y: Layout = Layout {
    destination: register(95, 88),
    sources: [source(40, 32), register(79, 72), register(87, 80)],
    ..layout(Format::Vopd3Y, 0b1100_1111, 8, bits(17, 12))
};

/// The formats of gfx1250. The first whose prefix matches applies.
pub const GFX1250: &[Layout] = &[
    SOP1,
    SOPC,
    SOPP,
    SOPK,
    SOP2,
    Layout { prefix: 0b11_1101, opcode: bits(18, 13), returns: NO_BITS, ..SMEM },
    VOP1,
    VOPC,
    VOP2,
    Layout { prefix: 0b1100_1100, prefix_width: 8, opcode: bits(23, 16), to_accumulator: NO_BITS, ..VOP3P },
    Layout { prefix: 0b11_0101, ..VOP3 },
    Layout {
        destination: register(63, 56),
        sources: VOPC.sources,
        second_half: Some(&VOPD_Y),
        ..layout(Format::VopdX, VOPD_Y.prefix, VOPD_Y.prefix_width, bits(25, 22))
    },
    Layout {
        destination: register(71, 64),
        sources: [source(8, 0), register(55, 48), register(63, 56)],
        second_half: Some(&VOPD3_Y),
        ..layout(Format::Vopd3X, VOPD3_Y.prefix, VOPD3_Y.prefix_width, bits(23, 18))
    },
    Layout { opcode: bits(25, 18), to_accumulator: NO_BITS, ..DS },
    Layout {
        opcode_high: bits(25, 24),
        destination: register(39, 32),
        sources: [register(62, 55), Absent, Absent],
        returns: bit(52),
        ..layout(Format::Flat, 0b11_1011, 6, bits(21, 14))
    },
    Layout {
        destination: register(39, 32),
        sources: [register(39, 32), Absent, Absent],
        returns: bit(52),
        ..layout(Format::Buffer, 0b11_0001, 6, bits(21, 14))
    },
    layout(Format::Image, 0b11_0100, 6, bits(21, 14)),
];

impl Layout {
    /// Whether an instruction that starts with this dword has the format's prefix.
    pub const fn matches(&self, first_word: u32) -> bool {
        first_word >> (32 - self.prefix_width) == self.prefix
    }

    #[inline]
    pub(super) fn opcode_number(&self, words: &Words) -> usize {
        (self.opcode_high.get(words) << self.opcode.width | self.opcode.get(words)) as usize
    }
}
