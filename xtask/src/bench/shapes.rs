//! Inputs that are large in one way each.

use std::fmt::{self, Write};

/// A way to be large.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shape {
    /// Tiny kernels that each read a hidden argument
    TinyKernels,
    /// A chain of calls
    CallChain,
    /// One kernel with a run of divergent early exits
    EarlyExits,
    /// One kernel with one block, which keeps reading its struct argument
    HugeBlock,
    /// Uniform loops inside each other, around a divergent branch
    NestedLoops,
    /// Arrays of twenty constants for each step
    ConstantArrays,
    /// A chain of metadata nodes
    MetadataChain,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(clap::ValueEnum::to_possible_value(self).unwrap_or_else(|| "".into()).get_name())
    }
}

const KERNEL: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) byref([8 x i32]) %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %b0
";
const END: &str = "  ret void\n}\n";

impl Shape {
    /// A module of `count` steps.
    pub fn module(self, count: usize) -> String {
        let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n");
        text += "declare i32 @llvm.amdgcn.workitem.id.x()\ndeclare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n";
        self.write(&mut text, count).expect("a string takes any text");
        text
    }

    fn write(self, text: &mut String, count: usize) -> fmt::Result {
        let mut steps = (0..count).map(|step| (step, step + 1));
        match self {
            Self::TinyKernels => steps.try_for_each(|(n, _)| {
                writeln!(text, "define amdgpu_kernel void @k{n}(ptr addrspace(1) %out) {{")?;
                writeln!(text, "  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()")?;
                writeln!(text, "  %blocks = load i32, ptr addrspace(4) %hidden")?;
                write!(text, "  store i32 %blocks, ptr addrspace(1) %out\n{END}")
            }),
            Self::CallChain => {
                write!(text, "{KERNEL}b0:\n  call void @f0()\n{END}")?;
                steps.try_for_each(|(n, next)| {
                    write!(text, "define internal void @f{n}() {{\n  call void @f{next}()\n{END}")
                })?;
                write!(text, "define internal void @f{count}() {{\n  call i32 @llvm.amdgcn.workitem.id.x()\n{END}")
            }
            Self::EarlyExits => {
                text.push_str(KERNEL);
                steps.try_for_each(|(n, next)| {
                    writeln!(
                        text,
                        "b{n}:\n  %c{n} = icmp eq i32 %lane, {n}\n  br i1 %c{n}, label %b{count}, label %b{next}"
                    )
                })?;
                write!(text, "b{count}:\n{END}")
            }
            Self::HugeBlock => {
                writeln!(text, "{KERNEL}b0:\n  %s0 = add i32 %lane, 1")?;
                steps.try_for_each(|(n, next)| {
                    writeln!(text, "  %p{n} = getelementptr i32, ptr addrspace(4) %in, i64 {}", n % 8)?;
                    writeln!(text, "  %v{n} = load i32, ptr addrspace(4) %p{n}\n  %s{next} = mul i32 %s{n}, %v{n}")
                })?;
                write!(text, "  store i32 %s{count}, ptr addrspace(1) %out\n{END}")
            }
            Self::NestedLoops => {
                text.push_str(KERNEL);
                steps.clone().try_for_each(|(n, next)| writeln!(text, "b{n}:\n  br label %b{next}"))?;
                writeln!(text, "b{count}:\n  %again = icmp eq ptr addrspace(1) %out, null")?;
                writeln!(text, "  %first = icmp eq i32 %lane, 0\n  br i1 %first, label %side, label %e{count}")?;
                writeln!(text, "side:\n  br label %e{count}")?;
                steps
                    .rev()
                    .try_for_each(|(n, next)| writeln!(text, "e{next}:\n  br i1 %again, label %b{n}, label %e{n}"))?;
                write!(text, "e0:\n{END}")
            }
            Self::ConstantArrays => {
                let values = || (0..10 * count as u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40);
                let ints: Vec<String> = values().map(|value| format!("i32 {value}")).collect();
                let floats: Vec<String> =
                    values().map(|value| format!("double 0x{:X}", (value as f64 / 7.0).to_bits())).collect();
                writeln!(text, "@ints = addrspace(4) constant [{} x i32] [{}]", ints.len(), ints.join(", "))?;
                writeln!(text, "@floats = addrspace(4) constant [{} x double] [{}]", floats.len(), floats.join(", "))?;
                write!(text, "{KERNEL}b0:\n{END}")
            }
            Self::MetadataChain => {
                write!(text, "{KERNEL}b0:\n{END}!chain = !{{!0}}\n")?;
                steps.try_for_each(|(n, next)| writeln!(text, "!{n} = !{{i32 {n}, !{next}}}"))?;
                writeln!(text, "!{count} = !{{}}")
            }
        }
    }
}
