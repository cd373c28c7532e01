//! Says what `llc` will do with the arguments of each kernel in a module, without running it.

mod arguments;
mod binary;
mod gain;
mod inputs;
mod needs;
mod order;
mod prediction;
mod usage;
mod warnings;

use kernarg_abi::hazard::Hazard;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::user_sgprs::preload_budget;
use kernarg_abi::{ImplicitInputs, KernelAbi, KernelFacts, metadata};
use kernarg_ir::{Body, Module, Op, parallel};

pub use inputs::{Explained, InputFault, inputs};
pub use prediction::{ExplainError, Options, Prediction, Predictions};
use usage::Usage;

use crate::facts;
use crate::passes::needs::Needs;
use crate::preload::{self, Planner};
use crate::report::{Arg, Kernel};

/// A report on each kernel of `module` that `options` selects; there may be none.
pub fn module(module: &Module, options: &Options) -> Result<Vec<Kernel>, ExplainError> {
    let predictions = Predictions::new(module, options)?;
    let needs = Needs::new(module, &predictions.facts, &predictions.graph);
    let (facts, graph) = (&predictions.facts, &predictions.graph);
    let planner =
        Planner { module, facts, graph, needs: &needs, knows_llvm: true, most_dwords: u32::MAX, is_before_link: false };
    let llvm = options.llvm_for(module);
    let command = match preload::llvm_of(module) == Some(llvm) {
        true => "kernarg preload".to_owned(),
        false => format!("kernarg preload --llvm {}", llvm.0),
    };
    let report = |prediction: &Prediction| {
        let function = prediction.kernel;
        let (body, used) = (module.bodies.get(function)?, predictions.usage.used_params(function));
        let mut kernel = Explainer { module, prediction, body, used, usage: predictions.usage.of(function) }.report();
        for sgprs in &mut kernel.inputs {
            sgprs.need = sgprs.input.implicit_input().map(|input| needs::need(module, &needs, function, input));
        }
        kernel.diagnose();
        kernel.after_preload = Some(gain::gain(&kernel, &planner.plan(function, body).0, &command));
        Some(kernel)
    };
    let reports = parallel::map(predictions.kernels.iter().collect(), module.bodies.inst_count(), report);
    Ok(reports.into_iter().flatten().collect())
}

struct Explainer<'a> {
    module: &'a Module,
    prediction: &'a Prediction,
    body: &'a Body,
    /// By parameter.
    used: &'a [bool],
    usage: Usage,
}

impl Explainer<'_> {
    fn report(&self) -> Kernel {
        let (module, Prediction { kernel: function, facts, abi, .. }) = (self.module, self.prediction);
        let name = String::from_utf8_lossy(module.name_of(*function));
        let metadata = metadata::Kernel::new(name, facts, facts::described_arguments(module, *function));
        let mut kernel = Kernel::new(&metadata, &facts.target, &abi.entry);
        kernel.preload_budget = preload_budget(facts);
        kernel.llvm = Some(facts.target.llvm.0);
        kernel.prologue = Some(self.prologue());
        kernel.agprs = warnings::agprs(&module.tables, module.function_attrs(*function), &facts.target);

        let explicit_count = self.describe_arguments(&mut kernel);

        if facts.target.can_preload() && kernel.args.iter().any(Arg::is_loaded) {
            let used: Vec<bool> = kernel.args[..explicit_count].iter().map(|arg| arg.used == Some(true)).collect();
            let hidden = HiddenArg::PRELOADABLE.into_iter().filter(|&field| self.usage.loads_plainly(field));
            kernel.better_order = order::better_order(facts, &used, &hidden.collect::<Vec<_>>());
        }
        for &hazard in &abi.hazards {
            let slot = hazard.argument().map(|param| abi.layout.args[param]);
            let entry = slot
                .and_then(|slot| kernel.args.iter().position(|arg| (arg.offset, arg.size) == (slot.offset, slot.size)));
            let subject = entry.map_or_else(|| "a hidden parameter".to_owned(), |entry| kernel.arg_list([entry]));
            kernel.warnings.push(warnings::warning(hazard, &kernel, &facts.target, &subject));
        }
        kernel.warnings.extend(self.depends_on_promotion().then(warnings::budget_may_shrink));
        kernel
    }

    /// Whether `llc` fails if it moves one of the kernel's allocas to LDS, for which it needs the dispatch pointer.
    fn depends_on_promotion(&self) -> bool {
        let Prediction { facts, abi, written_params, .. } = self.prediction;
        let fails = |abi: &KernelAbi| abi.hazards.iter().any(|hazard| matches!(hazard, Hazard::HiddenNotPreloaded(_)));
        facts.args[..*written_params].iter().any(|arg| arg.hidden)
            && self.body.insts().any(|inst| matches!(self.body[inst].op, Op::Alloca { .. }))
            && !fails(abi)
            && fails(&KernelAbi::new(&KernelFacts {
                inputs: facts.inputs | ImplicitInputs::DISPATCH_PTR,
                ..facts.clone()
            }))
    }

    fn prologue(&self) -> Vec<String> {
        match self.prediction.abi.prologue() {
            Some(prologue) if self.prediction.facts.target.llvm.has_loading_prologue() => prologue.assembly("body"),
            Some(_) => vec!["s_trap 2".to_owned()],
            None => Vec::new(),
        }
    }
}

/// The symbols of all kernels in `module`.
pub fn kernel_names(module: &Module) -> impl Iterator<Item = String> {
    facts::kernels(module).map(|kernel| String::from_utf8_lossy(module.name_of(kernel)).into_owned())
}
