//! Tests against LLVM's own tools, which fail without them. A module per subject.

#[path = "../support/mod.rs"]
pub mod support;
pub mod tools;

mod binaries;
mod bitcode;
mod cc;
mod entry_abi;
mod html;
mod interface;
mod machine_code;
mod manual;
mod passes;
mod preload;
mod text;
mod uniformity;
mod upgrade;
