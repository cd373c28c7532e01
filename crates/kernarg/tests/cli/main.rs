//! Tests of the `kernarg` command that need nothing but Rust. A module per subject.

#[path = "../support/mod.rs"]
pub mod support;
