//! The toolchain for AMD GPU kernel arguments: preload them, explain them, verify them.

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
pub mod opt;
pub mod passes;
pub mod preload;
pub mod report;
pub mod scan;
pub mod toolchain;
pub mod uniformity;
