//! Tests against LLVM's own tools, which fail without them. A module per subject.

mod cc;
mod entry_abi;
mod interface;
mod passes;
mod preload;
#[path = "../support/mod.rs"]
pub mod support;
pub mod tools;

mod binaries;
mod bitcode;
mod html;
mod machine_code;
mod text;
mod uniformity;
mod upgrade;
