//! The upgrades that LLVM applies to bitcode but not to text.

use super::{constant_expressions, host_layouts};
use crate::verify::fits_type;
use crate::{Attr, AttrKind, AttrSet, DataLayout, Entity, Error, Global, Inst, Module, Op, Result, Tables, intrinsics};

const UNSAFE_ATOMICS: &str = "amdgpu-unsafe-fp-atomics";
const IMPLICIT_SECTION: &str = "implicit-section-name";

/// What [`UNSAFE_ATOMICS`] on a function becomes on each of its floating-point atomics.
const UNSAFE_ATOMIC_KINDS: [&str; 3] =
    ["amdgpu.no.fine.grained.host.memory", "amdgpu.no.remote.memory.access", "amdgpu.ignore.denormal.mode"];

pub(super) fn upgrade(module: &mut Module) -> Result<()> {
    constant_expressions::expand(module)?;
    if !module.layout_text.is_empty() {
        module.layout_text = match DataLayout::text_for_triple(&module.triple) {
            Some(_) => complete_layout(&module.layout_text, !module.triple.starts_with("r600")),
            None => host_layouts::complete(&module.layout_text, &module.triple),
        };
        module.layout = DataLayout::parse(&module.layout_text).map_err(|message| Error::new(0, message))?;
    }
    let mut sets = (0..module.tables.attr_set_count()).map(AttrSet::new);
    let has_strict_calls = sets.any(|set| module.tables.has_attr(set, AttrKind::StrictFp));
    for function in module.globals.functions().map(|(function, _)| function).collect::<Vec<_>>() {
        drop_unfit_attributes(module, function);
        if let Some(section) = take_string_attribute(module, function, IMPLICIT_SECTION) {
            module.globals[function].section = Some(module.tables.symbol(section));
        }
        if module.bodies.get(function).is_none() {
            continue;
        }
        if take_string_attribute(module, function, UNSAFE_ATOMICS).is_some_and(|value| value == b"true") {
            mark_unsafe_atomics(module, function);
        }
        if has_strict_calls && !module.tables.has_attr(module.function_attrs(function), AttrKind::StrictFp) {
            relax_strict_calls(module, function);
        }
    }
    Ok(())
}

/// The layout string of an older LLVM for an AMD GPU, with what has been added since.
fn complete_layout(old: &str, is_amdgcn: bool) -> String {
    let mut parts: Vec<&str> = old.split('-').collect();
    let mut require = |prefix: &str, part| {
        if !parts.iter().any(|known| known.starts_with(prefix)) {
            parts.push(part);
        }
    };
    require("G", "G1");
    if is_amdgcn {
        require("ni", "ni:7:8:9");
        require("p7", "p7:160:256:256:32");
        require("p8", "p8:128:128:128:48");
        require("p9", "p9:192:256:256:32");
        for part in &mut parts {
            match *part {
                "ni:7" | "ni:7:8" if old.ends_with(*part) => *part = "ni:7:8:9",
                "p8:128:128" => *part = "p8:128:128:128:48",
                _ => {}
            }
        }
    }
    if !parts.contains(&"m:e") {
        parts.insert(0, "m:e");
    }
    parts.join("-")
}

/// Removes the attributes of the result and parameters that their types cannot have.
fn drop_unfit_attributes(module: &mut Module, function: Global) {
    let (tables, data) = (&module.tables, &mut module.globals[function]);
    let (Some((result, params, _)), Some(function)) = (tables.signature(data.value_type), data.as_function_mut())
    else {
        return;
    };
    let fitting = |set, ty| tables.without_attrs(set, |attr| !fits_type(tables, attr, ty));
    let old = &tables[function.attrs];
    let result = fitting(old.result, result);
    let params: Vec<AttrSet> = old.params.iter().zip(params).map(|(&set, &ty)| fitting(set, ty)).collect();
    if result != old.result || *params != *old.params {
        function.attrs = tables.attr_list(old.function, result, &params);
    }
}

fn take_string_attribute(module: &mut Module, function: Global, key: &str) -> Option<Vec<u8>> {
    let (tables, attrs) = (&module.tables, module.function_attrs(function));
    let value = tables.string_value(attrs, key)?.to_vec();
    let is_key = |attr: &Attr| matches!(*attr, Attr::String(known, _) if tables[known] == *key.as_bytes());
    module.set_function_attrs(function, tables.without_attrs(attrs, is_key));
    Some(value)
}

fn mark_unsafe_atomics(module: &mut Module, function: Global) {
    let Some(body) = module.bodies.get_mut(function) else { return };
    let is_float_atomic = |&inst: &Inst| matches!(body[inst].op, Op::AtomicRmw(op, _) if op.is_float());
    for atomic in body.insts().filter(is_float_atomic).collect::<Vec<_>>() {
        for name in UNSAFE_ATOMIC_KINDS {
            body.attach(atomic, module.metadata.kind(&module.tables, name.as_bytes()), module.metadata.tuple(&[]));
        }
    }
}

/// Outside a `strictfp` function, `strictfp` on a call only ever meant `nobuiltin`.
fn relax_strict_calls(module: &mut Module, function: Global) {
    let (tables, globals) = (&module.tables, &module.globals);
    let Some(body) = module.bodies.get_mut(function) else { return };
    for inst in body.insts().collect::<Vec<_>>() {
        let callee = body.call(inst).and_then(|call| globals[call.callee_global(tables)?].name);
        let intrinsic = callee.and_then(|name| tables[name].strip_prefix(intrinsics::PREFIX));
        if let Op::Call(call) = &mut body[inst].op
            && !intrinsic.is_some_and(|name| name.starts_with(b"experimental.constrained."))
        {
            call.attrs = tables.with_function_attrs(call.attrs, relaxed(tables, tables[call.attrs].function));
        }
    }
}

fn relaxed(tables: &Tables, set: AttrSet) -> AttrSet {
    let others = tables.without_attrs(set, |attr| attr.kind() == Some(AttrKind::StrictFp));
    if others == set { set } else { tables.with_attrs(others, [Attr::Flag(AttrKind::NoBuiltin)]) }
}
