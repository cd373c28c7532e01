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
    /// The call of the Python module that does it, if there is one.
    pub python: Option<&'static str>,
}

/// A run of `opt` with these flags and passes, which is the same command for both.
macro_rules! opt {
    ($name:literal, $flags:literal, $keywords:literal, $passes:expr) => {{
        const COMMAND: &str = concat!(
            "opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -amdgpu-kernarg-preload-count=16 IN ",
            $flags,
            " -passes=",
            $passes
        );
        let call = concat!(
            "kernarg.opt(IN, '",
            $passes,
            "', mtriple='amdgcn-amd-amdhsa', mcpu='gfx942', preload_count=16, ",
            $keywords,
            ")"
        );
        Task { name: $name, ours: COMMAND, theirs: &[COMMAND], python: Some(call) }
    }};
}

macro_rules! three_passes {
    () => {
        "amdgpu-attributor,amdgpu-preload-kernel-arguments,function(amdgpu-lower-kernel-arguments)"
    };
}

pub const PIPELINE: Task = opt!("`opt`, three passes", "-S", "", three_passes!());
const BITCODE_PIPELINE: Task = opt!("`opt`, three passes, to bitcode", "", "bitcode=True", three_passes!());
const VERIFY: Task = opt!("`opt`, verify", "-S", "", "verify");
const ATTRIBUTOR: Task = opt!("`opt`, attributor", "-S", "", "amdgpu-attributor");
const PRELOAD_PASS: Task = opt!("`opt`, preload pass", "-S", "", "amdgpu-preload-kernel-arguments");
const LOWER: Task = opt!("`opt`, lowering", "-S", "", "amdgpu-lower-kernel-arguments");
const UNIFORMITY: Task = opt!("`opt`, uniformity", "-disable-output", "", "print<uniformity>");

const LLC: &[&str] = &["llc -mcpu=gfx942 -filetype=obj IN -o kernels.o"];
const DISASSEMBLE: &[&str] = &["llvm-readelf --notes IN", "llvm-objdump -d IN"];

impl Task {
    const fn new(name: &'static str, ours: &'static str, theirs: &'static [&'static str]) -> Self {
        Self { name, ours, theirs, python: None }
    }

    const fn or_call(self, call: &'static str) -> Self {
        Self { python: Some(call), ..self }
    }
}

const PRELOAD: Task = Task::new("`preload`", "preload --mcpu gfx942 --llvm 22 IN", PIPELINE.theirs)
    .or_call("kernarg.preload(open(IN, 'rb').read(), 'gfx942', 22)");
const EXPLAIN: Task =
    Task::new("`explain`", "explain --all --mcpu gfx942 IN", LLC).or_call("str(kernarg.explain(IN, 'gfx942'))");
const EXPLAIN_JSON: Task =
    Task::new("`explain --json`", "explain --json --mcpu gfx942 IN", LLC).or_call("kernarg.explain(IN, 'gfx942')");
const ABI: Task = Task::new("`abi`", "abi --emit asm IN", LLC);
const EXPLAIN_BINARY: Task = Task { theirs: DISASSEMBLE, ..EXPLAIN_JSON };
const EXPLAIN_HTML: Task =
    Task::new("`explain --html`", "explain --html page.html IN", DISASSEMBLE).or_call("kernarg.explain(IN).to_html()");
const CHECK: Task = Task::new("`check`", "check IN", &["llvm-readelf --notes IN"]).or_call("kernarg.check(IN)");
pub const CHECK_FOLDER: Task = Task { theirs: &["llvm-readelf --notes OBJECTS"], ..CHECK };
pub const CHECK_LIBRARY: Task =
    Task { theirs: &["llvm-objdump --offloading IN", "llvm-readelf --notes OBJECTS"], ..CHECK };
const FIX: Task = Task::new("`fix`", "fix IN -o fixed.hsaco", &["llvm-objcopy IN copy.hsaco"]);
const COMPILE: Task = Task::new(
    "`compile`",
    "compile --llc llvm:llc IN -o kernels.hsaco",
    &["llc -O3 -filetype=obj IN -o kernels.o", "ld.lld -shared kernels.o -o kernels.hsaco"],
);
const CC: Task = Task::new(
    "`cc`",
    "cc llvm:clang -x hip --offload-arch=gfx942 -nogpuinc -nogpulib -O3 -c IN -o host.o",
    &["clang -x hip --offload-arch=gfx942 -nogpuinc -nogpulib -O3 -c IN -o host.o"],
);

/// The jobs whose growth is measured on every shape.
pub const SCALING: [Task; 5] = [PIPELINE, BITCODE_PIPELINE, UNIFORMITY, PRELOAD, EXPLAIN_JSON];

const SMALL: Input = Input::Compiled("2 HIP kernels", "-DSMALL -S -emit-llvm", "small.ll");
const HIP: Input = Input::Compiled("108 HIP kernels", "-S -emit-llvm", "large.ll");
const HIP_DEBUG: Input = Input::Compiled("108 HIP kernels, -g", "-g -S -emit-llvm", "debug.ll");
const SMALL_BITCODE: Input = Input::Compiled("2 HIP kernels, bitcode", "-DSMALL -c -emit-llvm", "small.bc");
const DEBUG_BITCODE: Input = Input::Compiled("108 HIP kernels, -g, bitcode", "-g -c -emit-llvm", "debug.bc");
const CODE_OBJECT: Input = Input::Compiled("108 HIP kernels, code object", "-c --no-gpu-bundle-output", "large.hsaco");
const RANDOM: Input = Input::Generated { seed: 1, kernels: 1000, body_size: 8 };
const LONG_RANDOM: Input = Input::Generated { seed: 2027, kernels: 2000, body_size: 60 };

pub fn all() -> Vec<(&'static Task, Input)> {
    let extremes = [(Shape::TinyKernels, 10_000), (Shape::HugeBlock, 50_000), (Shape::ConstantArrays, 50_000)];
    let extremes = extremes.map(|(shape, count)| Input::Shape(shape, count));
    let table: [(&Task, &[Input]); _] = [
        (&PIPELINE, &[SMALL, HIP, HIP_DEBUG, RANDOM, LONG_RANDOM, Input::LibclcText]),
        (&PIPELINE, &extremes),
        (&BITCODE_PIPELINE, &[SMALL_BITCODE, DEBUG_BITCODE, Input::LibclcBitcode]),
        (&VERIFY, &[HIP, RANDOM]),
        (&ATTRIBUTOR, &[HIP, RANDOM]),
        (&PRELOAD_PASS, &[HIP, RANDOM]),
        // `opt`'s preload pass takes quadratic time on this many kernels.
        (&LOWER, &[HIP, RANDOM, Input::Shape(Shape::TinyKernels, 100_000)]),
        (&UNIFORMITY, &[SMALL, HIP, RANDOM]),
        (&PRELOAD, &[SMALL, HIP, HIP_DEBUG, RANDOM, LONG_RANDOM, Input::LibclcText]),
        (&EXPLAIN, &[SMALL, HIP]),
        (&EXPLAIN_JSON, &[HIP, DEBUG_BITCODE]),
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
