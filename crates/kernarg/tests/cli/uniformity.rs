//! `print<uniformity>` and `explain --why-divergent`.

use std::fmt::Write;

use kernarg::uniformity::is_sgpr_argument;
use kernarg_ir::text::{self, ReadOptions};

use crate::support::kernarg;

const SEARCH: &str = r#"
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @search(i32 %n) !dbg !3 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !6
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %found = icmp eq i32 %i, %lane
  br i1 %found, label %done, label %loop, !dbg !5
done:
  %0 = mul i32 %next, %n
  ret void
}

define void @helper(i32 inreg %s, i32 %"v v") {
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "search.hip", directory: "/src")
!3 = distinct !DISubprogram(name: "search", file: !2, line: 3, spFlags: DISPFlagDefinition, unit: !1)
!4 = distinct !DISubprogram(name: "id", file: !7, line: 1, spFlags: DISPFlagDefinition, unit: !1)
!5 = !DILocation(line: 5, column: 9, scope: !3)
!6 = !DILocation(line: 2, scope: !4, inlinedAt: !8)
!7 = !DIFile(filename: "ids.h", directory: "/src")
!8 = distinct !DILocation(line: 4, column: 14, scope: !3)
"#;

fn report(flags: &[&str], module: &str) -> String {
    let run = kernarg(["opt", "-passes=print<uniformity>", "-disable-output"].iter().chain(flags), module);
    assert_eq!((run.status, &*run.stdout), (Some(0), &[][..]), "{}", run.stderr);
    run.stderr
}

/// Checks that, of the named values, exactly those whose names start with `d` are divergent.
#[track_caller]
fn assert_named_right(cpu: &str, module: &str) {
    let report = report(&["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={cpu}")], module);
    assert!(report.contains("DIVERGENT"), "{report}");
    for line in report.lines() {
        assert!(!line.starts_with("               %d") && !line.starts_with("  DIVERGENT:   %u"), "{line}\n{report}");
    }
}

#[test]
fn the_report_has_llvms_layout() {
    let expected = r#"UniformityInfo for function 'search':
CYCLES WITH DIVERGENT EXIT:
  depth=1: entries(loop)

TEMPORAL DIVERGENCE LIST:
Value         :  %next = add i32 %i, 1
Used by       :  %0 = mul i32 %next, %n
Outside cycle :depth=1: entries(loop)


BLOCK entry
DEFINITIONS
  DIVERGENT:   %lane = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !4
TERMINATORS
               br label %loop
END BLOCK

BLOCK loop
DEFINITIONS
               %i = phi i32 [ 0, %entry ], [ %next, %loop ]
               %next = add i32 %i, 1
  DIVERGENT:   %found = icmp eq i32 %i, %lane
TERMINATORS
  DIVERGENT:   br i1 %found, label %done, label %loop, !dbg !8
END BLOCK

BLOCK done
DEFINITIONS
  DIVERGENT:   %0 = mul i32 %next, %n
TERMINATORS
               ret void
END BLOCK
UniformityInfo for function 'helper':
DIVERGENT ARGUMENTS:
  DIVERGENT: i32 %"v v"

BLOCK 0
DEFINITIONS
TERMINATORS
               ret void
END BLOCK
"#;
    assert_eq!(report(&[], SEARCH), expected);
}

#[test]
fn a_cpu_has_no_lanes_and_another_gpu_is_refused() {
    let module = "define void @f(i32 %a) { ret void }";
    for flags in [&[][..], &["-mtriple=x86_64-pc-linux-gnu"]] {
        assert_eq!(report(flags, module), "UniformityInfo for function 'f':\nALL VALUES UNIFORM\n");
    }
    let error = kernarg(["opt", "-passes=print<uniformity>", "-disable-output", "-mtriple=nvptx64"], module).error();
    assert!(error.contains("not for an AMD GPU"), "{error}");
}

#[test]
fn loads_of_a_lanes_own_memory_are_divergent_in_every_form() {
    let module = "define amdgpu_kernel void @k(ptr %flat, ptr addrspace(5) %own, ptr addrspace(1) %all, <2 x i1> %m,
    <2 x ptr addrspace(5)> %owns, <2 x ptr addrspace(1)> %alls) {
  %d.masked = call <2 x i32> @llvm.masked.load(ptr addrspace(5) %own, <2 x i1> %m, <2 x i32> poison)
  %d.flat = call <2 x i32> @llvm.masked.load(ptr %flat, <2 x i1> %m, <2 x i32> poison)
  %u.masked = call <2 x i32> @llvm.masked.load(ptr addrspace(1) %all, <2 x i1> %m, <2 x i32> poison)
  %d.gather = call <2 x i32> @llvm.masked.gather(<2 x ptr addrspace(5)> %owns, <2 x i1> %m, <2 x i32> poison)
  %u.gather = call <2 x i32> @llvm.masked.gather(<2 x ptr addrspace(1)> %alls, <2 x i1> %m, <2 x i32> poison)
  %d.expand = call <2 x i32> @llvm.masked.expandload(ptr %flat, <2 x i1> %m, <2 x i32> poison)
  %d.vp = call <2 x i32> @llvm.vp.load(ptr addrspace(5) %own, <2 x i1> %m, i32 2)
  %d.strided = call <2 x i32> @llvm.experimental.vp.strided.load(ptr %flat, i32 8, <2 x i1> %m, i32 2)
  %d.variadic = va_arg ptr addrspace(5) %own, i32
  ret void
}";
    assert_named_right("gfx942", module);
}

#[test]
fn intrinsics_that_llvm_calls_uniform_wrongly() {
    let module = |halves: char, backwards: char| {
        format!(
            "define amdgpu_kernel void @k(i32 %n, ptr addrspace(8) %buffer) {{
  %d.inactive = call i32 @llvm.amdgcn.set.inactive(i32 %n, i32 0)
  %d.pushed = call i32 @llvm.amdgcn.ds.permute(i32 4, i32 %n)
  %{halves}.swapped = call i32 @llvm.amdgcn.permlane64(i32 %n)
  %{backwards}.pulled = call i32 @llvm.amdgcn.ds.bpermute(i32 4, i32 %n)
  %d.old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.sub.clamp.u32(i32 1, ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  %d.vgpr = call i32 @llvm.read_volatile_register(metadata !{{!\"v0\"}})
  ret void
}}"
        )
    };
    assert_named_right("gfx942", &module('d', 'u'));
    assert_named_right("gfx1100", &module('u', 'u'));
    assert_named_right("gfx1100", &module('d', 'd').replacen(") {", ") \"target-features\"=\"+wavefrontsize64\" {", 1));
}

#[test]
fn operands_that_llvm_ignores_wrongly() {
    let module = "declare i32 @pure(i32) nodivergencesource
declare i32 @any()
define void @f(i32 %lanes, i32 inreg %wave, ptr addrspace(1) inreg %p) personality ptr null
    !reqd_work_group_size !{i32 256, i32 1, i32 1} {
  %u.call = call i32 @pure(i32 %wave)
  %d.call = call i32 @pure(i32 %lanes)
  %d.id = call i32 @llvm.amdgcn.workitem.id.x()
  %u.mask = shl i32 %wave, 6
  %d.mask = shl i32 %lanes, 6
  %u.and = and i32 %d.id, %u.mask
  %d.and = and i32 %d.id, %d.mask
  %d.pair = call { i32, i32 } asm \"\", \"=*m,=s,=v\"(ptr addrspace(1) elementtype(i32) %p)
  %u.member = extractvalue { i32, i32 } %d.pair, 0
  %d.member = extractvalue { i32, i32 } %d.pair, 1
  %d.result = invoke i32 @any() to label %next unwind label %pad
next:
  %d.user = add i32 %d.result, 1
  ret void
pad:
  landingpad i32 cleanup
  ret void
}";
    assert_named_right("gfx942", module);
}

#[test]
fn ways_out_of_a_loop_that_llvm_misses() {
    let module = "define void @two_edges(i32 %lane) {
entry:
  br label %header
header:
  %u.i = phi i32 [ 0, %entry ], [ %u.next, %body ]
  %u.next = add i32 %u.i, 1
  %u.end = icmp eq i32 %u.i, 4
  br i1 %u.end, label %exit, label %body
body:
  %d.hit = icmp eq i32 %u.i, %lane
  br i1 %d.hit, label %exit, label %header
exit:
  %d.found = phi i1 [ false, %header ], [ true, %body ]
  %u.same = phi i1 [ true, %header ], [ true, %body ]
  ret void
}
define void @branch_in_header(i32 %lane, i1 inreg %stop) {
entry:
  br label %header
header:
  %u.i = phi i32 [ 0, %entry ], [ %u.next, %latch ]
  %u.next = add i32 %u.i, 1
  %d.hit = icmp eq i32 %u.i, %lane
  br i1 %d.hit, label %check, label %latch
check:
  br i1 %stop, label %exit, label %latch
latch:
  br label %header
exit:
  %d.count = add i32 %u.i, 0
  ret void
}
define void @into_a_neighbour(i32 %lane, i1 inreg %again) {
entry:
  br label %outer
outer:
  %u.round = phi i32 [ 0, %entry ], [ %u.next, %latch ]
  %u.next = add i32 %u.round, 1
  br label %inner
inner:
  %d.hit = icmp eq i32 %u.round, %lane
  br i1 %d.hit, label %neighbour, label %latch
latch:
  br i1 %again, label %inner, label %outer
neighbour:
  %d.round = add i32 %u.round, 0
  br label %neighbour
}
define void @entered_apart(i1 %lane, i1 inreg %again) {
entry:
  br i1 %lane, label %left, label %right
left:
  %u.time = call i64 @llvm.amdgcn.s.memtime()
  %u.end = call i1 @llvm.amdgcn.readfirstlane(i1 %again)
  br i1 %u.end, label %exit, label %right
right:
  br label %left
exit:
  %d.time = add i64 %u.time, 0
  ret void
}";
    assert_named_right("gfx942", module);
}

/// A quadratic analysis would take many minutes over these.
#[test]
fn long_runs_of_branches() {
    const RUNGS: usize = 10_000;
    let rungs = |way_out: &dyn Fn(usize) -> String, end: &str| {
        let mut text = String::from("define void @f(i1 %lane, i1 inreg %wave) {\n  br label %b0\n");
        for rung in 0..RUNGS {
            let (next, way_out) = (rung + 1, way_out(rung));
            writeln!(text, "b{rung}: br i1 %lane, label %x{rung}, label %b{next}\nx{rung}: br label %{way_out}")
                .unwrap();
        }
        let after =
            "br i1 %wave, label %then, label %last\nthen: br label %last\nlast: phi i1 [ 0, %done ], [ 1, %then ]";
        format!("{text}b{RUNGS}: {end}\nx{RUNGS}: br label %done\ndone: {after}\n  ret void\n}}")
    };
    let ladder = rungs(&|_| "done".into(), "br label %done");
    let in_a_loop = rungs(&|_| "done".into(), "br label %b0");
    let falling_through = rungs(&|rung| format!("x{}", rung + 1), "br label %done");
    for module in [ladder, in_a_loop, falling_through] {
        let report = report(&["-mtriple=amdgcn-amd-amdhsa"], &module);
        assert_eq!(report.matches("DIVERGENT:   ").count(), RUNGS);
    }
}

#[test]
fn a_call_passes_in_sgprs_what_it_or_its_callee_marks() {
    let source = b"declare amdgpu_gfx void @g(i32 inreg, i32, i32)
define void @f(ptr %unknown) {
  call amdgpu_gfx void @g(i32 0, i32 inreg 0, i32 0)
  call amdgpu_gfx void %unknown(i32 0, i32 inreg 0, ptr byval(i32) null)
  call void %unknown(i32 0, i32 inreg 0, ptr byval(i32) null)
  ret void
}";
    let module = text::parse(source, &ReadOptions::default()).unwrap();
    let (_, body) = module.bodies.iter(&module.globals).next().unwrap();
    let calls = body.insts().filter_map(|inst| body.call(inst));
    let answers: Vec<_> = calls.map(|call| [0, 1, 2].map(|index| is_sgpr_argument(&module, &call, index))).collect();
    assert_eq!(answers, [[true, true, false], [false, true, true], [false, true, false]]);
}

fn why(flags: &[&str], module: &str) -> crate::support::Run {
    kernarg(["explain", "-", "--why-divergent"].iter().chain(flags), module)
}

#[test]
fn the_chain_leads_through_the_branch_to_the_source() {
    let expected = "%0 is divergent in search

  %0 = mul i32 %next, %n
      uses %next from the loop at %loop, which lanes leave in different iterations after the branch at the end of %loop

  br i1 %found, label %done, label %loop
      at search.hip:5:9
      depends on %found, so lanes go different ways

  %found = icmp eq i32 %i, %lane
      uses %lane

  %lane = call i32 @llvm.amdgcn.workitem.id.x()
      at ids.h:2, inlined at search.hip:4:14
      source: each lane has its own workitem id
";
    assert_eq!(why(&["%0", "--kernel", "search"], SEARCH).text(), expected);
    assert_eq!(why(&["0"], SEARCH).text(), expected);
    let json: serde_json::Value = serde_json::from_slice(&why(&["%loop", "--json"], SEARCH).bytes()).unwrap();
    assert_eq!(json["steps"][0]["locations"][0], "search.hip:5:9");
}

#[test]
fn parameters_uniform_values_and_unknown_intrinsics_are_explained() {
    assert_eq!(why(&["%next"], SEARCH).text(), "%next is uniform in search\n");
    assert!(why(&["%v v", "--kernel", "help"], SEARCH).text().contains("passed in VGPRs"));
    let newer = "declare i32 @llvm.amdgcn.newer()\ndefine void @f() { %x = call i32 @llvm.amdgcn.newer()\nret void }";
    assert!(why(&["%x"], newer).text().contains("no such intrinsic"));
}

#[test]
fn a_question_must_name_one_value() {
    assert!(why(&["%nope"], SEARCH).error().contains("search has no value or block %nope"));
    assert!(why(&["%i", "--kernel", "zz"], SEARCH).error().contains("the module defines search, helper"));
    assert!(
        why(&["%i", "--kernel", "e"], SEARCH).error().contains("choose one function with --kernel: search, helper")
    );
    assert!(why(&["%i"], "\x7fELF").error().contains("needs LLVM IR"));
    assert!(why(&["%i"], "declare void @f()").error().contains("defines no function"));
}

#[test]
fn a_report_of_cubic_length_is_refused() {
    const DEPTH: usize = 5000;
    let mut module = String::from("define void @nest(i32 %lane) {\n  br label %b0\n");
    (0..DEPTH).for_each(|n| writeln!(module, "b{n}:\n  br label %b{}", n + 1).unwrap());
    writeln!(module, "b{DEPTH}:\n  %again = icmp eq i32 %lane, 0\n  br label %e{DEPTH}").unwrap();
    (0..DEPTH).rev().for_each(|n| writeln!(module, "e{}:\n  br i1 %again, label %b{n}, label %e{n}", n + 1).unwrap());
    module += "e0:\n  ret void\n}";
    let error = kernarg(["opt", "-mtriple=amdgcn--", "-passes=print<uniformity>", "-disable-output"], module).error();
    assert!(error.starts_with("UniformityInfo for function 'nest':\nTOO LONG TO REPORT\nerror: "), "{error}");
}
