//! The compatibility prologue: the first 256 bytes of a kernel that preloads.
//!
//! Firmware that preloads enters the kernel after them. Older firmware enters at byte 0, where the prologue loads the
//! same SGPRs and branches to the other entry point.

use std::ops::Range;

use crate::DWORD;
use crate::user_sgprs::{EntryRegisters, UserInput, sgpr_names};

/// The distance between the two entry points, in bytes.
pub const SIZE: usize = 256;

/// The widths of the scalar loads, in dwords, widest first. The opcode is the width's logarithm.
const LOAD_WIDTHS: [u32; 4] = [8, 4, 2, 1];
/// A destination is aligned to its width, but to no more than this.
const MAX_TUPLE_ALIGN: u32 = 4;

// The gfx9 encodings. No later processor needs a prologue.
const S_LOAD_WITH_IMMEDIATE: u32 = 0xc002_0000;
const S_WAITCNT_LGKMCNT_0: u32 = 0xbf8c_c07f;
const S_BRANCH: u32 = 0xbf82_0000;
const S_NOP: u32 = 0xbf80_0000;

/// One scalar load from the kernarg segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Load {
    /// The destination.
    pub sgprs: Range<u32>,
    /// The byte offset in the segment.
    pub offset: u32,
}

/// A compatibility prologue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prologue {
    /// The first SGPR of the kernarg pointer.
    kernarg_ptr: u32,
    loads: Vec<Load>,
}

impl Prologue {
    /// The prologue that LLVM 22 writes for these registers, with loads from the window's offset on.
    ///
    /// `None` if nothing is preloaded, if there is no kernarg pointer to load through, or if the loads do not fit.
    pub fn new(entry: &EntryRegisters) -> Option<Self> {
        Self::loading_from(entry, entry.preload.offset.checked_mul(DWORD as u32)?)
    }

    /// The same, with the first dword loaded from byte `offset`.
    pub fn loading_from(entry: &EntryRegisters, mut offset: u32) -> Option<Self> {
        let kernarg_ptr = entry.inputs.sgprs_of(UserInput::KernargSegmentPtr)?.start;
        let mut rest = entry.preload_sgprs();
        // Each load takes two words, and the wait and the branch take one each.
        let most_loads = (SIZE / DWORD as usize - 2) / 2;
        let mut loads = Vec::new();
        while !rest.is_empty() && loads.len() < most_loads {
            let fits =
                |width: &u32| *width as usize <= rest.len() && rest.start.is_multiple_of(MAX_TUPLE_ALIGN.min(*width));
            let width = LOAD_WIDTHS.into_iter().find(fits)?;
            loads.push(Load { sgprs: rest.start..rest.start + width, offset });
            rest.start += width;
            offset = offset.checked_add(width * DWORD as u32)?;
        }
        (!loads.is_empty() && rest.is_empty()).then_some(Self { kernarg_ptr, loads })
    }

    /// Its loads, in order.
    pub fn loads(&self) -> &[Load] {
        &self.loads
    }

    /// Its machine code for gfx9 processors, padding included.
    pub fn machine_code(&self) -> [u8; SIZE] {
        let mut words = Vec::new();
        for Load { sgprs, offset } in &self.loads {
            let opcode = sgprs.len().ilog2();
            words.extend([S_LOAD_WITH_IMMEDIATE | opcode << 18 | sgprs.start << 6 | self.kernarg_ptr >> 1, *offset]);
        }
        words.push(S_WAITCNT_LGKMCNT_0);
        // A branch counts words from the next instruction.
        let total_words = SIZE / DWORD as usize;
        words.push(S_BRANCH | (total_words - words.len() - 1) as u32);
        words.resize(total_words, S_NOP);
        std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4])
    }

    /// Its instructions, ending in a branch to `label`. The label belongs after a `.p2align 8`.
    pub fn assembly(&self, label: &str) -> Vec<String> {
        let base = sgpr_names(&(self.kernarg_ptr..self.kernarg_ptr + 2));
        let load = |Load { sgprs, offset }: &Load| {
            let width = if sgprs.len() == 1 { String::new() } else { format!("x{}", sgprs.len()) };
            format!("s_load_dword{width} {}, {base}, {offset:#x}", sgpr_names(sgprs))
        };
        self.loads.iter().map(load).chain(["s_waitcnt lgkmcnt(0)".to_owned(), format!("s_branch {label}")]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::user_sgprs::PreloadWindow;
    use crate::{Argument, KernelFacts, Target};

    fn prologue(offset: u32, length: u32) -> Option<Prologue> {
        let facts = KernelFacts::new(Target::from_id("gfx942").unwrap(), vec![Argument::pointer()]);
        Prologue::new(&EntryRegisters::new(&facts, PreloadWindow { offset, length }))
    }

    #[test]
    fn three_dwords_as_machine_code() {
        let code = prologue(0, 3).unwrap().machine_code();
        let words: Vec<u32> = code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        assert_eq!(words[..7], [0xc0060080, 0, 0xc0020100, 8, 0xbf8cc07f, 0xbf82003a, 0xbf800000]);
    }

    #[test]
    fn loads_are_as_wide_as_alignment_allows() {
        let expected = [
            "s_load_dwordx2 s[2:3], s[0:1], 0x10",
            "s_load_dwordx8 s[4:11], s[0:1], 0x18",
            "s_load_dwordx4 s[12:15], s[0:1], 0x38",
        ];
        assert_eq!(prologue(4, 14).unwrap().assembly("body")[..3], expected);
        assert_eq!(prologue(0, 0), None);
    }
}
