//! Says what `llc` will do with the arguments of each kernel in a module, without running it.

mod needs;
mod order;
mod prediction;
mod usage;
mod warnings;

use std::cell::LazyCell;

use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::layout::Slot;
use kernarg_abi::metadata;
use kernarg_abi::preload::{Miss, Placement};
use kernarg_abi::{Argument, DWORD, KernelFacts, Shape};
use kernarg_ir::{AttrKind, Body, Module, text};

pub use prediction::{ExplainError, Options, Prediction, Predictions};
use usage::Usage;

use crate::facts;
use crate::passes::needs::Needs;
use crate::preload::reads::{Finder, Read, Reader, SEGMENT_POINTER};
use crate::report::{Arg, Kernel, Obstacle, Place};

/// A report on each kernel of `module` that `options` selects; there may be none.
pub fn module(module: &Module, options: &Options) -> Result<Vec<Kernel>, ExplainError> {
    let predictions = Predictions::new(module, options)?;
    let needs = LazyCell::new(|| Needs::new(module, &predictions.facts, &predictions.graph));
    let report = |prediction: &Prediction| {
        let function = prediction.kernel;
        let (body, used) = (module.bodies.get(function)?, predictions.usage.used_params(function));
        let mut kernel = Explainer { module, prediction, body, used, usage: predictions.usage.of(function) }.report();
        for sgprs in &mut kernel.inputs {
            sgprs.need = sgprs.input.implicit_input().map(|input| needs::need(module, &needs, function, input));
        }
        kernel.diagnose();
        Some(kernel)
    };
    Ok(predictions.kernels.iter().filter_map(report).collect())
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
        kernel.llvm = Some(facts.target.llvm.0);
        kernel.prologue = Some(self.prologue());
        kernel.agprs = warnings::agprs(&module.tables, module.function_attrs(*function), &facts.target);

        // For each entry of `.args` that is the kernel's own, the index of its parameter.
        let params: Vec<usize> = (0..facts.args.len()).filter(|&index| facts.is_explicit(&facts.args[index])).collect();
        let (explicit, hidden) = kernel.args.split_at_mut(params.len());
        for (arg, &param) in explicit.iter_mut().zip(&params) {
            self.describe_explicit(arg, param);
        }
        hidden.iter_mut().for_each(|arg| self.describe_hidden(arg));
        self.add_segment_reads(&mut kernel);

        if facts.target.can_preload() && params.iter().enumerate().all(|(index, &param)| index == param) {
            let used: Vec<bool> = kernel.args[..params.len()].iter().map(|arg| arg.used == Some(true)).collect();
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
        kernel
    }

    fn prologue(&self) -> Vec<String> {
        match self.prediction.abi.prologue() {
            Some(prologue) if self.prediction.facts.target.llvm.has_loading_prologue() => prologue.assembly("body"),
            Some(_) => vec!["s_trap 2".to_owned()],
            None => Vec::new(),
        }
    }

    fn describe_explicit(&self, arg: &mut Arg, param: usize) {
        let (module, Prediction { kernel, facts, abi, .. }) = (self.module, self.prediction);
        let (argument, placement) = (&facts.args[param], &abi.selection.args[param]);
        let byref = module.tables.type_attr(module.tables[module.attrs_of(*kernel)].param(param), AttrKind::ByRef);
        arg.type_name
            .get_or_insert_with(|| text::type_name(&module.tables, byref.unwrap_or(self.body.params[param].ty)));
        arg.used = Some(self.used[param]);
        arg.inreg = argument.inreg;
        arg.sgprs = Some(placement.sgprs.clone()).filter(|sgprs| !sgprs.is_empty());
        arg.place = match placement.miss {
            None => Place::Sgprs,
            Some(_) if placement.sgprs.is_empty() => Place::Memory,
            // Whether the rest is read is settled in `add_segment_reads`.
            Some(_) => Place::Sgprs,
        };
        arg.obstacle = obstacle(
            argument,
            placement,
            arg.end() <= u64::from(abi.entry.inputs.preload_budget(&facts.target)) * DWORD,
        );
    }

    fn describe_hidden(&self, arg: &mut Arg) {
        let Prediction { facts, abi, written_params, .. } = self.prediction;
        let offset = arg.offset - abi.layout.hidden.offset;
        let covers = |&param: &usize| {
            let slot = abi.layout.args[param];
            slot.offset < arg.end() && arg.offset < slot.end()
        };
        let hidden_params = || (0..facts.args.len()).rev().take_while(|&param| !facts.is_explicit(&facts.args[param]));
        let param = hidden_params().find(covers);
        let is_param_used = param.is_some_and(|param| param < *written_params && self.used[param]);
        // Only the parameters that `llc` appends itself take over the loads.
        let is_replaced = param.is_some_and(|param| param >= *written_params);
        let is_read_plainly = self.usage.replaceable.overlap(offset, arg.size);
        let is_read_otherwise = self.usage.irreplaceable.overlap(offset, arg.size);
        let stays_loaded = is_read_otherwise || is_read_plainly && !is_replaced;

        let is_used = is_param_used || is_read_plainly || is_read_otherwise;
        arg.used = (is_used || !self.usage.is_open).then_some(is_used);
        arg.place = match arg.place {
            Place::Memory => Place::Memory,
            _ if stays_loaded => Place::Partly,
            place => place,
        };
        let is_too_late = is_read_plainly && hidden_params().any(|param| param < *written_params);
        arg.obstacle = (is_read_otherwise || is_too_late).then_some(Obstacle::LoadShape);
    }

    /// Adds the loads of explicit arguments that their uses do not show: through the segment's address, as after
    /// `amdgpu-lower-kernel-arguments`, or of the part of an argument that its SGPRs do not hold.
    fn add_segment_reads(&self, kernel: &mut Kernel) {
        let (module, Prediction { facts, abi, .. }) = (self.module, self.prediction);
        let is_cut_off = |placement: &Placement| placement.miss.is_some() && !placement.sgprs.is_empty();
        if module.find_global(SEGMENT_POINTER).is_none() && !abi.selection.args.iter().any(is_cut_off) {
            return;
        }
        let written = KernelFacts { args: facts.args[..self.used.len()].to_vec(), ..*facts };
        let window_end = u64::from(abi.selection.length) * DWORD;
        for Read { reader, spans, anchor, .. } in
            Finder::new(module, &module.layout).find(self.body, &written, &abi.layout)
        {
            let spans = match reader {
                Reader::Param => spans.into_iter().filter(|span| span.end() > window_end).collect(),
                Reader::Memory(_) => vec![Slot { offset: anchor, size: 1 }],
                Reader::Load(..) | Reader::Copy(_) => spans.into_vec(),
            };
            for span in spans {
                let first = kernel.args.partition_point(|arg| arg.end() <= span.offset);
                for arg in kernel.args[first..].iter_mut().take_while(|arg| arg.offset < span.end() && !arg.is_hidden())
                {
                    let is_param = matches!(reader, Reader::Param);
                    arg.used = if is_param { arg.used } else { Some(true) };
                    if arg.place != Place::Memory {
                        arg.place = Place::Partly;
                        arg.obstacle = (span.end() <= window_end).then_some(Obstacle::LoadShape).or(arg.obstacle);
                    }
                }
            }
        }
    }
}

/// `fits` says whether the argument's bytes end within the budget.
fn obstacle(argument: &Argument, placement: &Placement, fits: bool) -> Option<Obstacle> {
    match (&argument.shape, placement.miss?) {
        (_, Miss::Empty) | (Shape::Nest, _) => Some(Obstacle::Type),
        (_, Miss::OverBudget) => fits.then_some(Obstacle::Type),
        (Shape::ByRef, _) | (_, Miss::AggregateIgnored) => Some(Obstacle::Struct),
        (Shape::Aggregate(_), _) if !argument.inreg => Some(Obstacle::Struct),
        _ => None,
    }
}

/// The symbols of all kernels in `module`.
pub fn kernel_names(module: &Module) -> impl Iterator<Item = String> {
    facts::kernels(module).map(|kernel| String::from_utf8_lossy(module.name_of(kernel)).into_owned())
}
