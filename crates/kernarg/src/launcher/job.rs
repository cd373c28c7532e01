//! One program that the compiler's driver would run.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Obstacle;
use crate::words::printable;

/// The first argument of clang's front end.
const FRONT_END: &str = "-cc1";

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

/// What a job that succeeded has printed.
pub struct Printed {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Job {
    pub fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    /// The argument after the last `flag`.
    pub fn value(&self, flag: &str) -> Option<&OsStr> {
        self.arguments.windows(2).rfind(|pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    pub fn output(&self) -> Option<&Path> {
        self.value("-o").map(Path::new)
    }

    /// What a run of the front end reads. Other jobs have no such thing.
    pub fn source(&self) -> Option<&Path> {
        self.arguments.last().filter(|_| self.arguments[0] == FRONT_END).map(Path::new)
    }

    /// Whether it may be the linker of code for an AMD GPU, or the wrapper that runs that linker.
    pub fn links_kernels(&self) -> bool {
        let is_wrapper = self.program.file_stem().is_some_and(|name| name == "clang-linker-wrapper");
        is_wrapper || self.arguments.iter().any(|argument| starts_with(argument, "-plugin-opt=mcpu=gfx"))
    }

    /// Does what the driver would have done, had it been writing to the terminal.
    pub fn enable_colors(&mut self) {
        if self.source().is_some() {
            self.arguments.insert(1, "-fcolor-diagnostics".into());
        }
    }

    /// Puts `new` in the place of each argument `old`.
    pub fn replacing(mut self, old: &str, new: &[&str]) -> Self {
        let replace =
            |argument| if argument == old { new.iter().map(OsString::from).collect() } else { vec![argument] };
        self.arguments = self.arguments.into_iter().flat_map(replace).collect();
        self
    }

    /// Gives `flag` another value.
    pub fn setting(mut self, flag: &str, value: impl Into<OsString>) -> Self {
        if let Some(at) = self.arguments.windows(2).rposition(|pair| pair[0] == flag) {
            self.arguments[at + 1] = value.into();
        }
        self
    }

    /// Drops each flag and its value for which `is_unwanted` holds.
    pub fn without(mut self, is_unwanted: impl Fn(&OsStr, &OsStr) -> bool) -> Self {
        let mut rest = std::mem::take(&mut self.arguments).into_iter().peekable();
        while let Some(argument) = rest.next() {
            if rest.next_if(|value| is_unwanted(&argument, value)).is_none() {
                self.arguments.push(argument);
            }
        }
        self
    }

    /// The command, with any temporary files of its own going to `folder`.
    pub fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env(if cfg!(windows) { "TMP" } else { "TMPDIR" }, folder);
        command
    }

    pub fn run(&self, folder: &Path) -> Result<Printed, Obstacle> {
        let output = self.command(folder).stdin(Stdio::inherit()).output();
        let output = output.map_err(|error| Obstacle::Start(self.program.clone(), error))?;
        if output.status.success() {
            return Ok(Printed { stdout: output.stdout, stderr: output.stderr });
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        let error = messages.lines().find(|line| line.to_ascii_lowercase().contains("error"));
        let message = error.map_or_else(|| output.status.to_string(), |line| printable(line).into_owned());
        Err(Obstacle::Failed { tool: self.program.clone(), message })
    }
}

/// As `clang -v` shows a job.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
        write!(f, " \"{}\"", quoted(&self.program.to_string_lossy()))?;
        self.arguments.iter().map(|argument| argument.to_string_lossy()).try_for_each(|argument| {
            match argument.contains([' ', '"', '\\', '$']) {
                true => write!(f, " \"{}\"", quoted(&argument)),
                false => write!(f, " {argument}"),
            }
        })
    }
}

pub fn starts_with(argument: &OsStr, prefix: &str) -> bool {
    argument.as_encoded_bytes().starts_with(prefix.as_bytes())
}
