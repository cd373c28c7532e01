//! What must hold of a kernel, of a code object, and of the place where it was found.

use std::collections::HashSet;
use std::path::Path;

use kernarg_abi::descriptor::BitField;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::layout::{align_up, explicit_base};
use kernarg_abi::metadata::{Arg, ValueKind};
use kernarg_abi::target::{Features, Processor};
use kernarg_abi::user_sgprs::sgpr_names;
use kernarg_abi::{DWORD, Target};
use kernarg_object::flow;
use kernarg_object::isa::Isa;
use kernarg_object::prologue::{self, Fault};
use kernarg_object::{CodeObject, Function, Kernel};

use super::Code;
use crate::scan::Found;

/// The hardware keeps no lower bits of a kernel's address.
const ENTRY_ALIGN: u64 = 256;

/// A broken rule, and what breaks it.
pub type Violation = (Code, String);

/// The rules that concern a code object as a whole.
pub fn of_code_object(object: &CodeObject, found: &Found) -> Vec<Violation> {
    let (target, id) = (&object.target, object.target_id());
    if !target.processor.is_specified() {
        let message = format!("the processor ({id}) is unknown, so only the metadata is checked");
        return vec![(Code::UnknownProcessor, message)];
    }
    let mut violations = Vec::new();
    match &found.member.place.target {
        Some(label) if !label_fits(label, target) => {
            violations
                .push((Code::TargetMismatch, format!("the entry is for {label}, but its code object is for {id}")));
        }
        Some(_) => {}
        None => violations.extend(folder(found, target)),
    }
    if let Some(listed) = object.metadata_target.as_ref().filter(|listed| !names_processor(listed, target)) {
        violations.push((Code::MetadataMismatch, format!("the metadata is for {listed}, but the ELF header for {id}")));
    }
    if !object.has_metadata && !object.kernels.is_empty() {
        violations.push((Code::MetadataMissing, "there is no metadata, so HIP cannot launch the kernels".to_owned()));
    }
    for undefined in &object.undefined_kernels {
        let message = format!("the metadata lists `{}`, but there is no such descriptor", undefined.symbol);
        violations.push((Code::MetadataMismatch, message));
    }
    violations
}

fn names_processor(id: &str, target: &Target) -> bool {
    // Code object v3 joined the settings on with `+`.
    id.split([':', '+']).next() == Some(target.processor.name)
}

/// The runtime picks an entry by its label, which must therefore state every setting that the code depends on.
fn label_fits(label: &str, target: &Target) -> bool {
    let needed = target.to_string();
    names_processor(label, target) && needed.split(':').skip(1).all(|setting| label.split(':').any(|it| it == setting))
}

fn folder(found: &Found, target: &Target) -> Option<Violation> {
    let paths = [found.file].into_iter().chain(found.member.place.files());
    let folders = paths.filter_map(|path| Path::new(path).parent()).flatten().filter_map(|name| name.to_str());
    let folder = folders.filter(|name| name.starts_with("gfx")).filter_map(Processor::by_name).last()?;
    let is_family = folder.has(Features::GENERIC) || target.has(Features::GENERIC);
    (folder != target.processor && !is_family)
        .then(|| (Code::FolderMismatch, format!("the code object is for {target}, but its folder is {folder}")))
}

/// The rules that concern one kernel.
pub fn of_kernel(kernel: &Kernel, object: &CodeObject) -> Vec<Violation> {
    let mut rules = KernelRules { kernel, target: &object.target, violations: Vec::new() };
    if object.target.processor.is_specified() {
        rules.user_sgprs();
        rules.preload();
        rules.entry_point();
    }
    rules.metadata(object.has_metadata);
    rules.arguments();
    rules.loads();
    rules.violations
}

/// Outside HSA there is only code, in which LLVM's prologues can be recognised.
pub fn of_function(function: &Function, target: &Target) -> Option<Violation> {
    let isa = Isa::of(target.processor.name).filter(|_| target.needs_prologue())?;
    let (code, base) = (function.code.bytes, explicit_base(target));
    if base != 0 && prologue::registers_of_llvm_prologue(isa, code).is_some() {
        let message = format!("the prologue loads from byte 0, but the arguments start at byte {base}");
        return Some((Code::PrologueOffset, message));
    }
    prologue::placeholder(isa, code).map(prologue_violation)
}

fn prologue_violation(fault: Fault) -> Violation {
    let code = match fault {
        Fault::Trap(_) => Code::PrologueTrap,
        Fault::Nops => Code::PrologueNops,
        Fault::Missing => Code::PrologueMissing,
        Fault::WrongValue { .. } => Code::PrologueWrongValue,
        Fault::Clobbers(_) => Code::PrologueClobber,
        Fault::NoWait(_) => Code::PrologueNoWait,
        Fault::NoArrival(_) => Code::PrologueNoArrival,
        Fault::Undecided(_) => Code::PrologueUndecided,
    };
    (code, fault.to_string())
}

struct KernelRules<'a> {
    kernel: &'a Kernel<'a>,
    target: &'a Target,
    violations: Vec<Violation>,
}

impl KernelRules<'_> {
    fn report(&mut self, code: Code, message: String) {
        self.violations.push((code, message));
    }

    fn user_sgprs(&mut self) {
        let (entry, processor) = (&self.kernel.entry, self.target.processor);
        let (count, needed, limit) = (entry.user_sgpr_count, entry.preload_sgprs().end, processor.max_user_sgprs);
        if count < needed {
            let (inputs, preloaded) = (entry.inputs.sgprs(), entry.preload.length);
            let message =
                format!("the user SGPR count is {count}, but inputs take {inputs} and preloading {preloaded}");
            self.report(Code::UserSgprsTooFew, message);
        }
        if count.max(needed) > limit {
            let message = format!("the kernel asks for {} user SGPRs, but {processor} has {limit}", count.max(needed));
            self.report(Code::UserSgprsTooMany, message);
        }
    }

    fn preload(&mut self) {
        let (kernel, processor) = (self.kernel, self.target.processor);
        let (window, sgprs) = (kernel.entry.preload, kernel.entry.preload_sgprs());
        if window.length == 0 {
            return;
        }
        if !self.target.can_preload() {
            let message = format!("the preload length is {}, but {processor} cannot preload", window.length);
            return self.report(Code::PreloadUnsupported, message);
        }
        let (start, end) = (u64::from(window.offset) * DWORD, u64::from(window.offset + window.length) * DWORD);
        if let Some(size) = kernel.kernarg_size().filter(|&size| end > align_up(size, DWORD)) {
            let message = format!("bytes {start}..{end} are preloaded, but the segment has {size}");
            self.report(Code::PreloadPastSegment, message);
        }
        if let Some(allocated) = kernel.descriptor.allocated_sgprs(processor).filter(|&count| sgprs.end > count) {
            let message = format!("preloading fills {}, but only {allocated} SGPRs are allocated", sgpr_names(&sgprs));
            self.report(Code::PreloadPastAllocation, message);
        }
    }

    fn entry_point(&mut self) {
        let kernel = self.kernel;
        let Some(code) = kernel.code else {
            return self.report(Code::EntryInvalid, "the descriptor's entry offset points outside the code".to_owned());
        };
        if !code.address.is_multiple_of(ENTRY_ALIGN) {
            let message = format!("the entry point, {:#x}, is not a multiple of {ENTRY_ALIGN}", code.address);
            return self.report(Code::EntryInvalid, message);
        }
        if kernel.entry.preload.length != 0 && self.target.needs_prologue() {
            let fault = prologue::evaluate(code.bytes, &kernel.descriptor, self.target).err();
            self.violations.extend(fault.map(prologue_violation));
        }
    }

    fn metadata(&mut self, has_metadata: bool) {
        let descriptor = &self.kernel.descriptor;
        let Some(metadata) = &self.kernel.metadata else {
            if has_metadata {
                self.report(Code::MetadataMismatch, "the kernel has a descriptor, but no metadata".to_owned());
            }
            return;
        };
        let wave_size = if descriptor.get(BitField::WAVE32) != 0 { 32 } else { 64 };
        // A descriptor's kernarg size of 0 leaves it unspecified.
        let kernarg_size = metadata.kernarg_segment_size.filter(|_| descriptor.get(BitField::KERNARG_SIZE) != 0);
        let facts = [
            ("kernarg size", descriptor.get(BitField::KERNARG_SIZE), kernarg_size),
            ("LDS size", descriptor.get(BitField::GROUP_SEGMENT_SIZE), metadata.group_segment_fixed_size),
            ("scratch size", descriptor.get(BitField::PRIVATE_SEGMENT_SIZE), metadata.private_segment_fixed_size),
            ("wave size", wave_size, metadata.wavefront_size),
        ];
        for (what, described, listed) in facts {
            if let Some(listed) = listed.filter(|&listed| listed != described) {
                let message = format!("the {what} is {described} in the descriptor, but {listed} in the metadata");
                self.report(Code::MetadataMismatch, message);
            }
        }
    }

    fn arguments(&mut self) {
        let args = self.kernel.args();
        let end = |arg: &Arg| arg.offset.saturating_add(arg.size);
        let describe = |index: usize| {
            let arg = &args[index];
            let name = arg.name.as_deref().unwrap_or(arg.kind.name());
            format!("argument {index} (`{name}`, bytes {}..{})", arg.offset, end(arg))
        };
        let mut order: Vec<usize> = (0..args.len()).filter(|&index| args[index].size != 0).collect();
        order.sort_by_key(|&index| args[index].offset);
        if let Some(&[first, second]) = order.array_windows().find(|&&[a, b]| end(&args[a]) > args[b].offset) {
            self.report(Code::ArgumentsOverlap, format!("{} overlaps {}", describe(second), describe(first)));
        }
        let mut seen = HashSet::new();
        let is_repeat =
            |arg: &Arg| matches!(arg.kind, ValueKind::Hidden(it) if it != HiddenArg::None && !seen.insert(it));
        if let Some(index) = args.iter().position(is_repeat) {
            self.report(Code::ArgumentDuplicated, format!("{} is listed a second time", describe(index)));
        }
        if let Some(size) = self.kernel.kernarg_size()
            && let Some(&index) = order.iter().find(|&&index| end(&args[index]) > size)
        {
            self.report(Code::ArgumentPastSegment, format!("{} ends past the {size}-byte segment", describe(index)));
        }
    }

    /// A load that only ends past the segment is a compiler's widening of the last argument's.
    fn loads(&mut self) {
        if let (Some(size), Some(code)) = (self.kernel.kernarg_size(), self.kernel.code)
            && let Some(load) = flow::scalar_load_past(self.kernel, self.target, size)
            && let Some(start) = load.offset
        {
            let address = code.address.wrapping_add(load.position as u64);
            let message = format!("`{}` at {address:#x} reads from byte {start} of the {size}-byte segment", load.name);
            self.report(Code::LoadPastSegment, message);
        }
    }
}
