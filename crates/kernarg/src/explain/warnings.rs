//! LLVM's faults, and the AGPR allocation, in words.

use kernarg_abi::hazard::Hazard;
use kernarg_abi::target::Features;
use kernarg_abi::{DWORD, Target};
use kernarg_ir::{AttrSet, Tables};

use crate::facts::integer;
use crate::report::{Agprs, Kernel, Warning};

/// Describes a hazard of `kernel`. `subject` names the parameter that it concerns.
pub(super) fn warning(hazard: Hazard, kernel: &Kernel, target: &Target, subject: &str) -> Warning {
    let llvm = target.llvm;
    let unmark = format!("Remove `inreg` from {subject} and the arguments after it");
    let (message, remedy) = match hazard {
        Hazard::PackedAggregate(_) => (
            format!("{llvm} reads the misaligned fields of {subject} from the wrong bytes of the SGPRs."),
            format!("{unmark}, or align its fields."),
        ),
        Hazard::OddVector(_) => (
            format!(
                "{llvm} reads the `inreg` vector {subject} as if its lanes were wider than they are in the segment."
            ),
            "Pass an integer and bitcast it in the kernel, or stop preloading before it.".into(),
        ),
        Hazard::Shifted(_) => (
            format!(
                "{llvm} reads {subject} from the wrong SGPRs: it miscounts the room that an earlier argument takes."
            ),
            "Stop preloading before it, or give the earlier arguments naturally aligned, unpadded types.".into(),
        ),
        Hazard::FatPointerLayout(_) => (
            format!(
                "{llvm} loads {subject} from another offset than the metadata gives, because of a `ptr addrspace(7)`."
            ),
            "Put fat pointers first, or pass a `ptr addrspace(8)` and an offset instead.".into(),
        ),
        Hazard::HiddenNotPreloaded(_) => (
            format!(
                "`llc` will stop with \"hidden argument in kernel signature was not preloaded\": {subject} gets no SGPR."
            ),
            "Preload fewer arguments, or run the preload pass again from the original IR, for this processor.".into(),
        ),
        Hazard::HiddenTakenForExplicit(_) => (
            format!("{llvm} takes {subject} for an argument of the kernel's own, which moves the hidden block."),
            "Compile with LLVM 20 or later, or run `kernarg preload --llvm 19` on the original IR.".into(),
        ),
        Hazard::PreloadPastSegment => (
            format!(
                "{} bytes are preloaded from a segment of {}.",
                u64::from(kernel.preload_length) * DWORD,
                kernel.kernarg_size
            ),
            "Preload fewer arguments. A kernel with hidden parameters must not have \"amdgpu-no-implicitarg-ptr\"."
                .into(),
        ),
        Hazard::UserSgprCountWraps => (
            format!("{llvm} writes the count of {} user SGPRs into the descriptor as 0.", kernel.user_sgpr_count),
            "Preload one dword less, or run `kernarg fix` on the code object.".into(),
        ),
        Hazard::NeverLoaded => (
            format!(
                "Nothing fills the preload SGPRs: outside HSA there is no descriptor, and {target} gets no prologue."
            ),
            "Do not preload, or use the triple amdgcn-amd-amdhsa.".into(),
        ),
        Hazard::PrologueOffset => (
            "Without an OS in the triple the arguments start at byte 36, but the prologue loads from byte 0.".into(),
            "Do not preload, or use the triple amdgcn-amd-amdhsa.".into(),
        ),
        Hazard::TrapPrologue => (
            format!("{llvm}'s prologue ends the kernel on firmware that does not preload."),
            "Build with `kernarg compile`, or run `kernarg fix` on the code object.".into(),
        ),
    };
    Warning { code: hazard.code(), message, remedy }
}

/// The warning for hidden parameters that fit only as long as the dispatch pointer stays waived.
pub(super) fn budget_may_shrink() -> Warning {
    Warning {
        code: "budget-may-shrink",
        message: "If `llc` moves an alloca to LDS it takes two SGPRs for the dispatch pointer, and then stops with an \
                  error because a hidden parameter no longer fits."
            .into(),
        remedy: "Run `kernarg preload` on the original IR, or leave the preload pass to `llc`.".into(),
    }
}

/// How the kernel with the attributes `attrs` divides a unified register file.
pub(super) fn agprs(tables: &Tables, attrs: AttrSet, target: &Target) -> Option<Agprs> {
    if !target.has(Features::UNIFIED_REGISTER_FILE) {
        return None;
    }
    let stated = tables.string_value(attrs, "amdgpu-agpr-alloc");
    let mut bounds = stated.into_iter().flat_map(|text| text.split(|&byte| byte == b',')).map(integer);
    let (min, max) = (bounds.next().flatten(), bounds.next().flatten());
    let is_old_waiver = stated.is_none() && tables.string_value(attrs, "amdgpu-no-agpr").is_some();
    let description = match (min, max) {
        _ if is_old_waiver => {
            "none needed (\"amdgpu-no-agpr\"; LLVM 22 knows it only as \"amdgpu-agpr-alloc\"=\"0\")".into()
        }
        (None, _) => "half of the vector registers (no \"amdgpu-agpr-alloc\")".into(),
        (Some(0), None) => "none needed (\"amdgpu-agpr-alloc\"=\"0\")".into(),
        (Some(min), None) => format!("at least {min} set aside (\"amdgpu-agpr-alloc\")"),
        (Some(min), Some(max)) => format!("between {min} and {max} (\"amdgpu-agpr-alloc\")"),
    };
    Some(Agprs { min: if is_old_waiver { Some(0) } else { min }, max, description })
}
