//! Random kernels are preloaded, compiled and executed, and must store the bytes of their segment.

use kernarg_abi::metadata::ValueKind;
use kernarg_abi::user_sgprs::UserInput;
use kernarg_object::{CodeObject, Kernel};

use super::kernels::{self, DECLARATIONS};
use super::machine::{Machine, Program, SEGMENT};
use crate::support::kernarg;
use crate::tools::{llvm, llvm_version};

/// How many kernels go into one module.
const BATCH: u64 = 100;
/// Where firmware that preloads enters, on processors with a compatibility prologue.
const PROLOGUE_SIZE: u64 = 256;

/// What is compiled for.
#[derive(Clone, Copy)]
struct Setup {
    cpu: &'static str,
    llvm: u32,
    /// Whether `preload` is told that version.
    is_known: bool,
    code_object: u32,
    max_dwords: u32,
}

const GFX942: Setup = Setup { cpu: "gfx942", llvm: 22, is_known: true, code_object: 500, max_dwords: 32 };

/// What happened to a batch.
#[derive(Default)]
struct Tally {
    wrong: Vec<String>,
    load_free: u64,
}

/// Runs the kernels with these seeds, after `tamper` has had the preloaded text.
fn run_batch(setup: Setup, seeds: std::ops::Range<u64>, tamper: impl Fn(String) -> String) -> Tally {
    let kernels: Vec<_> = seeds.clone().map(kernels::kernel).collect();
    let source = format!(
        "target triple = \"amdgcn-amd-amdhsa\"\n{}{DECLARATIONS}\
         !llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {}}}\n",
        kernels.iter().map(|kernel| &*kernel.text).collect::<String>(),
        setup.code_object
    );
    let mut options = vec![format!("--mcpu={}", setup.cpu), format!("--max-dwords={}", setup.max_dwords)];
    options.extend(setup.is_known.then(|| format!("--llvm={}", setup.llvm)));
    let preload =
        |text: &str| kernarg(["preload", "-"].into_iter().chain(options.iter().map(String::as_str)), text).text();
    let preloaded = preload(&source);
    assert!(preload(&preloaded) == preloaded, "a second run changes kernels {seeds:?} for {}", setup.cpu);

    let flags = [&format!("-mcpu={}", setup.cpu), "-filetype=obj"];
    let object = llvm_version(setup.llvm, "llc", flags, tamper(preloaded)).bytes();
    let mut linked = llvm("ld.lld", ["-shared", "/dev/stdin", "-o", "-"], object).bytes();
    if setup.llvm == 19 {
        linked = kernarg(["fix", "-", "-o", "-"], linked).bytes();
    }
    let listing = llvm("llvm-objdump", ["-d", "-"], &linked).text();
    let (program, object) = (Program::parse(&listing), CodeObject::parse(&linked).unwrap());

    let mut tally = Tally::default();
    for (seed, expected) in seeds.zip(&kernels) {
        let kernel = object.kernels.iter().find(|kernel| kernel.name == format!("k{seed}")).unwrap();
        assert!(kernel.entry.preload.length <= setup.max_dwords || expected.args.is_empty(), "{}", expected.text);
        match run_kernel(&program, &object, kernel, expected) {
            Ok(loads) => tally.load_free += u64::from(loads == 0),
            Err(fault) => tally.wrong.push(format!("{}, LLVM {}: {fault}\n{}", setup.cpu, setup.llvm, expected.text)),
        }
    }
    tally
}

/// Runs two workgroups from each entry point. Returns the loads that they execute where firmware preloads.
fn run_kernel(
    program: &Program<'_>,
    object: &CodeObject<'_>,
    kernel: &Kernel<'_>,
    expected: &kernels::Kernel,
) -> Result<u32, String> {
    let explicit = kernel.args().iter().filter(|arg| !matches!(arg.kind, ValueKind::Hidden(_)));
    if !explicit.map(|arg| (arg.offset, arg.size)).eq(expected.args.iter().copied()) {
        return Err("the arguments moved".into());
    }
    let mut rng = fastrand::Rng::with_seed(0);
    let segment: Vec<u8> = (0..kernel.kernarg_size().unwrap()).map(|_| rng.u8(..)).collect();
    let has_prologue = kernel.entry.preload.length > 0 && object.target.needs_prologue();
    let mut loads = 0;
    for (group, preloads) in [(0, true), (1, true), (0, !has_prologue), (1, !has_prologue)] {
        let mut machine = Machine::new(&segment);
        let pointer = kernel.entry.inputs.sgprs_of(UserInput::KernargSegmentPtr).unwrap();
        machine.set(&format!("s[{}:{}]", pointer.start, pointer.end - 1), SEGMENT);
        machine.set(&kernel.entry.workgroup_id_registers(&object.target)[0].unwrap().to_string(), group);
        for (dword, sgpr) in kernel.entry.preload_sgprs().enumerate().filter(|_| preloads) {
            let bytes = segment[4 * dword..].first_chunk().ok_or("the preloaded dwords pass the segment's end")?;
            machine.set(&format!("s{sgpr}"), u32::from_le_bytes(*bytes).into());
        }
        let entry = if preloads && has_prologue { PROLOGUE_SIZE } else { 0 };
        machine.run(program, kernel.code.unwrap().address + entry);
        for (index, store) in expected.stores.iter().enumerate() {
            let stored = (store.address..store.address + store.size)
                .map(|address| Some(machine.memory.get(&address)? & store.mask));
            let bytes = &segment[store.offsets[group as usize] as usize..][..store.size as usize];
            if !stored.eq(bytes.iter().map(|byte| Some(byte & store.mask))) {
                return Err(format!("store {index} is wrong in workgroup {group}, entered at byte {entry}"));
            }
        }
        loads += if preloads { machine.loads } else { 0 };
    }
    Ok(loads)
}

/// Runs `share` tenths of the cases, from `first_seed` on.
fn check(setup: Setup, first_seed: u64, share: u64) {
    let cases = crate::support::cases(300);
    let (count, mut load_free) = (cases * share / 10, 0);
    for start in (0..count).step_by(BATCH as usize) {
        let tally = run_batch(setup, first_seed + start..first_seed + count.min(start + BATCH), |text| text);
        assert!(tally.wrong.is_empty(), "{} wrong, such as on {}", tally.wrong.len(), tally.wrong[0]);
        load_free += tally.load_free;
    }
    println!("{}, LLVM {}: {count} kernels right, {load_free} load-free", setup.cpu, setup.llvm);
    assert!(load_free > 0);
}

#[test]
fn kernels_read_their_segment_on_gfx942() {
    check(GFX942, 0, 3);
}

#[test]
fn kernels_read_their_segment_under_a_limit() {
    check(Setup { max_dwords: 5, ..GFX942 }, 8_000_000, 1);
}

#[test]
fn kernels_read_their_segment_with_code_object_v4() {
    check(Setup { cpu: "gfx950", code_object: 400, ..GFX942 }, 1_000_000, 1);
}

#[test]
fn kernels_read_their_segment_on_gfx90a() {
    check(Setup { cpu: "gfx90a", ..GFX942 }, 2_000_000, 1);
}

#[test]
fn kernels_read_their_segment_on_gfx1250() {
    check(Setup { cpu: "gfx1250", ..GFX942 }, 3_000_000, 2);
}

/// For a toolchain that CI lacks: `KERNARG_TEST_LLVM=21 LLVM21_BIN=folder cargo test --test llvm -- --ignored`.
#[test]
#[ignore = "needs another LLVM"]
fn kernels_read_their_segment_with_another_llvm() {
    let llvm = std::env::var("KERNARG_TEST_LLVM").expect("KERNARG_TEST_LLVM names the version").parse().unwrap();
    check(Setup { llvm, ..GFX942 }, 5_000_000, 6);
    check(Setup { llvm, max_dwords: 5, ..GFX942 }, 7_000_000, 2);
    check(Setup { llvm, cpu: "gfx90a", ..GFX942 }, 6_000_000, 2);
}

#[test]
fn kernels_read_their_segment_with_llvm_19() {
    check(Setup { llvm: 19, ..GFX942 }, 4_000_000, 1);
    check(Setup { llvm: 19, is_known: false, ..GFX942 }, 9_000_000, 1);
}

/// The kernels themselves neither shift nor combine, so these instructions are all the rewrite's.
#[test]
fn a_broken_rewrite_is_caught() {
    for (right, wrong) in
        [(" = lshr ", " = shl "), (" = or ", " = and "), ("select i1 %first, i16", "select i1 true, i16")]
    {
        let tally = run_batch(GFX942, 0..40, |text| text.replace(right, wrong));
        assert!(!tally.wrong.is_empty(), "{wrong} goes unnoticed");
    }
}
