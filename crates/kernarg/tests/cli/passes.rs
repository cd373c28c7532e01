//! The three passes of `kernarg opt`, and the places where they differ from LLVM's on purpose.

use std::fmt::Write;

use crate::support::attributes::{check_fixtures, describe};
use crate::support::kernarg;

const ATTRIBUTOR: &str = "amdgpu-attributor";
const PRELOAD: &str = "amdgpu-preload-kernel-arguments";
const LOWER: &str = "function(amdgpu-lower-kernel-arguments)";
const BLOCK: &str = "%block = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()";

fn opt_with(cpu: &str, passes: &str, flags: &[&str], module: &str) -> String {
    let (cpu, passes) = (format!("-mcpu={cpu}"), format!("-passes={passes}"));
    kernarg([&["opt", "-S", "-mtriple=amdgcn-amd-amdhsa", &cpu, &passes], flags].concat(), module).text()
}

fn opt(passes: &str, module: &str) -> String {
    opt_with("gfx942", passes, &[], module)
}

fn kernel(params: &str, body: &[&str]) -> String {
    format!("define amdgpu_kernel void @k({params}) {{\n{}\nret void\n}}\n", body.join("\n"))
}

/// A kernel that stores what it loads as `ty` from `offset` of the hidden block.
fn hidden_load(ty: &str, offset: i64) -> String {
    let at = format!("%at = getelementptr i8, ptr addrspace(4) %block, i64 {offset}");
    let (load, store) = (format!("%v = load {ty}, ptr addrspace(4) %at"), format!("store {ty} %v, ptr %out"));
    kernel("ptr inreg %out", &[BLOCK, &at, &load, &store])
}

#[track_caller]
fn assert_has(output: &str, text: &str) {
    assert!(output.contains(text), "no {text:?} in:\n{output}");
}

#[test]
fn the_attributor_infers_what_the_fixtures_state() {
    check_fixtures(|cpu, module| opt_with(cpu, ATTRIBUTOR, &[], module));
}

#[test]
fn version_4_has_its_own_hidden_block() {
    let module =
        hidden_load("i64", 24) + "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 400}";
    assert_eq!(describe(&opt_with("gfx900", ATTRIBUTOR, &[], &module))["k"], "hostcall-ptr implicitarg-ptr");
}

#[test]
fn needs_cross_a_long_ring_of_calls() {
    const LENGTH: usize = 3000;
    let mut module = kernel("", &["call void @f0()"]);
    for index in 0..LENGTH {
        let need = if index == LENGTH - 1 { "call i32 @llvm.amdgcn.workitem.id.z()" } else { "" };
        let next = (index + 1) % LENGTH;
        writeln!(module, "define internal void @f{index}() {{\n{need}\ncall void @f{next}()\nret void\n}}").unwrap();
    }
    let described = describe(&opt(ATTRIBUTOR, &module));
    assert_eq!(described.len(), LENGTH + 1);
    assert!(described.values().all(|needs| needs == "workitem-id-z agpr-alloc=0"));
}

#[test]
fn sanitized_functions_and_their_callers_may_need_agprs() {
    let module = kernel("", &["call void @checked()"]) + "define void @checked() sanitize_address { ret void }";
    assert!(!opt(ATTRIBUTOR, &module).contains("amdgpu-agpr-alloc"));
}

#[test]
fn a_hidden_parameter_keeps_the_hidden_block() {
    let module = kernel(r#"i32 inreg "amdgpu-hidden-argument" %count"#, &[]);
    assert_eq!(describe(&opt(ATTRIBUTOR, &module))["k"], "implicitarg-ptr agpr-alloc=0");
}

#[test]
fn a_non_null_cast_needs_the_aperture_before_gfx9() {
    let module =
        kernel("ptr addrspace(3) %p", &["call ptr @llvm.amdgcn.addrspacecast.nonnull.p0.p3(ptr addrspace(3) %p)"]);
    assert_eq!(describe(&opt_with("gfx803", ATTRIBUTOR, &[], &module))["k"], "flat-scratch-init implicitarg-ptr");
}

#[test]
fn a_dead_function_leaves_a_live_comdat() {
    let module =
        "$c = comdat any\ndefine internal void @dead() comdat($c) { ret void }\ndefine void @c() comdat { ret void }";
    assert!(describe(&opt(ATTRIBUTOR, module)).keys().eq(["c"]));
}

#[test]
fn metadata_that_names_a_deleted_function_holds_poison() {
    let module = "define internal void @dead() { br label %next\nnext: ret void }\n\
                  !names = !{!0}\n!0 = !{ptr @dead, ptr blockaddress(@dead, %next)}";
    assert_has(&opt(ATTRIBUTOR, module), "!0 = !{ptr poison, ptr poison}");
}

#[test]
fn preloading_follows_the_count_the_budget_and_the_switch() {
    let module = kernel(&["ptr"; 9].join(", "), &[]);
    let marked = |cpu, passes, flags: &[&str]| opt_with(cpu, passes, flags, &module).matches(" inreg").count();
    let (both, all) = (format!("{ATTRIBUTOR},{PRELOAD}"), "-amdgpu-kernarg-preload-count=16");
    assert_eq!(marked("gfx942", PRELOAD, &[]), 0);
    assert_eq!(marked("gfx942", PRELOAD, &["-amdgpu-kernarg-preload-count=2"]), 2);
    assert_eq!(marked("gfx942", PRELOAD, &[all]), 4);
    assert_eq!(marked("gfx942", &both, &[all]), 7);
    assert_eq!(marked("gfx90a", &both, &[all]), 5);
    assert_eq!(marked("gfx1100", &both, &[all]), 0);
    assert_eq!(marked("gfx942", &both, &[all, "-amdgpu-kernarg-preload=0"]), 0);
}

#[test]
fn a_hidden_load_becomes_a_parameter_and_the_comdat_stays() {
    let output = opt(PRELOAD, &("$k = comdat any\n".to_owned() + &hidden_load("i32", 4).replace(") {", ") comdat {")));
    let hidden = r#"i32 inreg "amdgpu-hidden-argument" %_hidden_block_count"#;
    assert_has(&output, &format!("@k(ptr inreg %out, {hidden}_x, {hidden}_y) #0 comdat {{"));
    assert_has(&output, "store i32 %_hidden_block_count_y, ptr %out");
    assert_eq!(opt(PRELOAD, &output).matches("amdgpu-hidden-argument").count(), 2);
}

#[test]
fn other_reads_of_the_block_name_no_hidden_argument() {
    let unused = kernel("", &[BLOCK, "%at = getelementptr i8, ptr addrspace(4) %block, i64 4"]);
    let loads = [("i32", (1 << 32) + 4), ("i32", 4 - (1 << 32)), ("i32", 2), ("i16", 4), ("float", 4), ("i15", 12)];
    for module in loads.map(|(ty, offset)| hidden_load(ty, offset)).iter().chain([&unused]) {
        assert!(!opt(PRELOAD, module).contains("amdgpu-hidden-argument"), "{module}");
    }
}

#[test]
fn lowering_loads_what_is_used_and_not_preloaded() {
    let stores = ["store i8 %byte, ptr %out", "store half %h, ptr %out", "store i32 %n, ptr %out"];
    let output = opt(LOWER, &kernel("ptr inreg %out, i8 %unused, i8 %byte, half %h, i32 noundef %n", &stores));
    let expected = "\
  %k.kernarg.segment = call nonnull align 16 dereferenceable(272) ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
  %byte.kernarg.offset.align.down = getelementptr inbounds i8, ptr addrspace(4) %k.kernarg.segment, i64 8
  %1 = load i32, ptr addrspace(4) %byte.kernarg.offset.align.down, align 8, !invariant.load !0
  %2 = lshr i32 %1, 8
  %3 = trunc i32 %2 to i8
  %h.kernarg.offset.align.down = getelementptr inbounds i8, ptr addrspace(4) %k.kernarg.segment, i64 8
  %4 = load i32, ptr addrspace(4) %h.kernarg.offset.align.down, align 8, !invariant.load !0
  %5 = lshr i32 %4, 16
  %6 = trunc i32 %5 to i16
  %h.load = bitcast i16 %6 to half
  %n.kernarg.offset = getelementptr inbounds i8, ptr addrspace(4) %k.kernarg.segment, i64 12
  %n.load = load i32, ptr addrspace(4) %n.kernarg.offset, align 4, !invariant.load !0, !noundef !0
  store i8 %3, ptr %out, align 1
  store half %h.load, ptr %out, align 2
  store i32 %n.load, ptr %out, align 4
";
    assert_has(&output, expected);
}

#[test]
fn a_widened_load_claims_nothing_about_padding() {
    let params = "ptr %out, i8 noundef range(i8 0, 4) %byte, <3 x i32> noundef range(i32 0, 8) %triple";
    let output = opt(LOWER, &kernel(params, &["store i8 %byte, ptr %out", "store <3 x i32> %triple, ptr %out"]));
    assert_has(&output, "load <4 x i32>");
    assert!(!output.contains("!noundef") && !output.contains("!range"), "{output}");
}
