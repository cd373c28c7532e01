//! What `clang -###` prints.

use std::ffi::OsString;

use kernarg_abi::target::LlvmVersion;

use super::job::Job;
use crate::preload::parse_version;

/// What stands before the number in the first line of the banner, after the vendor's name.
const VERSION: &str = "clang version ";

/// How the other lines start that a real run prints only with `-v`.
const BANNER: [&str; 8] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
    " (in-process)",
];

/// The flags whose value is the driver's own command line, to be stored in the output.
const RECORDED_COMMAND: [&str; 2] = ["-dwarf-debug-flags", "-record-command-line"];

/// The driver's answer.
#[derive(Debug, Default)]
pub struct Listing {
    /// The jobs, in order.
    pub jobs: Vec<Job>,
    /// The other lines on standard error, each with its line end.
    pub lines: Vec<Vec<u8>>,
    /// Standard output, where only a wrapper such as `hipcc` prints.
    pub stdout: Vec<u8>,
}

impl Listing {
    pub fn parse(stdout: Vec<u8>, mut stderr: &[u8]) -> Self {
        let mut listing = Self { stdout, ..Self::default() };
        while let Some(line) = stderr.split_inclusive(|&byte| byte == b'\n').next() {
            // An argument may hold line ends, so a job can be longer than `line`.
            match job(stderr) {
                Some((job, rest)) => {
                    listing.jobs.push(job);
                    stderr = rest;
                }
                None => {
                    listing.lines.push(line.to_vec());
                    stderr = &stderr[line.len()..];
                }
            }
        }
        listing
    }

    /// The version of the compiler.
    pub fn llvm(&self) -> Option<LlvmVersion> {
        self.lines.iter().find_map(|line| version(line))
    }

    /// What a real run of the driver would have said itself.
    pub fn messages(&self, is_verbose: bool) -> Vec<u8> {
        let is_banner =
            |line: &[u8]| version(line).is_some() || BANNER.iter().any(|start| line.starts_with(start.as_bytes()));
        self.lines.iter().filter(|line| is_verbose || !is_banner(line)).flatten().copied().collect()
    }
}

fn version(line: &[u8]) -> Option<LlvmVersion> {
    parse_version(str::from_utf8(line).ok()?.split_once(VERSION)?.1)
}

/// The job at the start of `text`, and what follows its line.
fn job(mut text: &[u8]) -> Option<(Job, &[u8])> {
    let mut words: Vec<OsString> = Vec::new();
    while let Some(rest) = text.strip_prefix(b" \"") {
        let (mut word, rest) = unquote(rest)?;
        if words.last().is_some_and(|flag| RECORDED_COMMAND.iter().any(|recording| flag == recording)) {
            let dry_run = b" -###";
            memchr::memmem::find(&word, dry_run).map(|at| word.drain(at..at + dry_run.len()));
        }
        words.push(os_string(word));
        text = rest;
    }
    let rest = text.strip_prefix(b"\r").unwrap_or(text).strip_prefix(b"\n")?;
    let mut words = words.into_iter();
    Some((Job { program: words.next()?.into(), arguments: words.collect() }, rest))
}

/// The word that ends at the next quote without a backslash, and what follows that.
fn unquote(mut text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut word = Vec::new();
    loop {
        text = match text {
            [] => return None,
            [b'"', rest @ ..] => return Some((word, rest)),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                word.push(*byte);
                rest
            }
        };
    }
}

#[cfg(unix)]
fn os_string(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

/// On Windows, clang prints UTF-8.
#[cfg(not(unix))]
fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = r#"AMD clang version 19.0.0git (roc-6.4.0)
Target: x86_64-unknown-linux-gnu
clang: warning: argument unused during compilation: '-pie'
 (in-process)
 "/bin/clang" "-cc1" "-D" "A=\"\$x\\
y\"" "" "-record-command-line" "clang -### -c" "k.hip"
 "lld"
"#;

    #[test]
    fn jobs_are_told_from_messages_and_the_banner() {
        let listing = Listing::parse(Vec::new(), LISTING.as_bytes());
        assert_eq!(listing.llvm(), Some(LlvmVersion(19)));
        assert_eq!(listing.messages(false), b"clang: warning: argument unused during compilation: '-pie'\n");
        let [compile, link] = &listing.jobs[..] else { panic!("{listing:?}") };
        assert_eq!(compile.arguments, ["-cc1", "-D", "A=\"$x\\\ny\"", "", "-record-command-line", "clang -c", "k.hip"]);
        assert_eq!(link, &Job { program: "lld".into(), arguments: Vec::new() });
    }

    #[test]
    fn an_unfinished_job_is_a_message() {
        let listing = Listing::parse(Vec::new(), b" \"clang\" \"-cc1\\");
        assert_eq!((listing.jobs.len(), listing.lines.len()), (0, 1));
    }
}
