//! Repairing what [`check`] finds, where that takes no more than overwriting a prologue or a descriptor field.

use std::collections::HashSet;
use std::fmt;

use kernarg_abi::Target;
use kernarg_abi::descriptor::{BitField, Descriptor};
use kernarg_abi::layout::explicit_base;
use kernarg_abi::prologue::Prologue;
use kernarg_abi::target::Features;
use kernarg_object::container::MemberKind;
use kernarg_object::isa::Isa;
use kernarg_object::{CodeObject, Function, Kernel, prologue};

use crate::check::{self, Code, Finding, NothingChecked, Severity, rules};
use crate::scan::{self, Found, Source};
use crate::words::printable;

/// The SGPRs at the top of an allocation that stand for VCC, FLAT_SCRATCH and XNACK_MASK.
const SPECIAL_SGPRS: u32 = 6;

/// A repaired copy of a file.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// The copy. It differs from the input only where `changes` say.
    pub bytes: Vec<u8>,
    /// What was changed.
    pub changes: Vec<Change>,
    /// The errors and trap prologues that a check of the copy still finds.
    pub refusals: Vec<Refusal>,
}

/// One repair.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The file and member.
    pub location: String,
    /// The kernel's symbol.
    pub kernel: String,
    /// What was done.
    pub description: String,
    /// Where in the file.
    pub offset: usize,
    /// What is there now.
    pub bytes: Vec<u8>,
}

/// A finding that was left as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The finding.
    pub finding: Finding,
    /// Why.
    pub reason: &'static str,
}

/// Why there is no copy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FixError {
    /// There is no code object.
    #[error(transparent)]
    Nothing(#[from] NothingChecked),
    /// The check of the copy found something new, as when two kernels share a prologue.
    #[error("a repair would break something else: {0}")]
    Harmful(Box<Finding>),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { location, kernel, description, offset, .. } = self;
        f.write_str(&printable(&format!("{location}: {kernel}: {description} (file offset {offset:#x})")))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; not repaired, because {}", self.finding, self.reason)
    }
}

/// Repairs a copy of `bytes`, which messages call `name`, and checks the copy.
///
/// A kernel is repaired whole or left alone, and only in a code object that is stored as it is in the file.
pub fn bytes(name: &str, bytes: &[u8]) -> Result<Fixed, FixError> {
    let before = check::bytes(name, bytes);
    before.ensure_meaningful()?;
    let (mut changes, mut packed) = (Vec::new(), HashSet::new());
    let plans = scan::scan(Source::Bytes { name, bytes }, scan::SILENT, |found| {
        let is_code_object = found.member.kind == MemberKind::CodeObject;
        let changes = if is_code_object { plan(&found.code_object()?, &found) } else { Vec::new() };
        Ok((changes, found.member.place.file_offset))
    });
    // What could not be read is among the findings.
    for (planned, start) in plans.into_iter().flatten() {
        match start {
            Some(start) => {
                changes.extend(planned.into_iter().map(|it| Change { offset: start as usize + it.offset, ..it }))
            }
            None => packed.extend(planned.into_iter().map(|change| (change.location, Some(change.kernel)))),
        }
    }
    let mut copy = bytes.to_vec();
    for change in &changes {
        copy[change.offset..][..change.bytes.len()].copy_from_slice(&change.bytes);
    }

    let after = if changes.is_empty() { before.findings.clone() } else { check::bytes(name, &copy).findings };
    let known: HashSet<_> = before.findings.iter().map(|it| (&it.location, &it.kernel, it.code)).collect();
    if let Some(new) = after.iter().find(|it| !known.contains(&(&it.location, &it.kernel, it.code))) {
        return Err(FixError::Harmful(Box::new(new.clone())));
    }
    let left = after.into_iter().filter(|finding| needs_repair(finding.code));
    let refusals = left.map(|finding| {
        let is_packed = packed.contains(&(finding.location.clone(), finding.kernel.clone()));
        Refusal { reason: reason(finding.code, is_packed), finding }
    });
    Ok(Fixed { bytes: copy, changes, refusals: refusals.collect() })
}

fn needs_repair(code: Code) -> bool {
    code.severity() == Severity::Error || code == Code::PrologueTrap
}

fn reason(code: Code, is_packed: bool) -> &'static str {
    match code {
        _ if is_packed => "it is compressed or in a wheel; repair the code object before it is packed",
        Code::Unreadable => "it cannot be read",
        Code::PrologueTrap | Code::PrologueNops | Code::PreloadPastAllocation => {
            "the kernel has another error, or no descriptor with a kernarg pointer to load through"
        }
        Code::PrologueMissing => "a prologue would move the code",
        Code::UserSgprsTooFew | Code::UserSgprsTooMany | Code::PreloadUnsupported | Code::PreloadPastSegment => {
            "the code relies on the registers that the descriptor asks for"
        }
        Code::PrologueWrongValue | Code::PrologueClobber | Code::PrologueNoWait | Code::PrologueNoArrival => {
            "a prologue that is more than padding may do something that the kernel relies on"
        }
        _ => "the file does not say what was meant",
    }
}

/// New bytes for an offset of a code object, and what they do.
type Patch = (usize, Vec<u8>, String);

/// The repairs of a code object, at offsets from its start.
fn plan(object: &CodeObject, found: &Found) -> Vec<Change> {
    let kernels = object.kernels.iter().map(|kernel| (&kernel.name, kernel_patches(kernel, object)));
    let functions = object.functions.iter().map(|it| (&it.name, function_patch(it, &object.target).map(|it| vec![it])));
    let changes = kernels.chain(functions).flat_map(|(name, patches)| {
        patches.into_iter().flatten().map(|(offset, bytes, description)| Change {
            location: found.location(),
            kernel: name.to_string(),
            description,
            offset,
            bytes,
        })
    });
    changes.collect()
}

/// `None` if the kernel has an error that cannot be repaired.
fn kernel_patches(kernel: &Kernel, object: &CodeObject) -> Option<Vec<Patch>> {
    let (target, needed) = (&object.target, kernel.entry.preload_sgprs().end);
    let mut patches = Vec::new();
    let mut must_allocate = false;
    for (code, _) in rules::of_kernel(kernel, object) {
        match code {
            Code::PrologueTrap | Code::PrologueNops => {
                let kind = if code == Code::PrologueTrap { "trap" } else { "nop" };
                let description = format!("replaced the {kind} prologue with one that loads the arguments");
                patches.push((kernel.code?.offset, Prologue::new(&kernel.entry)?.machine_code().to_vec(), description));
                // The new loads write SGPRs that the body may never have named.
                must_allocate = true;
            }
            Code::PreloadPastAllocation => must_allocate = true,
            // Elsewhere the workgroup ids follow the user SGPRs, and would move.
            Code::UserSgprsTooFew if kernel.entry.user_sgpr_count == 0 && target.has(Features::ARCHITECTED_SGPRS) => {
                let mut descriptor = kernel.descriptor;
                descriptor.set(BitField::user_sgpr_count(target.processor), needed.into()).ok()?;
                patches.push(descriptor_patch(
                    kernel,
                    &descriptor,
                    format!("set the user SGPR count from 0 to {needed}"),
                )?);
            }
            _ if needs_repair(code) => return None,
            _ => {}
        }
    }
    let wanted = needed + SPECIAL_SGPRS;
    if let Some(allocated) =
        kernel.descriptor.allocated_sgprs(target.processor).filter(|&it| must_allocate && it < wanted)
    {
        let mut descriptor = kernel.descriptor;
        descriptor.set_allocated_sgprs(wanted).ok()?;
        let raised = descriptor.allocated_sgprs(target.processor)?;
        let description = format!("raised the SGPR allocation from {allocated} to {raised}");
        patches.push(descriptor_patch(kernel, &descriptor, description)?);
    }
    Some(patches)
}

/// The bytes in which `changed` differs from the kernel's descriptor.
fn descriptor_patch(kernel: &Kernel, changed: &Descriptor, description: String) -> Option<Patch> {
    let differences = || kernel.descriptor.0.iter().zip(&changed.0).map(|(old, new)| old != new);
    let (first, last) = (differences().position(|differs| differs)?, differences().rposition(|differs| differs)?);
    Some((kernel.descriptor_offset + first, changed.0[first..=last].to_vec(), description))
}

fn function_patch(function: &Function, target: &Target) -> Option<Patch> {
    rules::of_function(function, target).filter(|(code, _)| *code == Code::PrologueOffset)?;
    let entry = prologue::registers_of_llvm_prologue(Isa::of(target.processor.name)?, function.code.bytes)?;
    let base = explicit_base(target);
    let code = Prologue::loading_from(&entry, base as u32)?.machine_code();
    Some((function.code.offset, code.to_vec(), format!("made the prologue load from byte {base}, not byte 0")))
}
