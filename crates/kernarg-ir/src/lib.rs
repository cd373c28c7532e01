//! LLVM IR without LLVM: a typed model, with readers and writers for text and bitcode.

pub mod analysis;
mod error;
pub mod intrinsics;
pub mod limits;
mod model;
pub mod parallel;
pub mod text;

pub use error::{Error, Position, Result};
pub use model::*;
