//! `kernarg cc` around shell scripts that play the compiler. `llvm/cc.rs` has clang itself.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use crate::support::{Run, kernarg, run};

/// Runs a compiler whose driver has one job, a device compile, which runs `job`. Run for real, it runs `real`.
/// Nothing may be left among the temporary files.
fn launch(version: &str, job: &str, real: &str) -> Run {
    let (folder, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let listed =
        r#" "./front-end" "-cc1" "-triple" "amdgcn-amd-amdhsa" "-target-cpu" "gfx942" "-emit-obj" "-o" "k.o" "k.hip""#;
    let driver = format!(
        "[ \"$1\" = '-###' ] || {{ {real}; exit; }}
        printf '#!/bin/sh\\n%s\\n' '{job}' > front-end; chmod +x front-end
        echo 'clang version {version}' >&2; echo '{listed}' >&2"
    );
    fs::write(folder.path().join("driver"), driver).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernarg"));
    let run = run(command.args(["cc", "sh", "driver", "-c"]).current_dir(&folder).env("TMPDIR", temporary.path()), "");
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    run
}

#[test]
fn other_commands_keep_their_arguments_input_and_status() {
    let script = r#"cat; printf '[%s]' "$@"; echo said >&2; exit 42"#;
    let run = kernarg(["cc", "sh", "-c", script, "sh", "$(id) *", "", "--", "--help", "-v"], "input ");
    assert_eq!((run.status, &*run.stderr), (Some(42), "said\n"));
    assert_eq!(run.stdout, b"input [$(id) *][][--][--help][-v]");
}

#[test]
fn a_missing_compiler_is_named() {
    assert!(kernarg(["cc", "no-such-compiler", "-c"], "").error().contains("cannot run no-such-compiler"));
}

#[test]
fn an_obstacle_gives_the_unchanged_build_and_one_warning() {
    let cases = [
        ("18.1.8", "true", "not clang 19 or later"),
        ("22.1.8", "echo noise >&2; echo error: no way >&2; exit 3", "front-end failed: error: no way"),
        ("22.1.8", r#"until [ "$1" = -o ]; do shift; done; printf "BC\300\336" > "$2""#, "for gfx942"),
    ];
    for (version, job, cause) in cases {
        let run = launch(version, job, "echo built");
        let is_warning = run.stderr.starts_with("kernarg: warning: built without preloading: ");
        assert!(is_warning && run.stderr.contains(cause) && run.stderr.lines().count() == 1, "{}", run.stderr);
        assert_eq!(run.text(), "built\n");
    }
}

#[test]
fn a_failure_is_reported_by_the_compiler_alone() {
    let run = launch("22.1.8", "echo error: from the job >&2; exit 1", "echo error: from the driver >&2; exit 7");
    assert_eq!((run.status, &*run.stderr), (Some(7), "error: from the driver\n"));
}

#[test]
fn a_signal_ends_the_build_after_the_temporary_files_are_gone() {
    let run = launch("22.1.8", r#"touch "$TMPDIR/partial"; kill -TERM $PPID; exit 1"#, "echo built");
    assert_eq!((run.status, &*run.stdout), (None, &b""[..]));
}
