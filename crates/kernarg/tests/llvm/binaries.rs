//! `check`, `fix` and the container readers, on what LLVM's own tools write.

use std::fs;

use kernarg::check::{self, Code};
use kernarg_object::CodeObject;
use kernarg_object::container::{self, MemberKind};
use xtask::generate;

use crate::support::run;
use crate::tools::{self, llvm, llvm_version};

const HSA: &str = "amdgcn-amd-amdhsa";

/// A kernel that preloads a pointer and `unused`, and reads only the pointer.
fn kernel(unused: &str) -> String {
    format!(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) inreg %out{unused}) #0 {{
             store i32 1, ptr addrspace(1) %out
             ret void
           }}
           attributes #0 = {{ "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-implicitarg-ptr"
                              "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" }}"#
    )
}

/// The object file that `llc` makes of `module`, with preloading fully on.
pub fn compile(version: u32, triple: &str, processor: &str, module: &str) -> Vec<u8> {
    let target = [format!("-mtriple={triple}"), format!("-mcpu={processor}")];
    let flags = [&target[0], &target[1], "-filetype=obj", "-amdgpu-kernarg-preload-count=16"];
    llvm_version(version, "llc", flags, module).bytes()
}

fn link(object: &[u8], flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.o"), object).unwrap();
    let mut linker = std::process::Command::new(tools::folder(22).join("ld.lld"));
    run(linker.current_dir(&folder).args(["-shared", "k.o", "-o", "-"]).args(flags), "").bytes()
}

fn codes(file: &[u8]) -> Vec<Code> {
    check::bytes("test", file).findings.iter().map(|finding| finding.code).collect()
}

#[track_caller]
fn fixed(file: &[u8]) -> Vec<u8> {
    let fixed = kernarg::fix::bytes("test", file).unwrap();
    assert_eq!(fixed.refusals, []);
    assert_eq!(codes(&fixed.bytes), []);
    fixed.bytes
}

#[test]
fn what_llvm_22_compiles_passes_before_and_after_linking() {
    let module = generate::module(&generate::Options::new(1, 20, 10));
    for processor in ["gfx803", "gfx90a", "gfx942", "gfx950", "gfx1100"] {
        let object = compile(22, HSA, processor, &module);
        for file in [link(&object, &[]), link(&object, &["--strip-all"]), object] {
            let report = check::bytes(processor, &file);
            assert_eq!((report.summary.kernels, report.findings), (20, vec![]));
        }
    }
}

#[test]
fn llvm_19_kernels_get_the_prologue_and_allocation_of_llvm_22() {
    for (processor, unused) in
        [("gfx942", ""), ("gfx942", ", <2 x i32> inreg %a, <4 x i32> inreg %b, <4 x i32> inreg %c")]
    {
        let [old, new] = [19, 22].map(|version| compile(version, HSA, processor, &kernel(unused)));
        assert!(codes(&old).contains(&Code::PrologueTrap));
        for repaired in [fixed(&old), fixed(&link(&old, &[]))] {
            let [ours, theirs] = [&repaired, &new].map(|file| {
                let object = CodeObject::parse(file).unwrap();
                let kernel = &object.kernels[0];
                (kernel.code.unwrap().bytes[..256].to_vec(), kernel.descriptor.allocated_sgprs(object.target.processor))
            });
            assert_eq!(ours, theirs);
        }
    }
}

#[test]
fn llvm_19_does_not_allocate_unused_preloads() {
    let module = kernel(", i64 inreg %a").replace("store i32 1, ptr addrspace(1) %out", "");
    for processor in ["gfx90a", "gfx940", "gfx941", "gfx942"] {
        let wide = module.replace("%a", "%a, <4 x i32> inreg %b, i64 inreg %c");
        let object = compile(19, HSA, processor, &wide);
        assert!(codes(&object).contains(&Code::PreloadPastAllocation), "{processor}: {:?}", codes(&object));
        fixed(&object);
    }
}

#[test]
fn llvm_22s_own_faults_are_found_and_mended() {
    let full =
        ", i64 inreg %a, <4 x i32> inreg %b, <8 x i32> inreg %c, <8 x i32> inreg %d, <4 x i32> inreg %e, i64 inreg %f";
    let wrapped = compile(22, HSA, "gfx1250", &kernel(full));
    assert_eq!(codes(&wrapped), [Code::UserSgprsTooFew]);
    assert_eq!(CodeObject::parse(&fixed(&wrapped)).unwrap().kernels[0].entry.user_sgpr_count, 32);

    for module in [kernel(", i32 inreg %n"), kernel(", i32 inreg %n").replace(" #0 {", " {")] {
        let outside_hsa = compile(22, "amdgcn--", "gfx942", &module);
        assert_eq!(codes(&outside_hsa), [Code::PrologueOffset]);
        let text = llvm("llvm-objdump", ["-d", "-"], fixed(&outside_hsa)).text();
        assert!(text.lines().find(|line| line.contains("s_load")).unwrap().contains(", 0x24 "), "{text}");
    }
    for triple in ["amdgcn-amd-amdpal", "amdgcn-mesa-mesa3d"] {
        assert_eq!(codes(&compile(22, triple, "gfx942", &kernel(""))), []);
    }
}

#[test]
fn clangs_containers_are_read() {
    const SOURCE: &str = r#"struct dim3 { unsigned x, y, z; };
        extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
        __attribute__((global)) void k(int *out) { *out = 1; }"#;
    let modes: [(&[&str], &str, _); _] = [
        (&["--no-offload-new-driver"], "3", MemberKind::CodeObject),
        (&["--no-offload-new-driver", "--offload-compress"], "2", MemberKind::CodeObject),
        (&["--offload-new-driver", "--offload-compress"], "3", MemberKind::CodeObject),
        (&["--no-offload-new-driver", "--target=x86_64-pc-windows-msvc"], "3", MemberKind::CodeObject),
        (&["--no-offload-new-driver", "-fgpu-rdc"], "3", MemberKind::Bitcode),
        (&["--offload-new-driver", "-fgpu-rdc"], "3", MemberKind::Bitcode),
    ];
    for (flags, bundle_version, kind) in modes {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("k.hip"), SOURCE).unwrap();
        let mut clang = std::process::Command::new(tools::folder(22).join("clang"));
        clang.current_dir(&folder).env("COMPRESSED_BUNDLE_FORMAT_VERSION", bundle_version).args(flags);
        clang.args([
            "-nogpulib",
            "-nogpuinc",
            "--offload-arch=gfx90a:xnack+,gfx942",
            "-O2",
            "-c",
            "k.hip",
            "-o",
            "k.o",
        ]);
        run(&mut clang, "").bytes();
        let object = fs::read(folder.path().join("k.o")).unwrap();
        let members = container::walk(&object, |member| (member.place.target.clone().unwrap(), member.kind));
        let mut members: Vec<_> = members.into_iter().map(Result::unwrap).collect();
        members.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(members, [("gfx90a:xnack+".to_owned(), kind), ("gfx942".to_owned(), kind)], "{flags:?}");
        assert_eq!(codes(&object), []);
    }
}
