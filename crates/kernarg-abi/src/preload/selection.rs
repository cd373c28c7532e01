//! What instruction selection preloads: the leading run of `inreg` arguments, piece by piece.

use std::ops::Range;

use crate::layout::{Layout, Slot, align_up, explicit_base};
use crate::user_sgprs::{UserInputs, preload_budget};
use crate::{Argument, DWORD, Field, KernelFacts, Shape, ValueType, hidden};

/// The widths of the two parts that `llc` makes of a `ptr addrspace(7)`: a buffer resource and an offset.
const FAT_POINTER_PARTS: [u32; 2] = [128, 32];

/// Why an argument, or the rest of one, stays in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// The processor cannot preload.
    Unsupported,
    /// It is not `inreg`.
    NotMarked,
    /// It holds no value, as `{}`, which ends the run.
    Empty,
    /// Its next piece does not fit in the free user SGPRs.
    OverBudget,
    /// It is an aggregate, which LLVM 19 and 20 spend SGPRs on and then load anyway.
    AggregateIgnored,
    /// The run ended at the argument with this index.
    After(usize),
}

/// Where the code finds an argument.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The SGPRs that the code reads it from, or its first part; empty if none.
    pub sgprs: Range<u32>,
    /// Why not all of it is read from there.
    pub miss: Option<Miss>,
    /// Whether the code takes it from bits that hold something else: a miscompilation.
    pub misread: bool,
}

/// The outcome of instruction selection for one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// The preload length in the descriptor, in dwords.
    pub length: u32,
    /// A placement for each parameter.
    pub args: Vec<Placement>,
}

impl Selection {
    /// Assigns SGPRs to the arguments that are `inreg` in `facts`.
    pub fn new(facts: &KernelFacts) -> Self {
        let layout = Layout::of_code_object(facts);
        let mut assigner = Assigner::new(facts);
        let mut run_end = None;
        let mut ignored_from = None;
        let mut args = Vec::with_capacity(facts.args.len());
        for (index, (arg, slot)) in facts.args.iter().zip(&layout.args).enumerate() {
            let missed = |miss| Placement { miss: Some(miss), ..Placement::default() };
            let mut placement = match run_end {
                _ if !facts.target.can_preload() => missed(Miss::Unsupported),
                Some(end) => missed(Miss::After(end)),
                None if !arg.inreg => missed(Miss::NotMarked),
                None => assigner.assign(arg, *slot, !facts.is_explicit(arg)),
            };
            run_end = run_end.or(placement.miss.map(|_| index));

            let is_ignored =
                matches!(arg.shape, Shape::Aggregate(_)) && !facts.target.llvm.reads_preloaded_aggregates();
            if let Some(first) = ignored_from {
                placement = missed(Miss::After(first));
            } else if is_ignored && !placement.sgprs.is_empty() {
                (placement, ignored_from) = (missed(Miss::AggregateIgnored), Some(index));
            }
            // An `inreg` argument that stays in memory is loaded as the same pieces.
            let read_as_pieces =
                !placement.sgprs.is_empty() || arg.inreg && facts.target.llvm.reads_preloaded_aggregates();
            placement.misread |= read_as_pieces && arg.fields().any(|field| !field.ty.survives_legalisation());
            args.push(placement);
        }
        Self { length: assigner.next_sgpr - assigner.first_sgpr, args }
    }
}

impl Argument {
    /// The scalars and vectors that instruction selection sees in this argument.
    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> {
        let (whole, fields) = match &self.shape {
            Shape::Value(ty) => (Some(Field { offset: 0, ty: *ty }), &[][..]),
            Shape::Aggregate(fields) => (None, &fields[..]),
            Shape::ByRef | Shape::Nest => (None, &[][..]),
        };
        let has_fat_pointers = self.lowered_extent.is_some();
        whole.into_iter().chain(fields.iter().copied()).flat_map(move |field| {
            let [resource, offset] = FAT_POINTER_PARTS.map(|bits| ValueType { bits, ..field.ty });
            if !has_fat_pointers || field.ty.bits != resource.bits + offset.bits {
                return [Some(field), None].into_iter().flatten();
            }
            let resource_size = Self::vector(resource.lanes, resource.bits).extent.size;
            let second = Field { offset: field.offset.saturating_add(resource_size), ty: offset };
            [Some(Field { ty: resource, ..field }), Some(second)].into_iter().flatten()
        })
    }
}

/// Hands out SGPRs the way LLVM does, which counts the gap before each piece instead of going by its offset. That is
/// the same for naturally aligned pieces, and drifts for others.
struct Assigner {
    first_sgpr: u32,
    next_sgpr: u32,
    sgpr_limit: u32,
    /// The first SGPR of the latest piece.
    latest_sgpr: u32,
    /// The offset at which LLVM believes the SGPRs handed out so far to end.
    covered: u64,
    base: u64,
    /// Where the explicit arguments seen so far end.
    explicit_end: u64,
    block_align: u64,
    /// What LLVM adds to a hidden parameter's offset as an ordinary one, to reach the hidden block.
    hidden_shift: Option<u64>,
}

impl Assigner {
    fn new(facts: &KernelFacts) -> Self {
        let (first_sgpr, base) = (UserInputs::of(facts).sgprs(), explicit_base(&facts.target));
        Self {
            first_sgpr,
            next_sgpr: first_sgpr,
            sgpr_limit: first_sgpr + preload_budget(facts),
            latest_sgpr: first_sgpr,
            covered: base,
            base,
            explicit_end: 0,
            block_align: hidden::block_align(&facts.target),
            hidden_shift: None,
        }
    }

    fn assign(&mut self, arg: &Argument, slot: Slot, is_hidden: bool) -> Placement {
        let ordinary_offset = align_up(self.explicit_end, arg.final_extent().align);
        self.explicit_end = ordinary_offset.saturating_add(slot.size);
        let to_block = align_up(self.covered, self.block_align) - self.covered;
        let shift = if is_hidden { *self.hidden_shift.get_or_insert(to_block) } else { 0 };
        let believed_offset = ordinary_offset.saturating_add(self.base + shift);

        let mut placement = Placement { miss: Some(Miss::Empty), ..Placement::default() };
        for field in arg.fields() {
            let pieces = field.ty.pieces();
            for within in (0..pieces.count).map(|index| field.offset.saturating_add(index * pieces.size)) {
                let Some(sgprs) = self.take(believed_offset.saturating_add(within), pieces.size) else {
                    placement.miss = Some(Miss::OverBudget);
                    return placement;
                };
                let stored_size = pieces.size.min((u64::from(field.ty.bits) * u64::from(field.ty.lanes)).div_ceil(8));
                placement.misread |= !self.holds(&sgprs, slot.offset.saturating_add(within), stored_size);
                let start = if placement.sgprs.is_empty() { sgprs.start } else { placement.sgprs.start };
                placement.sgprs = start..sgprs.end.max(placement.sgprs.end);
                placement.miss = None;
            }
        }
        placement
    }

    /// The SGPRs for a piece, if there is room.
    fn take(&mut self, offset: u64, size: u64) -> Option<Range<u32>> {
        if size < DWORD && !offset.is_multiple_of(DWORD) {
            return Some(self.latest_sgpr..self.latest_sgpr + 1);
        }
        // A piece that starts inside the latest SGPR has no gap; one that starts further back ends the run.
        let gap = (offset.saturating_add(DWORD - 1).checked_sub(self.covered)?) / DWORD;
        let dwords = size.div_ceil(DWORD);
        let end = u32::try_from(u64::from(self.next_sgpr) + gap + dwords).ok().filter(|&end| end <= self.sgpr_limit)?;
        self.latest_sgpr = end - dwords as u32;
        self.next_sgpr = end;
        self.covered = offset + dwords * DWORD;
        Some(self.latest_sgpr..end)
    }

    /// Whether `sgprs` really hold these bytes of the segment, at the position that the code reads.
    fn holds(&self, sgprs: &Range<u32>, offset: u64, size: u64) -> bool {
        let offset = offset - self.base;
        let is_whole = offset.is_multiple_of(DWORD) || sgprs.len() == 1 && size <= 2 && offset % DWORD + size <= DWORD;
        is_whole && u64::from(sgprs.start - self.first_sgpr) == offset / DWORD
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hidden::HiddenArg;
    use crate::target::LlvmVersion;
    use crate::{Extent, Target};

    fn kernel(args: impl IntoIterator<Item = Argument>) -> KernelFacts {
        KernelFacts::new(Target::from_id("gfx942").unwrap(), args.into_iter().map(Argument::inreg).collect())
    }

    fn sgprs(selection: &Selection) -> Vec<Range<u32>> {
        selection.args.iter().map(|placement| placement.sgprs.clone()).collect()
    }

    #[test]
    fn small_arguments_share_and_padding_is_preloaded() {
        let selection = Selection::new(&kernel([8, 16, 64].map(Argument::scalar)));
        assert_eq!((sgprs(&selection), selection.length), (vec![2..3, 2..3, 4..6], 4));
        assert!(selection.args.iter().all(|placement| placement.miss.is_none() && !placement.misread));
    }

    #[test]
    fn inreg_means_nothing_after_a_gap() {
        let mut facts = kernel([32, 32].map(Argument::scalar));
        facts.args[0].inreg = false;
        let selection = Selection::new(&facts);
        assert_eq!((selection.length, selection.args[1].miss), (0, Some(Miss::After(0))));
    }

    #[test]
    fn a_wide_integer_is_cut_off_and_a_vector_is_not() {
        let cut = Selection::new(&kernel([Argument::scalar(512)]));
        assert_eq!((cut.length, cut.args[0].miss), (14, Some(Miss::OverBudget)));
        assert_eq!(Selection::new(&kernel([Argument::vector(9, 32)])).length, 0);
    }

    #[test]
    fn a_packed_struct_is_misread_and_shifts_what_follows() {
        let fields = [(0, 8), (1, 32)].map(|(offset, bits)| Field { offset, ty: ValueType { bits, lanes: 1 } });
        let packed = Argument::new(Extent { size: 5, align: 1 }, Shape::Aggregate(fields.to_vec()));
        let selection = Selection::new(&kernel([packed, Argument::pointer()]));
        assert_eq!((sgprs(&selection), selection.length), (vec![2..4, 5..7], 5));
        assert!(selection.args.iter().all(|placement| placement.misread));
    }

    #[test]
    fn a_bool_vector_takes_a_byte_for_each_lane() {
        let selection = Selection::new(&kernel([Argument::vector(8, 1)]));
        assert_eq!((selection.length, selection.args[0].misread), (2, true));
    }

    #[test]
    fn hidden_parameters_start_at_the_aligned_block() {
        let selection = Selection::new(&kernel([Argument::scalar(32), Argument::hidden(HiddenArg::BlockCountX)]));
        assert_eq!((sgprs(&selection), selection.args[1].misread), (vec![2..3, 4..5], false));
    }

    #[test]
    fn llvm_19_spends_sgprs_on_an_aggregate_and_loads_it() {
        let mut facts = kernel([Argument::array(2, 32), Argument::pointer()]);
        facts.target.llvm = LlvmVersion(19);
        let selection = Selection::new(&facts);
        let misses = [selection.args[0].miss, selection.args[1].miss];
        assert_eq!((selection.length, misses), (4, [Some(Miss::AggregateIgnored), Some(Miss::After(0))]));
    }
}
