//! What `kernarg opt` refuses, and what it upgrades.

use crate::support::{invalid, kernarg};

const DEBUG_INFO: &str = include_str!("../fixtures/upgrade/debug_info.ll");

#[test]
fn an_invalid_module_is_refused_at_its_culprit() {
    for (module, line, message) in invalid::modules() {
        let error = kernarg(["opt", "-S"], module).error();
        let headline = error.lines().find(|text| !text.contains("; error:") && text.contains(message));
        assert!(headline.is_some() && error.contains(&format!(":{line}:")), "{module}\n{error}");
    }
}

#[test]
fn nothing_panics_without_the_verifier() {
    let passes = "-passes=amdgpu-attributor,amdgpu-preload-kernel-arguments,function(amdgpu-lower-kernel-arguments)";
    let mut accepted = 0;
    for (module, ..) in invalid::modules() {
        let run =
            kernarg(["opt", "-S", "-disable-verify", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", passes], module);
        assert!(matches!(run.status, Some(0 | 1)), "{module}\n{}", run.stderr);
        accepted += usize::from(run.status == Some(0));
    }
    assert!(accepted > 0, "-disable-verify skips some checks");
}

#[test]
fn unreachable_code_may_use_anything() {
    let module =
        "define void @f() {\n  ret void\ndead:\n  %x = add i32 %x, %y\n  %y = add i32 1, 1\n  br label %dead\n}";
    assert!(kernarg(["opt", "-S"], module).text().contains("%x = add i32 %x, %y"));
}

#[test]
fn a_module_that_is_not_upgraded_gets_only_the_checks_of_every_dialect() {
    let kernel = |body: &str| {
        format!("target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @k() {{\n{body}\n  ret void\n}}")
    };
    let explain = |body| kernarg(["explain", "--mcpu=gfx942", "-"], kernel(body));
    explain("%flat = alloca i32\ncall float @llvm.fabs(float 1.0)\ncall double @llvm.fabs(double 1.0)").text();
    assert!(explain("%x = add i32 %x, 1").error().contains("does not dominate"));
}

#[test]
fn the_first_fault_is_reported_with_any_number_of_threads() {
    let function = |index: usize| {
        let ty = if index >= 2500 { "float" } else { "i32" };
        format!("define void @f{index}({ty} %x) {{\n  %y = add {ty} %x, %x\n  ret void\n}}\n")
    };
    let module: String = (0..5000).map(function).collect();
    for threads in ["1", "4"] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_kernarg"));
        let error = crate::support::run(command.args(["opt", "-S"]).env("RAYON_NUM_THREADS", threads), &module).error();
        assert!(error.contains(":10002:"), "{error}");
    }
}

#[test]
fn old_intrinsics_become_instructions_and_records() {
    let output = kernarg(["opt", "-S"], include_str!("../fixtures/upgrade/amdgcn_intrinsics.ll")).text();
    assert!(
        output.contains("atomicrmw volatile udec_wrap ptr addrspace(3) %lds, i64 1 syncscope(\"agent\") monotonic")
    );
    assert!(!output.contains("@llvm.amdgcn.atomic.dec"));
    let output = kernarg(["opt", "-S"], DEBUG_INFO).text();
    assert!(output.contains("#dbg_value(i32 %x,") && !output.contains("@llvm.dbg."));
}

#[test]
fn broken_debug_info_is_dropped_with_a_warning() {
    let run = kernarg(["opt", "-S"], DEBUG_INFO.replace("ret void, !dbg !13", "ret void, !dbg !12"));
    assert!(
        run.stderr.contains("ignoring invalid debug info: the location lies in another function"),
        "{}",
        run.stderr
    );
    assert!(!run.text().contains("!DI"));
}
