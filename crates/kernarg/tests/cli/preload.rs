//! `kernarg preload`, what `explain` says about it, and how `compile` fails without tools.

use std::process::Command;

use crate::support::{Run, kernarg, run};

const STRUCTS: &str = include_str!("../fixtures/structs.ll");
/// Leaves all 14 dwords of gfx942 free.
const WAIVERS: &str = r#""amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr""#;
const HIDDEN: &str = "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()";

fn preload(source: &str, options: &[&str]) -> Run {
    kernarg([&["preload", "-"], options].concat(), source)
}

/// The text of one function.
fn function<'a>(module: &'a str, name: &str) -> &'a str {
    let start = module.match_indices(&format!("void @{name}(")).next().unwrap().0;
    module[start..].split("\n}").next().unwrap()
}

fn module(params: &str, body: &str) -> String {
    format!("define amdgpu_kernel void @k({params}) {WAIVERS} {{\n{body}\nret void\n}}\n")
}

/// Preloads a module for LLVM 22, checks that a second run changes nothing, and returns the kernel `k`.
fn rewritten(source: &str, cpu: &str) -> String {
    let once = preload(source, &["--mcpu", cpu, "--llvm", "22"]).text();
    assert_eq!(preload(&once, &["--mcpu", cpu, "--llvm", "22"]).text(), once);
    function(&once, "k").to_owned()
}

/// What `explain` gives as the causes of the loads that `preload` would leave in the first kernel.
fn causes(source: &str, cpu: &str) -> Vec<String> {
    let report: serde_json::Value =
        serde_json::from_slice(&kernarg(["explain", "-", "--json", "--mcpu", cpu], source).bytes()).unwrap();
    let remaining = report["kernels"][0]["after_preload"]["remaining"].as_array().unwrap();
    remaining.iter().map(|leftover| leftover["cause"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn serves_a_struct_and_a_selected_hidden_argument() {
    let run = preload(STRUCTS, &["--llvm", "22"]);
    assert_eq!(run.stderr, "<stdin>: rewrote 3 of 3 kernels; 2 free of argument loads with LLVM 22\n");
    let text = run.text();
    let scale = function(&text, "scale");
    assert!(scale.starts_with("void @scale([2 x i64] inreg %args, i32 inreg \"amdgpu-hidden-argument\""), "{scale}");
    assert!(scale.contains("select i1 %is.whole, i16 %_hidden_group_size_x, i16 %_hidden_remainder_x"), "{scale}");
    assert!(scale.contains("to ptr addrspace(1)") && !scale.contains("load") && !scale.contains("%offset"), "{scale}");
    assert!(text.contains("define weak_odr protected amdgpu_kernel void @scale") && scale.contains(" comdat {"));
}

#[test]
fn a_variable_index_goes_through_the_segment() {
    let text = preload(STRUCTS, &["--llvm", "22"]).text();
    let lookup = function(&text, "lookup");
    assert!(lookup.contains("@llvm.amdgcn.kernarg.segment.ptr()") && lookup.contains("i64 8\n"), "{lookup}");
    assert_eq!(lookup.matches("= load ").count(), 1);
}

#[test]
fn stops_at_the_last_argument_that_is_used() {
    let text = preload(STRUCTS, &["--llvm", "22"]).text();
    assert!(text.contains("@fill(ptr addrspace(1) inreg %out, i32 inreg %value, i64 %unused)"));
    let idle = "define amdgpu_kernel void @k(i32 %unused) {\n  ret void\n}";
    assert!(preload(idle, &["--mcpu", "gfx942"]).text().contains(idle));
}

#[test]
fn waives_only_inputs_that_the_metadata_does_not_list() {
    let text = preload(STRUCTS, &["--llvm", "22"]).text();
    assert!(text.contains("\"amdgpu-no-dispatch-id\" \"amdgpu-no-dispatch-ptr\""));
    assert!(!text.contains("amdgpu-no-queue-ptr") && !text.contains("amdgpu-no-implicitarg-ptr"));
    let needy =
        "define amdgpu_kernel void @k(i32 %n) {\n call void @unknown(i32 %n)\n ret void\n}\ndeclare void @unknown(i32)";
    assert!(!preload(needy, &["--mcpu", "gfx942"]).text().contains("amdgpu-no-"));
}

#[test]
fn an_old_or_unknown_llvm_gets_only_marks() {
    for options in [&["--llvm", "19"][..], &[]] {
        let run = preload(STRUCTS, options);
        assert!(
            run.stderr.contains("--llvm 21 or later would add structs or hidden arguments in 2 kernels"),
            "{}",
            run.stderr
        );
        assert_eq!(run.stderr.contains("kernarg fix"), !options.is_empty());
        let text = run.text();
        assert_eq!((text.matches("byref").count(), text.matches("inreg").count()), (2, 3));
    }
}

#[test]
fn llvm_20_gets_an_integer_and_no_hidden_parameter() {
    assert!(preload(STRUCTS, &["--llvm", "20"]).text().contains("@scale(i128 inreg %args)"));
}

#[test]
fn the_llvm_is_the_newest_that_the_module_tells_of() {
    let summary = |idents: [&str; 2], param: &str| {
        let [first, second] = idents;
        let source = module(param, "")
            + &format!("!llvm.ident = !{{!0, !1}}\n!0 = !{{!\"{first}\"}}\n!1 = !{{!\"{second}\"}}\n");
        preload(&source, &["--mcpu", "gfx942"]).stderr
    };
    assert!(summary(["clang version 19.1.7", "Debian clang version 22.1.8 (1)"], "").ends_with("LLVM 22\n"));
    assert!(summary(["AMD clang version 20.0.0git", ""], "").ends_with("LLVM 19\n"));
    assert!(summary(["rustc version 1.97.0", ""], "ptr captures(none) %p").ends_with("LLVM 21\n"));
    assert!(summary(["rustc version 1.97.0", ""], "").ends_with("unknown\n"));
}

#[test]
fn keeps_the_dialect_of_llvm_24() {
    let body = "store float f0x3F8CCCCD, ptr addrspace(1) %out";
    let source = format!("target triple = \"amdgpu9.42-amd-amdhsa\"\n{}", module("ptr addrspace(1) %out", body));
    let run = preload(&source, &[]);
    assert!(run.stderr.ends_with("LLVM 23 or later\n"), "{}", run.stderr);
    let text = run.text();
    assert!(text.contains("amdgpu9.42-amd-amdhsa") && text.contains("inreg %out"), "{text}");
}

#[test]
fn options_limit_the_kernels_and_the_dwords() {
    let text = preload(STRUCTS, &["--llvm", "22", "--kernel", "fi*", "--kernel", "scale", "--max-dwords", "2"]).text();
    assert!(text.contains("@fill(ptr addrspace(1) inreg %out, i32 %value"));
    assert_eq!(text.matches("inreg").count(), 1);
    assert!(preload(STRUCTS, &["--kernel", "gemm"]).error().contains("no kernel matches \"gemm\""));
}

#[test]
fn a_copy_becomes_stores_that_keep_pointers_global() {
    let body = "%copy = alloca { i32, ptr }, addrspace(5)
        call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 8 %copy, ptr addrspace(4) %s, i64 16, i1 false)";
    let kernel = rewritten(&module("ptr addrspace(4) byref({ i32, ptr }) %s", body), "gfx942");
    assert!(!kernel.contains("memcpy") && kernel.contains("addrspacecast ptr addrspace(1)"), "{kernel}");
    assert_eq!(kernel.matches("store ").count(), 3);
}

#[test]
fn structs_that_the_metadata_would_show_keep_their_type() {
    for (space, attrs) in
        [(4, "noalias readonly byref(i32)"), (4, "byref(ptr)"), (3, "byref(i32)"), (4, "byref([3 x i32]) align 16")]
    {
        let body = "store i32 %n, ptr addrspace(1) null";
        let source = module(&format!("ptr addrspace({space}) {attrs} %s, i32 %n"), body);
        assert!(!rewritten(&source, "gfx942").contains("inreg"), "{attrs}");
        assert_eq!(causes(&source, "gfx942"), ["unsupported_type"]);
    }
}

#[test]
fn a_wide_load_is_not_split_for_nothing() {
    let loads = "%head = load i64, ptr addrspace(4) %s
        %at = getelementptr i8, ptr addrspace(4) %s, i64 8
        %rest = load [14 x i32], ptr addrspace(4) %at
        store i64 %head, ptr addrspace(1) null
        store [14 x i32] %rest, ptr addrspace(1) null";
    let source = module("ptr addrspace(4) byref([8 x i64]) %s", loads);
    assert!(rewritten(&source, "gfx942").contains("byref"));
    assert_eq!(causes(&source, "gfx942"), ["more_loads", "past_window"]);
}

#[test]
fn marks_that_llvm_would_miscompile_are_dropped() {
    let packed =
        module("i32 inreg %n, <{ i8, i32 }> inreg %s", "store i32 %n, ptr null\nstore <{ i8, i32 }> %s, ptr null");
    assert!(rewritten(&packed, "gfx942").contains("(i32 inreg %n, <{ i8, i32 }> %s)"));
    assert_eq!(causes(&packed, "gfx942"), ["unsupported_type"]);

    let full =
        module("[29 x i32] inreg %a, i32 inreg %last", "store [29 x i32] %a, ptr null\nstore i32 %last, ptr null");
    assert!(rewritten(&full, "gfx1250").contains("inreg %a, i32 %last)"));
    assert_eq!(causes(&full, "gfx1250"), ["llvm_fault"]);

    let pal = format!(
        "target triple = \"amdgcn-amd-amdpal\"\n{}",
        module("i32 inreg %n", "store i32 %n, ptr addrspace(1) null")
    );
    assert!(!rewritten(&pal, "gfx1250").contains("inreg"));
    assert_eq!(causes(&pal, "gfx1250"), ["not_hsa"]);
}

#[test]
fn preloading_stops_before_odd_vectors_and_fat_pointers() {
    for ty in ["<8 x i1>", "ptr addrspace(7)"] {
        let source = module(&format!("ptr %out, {ty} %odd, i32 %n"), "store i32 %n, ptr %out");
        assert_eq!(rewritten(&source, "gfx1250").matches("inreg").count(), 1, "{ty}");
        assert_eq!(causes(&source, "gfx1250"), ["unsupported_type"]);
    }
}

#[test]
fn a_hidden_argument_that_an_alloca_could_displace_is_left_to_llc() {
    let body = format!("{HIDDEN}\n%count = load i32, ptr addrspace(4) %hidden\nstore i32 %count, ptr null");
    let params = "i128 %a, i128 %b, i128 %c";
    assert!(rewritten(&module(params, &body), "gfx942").contains("_hidden_block_count_x"));
    let source = module(params, &format!("%table = alloca [4 x i32], addrspace(5)\n{body}"));
    assert!(rewritten(&source, "gfx942").contains("i128 inreg %c)"));
    assert_eq!(causes(&source, "gfx942"), ["budget_may_shrink"]);
}

#[test]
fn a_kernel_that_is_called_stays_and_one_whose_address_is_taken_does_not() {
    let kernel = module("ptr addrspace(4) byref(i32) %s", "%n = load i32, ptr addrspace(4) %s\nstore i32 %n, ptr null");
    assert!(rewritten(&format!("@table = constant ptr @k\n{kernel}"), "gfx942").contains("[1 x i32] inreg %s"));
    let caller = "define void @caller() {\ncall amdgpu_kernel void @k(ptr addrspace(4) byref(i32) null)\nret void\n}";
    assert!(rewritten(&(kernel + caller), "gfx942").contains("byref"));
}

#[test]
fn explain_names_each_cause() {
    let by_ref = |body: &str| module("ptr addrspace(4) byref([2 x i32]) %s", body);
    assert_eq!(causes(&by_ref("store ptr addrspace(4) %s, ptr null"), "gfx942"), ["address_escapes"]);
    assert_eq!(causes(&by_ref("%n = load volatile i32, ptr addrspace(4) %s"), "gfx942"), ["load_kind"]);
    assert_eq!(causes(&module("i32 %n", "store i32 %n, ptr null"), "gfx1100"), ["no_preloading"]);
    let callee = format!("define void @f() {{\n{HIDDEN}\nstore ptr addrspace(4) %hidden, ptr null\nret void\n}}");
    assert_eq!(causes(&(module("", "call void @f()") + &callee), "gfx942"), ["callee"]);

    let text = kernarg(["explain", "-"], STRUCTS).text();
    assert!(text.contains("`kernarg preload --llvm 22` would preload 9 dwords and leave no loads."), "{text}");
    assert!(text.contains("`table`: the offset is known only at run time"), "{text}");
}

#[test]
fn bad_input_leaves_the_output_alone() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.ll");
    std::fs::write(&output, "before").unwrap();
    let error = preload(&module("", ""), &["-o", output.to_str().unwrap()]).error();
    assert!(error.contains("names no processor; pass one, as in --mcpu gfx942"), "{error}");
    assert!(
        preload("target triple = \"x86_64-pc-linux-gnu\"", &["-o", output.to_str().unwrap()])
            .error()
            .contains("not for an AMD GPU")
    );
    assert_eq!(std::fs::read_to_string(output).unwrap(), "before");
}

#[test]
fn compile_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernarg"));
    command.args(["compile", "-", "-o", "-"]).env("PATH", folder.path()).env_remove("ROCM_PATH");
    let error = run(&mut command, STRUCTS).error();
    assert!(error.contains("cannot find llc in ROCM_PATH or PATH") && error.contains("apt install"), "{error}");
}
