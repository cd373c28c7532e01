//! Preloading, which LLVM decides twice.
//!
//! The pass `amdgpu-preload-kernel-arguments` marks arguments `inreg`: [`Plan`]. Instruction selection then assigns
//! registers afresh, to legalised pieces of the marked arguments, and can disagree with it: [`Selection`].

mod carrier;
mod pieces;
mod plan;
mod selection;

pub use carrier::{Carrier, HiddenWord, Run};
pub use plan::{Decision, Plan, Stop};
pub use selection::{Miss, Placement, Selection};
