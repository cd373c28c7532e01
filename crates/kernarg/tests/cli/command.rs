//! What holds for the command as a whole.

use std::process::{Command, Stdio};

use crate::support::{kernarg, run};

const KERNEL: &str = r#"target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-cpu"="gfx942" {
  store i32 1, ptr addrspace(1) %out
  ret void
}"#;

fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_kernarg"))
}

/// The name and summary of each, as `--help` lists them.
fn subcommands() -> Vec<(String, String)> {
    let help = kernarg(["--help"], "").text();
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|row| row.trim().split_once(' '));
    let rows: Vec<_> = rows.map(|(name, summary)| (name.to_owned(), summary.trim().to_owned())).collect();
    assert!(rows.len() > 8, "{help}");
    rows.into_iter().filter(|(name, _)| name != "help").collect()
}

#[test]
fn the_version_is_the_crates() {
    assert_eq!(kernarg(["--version"], "").text(), concat!("kernarg ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn each_subcommand_has_a_summary_and_examples() {
    for (name, summary) in subcommands() {
        let help = kernarg([&name, "--help"], "").text();
        assert_eq!(help.lines().next(), Some(&*summary));
        assert!(help.contains(&format!("Examples:\n  kernarg {name} ")), "{help}");
    }
}

#[test]
fn completions_know_each_subcommand_and_its_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = kernarg(["completions", shell], "").text();
        assert!(script.contains("deny-warnings"), "{shell}");
        assert!(subcommands().iter().all(|(name, _)| script.contains(name)), "{shell}");
    }
}

#[test]
fn a_bad_command_line_is_status_2_and_bad_input_status_1() {
    assert_eq!(run(&mut command(), "").status, Some(2));
    for (name, _) in subcommands() {
        assert_eq!(kernarg([&name, "--no-such-flag"], "").status, Some(2), "{name}");
    }
    for name in ["preload", "explain", "check", "opt"] {
        assert_eq!(kernarg([name, "-"], "nonsense").status, Some(1), "{name}");
    }
}

#[test]
fn no_color_turns_off_even_forced_colours() {
    let cases: [&[&str]; 5] = [&["explain", "-"], &["check", "-"], &["opt", "missing.ll"], &["--help"], &["nonsense"]];
    for arguments in cases {
        let is_coloured = |no_color| {
            let run = run(command().args(arguments).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color), KERNEL);
            run.stdout.contains(&0x1b) || run.stderr.contains('\x1b')
        };
        assert!(is_coloured("") && !is_coloured("1"), "{arguments:?}");
    }
}

#[test]
fn a_closed_pipe_ends_each_command_quietly() {
    let cases: [&[&str]; 10] = [
        &["preload", "-"],
        &["opt", "-S"],
        &["opt"],
        &["explain", "-"],
        &["explain", "-", "--json"],
        &["explain", "-", "--html", "-"],
        &["abi", "-", "--emit", "header"],
        &["completions", "bash"],
        &["--help"],
        &["--version"],
    ];
    for arguments in cases {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = run(command().args(arguments).stdout(writer).stderr(Stdio::piped()), KERNEL);
        assert_eq!((run.status, &*run.stderr), (Some(0), ""), "{arguments:?}");
    }
}

#[test]
fn a_report_is_not_written_over_ir() {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in [("first.ll", KERNEL.into()), ("first", kernarg(["opt"], KERNEL).bytes())] {
        let path = folder.path().join(name);
        std::fs::write(&path, &contents).unwrap();
        let error = run(command().args(["explain", "--html"]).arg(&path).arg("-"), KERNEL).error();
        assert!(error.contains("is IR; --html takes the name of the file to write"), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), contents);
    }
}
