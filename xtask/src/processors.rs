//! Makes the processor table of `kernarg-abi` by compiling small probes for every processor.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result};

use crate::llvm;

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/kernarg-abi/src/target/table.rs");
const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";

/// Asks for every input and for more preloading than any processor has.
const KERNEL_PROBE: &str = r#"
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, [64 x i32] inreg %filler) {
  %item = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  store volatile i32 %item, ptr addrspace(1) %out
  store volatile i32 %group, ptr addrspace(1) %out
  ret void
}
"#;

/// The attributor completes the range of waves, and hands cluster dimensions down only where there are clusters.
const ATTRIBUTOR_PROBE: &str = r#"
define internal void @f() "callee" { ret void }
define amdgpu_kernel void @k() "amdgpu-cluster-dims"="2,1,1" "amdgpu-waves-per-eu"="5" { call void @f()
  ret void }
"#;

/// The cast is divergent only where each lane's scratch has flat addresses of its own.
const SCRATCH_PROBE: &str = "define void @f() { addrspacecast ptr addrspace(5) null to ptr\n ret void }";

const VERSION_PROBE: &str =
    ".byte .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_minor, .amdgcn.gfx_generation_stepping";

/// The features that show as a piece of text in the probe's assembly.
const TELLTALES: [(&str, &str); 10] = [
    ("KERNARG_PRELOAD", ".amdhsa_user_sgpr_kernarg_preload_length"),
    ("PRELOAD_PROLOGUE", "s_branch"),
    ("ARCHITECTED_FLAT_SCRATCH", ".amdhsa_enable_private_segment"),
    ("ARCHITECTED_SGPRS", "ttmp9"),
    ("PACKED_WORKITEM_IDS", "v_bfe_u32"),
    ("USER_SGPR_PADDING", ".amdhsa_user_sgpr_count 13"),
    ("WAVE32", ".amdhsa_wavefront_size32 1"),
    ("WORKGROUP_PROCESSORS", ".workgroup_processor_mode"),
    ("AGPRS", ".agpr_count"),
    ("UNIFIED_REGISTER_FILE", ".amdhsa_accum_offset"),
];

/// The features that show in the ELF header's `e_flags`, with their masks.
const FLAG_MASKS: [(&str, u32); 3] = [("XNACK", 0x300), ("SRAMECC", 0xc00), ("GENERIC", 0xff00_0000)];
const E_FLAGS_OFFSET: usize = 48;

/// Where nothing can be preloaded the limit cannot be probed; this one is from LLVM's AMDGPU manual.
const DOCUMENTED_USER_SGPRS: u32 = 16;

/// Rewrites the table.
pub fn run() -> Result<()> {
    let mut aliases: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for name in names()? {
        let assembly = compile(&name)?;
        let canonical = after(&assembly, "amdhsa.target:")?.trim_start_matches("amdgcn-amd-amdhsa--");
        aliases.entry(canonical.to_owned()).or_default().extend((canonical != name).then_some(name));
    }
    let mut rows = aliases.iter().map(|(name, aliases)| row(name, aliases)).collect::<Result<Vec<_>>>()?;
    rows.sort();

    let mut table = String::from(
        "//! The processors of LLVM 22. Written by `cargo xtask processors`; do not edit.\n\n\
         use super::{Features as F, IsaVersion, Processor};\n\n\
         #[rustfmt::skip]\npub(super) static PROCESSORS: &[Processor] = &[\n",
    );
    for (_, row) in rows {
        writeln!(table, "    {row},")?;
    }
    std::fs::write(TABLE, table + "];\n").context(TABLE)
}

/// The names that `-mcpu` takes, less the two that stand for no processor.
fn names() -> Result<Vec<String>> {
    let help = String::from_utf8(llvm::run("llc", &[TRIPLE, "-mcpu=help"], "")?.stderr)?;
    let lines = help.lines().filter(|line| line.ends_with(" processor."));
    let names = lines.filter_map(|line| line.split_whitespace().next());
    Ok(names.filter(|name| !name.starts_with("generic")).map(str::to_owned).collect())
}

fn compile(name: &str) -> Result<String> {
    llvm::text("llc", &[TRIPLE, &format!("-mcpu={name}")], KERNEL_PROBE)
}

/// The word that follows the first `label`.
fn after<'a>(text: &'a str, label: &str) -> Result<&'a str> {
    let rest = text.split_once(label).map(|(_, rest)| rest);
    rest.and_then(|rest| rest.split_whitespace().next()).with_context(|| format!("LLVM printed no `{label}`"))
}

/// A processor's ISA version, for sorting, and its row.
fn row(name: &str, aliases: &[String]) -> Result<([u8; 3], String)> {
    let cpu = format!("-mcpu={name}");
    let assembly = compile(name)?;
    let object = llvm::run("llc", &[TRIPLE, &cpu, "-filetype=obj"], "")?.stdout;
    let flags = u32::from_le_bytes(*object[E_FLAGS_OFFSET..].first_chunk().context("the ELF header is cut short")?);
    let inferred = llvm::text("opt", &[TRIPLE, &cpu, "-S", "-passes=amdgpu-attributor"], ATTRIBUTOR_PROBE)?;

    let mut features: Vec<_> = TELLTALES.iter().filter(|(_, text)| assembly.contains(text)).map(|row| row.0).collect();
    features.extend(FLAG_MASKS.iter().filter(|(_, mask)| flags & mask != 0).map(|row| row.0));
    features.extend((inferred.matches("amdgpu-cluster-dims").count() == 2).then_some("CLUSTERS"));
    let uniformity = llvm::run("opt", &[TRIPLE, &cpu, "-disable-output", "-passes=print<uniformity>"], SCRATCH_PROBE)?;
    features.extend(String::from_utf8(uniformity.stderr)?.contains("DIVERGENT").then_some("GLOBAL_SCRATCH"));
    let features = features.iter().map(|feature| format!("F::{feature}")).collect::<Vec<_>>().join(", ");

    let version @ [major, minor, stepping] = isa_version(&cpu)?;
    let (machine, max_user_sgprs) = (flags as u8, max_user_sgprs(&assembly)?);
    let max_waves_per_eu = after(&inferred, r#""amdgpu-waves-per-eu"="5,"#)?.trim_end_matches('"');
    let row = format!(
        "Processor {{ name: {name:?}, aliases: &{aliases:?}, elf_machine: {machine:#04x}, \
         version: IsaVersion {{ major: {major}, minor: {minor}, stepping: {stepping} }}, \
         max_user_sgprs: {max_user_sgprs}, max_waves_per_eu: {max_waves_per_eu}, features: F::of(&[{features}]) }}"
    );
    Ok((version, row))
}

fn isa_version(cpu: &str) -> Result<[u8; 3]> {
    let listing = llvm::text("llvm-mc", &["-triple=amdgcn-amd-amdhsa", cpu], VERSION_PROBE)?;
    let bytes = listing.lines().filter_map(|line| line.trim().strip_prefix(".byte")?.trim().parse().ok());
    bytes.collect::<Vec<u8>>().try_into().ok().context("llvm-mc printed no ISA version")
}

/// Adds up the probe's user SGPRs, since LLVM 22 prints a count of 32 as 0.
fn max_user_sgprs(assembly: &str) -> Result<u32> {
    let Ok(preloaded) = after(assembly, "kernarg_preload_length") else { return Ok(DOCUMENTED_USER_SGPRS) };
    let inputs = [
        ("private_segment_buffer", 4),
        ("dispatch_ptr", 2),
        ("queue_ptr", 2),
        ("kernarg_segment_ptr", 2),
        ("dispatch_id", 2),
        ("flat_scratch_init", 2),
    ];
    let enabled = inputs.iter().filter(|(input, _)| assembly.contains(&format!(".amdhsa_user_sgpr_{input} 1")));
    Ok(preloaded.parse::<u32>()? + enabled.map(|(_, sgprs)| sgprs).sum::<u32>())
}
