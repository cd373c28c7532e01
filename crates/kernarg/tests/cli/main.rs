//! Tests of the `kernarg` command that need nothing but Rust. A module per subject.

mod abi;
mod explain;
mod lanes;
mod passes;
#[path = "../support/mod.rs"]
pub mod support;

mod baseline;
mod bitcode;
mod cc;
mod check;
mod command;
mod containers;
mod explain_binaries;
mod fix;
mod opt;
mod preload;
mod text;
mod uniformity;
mod verify;
