//! What `amdgpu-preload-kernel-arguments` does to a kernel, and why.

use super::Selection;
use crate::hidden::HiddenArg;
use crate::layout::{Layout, explicit_base};
use crate::target::CodeObjectVersion;
use crate::user_sgprs::preload_budget_bytes;
use crate::{Argument, KernelFacts, Shape};

/// Why the pass's walk over the arguments ends at one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The processor cannot preload.
    Unsupported,
    /// It is a `byref` struct.
    ByRef,
    /// It is a `nest` pointer.
    Nest,
    /// It is an array or struct value.
    Aggregate,
    /// It is a hidden parameter, so the pass has been here before.
    Hidden,
    /// It is not `inreg`, and `-amdgpu-kernarg-preload-count` is used up.
    CountSpent,
    /// It ends past the last free user SGPR.
    OverBudget,
}

/// What the pass does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It gets `inreg`, or keeps it.
    Mark,
    /// The walk ends here. An `inreg` that it has already stays.
    Stop(Stop),
    /// The walk ended at the argument with this index.
    After(usize),
}

/// The pass's decisions for one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// How many leading arguments are `inreg` afterwards.
    pub marked: usize,
    /// Why the next one is not; `None` if there is no next one.
    pub stop: Option<Stop>,
    /// How many of [`HiddenArg::PRELOADABLE`] the pass finds room for. When 0, there is no need to look for loads.
    pub hidden_room: usize,
}

impl Plan {
    /// The plan under `-amdgpu-kernarg-preload-count=count`.
    pub fn new(facts: &KernelFacts, count: u32) -> Self {
        if !facts.target.can_preload() {
            return Self { marked: 0, stop: (!facts.args.is_empty()).then_some(Stop::Unsupported), hidden_room: 0 };
        }
        let layout = Layout::of_ir(facts);
        let budget = preload_budget_bytes(facts);
        let base = explicit_base(&facts.target);
        for (index, (arg, slot)) in facts.args.iter().zip(&layout.args).enumerate() {
            let stop = match arg.shape {
                _ if arg.hidden => Stop::Hidden,
                Shape::ByRef => Stop::ByRef,
                Shape::Nest => Stop::Nest,
                Shape::Aggregate(_) => Stop::Aggregate,
                _ if index >= count as usize && !arg.inreg => Stop::CountSpent,
                _ if slot.end() - base > budget => Stop::OverBudget,
                _ => continue,
            };
            return Self { marked: index, stop: Some(stop), hidden_room: 0 };
        }
        // LLVM goes by the v5 block whatever the code object version, and counts the base here but not above.
        let fits = |arg: &&HiddenArg| {
            arg.offset(CodeObjectVersion::V5).is_some_and(|offset| layout.hidden.offset + offset + arg.size() <= budget)
        };
        Self {
            marked: facts.args.len(),
            stop: None,
            hidden_room: HiddenArg::PRELOADABLE.iter().take_while(fits).count(),
        }
    }

    /// What happens to the argument with this index.
    pub fn decision(&self, index: usize) -> Decision {
        match self.stop {
            Some(stop) if index == self.marked || stop == Stop::Unsupported => Decision::Stop(stop),
            Some(_) if index > self.marked => Decision::After(self.marked),
            _ => Decision::Mark,
        }
    }

    /// The parameters that LLVM appends for a kernel that loads the fields `loaded`: all up to the last that fits.
    pub fn hidden_parameters(&self, loaded: impl IntoIterator<Item = HiddenArg>) -> &'static [HiddenArg] {
        let counts = loaded.into_iter().map(|arg| arg as usize + 1);
        &HiddenArg::PRELOADABLE[..counts.filter(|&count| count <= self.hidden_room).max().unwrap_or(0)]
    }

    /// Gives up the room for hidden parameters that instruction selection would not preload, which `llc` rejects.
    /// The two disagree when legalised pieces take more SGPRs than their bytes do, as those of `<32 x i1>`.
    #[must_use]
    pub fn checked_against_selection(mut self, facts: &KernelFacts) -> Self {
        if self.hidden_room > 0 {
            let mut marked = facts.clone();
            self.apply(&mut marked, &HiddenArg::PRELOADABLE[..self.hidden_room]);
            let placements = Selection::new(&marked).args.split_off(self.marked);
            self.hidden_room = placements.iter().take_while(|placement| placement.miss.is_none()).count();
        }
        self
    }

    /// Changes `facts` as the pass changes the kernel, with `hidden` from [`Self::hidden_parameters`].
    pub fn apply(&self, facts: &mut KernelFacts, hidden: &[HiddenArg]) {
        for arg in &mut facts.args[..self.marked] {
            arg.inreg = true;
        }
        facts.args.extend(hidden.iter().copied().map(Argument::hidden));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ImplicitInputs, Target};

    fn kernel(args: &[Argument]) -> KernelFacts {
        let facts = KernelFacts::new(Target::from_id("gfx942").unwrap(), args.to_vec());
        KernelFacts { inputs: ImplicitInputs::IMPLICITARG_PTR, ..facts }
    }

    #[test]
    fn every_argument_has_a_reason() {
        let plan = Plan::new(&kernel(&[Argument::pointer(), Argument::byref(8, 4), Argument::scalar(32)]), 16);
        let decisions = [0, 1, 2].map(|index| plan.decision(index));
        assert_eq!(decisions, [Decision::Mark, Decision::Stop(Stop::ByRef), Decision::After(1)]);
        assert_eq!(plan.hidden_room, 0);
    }

    #[test]
    fn inreg_arguments_use_up_the_count_but_do_not_need_it() {
        let args = [Argument::pointer().inreg(), Argument::pointer().inreg(), Argument::pointer()];
        assert_eq!(Plan::new(&kernel(&args), 2).stop, Some(Stop::CountSpent));
        assert_eq!(Plan::new(&kernel(&args), 0).marked, 2);
    }

    #[test]
    fn the_budget_ends_the_walk() {
        let plan = Plan::new(&kernel(&vec![Argument::pointer(); 8]), 16);
        assert_eq!((plan.marked, plan.stop), (7, Some(Stop::OverBudget)));
    }

    #[test]
    fn hidden_parameters_reach_the_last_load_that_fits() {
        let plan = Plan::new(&kernel(&vec![Argument::pointer(); 5]), 16);
        assert_eq!(plan.hidden_room, 5);
        let appended = plan.hidden_parameters([HiddenArg::BlockCountY, HiddenArg::GroupSizeZ]);
        assert_eq!(appended, [HiddenArg::BlockCountX, HiddenArg::BlockCountY]);
    }

    #[test]
    fn no_hidden_parameter_is_planned_that_selection_would_drop() {
        let facts = kernel(&[Argument::vector(64, 1)]);
        assert_eq!(Plan::new(&facts, 1).hidden_room, 9);
        assert_eq!(Plan::new(&facts, 1).checked_against_selection(&facts).hidden_room, 0);
    }
}
