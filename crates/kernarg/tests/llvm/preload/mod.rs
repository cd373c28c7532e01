//! `kernarg preload` and `kernarg compile` against `llc`.

mod execution;
mod kernels;
mod machine;
