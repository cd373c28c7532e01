//! Maintenance tasks, run as `cargo xtask TASK`. A module per task.

mod bench;
mod divergence;
mod intrinsics;
mod llvm;
mod opcodes;
mod processors;

use std::io::{self, Write};

use clap::Parser;

/// Regenerates kernarg's tables by asking LLVM's tools, and runs the benchmarks
#[derive(Parser)]
enum Task {
    /// Times kernarg beside LLVM's tools
    Bench(bench::Options),
    /// Rewrites the table of divergent and always uniform intrinsics
    Divergence,
    /// Prints a module of seeded random kernels
    Generate(xtask::generate::Options),
    /// Rewrites the intrinsic table of kernarg-ir
    Intrinsics,
    /// Rewrites the opcode tables of kernarg-object
    Opcodes,
    /// Rewrites the processor table of kernarg-abi
    Processors,
    /// Prints a module that is large in one way
    Shape { shape: bench::Shape, count: usize },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Divergence => divergence::run(),
        Task::Generate(options) => Ok(io::stdout().write_all(xtask::generate::module(&options).as_bytes())?),
        Task::Intrinsics => intrinsics::run(),
        Task::Opcodes => opcodes::run(),
        Task::Processors => processors::run(),
        Task::Shape { shape, count } => Ok(io::stdout().write_all(shape.module(count).as_bytes())?),
    }
}
