//! Assembly skeletons and C headers for the kernels of a module.

use kernarg_abi::interface::{self, Interface, InterfaceError, Parameter};
use kernarg_abi::user_sgprs::PreloadWindow;
use kernarg_ir::{Module, TypeData};

use crate::explain::{self, ExplainError, Prediction, Predictions};
use crate::facts;
use crate::names::NothingToReport;

/// What to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Format {
    /// A skeleton for llvm-mc, with a place for each kernel's body
    Asm,
    /// A C struct of each kernel's kernarg segment
    Header,
}

/// Which kernels to write, and what they preload.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By default a kernel preloads what it would under `llc` with these options. A pattern that is a kernel's whole
    /// name selects only that kernel.
    pub llc: explain::Options,
    /// Starts the window at this dword, and makes it as long as possible.
    pub preload_offset: Option<u32>,
    /// Preloads exactly this many dwords.
    pub preload_length: Option<u32>,
}

/// A module whose interface cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Its target is unusable.
    #[error(transparent)]
    Explain(#[from] ExplainError),
    /// No kernel is selected.
    #[error(transparent)]
    Nothing(#[from] NothingToReport),
    /// The interface is impossible.
    #[error(transparent)]
    Interface(#[from] InterfaceError),
}

/// The skeleton or the header of the kernels that `options` selects.
pub fn write(module: &Module, format: Format, options: &Options) -> Result<String, Error> {
    let predictions = Predictions::new(module, &options.llc)?.kernels;
    let name = |prediction: &Prediction| String::from_utf8_lossy(module.name_of(prediction.kernel));
    let mut kernels: Vec<_> = predictions.iter().map(|prediction| (name(prediction), prediction)).collect();
    if kernels.is_empty() {
        return Err(NothingToReport::new(options.llc.kernel.as_ref(), explain::kernel_names(module)).into());
    }
    if let Some(pattern) =
        options.llc.kernel.as_ref().filter(|pattern| kernels.iter().any(|(name, _)| pattern.names(name)))
    {
        kernels.retain(|(name, _)| pattern.names(name));
    }
    let interfaces = kernels.iter().map(|(name, prediction)| describe(module, name, prediction, options));
    let interfaces = interfaces.collect::<Result<Vec<_>, _>>()?;
    Ok(match format {
        Format::Asm => interface::assembly(&interfaces)?,
        Format::Header => interface::c_header(&interfaces)?,
    })
}

fn describe<'a>(
    module: &'a Module,
    name: &'a str,
    prediction: &Prediction,
    options: &Options,
) -> Result<Interface<'a>, InterfaceError> {
    let (tables, Prediction { kernel, facts, abi, .. }) = (&module.tables, prediction);
    let types = module.bodies.get(*kernel).into_iter().flat_map(|body| &body.params).map(|param| param.ty);
    let parameters = facts.args.iter().zip(facts::described_arguments(module, *kernel)).zip(types);
    let parameters = parameters.map(|((argument, described), ty)| Parameter {
        argument: argument.clone(),
        described,
        is_float: matches!(tables[tables.scalar_type(ty)], TypeData::Float(_)),
    });
    let interface = Interface::new(name, facts.clone(), parameters.collect());

    let widest = interface.widest_window(options.preload_offset.unwrap_or(0));
    // Where LLVM would preload more than the segment or the descriptor holds, the skeleton does not follow it.
    let as_llc = if options.preload_offset.is_some() { widest.length } else { widest.length.min(abi.selection.length) };
    interface.with_preload(PreloadWindow { length: options.preload_length.unwrap_or(as_llc), ..widest })
}
