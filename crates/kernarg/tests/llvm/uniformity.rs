//! `print<uniformity>` against `opt`.

use std::fmt::Write;

use crate::support::programs::{PRELUDE, Program};
use crate::support::{cases, kernarg};
use crate::tools::llvm;

const FLAGS: [&str; 3] = ["-mtriple=amdgcn-amd-amdhsa", "-passes=print<uniformity>", "-disable-output"];

/// The section on each function, by LLVM and by kernarg.
fn reports(cpu: &str, module: &str) -> Vec<(String, String)> {
    let cpu = format!("-mcpu={cpu}");
    let flags = FLAGS.into_iter().chain([&*cpu]);
    let runs = [llvm("opt", flags.clone(), module), kernarg(["opt"].into_iter().chain(flags), module)];
    let [theirs, ours] = runs.map(|run| {
        assert_eq!(run.status, Some(0), "{}", run.stderr);
        run.stderr.split("UniformityInfo for function ").skip(1).map(str::to_owned).collect::<Vec<_>>()
    });
    assert!(theirs.len() == ours.len() && !ours.is_empty());
    theirs.into_iter().zip(ours).collect()
}

/// The lines of a section, with the lists sorted: their order in LLVM can depend on addresses.
fn lines(section: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = section.lines().collect();
    let lists = lines.iter().position(|line| line.starts_with("BLOCK ")).unwrap_or(0);
    lines[..lists].sort_unstable();
    lines
}

#[track_caller]
fn assert_same(cpu: &str, module: &str) {
    for (theirs, ours) in reports(cpu, module) {
        let (theirs, ours) = (lines(&theirs), lines(&ours));
        let difference = theirs.iter().zip(&ours).find(|(theirs, ours)| theirs != ours);
        assert!(theirs == ours, "on {cpu}: {difference:#?}");
    }
}

#[test]
fn random_control_flow_gives_llvms_report_or_more_divergence() {
    // LLVM's time grows with the square of a module's size.
    const PER_MODULE: u64 = 50;
    let function = |seed| {
        Program::random(&mut fastrand::Rng::with_seed(seed), 3 + seed as usize % 12).to_ir(&format!("seed{seed}"))
    };
    let (count, mut corrected, mut reordered) = (cases(800), 0, 0);
    for first in (0..count).step_by(PER_MODULE as usize) {
        let module: String = (first..first + PER_MODULE).map(function).collect();
        for (theirs, ours) in reports("gfx942", &format!("{PRELUDE}{module}")) {
            let divergent = |section| lines(section).into_iter().filter(|line| line.starts_with("  DIVERGENT"));
            if divergent(&ours).count() > divergent(&theirs).count() {
                assert!(divergent(&theirs).all(|line| ours.contains(line)), "{theirs}\n{ours}");
                corrected += 1;
            } else {
                assert!(lines(&theirs) == lines(&ours), "{theirs}\n{ours}");
                reordered += u64::from(theirs != ours);
            }
        }
    }
    assert!(corrected <= count / 25 && reordered <= count / 100, "{corrected} corrected, {reordered} reordered");
}

#[test]
fn generated_kernels() {
    assert_same("gfx942", &xtask::generate::module(&xtask::generate::Options::new(6, 30, 40)));
}

#[test]
fn parameters_of_every_calling_convention() {
    let stages = ["vs", "ls", "hs", "es", "gs", "ps", "cs", "gfx", "cs_chain", "cs_chain_preserve", "kernel"];
    let amdgpu = stages.map(|stage| format!("amdgpu_{stage}"));
    let mut module = String::new();
    for conv in amdgpu.iter().map(String::as_str).chain(["ccc", "fastcc", "coldcc", "spir_kernel", "spir_func"]) {
        let byval = ["amdgpu_gfx", "ccc", "fastcc"].contains(&conv).then_some(", ptr addrspace(5) byval(i32) %c");
        let parameters = format!("i32 %a, i32 inreg %b, i1, float inreg{}", byval.unwrap_or_default());
        writeln!(module, "define {conv} void @{conv}({parameters}) {{ ret void }}").unwrap();
    }
    assert_same("gfx1100", &module);
}

#[test]
fn workitem_ids_under_launch_bounds() {
    let body = "{
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  lshr i32 %x, 4
  lshr i32 %x, 5
  ashr i32 %x, 6
  lshr i32 %y, 6
  lshr i32 %x, %n
  and i32 %x, -32
  and i32 192, %x
  and i32 %x, 65
  %shifted = shl i32 %n, 5
  %scaled = mul i32 %shifted, 6
  %mixed = or i32 %scaled, 32
  and i32 %x, %shifted
  and i32 %scaled, %x
  and i32 %x, %mixed
  addrspacecast ptr addrspace(5) %p to ptr
  call ptr @llvm.amdgcn.addrspacecast.nonnull.p0.p5(ptr addrspace(5) %p)
  ret void
}";
    let sizes = [1, 2, 32, 48, 64, 128].into_iter().flat_map(|x| [[x, 1, 1], [x, 2, 1], [x, 1, 3], [x, 2, 2]]);
    let required = sizes.map(|[x, y, z]| format!("!reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}"));
    let flat =
        ["1,1", "1,2", "0,1", "2,1", "64,64"].map(|range| format!("\"amdgpu-flat-work-group-size\"=\"{range}\""));
    let kernel =
        |(index, bounds)| format!("define amdgpu_kernel void @k{index}(i32 %n, ptr addrspace(5) %p) {bounds} {body}\n");
    let module: String = required.chain(flat).enumerate().map(kernel).collect();
    ["gfx942", "gfx1100", "gfx1250"].into_iter().for_each(|cpu| assert_same(cpu, &module));
}

#[test]
fn inline_assembly_and_registers() {
    let types = "i1;i8;i16;i32;i64;i48;i128;half;double;ptr;ptr addrspace(3);<2 x i16>;<3 x half>;<2 x i32>;<3 x float>;\
                 <4 x i32>;<3 x i64>;<16 x i64>;<4 x i8>";
    let codes = "s r &s v a sv vs s|v v|s rm {v0}s {s0} {s105} {s106} {s[0:1]} {s[1:2]} {s[4:7]} {s[2:5]} {s[0:2]} {v1} \
                 {vcc} {exec_lo} {m0} {ttmp3} {unknown}";
    let mut module = String::from("define void @f(i32 %lane) {\n");
    for (ty, code) in types.split(';').flat_map(|ty| codes.split(' ').map(move |code| (ty, code))) {
        writeln!(module, "  call {ty} asm \"\", \"={code},v\"(i32 %lane)").unwrap();
    }
    for (ty, register) in [("i32", "v0"), ("i32", "a3"), ("i32", "s0"), ("i64", "vcc"), ("i1", "vcc"), ("i64", "exec")]
    {
        writeln!(module, "  call {ty} @llvm.read_register.{ty}(metadata !{{!\"{register}\"}})").unwrap();
    }
    module += "  %pair = call { i32, i32 } asm \"\", \"=s,=v\"()
  extractvalue { i32, i32 } %pair, 0
  extractvalue { i32, i32 } %pair, 1
  %if = call { i1, i64 } @llvm.amdgcn.if.i64(i1 true)
  extractvalue { i1, i64 } %if, 0
  extractvalue { i1, i64 } %if, 1
  call void asm \"\", \"v\"(i32 %lane)
  ret void
}";
    ["tahiti", "gfx942"].into_iter().for_each(|cpu| assert_same(cpu, &module));
}
