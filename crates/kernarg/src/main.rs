//! The `kernarg` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    kernarg_ir::parallel::allow_joining_the_pool();
    ExitCode::from(kernarg::cli::run(std::env::args_os()))
}
