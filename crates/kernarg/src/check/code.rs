//! The kinds of finding. `docs/findings.md` has a section for each.

use serde::{Serialize, Serializer};

/// Whether a finding fails the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Doubtful.
    Warning,
    /// Wrong.
    Error,
}

impl Severity {
    /// `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

macro_rules! codes {
    ($($variant:ident: $severity:ident, $name:literal, $remedy:literal;)*) => {
        /// A kind of finding. Its name never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            const FACTS: &[(Severity, &str, &str)] = &[$((Severity::$severity, $name, $remedy)),*];
        }
    };
}

codes! {
    Unreadable: Error, "unreadable", "Fetch or build the file again, or leave it out.";
    TargetMismatch: Error, "target-mismatch", "Bundle the code object under its own target ID.";
    UserSgprsTooFew: Error, "user-sgprs-too-few",
        "Count every enabled input and preloaded dword. `kernarg fix` mends the count of 0 that LLVM 22 writes for 32.";
    UserSgprsTooMany: Error, "user-sgprs-too-many", "Preload fewer dwords, or enable fewer inputs.";
    PreloadUnsupported: Error, "preload-unsupported", "Build for this processor without preloading.";
    PreloadPastSegment: Error, "preload-past-segment", "Shorten the preload, or declare the segment's whole size.";
    PreloadPastAllocation: Error, "preload-past-allocation", "Run `kernarg fix`, or raise `.amdhsa_next_free_sgpr`.";
    EntryInvalid: Error, "entry-invalid", "Put the kernel in a code section, after `.p2align 8`.";
    PrologueMissing: Error, "prologue-missing", "Start the kernel with the prologue that `kernarg abi` writes.";
    PrologueNops: Error, "prologue-nops", "Run `kernarg fix`, or build with LLVM 20 or later.";
    PrologueWrongValue: Error, "prologue-wrong-value", "Load each preloaded dword into its SGPR, as `kernarg abi` does.";
    PrologueClobber: Error, "prologue-clobber", "Keep temporaries in registers that hold no input.";
    PrologueNoWait: Error, "prologue-no-wait", "Put `s_waitcnt lgkmcnt(0)` after the loads.";
    PrologueNoArrival: Error, "prologue-no-arrival", "End the prologue with a branch to byte 256.";
    PrologueOffset: Error, "prologue-offset", "Run `kernarg fix`.";
    MetadataMismatch: Error, "metadata-mismatch", "Make the `.amdhsa_kernel` block and the metadata say the same.";
    ArgumentsOverlap: Error, "arguments-overlap", "Correct the `.offset` or the `.size` in the metadata.";
    ArgumentDuplicated: Error, "argument-duplicated", "List each hidden argument once.";
    PreloadLost: Error, "preload-lost", "Ask `kernarg explain` why. If it is intended, save the baseline again.";
    LoadsGained: Error, "loads-gained", "Ask `kernarg explain` why. If it is intended, save the baseline again.";
    PrologueTrap: Warning, "prologue-trap", "Run `kernarg fix`, or build with LLVM 20 or later.";
    PrologueUndecided: Warning, "prologue-undecided", "Check by hand that both entry points give the same result.";
    FolderMismatch: Warning, "folder-mismatch", "Move the file, or build it for the folder's processor.";
    LoadPastSegment: Warning, "load-past-segment", "Drop the load, or declare a segment that covers it.";
    ArgumentPastSegment: Warning, "argument-past-segment", "Raise `.kernarg_segment_size`, or drop the argument.";
    MetadataMissing: Warning, "metadata-missing", "Add an `.amdgpu_metadata` block, as `kernarg abi` writes it.";
    UnknownProcessor: Warning, "unknown-processor", "Use a newer kernarg.";
}

impl Code {
    /// Its stable name, such as `prologue-trap`.
    pub fn name(self) -> &'static str {
        Self::FACTS[self as usize].1
    }

    /// Whether it fails the check.
    pub fn severity(self) -> Severity {
        Self::FACTS[self as usize].0
    }

    /// What to do about it.
    pub fn remedy(self) -> &'static str {
        Self::FACTS[self as usize].2
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
