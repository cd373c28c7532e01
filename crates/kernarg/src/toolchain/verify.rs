//! Comparing a code object with what was predicted for it.
//!
//! LLVM does not promise to preload `inreg` aggregates, nor hidden parameters that its own pass did not append. A
//! compiler that treats them differently shows it in the metadata or the descriptor.

use hashbrown::HashMap;
use kernarg_abi::layout::Layout;
use kernarg_abi::metadata::{self, Arg, ValueKind};
use kernarg_abi::preload::Selection;
use kernarg_abi::target::LlvmVersion;
use kernarg_abi::user_sgprs::{UserInput, UserInputs};
use kernarg_abi::{ImplicitInputs, KernelFacts};
use kernarg_object::Kernel;
use kernarg_object::container::MemberKind;

use crate::check::{self, Finding};
use crate::fix::{self, FixError};
use crate::preload::{KernelOutcome, Outcome};
use crate::scan::{self, Source};
use crate::words::printable;

/// A code object that agrees with the prediction and passes [`check`].
#[derive(Clone, Debug)]
pub struct Verified {
    /// The code object, repaired if LLVM 19 made it.
    pub bytes: Vec<u8>,
    /// What was repaired.
    pub repairs: Vec<fix::Change>,
    /// The warnings of the check.
    pub warnings: Vec<Finding>,
}

/// Why a code object must not be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum VerifyError {
    /// The compiler did not do as predicted.
    #[error(
        "kernel `{kernel}` was not compiled as predicted: {difference}; compile it without preloading, and report this \
         with the compiler's version"
    )]
    Mismatch {
        /// Its symbol.
        kernel: String,
        /// What differs.
        difference: String,
    },
    /// The check found an error, or something that could not be repaired.
    #[error("the result fails its check: {0}")]
    Check(String),
    /// The repair failed.
    #[error("cannot repair what LLVM 19 made")]
    Repair(#[from] FixError),
}

/// Verifies what a compiler made of the module that `outcome` is about. `bytes`, which messages call `name`, may be
/// relocatable, linked or bundled.
///
/// For LLVM 19, trapping prologues and SGPR counts are repaired first, as [`fix`] does it.
pub fn verify(name: &str, bytes: &[u8], outcome: &Outcome) -> Result<Verified, VerifyError> {
    compare(name, bytes, outcome)?;
    let is_faulty = outcome.llvm.is_none_or(|llvm| !llvm.has_loading_prologue() || !llvm.allocates_unused_preloads());
    let (bytes, repairs) = if is_faulty && outcome.kernels.iter().any(|kernel| kernel.preload_length > 0) {
        let fixed = fix::bytes(name, bytes)?;
        if let Some(refusal) = fixed.refusals.first() {
            return Err(VerifyError::Check(refusal.to_string()));
        }
        (fixed.bytes, fixed.changes)
    } else {
        (bytes.to_vec(), Vec::new())
    };
    let findings = check::bytes(name, &bytes).findings;
    match findings.iter().find(|finding| finding.severity == check::Severity::Error) {
        Some(error) => Err(VerifyError::Check(error.to_string())),
        None => Ok(Verified { bytes, repairs, warnings: findings }),
    }
}

/// Compares each kernel that was rewritten.
fn compare(name: &str, bytes: &[u8], outcome: &Outcome) -> Result<(), VerifyError> {
    let changed = || outcome.kernels.iter().filter(|kernel| kernel.changed);
    let predicted: HashMap<&str, &KernelOutcome> = changed().map(|kernel| (&*kernel.name, kernel)).collect();
    let compared = scan::scan(Source::Bytes { name, bytes }, scan::SILENT, |found| {
        if found.member.kind != MemberKind::CodeObject {
            return Ok(Vec::new());
        }
        let object = found.code_object()?;
        // The symbol of a private kernel has a prefix, which the metadata's name lacks.
        let compare = |kernel: &Kernel<'_>| {
            let predicted = predicted.get(&*kernel.metadata.as_ref()?.name)?;
            let is_for_it = object.target.processor == predicted.facts.target.processor;
            is_for_it.then(|| (&*predicted.name, difference(predicted, kernel)))
        };
        Ok(object.kernels.iter().filter_map(compare).collect())
    });
    let mut compared: HashMap<&str, Option<String>> = compared.into_iter().flatten().flatten().collect();
    for kernel in changed() {
        let absent = || Some(format!("there is no metadata on it for {}", kernel.facts.target.processor));
        if let Some(difference) = compared.remove(&*kernel.name).unwrap_or_else(absent) {
            return Err(VerifyError::Mismatch { kernel: printable(&kernel.name).into_owned(), difference });
        }
    }
    Ok(())
}

/// The first way in which `actual` is not as predicted.
fn difference(predicted: &KernelOutcome, actual: &Kernel<'_>) -> Option<String> {
    let (metadata, mut facts) = (actual.metadata.as_ref()?, predicted.facts.clone());
    // `llc` turns this on when it moves an alloca to LDS, which the plan allows for.
    if actual.entry.inputs.contains(UserInput::DispatchPtr) {
        facts.inputs |= ImplicitInputs::DISPATCH_PTR;
    }
    facts.uses_stack = actual.entry.inputs.contains(UserInput::FlatScratchInit);
    let layout = Layout::of_code_object(&facts);
    // Snapshots of LLVM 20 are planned for as 19, and differ from it in their inputs and so in their budget.
    let is_as_planned = facts.target.llvm > LlvmVersion::OLDEST || actual.entry.inputs == UserInputs::of(&facts);
    let length = if is_as_planned { Selection::new(&facts).length } else { actual.entry.preload.length };
    // If every argument is preloaded, `llc` may go on to hidden arguments by itself.
    let may_be_longer = facts.args.iter().all(|arg| arg.inreg && !arg.hidden);
    let actual_length =
        if may_be_longer { actual.entry.preload.length.min(length) } else { actual.entry.preload.length };
    let numbers = [
        ("segment size", metadata.kernarg_segment_size.unwrap_or(0), layout.size),
        ("segment alignment", metadata.kernarg_segment_align.unwrap_or(0), layout.align),
        ("preload offset", actual.entry.preload.offset.into(), 0),
        ("preload length", actual_length.into(), length.into()),
    ];
    argument_difference(predicted, &facts, &layout, &metadata.args).or_else(|| {
        let (what, is, expected) = numbers.into_iter().find(|(_, is, expected)| is != expected)?;
        Some(format!("its {what} is {is}, not {expected}"))
    })
}

fn argument_difference(
    predicted: &KernelOutcome,
    facts: &KernelFacts,
    layout: &Layout,
    actual: &[Arg<'_>],
) -> Option<String> {
    let described = predicted.kinds.iter().map(|&kind| Arg { kind, ..Arg::default() });
    let expected = metadata::Kernel::new("".into(), facts, described).args;
    let place = |arg: &Arg<'_>| (arg.kind, arg.size, arg.offset);
    // Which of the optional fields are listed depends on passes inside `llc`, but not where they lie.
    let is_optional = |arg: &&Arg<'_>| match arg.kind {
        ValueKind::Hidden(field) if field.is_decided_by_llc() => {
            field.offset(facts.target.code_object).is_none_or(|offset| layout.hidden.offset + offset == arg.offset)
        }
        _ => false,
    };
    let [mut expected, mut actual] =
        [&*expected, actual].map(|args| args.iter().filter(|arg| !is_optional(arg)).map(place));
    let text = |arg: Option<(ValueKind, u64, u64)>| {
        arg.map_or("nothing".into(), |(kind, size, offset)| format!("{} of {size} bytes at {offset}", kind.name()))
    };
    let mut pairs =
        std::iter::repeat_with(|| (actual.next(), expected.next())).take_while(|pair| *pair != (None, None));
    let (is, expected) = pairs.find(|(is, expected)| is != expected)?;
    Some(format!("`.args` has {} where it should have {}", text(is), text(expected)))
}
