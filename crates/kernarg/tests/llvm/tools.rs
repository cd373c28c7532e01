//! Finding and running LLVM's tools.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Run, run};

/// The folder with the tools of an LLVM version: `LLVM22_BIN` and so on, or where Debian puts them.
pub fn folder(version: u32) -> PathBuf {
    std::env::var_os(format!("LLVM{version}_BIN"))
        .map_or_else(|| format!("/usr/lib/llvm-{version}/bin").into(), PathBuf::from)
}

/// Runs a tool of the given LLVM version.
#[track_caller]
pub fn llvm_version(
    version: u32,
    tool: &str,
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    input: impl AsRef<[u8]>,
) -> Run {
    run(Command::new(folder(version).join(tool)).args(arguments), input)
}

/// Runs a tool of LLVM 22, the reference.
#[track_caller]
pub fn llvm(tool: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>, input: impl AsRef<[u8]>) -> Run {
    llvm_version(22, tool, arguments, input)
}
