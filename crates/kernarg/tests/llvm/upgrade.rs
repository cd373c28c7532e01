//! Loading a module, against `opt`: what is upgraded, dropped and refused.

use kernarg_ir::intrinsics::Intrinsic;
use kernarg_ir::{Module, Type, text};

use crate::support::{invalid, kernarg};
use crate::tools::{llvm, llvm_version};

const DEBUG_INFO: &str = include_str!("../fixtures/upgrade/debug_info.ll");

/// Returns the output, which must be that of `opt`.
#[track_caller]
fn load_like_opt(module: impl AsRef<[u8]>) -> String {
    let output = kernarg(["opt", "-S"], &module).text();
    assert_eq!(output, llvm("opt", ["-S"], &module).text());
    output
}

#[test]
fn old_forms_are_upgraded() {
    load_like_opt(include_str!("../fixtures/upgrade/amdgcn_intrinsics.ll"));
    load_like_opt(include_str!("../fixtures/upgrade/attributes_and_metadata.ll"));
    load_like_opt(include_str!("../fixtures/upgrade/declarations.ll"));
    load_like_opt(include_str!("../fixtures/upgrade/generic_intrinsics.ll"));
    assert!(load_like_opt(DEBUG_INFO).contains("!DILocation"));
}

#[test]
fn opt_changes_no_declaration_from_the_table() {
    let mut module = Module { id: b"<stdin>".into(), source_filename: b"<stdin>".into(), ..Module::default() };
    let samples = [Type::I16, Type::HALF, module.tables.pointer_type(3), module.tables.vector_type(8, Type::DOUBLE)];
    let mut choices = vec![Vec::new()];
    choices.extend(samples.map(|only| vec![only]));
    choices.extend(samples.iter().flat_map(|&first| samples.map(|second| vec![first, second])));
    let mut declared = 0;
    for intrinsic in Intrinsic::all().filter(|intrinsic| !intrinsic.name().starts_with("llvm.dbg.")) {
        declared += usize::from(choices.iter().any(|overloads| intrinsic.declare(&mut module, overloads).is_some()));
    }
    assert!(declared > 1000, "most intrinsics have at most two overloaded types");
    let mut printed = Vec::new();
    text::print(&module, &mut printed).unwrap();
    assert_eq!(llvm("opt", ["-S"], &printed).text(), String::from_utf8(printed).unwrap());
}

#[test]
fn old_bitcode_is_upgraded() {
    let bitcode = llvm_version(19, "llvm-as", ["-"], include_str!("../fixtures/upgrade/llvm19.ll")).bytes();
    assert!(load_like_opt(bitcode).contains("!amdgpu.no.remote.memory.access"));
}

#[test]
fn outdated_or_broken_debug_info_is_dropped() {
    let faults = [
        ("\"Debug Info Version\", i32 3", "\"Debug Info Version\", i32 2"),
        ("!llvm.module.flags = !{!0}", ""),
        ("ret void, !dbg !13", "ret void, !dbg !12"),
        ("call void @callee(), !dbg !12", "call void @callee()"),
        ("@callee() !dbg !6", "@callee() !dbg !5"),
        ("global i32 0, !dbg !20", "global i32 0, !dbg !19"),
        ("DW_OP_LLVM_fragment, 0, 32", "DW_OP_LLVM_fragment, 48, 32"),
        ("expr: !DIExpression()", "expr: !DIExpression(DW_OP_swap)"),
        ("arg: 2, scope: !5", "arg: 1, scope: !5"),
        ("arg: 2, scope: !5", "arg: 2, scope: !6"),
        ("tag: DW_TAG_union_type", "tag: DW_TAG_pointer_type"),
        ("types: !{null, !3}", "types: !{null, !2}"),
        ("DISPFlagDefinition, unit: !1)", "DISPFlagDefinition)"),
        ("DISPFlagDefinition, unit: !1)", "DISPFlagDefinition, unit: !1, retainedNodes: !{!11})"),
        ("name: \"callee\", file: !2,", "name: \"callee\","),
        ("name: \"callee\",", "name: \"callee\", scope: !8,"),
        ("scope: !1, type: !3)", "scope: !1)"),
        ("!llvm.dbg.cu = !{!1}", "!llvm.dbg.cu = !{!1, !2}"),
        ("filename: \"kernel.hip\"", "filename: \"\""),
        ("directory: \"/src\"", "directory: \"/src\", checksumkind: CSK_MD5, checksum: \"12\""),
    ];
    for (right, wrong) in faults {
        assert!(!load_like_opt(DEBUG_INFO.replace(right, wrong)).contains("!DI"), "{wrong}");
    }
}

#[test]
fn broken_debug_info_that_nothing_reaches_does_no_harm() {
    let module = format!("{DEBUG_INFO}!99 = !DILocation(line: 1, scope: !2)\n");
    assert!(load_like_opt(module).contains("!DILocation"));
}

#[test]
fn opt_refuses_the_invalid_modules_too() {
    for (module, ..) in invalid::modules() {
        assert_ne!(llvm("opt", ["-disable-output"], module).status, Some(0), "{module}");
    }
}
