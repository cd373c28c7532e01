//! `kernarg preload` and `kernarg compile` against `llc`.

mod compile;
mod execution;
mod kernels;
mod machine;
