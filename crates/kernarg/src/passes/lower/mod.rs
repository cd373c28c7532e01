//! `amdgpu-lower-kernel-arguments`: replaces the uses of a kernel's arguments with loads from the kernarg segment.
//!
//! Kernels with one signature share a [`Recipe`], which is made first because it interns metadata. The bodies are then
//! edited in parallel.

mod emit;
mod recipe;

use hashbrown::HashMap;
use kernarg_ir::{AttrKind, AttrList, Entity, Global, Module, Type, intrinsics};

use self::recipe::{Recipe, RecipeMaker};
use super::is_amdgpu_kernel;
use crate::facts::ModuleFacts;

const SEGMENT_PTR: &str = "llvm.amdgcn.kernarg.segment.ptr";

/// Runs the pass on every kernel.
pub fn run(module: &mut Module, facts: &ModuleFacts) {
    let is_lowered = |&function: &Global| {
        is_amdgpu_kernel(module, function)
            && !module.tables.has_attr(module.function_attrs(function), AttrKind::OptNone)
    };
    let kernels: Vec<Global> =
        module.bodies.iter(&module.globals).map(|(kernel, _)| kernel).filter(is_lowered).collect();

    let mut maker = RecipeMaker::default();
    let mut recipes: Vec<Recipe> = Vec::new();
    let mut known: HashMap<(Type, AttrList), Option<usize>> = HashMap::new();
    let mut recipe_of = vec![None; module.globals.count()];
    for kernel in kernels {
        let key = (module.globals[kernel].value_type, module.attrs_of(kernel));
        recipe_of[kernel.index()] = *known.entry(key).or_insert_with(|| {
            recipes.push(maker.make(module, facts, kernel)?);
            Some(recipes.len() - 1)
        });
    }
    if recipes.is_empty() {
        return;
    }

    let intrinsic = intrinsics::declare(module, SEGMENT_PTR, &[]);
    let common = emit::Common::new(module, intrinsic);
    let (tables, globals) = (&module.tables, &module.globals);
    module.bodies.edit(globals, |kernel, body| {
        if let Some(recipe) = recipe_of[kernel.index()] {
            let name = globals[kernel].name.map_or(&[][..], |name| &tables[name]);
            emit::lower(tables, &common, &recipes[recipe], name, body);
        }
    });
}
