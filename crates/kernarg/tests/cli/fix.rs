//! `kernarg fix`. Each repaired file must equal the sound one that it was made from.

use std::fs;

use kernarg_abi::Argument;
use kernarg_abi::descriptor::BitField;

use crate::support::binary::*;
use crate::support::{Run, kernarg};

fn fix(file: &[u8]) -> Run {
    kernarg(["fix", "-", "-o", "-"], file)
}

fn sound() -> TestKernel {
    TestKernel::new("k", "gfx942", 5)
}

fn trapping(mut kernel: TestKernel) -> TestKernel {
    kernel.set_prologue(&[TRAP]);
    kernel
}

#[test]
fn placeholders_become_loading_prologues() {
    for (target, words) in [("gfx942", &[TRAP][..]), ("gfx90a", &[TRAP]), ("gfx940", &[])] {
        let sound = TestKernel::new("k", target, 5);
        let mut broken = sound.clone();
        broken.set_prologue(words);
        let run = fix(&broken.object());
        assert!(run.stderr.contains("-: k: replaced the"), "{}", run.stderr);
        assert_eq!(run.bytes(), sound.object());
    }
}

#[test]
fn a_prologue_loads_from_the_preload_offset() {
    let mut kernel = trapping(TestKernel::new("k", "gfx942", 2));
    kernel.set(BitField::PRELOAD_OFFSET, 2);
    let fixed = fix(&kernel.object()).bytes();
    kernel.set_prologue(&[&load(2, 2, 8)[..], &[WAIT, 0xbf82_003c]].concat());
    assert_eq!(fixed, kernel.object());
}

#[test]
fn descriptors_are_mended() {
    let mut kernel = TestKernel::with_arguments("k", "gfx942", 14, vec![Argument::pointer(); 7]);
    kernel.set(BitField::SGPR_BLOCKS, 0);
    let fixed = fix(&kernel.object()).bytes();
    kernel.set(BitField::SGPR_BLOCKS, 2);
    assert_eq!(fixed, kernel.object());

    let full = TestKernel::with_arguments("k", "gfx1250", 30, vec![Argument::pointer(); 15]);
    let mut wrapped = full.clone();
    wrapped.set(BitField::user_sgpr_count(full.target.processor), 0);
    assert_eq!(fix(&wrapped.object()).bytes(), full.object());
}

#[test]
fn repairs_reach_into_uncompressed_containers() {
    let pack = |kernel: TestKernel| {
        let plain = bundle(&[("gfx942", &code_object(&[TestKernel::new("other", "gfx942", 2), kernel]))]);
        archive(&[("a.o", &host_library(&[(".hip_fatbin", &in_a_row(&[plain.clone(), plain]))]))])
    };
    assert_eq!(fix(&pack(trapping(sound()))).bytes(), pack(sound()));
    assert_eq!(fix(&pack(sound())).bytes(), pack(sound()));
}

#[test]
fn the_rest_is_refused_with_a_reason_and_nothing_is_written() {
    let broken = trapping(sound()).object();
    let mut too_few = sound();
    too_few.set(BitField::user_sgpr_count(too_few.target.processor), 0);
    let mut missing = sound();
    missing.code = vec![END];
    for (file, reason) in [
        (compressed(3, Method::Zstd, &bundle(&[("gfx942", &broken)])), "compressed or in a wheel"),
        (wheel(&[("k.co", &broken)]), "compressed or in a wheel"),
        (trapping(TestKernel::new("k", "gfx942", 6)).object(), "another error"),
        (too_few.object(), "relies on the registers"),
        (missing.object(), "would move the code"),
        (broken[..300].to_vec(), "cannot be read"),
        (host_library(&[]), "no AMDGPU code object"),
    ] {
        let run = fix(&file);
        assert!(run.stdout.is_empty());
        let message = run.error();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn one_refusal_does_not_hold_back_other_repairs() {
    let hopeless = TestKernel::new("hopeless", "gfx942", 6);
    let run = fix(&code_object(&[trapping(sound()), hopeless.clone()]));
    assert_eq!(run.stdout, code_object(&[sound(), hopeless]));
    assert!(run.error().contains("1 finding could not be repaired"));
}

#[test]
fn a_prologue_that_two_different_kernels_share_is_left_alone() {
    let mut alias = trapping(TestKernel::new("alias", "gfx942", 2));
    alias.set(BitField::ENTRY_OFFSET, (-512_i64).cast_unsigned());
    assert!(fix(&code_object(&[trapping(sound()), alias])).error().contains("would break something else"));
}

#[test]
#[cfg(unix)]
fn the_input_stays_and_the_copy_has_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    fs::write(&input, trapping(sound()).object()).unwrap();
    fs::set_permissions(&input, fs::Permissions::from_mode(0o750)).unwrap();
    let fix_to =
        |output: &std::path::Path| kernarg(["fix".as_ref(), input.as_path(), "-o".as_ref(), output], "").text();
    assert!(fix_to(&output).contains("with 1 repair"));
    assert_eq!(fs::read(&input).unwrap(), trapping(sound()).object());
    assert_eq!(fs::metadata(&output).unwrap().permissions().mode() & 0o777, 0o750);
    fix_to(&input);
    assert_eq!(fs::read(&input).unwrap(), sound().object());
}
