//! The command line of `kernarg opt`.

use std::fs;

use crate::support::kernarg;

const KERNEL: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}
";
const PRELOAD: &str = "amdgpu-preload-kernel-arguments";

fn opt(arguments: &str) -> crate::support::Run {
    kernarg(["opt"].into_iter().chain(arguments.split(' ')), KERNEL)
}

#[test]
fn flags_are_spelled_as_opt_allows() {
    let expected =
        opt(&format!("-S -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -amdgpu-kernarg-preload-count=1 -passes={PRELOAD}"))
            .text();
    assert!(expected.contains("ptr addrspace(1) inreg %out"), "{expected}");
    for spelling in [
        format!("--S --mtriple amdgcn-amd-amdhsa --mcpu gfx942 --amdgpu-kernarg-preload-count 1 --passes {PRELOAD} -"),
        format!(
            "-mtriple amdgcn-amd-amdhsa -mcpu GFX942 -amdgpu-kernarg-preload-count 1 -p module({PRELOAD},verify) -S -o -"
        ),
        format!(
            "-S -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -amdgpu-kernarg-preload -amdgpu-kernarg-preload-count=1 -p={PRELOAD}"
        ),
    ] {
        assert_eq!(opt(&spelling).text(), expected, "{spelling}");
    }
}

#[test]
fn features_and_target_ids_reach_the_attributes() {
    let printed = opt("-S -mtriple=amdgcn-- -mcpu=gfx942:xnack- -mattr -dpp,wavefrontsize64 -mattr=+cumode").text();
    assert!(printed.contains(r#"target triple = "amdgcn-unknown-unknown""#), "{printed}");
    assert!(
        printed
            .ends_with("{ \"target-cpu\"=\"gfx942\" \"target-features\"=\"-xnack,-dpp,+wavefrontsize64,+cumode\" }\n"),
        "{printed}"
    );
}

#[test]
fn what_is_unknown_lists_what_is_supported() {
    let flag = opt("-S -O3");
    assert_eq!(flag.status, Some(2));
    assert!(flag.stderr.contains("-mcpu, -mattr, -amdgpu-kernarg-preload-count"), "{}", flag.stderr);
    let pass = opt("-S -passes=instcombine");
    assert_eq!(pass.status, Some(2));
    assert!(pass.stderr.contains("unknown pass \"instcombine\"; the passes are amdgpu-attributor"), "{}", pass.stderr);
    assert!(opt("-S -mtriple=amdgcn-amd-amdhsa -mcpu=gfx940").error().contains("use gfx942"));
    assert!(opt(&format!("-S -passes={PRELOAD}")).error().contains("pass -mtriple="));
}

#[test]
fn an_output_is_replaced_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my kernels.ll");
    let name = path.to_str().unwrap();
    fs::write(&path, KERNEL).unwrap();

    kernarg(["opt", "-S", "-o", name], "not IR").error();
    assert_eq!(fs::read_to_string(&path).unwrap(), KERNEL);
    assert_eq!(kernarg(["opt", "-disable-output", name, "-o", name], "").text(), "");
    assert_eq!(fs::read_to_string(&path).unwrap(), KERNEL);

    kernarg(["opt", "-S", name, "-o", name], "").text();
    assert!(fs::read_to_string(&path).unwrap().contains("store i32 1, ptr addrspace(1) %out, align 4"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert!(kernarg(["opt", "-S", "missing.ll"], "").error().contains("cannot read missing.ll"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    assert!(opt("-S -o /dev/full").error().contains("cannot write /dev/full: No space left"));
}

#[test]
fn a_read_only_output_is_respected() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut permissions = file.as_file().metadata().unwrap().permissions();
    permissions.set_readonly(true);
    file.as_file().set_permissions(permissions).unwrap();
    // The superuser may write to it all the same.
    let is_writable = fs::File::options().write(true).open(&file).is_ok();
    let run = kernarg(["opt", "-S", "-o", file.path().to_str().unwrap()], KERNEL);
    assert_eq!(run.status, Some(if is_writable { 0 } else { 1 }), "{}", run.stderr);
    assert_eq!(fs::read(&file).unwrap().is_empty(), !is_writable);
}
