//! What was preloaded, and why the rest was not.

use std::fmt;

use kernarg_abi::KernelFacts;
use kernarg_abi::hazard::Hazard;
use kernarg_abi::layout::Slot;
use kernarg_abi::metadata::ValueKind;
use kernarg_abi::target::LlvmVersion;
use kernarg_abi::user_sgprs::preload_budget_bytes;

use crate::words::counted;

/// The result for a module. It prints as a one-line summary.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The LLVM that the result is for, unless that could not be told.
    pub llvm: Option<LlvmVersion>,
    /// The selected kernels, in order.
    pub kernels: Vec<KernelOutcome>,
}

/// The result for one kernel.
#[derive(Clone, Debug)]
pub struct KernelOutcome {
    /// Its symbol.
    pub name: String,
    /// Whether it was rewritten.
    pub changed: bool,
    /// The kernel as it is afterwards.
    pub facts: KernelFacts,
    /// The `.value_kind` of each parameter that it had before.
    pub kinds: Vec<ValueKind>,
    /// How many dwords it preloads afterwards.
    pub preload_length: u32,
    /// What it still loads from the segment.
    pub remaining: Vec<Remaining>,
}

/// Bytes of the segment that a kernel still loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remaining {
    /// The bytes, or all that the load might reach.
    pub bytes: Slot,
    /// Why.
    pub cause: Cause,
}

/// Why bytes of the segment are not served from SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The processor cannot preload, or is unknown.
    Processor,
    /// The kernel is not an ordinary `amdgpu_kernel` for HSA.
    NotHsa,
    /// The compiler is older than LLVM 19.
    OldLlvm,
    /// The kernel is called, so its signature has to stay.
    Called,
    /// They lie past the last free user SGPR.
    PastWindow,
    /// They lie past [`Options::max_dwords`](super::Options::max_dwords), or in a struct that cannot be cut there.
    Limit,
    /// They take a carrier or a hidden parameter, and the compiler is older than LLVM 21 or unknown.
    NeedsLlvm,
    /// The parameter with this index, which holds them or comes before them, has a type that cannot be preloaded.
    Blocked(usize),
    /// Their offset is known only at run time.
    VariableIndex,
    /// Their address is stored or passed on.
    AddressEscapes,
    /// The load is volatile or atomic, or cannot be rebuilt from the parameters.
    LoadKind,
    /// They are hidden, and would not fit if `llc` moved an alloca to LDS.
    BudgetMayShrink,
    /// They are hidden, and `llc`'s own pass is in a better place to preload them.
    LeftToLlc,
    /// They are hidden, and a function that the kernel calls may read them.
    Callee,
    /// Preloading them could split a wide load into more loads than it saves.
    MoreLoads,
    /// LLVM would miscompile the kernel.
    Fault(Hazard),
}

impl KernelOutcome {
    /// Whether it loads nothing from the segment, leaving aside functions that the module only declares.
    pub fn is_load_free(&self) -> bool {
        self.remaining.is_empty()
    }

    /// The bytes at the start of the segment that its free user SGPRs can hold.
    pub fn reach(&self) -> u64 {
        preload_budget_bytes(&self.facts)
    }

    fn has_cause(&self, cause: Cause) -> bool {
        self.remaining.iter().any(|remaining| remaining.cause == cause)
    }
}

impl Outcome {
    /// How many kernels were rewritten.
    pub fn changed(&self) -> usize {
        self.count(|kernel| kernel.changed)
    }

    /// Whether some kernel gets LLVM 19's trapping prologue because it was rewritten.
    pub fn needs_fix(&self) -> bool {
        let traps = |kernel: &KernelOutcome| kernel.changed && kernel.preload_length > 0;
        self.llvm.is_some_and(|llvm| !llvm.has_loading_prologue()) && self.kernels.iter().any(traps)
    }

    fn count(&self, holds: impl Fn(&KernelOutcome) -> bool) -> usize {
        self.kernels.iter().filter(|kernel| holds(kernel)).count()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kernels.is_empty() {
            return f.write_str("no kernels, so nothing to preload");
        }
        let (kernels, load_free) = (counted(self.kernels.len(), "kernel"), self.count(KernelOutcome::is_load_free));
        write!(f, "rewrote {} of {kernels}; {load_free} free of argument loads", self.changed())?;
        match self.llvm {
            // The dialect does not tell these apart, and neither do the rules.
            Some(llvm) if llvm > LlvmVersion::REFERENCE => {
                write!(f, " with LLVM {} or later", LlvmVersion::REFERENCE.0 + 1)?
            }
            Some(llvm) => write!(f, " with {llvm}")?,
            None => f.write_str("; the LLVM version is unknown")?,
        }
        let notes = [
            (Cause::NeedsLlvm, "--llvm 21 or later would add structs or hidden arguments in", ""),
            (Cause::Processor, "the processor cannot preload in", ""),
            (Cause::NotHsa, "left alone", " outside HSA"),
            (Cause::OldLlvm, "left alone", " for an LLVM before 19"),
        ];
        for (cause, before, after) in notes {
            match self.count(|kernel| kernel.has_cause(cause)) {
                0 => {}
                count => write!(f, "; {before} {}{after}", counted(count, "kernel"))?,
            }
        }
        Ok(())
    }
}
