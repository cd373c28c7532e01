//! The AMDGPU kernel entry ABI: argument layout, SGPRs, preloading, descriptor and metadata.
//!
//! Everything here is a pure function of [`KernelFacts`]; the crate reads no IR and no ELF.
//!
//! | Module | Answers |
//! |---|---|
//! | [`target`] | What can this processor do, and which LLVM compiles for it? |
//! | [`layout`], [`hidden`] | Where does each argument lie in the kernarg segment? |
//! | [`user_sgprs`] | What does each SGPR hold when a wave starts? |
//! | [`passing`] | Which arguments of any function are passed in SGPRs? |
//! | [`preload`] | What does LLVM's pass mark, and what does instruction selection then preload? |
//! | [`hazard`] | Which of LLVM's faults does this kernel run into? |
//! | [`descriptor`], [`metadata`], [`prologue`] | Which bytes go into the code object? |
//! | [`interface`] | What goes around a body written by hand? |
//!
//! ```
//! use kernarg_abi::{Argument, KernelAbi, KernelFacts, Target};
//!
//! let target = Target::from_id("gfx942")?;
//! let arguments = vec![Argument::pointer().inreg(), Argument::scalar(32).inreg()];
//! let abi = KernelAbi::new(&KernelFacts::new(target, arguments));
//! assert_eq!(abi.layout.size, 12);
//! assert_eq!(abi.selection.args[1].sgprs, 4..5);
//! # Ok::<(), kernarg_abi::target::TargetError>(())
//! ```

mod abi;
pub mod descriptor;
mod facts;
pub mod hazard;
pub mod hidden;
mod inputs;
pub mod interface;
pub mod layout;
pub mod metadata;
pub mod passing;
pub mod preload;
pub mod prologue;
pub mod target;
pub mod user_sgprs;

pub use abi::KernelAbi;
pub use facts::{Argument, Extent, Field, KernelFacts, Shape, ValueType};
pub use inputs::ImplicitInputs;
pub use target::Target;

/// The bytes in an SGPR, and the unit of preloading.
pub const DWORD: u64 = 4;
