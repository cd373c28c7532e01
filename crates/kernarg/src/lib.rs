//! The toolchain for AMD GPU kernel arguments: preload them, explain them, verify them.

#[cfg(feature = "cli")]
pub mod cli;
pub mod facts;
pub mod files;
pub mod report;
