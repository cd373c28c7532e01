//! `amdgpu-lower-kernel-arguments`: replaces the uses of a kernel's arguments with loads from the kernarg segment.
//!
//! Kernels with one signature share a `Recipe`. Recipes are made in parallel, then the metadata that
//! they need is interned, and then the bodies are edited in parallel.

mod emit;
mod recipe;

use kernarg_ir::{AttrKind, Global, Module, intrinsics};

use self::recipe::RecipeMaker;
use super::by_signature::BySignature;
use super::is_amdgpu_kernel;
use crate::facts::{ModuleFacts, SEGMENT_POINTER};

/// Runs the pass on every kernel.
pub fn run(module: &mut Module, facts: &ModuleFacts) {
    let is_lowered = |&function: &Global| {
        is_amdgpu_kernel(module, function)
            && !module.tables.has_attr(module.function_attrs(function), AttrKind::OptNone)
    };
    let kernels: Vec<Global> =
        module.bodies.iter(&module.globals).map(|(kernel, _)| kernel).filter(is_lowered).collect();

    let make = |maker: &mut RecipeMaker, kernel| maker.make(module, facts, kernel);
    let recipes = BySignature::new(module, &kernels, RecipeMaker::default, make);
    if recipes.values.iter().all(Option::is_none) {
        return;
    }
    let metadata = recipe::load_metadata(module, recipes.values.iter().flatten());

    let intrinsic = intrinsics::declare(module, SEGMENT_POINTER, &[]);
    let common = emit::Common::new(module, intrinsic, metadata);
    let (tables, globals) = (&module.tables, &module.globals);
    module.bodies.edit(globals, |kernel, body| {
        if let Some(Some(recipe)) = recipes.get(kernel) {
            let name = globals[kernel].name.map_or(&[][..], |name| &tables[name]);
            emit::lower(tables, &common, recipe, name, body);
        }
    });
}
