//! Where arguments lie in the kernarg segment.

use std::ops::Range;

use crate::target::Os;
use crate::{Argument, DWORD, Extent, KernelFacts, Target, hidden};

/// The alignment that runtimes give every segment, whatever the metadata asks for.
pub const SEGMENT_ALIGN: u64 = 16;

/// Without a known OS, the segment starts with nine dwords of launch dimensions.
const LEGACY_HEADER_SIZE: u64 = 36;

/// The bytes of the segment that something occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// From the start of the segment.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
}

impl Slot {
    /// The offset just past it.
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.size)
    }

    /// The dwords of the segment that it touches.
    pub fn dwords(&self) -> Range<u64> {
        self.offset / DWORD..if self.size == 0 { self.offset / DWORD } else { self.end().div_ceil(DWORD) }
    }
}

/// A kernarg segment. Offsets saturate, so absurd sizes stay absurd rather than wrap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// A slot for each parameter. Those of hidden parameters lie in the hidden block.
    pub args: Vec<Slot>,
    /// The hidden block. Without one the size is 0, and the offset is where it would start.
    pub hidden: Slot,
    /// The size of the segment.
    pub size: u64,
    /// The alignment that the metadata asks for.
    pub align: u64,
}

/// The offset of the first argument.
pub fn explicit_base(target: &Target) -> u64 {
    if target.os == Os::Unknown { LEGACY_HEADER_SIZE } else { 0 }
}

/// Rounds `offset` up to a multiple of `align`, saturating.
pub fn align_up(offset: u64, align: u64) -> u64 {
    offset.checked_next_multiple_of(align.max(1)).unwrap_or(u64::MAX)
}

impl Layout {
    /// The layout by the module's data layout, which is what IR passes go by.
    pub fn of_ir(facts: &KernelFacts) -> Self {
        Self::with(facts, |arg| arg.extent)
    }

    /// The layout that `llc` writes into the metadata. It differs from [`Self::of_ir`] only around fat pointers.
    pub fn of_code_object(facts: &KernelFacts) -> Self {
        Self::with(facts, Argument::final_extent)
    }

    /// Where an argument ends that follows others which end at `end`.
    pub fn end_after(end: u64, next: Extent) -> u64 {
        align_up(end, next.align).saturating_add(next.size)
    }

    fn with(facts: &KernelFacts, extent: impl Fn(&Argument) -> Extent) -> Self {
        let base = explicit_base(&facts.target);
        let explicit = || facts.args.iter().filter(|arg| facts.is_explicit(arg)).map(&extent);
        let explicit_size = explicit().fold(0, Self::end_after);
        let mut align = explicit().map(|extent| extent.align).fold(DWORD, u64::max);

        // Alignment is relative to the base, which is itself aligned to 4 only.
        let block_align = hidden::block_align(&facts.target);
        let block_start = align_up(explicit_size, block_align);
        let mut ends = [0, block_start];
        let place = |arg: &Argument| {
            let (Extent { size, align }, end) = (extent(arg), &mut ends[usize::from(!facts.is_explicit(arg))]);
            let offset = align_up(*end, align);
            *end = offset.saturating_add(size);
            Slot { offset: offset.saturating_add(base), size }
        };
        let args = facts.args.iter().map(place).collect();

        let hidden = Slot { offset: block_start.saturating_add(base), size: hidden::block_size(facts) };
        let size = if hidden.size == 0 {
            explicit_size.saturating_add(base)
        } else {
            align = align.max(block_align);
            // LLVM leaves the base out of the total here.
            block_start.saturating_add(hidden.size)
        };
        Self { args, hidden, size: align_up(size, DWORD), align }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ImplicitInputs;
    use crate::hidden::HiddenArg;
    use crate::target::LlvmVersion;

    fn kernel(args: &[Argument]) -> KernelFacts {
        KernelFacts::new(Target::from_id("gfx942").unwrap(), args.to_vec())
    }

    fn offsets(layout: &Layout) -> Vec<u64> {
        layout.args.iter().map(|slot| slot.offset).collect()
    }

    #[test]
    fn arguments_are_aligned_and_the_total_only_to_a_dword() {
        let args = [Argument::scalar(8), Argument::vector(3, 32), Argument::scalar(128), Argument::scalar(1)];
        let layout = Layout::of_ir(&kernel(&args));
        assert_eq!((offsets(&layout), layout.size, layout.align), (vec![0, 16, 32, 48], 52, 16));
    }

    #[test]
    fn hidden_parameters_lie_in_the_block_except_for_llvm_19() {
        let mut facts = kernel(&[Argument::scalar(32), Argument::hidden(HiddenArg::BlockCountX)]);
        facts.inputs = ImplicitInputs::IMPLICITARG_PTR;
        let layout = Layout::of_ir(&facts);
        assert_eq!((offsets(&layout), layout.hidden.offset, layout.size), (vec![0, 8], 8, 264));
        facts.target.llvm = LlvmVersion(19);
        assert_eq!(offsets(&Layout::of_ir(&facts)), [0, 4]);
    }

    #[test]
    fn an_unknown_os_starts_at_36() {
        let mut facts = kernel(&[Argument::pointer()]);
        facts.target.os = Os::Unknown;
        let layout = Layout::of_ir(&facts);
        assert_eq!((offsets(&layout), layout.size), (vec![36], 44));
    }

    #[test]
    fn huge_arguments_saturate() {
        let layout = Layout::of_ir(&kernel(&[Argument::byref(u64::MAX - 2, 1), Argument::pointer()]));
        assert_eq!(layout.size, u64::MAX);
    }
}
