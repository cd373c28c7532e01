//! Running the examples of a page of the manual.
//!
//! A `console` block is a transcript: each `$ ` line, with its continuations, is a command that must succeed and print
//! what follows it. A page's commands run in order, in a folder that starts with `examples`. `BLESS=1` rewrites the page.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::run;

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The pages under `docs`.
pub fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Runs the page's examples with `tools` before the rest of `PATH`, and returns how many commands there were.
pub fn check_examples(page: &Path, tools: &[PathBuf]) -> usize {
    let folder = tempfile::tempdir().unwrap();
    run(Command::new("cp").arg("-R").arg(repository("examples")).arg(folder.path()), "").bytes();
    let kernarg = Path::new(env!("CARGO_BIN_EXE_kernarg")).with_file_name("");
    let system = std::env::var_os("PATH").unwrap_or_default();
    let path = [kernarg].into_iter().chain(tools.iter().cloned()).chain(std::env::split_paths(&system));
    let path = std::env::join_paths(path).unwrap();

    let text = fs::read_to_string(page).unwrap();
    let (mut actual, mut commands, mut is_transcript) = (String::new(), 0, false);
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        is_transcript &= line != "```";
        if !is_transcript {
            actual += &format!("{line}\n");
            is_transcript = line == "```console";
        } else if let Some(start) = line.strip_prefix("$ ") {
            let mut command = start.to_owned();
            while command.ends_with(['\\', '|']) {
                command += &format!("\n{}", lines.next().expect("the command goes on"));
            }
            let script = format!("exec 2>&1\n{}", command.replace("cargo run -q --", "kernarg"));
            let mut shell = Command::new("sh");
            shell.args(["-c", &script]).current_dir(&folder).env("PATH", &path).env("NO_COLOR", "1");
            let result = run(shell.env_remove("ROCM_PATH"), "");
            let printed = String::from_utf8_lossy(&result.stdout);
            assert_eq!(result.status, Some(0), "{}: {command}\n{printed}", page.display());
            actual += &format!("$ {command}\n{printed}");
            commands += 1;
        }
    }
    if std::env::var_os("BLESS").is_some() {
        fs::write(page, &actual).unwrap();
    } else {
        assert!(actual.lines().eq(text.lines()), "{} should read:\n{actual}", page.display());
    }
    commands
}
