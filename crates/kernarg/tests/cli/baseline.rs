//! `kernarg check --save-baseline` and `--baseline`.

use std::fs;

use crate::support::binary::*;
use crate::support::{Run, kernarg};

fn library(preloads: &[(&str, u32)]) -> Vec<u8> {
    code_object(&preloads.iter().map(|&(name, dwords)| TestKernel::new(name, "gfx942", dwords)).collect::<Vec<_>>())
}

fn save(file: &[u8]) -> String {
    kernarg(["check", "-", "--save-baseline", "-"], file).text()
}

fn compare(baseline: &str, file: &[u8]) -> Run {
    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(&saved, baseline).unwrap();
    kernarg(["check", "-", "--baseline", saved.path().to_str().unwrap()], file)
}

#[track_caller]
fn failure(run: Run) -> String {
    assert_eq!(run.status, Some(1));
    String::from_utf8(run.stdout).unwrap()
}

#[test]
fn the_file_is_sorted_and_versioned() {
    let other = TestKernel::new("b", "gfx1100", 0).object();
    let file = wheel(&[("ops/z.co", &library(&[("b", 5), ("a b\n", 2)])), ("ops/y.co", &other)]);
    let expected = "kernarg-baseline 1\n\
        gfx1100 b ops/y.co preload=0 loads=unknown\n\
        gfx942 a\\u{20}b\\n ops/z.co preload=2 loads=3\n\
        gfx942 b ops/z.co preload=5 loads=0\n";
    assert_eq!(save(&file), expected);
    assert!(compare(expected, &file).text().contains("Compared 3 kernels"));
}

#[test]
fn only_getting_worse_fails() {
    let baseline = save(&library(&[("a", 4), ("gone", 5)]));
    assert!(compare(&baseline, &library(&[("a", 5), ("new", 0)])).text().contains("1 not in it"));
    let text = failure(compare(&baseline, &library(&[("a", 2)])));
    assert!(text.contains("[preload-lost]: the preload length is 2, and was 4"), "{text}");

    let mut with_a_load = TestKernel::new("a", "gfx942", 4);
    with_a_load.code.splice(64..64, load(30, 1, 0));
    let text = failure(compare(&baseline, &with_a_load.object()));
    assert!(text.contains("[loads-gained]") && !text.contains("preload-lost"), "{text}");
}

#[test]
fn kernels_of_one_name_are_told_apart_by_file_and_survive_a_renaming() {
    let (good, poor) = (library(&[("k", 5)]), library(&[("k", 0)]));
    let baseline = save(&wheel(&[("a.co", &good), ("b.co", &poor)]));
    assert!(failure(compare(&baseline, &wheel(&[("a.co", &poor), ("b.co", &poor)]))).contains("> a.co"));
    failure(compare(&save(&wheel(&[("v1.co", &good)])), &wheel(&[("v2.co", &poor)])));
}

#[test]
fn it_is_read_as_editors_and_git_save_it() {
    let clean = save(&library(&[("k", 5)]));
    for baseline in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.trim_end().replace(' ', "\t"),
        clean + "\n",
    ] {
        assert!(failure(compare(&baseline, &library(&[("k", 2)]))).contains("preload-lost"));
    }
}

#[test]
fn a_baseline_that_cannot_gate_is_an_error() {
    let file = library(&[("k", 5)]);
    for (baseline, cause) in [
        ("", "does not start with"),
        ("kernarg-baseline 2\n", "format version \"2\""),
        ("kernarg-baseline 1\n\n<<<<<<< HEAD\n", "line 3"),
        ("kernarg-baseline 1\ngfx950 k - preload=1 loads=0\n", "none of these kernels"),
    ] {
        assert!(compare(baseline, &file).error().contains(cause), "{baseline}");
    }
}

#[test]
fn saving_loses_neither_a_binary_nor_a_better_baseline() {
    let saved = tempfile::NamedTempFile::new().unwrap();
    let (path, good) = (saved.path().to_str().unwrap(), library(&[("k", 5)]));
    fs::write(path, &good).unwrap();
    assert!(kernarg(["check", "--save-baseline", path, "-"], &good).error().contains("is a binary"));
    assert_eq!(fs::read(path).unwrap(), good);

    fs::write(path, save(&good)).unwrap();
    for file in [library(&[("k", 2)]), good[..500].to_vec()] {
        assert!(
            kernarg(["check", "-", "--baseline", path, "--save-baseline", path], file).error().contains("not saved")
        );
        assert_eq!(fs::read_to_string(path).unwrap(), save(&good));
    }
}
