//! Attributes that have a newer spelling.

use hashbrown::HashMap;

use crate::bitcode::{TARGET_MEMORY, Version};
use crate::{
    Attr, AttrKind, AttrList, AttrSet, Captures, Entity, MemoryAccess, MemoryEffects, MemoryLocation, Module, Op,
    Tables,
};

/// Respells the attributes of every function and call.
pub(super) fn upgrade(module: &mut Module) {
    let tables = &module.tables;
    let is_old_bitcode = Version::of_producer(module).is_some_and(|version| version < Version::REFERENCE);
    let lists = (0..tables.attr_list_count()).map(AttrList::new);
    let respelled: HashMap<AttrList, AttrList> =
        lists.filter_map(|old| Some((old, respell(tables, old, is_old_bitcode)?))).collect();
    if respelled.is_empty() {
        return;
    }
    let current = |list: AttrList| respelled.get(&list).copied().unwrap_or(list);
    for function in module.globals.data_mut().iter_mut().filter_map(|global| global.as_function_mut()) {
        function.attrs = current(function.attrs);
    }
    module.bodies.edit(&module.globals, |_, body| {
        for inst in body.all_insts_mut() {
            if let Op::Call(call) = &mut inst.op {
                call.attrs = current(call.attrs);
            }
        }
    });
}

/// `list` in LLVM 22's spelling, if that is another.
fn respell(tables: &Tables, list: AttrList, is_old_bitcode: bool) -> Option<AttrList> {
    let old = &tables[list];
    let function = if is_old_bitcode { without_target_memory(tables, old.function) } else { old.function };
    let function = with_memory_attribute(tables, function);
    if function == old.function && !old.params.iter().any(|&set| tables.has_attr(set, AttrKind::NoCapture)) {
        return None;
    }
    let params: Vec<AttrSet> = old.params.iter().map(|&set| with_captures_attribute(tables, set)).collect();
    Some(tables.attr_list(function, old.result, &params))
}

/// LLVM takes the `memory` of older bitcode to leave alone the locations that it could not name yet.
fn without_target_memory(tables: &Tables, set: AttrSet) -> AttrSet {
    let Some(old) = tables.int_attr(set, AttrKind::Memory).map(MemoryEffects) else { return set };
    let effects = TARGET_MEMORY.iter().fold(old, |effects, &target| effects.with(target, MemoryAccess::None));
    tables.with_attrs(set, [Attr::Int(AttrKind::Memory, effects.0)])
}

/// `nocapture` becomes `captures(none)`.
fn with_captures_attribute(tables: &Tables, set: AttrSet) -> AttrSet {
    let none = Attr::Int(AttrKind::Captures, Captures::empty().encode(Captures::empty()));
    let respell = |attr: &Attr| if attr.kind() == Some(AttrKind::NoCapture) { none.clone() } else { attr.clone() };
    tables.attr_set(tables[set].iter().map(respell))
}

/// `readonly`, `argmemonly` and their like become one `memory(...)`.
fn with_memory_attribute(tables: &Tables, set: AttrSet) -> AttrSet {
    let Some(effects) = tables[set].iter().filter_map(allowed_effects).reduce(|a, b| MemoryEffects(a.0 & b.0)) else {
        return set;
    };
    let others = tables.without_attrs(set, |attr| allowed_effects(attr).is_some());
    tables.with_attrs(others, [Attr::Int(AttrKind::Memory, effects.0)])
}

/// What an old memory attribute of a function allows.
fn allowed_effects(attr: &Attr) -> Option<MemoryEffects> {
    let only = |locations: &[MemoryLocation]| {
        locations.iter().fold(MemoryEffects(0), |effects, &location| effects.with(location, MemoryAccess::ReadWrite))
    };
    Some(match attr.kind()? {
        AttrKind::ReadNone => MemoryEffects::everywhere(MemoryAccess::None),
        AttrKind::ReadOnly => MemoryEffects::everywhere(MemoryAccess::Read),
        AttrKind::WriteOnly => MemoryEffects::everywhere(MemoryAccess::Write),
        AttrKind::ArgMemOnly => only(&[MemoryLocation::Argument]),
        AttrKind::InaccessibleMemOnly => only(&[MemoryLocation::Inaccessible]),
        AttrKind::InaccessibleMemOrArgMemOnly => only(&[MemoryLocation::Argument, MemoryLocation::Inaccessible]),
        _ => return None,
    })
}
