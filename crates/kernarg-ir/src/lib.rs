//! LLVM IR without LLVM: a typed model, with readers and writers for text and bitcode.

pub mod analysis;
pub mod bitcode;
mod error;
pub mod intrinsics;
pub mod limits;
mod model;
pub mod parallel;
pub mod text;
mod upgrade;
mod verify;

pub use error::{Error, Position, Result};
pub use model::*;
pub use upgrade::upgrade;
pub use verify::{verify, verify_essentials};
