//! What is measured: each job, in kernarg's words and in LLVM's, and its inputs.

use super::inputs::Input;
use super::shapes::Shape;

/// A job. In its commands `IN` stands for the input, and `llvm:TOOL` for the path of a tool.
pub struct Task {
    pub name: &'static str,
    /// The arguments of `kernarg`.
    pub ours: &'static str,
    /// The LLVM commands that do the nearest job.
    pub theirs: &'static [&'static str],
}

macro_rules! opt {
    ($($flags:expr),*) => {
        concat!("opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -amdgpu-kernarg-preload-count=16 IN ", $($flags),*)
    };
}

macro_rules! three_passes {
    () => {
        " -passes=amdgpu-attributor,amdgpu-preload-kernel-arguments,function(amdgpu-lower-kernel-arguments)"
    };
}

/// A job that is the same command for both.
macro_rules! same {
    ($name:literal, $command:expr) => {
        Task { name: $name, ours: $command, theirs: &[$command] }
    };
}

pub const PIPELINE: Task = same!("`opt`, three passes", opt!("-S", three_passes!()));
const BITCODE_PIPELINE: Task = same!("`opt`, three passes, to bitcode", opt!(three_passes!()));
const NO_PASS: Task = same!("`opt`, no pass", opt!("-S"));
const ATTRIBUTOR: Task = same!("`opt`, attributor", opt!("-S -passes=amdgpu-attributor"));
const PRELOAD_PASS: Task = same!("`opt`, preload pass", opt!("-S -passes=amdgpu-preload-kernel-arguments"));
const LOWER: Task = same!("`opt`, lowering", opt!("-S -passes=amdgpu-lower-kernel-arguments"));
const UNIFORMITY: Task = same!("`opt`, uniformity", opt!("-disable-output -passes=print<uniformity>"));

const LLC: &[&str] = &["llc -mcpu=gfx942 -filetype=obj IN -o kernels.o"];
const NOTES: &[&str] = &["llvm-readelf --notes IN"];

const PRELOAD: Task = Task { name: "`preload`", ours: "preload --mcpu gfx942 --llvm 22 IN", theirs: PIPELINE.theirs };
const EXPLAIN: Task = Task { name: "`explain`", ours: "explain --mcpu gfx942 IN", theirs: LLC };
const EXPLAIN_JSON: Task = Task { name: "`explain --json`", ours: "explain --json --mcpu gfx942 IN", theirs: LLC };
const ABI: Task = Task { name: "`abi`", ours: "abi --emit asm IN", theirs: LLC };
const EXPLAIN_BINARY: Task = Task {
    name: "`explain --json`",
    ours: "explain --json IN",
    theirs: &["llvm-readelf --notes IN", "llvm-objdump -d IN"],
};
const EXPLAIN_HTML: Task = Task { name: "`explain --html`", ours: "explain --html page.html IN", ..EXPLAIN_BINARY };
const CHECK: Task = Task { name: "`check`", ours: "check IN", theirs: NOTES };
const FIX: Task = Task { name: "`fix`", ours: "fix IN -o fixed.hsaco", theirs: &["llvm-objcopy IN copy.hsaco"] };
const COMPILE: Task = Task {
    name: "`compile`",
    ours: "compile --llc llvm:llc IN -o kernels.hsaco",
    theirs: &["llc -O3 -filetype=obj IN -o kernels.o", "ld.lld -shared kernels.o -o kernels.hsaco"],
};
const CC: Task = Task {
    name: "`cc`",
    ours: "cc llvm:clang -x hip --offload-arch=gfx942 -nogpuinc -nogpulib -O3 -c IN -o host.o",
    theirs: &["clang -x hip --offload-arch=gfx942 -nogpuinc -nogpulib -O3 -c IN -o host.o"],
};

/// The jobs whose growth is measured on every shape.
pub const SCALING: [Task; 5] = [PIPELINE, BITCODE_PIPELINE, UNIFORMITY, PRELOAD, EXPLAIN_JSON];

const SMALL: Input = Input::Compiled("2 HIP kernels", "-DSMALL -S -emit-llvm", "small.ll");
const HIP: Input = Input::Compiled("108 HIP kernels", "-S -emit-llvm", "large.ll");
const HIP_DEBUG: Input = Input::Compiled("108 HIP kernels, -g", "-g -S -emit-llvm", "debug.ll");
const SMALL_BITCODE: Input = Input::Compiled("2 HIP kernels, bitcode", "-DSMALL -c -emit-llvm", "small.bc");
const DEBUG_BITCODE: Input = Input::Compiled("108 HIP kernels, -g, bitcode", "-g -c -emit-llvm", "debug.bc");
const CODE_OBJECT: Input = Input::Compiled("108 HIP kernels, code object", "-c --no-gpu-bundle-output", "large.hsaco");
const RANDOM: Input = Input::Generated(1000);

pub fn all() -> Vec<(&'static Task, Input)> {
    let extremes = [(Shape::TinyKernels, 10_000), (Shape::HugeBlock, 50_000), (Shape::ConstantArrays, 50_000)];
    let extremes = extremes.map(|(shape, count)| Input::Shape(shape, count));
    let table: [(&Task, &[Input]); _] = [
        (&PIPELINE, &[SMALL, HIP, HIP_DEBUG, RANDOM, Input::LibclcText]),
        (&PIPELINE, &extremes),
        (&BITCODE_PIPELINE, &[SMALL_BITCODE, DEBUG_BITCODE, Input::LibclcBitcode]),
        (&NO_PASS, &[HIP, RANDOM]),
        (&ATTRIBUTOR, &[HIP, RANDOM]),
        (&PRELOAD_PASS, &[HIP, RANDOM]),
        (&LOWER, &[HIP, RANDOM]),
        (&UNIFORMITY, &[SMALL, HIP, RANDOM]),
        (&PRELOAD, &[SMALL, HIP, HIP_DEBUG, RANDOM, Input::LibclcText]),
        (&EXPLAIN, &[SMALL, HIP]),
        (&EXPLAIN_JSON, &[HIP]),
        (&ABI, &[SMALL]),
        (&EXPLAIN_BINARY, &[CODE_OBJECT]),
        (&EXPLAIN_HTML, &[CODE_OBJECT]),
        (&CHECK, &[CODE_OBJECT]),
        (&FIX, &[CODE_OBJECT]),
        (&COMPILE, &[SMALL, HIP]),
        (&CC, &[Input::HipSource]),
    ];
    table.into_iter().flat_map(|(task, inputs)| inputs.iter().map(move |input| (task, input.clone()))).collect()
}
