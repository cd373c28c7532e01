//! All the rules applied to one kernel.

use crate::descriptor::{Descriptor, FieldOverflow};
use crate::hazard::{self, Hazard};
use crate::layout::Layout;
use crate::preload::Selection;
use crate::prologue::Prologue;
use crate::user_sgprs::{EntryRegisters, PreloadWindow};
use crate::{KernelFacts, Target};

/// The entry ABI that `llc` gives a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelAbi {
    /// What it is compiled for.
    pub target: Target,
    /// The segment, as the metadata has it.
    pub layout: Layout,
    /// Where the code finds each argument.
    pub selection: Selection,
    /// The registers at entry.
    pub entry: EntryRegisters,
    /// What LLVM gets wrong.
    pub hazards: Vec<Hazard>,
}

impl KernelAbi {
    /// The ABI of a kernel with its `inreg` marks as they stand. For `llc`'s own run of the preload pass, apply a
    /// [`Plan`](crate::preload::Plan) first.
    pub fn new(facts: &KernelFacts) -> Self {
        let layout = Layout::of_code_object(facts);
        let selection = Selection::new(facts);
        let entry = EntryRegisters::new(facts, PreloadWindow { offset: 0, length: selection.length });
        let hazards = hazard::find(facts, &layout, &selection, &entry);
        Self { target: facts.target, layout, selection, entry, hazards }
    }

    /// The descriptor, without the fields that come from code generation.
    pub fn descriptor(&self) -> Result<Descriptor, FieldOverflow> {
        Descriptor::new(&self.target, &self.entry, self.layout.size)
    }

    /// The compatibility prologue, if the kernel needs one.
    pub fn prologue(&self) -> Option<Prologue> {
        Prologue::new(&self.entry).filter(|_| self.target.needs_prologue())
    }
}
