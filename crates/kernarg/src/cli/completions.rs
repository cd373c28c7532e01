//! `kernarg completions`.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, SUCCESS};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernarg completions bash > ~/.local/share/bash-completion/completions/kernarg
  kernarg completions zsh > ~/.zfunc/_kernarg
  kernarg completions fish > ~/.config/fish/completions/kernarg.fish")]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    // The generator panics if a write fails, as it does when a pipe closes.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(SUCCESS)
}
