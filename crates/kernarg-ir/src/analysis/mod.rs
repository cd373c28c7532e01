//! Facts about a body that are computed on demand. They hold until the body changes.

mod cfg;
mod lists;
mod namer;
mod uses;

pub use cfg::Predecessors;
pub use lists::Lists;
pub use namer::Namer;
pub use uses::{Use, Uses};
