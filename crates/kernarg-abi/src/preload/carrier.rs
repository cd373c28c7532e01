//! Parameters that bring bytes of the segment into SGPRs without changing the launch interface.
//!
//! The metadata describes a by-value argument only by offset and size, so any type of the same size and alignment can
//! stand in for a `byref` struct. Hidden parameters leave no trace in it at all.

use crate::hidden::HiddenArg;
use crate::layout::Slot;
use crate::target::CodeObjectVersion;
use crate::{Argument, DWORD, Extent, Field, Shape, ValueType};

/// Instruction selection builds a node for every piece of an argument, so absurd structs are left alone.
const LARGEST_STRUCT: u64 = 1 << 16;
/// The largest alignment that AMDGPU's data layout gives a vector.
const LARGEST_ALIGN: u64 = 256;
/// The widest vector that instruction selection keeps in one piece, in dwords.
const WIDEST_PIECE: u64 = 32;

/// Equal scalars or vectors that follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// How many there are.
    pub count: u64,
    /// An integer, or a vector of `i32`.
    pub ty: ValueType,
}

impl Run {
    fn of_integers(bytes: u64, each: u64) -> Self {
        Self { count: bytes / each, ty: ValueType { bits: each as u32 * 8, lanes: 1 } }
    }

    /// The bytes in each member.
    pub fn member_size(self) -> u64 {
        u64::from(self.ty.bits / 8 * self.ty.lanes)
    }
}

/// The `inreg` aggregate that stands in for a `byref` struct.
///
/// Every integer in it is naturally aligned within the segment, which is what instruction selection reads correctly.
/// That preloads an aggregate until a piece no longer fits, so a vector wider than the free SGPRs ends the preloaded
/// part early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carrier {
    /// Its members, without padding.
    pub runs: Vec<Run>,
    /// Those of the struct.
    pub extent: Extent,
    /// Whether it is a single integer instead.
    pub is_integer: bool,
}

impl Carrier {
    /// The carrier that preloads the struct in `slot` up to byte `wanted_end` of the segment, and as little further as
    /// its size allows. The free SGPRs reach to byte `budget_end`.
    ///
    /// `None` if no type has this size and alignment.
    pub fn new(slot: Slot, align: u64, wanted_end: u64, budget_end: u64) -> Option<Self> {
        if !(1..=LARGEST_STRUCT).contains(&slot.size) || !slot.size.is_multiple_of(align) || align > LARGEST_ALIGN {
            return None;
        }
        let (small, word) = (align.min(2), align.clamp(DWORD, 2 * DWORD));
        let words_start = slot.offset.next_multiple_of(DWORD).min(slot.end());
        let words_end = slot.end() - (slot.end() - words_start) % word;

        let first_stop = words_start + wanted_end.saturating_sub(words_start).next_multiple_of(word);
        let stopper = (first_stop..words_end).step_by(word as usize).find_map(|stop| {
            let lanes = 1 << ((words_end - stop) / DWORD).min(WIDEST_PIECE).ilog2();
            let free = budget_end.saturating_sub(stop);
            // Where the SGPRs run out anyway, vectors only serve to keep a long struct's pieces few.
            let is_useful = free >= word || lanes == WIDEST_PIECE;
            (is_useful && lanes * DWORD > free).then_some((stop, lanes))
        });
        let (stop, lanes) = stopper.unwrap_or((words_end, 1));
        let (rest, vector_size) = (words_end - stop, lanes * DWORD);
        let runs = [
            Run::of_integers(words_start - slot.offset, small),
            Run::of_integers(stop - words_start, word),
            Run { count: rest / vector_size, ty: ValueType { bits: 32, lanes: lanes as u32 } },
            Run::of_integers(rest % vector_size, word),
            Run::of_integers(slot.end() - words_end, small),
        ];
        let runs = runs.into_iter().filter(|run| run.count > 0).collect();
        Some(Self { runs, extent: Extent { size: slot.size, align }, is_integer: false })
    }

    /// The carrier for an LLVM that preloads no aggregates: one wide integer, which is preloaded whole or not at all.
    ///
    /// `None` if no integer has this size and alignment, or the struct does not fit.
    pub fn integer(slot: Slot, align: u64, budget_end: u64) -> Option<Self> {
        let extent = Extent { size: slot.size, align };
        let fits = slot.size > 0 && slot.end() <= budget_end && Argument::scalar(slot.size as u32 * 8).extent == extent;
        fits.then(|| Self { runs: vec![Run::of_integers(slot.size, slot.size)], extent, is_integer: true })
    }

    /// Each member in order, with the index of its run and its index in that.
    pub fn members(&self) -> impl Iterator<Item = (Field, [u64; 2])> {
        let members = (0..).zip(&self.runs).flat_map(|(at, &run)| (0..run.count).map(move |index| (run, [at, index])));
        members.scan(0, |end, (run, path)| {
            let offset = std::mem::replace(end, *end + run.member_size());
            Some((Field { offset, ty: run.ty }, path))
        })
    }

    /// The carrier as a parameter.
    pub fn argument(&self) -> Argument {
        if self.is_integer {
            return Argument::new(self.extent, Shape::Value(self.runs[0].ty)).inreg();
        }
        let fields = self.members().map(|(field, _)| field).take(Shape::MAX_FIELDS).collect();
        Argument::new(self.extent, Shape::Aggregate(fields)).inreg()
    }
}

/// An integer parameter that stands for bytes of the hidden block.
///
/// The fields of [`HiddenArg::PRELOADABLE`] are spelt as LLVM's pass spells them. Instruction selection goes only by the
/// attribute, so the rest of the block follows in dwords, which need no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenWord {
    /// Its bytes within the block.
    pub slot: Slot,
    /// The field that it starts in, if any.
    pub field: Option<HiddenArg>,
}

impl HiddenWord {
    /// The parameter that starts at `offset` of the block, if one can.
    pub fn at(version: CodeObjectVersion, offset: u64) -> Option<Self> {
        let holds =
            |field: &HiddenArg| field.offset(version).is_some_and(|at| (at..at + field.size()).contains(&offset));
        let field = HiddenArg::all().find(holds);
        let size = field.filter(|field| HiddenArg::PRELOADABLE.contains(field)).map_or(DWORD, HiddenArg::size);
        offset.is_multiple_of(size).then_some(Self { slot: Slot { offset, size }, field })
    }

    /// The word as a parameter.
    pub fn argument(self) -> Argument {
        Argument { hidden: true, ..Argument::scalar(self.slot.size as u32 * 8).inreg() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::preload::Selection;
    use crate::{KernelFacts, Target};

    fn runs(offset: u64, size: u64, align: u64, wanted_end: u64) -> Vec<(u64, u64)> {
        let carrier = Carrier::new(Slot { offset, size }, align, wanted_end, 56).unwrap();
        carrier.runs.iter().map(|run| (run.count, run.member_size())).collect()
    }

    #[test]
    fn an_ordinary_struct_becomes_an_array() {
        assert_eq!(runs(8, 24, 8, 32), [(3, 8)]);
        assert_eq!(runs(4, 80, 4, 56), [(20, 4)]);
    }

    #[test]
    fn a_packed_struct_gets_aligned_dwords() {
        assert_eq!(runs(1, 13, 1, 14), [(3, 1), (2, 4), (2, 1)]);
        assert_eq!(runs(2, 2, 2, 4), [(1, 2)]);
    }

    #[test]
    fn a_vector_ends_the_preloaded_part() {
        assert_eq!(runs(0, 80, 8, 4), [(1, 8), (1, 64), (1, 8)]);
    }

    #[test]
    fn no_type_is_smaller_than_its_alignment() {
        assert_eq!(Carrier::new(Slot { offset: 0, size: 12 }, 16, 12, 56), None);
    }

    #[test]
    fn a_wide_integer_is_aligned_to_eight() {
        let exists = |size, align| Carrier::integer(Slot { offset: 8, size }, align, 56).is_some();
        assert_eq!([exists(24, 8), exists(4, 4), exists(12, 4), exists(56, 8)], [true, true, false, false]);
    }

    #[test]
    fn every_carrier_fills_its_slot_and_is_read_correctly() {
        for (align, count, lead) in (0..5).flat_map(|a| (1..70).flat_map(move |n| (1..6).map(move |l| (1 << a, n, l))))
        {
            let slot = Slot { offset: u64::next_multiple_of(lead, align), size: align * count };
            let wanted_end = (slot.offset + slot.size.div_ceil(3)).min(56);
            let carrier = Carrier::new(slot, align, wanted_end, 56).unwrap();
            assert_eq!(carrier.runs.iter().map(|run| run.count * run.member_size()).sum::<u64>(), slot.size);
            let args = vec![Argument::array(lead, 8).inreg(), carrier.argument()];
            let selection = Selection::new(&KernelFacts::new(Target::from_id("gfx942").unwrap(), args));
            assert!(u64::from(selection.length) * DWORD >= wanted_end && !selection.args[1].misread, "{carrier:?}");
        }
    }

    #[test]
    fn hidden_words_follow_the_version() {
        let word = |version, offset| HiddenWord::at(version, offset).map(|word| (word.slot.size, word.field));
        assert_eq!(word(CodeObjectVersion::V5, 14), Some((2, Some(HiddenArg::GroupSizeY))));
        assert_eq!(word(CodeObjectVersion::V5, 24), Some((4, None)));
        assert_eq!(word(CodeObjectVersion::V4, 12), Some((4, Some(HiddenArg::GlobalOffsetY))));
        assert_eq!(word(CodeObjectVersion::V4, 14), None);
    }
}
