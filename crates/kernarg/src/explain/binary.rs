//! Explaining a kernel in a code object: the loads that it executes, and what `check` finds.

use kernarg_abi::metadata::{self, ValueKind};
use kernarg_object::CodeObject;
use kernarg_object::flow::{self, Offsets};

use crate::check::rules::{self, Violation};
use crate::report::{Arg, Kernel, Load, Loads, Obstacle, Place, Warning};

/// Only a vector, a 128-bit integer or a struct is wider.
const WIDEST_SCALAR: u64 = 8;

/// Describes a kernel of `object`. `shared` is what `check` finds wrong with the code object as a whole.
pub(super) fn report(kernel: &kernarg_object::Kernel, object: &CodeObject, shared: &[Violation]) -> Kernel {
    let listed = kernel.metadata.clone().unwrap_or_default();
    let metadata =
        metadata::Kernel { name: kernel.name.clone(), kernarg_segment_size: kernel.kernarg_size(), ..listed };
    let mut report = Kernel::new(&metadata, &object.target, &kernel.entry);
    report.target = object.target_id();
    report.code_object_version = object.version;
    let is_cpp = report.demangled.is_some();
    for arg in &mut report.args {
        arg.obstacle = is_struct(arg, is_cpp).then_some(Obstacle::Struct);
    }
    if let Some(loads) = flow::kernarg_loads(kernel, &object.target, Offsets::All) {
        let loads = describe_loads(loads, kernel.code.map_or(0, |code| code.address), &report.args);
        set_loads(&mut report, loads);
    }
    if object.target.processor.is_specified() {
        report.diagnose();
    }
    let violations = shared.iter().cloned().chain(rules::of_kernel(kernel, object));
    let warning = |(code, message): Violation| Warning { code: code.name(), message, remedy: code.remedy().to_owned() };
    report.warnings = violations.map(warning).collect();
    report
}

/// An argument in memory is used if it is loaded. Whether one in SGPRs is used stays unknown.
fn set_loads(kernel: &mut Kernel, loads: Loads) {
    if loads.incomplete.is_none() && loads.instructions.iter().all(|load| load.args.is_some()) {
        kernel.args.iter_mut().filter(|arg| arg.place == Place::Memory).for_each(|arg| arg.used = Some(false));
    }
    for &index in loads.instructions.iter().flat_map(|load| load.args.iter().flatten()) {
        kernel.args[index].used = Some(true);
    }
    kernel.loads = Some(loads);
}

fn describe_loads(loads: flow::Loads, code_address: u64, args: &[Arg]) -> Loads {
    let address = |position: usize| code_address.wrapping_add(position as u64);
    let mut by_offset: Vec<usize> = (0..args.len()).filter(|&index| args[index].size != 0).collect();
    by_offset.sort_by_key(|&index| args[index].offset);
    let load = |load: &flow::Load| Load {
        address: address(load.position),
        instruction: load.name,
        scalar: load.is_scalar,
        offset: load.bytes().map(|bytes| bytes.start),
        size: load.size,
        args: load.bytes().map(|bytes| {
            let from_first = &by_offset[by_offset.partition_point(|&index| args[index].end() <= bytes.start)..];
            let read = from_first.iter().copied().take_while(|&index| args[index].offset < bytes.end);
            // Only overlapping arguments can outnumber the bytes.
            read.take(load.size.into()).collect()
        }),
        before_first_access: load.is_early,
    };
    let (count, scalar) = (loads.found.len(), loads.found.iter().filter(|load| load.is_scalar).count());
    Loads {
        count,
        scalar,
        vector: count - scalar,
        incomplete: loads.gap.map(|(position, gap)| format!("{gap}, at {:#x}", address(position))),
        instructions: loads.found.iter().map(load).collect(),
    }
}

/// Whether the metadata shows `arg` to be a struct. It does not say so, and a small one passes for a scalar.
fn is_struct(arg: &Arg, is_cpp: bool) -> bool {
    let is_class = |name: &str| !name.contains("__vector") && !name.contains("__int128");
    let has_vector_layout = arg.size.is_power_of_two() && arg.offset.is_multiple_of(WIDEST_SCALAR);
    arg.kind == ValueKind::ByValue
        && arg.size > WIDEST_SCALAR
        && (!has_vector_layout || is_cpp && arg.type_name.as_deref().is_some_and(is_class))
}
