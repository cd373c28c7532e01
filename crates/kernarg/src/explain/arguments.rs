//! Whether each argument is used, where the kernel finds it, and what stands in its way.

use kernarg_abi::layout::Slot;
use kernarg_abi::preload::{Miss, Placement};
use kernarg_abi::user_sgprs::preload_budget_bytes;
use kernarg_abi::{Argument, DWORD, KernelFacts, Shape};
use kernarg_ir::debug_info::Key;
use kernarg_ir::{AttrKind, MdKind, text};

use super::{Explainer, Prediction};
use crate::facts::SEGMENT_POINTER;
use crate::preload::reads::{Finder, Read, Reader};
use crate::report::{Arg, Kernel, Obstacle, Place};

impl Explainer<'_> {
    /// Completes the entries of `.args`, and returns how many are the kernel's own.
    pub(super) fn describe_arguments(&self, kernel: &mut Kernel) -> usize {
        let facts = &self.prediction.facts;
        let params: Vec<usize> = (0..facts.args.len()).filter(|&index| facts.is_explicit(&facts.args[index])).collect();
        let (explicit, hidden) = kernel.args.split_at_mut(params.len());
        for (arg, &param) in explicit.iter_mut().zip(&params) {
            self.describe_explicit(arg, param);
        }
        for (index, name) in self.source_names() {
            if let Some(arg) = explicit.get_mut(index) {
                arg.source_name = Some(name);
            }
        }
        hidden.iter_mut().for_each(|arg| self.describe_hidden(arg));
        self.add_segment_reads(kernel);
        params.len()
    }

    /// The parameters' indices and names in the debug info. Clang discards the names in the IR, but not these.
    fn source_names(&self) -> impl Iterator<Item = (usize, String)> {
        let (module, store) = (self.module, &self.module.metadata);
        let subprogram = module.globals[self.prediction.kernel].attachment(MdKind::DBG);
        let retained = subprogram.and_then(|node| store[node].metadata_field(Key::RetainedNodes).as_node());
        retained.into_iter().flat_map(|list| store[list].tuple()).filter_map(|variable| {
            let variable = &store[variable.as_node()?];
            let index = usize::try_from(variable.int_field(Key::Arg)?).ok()?.checked_sub(1)?;
            Some((index, module.tables.text(variable.metadata_field(Key::Name).as_string()?).into_owned()))
        })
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
        // Whether the rest of one that is cut off is read is settled in `add_segment_reads`.
        arg.place = if placement.sgprs.is_empty() { Place::Memory } else { Place::Sgprs };
        arg.obstacle = obstacle(argument, placement, arg.end() <= preload_budget_bytes(facts));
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
