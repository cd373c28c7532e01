//! Skeletons go through LLVM's assembler and linker, and headers through Clang.

use kernarg_abi::metadata::Metadata;
use kernarg_abi::prologue::{self, Prologue};
use kernarg_object::CodeObject;
use xtask::generate;

use crate::support::kernarg;
use crate::tools::llvm;

/// Names that are keywords, clash, or mean something to YAML or the assembler.
const AWKWARD: &str = r#"
define amdgpu_kernel void @"a b;c#1 // é"(i32 %class, i1 %y, i8 %"1.5", i8 %"a.b", i8 %a_b, {} %"'; #", float %NULL,
    i64 %"\22\0A.end_amdgpu_metadata", i32 %uint32_t, i32 %kernarg_segment_ptr, i8 %padding_at_0) { ret void }
define amdgpu_kernel void @true() "amdgpu-no-implicitarg-ptr" { ret void }
define amdgpu_kernel void @short_block(ptr addrspace(3) %lds) "amdgpu-implicitarg-num-bytes"="16" { ret void }
"#;

fn kernels() -> String {
    generate::module(&generate::Options { hazards: true, ..generate::Options::new(7, 60, 1) }) + AWKWARD
}

/// Assembles with the command that the skeleton itself gives, and links.
#[track_caller]
fn build(skeleton: &str) -> Vec<u8> {
    let command = skeleton.lines().find(|line| line.contains("llvm-mc")).unwrap();
    let flags = command.split(' ').filter(|word| word.starts_with('-') && word.contains('='));
    let folder = tempfile::tempdir().unwrap();
    let [object, linked] = ["k.o", "k.hsaco"].map(|name| folder.path().join(name));
    std::fs::write(&object, llvm("llvm-mc", flags, skeleton).bytes()).unwrap();
    llvm("ld.lld", ["-shared".as_ref(), object.as_os_str(), "-o".as_ref(), linked.as_os_str()], "").bytes();
    std::fs::read(linked).unwrap()
}

#[test]
fn skeletons_assemble_link_and_pass_the_checks() {
    for cpu in ["gfx803", "gfx90a", "gfx942:sramecc+:xnack-", "gfx950", "gfx1100", "gfx1250"] {
        for window in ["--preload-count=16", "--preload-offset=0"] {
            let bytes = build(&kernarg(["abi", "-", "--emit=asm", "--mcpu", cpu, window], kernels()).text());
            assert_eq!(CodeObject::parse(&bytes).unwrap().kernels.len(), 63);
            let checked = kernarg(["check", "-"], &bytes);
            assert_eq!(checked.status, Some(0), "{cpu}: {}", String::from_utf8_lossy(&checked.stdout));
        }
    }
}

#[test]
fn a_skeleton_has_the_interface_that_llc_gives() {
    let ir = generate::module(&generate::Options::new(8, 40, 1)) + AWKWARD;
    for cpu in ["gfx90a", "gfx942"] {
        let skeleton = build(&kernarg(["abi", "-", "--emit=asm", "--preload-count=16", "--mcpu", cpu], &ir).text());
        let compiled =
            llvm("llc", [&format!("-mcpu={cpu}"), "-amdgpu-kernarg-preload-count=16", "-filetype=obj"], &ir).bytes();
        let [skeleton, compiled] = [&skeleton, &compiled].map(|bytes| CodeObject::parse(bytes).unwrap().kernels);
        for written in &skeleton {
            let compiled = compiled.iter().find(|kernel| kernel.name == written.name).unwrap();
            assert_eq!((written.entry, written.args()), (compiled.entry, compiled.args()), "{}", written.name);
        }
    }
}

#[test]
fn a_body_can_use_the_symbols_and_its_registers_are_counted() {
    let ir = r#"define amdgpu_kernel void @big([100 x i32] %cold, ptr addrspace(1) %out, i32 %n) { ret void }
                define amdgpu_kernel void @small([100 x i32] %cold, i32 %n) { ret void }"#;
    let skeleton = kernarg(["abi", "-", "--emit=asm", "--mcpu=gfx942", "--preload-offset=100"], ir).text();
    let body = "v_mov_b32 v40, s[sgpr_n]\ns_load_dword s70, s[sgpr_out:sgpr_out+1], offset_n";
    let bytes = build(&skeleton.replacen("; The body goes here.", body, 1));
    let object = CodeObject::parse(&bytes).unwrap();
    let sgprs = |index: usize| object.kernels[index].descriptor.allocated_sgprs(object.target.processor).unwrap();
    assert!(sgprs(0) > 70 && sgprs(1) < 40);

    let big = &object.kernels[0];
    assert_eq!(big.entry.preload.offset, 100);
    assert_eq!(big.code.unwrap().bytes[..prologue::SIZE], Prologue::new(&big.entry).unwrap().machine_code());
}

#[test]
fn the_assembler_encodes_our_yaml_as_we_do() {
    let bytes = build(&kernarg(["abi", "-", "--emit=asm", "--mcpu=gfx942"], kernels()).text());
    let start = bytes.windows(16).position(|window| window == b"\x83\xaeamdhsa.kernels").unwrap();
    let encoded = Metadata::from_msgpack(&bytes[start..]).unwrap().to_msgpack();
    assert!(bytes[start..].starts_with(&encoded));
}

#[test]
fn headers_compile_as_c_and_cpp() {
    let header = kernarg(["abi", "-", "--emit=header", "--mcpu=gfx942"], kernels()).text();
    for (language, standard) in [("c-header", "-std=c11"), ("c-header", "-std=gnu23"), ("c++-header", "-std=c++11")] {
        let flags = ["-x", language, standard, "-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", "-"];
        llvm("clang", flags, &header).bytes();
    }
}
