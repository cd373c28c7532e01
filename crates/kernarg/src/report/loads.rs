//! The kernarg loads that a report lists for a kernel in a code object.

use serde::Serialize;

/// The kernarg loads in a kernel's machine code, from where preloading firmware enters.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Loads {
    /// How many instructions they are.
    pub count: usize,
    /// How many of those are scalar loads.
    pub scalar: usize,
    /// How many are vector loads.
    pub vector: usize,
    /// Why there may be more, if there may.
    pub incomplete: Option<String>,
    /// Each of them, in the order of the code.
    pub instructions: Vec<Load>,
}

/// An instruction that reads the kernarg segment.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Load {
    /// Its address, as a disassembler prints it.
    pub address: u64,
    /// Its mnemonic.
    pub instruction: &'static str,
    /// Whether it is a scalar load.
    pub scalar: bool,
    /// The first byte that it reads; null if that is computed.
    pub offset: Option<u64>,
    /// How many bytes it reads.
    pub size: u8,
    /// The arguments among those bytes, as indices into `args`; null if the offset is.
    pub args: Option<Vec<usize>>,
    /// Whether it can run before the kernel's first access to global memory, and so delay it.
    pub before_first_access: bool,
}

impl Loads {
    /// Whether there is none, if that is known.
    pub fn are_none(&self) -> Option<bool> {
        (self.count > 0 || self.incomplete.is_none()).then_some(self.count == 0)
    }
}
