//! The `kernarg` command.

use std::io::Write;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let status = kernarg::cli::run(std::env::args_os());
    // A command flushes what it prints and reports any error; this covers what it left after one.
    let _ = std::io::stdout().flush();
    // On an ordinary exit the allocator hands its pages back one by one, which is a tenth of a small run.
    signal_hook::low_level::exit(status.into())
}
