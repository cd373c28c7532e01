//! Modules that between them hold every kind of record.

/// A kernel that every supported LLVM reads.
pub const KERNEL: &str = include_str!("../fixtures/bitcode/kernel.ll");

/// Modules for LLVM 22.
pub const MODULES: [&str; 3] =
    [KERNEL, include_str!("../fixtures/bitcode/rare_records.ll"), include_str!("../fixtures/text/tour.ll")];
