//! The three passes beside LLVM's, and the analyses' picture of `llc`.

use std::fmt::Write;

use fastrand::Rng;
use kernarg::passes::hidden_loads::HiddenLoads;
use kernarg_abi::hidden::HiddenArg;
use kernarg_ir::text::{ReadOptions, parse};
use xtask::generate;

use crate::support::attributes::{check_fixtures, describe};
use crate::support::kernarg;
use crate::tools::llvm;

const ATTRIBUTOR: &str = "amdgpu-attributor";
const REST: &str = "amdgpu-preload-kernel-arguments,function(amdgpu-lower-kernel-arguments)";
const PROCESSORS: [&str; 5] = ["gfx942", "gfx90a", "gfx803", "gfx1100", "gfx1250"];

fn seeds(default: u64) -> impl Iterator<Item = (u64, &'static str)> {
    let count = crate::support::cases(default);
    (0..count).zip(PROCESSORS.into_iter().cycle())
}

fn flags(cpu: &str, passes: &str) -> Vec<String> {
    let text = format!("-S -mtriple=amdgcn-amd-amdhsa -mcpu={cpu} -amdgpu-kernarg-preload-count=16 -passes={passes}");
    text.split(' ').map(String::from).collect()
}

/// What LLVM prints, and what kernarg does.
fn both(cpu: &str, passes: &str, module: &str) -> (String, String) {
    let flags = flags(cpu, passes);
    (llvm("opt", &flags, module).text(), kernarg([vec!["opt".to_owned()], flags].concat(), module).text())
}

#[track_caller]
fn assert_same_lines(theirs: &str, ours: &str, context: &str) {
    theirs.lines().zip(ours.lines()).for_each(|(theirs, ours)| assert_eq!(theirs, ours, "{context}"));
    assert_eq!(theirs.len(), ours.len(), "{context}");
}

#[test]
fn llvm_infers_what_the_fixtures_state() {
    check_fixtures(|cpu, module| llvm("opt", flags(cpu, ATTRIBUTOR), module).text());
}

#[test]
fn generated_kernels_come_out_as_from_llvm() {
    for (seed, cpu) in seeds(10) {
        let options = generate::Options { agprs: true, ..generate::Options::new(seed, 24, 6) };
        // `noundef` is where the two differ on purpose.
        let module = generate::module(&options).replace(" noundef", "");
        let (attributed, ours) = both(cpu, ATTRIBUTOR, &module);
        assert_eq!(describe(&attributed), describe(&ours), "seed {seed}");
        let (theirs, ours) = both(cpu, REST, &attributed);
        assert_same_lines(&theirs, &ours, &format!("seed {seed}"));
    }
}

#[test]
fn lowering_places_names_and_annotates_as_llvm_does() {
    let module = include_str!("../fixtures/lowering.ll").replace("LONG", &"n".repeat(1020));
    for cpu in ["gfx600", "gfx942"] {
        let (theirs, ours) = both(cpu, "function(amdgpu-lower-kernel-arguments)", &module);
        assert_same_lines(&theirs, &ours, cpu);
    }
}

#[test]
fn random_call_graphs_get_llvms_attributes() {
    for (seed, cpu) in seeds(60) {
        let module = call_graph(&mut Rng::with_seed(seed));
        let (theirs, ours) = both(cpu, ATTRIBUTOR, &module);
        let (theirs, ours) = (describe(&theirs), describe(&ours));
        assert!(theirs.keys().eq(ours.keys()), "seed {seed}:\n{module}");
        theirs.iter().zip(&ours).for_each(|(theirs, ours)| assert_eq!(theirs, ours, "seed {seed}, {cpu}:\n{module}"));
    }
}

#[test]
fn the_hidden_loads_that_llc_replaces_are_foreseen() {
    let mut rng = Rng::with_seed(0);
    let kernels: Vec<String> = seeds(200).map(|(index, _)| hidden_reader(&mut rng, index)).collect();
    let text = kernels.concat();
    let flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-stop-after=amdgpu-preload-kernel-arguments"];
    let compiled = llvm("llc", flags, &text).text();
    let signatures = compiled.lines().filter(|line| line.trim_start().starts_with("define "));
    let appended: Vec<usize> = signatures.map(|line| line.matches(HiddenArg::ATTRIBUTE).count()).collect();

    let module = parse(text.as_bytes(), &ReadOptions::default()).unwrap();
    let finder = HiddenLoads::new(&module);
    assert_eq!(appended.len(), kernels.len());
    for (((_, body), appended), source) in module.bodies.iter(&module.globals).zip(appended).zip(&kernels) {
        let last = finder.under_llc(&module, body).iter().map(|load| load.arg as usize + 1).max();
        assert_eq!(last.unwrap_or(0), appended, "{source}");
    }
}

/// A kernel that reads the hidden block through shared and chained GEPs, with any type, and uses some of the values.
fn hidden_reader(rng: &mut Rng, index: u64) -> String {
    let mut text = format!("define amdgpu_kernel void @k{index}(ptr addrspace(1) inreg %out) {{\n");
    text += "%p0 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n";
    for step in 1..=rng.usize(1..5) {
        let (base, offset, source) = (rng.usize(..step), 2 * rng.u8(..7), rng.usize(..=step));
        let ty = pick(rng, &["i32", "i32", "i16", "i16", "float"]);
        writeln!(text, "%p{step} = getelementptr i8, ptr addrspace(4) %p{base}, i64 {offset}").unwrap();
        writeln!(text, "%v{step} = load {ty}, ptr addrspace(4) %p{source}").unwrap();
        if rng.u8(..5) > 0 {
            writeln!(text, "store volatile {ty} %v{step}, ptr addrspace(1) %out").unwrap();
        }
    }
    text + "ret void\n}\n"
}

const FUNCTIONS: usize = 8;

const HEADERS: [&str; 4] = ["internal", "internal", "", "private"];
const RARE_HEADERS: [&str; 4] = ["linkonce_odr", "weak", "amdgpu_gfx", "internal amdgpu_gfx"];

/// Each attribute with the values that it may have.
const BOUNDS: [(&str, &[&str]); 5] = [
    ("uniform-work-group-size", &["true", "true", "false"]),
    ("amdgpu-flat-work-group-size", &["1,64", "128,256", "64,64", "1,1024"]),
    ("amdgpu-waves-per-eu", &["2,4", "1,2", "3,8", "4,4"]),
    ("amdgpu-max-num-workgroups", &["1,2,3", "8,1,1", "4,4,4294967295"]),
    ("amdgpu-cluster-dims", &["2,1,1", "2,2,1", "0,0,0"]),
];

/// `$` stands for a name of the statement's own.
const STATEMENTS: [&str; 12] = [
    "$ = call i32 @llvm.amdgcn.workitem.id.x()",
    "$ = call i32 @llvm.amdgcn.workgroup.id.z()",
    "$ = call ptr addrspace(4) @llvm.amdgcn.queue.ptr()",
    "$ = call i1 @llvm.amdgcn.is.shared(ptr null)",
    "$ = addrspacecast ptr addrspace(5) null to ptr",
    "call void @llvm.debugtrap()",
    "store i32 0, ptr addrspace(3) @tile",
    "call void asm sideeffect \"\", \"~{a5}\"()",
    "$ = load i64, ptr addrspace(4) %p",
    "$.at = getelementptr i8, ptr addrspace(4) %p, i64 8\n$ = load i32, ptr addrspace(4) $.at",
    "$.at = getelementptr i8, ptr addrspace(4) %p, i64 16\n$ = load i64, ptr addrspace(4) $.at",
    "",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Three kernels, and functions that call each other in every way and pass on pointers into the hidden block.
fn call_graph(rng: &mut Rng) -> String {
    let mut definitions: Vec<String> = (0..FUNCTIONS + 3).map(|index| definition(rng, index)).collect();
    rng.shuffle(&mut definitions);
    "@tile = internal addrspace(3) global i32 poison\n".to_owned() + &definitions.concat()
}

fn definition(rng: &mut Rng, index: usize) -> String {
    let is_kernel = index >= FUNCTIONS;
    let header = match rng.u8(..20) {
        _ if is_kernel => "amdgpu_kernel",
        0 => pick(rng, &RARE_HEADERS),
        _ => pick(rng, &HEADERS),
    };
    let mut text = format!("define {header} void @f{index}(ptr addrspace(4) %p, i1 %c)");
    for (key, values) in BOUNDS {
        if rng.u8(..10) < if is_kernel { 8 } else { 1 } {
            write!(text, " \"{key}\"=\"{}\"", pick(rng, values)).unwrap();
        }
    }
    text += if rng.u8(..40) == 0 { " noinline optnone {\n" } else { " {\n" };
    for number in 0..rng.usize(1..5) {
        let [callee, other] = [(); 2].map(|()| format!("@f{}", rng.usize(..FUNCTIONS)));
        let statement = match rng.u8(..20) {
            0..7 => format!("call void {callee}(ptr addrspace(4) %p, i1 %c)"),
            // Elsewhere LLVM may find the call dead, and then deletes its targets too.
            7 if is_kernel => {
                format!("$ = select i1 %c, ptr {callee}, ptr {other}\ncall void $(ptr addrspace(4) null, i1 %c)")
            }
            7..11 => format!(
                "$ = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n\
                 $.at = getelementptr i64, ptr addrspace(4) $, i64 {}\ncall void {callee}(ptr addrspace(4) $.at, i1 %c)",
                rng.u8(8..15)
            ),
            _ => pick(rng, &STATEMENTS).to_owned(),
        };
        writeln!(text, "{}", statement.replace('$', &format!("%v{number}"))).unwrap();
    }
    text + "ret void\n}\n"
}
