//! Deletes the local functions that nothing live calls and whose address nothing takes.

use kernarg_ir::{Const, ConstKind, Entity, Global, Metadata, MetadataOperand, Module, Tables, Value};

use crate::passes::calls::CallGraph;

pub fn remove(module: &mut Module, graph: &CallGraph) {
    let mut is_dead = vec![false; graph.slots()];
    let mut live = Vec::new();
    for &function in graph.functions() {
        if graph.is_closed(function) { is_dead[function.index()] = true } else { live.push(function) }
    }
    while let Some(caller) = live.pop() {
        let callees = graph.calls_from(caller).iter().map(|call| call.callee);
        live.extend(callees.filter(|callee| std::mem::take(&mut is_dead[callee.index()])));
    }
    let dead: Vec<Global> = graph.functions().iter().copied().filter(|function| is_dead[function.index()]).collect();
    if !dead.is_empty() {
        forget_in_metadata(module, &is_dead);
        module.remove_globals(&dead);
    }
}

/// Metadata does not keep a function alive. Whatever constant there is made of a dead one becomes `poison`.
fn forget_in_metadata(module: &mut Module, is_dead: &[bool]) {
    let tables = &module.tables;
    let is_stale = stale_constants(tables, is_dead);
    let poison = |constant: Const| is_stale[constant.index()].then(|| tables.const_poison(tables[constant].ty));
    let forget = |metadata: &mut Metadata| {
        metadata.as_const().and_then(poison).map(|poison| *metadata = Metadata::Const(poison)).is_some()
    };
    module.bodies.edit(&module.globals, |_, body| {
        for operand in body.metadata_operands_mut() {
            match operand {
                MetadataOperand::Module(metadata) => _ = forget(metadata),
                MetadataOperand::ArgList(values) => {
                    values
                        .iter_mut()
                        .for_each(|value| *value = value.as_const().and_then(poison).map_or(*value, Value::Const));
                }
                MetadataOperand::Local(_) => {}
            }
        }
    });
    let mut changed = false;
    for node in module.metadata.nodes() {
        module.metadata[node].operands_mut().for_each(|operand| changed |= forget(operand));
    }
    if changed {
        module.unique_metadata();
    }
}

/// By [`Const`], whether it is made of the address of a dead function.
fn stale_constants(tables: &Tables, is_dead: &[bool]) -> Vec<bool> {
    let mut is_stale: Vec<bool> = Vec::with_capacity(tables.constant_count());
    for constant in (0..tables.constant_count()).map(Const::new) {
        is_stale.push(match &tables[constant].kind {
            ConstKind::Global(global) | ConstKind::BlockAddress(global, _) => is_dead[global.index()],
            kind => kind.operands().iter().any(|part| is_stale[part.index()]),
        });
    }
    is_stale
}
