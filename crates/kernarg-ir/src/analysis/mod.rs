//! Facts about a body that are computed on demand. They hold until the body changes.

mod cfg;
mod cycles;
mod dominators;
#[cfg(test)]
mod graphs;
mod lists;
mod namer;
mod uses;

pub use cfg::Predecessors;
pub use cycles::{Cycle, Cycles};
pub use dominators::Dominators;
pub use lists::Lists;
pub use namer::Namer;
pub use uses::{Use, Uses};
