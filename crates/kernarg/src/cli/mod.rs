//! The command line. A file per subcommand turns arguments into library calls and prints the result.
//!
//! It is part of the library so that the Python package can ship the same command.

mod abi;
mod cc;
mod check;
mod compile;
mod completions;
mod explain;
mod fix;
mod llc;
mod opt;
mod output;
mod preload;
mod process;
mod progress;
mod why_divergent;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Parser, Subcommand};

/// The exit status of a command that did its job.
const SUCCESS: u8 = 0;
/// The exit status for bad input, a failed check or a failed tool. clap uses 2 for a bad command line.
const FAILURE: u8 = 1;

const EXAMPLES: &str = "\
Examples:
  kernarg preload kernels.ll -o preloaded.ll
  kernarg cc hipcc -O3 --offload-arch=gfx942 -c kernels.hip
  kernarg explain libkernels.so
  kernarg check dist/kernels.whl

Exit status: 0 on success, 1 for bad input or a failed check, 2 for a bad command line; `cc` passes on the compiler's.";

/// The toolchain for AMD GPU kernel arguments
#[derive(Parser)]
#[command(name = "kernarg", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the subcommand that is run has its flags built, so that a new one costs the others no start-up time.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Rewrite IR so that kernels find their arguments, structs and launch sizes in SGPRs
    Preload(preload::Arguments),
    /// Preload IR, compile it with your llc and ld.lld, and verify the code object
    Compile(compile::Arguments),
    /// Run clang or hipcc, and preload the arguments of the kernels that it compiles
    Cc(cc::Arguments),
    /// Show which arguments of each kernel arrive in SGPRs, and why the others do not
    Explain(explain::Arguments),
    /// Write an assembly skeleton or a C header for kernels whose body you write yourself
    Abi(abi::Arguments),
    /// Verify the descriptors, prologues and metadata of the kernels in binaries
    Check(check::Arguments),
    /// Repair prologues and descriptors in a copy of a binary, without moving any code
    Fix(fix::Arguments),
    /// Run LLVM's kernel-argument passes, with the flags and the output of opt 22
    Opt(opt::Arguments),
    /// Print a script that completes kernarg's commands and flags in a shell
    Completions(completions::Arguments),
}

impl Command {
    fn run(self) -> anyhow::Result<u8> {
        match self {
            Self::Preload(arguments) => preload::run(&arguments),
            Self::Compile(arguments) => compile::run(arguments),
            Self::Cc(arguments) => cc::run(&arguments),
            Self::Explain(arguments) => explain::run(&arguments),
            Self::Abi(arguments) => abi::run(&arguments),
            Self::Check(arguments) => check::run(&arguments),
            Self::Fix(arguments) => fix::run(&arguments),
            Self::Opt(arguments) => opt::run(arguments),
            Self::Completions(arguments) => completions::run(&arguments),
        }
    }
}

/// Runs the command line `arguments`, which starts with the program's name, and returns the exit status.
///
/// It must be all that the process does.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = parse(arguments.into_iter()).command;
    // A compiler would inherit the settings, and takes nearly all of the time anyway.
    if !matches!(command, Command::Compile(_) | Command::Cc(_)) {
        kernarg_ir::parallel::before_first_work(process::prepare);
    }
    let status = match command.run() {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => SUCCESS,
        Err(error) => {
            report(&error);
            FAILURE
        }
    };
    // Neither caller returns from Rust's own `main`, which would do this. Output is left only after a reported error.
    let _ = io::stdout().flush();
    status
}

/// Parses the command line, or ends the process with a message about it.
fn parse(mut arguments: impl Iterator<Item = OsString>) -> Cli {
    let start: Vec<OsString> = arguments.by_ref().take(2).collect();
    if start.get(1).is_none_or(|subcommand| subcommand != "opt") {
        return Cli::parse_from(start.into_iter().chain(arguments));
    }
    Cli::try_parse_from(start.into_iter().chain(opt::respell(arguments))).unwrap_or_else(|mut error| {
        if error.kind() == ErrorKind::UnknownArgument {
            let tip = format!("the supported flags are {}", opt::flag_list());
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    })
}

/// Refuses to write a report over IR or a binary, as `--html lib/*.so` would.
fn ensure_not_kernels(path: &Path, option: &str) -> anyhow::Result<()> {
    if path.is_file() {
        let bytes = crate::files::read(path)?;
        let is_ir =
            path.extension().is_some_and(|extension| extension == "ll") || kernarg_ir::bitcode::is_bitcode(&bytes);
        let advice = format!("{option} takes the name of the file to write");
        anyhow::ensure!(!is_ir, "{} is IR; {advice}", path.display());
        anyhow::ensure!(!kernarg_object::container::is_binary(&bytes), "{} is a binary; {advice}", path.display());
    }
    Ok(())
}

/// Prints an error and its causes on standard error.
fn report(error: &anyhow::Error) {
    let red = anstyle::AnsiColor::Red.on_default().bold();
    // With standard error gone there is nowhere left to complain.
    let _ = writeln!(anstream::stderr(), "{red}error:{red:#} {error:#}");
}

/// Whether the reader of our output, `head` for instance, has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
