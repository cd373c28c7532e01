//! The interface of a kernel whose body someone writes by hand: an assembly skeleton and a C header.
//!
//! ```
//! use kernarg_abi::interface::{self, Interface, Parameter};
//! use kernarg_abi::user_sgprs::PreloadWindow;
//! use kernarg_abi::{ImplicitInputs, Target};
//!
//! let parameters = vec![Parameter::buffer("out"), Parameter::float("scale", 32)];
//! let kernel = Interface::from_parameters("fill", Target::from_id("gfx942")?, ImplicitInputs::empty(), parameters)
//!     .with_preload(PreloadWindow { offset: 0, length: 3 })?;
//! assert!(interface::assembly(&[kernel])?.contains(".set sgpr_scale, 4"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembly;
mod header;
mod identifiers;

pub use assembly::assembly;
pub use header::c_header;

use crate::descriptor::{BitField, FieldOverflow};
use crate::metadata::{self, ValueKind};
use crate::target::Os;
use crate::user_sgprs::{EntryRegisters, PreloadWindow, UserInputs};
use crate::{Argument, DWORD, ImplicitInputs, KernelFacts, Target};

/// An interface that cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InterfaceError {
    /// Only HSA has descriptors and argument metadata.
    #[error("only HSA has kernel descriptors and argument metadata; use the triple amdgcn-amd-amdhsa")]
    NotHsa,
    /// The window needs more SGPRs than are free.
    #[error("cannot preload {length} dwords on {target}: the most for this kernel is {budget}")]
    OverBudget {
        /// The target id.
        target: String,
        /// The dwords asked for.
        length: u32,
        /// The dwords that fit.
        budget: u32,
    },
    /// The window ends after the segment.
    #[error("the preload window ends at byte {end}, past the {size}-byte kernarg segment")]
    PastSegment {
        /// Where the window ends.
        end: u64,
        /// Where the segment ends.
        size: u64,
    },
    /// A value does not fit in the descriptor.
    #[error(transparent)]
    Overflow(#[from] FieldOverflow),
    /// The assembler has no way to write this symbol.
    #[error("the assembler cannot write the kernel name {0:?}")]
    UnwritableName(String),
    /// One assembly file has one target.
    #[error("the kernels are for different targets, {0} and {1}; write one at a time")]
    MixedTargets(String, String),
}

/// A parameter of a kernel.
#[derive(Clone, Debug)]
pub struct Parameter<'a> {
    /// Its size, alignment and shape.
    pub argument: Argument,
    /// Its name, kind and qualifiers. The offset and size are filled in later.
    pub described: metadata::Arg<'a>,
    /// Whether its lanes are floating-point numbers, for the header.
    pub is_float: bool,
}

impl<'a> Parameter<'a> {
    /// Anything passed by value: see the constructors of [`Argument`].
    pub fn value(name: &'a str, argument: Argument) -> Self {
        Self { argument, described: metadata::Arg { name: Some(name.into()), ..Default::default() }, is_float: false }
    }

    /// An integer.
    pub fn integer(name: &'a str, bits: u32) -> Self {
        Self::value(name, Argument::scalar(bits))
    }

    /// A floating-point number.
    pub fn float(name: &'a str, bits: u32) -> Self {
        Self { is_float: true, ..Self::integer(name, bits) }
    }

    /// A pointer to global memory.
    pub fn buffer(name: &'a str) -> Self {
        let mut parameter = Self::value(name, Argument::pointer());
        parameter.described.kind = ValueKind::GlobalBuffer;
        parameter.described.address_space = Some("global".into());
        parameter
    }
}

/// A kernel's entry, without a compiler between the segment and the code: the preloaded SGPRs hold the bytes of the
/// window as they are, whatever the types and `inreg` marks of the arguments.
#[derive(Clone, Debug)]
pub struct Interface<'a> {
    facts: KernelFacts,
    entry: EntryRegisters,
    metadata: metadata::Kernel<'a>,
    /// The parameters that have entries of their own in the metadata, in its order.
    explicit: Vec<Parameter<'a>>,
}

impl<'a> Interface<'a> {
    /// A kernel with these parameters and implicit inputs, which preloads nothing yet.
    pub fn from_parameters(
        name: &'a str,
        target: Target,
        inputs: ImplicitInputs,
        parameters: Vec<Parameter<'a>>,
    ) -> Self {
        Self::new(name, KernelFacts { inputs, ..KernelFacts::new(target, Vec::new()) }, parameters)
    }

    /// The same, with everything but the arguments taken from `facts`.
    pub fn new(name: &'a str, mut facts: KernelFacts, mut parameters: Vec<Parameter<'a>>) -> Self {
        facts.args = parameters.iter().map(|parameter| parameter.argument.clone()).collect();
        let described = parameters.iter().map(|parameter| parameter.described.clone());
        let metadata = metadata::Kernel::new(name.into(), &facts, described);
        parameters.retain(|parameter| facts.is_explicit(&parameter.argument));
        Self { entry: EntryRegisters::new(&facts, PreloadWindow::default()), facts, metadata, explicit: parameters }
    }

    /// The longest window that starts at dword `offset`.
    pub fn widest_window(&self, offset: u32) -> PreloadWindow {
        let in_segment = (self.segment_size() / DWORD).saturating_sub(offset.into());
        PreloadWindow { offset, length: u64::from(self.budget()).min(in_segment) as u32 }
    }

    /// Preloads `window`, which need not start at 0.
    pub fn with_preload(mut self, window: PreloadWindow) -> Result<Self, InterfaceError> {
        let (budget, size) = (self.budget(), self.segment_size());
        let end = (u64::from(window.offset) + u64::from(window.length)) * DWORD;
        if window.length > budget {
            return Err(InterfaceError::OverBudget {
                target: self.facts.target.to_string(),
                length: window.length,
                budget,
            });
        } else if end > size {
            return Err(InterfaceError::PastSegment { end, size });
        }
        self.entry = EntryRegisters::new(&self.facts, window);
        self.check().map(|()| self)
    }

    /// The registers at entry.
    pub fn entry(&self) -> &EntryRegisters {
        &self.entry
    }

    /// The metadata, with every argument's offset.
    pub fn metadata(&self) -> &metadata::Kernel<'a> {
        &self.metadata
    }

    fn segment_size(&self) -> u64 {
        self.metadata.kernarg_segment_size.unwrap_or(0)
    }

    /// The free user SGPRs, less one where the assembler could not write the count.
    fn budget(&self) -> u32 {
        let (target, inputs) = (&self.facts.target, UserInputs::of(&self.facts));
        inputs.free_sgprs(target).min(BitField::writable_user_sgprs(target) - inputs.sgprs())
    }

    fn check(&self) -> Result<(), InterfaceError> {
        if self.facts.target.os != Os::Hsa {
            return Err(InterfaceError::NotHsa);
        }
        crate::descriptor::Descriptor::new(&self.facts.target, &self.entry, self.segment_size())?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel(id: &str) -> Interface<'static> {
        let parameters = vec![Parameter::value("cold", Argument::byref(200, 8)), Parameter::buffer("class")];
        Interface::from_parameters("k", Target::from_id(id).unwrap(), ImplicitInputs::empty(), parameters)
    }

    #[test]
    fn a_window_must_fit_the_sgprs_and_the_segment() {
        let error =
            |id, offset, length| kernel(id).with_preload(PreloadWindow { offset, length }).unwrap_err().to_string();
        assert_eq!(error("gfx942", 0, 15), "cannot preload 15 dwords on gfx942: the most for this kernel is 14");
        assert_eq!(error("gfx942", 50, 3), "the preload window ends at byte 212, past the 208-byte kernarg segment");
        assert!(error("gfx1100", 0, 1).ends_with("is 0"));
        assert_eq!(kernel("gfx1250").widest_window(0).length, 29);
    }

    #[test]
    fn a_window_at_an_offset_moves_the_symbols_and_the_prologue() {
        let kernel = kernel("gfx942").with_preload(PreloadWindow { offset: 50, length: 2 }).unwrap();
        let text = assembly(&[kernel]).unwrap();
        for line in [".set sgpr_class, 2", "s_load_dwordx2 s[2:3], s[0:1], 0xc8", "kernarg_preload_offset 50"] {
            assert!(text.contains(line), "{line} is not in\n{text}");
        }
        assert!(!text.contains("sgpr_cold"));
    }

    #[test]
    fn the_header_avoids_keywords() {
        assert!(c_header(&[kernel("gfx942")]).unwrap().contains("void *arg_class;"));
    }
}
