//! Readers for AMDGPU code objects and the containers they ship in.
//!
//! Everything works on bytes in memory, and bad input gives an [`Error`] with an offset.
//!
//! | Module | Answers |
//! |---|---|
//! | [`container`] | Which code objects and bitcode are in this library, bundle, archive or wheel? |
//! | [`CodeObject`] | Which kernels does it have, with which descriptor, metadata and code? |
//! | [`isa`] | What is this instruction? |
//! | [`flow`] | Which kernarg loads does this kernel execute? |
//! | [`prologue`] | Does this prologue do what preloading firmware does? |
//!
//! ```
//! use kernarg_object::{CodeObject, container};
//!
//! fn count_kernels(file: &[u8]) -> usize {
//!     let counts = container::walk(file, |member| CodeObject::parse(member.bytes).map(|object| object.kernels.len()));
//!     counts.into_iter().flatten().flatten().sum()
//! }
//! assert_eq!(count_kernels(b"not a binary"), 0);
//! ```

mod code_object;
pub mod container;
mod elf;
mod error;
pub mod flow;
pub mod isa;
pub mod limits;
pub mod prologue;
mod reader;

pub use code_object::{Code, CodeObject, Function, Kernel};
pub use error::{Error, ErrorKind};
