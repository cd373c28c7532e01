//! `kernarg cc`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::low_level::emulate_default_handler;

use super::{FAILURE, SUCCESS};
use crate::launcher::{self, Built, Launch, Options};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg cc hipcc -O3 --offload-arch=gfx942 -c kernels.hip
  kernarg cc --verbose clang -O3 -target amdgcn-amd-amdhsa -mcpu=gfx942 kernels.cl -o kernels.hsaco
  cmake -B build -DCMAKE_HIP_COMPILER_LAUNCHER='kernarg;cc'

The outputs, messages and exit status are the compiler's. What cannot be preloaded is built unchanged, with a warning.")]
pub struct Arguments {
    /// Preload at most this many dwords in a kernel
    #[arg(long, value_name = "N")]
    max_dwords: Option<u32>,

    /// Print a summary of each device compile
    #[arg(short, long)]
    verbose: bool,

    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_names = ["COMPILER", "ARGS"], num_args = 1..)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(Arguments { max_dwords, verbose, command }: &Arguments) -> anyhow::Result<u8> {
    let (compiler, arguments) = (Path::new(&command[0]), &command[1..]);
    let signal = HeldSignal::new()?;
    let has_colors =
        io::stderr().is_terminal() && anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
    let options = Options { max_dwords: *max_dwords, has_colors, is_cancelled: &|| signal.number().is_some() };
    let launch = launcher::launch(compiler, arguments, options);
    signal.deliver();

    let mut unchanged = Command::new(compiler);
    unchanged.args(arguments);
    let cannot_run = || format!("cannot run {}", compiler.display());
    let status = match launch {
        Ok(Launch::Built(built)) => return print(&built, *verbose).map(|()| SUCCESS),
        Ok(Launch::PassThrough) => replace_process(&mut unchanged),
        _ => unchanged.status(),
    };
    let status = status.with_context(cannot_run)?;
    signal.deliver();
    match launch {
        _ if !status.success() => return Ok(exit_status(status)),
        Ok(Launch::Link(output)) => launcher::check_linked(&output).or_else(|error| {
            // Otherwise the next build would take it for up to date.
            fs::remove_file(&output)?;
            Err(anyhow::Error::new(error))
        })?,
        Err(obstacle) => {
            let (yellow, cause) = (anstyle::AnsiColor::Yellow.on_default().bold(), anyhow::Error::new(obstacle));
            writeln!(anstream::stderr(), "kernarg: {yellow}warning:{yellow:#} built without preloading: {cause:#}")?;
        }
        Ok(_) => {}
    }
    Ok(SUCCESS)
}

fn print(built: &Built, is_verbose: bool) -> anyhow::Result<()> {
    io::stderr().write_all(&built.stderr)?;
    for (name, outcome) in built.outcomes.iter().filter(|_| is_verbose) {
        writeln!(io::stderr(), "kernarg: {}: {outcome}", crate::words::printable(name))?;
    }
    io::stdout().write_all(&built.stdout)?;
    Ok(io::stdout().flush()?)
}

/// A request to end the process, held back until the temporary files are gone.
struct HeldSignal(Arc<AtomicUsize>);

impl HeldSignal {
    fn new() -> io::Result<Self> {
        let number = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, Arc::clone(&number), signal as usize)?;
        }
        Ok(Self(number))
    }

    fn number(&self) -> Option<i32> {
        Some(self.0.load(Ordering::Relaxed) as i32).filter(|&number| number != 0)
    }

    /// Ends the process if there was a request.
    fn deliver(&self) {
        self.number().map(emulate_default_handler);
    }
}

#[cfg(unix)]
fn replace_process(command: &mut Command) -> io::Result<ExitStatus> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn replace_process(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

/// The status to pass on for a compiler that failed. If a signal ended it, the same one ends this process.
fn exit_status(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    std::os::unix::process::ExitStatusExt::signal(&status).map(emulate_default_handler);
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(FAILURE)
}
