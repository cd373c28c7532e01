//! The versions of the code object format and of the compiler, and what depends on them.

use std::fmt;
use std::str::FromStr;

/// The version of the code object format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CodeObjectVersion {
    /// A 56-byte hidden block.
    V4 = 4,
    /// A 256-byte hidden block that holds the launch dimensions.
    V5 = 5,
    /// Version 5, with generic targets.
    #[default]
    V6 = 6,
}

impl CodeObjectVersion {
    /// The version with this number.
    pub fn new(number: u64) -> Option<Self> {
        [Self::V4, Self::V5, Self::V6].into_iter().find(|&version| version as u64 == number)
    }

    /// The version that the module flag `amdhsa_code_object_version` selects: 400, 500 or 600.
    pub fn from_module_flag(value: u64) -> Option<Self> {
        Self::new(value / 100)
    }

    /// The version that a code object's `EI_ABIVERSION` stands for.
    pub fn from_elf_abi_version(abi_version: u8) -> Option<Self> {
        Self::new(u64::from(abi_version) + 2)
    }

    /// 4, 5 or 6.
    pub fn number(self) -> u32 {
        self as u32
    }

    /// The metadata's `amdhsa.version`.
    pub fn metadata_version(self) -> [u64; 2] {
        if self == Self::V4 { [1, 1] } else { [1, 2] }
    }
}

/// The major version of the LLVM that compiles a kernel.
///
/// Versions 19 to 22 were observed. Later ones are taken to behave as 22 unless a method says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LlvmVersion(pub u32);

impl LlvmVersion {
    /// The oldest version whose behaviour is known: that of ROCm 6.4.
    pub const OLDEST: Self = Self(19);
    /// The version that the rules are tested against.
    pub const REFERENCE: Self = Self(22);

    fn is_after_19(self) -> bool {
        self > Self::OLDEST
    }

    /// Whether `"amdgpu-hidden-argument"` parameters are understood, rather than taken for real ones.
    pub fn has_hidden_parameters(self) -> bool {
        self.is_after_19()
    }

    /// Whether a kernel that has hidden parameters gets no more. LLVM 20 appends a second set if a load is left, and
    /// reads that from the wrong SGPRs.
    pub fn keeps_hidden_parameters(self) -> bool {
        self.has_preload_pass()
    }

    /// Whether an `inreg` aggregate is read from its SGPRs, rather than from memory as in LLVM 19 and 20.
    pub fn reads_preloaded_aggregates(self) -> bool {
        self.has_preload_pass()
    }

    /// Whether the compatibility prologue loads the arguments, rather than trap.
    pub fn has_loading_prologue(self) -> bool {
        self.is_after_19()
    }

    /// Whether the descriptor allocates preloaded SGPRs that the code does not read.
    pub fn allocates_unused_preloads(self) -> bool {
        self.is_after_19()
    }

    /// Whether `"amdgpu-no-flat-scratch-init"` decides on that input, rather than calls and allocas.
    pub fn has_flat_scratch_attribute(self) -> bool {
        self.0 >= 21
    }

    /// Whether the queue pointer takes user SGPRs in code object v5 and later too.
    pub fn always_passes_queue_ptr(self) -> bool {
        self.is_after_19()
    }

    /// How many user SGPRs are kept from preloading, in every kernel, for the LDS kernel id.
    pub fn reserved_user_sgprs(self) -> u32 {
        if self.is_after_19() { 0 } else { 1 }
    }

    /// Whether `llc` runs `amdgpu-preload-kernel-arguments`, a pass since LLVM 21.
    pub fn has_preload_pass(self) -> bool {
        self.0 >= 21
    }

    /// Whether there are `"amdgpu-no-cluster-id-*"` attributes.
    pub fn has_cluster_ids(self) -> bool {
        self >= Self::REFERENCE
    }

    /// Whether a user SGPR count of 32 is written as 0. Fixed after LLVM 22.
    pub fn wraps_user_sgpr_count(self) -> bool {
        self <= Self::REFERENCE
    }

    /// The code object version of a module without the flag.
    pub fn default_code_object(self) -> CodeObjectVersion {
        if self.0 >= 21 { CodeObjectVersion::V6 } else { CodeObjectVersion::V5 }
    }
}

/// A version that is not a number, or is too old.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected the major version of LLVM, {} or later", LlvmVersion::OLDEST.0)]
pub struct UnsupportedLlvm;

impl FromStr for LlvmVersion {
    type Err = UnsupportedLlvm;

    /// Reads `22` or `22.1.8`.
    fn from_str(text: &str) -> Result<Self, UnsupportedLlvm> {
        let major = text.split('.').next().and_then(|major| major.parse().ok());
        major.map(Self).filter(|&version| version >= Self::OLDEST).ok_or(UnsupportedLlvm)
    }
}

impl Default for LlvmVersion {
    fn default() -> Self {
        Self::REFERENCE
    }
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LLVM {}", self.0)
    }
}
