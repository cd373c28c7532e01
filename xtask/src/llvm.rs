//! Running LLVM 22's tools.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

/// The path of a tool: in `LLVM22_BIN`, or where Debian puts it.
pub fn tool(name: &str) -> PathBuf {
    std::env::var_os("LLVM22_BIN").map_or_else(|| "/usr/lib/llvm-22/bin".into(), PathBuf::from).join(name)
}

/// Runs a tool with `input` on standard input. It must succeed.
pub fn run(name: &str, arguments: &[&str], input: &str) -> Result<Output> {
    let output = try_run(name, arguments, input)?;
    ensure!(output.status.success(), "{name} {arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

/// Runs a tool with `input` on standard input, whatever its exit status.
pub fn try_run(name: &str, arguments: &[&str], input: &str) -> Result<Output> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let path = tool(name);
    let output = Command::new(&path).args(arguments).stdin(stdin).output();
    output.with_context(|| format!("cannot run {}", path.display()))
}

/// Runs a tool and returns its standard output as text.
pub fn text(name: &str, arguments: &[&str], input: &str) -> Result<String> {
    Ok(String::from_utf8(run(name, arguments, input)?.stdout)?)
}
