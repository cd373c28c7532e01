//! Maintenance tasks, run as `cargo xtask TASK`. A module per task.

use clap::Parser;

/// Regenerates kernarg's tables by asking LLVM's tools, and runs the benchmarks
#[derive(Parser)]
enum Task {}

fn main() -> anyhow::Result<()> {
    match Task::parse() {}
}
