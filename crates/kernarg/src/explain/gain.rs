//! What `kernarg preload` would make of a kernel, in words.

use kernarg_abi::hazard::Hazard;
use kernarg_abi::user_sgprs::UserInputs;

use crate::preload::{Cause, KernelOutcome, Remaining};
use crate::report::{Gain, Kernel, Leftover, input_title};
use crate::words::listed;

/// The gain for the kernel that `kernel` reports on. `command` is how to run `preload` for it.
pub(super) fn gain(kernel: &Kernel, outcome: &KernelOutcome, command: &str) -> Gain {
    let mut groups: Vec<(Cause, Vec<usize>)> = Vec::new();
    for &Remaining { bytes, cause } in &outcome.remaining {
        let at = groups.iter().position(|(known, _)| *known == cause).unwrap_or_else(|| {
            groups.push((cause, Vec::new()));
            groups.len() - 1
        });
        let first = kernel.args.partition_point(|arg| arg.end() <= bytes.offset);
        let touched = (first..kernel.args.len()).take_while(|&index| kernel.args[index].offset < bytes.end());
        // Which fields a callee reads is not known.
        groups[at].1.extend(touched.filter(|&index| cause != Cause::Callee && kernel.args[index].used != Some(false)));
    }
    let leftover = |(cause, mut args): (Cause, Vec<usize>)| {
        args.sort_unstable();
        args.dedup();
        let subject =
            if args.is_empty() { "The hidden block".to_owned() } else { kernel.arg_list(args.iter().copied()) };
        let (cause, reason) = words(cause, &subject, kernel, outcome);
        Leftover { cause, args, reason }
    };
    Gain {
        command: command.to_owned(),
        changes: outcome.changed,
        preload_length: outcome.preload_length,
        load_free: outcome.is_load_free(),
        remaining: groups.into_iter().map(leftover).collect(),
    }
}

/// A stable name for `cause`, and the sentence that gives it as the reason why `subject` is still loaded.
fn words(cause: Cause, subject: &str, kernel: &Kernel, outcome: &KernelOutcome) -> (&'static str, String) {
    let (name, reason) = match cause {
        Cause::Processor => ("no_preloading", format!("{} cannot preload", kernel.target)),
        Cause::NotHsa => {
            ("not_hsa", "only an `amdgpu_kernel` for amdhsa has a descriptor that asks for preloading".into())
        }
        Cause::OldLlvm => ("old_llvm", "LLVM before 19 has no safe way to preload".into()),
        Cause::Called => ("kernel_is_called", "the kernel is called, so its signature has to stay".into()),
        Cause::PastWindow => ("past_window", past_window(outcome)),
        Cause::Limit => ("limit", "--max-dwords does not reach that far".into()),
        Cause::NeedsLlvm => ("needs_newer_llvm", "kernarg preloads this only for LLVM 21 or later".into()),
        Cause::Blocked(index) => (
            "unsupported_type",
            format!(
                "preloading stops at {}, which LLVM would misread or describe differently",
                kernel.arg_list([index])
            ),
        ),
        Cause::VariableIndex => {
            ("variable_index", "the offset is known only at run time, and SGPRs have no address".into())
        }
        Cause::AddressEscapes => {
            ("address_escapes", "its address is stored or passed on, and SGPRs have no address".into())
        }
        Cause::LoadKind => ("load_kind", "the load is volatile or atomic, or no parameter can stand in for it".into()),
        Cause::BudgetMayShrink => {
            ("budget_may_shrink", "if llc moves an alloca to LDS, the dispatch pointer takes those SGPRs".into())
        }
        Cause::LeftToLlc => {
            ("left_to_llc", "llc preloads it if it still fits after inlining and moving allocas".into())
        }
        Cause::Callee => ("callee", "a function that the kernel calls may read it, and has no SGPRs for it".into()),
        Cause::MoreLoads => ("more_loads", "preloading a part could split the rest into more loads".into()),
        Cause::Fault(Hazard::UserSgprCountWraps) => {
            ("llvm_fault", "it would take the 32nd user SGPR, and LLVM 22 writes that count as 0".into())
        }
        Cause::Fault(hazard) => ("llvm_fault", format!("LLVM would miscompile the kernel ({})", hazard.code())),
    };
    (name, format!("{subject}: {reason}."))
}

fn past_window(outcome: &KernelOutcome) -> String {
    let waivable = UserInputs::of(&outcome.facts).iter().filter(|(input, _)| input.implicit_input().is_some());
    let kept: Vec<String> = waivable.map(|(input, _)| input_title(input).to_owned()).collect();
    let beside = if kept.is_empty() { String::new() } else { format!(" beside {}", listed(kept)) };
    format!("what is read ends past the {} bytes that the user SGPRs hold{beside}", outcome.reach())
}
