//! `kernarg cc` around clang, compared with clang alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Run, kernarg, run};
use crate::tools::folder;

const KERNARG: &str = env!("CARGO_BIN_EXE_kernarg");
const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/hip-cmake");
const HIP: &str = "-O2 -nogpuinc -nogpulib --offload-arch=gfx942 -Iinclude";
const OPENCL: &str = "-O2 -nogpulib -target amdgcn-amd-amdhsa -mcpu=gfx942 -fdebug-compilation-dir=.";
const SHARED: &str = "-shared -fPIC -no-hip-rt";

/// A folder with the sources, in which clang is run by itself or through the launcher.
struct Build {
    folder: TempDir,
    launcher: bool,
}

impl Build {
    fn pair() -> [Self; 2] {
        [false, true].map(|launcher| {
            let build = Self { folder: tempfile::tempdir().unwrap(), launcher };
            fs::create_dir_all(build.path("include/hip")).unwrap();
            fs::create_dir(build.path("tmp")).unwrap();
            let header = "include/hip/hip_runtime.h";
            fs::copy(format!("{EXAMPLE}/no-rocm/{header}"), build.path(header)).unwrap();
            build.write("k.hip", include_str!("../fixtures/launcher.hip"));
            build.write("other.hip", "__attribute__((device)) float elsewhere(float x) { return x + 1; }");
            build.write("k.cl", "typedef struct { int a, b; } P; kernel void k(global int *o, P p) { *o = p.b; }");
            build
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let names = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().file_name().display().to_string());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }

    /// Runs clang with `flags`, which are split at spaces, and then `more`.
    fn clang(&self, flags: &str, more: &[&str]) -> Run {
        let clang = folder(22).join("clang");
        let mut command = Command::new(if self.launcher { Path::new(KERNARG) } else { &clang });
        if self.launcher {
            command.arg("cc").arg(&clang);
        }
        command.args(flags.split_whitespace()).args(more).current_dir(&self.folder).env("TMPDIR", self.path("tmp"));
        let run = run(&mut command, self.read("k.cl"));
        let left: Vec<_> = fs::read_dir(self.path("tmp")).unwrap().collect();
        assert!(!self.launcher || left.is_empty(), "{left:?}");
        run
    }
}

/// Runs one command both ways, and asserts that only the contents of the outputs differ.
#[track_caller]
fn alike(builds: &[Build; 2], flags: &str, more: &[&str]) -> Run {
    let [plain, launched] = builds.each_ref().map(|build| build.clang(flags, more));
    assert_eq!((launched.status, &launched.stderr), (plain.status, &plain.stderr), "{flags}");
    assert_eq!(String::from_utf8_lossy(&launched.stdout), String::from_utf8_lossy(&plain.stdout), "{flags}");
    assert_eq!(builds[1].files(), builds[0].files(), "{flags}");
    launched
}

fn kernels(binary: &Path) -> Vec<Value> {
    kernarg([Path::new("check"), Path::new("--deny-warnings"), binary], "").text();
    let report = kernarg([Path::new("explain"), Path::new("--json"), binary], "").bytes();
    let mut kernels = serde_json::from_slice::<Value>(&report).unwrap()["kernels"].as_array().unwrap().clone();
    kernels.sort_by_key(|kernel| format!("{} {}", kernel["name"], kernel["target"]));
    kernels
}

/// Asserts that there are `count` kernels with one launch interface in both binaries, which load only in the first.
#[track_caller]
fn assert_preloaded([plain, launched]: [PathBuf; 2], count: usize) {
    let interface = |kernel: &Value| {
        let args = kernel["args"].as_array().unwrap().iter().map(|arg| ["kind", "offset", "size"].map(|key| &arg[key]));
        format!(
            "{:?}",
            (["name", "target", "kernarg_size", "kernarg_align"].map(|key| &kernel[key]), Vec::from_iter(args))
        )
    };
    let (before, after) = (kernels(&plain), kernels(&launched));
    assert_eq!((before.len(), after.len()), (count, count));
    for (before, after) in before.iter().zip(&after) {
        assert_eq!(interface(after), interface(before));
        assert!(before["loads"]["count"] != 0 && after["loads"]["count"] == 0, "{after:#}");
    }
}

fn both(builds: &[Build; 2], name: &str) -> [PathBuf; 2] {
    builds.each_ref().map(|build| build.path(name))
}

#[test]
fn each_target_is_preloaded_under_both_drivers() {
    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        let builds = Build::pair();
        let targets = "--offload-arch=gfx90a:xnack- --offload-arch=gfx950";
        alike(&builds, &format!("{HIP} {driver} {targets} -g -MD -MF k.d -c k.hip"), &[]).text();
        assert_preloaded(both(&builds, "k.o"), 3);
        assert_eq!(builds[1].read("k.d"), builds[0].read("k.d"));
    }
}

#[test]
fn relocatable_device_code_is_preloaded_in_one_command_or_two() {
    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        let (builds, flags) = (Build::pair(), format!("{HIP} {driver} -fgpu-rdc -Qunused-arguments {SHARED}"));
        alike(&builds, &format!("{flags} -DCALLS_OUT k.hip other.hip -o one.so"), &[]).text();
        assert_preloaded(both(&builds, "one.so"), 2);
        alike(&builds, &format!("{flags} -DCALLS_OUT -c k.hip other.hip"), &[]).text();
        alike(&builds, &format!("{flags} --hip-link k.o other.o -o two.so"), &[]).text();
        assert_preloaded(both(&builds, "two.so"), 2);
    }
}

#[test]
fn other_ways_to_a_code_object_are_preloaded() {
    let cases = [
        format!("{OPENCL} k.cl"),
        format!("{OPENCL} -cl-fast-relaxed-math -ffp-contract=fast -c k.cl"),
        format!("{HIP} -ffast-math -g -c k.hip"),
        format!("{HIP} -ffast-math -g --offload-new-driver -c k.hip"),
        format!("{HIP} --cuda-device-only -c k.hip"),
        format!("{HIP} -save-temps -c k.hip"),
        format!("{HIP} --offload-compress -fno-offload-uniform-block -c k.hip"),
        format!("{HIP} -mllvm -amdgpu-kernarg-preload-count=16 -c k.hip"),
    ];
    for flags in cases {
        let builds = Build::pair();
        alike(&builds, &flags, &["-o", "out"]).text();
        assert_preloaded(both(&builds, "out"), 1);
    }
}

#[test]
fn response_files_and_odd_arguments_arrive_whole() {
    let builds = Build::pair();
    for build in &builds {
        build.write("outer.rsp", "-c @inner.rsp\r\n");
        build.write("inner.rsp", &format!("{HIP} \"k.hip\""));
    }
    let output = "a \"b\" $(touch c) \\ é\n.o";
    alike(&builds, "@outer.rsp", &["-DTEXT=\"$HOME `id`\"", "-o", output]).text();
    assert_preloaded(both(&builds, output), 1);
}

#[test]
fn warnings_and_errors_are_the_compilers() {
    let builds = Build::pair();
    let warned = alike(&builds, &format!("{HIP} -DWARNS -Wall -pie -c k.hip"), &[]);
    let sources = ["argument unused", "unused variable", "from the code generator"];
    assert!(sources.iter().all(|text| warned.stderr.contains(text)), "{}", warned.stderr);
    assert!(kernels(&builds[1].path("k.o")).iter().any(|kernel| kernel["preload_length"] != 0));
    for fault in ["-DWARNS -Werror=attribute-warning", "-Dsize=;", "--no-such-flag", "missing.hip"] {
        alike(&builds, &format!("{HIP} -c k.hip {fault}"), &[]).error();
    }
}

#[test]
fn the_code_generator_gets_the_languages_flags() {
    // With this flag, and only by it, the code generator fuses what the pragma keeps apart in the IR.
    let source = "__attribute__((device, used)) float f(float a, float b, float c) {
        _Pragma(\"clang fp contract(off)\") return a * b + c; }";
    let builds = Build::pair();
    builds.iter().for_each(|build| build.write("k.hip", source));
    for (flag, fuses) in [("-ffp-contract=fast", true), ("-ffp-contract=on", false)] {
        let flags = format!("{HIP} {flag} -cuid=a -Wno-such-warning -DA=1 -DA=2 --cuda-device-only -S k.hip -o -");
        assert_eq!(alike(&builds, &flags, &[]).text().contains("v_fma"), fuses);
    }
}

#[test]
fn commands_that_make_nothing_to_preload_pass_through() {
    let builds = Build::pair();
    for flags in ["--version", &format!("{HIP} -E k.hip -cuid=a"), &format!("{HIP} -fsyntax-only k.hip")] {
        alike(&builds, flags, &[]).text();
    }
    let old = "-nogpuinc -nogpulib -Iinclude --offload-arch=gfx908 -c k.hip";
    for flags in ["-x c -c /dev/null", old] {
        alike(&builds, flags, &["-o", "out"]).text();
        assert_eq!(builds[1].read("out"), builds[0].read("out"));
    }
}

#[test]
fn modes_that_cannot_be_handled_build_unchanged_with_one_warning() {
    let cases = [
        ("-emit-llvm k.cl", "-emit-llvm"),
        ("-flto=thin k.cl", "ThinLTO"),
        ("-fsave-optimization-record k.cl", "-fsave-optimization-record"),
        ("-MJ k.json k.cl", "-MJ"),
        ("-x cl -", "pipe"),
    ];
    for (flags, cause) in cases {
        let builds = Build::pair();
        let [_, launched] = builds.each_ref().map(|build| build.clang(&format!("{OPENCL} -c -o out {flags}"), &[]));
        assert!(launched.stderr.lines().count() == 1 && launched.stderr.contains(cause), "{}", launched.stderr);
        assert_eq!((launched.status, builds[1].files()), (Some(0), builds[0].files()));
        assert_eq!(builds[1].read("out"), builds[0].read("out"));
    }
}

#[test]
fn a_link_that_makes_a_faulty_kernel_fails_and_leaves_nothing() {
    // LLVM 22 gives a kernel with 32 user SGPRs a count of zero.
    let [_, build] = Build::pair();
    let params: Vec<_> = (0..30).map(|index| format!("i32 inreg %a{index}")).collect();
    let waived = r#""amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-lds-kernel-id""#;
    let ir = format!("define amdgpu_kernel void @k({}) {waived} {{ ret void }}", params.join(", "));
    let target = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj"];
    fs::write(build.path("k.o"), crate::tools::llvm("llc", target, ir).bytes()).unwrap();
    let error = build.clang("-target amdgcn-amd-amdhsa -mcpu=gfx1250 k.o -o out", &[]).error();
    assert!(error.contains("fails its check") && !build.path("out").exists(), "{error}");
}

#[test]
fn the_example_builds_with_and_without_rdc() {
    for rdc in ["OFF", "ON"] {
        let folders = [String::new(), format!("{KERNARG};cc")].map(|launcher| {
            let build = tempfile::tempdir().unwrap();
            let settings = [
                format!("-DCMAKE_HIP_COMPILER={}", folder(22).join("clang++").display()),
                format!("-DCMAKE_HIP_COMPILER_LAUNCHER={launcher}"),
                format!("-DRDC={rdc}"),
            ];
            run(Command::new("cmake").args(settings).args(["-S", EXAMPLE, "-B"]).arg(build.path()), "").text();
            let built = run(Command::new("cmake").arg("--build").arg(build.path()), "");
            assert_eq!((built.status, &*built.stderr), (Some(0), ""));
            build
        });
        assert_preloaded(folders.each_ref().map(|build| build.path().join("libkernels.so")), 10);
    }
}
