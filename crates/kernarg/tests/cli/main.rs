//! Tests of the `kernarg` command that need nothing but Rust. A module per subject.

#[path = "../support/mod.rs"]
pub mod support;

mod abi;
mod baseline;
mod bitcode;
mod cc;
mod check;
mod command;
mod containers;
mod explain;
mod explain_binaries;
mod fix;
mod lanes;
mod manual;
mod opt;
mod passes;
mod preload;
mod text;
mod uniformity;
mod verify;
