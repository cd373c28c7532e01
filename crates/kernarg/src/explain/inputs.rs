//! Explaining whatever the user names: IR, binaries with machine code or bitcode in them, and folders of binaries.

use std::collections::BTreeSet;
use std::path::Path;
use std::slice;

use kernarg_abi::Target;
use kernarg_object::container::{self, MemberKind};

use super::{ExplainError, Options, binary};
use crate::check::rules;
use crate::files::FileError;
use crate::input::{self, InputError};
use crate::names::NothingToReport;
use crate::report::{Kernel, Report};
use crate::scan::{self, Found, Progress, ScanError, Source};
use crate::words::printable;

/// An input, or a part of one, that is left out of the report.
#[derive(Debug, thiserror::Error)]
pub enum InputFault {
    /// A file that cannot be opened.
    #[error(transparent)]
    File(#[from] FileError),
    /// IR that is not valid.
    #[error(transparent)]
    Ir(#[from] InputError),
    /// IR whose target is not usable.
    #[error("{0}: {1}")]
    Target(String, ExplainError),
    /// A binary, or a member of one, that cannot be read.
    #[error(transparent)]
    Binary(#[from] ScanError),
}

/// What the inputs have yielded.
#[derive(Debug, Default)]
pub struct Explained {
    /// The kernels that the options select, in the order of the input.
    pub kernels: Vec<Kernel>,
    /// What could not be read. The other inputs are still explained.
    pub faults: Vec<InputFault>,
    /// Remarks on how the options were applied.
    pub notes: Vec<String>,
    /// The symbols of kernels that do not match the pattern.
    passed_over: BTreeSet<String>,
    /// The targets in binaries that are not the one asked for.
    other_targets: BTreeSet<String>,
    has_code_outside_hsa: bool,
}

/// Explains each input as what its contents show it to be.
///
/// In binaries [`Options::cpu`] selects among the targets, and the other options of `llc` bear only on bitcode.
pub fn inputs(source: Source, options: &Options, progress: Progress) -> Explained {
    let contents = |name: &str, bytes: &[u8]| match container::is_binary(bytes) {
        true => Ok(binaries(Source::Bytes { name, bytes }, options, progress)),
        false => ir(&input::Source::new(name, bytes), options),
    };
    let file = |path: &Path| {
        let source = input::Source::open(path)?;
        contents(source.name(), source.bytes())
    };
    match source {
        Source::Bytes { name, bytes } => Explained::join([contents(name, bytes)]),
        Source::Paths(paths) => Explained::join(paths.iter().map(|path| match path.is_dir() {
            true => Ok(binaries(Source::Paths(slice::from_ref(path)), options, progress)),
            false => file(path),
        })),
    }
}

impl Explained {
    /// The report on the kernels, or why there are none.
    pub fn into_report(self, options: &Options) -> Result<Report, NothingToReport> {
        if !self.kernels.is_empty() {
            return Ok(Report::new(self.kernels));
        }
        Err(match options.cpu {
            _ if !self.passed_over.is_empty() => NothingToReport::new(options.kernel.as_ref(), self.passed_over),
            Some(cpu) if !self.other_targets.is_empty() => NothingToReport::NoSuchTarget {
                wanted: cpu.to_string(),
                targets: printable(&Vec::from_iter(self.other_targets).join(", ")).into_owned(),
            },
            _ if self.has_code_outside_hsa => NothingToReport::OutsideHsa,
            _ => NothingToReport::NoKernels,
        })
    }

    fn join(parts: impl IntoIterator<Item = Result<Self, impl Into<InputFault>>>) -> Self {
        let mut all = Self::default();
        for part in parts {
            match part {
                Ok(part) => {
                    all.kernels.extend(part.kernels);
                    all.faults.extend(part.faults);
                    all.notes.extend(part.notes);
                    all.passed_over.extend(part.passed_over);
                    all.other_targets.extend(part.other_targets);
                    all.has_code_outside_hsa |= part.has_code_outside_hsa;
                }
                Err(fault) => all.faults.push(fault.into()),
            }
        }
        all
    }

    fn for_other_target(id: String) -> Self {
        Self { other_targets: [id].into(), ..Self::default() }
    }
}

fn ir(source: &input::Source, options: &Options) -> Result<Explained, InputFault> {
    let (name, module) = (source.name(), options.load(source)?);
    let mut kernels = super::module(&module, options).map_err(|error| InputFault::Target(name.to_owned(), error))?;
    kernels.iter_mut().for_each(|kernel| kernel.location = Some(name.to_owned()));
    let is_other =
        |kernel: &&Kernel| options.cpu.is_some_and(|cpu| kernel.target.split(':').next() != Some(cpu.processor.name));
    let note =
        |kernel: &Kernel| format!("{name} names its own processor, {}; as with llc, that beats --mcpu", kernel.target);
    let assumes_hsa = module.triple.is_empty() && !kernels.is_empty();
    let no_triple =
        assumes_hsa.then(|| format!("{name} has no triple; taking it for amdhsa, unless you pass --mtriple"));
    Ok(Explained {
        notes: kernels.iter().find(is_other).map(note).into_iter().chain(no_triple).collect(),
        passed_over: if kernels.is_empty() { super::kernel_names(&module).collect() } else { BTreeSet::new() },
        kernels,
        ..Explained::default()
    })
}

fn binaries(source: Source, options: &Options, progress: Progress) -> Explained {
    Explained::join(scan::scan(source, progress, |found| match found.member.kind {
        MemberKind::CodeObject => code_object(&found, options),
        MemberKind::Bitcode => Ok(Explained::join([bitcode(&found, options)])),
    }))
}

/// A setting that either side leaves open matches.
fn is_selected(target: &Target, options: &Options) -> bool {
    let agree =
        |wanted: Option<bool>, found: Option<bool>| wanted.zip(found).is_none_or(|(wanted, found)| wanted == found);
    options.cpu.is_none_or(|wanted| {
        wanted.processor == target.processor
            && agree(wanted.xnack, target.xnack)
            && agree(wanted.sramecc, target.sramecc)
    })
}

fn code_object(found: &Found, options: &Options) -> Result<Explained, ScanError> {
    let object = found.code_object()?;
    if !is_selected(&object.target, options) {
        return Ok(Explained::for_other_target(object.target_id()));
    }
    let (location, shared) = (found.location(), rules::of_code_object(&object, found));
    let mut explained = Explained { has_code_outside_hsa: !object.functions.is_empty(), ..Explained::default() };
    for kernel in &object.kernels {
        if options.kernel.as_ref().is_none_or(|pattern| pattern.matches(&kernel.name)) {
            // What is wrong with the whole code object is said once.
            let shared = if explained.kernels.is_empty() { &shared[..] } else { &[] };
            explained
                .kernels
                .push(Kernel { location: Some(location.clone()), ..binary::report(kernel, &object, shared) });
        } else {
            explained.passed_over.insert(kernel.name.to_string());
        }
    }
    Ok(explained)
}

fn bitcode(found: &Found, options: &Options) -> Result<Explained, InputFault> {
    let label = found.member.place.target.as_deref().and_then(|id| Target::from_shipped_id(id).ok());
    if let Some(other) = label.filter(|label| !is_selected(label, options)) {
        return Ok(Explained::for_other_target(other.to_string()));
    }
    let source = input::Source::new(printable(&found.location()), found.member.bytes);
    ir(&source, &Options { cpu: label.or(options.cpu), ..options.clone() })
}
