//! A source file for LLVM's assembler, with everything but the kernels' bodies.

use std::fmt::Write;

use super::identifiers::{Identifiers, arg_name};
use super::{Interface, InterfaceError};
use crate::layout::Slot;
use crate::metadata::{self, Metadata};
use crate::prologue::Prologue;
use crate::target::{Features, Triple};
use crate::user_sgprs::sgpr_names;
use crate::{DWORD, Target, descriptor};

/// The largest workgroup, which the metadata allows unless the kernel requires a size.
const MAX_WORKGROUP_SIZE: u64 = 1024;
/// The column of the comments beside symbols.
const COMMENT_COLUMN: usize = 48;

/// A skeleton that assembles as it stands: for each kernel, symbols for its registers and offsets, the prologue, a
/// place for the body and the descriptor; then the metadata of all.
pub fn assembly(kernels: &[Interface<'_>]) -> Result<String, InterfaceError> {
    let Some(target) = kernels.first().map(|kernel| kernel.facts.target) else { return Ok(String::new()) };
    let target_name = format!("{}--{target}", Triple::HSA);
    let mut text = format!(
        "; Written by kernarg. Build it with\n\
         ;   llvm-mc {} -filetype=obj FILE.s -o FILE.o\n\
         ;   ld.lld -shared FILE.o -o FILE.hsaco\n\
         .amdgcn_target \"{target_name}\"\n\
         .amdhsa_code_object_version {}\n",
        assembler_flags(&target),
        target.code_object.number(),
    );
    for (index, kernel) in kernels.iter().enumerate() {
        kernel.check()?;
        let flags = [&target, &kernel.facts.target].map(assembler_flags);
        if flags[0] != flags[1] {
            return Err(InterfaceError::MixedTargets(target.to_string(), kernel.facts.target.to_string()));
        }
        let symbol = symbol(&kernel.metadata.name)?;
        _ = writeln!(text, "\n; ---- {symbol} ----");
        write_symbols(&mut text, kernel);
        write_code(&mut text, kernel, &symbol, index);
        write_descriptor(&mut text, kernel, &symbol);
    }
    let kernels = kernels.iter().map(complete_metadata).collect();
    let metadata =
        Metadata { version: Some(target.code_object.metadata_version()), target: Some(target_name.into()), kernels };
    text += "\n; Keep the register counts and segment sizes here in step with the bodies.\n";
    Ok(text + ".amdgpu_metadata\n" + &metadata.to_yaml() + ".end_amdgpu_metadata\n")
}

fn assembler_flags(target: &Target) -> String {
    let changed = |feature| (target.has(feature) != target.processor.has(feature)).then_some(target.has(feature));
    let settings = [
        ("sramecc", target.sramecc),
        ("xnack", target.xnack),
        ("wavefrontsize64", changed(Features::WAVE32).map(|is_wave32| !is_wave32)),
        ("kernarg-preload", changed(Features::KERNARG_PRELOAD)),
    ];
    let flags =
        settings.into_iter().filter_map(|(name, on)| Some(format!(" -mattr={}{name}", if on? { '+' } else { '-' })));
    format!("-triple={} -mcpu={}{}", Triple::HSA, target.processor, flags.collect::<String>())
}

/// A kernel's name as the assembler reads it. Quotes admit anything that needs no escape.
fn symbol(name: &str) -> Result<String, InterfaceError> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.is_empty() || name.starts_with('.') || name.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
        Err(InterfaceError::UnwritableName(name.to_owned()))
    } else if name.chars().all(is_plain) && !name.starts_with(|c: char| c.is_ascii_digit()) {
        Ok(name.to_owned())
    } else {
        Ok(format!("\"{name}\""))
    }
}

fn write_symbols(text: &mut String, kernel: &Interface<'_>) {
    let (entry, target) = (&kernel.entry, &kernel.facts.target);
    let mut names = Identifiers::default();
    let mut set = |text: &mut String, name: String, value: u64, comment: &str| {
        _ = writeln!(text, "{:COMMENT_COLUMN$} ; {comment}", format!(".set {}, {value}", names.unique(&name)));
    };

    *text += "; Registers at entry. Write s[sgpr_NAME] or s[sgpr_NAME:sgpr_NAME+1].\n";
    for (input, sgprs) in entry.inputs.iter() {
        set(text, format!("sgpr_{}", input.name()), sgprs.start.into(), &sgpr_names(&sgprs));
    }
    let args = || kernel.metadata.args.iter().enumerate().map(|(index, arg)| (arg_name(index, arg), arg));
    for (name, arg) in args() {
        let slot = Slot { offset: arg.offset, size: arg.size };
        let Some((sgprs, dwords)) = entry.preloaded_part(slot) else { continue };
        let (bit, first_byte) = (arg.offset % DWORD * 8, (dwords.start * DWORD).saturating_sub(arg.offset));
        let remark = match () {
            () if dwords != slot.dwords() => {
                format!(", only bytes {first_byte} to {}", (dwords.end * DWORD).min(slot.end()) - arg.offset - 1)
            }
            () if bit != 0 => format!(", from bit {bit}"),
            () => String::new(),
        };
        set(text, format!("sgpr_{name}"), sgprs.start.into(), &(sgpr_names(&sgprs) + &remark));
    }
    for (name, id) in entry.ids(target) {
        match (id.file, id.bits) {
            ("s" | "v", None) => set(text, format!("{}gpr_{name}", id.file), id.number.into(), &id.to_string()),
            _ => _ = writeln!(text, "; {name} is in {id}"),
        }
    }

    if !kernel.metadata.args.is_empty() {
        *text += "; Offsets in the kernarg segment, for what is not preloaded.\n";
    }
    for (name, arg) in args() {
        set(text, format!("offset_{name}"), arg.offset, &format!("size {}", arg.size));
    }
}

fn write_code(text: &mut String, kernel: &Interface<'_>, symbol: &str, index: usize) {
    let (entry, target) = (&kernel.entry, &kernel.facts.target);
    *text += "; The assembler counts the registers that the body names, starting from those initialised at entry.\n";
    _ = writeln!(text, ".set .amdgcn.next_free_sgpr, {}", entry.initialised_sgprs(target));
    _ = writeln!(text, ".set .amdgcn.next_free_vgpr, {}", initialised_vgprs(kernel));
    _ = writeln!(
        text,
        "\n.text\n.globl {symbol}\n.protected {symbol}\n.p2align 8\n.type {symbol},@function\n{symbol}:"
    );
    if let Some(prologue) = Prologue::new(entry).filter(|_| target.needs_prologue()) {
        let label = format!(".Lpreloaded{index}");
        *text += "    ; Firmware without preloading enters here, and other firmware 256 bytes on.\n";
        for instruction in prologue.assembly(&label) {
            _ = writeln!(text, "    {instruction}");
        }
        _ = writeln!(text, ".p2align 8\n{label}:");
    }
    _ = writeln!(
        text,
        "    ; The body goes here.\n    s_endpgm\n.Lend{index}:\n.size {symbol}, .Lend{index} - {symbol}"
    );
}

fn write_descriptor(text: &mut String, kernel: &Interface<'_>, symbol: &str) {
    let target = &kernel.facts.target;
    _ = writeln!(text, "\n.rodata\n.p2align 6\n.amdhsa_kernel {symbol}");
    *text += "    .amdhsa_group_segment_fixed_size 0\n    .amdhsa_private_segment_fixed_size 0\n";
    for (field, value) in descriptor::entry_fields(target, &kernel.entry, kernel.segment_size()) {
        _ = writeln!(text, "    .amdhsa_{} {value}", field.name);
    }
    *text += "    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr\n    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr\n";
    if target.has(Features::UNIFIED_REGISTER_FILE) {
        *text += "    ; AGPRs start here. To use some, add their number to this for .amdhsa_next_free_vgpr.\n";
        *text += "    .amdhsa_accum_offset (.amdgcn.next_free_vgpr + 3) & ~3\n";
    }
    // The assembler's default flushes 32-bit denormals, and the compiler's keeps them.
    *text += "    .amdhsa_float_denorm_mode_32 3\n.end_amdhsa_kernel\n";
}

fn initialised_vgprs(kernel: &Interface<'_>) -> u32 {
    let ids = kernel.entry.workitem_id_registers(&kernel.facts.target);
    ids.into_iter().flatten().map(|id| id.number + 1).fold(1, u32::max)
}

/// Adds the keys that the assembler insists on, as they are for an empty body.
fn complete_metadata<'a>(kernel: &Interface<'a>) -> metadata::Kernel<'a> {
    let group_size =
        kernel.facts.required_group_size.map(|size| size.map(u64::from).into_iter().fold(1, u64::saturating_mul));
    metadata::Kernel {
        group_segment_fixed_size: Some(0),
        private_segment_fixed_size: Some(0),
        max_flat_workgroup_size: Some(group_size.unwrap_or(MAX_WORKGROUP_SIZE)),
        sgpr_count: Some(kernel.entry.initialised_sgprs(&kernel.facts.target).into()),
        vgpr_count: Some(initialised_vgprs(kernel).into()),
        ..kernel.metadata.clone()
    }
}
