//! A decoder for the processors that preload kernel arguments.
//!
//! It finds each instruction's size, mnemonic, registers and address. It does not model modifiers such as `neg`, and
//! accepts some encodings that the hardware would not.
//!
//! ```
//! use kernarg_object::isa::{Effect, Isa, Register};
//!
//! let load = Isa::Gfx942.decode(&[0x80, 0x00, 0x06, 0xc0, 0x10, 0x00, 0x00, 0x00]).unwrap();
//! assert_eq!((load.name(), load.effect()), ("s_load_dwordx2", Effect::Load(8)));
//! assert_eq!(load.destination().unwrap().first, Register::scalar(2));
//! assert_eq!(load.address().unwrap().offset, 16);
//! ```

pub mod encoding;
#[rustfmt::skip]
mod gfx1250_opcodes;
#[rustfmt::skip]
mod gfx9_opcodes;
mod instruction;
mod opcode;
mod operand;

pub use encoding::Format;
pub use instruction::Instruction;
pub use opcode::Effect;
use opcode::Table;
pub use operand::{Address, File, Operand, Register, Registers};

/// An instruction set that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    /// CDNA 2.
    Gfx90a,
    /// CDNA 3, which includes gfx940, gfx941 and gfx9-4-generic.
    Gfx942,
    /// CDNA 4.
    Gfx950,
    /// gfx1250 and gfx1251.
    Gfx1250,
}

impl Isa {
    /// The instruction set of a processor, given its name.
    pub fn of(processor: &str) -> Option<Self> {
        match processor {
            "gfx90a" => Some(Self::Gfx90a),
            "gfx940" | "gfx941" | "gfx942" | "gfx9-4-generic" => Some(Self::Gfx942),
            "gfx950" => Some(Self::Gfx950),
            "gfx1250" | "gfx1251" => Some(Self::Gfx1250),
            _ => None,
        }
    }

    /// Decodes the instruction at the start of `code`, unless it is unknown or cut short.
    #[inline]
    pub fn decode(self, code: &[u8]) -> Option<Instruction> {
        Instruction::decode(self, code)
    }

    /// The positions of the dwords that start like an `s_load`, found without decoding. Some are not instructions.
    pub fn possible_scalar_loads(self, code: &[u8]) -> impl Iterator<Item = usize> {
        /// Testing this many dwords without a branch lets the compiler use vector instructions.
        const RUN: usize = 32;
        let layout = self.table().layout_of(Format::Smem);
        // The opcodes of the loads are too small to reach the top byte.
        let top_byte = layout.map(|layout| layout.prefix << (8 - layout.prefix_width)).unwrap_or_default();
        let matches = move |word: &[u8; 4]| u32::from_le_bytes(*word) >> 24 == top_byte;
        let runs = code.as_chunks().0.chunks(RUN).zip((0..).step_by(RUN));
        runs.filter(move |(run, _)| run.iter().fold(false, |any, word| any | matches(word))).flat_map(
            move |(run, first)| {
                run.iter().zip(first..).filter(move |(word, _)| matches(word)).map(|(_, index)| index * 4)
            },
        )
    }

    #[inline]
    fn table(self) -> &'static Table {
        static TABLES: [Table; 4] = [
            Table::new(encoding::GFX9, gfx9_opcodes::OPCODES, 0),
            Table::new(encoding::GFX9, gfx9_opcodes::OPCODES, 1),
            Table::new(encoding::GFX9, gfx9_opcodes::OPCODES, 2),
            Table::new(encoding::GFX1250, gfx1250_opcodes::OPCODES, 0),
        ];
        &TABLES[self as usize]
    }
}
