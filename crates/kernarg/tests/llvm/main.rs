//! Tests against LLVM's own tools, which fail without them. A module per subject.

mod passes;
#[path = "../support/mod.rs"]
pub mod support;
pub mod tools;
