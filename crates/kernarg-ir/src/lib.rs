//! LLVM IR without LLVM: a typed model, with readers and writers for text and bitcode.
//!
//! The readers take what LLVM 15 to 24 write, and a [`Module`] keeps its dialect until [`upgrade()`] is called.
//!
//! | Item | Does |
//! |---|---|
//! | [`Module`], [`Body`], [`Tables`] | Hold the globals, the instructions, and the interned types and constants |
//! | [`text`], [`bitcode`] | Read and write the two formats |
//! | [`upgrade()`], [`verify()`] | Do what `opt` 22 does when it loads a module |
//! | [`intrinsics`] | Knows the signatures and attributes of LLVM 22's intrinsics |
//! | [`analysis`] | Finds dominators and cycles |
//!
//! ```
//! use kernarg_ir::text::{self, ReadOptions};
//!
//! let source = "define i32 @twice(i32 %x) { %y = add i32 %x, %x  ret i32 %y }";
//! let module = text::parse(source.as_bytes(), &ReadOptions::default())?;
//! kernarg_ir::verify(&module)?;
//! assert_eq!(module.bodies.inst_count(), 2);
//!
//! let mut printed = Vec::new();
//! text::print(&module, &mut printed)?;
//! assert!(String::from_utf8(printed)?.contains("  %y = add i32 %x, %x\n"));
//! assert!(kernarg_ir::bitcode::is_bitcode(&kernarg_ir::bitcode::write(&module)?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod analysis;
pub mod bitcode;
mod error;
pub mod intrinsics;
pub mod limits;
mod model;
pub mod parallel;
pub mod text;
mod upgrade;
mod verify;

pub use error::{Error, Position, Result};
pub use model::*;
pub use upgrade::upgrade;
pub use verify::{verify, verify_essentials};
