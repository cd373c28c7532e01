//! What LLVM 22's `opt` does with the kernel-argument passes: read, upgrade, verify, and run them.

mod pipeline;
mod target_flags;

use std::io::{self, Write};

use kernarg_abi::Target;
use kernarg_abi::target::TargetError;
use kernarg_ir::Module;

pub use self::pipeline::{Pass, Pipeline, PipelineError};
use crate::facts::{FactsError, ModuleFacts, TargetOptions};
use crate::input::{InputError, Source};
use crate::passes::{attributor, lower, preload};
use crate::uniformity;

/// The flags of `opt` that decide what becomes of a module.
#[derive(Clone, Debug)]
pub struct Options {
    /// `-passes`.
    pub passes: Pipeline,
    /// `-mtriple`.
    pub triple: Option<String>,
    /// `-mcpu`: a processor, or a target id such as `gfx942:xnack-`.
    pub cpu: Option<String>,
    /// `-mattr`, an entry for each feature.
    pub features: Vec<String>,
    /// `-amdgpu-kernarg-preload`.
    pub preload: bool,
    /// `-amdgpu-kernarg-preload-count`.
    pub preload_count: u32,
    /// The opposite of `-disable-verify`.
    pub verify: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (passes, triple, cpu, features, preload_count) = Default::default();
        Self { passes, triple, cpu, features, preload: true, preload_count, verify: true }
    }
}

/// Why the passes could not run.
#[derive(Debug, thiserror::Error)]
pub enum OptError {
    /// The input is not valid IR.
    #[error(transparent)]
    Input(#[from] InputError),
    /// `-mcpu` names nothing to compile for.
    #[error("-mcpu: {0}")]
    Cpu(TargetError),
    /// The passes need a target, and neither the module nor the flags name one.
    #[error("{0} has no target triple; pass -mtriple=amdgcn-amd-amdhsa")]
    NoTriple(String),
    /// The module's target is not one that the passes know.
    #[error("{0}: {1}")]
    Target(String, FactsError),
    /// The report could not be written.
    #[error("cannot write the report")]
    Report(#[from] io::Error),
}

/// What a run gives.
pub struct Outcome {
    /// The module after the passes.
    pub module: Module,
    /// What `opt` prints on standard error: the reports of `print<...>` passes, and warnings.
    pub report: Vec<u8>,
}

/// Reads a module and runs passes on it.
pub fn run(source: &Source, options: &Options) -> Result<Outcome, OptError> {
    let mut report = Vec::new();
    Ok(Outcome { module: run_reporting(source, options, &mut report)?, report })
}

/// Like [`run`], but writes the report while it is made: it can be several times the size of the module.
pub fn run_reporting(source: &Source, options: &Options, report: &mut (dyn Write + Send)) -> Result<Module, OptError> {
    let mut module = load(source, options, report)?;
    let is_on_cpu = !uniformity::has_lanes(&module.triple);
    if options.passes.0.iter().all(|&pass| pass == Pass::Verify || pass == Pass::PrintUniformity && is_on_cpu) {
        let mut reports = options.passes.0.iter().filter(|&&pass| pass == Pass::PrintUniformity);
        reports.try_for_each(|_| uniformity::write_report(&module, None, report))?;
        return Ok(module);
    }
    if module.triple.is_empty() {
        return Err(OptError::NoTriple(source.name().to_owned()));
    }
    let facts = ModuleFacts::new(&module, &TargetOptions::default());
    let facts = facts.map_err(|error| OptError::Target(source.name().to_owned(), error))?;
    for pass in &options.passes.0 {
        match pass {
            Pass::Attributor => attributor::run(&mut module, &facts),
            Pass::Preload if options.preload => preload::run(&mut module, &facts, options.preload_count),
            Pass::Lower => lower::run(&mut module, &facts),
            Pass::PrintUniformity => uniformity::write_report(&module, Some(&facts), report)?,
            // The input was verified, and the passes keep it valid.
            Pass::Preload | Pass::Verify => {}
        }
    }
    Ok(module)
}

/// The module as `opt` has it before its first pass.
fn load(source: &Source, options: &Options, report: &mut dyn Write) -> Result<Module, OptError> {
    let triple = options.triple.as_deref().filter(|triple| !triple.is_empty()).map(target_flags::normalized_triple);
    let mut module = source.read(triple.as_deref())?;
    let warning = kernarg_ir::upgrade(&mut module).map_err(|error| source.locate(&error))?;
    let verify = if options.verify { kernarg_ir::verify } else { kernarg_ir::verify_essentials };
    verify(&module).map_err(|error| source.locate(&error))?;
    let (cpu, features) = cpu_and_features(options, &module.triple)?;
    if cpu.is_some() || !features.is_empty() {
        target_flags::apply(&mut module, cpu.as_deref(), &features);
    }
    if let Some(warning) = warning {
        writeln!(report, "warning: {}", source.locate(&warning))?;
    }
    Ok(module)
}

/// `-mcpu` and `-mattr`. For an AMD GPU the processor must exist, and the settings of a target id become features.
fn cpu_and_features(options: &Options, triple: &str) -> Result<(Option<String>, Vec<String>), OptError> {
    let cpu = options.cpu.clone().filter(|cpu| !cpu.is_empty());
    let is_ours = |cpu: &&str| !cpu.starts_with("generic") && kernarg_abi::target::Triple::parse(triple).is_some();
    let Some(id) = cpu.as_deref().filter(is_ours).map(str::to_ascii_lowercase) else {
        return Ok((cpu, options.features.clone()));
    };
    let target = Target::from_id(&id).map_err(OptError::Cpu)?;
    let feature = |(name, setting): (&str, Option<bool>)| Some(format!("{}{name}", if setting? { '+' } else { '-' }));
    let settings = [("sramecc", target.sramecc), ("xnack", target.xnack)].into_iter().filter_map(feature);
    Ok((id.split(':').next().map(str::to_owned), settings.chain(options.features.iter().cloned()).collect()))
}
