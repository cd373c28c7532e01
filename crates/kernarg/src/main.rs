//! The `kernarg` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let status = kernarg::cli::run(std::env::args_os());
    // On an ordinary exit the allocator hands its pages back one by one, which is a tenth of a small run.
    signal_hook::low_level::exit(status.into())
}
