//! The faults of LLVM that a kernel runs into as it is written.

use crate::descriptor::BitField;
use crate::layout::{Layout, explicit_base};
use crate::preload::Selection;
use crate::target::Os;
use crate::user_sgprs::EntryRegisters;
use crate::{Argument, DWORD, KernelFacts};

/// A way in which `llc` gets a kernel wrong, or fails on it. Indices are those of parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// An `inreg` aggregate has a field that is not naturally aligned, and that is read from the wrong bytes.
    PackedAggregate(usize),
    /// An `inreg` vector has lanes of an odd width, such as `i1`, and is read as if they were wider.
    OddVector(usize),
    /// An argument is read from the wrong SGPRs because of the type of an earlier one.
    Shifted(usize),
    /// Because of a `ptr addrspace(7)`, the code and the metadata put this argument at different offsets.
    FatPointerLayout(usize),
    /// A hidden parameter does not fit in the SGPRs, and `llc` stops with an error.
    HiddenNotPreloaded(usize),
    /// LLVM 19 takes this hidden parameter for a real one, which moves the hidden block.
    HiddenTakenForExplicit(usize),
    /// The preloaded dwords reach past the end of the segment.
    PreloadPastSegment,
    /// All 32 user SGPRs are in use, and the descriptor says 0.
    UserSgprCountWraps,
    /// Outside HSA no descriptor asks for preloading, and there is no prologue to load the SGPRs.
    NeverLoaded,
    /// Without a known OS the arguments start at byte 36, but the prologue loads from byte 0.
    PrologueOffset,
    /// LLVM 19's prologue ends the kernel on firmware that does not preload.
    TrapPrologue,
}

impl Hazard {
    /// A stable name, for reports.
    pub fn code(self) -> &'static str {
        match self {
            Self::PackedAggregate(_) => "packed-aggregate",
            Self::OddVector(_) => "odd-vector",
            Self::Shifted(_) => "shifted-argument",
            Self::FatPointerLayout(_) => "fat-pointer-layout",
            Self::HiddenNotPreloaded(_) => "hidden-not-preloaded",
            Self::HiddenTakenForExplicit(_) => "hidden-taken-for-explicit",
            Self::PreloadPastSegment => "preload-past-segment",
            Self::UserSgprCountWraps => "user-sgpr-count-wraps",
            Self::NeverLoaded => "never-loaded",
            Self::PrologueOffset => "prologue-offset",
            Self::TrapPrologue => "trap-prologue",
        }
    }

    /// The index of the parameter that it concerns.
    pub fn argument(self) -> Option<usize> {
        match self {
            Self::PackedAggregate(index)
            | Self::OddVector(index)
            | Self::Shifted(index)
            | Self::FatPointerLayout(index)
            | Self::HiddenNotPreloaded(index)
            | Self::HiddenTakenForExplicit(index) => Some(index),
            _ => None,
        }
    }
}

/// Finds the hazards of a kernel. Of each kind, only the first argument is named.
pub(crate) fn find(facts: &KernelFacts, layout: &Layout, selection: &Selection, entry: &EntryRegisters) -> Vec<Hazard> {
    let target = &facts.target;
    let mut hazards = Vec::new();
    let mut add = |hazard: Hazard| {
        if hazards.iter().all(|found: &Hazard| found.code() != hazard.code()) {
            hazards.push(hazard);
        }
    };

    let has_fat_pointers = facts.args.iter().any(|arg| arg.lowered_extent.is_some());
    let ir_layout = has_fat_pointers.then(|| Layout::of_ir(facts));
    for (index, (arg, placement)) in facts.args.iter().zip(&selection.args).enumerate() {
        if placement.misread {
            add(cause_of_misread(index, arg, layout.args[index].offset - explicit_base(target)));
        }
        // `inreg` arguments are left to instruction selection, which sees the layout of the metadata.
        if !arg.inreg && ir_layout.as_ref().is_some_and(|ir| ir.args[index].offset != layout.args[index].offset) {
            add(Hazard::FatPointerLayout(index));
        }
        if arg.hidden && facts.is_explicit(arg) {
            add(Hazard::HiddenTakenForExplicit(index));
        } else if arg.hidden && placement.miss.is_some() {
            add(Hazard::HiddenNotPreloaded(index));
        }
    }

    let preloads = selection.length > 0;
    let conditions = [
        (u64::from(selection.length) * DWORD > layout.size, Hazard::PreloadPastSegment),
        (entry.user_sgpr_count > BitField::writable_user_sgprs(target), Hazard::UserSgprCountWraps),
        (preloads && target.os != Os::Hsa && !target.needs_prologue(), Hazard::NeverLoaded),
        (preloads && target.os == Os::Unknown && target.needs_prologue(), Hazard::PrologueOffset),
        (preloads && target.needs_prologue() && !target.llvm.has_loading_prologue(), Hazard::TrapPrologue),
    ];
    hazards.extend(conditions.into_iter().filter(|(holds, _)| *holds).map(|(_, hazard)| hazard));
    hazards
}

fn cause_of_misread(index: usize, arg: &Argument, offset: u64) -> Hazard {
    let natural_align = |bits: u32, lanes: u32| Argument::vector(lanes, bits).extent.align.min(DWORD);
    if arg.fields().any(|field| !field.ty.survives_legalisation()) {
        Hazard::OddVector(index)
    } else if arg
        .fields()
        .any(|field| !offset.saturating_add(field.offset).is_multiple_of(natural_align(field.ty.bits, field.ty.lanes)))
    {
        Hazard::PackedAggregate(index)
    } else {
        Hazard::Shifted(index)
    }
}
