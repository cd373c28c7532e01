//! Makes the table of intrinsics whose uniformity does not follow from their operands, by showing each to `opt`.

use anyhow::{Context, Result};
use kernarg_ir::intrinsics::Intrinsic;

use crate::llvm;

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/kernarg/src/uniformity/sources/table.rs");

/// LLVM goes by an intrinsic's name alone, so without the verifier one signature does for all.
const ARGUMENTS: &[&str] =
    &["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-passes=print<uniformity>", "-disable-verify", "-disable-output"];

/// These cannot be given a false signature: LLVM reads their operands, or replaces the call while loading it.
const UNPROBED: [&str; 4] = ["llvm.dbg.", "llvm.experimental.gc.relocate", "llvm.read_register", "llvm.thread.pointer"];

/// Rewrites the table.
pub fn run() -> Result<()> {
    let is_probed = |name: &&str| !UNPROBED.iter().any(|prefix| name.starts_with(prefix));
    let names: Vec<&str> = Intrinsic::all().map(Intrinsic::name).filter(is_probed).collect();
    let module: String = names.iter().map(|name| probe(name)).collect();
    let report = String::from_utf8(llvm::run("opt", ARGUMENTS, &module)?.stderr)?;

    let (mut divergent, mut uniform) = (Vec::new(), Vec::new());
    for (name, section) in names.iter().zip(report.split("UniformityInfo").skip(1)) {
        if section.contains("DIVERGENT:   %of_uniform") {
            divergent.push(*name);
        } else if !section.contains("DIVERGENT:   %of_divergent") {
            uniform.push(*name);
        }
    }
    let table = format!(
        "//! What LLVM 22 says of intrinsics, sorted by name. Written by `cargo xtask divergence`; do not edit.\n\n\
         /// Divergent although every operand is uniform.\npub(super) static DIVERGENT: &[&str] = &[\n{}];\n\n\
         /// Uniform although an operand is divergent.\npub(super) static ALWAYS_UNIFORM: &[&str] = &[\n{}];\n",
        rows(&divergent),
        rows(&uniform),
    );
    std::fs::write(TABLE, table).context(TABLE)
}

fn probe(name: &str) -> String {
    format!(
        "declare i32 @{name}(i32)
define void @probe.{name}(i32 %divergent) {{
  %of_uniform = call i32 @{name}(i32 0)
  %of_divergent = call i32 @{name}(i32 %divergent)
  ret void
}}
"
    )
}

fn rows(names: &[&str]) -> String {
    names.iter().map(|name| format!("    {name:?},\n")).collect()
}
