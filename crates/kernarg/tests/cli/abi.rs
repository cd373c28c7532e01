//! `kernarg abi`. That its output assembles and compiles is tested against LLVM.

use crate::support::{Run, kernarg};

const KERNELS: &str = r#"
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @scale(ptr addrspace(1) %out, float %by, <3 x i16> %shape) #0 { ret void }
define amdgpu_kernel void @scale_twice(i32 %n) #0 { ret void }
attributes #0 = { "target-cpu"="gfx942" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr"
  "amdgpu-no-implicitarg-ptr" }
"#;

fn abi(options: &str) -> Run {
    kernarg(["abi", "-"].into_iter().chain(options.split(' ')), KERNELS)
}

#[test]
fn a_whole_name_selects_one_kernel() {
    assert_eq!(abi("--emit asm").text().matches(".amdhsa_kernel ").count(), 2);
    assert_eq!(abi("--emit asm --kernel scale").text().matches(".amdhsa_kernel ").count(), 1);
    assert!(abi("--emit asm --kernel nope").error().contains("`scale` and `scale_twice`"));
}

#[test]
fn the_window_follows_llc_unless_it_is_given() {
    assert!(!abi("--emit asm --kernel scale").text().contains("s_branch"));
    assert!(abi("--emit asm --kernel scale --preload-count 2").text().contains("preload_length 3\n"));
    let shifted = abi("--emit asm --kernel scale --preload-offset 2").text();
    assert!(shifted.contains(".set sgpr_by, 2 ") && shifted.contains("preload_length 4\n"), "{shifted}");
    assert!(abi("--emit asm --kernel scale --preload-length 7").error().contains("past the 24-byte kernarg segment"));
}

#[test]
fn the_header_has_types_and_explicit_padding() {
    let members = "alignas(8) void *out;\n    float by;\n    uint8_t padding_at_12[4];\n    uint16_t shape[4];\n";
    assert!(abi("--emit header").text().contains(members));
}

#[test]
fn only_hsa_has_an_interface() {
    let ir = KERNELS.replace("amdhsa", "amdpal");
    assert!(kernarg(["abi", "-", "--emit", "asm"], ir).error().contains("only HSA"));
}
