//! Running programs from tests.

pub mod attributes;
pub mod binary;
pub mod bitcode;
pub mod invalid;
pub mod manual;
pub mod programs;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::process::Command;

/// What a program did.
pub struct Run {
    /// The exit status, unless a signal ended it.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: String,
}

impl Run {
    /// Standard output of a run that must have succeeded.
    #[track_caller]
    pub fn bytes(self) -> Vec<u8> {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Standard output of a run that must have succeeded, as text.
    #[track_caller]
    pub fn text(self) -> String {
        String::from_utf8(self.bytes()).expect("the output is UTF-8")
    }

    /// Standard error of a run that must have failed with status 1.
    #[track_caller]
    pub fn error(self) -> String {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        self.stderr
    }
}

/// Runs `command` to its end with `input` on standard input.
#[track_caller]
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    let output = match command.stdin(stdin).output() {
        Ok(output) => output,
        Err(error) => panic!("cannot run {}: {error}", command.get_program().display()),
    };
    Run {
        status: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// Runs the `kernarg` command.
#[track_caller]
pub fn kernarg(arguments: impl IntoIterator<Item: AsRef<OsStr>>, input: impl AsRef<[u8]>) -> Run {
    run(Command::new(env!("CARGO_BIN_EXE_kernarg")).args(arguments), input)
}

/// How many cases a property test tries: `KERNARG_TEST_CASES`, or else `usual`.
pub fn cases(usual: u64) -> u64 {
    std::env::var("KERNARG_TEST_CASES").map_or(usual, |cases| cases.parse().expect("KERNARG_TEST_CASES is a number"))
}
