//! Writes the assembly skeleton or the C header of a kernel from a plain list of arguments, with no IR.
//!
//! The kernel's first argument is a large struct that it seldom reads, so the preload window starts after it.
//! LLVM never does that, but hardware and the assembler allow it.
//!
//! ```sh
//! cargo run -p kernarg-abi --example skeleton > saxpy.s
//! cargo run -p kernarg-abi --example skeleton header > saxpy.h
//! ```

use kernarg_abi::interface::{self, Interface, Parameter};
use kernarg_abi::{Argument, DWORD, ImplicitInputs, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let parameters = vec![
        Parameter::value("settings", Argument::byref(96, 8)),
        Parameter::buffer("y"),
        Parameter::buffer("x"),
        Parameter::float("a", 32),
        Parameter::integer("n", 32),
    ];
    let kernel = Interface::from_parameters("saxpy", Target::from_id("gfx942")?, ImplicitInputs::empty(), parameters);

    let first_hot_dword = kernel.metadata().args[1].offset / DWORD;
    let window = kernel.widest_window(first_hot_dword.try_into()?);
    let kernels = [kernel.with_preload(window)?];

    let wants_header = std::env::args().nth(1).is_some_and(|argument| argument == "header");
    print!("{}", if wants_header { interface::c_header(&kernels)? } else { interface::assembly(&kernels)? });
    Ok(())
}
