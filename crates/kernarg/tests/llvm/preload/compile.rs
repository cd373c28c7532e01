//! `kernarg compile`, and what `llc` and `opt` make of `preload`'s output.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use kernarg_object::CodeObject;

use crate::support::{Run, kernarg, run};
use crate::tools::{folder, llvm, llvm_version};

const STRUCTS: &str = include_str!("../../fixtures/structs.ll");

fn preload(source: impl AsRef<[u8]>) -> Vec<u8> {
    kernarg(["preload", "-", "--llvm", "22"], source).bytes()
}

fn compile(version: u32, output: &Path, llc_args: &[&str]) -> Run {
    let (llc, linker) = (folder(version).join("llc"), folder(22).join("ld.lld"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernarg"));
    command.args(["compile", "-", "-o"]).arg(output).arg("--llc").arg(llc).arg("--lld").arg(linker);
    run(command.arg("--").args(llc_args), STRUCTS)
}

/// The launch interface of each kernel, and its preload length.
fn interfaces(object: &[u8]) -> (Vec<String>, Vec<u32>) {
    let mut kernels = CodeObject::parse(object).unwrap().kernels;
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    let describe = |kernel: &kernarg_object::Kernel<'_>| {
        let metadata = kernel.metadata.as_ref().unwrap();
        let interface = (&metadata.args, metadata.kernarg_segment_size, metadata.kernarg_segment_align);
        (format!("{interface:?}"), kernel.entry.preload.length)
    };
    kernels.iter().map(describe).unzip()
}

#[test]
fn compiles_to_the_interface_that_llc_gives_the_input() {
    for (version, lengths) in [(22, [3, 3, 9]), (19, [3, 2, 0])] {
        let compiled = compile(version, Path::new("-"), &[]);
        assert_eq!(compiled.stderr.contains("repair"), version == 19, "{}", compiled.stderr);
        let compiled = compiled.bytes();
        let plain = llvm_version(version, "llc", ["-mcpu=gfx942", "-filetype=obj"], STRUCTS).bytes();
        assert_eq!(interfaces(&compiled), (interfaces(&plain).0, lengths.into()));
        assert_eq!(kernarg(["check", "-", "--deny-warnings"], compiled).status, Some(0));
    }
}

#[test]
fn a_compiler_that_does_otherwise_leaves_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.hsaco");
    let error = compile(22, &output, &["-amdhsa-code-object-version=4"]).error();
    assert!(
        error.contains("kernel `scale` was not compiled as predicted: `.args` has hidden_global_offset_x"),
        "{error}"
    );
    let error = compile(22, &output, &["-no-such-flag"]).error();
    assert!(error.contains("llc failed") && error.contains("-no-such-flag"), "{error}");
    assert!(!output.exists());
}

#[test]
fn tools_are_found_under_rocm_path_and_by_versioned_names() {
    let root = tempfile::tempdir().unwrap();
    let (rocm, path) = (root.path().join("llvm/bin"), root.path().join("bin"));
    let links = [(&rocm, "llc", 19), (&path, "llc-19", 19), (&path, "llc-22", 22), (&path, "ld.lld-22", 22)];
    for (place, name, version) in links {
        std::fs::create_dir_all(place).unwrap();
        symlink(folder(version).join(name.split('-').next().unwrap()), place.join(name)).unwrap();
    }
    let summary = |rocm_path: &Path, source: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernarg"));
        run(command.args(["compile", "-", "-o", "-"]).env("PATH", &path).env("ROCM_PATH", rocm_path), source).stderr
    };
    assert!(summary(Path::new(""), STRUCTS).contains("with LLVM 22; verified"));
    assert!(summary(root.path(), STRUCTS).contains("with LLVM 19"));
    // LLVM 19 cannot read `captures`.
    assert!(summary(root.path(), &STRUCTS.replace("%out, i32", "captures(none) %out, i32")).contains("with LLVM 22"));
}

#[test]
fn optimising_the_result_keeps_the_hidden_block_and_global_accesses() {
    let flat = STRUCTS
        .replace("float, ptr addrspace(1) %global", "float, ptr %data")
        .replace("ptr addrspace(1) %slot", "ptr %slot");
    let optimised = llvm("opt", ["-O3"], preload(flat)).bytes();
    let assembly = llvm("llc", ["-mcpu=gfx942"], optimised).text();
    assert!(
        assembly.contains("hidden_remainder_x")
            && assembly.contains("global_store")
            && !assembly.contains("flat_store")
    );
}

#[test]
fn bitcode_stays_bitcode_and_compiles_alike() {
    let from_bitcode = preload(llvm("llvm-as", ["-"], STRUCTS).bytes());
    assert!(from_bitcode.starts_with(b"BC"));
    let [first, second] = [from_bitcode, preload(STRUCTS)].map(|module| llvm("llc", ["-mcpu=gfx942"], module).text());
    assert_eq!(first, second);
}

#[test]
fn debug_info_stays_valid() {
    let annotated = llvm("opt", ["-S", "-passes=debugify"], STRUCTS.replace("weak_odr ", "")).text();
    let preloaded = preload(annotated.replacen("#dbg_value(ptr %data", "#dbg_value(ptr addrspace(4) %args", 1));
    let verified = llvm("opt", ["-S", "-passes=verify"], &preloaded);
    assert_eq!(verified.stderr, "");
    let text = verified.text();
    assert_eq!(text.matches("#dbg_value").count(), annotated.matches("#dbg_value").count());
    assert!(text.contains("#dbg_value(i32 %_hidden_block_count_x"), "{text}");
    llvm("llc", ["-mcpu=gfx942", "-O0"], preloaded).bytes();
}

#[test]
fn an_undefined_symbol_is_a_warning_and_an_old_llc_is_named() {
    let compile = |version, source: String| {
        let (llc, linker) = (folder(version).join("llc"), folder(22).join("ld.lld"));
        kernarg(["compile", "-", "-o", "-", "--llc", llc.to_str().unwrap(), "--lld", linker.to_str().unwrap()], source)
    };
    let run = compile(
        22,
        STRUCTS.replace("store i32 %value,", "call void @missing()\nstore i32 %value,") + "declare void @missing()",
    );
    assert!(run.status == Some(0) && run.stderr.contains("warning: undefined symbol: missing"), "{}", run.stderr);
    let error = compile(19, STRUCTS.replace("%out, i32", "captures(none) %out, i32")).error();
    assert!(error.contains("the input is from LLVM 21 or later, and llc from LLVM 19"), "{error}");
}
