//! The toolchain for AMD GPU kernel arguments: preload them, explain them, verify them.
//!
//! Each subcommand of the `kernarg` command is a thin layer over a module. Turn off the default `cli` feature to leave
//! the command line and its dependencies out.
//!
//! | Module | Does |
//! |---|---|
//! | [`input`], [`scan`], [`files`] | Read IR and binaries, and write outputs whole or not at all |
//! | [`preload`] | Rewrites IR so that kernels find their arguments in SGPRs |
//! | [`toolchain`], [`launcher`] | Do so on the way through `llc`, or inside a clang command, and verify the result |
//! | [`explain`], [`report`] | Say what is preloaded, and why the rest is not |
//! | [`check`], [`fix`] | Verify and repair shipped binaries |
//! | [`interface`] | Writes assembly skeletons and C headers |
//! | [`opt`], [`passes`], [`uniformity`] | Do what LLVM 22's passes do |
//! | [`facts`] | Reads from IR what the ABI rules need |
//! | [`names`], [`style`] | Select kernels by name, and give reports their look |
//!
//! ```
//! use kernarg::input::Source;
//! use kernarg::{explain, preload};
//!
//! let ir = r#"
//!     target triple = "amdgcn-amd-amdhsa"
//!     define amdgpu_kernel void @fill(ptr addrspace(1) %out, i32 %value) "target-cpu"="gfx942" {
//!       store i32 %value, ptr addrspace(1) %out
//!       ret void
//!     }"#;
//! let mut module = Source::new("fill.ll", ir.as_bytes()).load()?;
//! preload::preload(&mut module, &preload::Options::default())?;
//!
//! let kernels = explain::module(&module, &explain::Options::default())?;
//! assert_eq!(kernels[0].preload_length, 3);
//! assert_eq!(kernels[0].is_load_free(), Some(true));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
pub mod explain;
pub mod facts;
pub mod files;
pub mod fix;
pub mod input;
pub mod interface;
pub mod launcher;
pub mod names;
pub mod opt;
pub mod passes;
pub mod preload;
pub mod report;
pub mod scan;
pub mod style;
pub mod toolchain;
pub mod uniformity;
mod words;
