//! What `opt` 22 does to a module merely by loading it.
//!
//! Readers keep the dialect that they saw. This step turns it into LLVM 22's, and comes before
//! [`verify`](crate::verify()), so nothing here may assume more than the readers check.

mod attributes;
mod bitcode;
mod constant_expressions;
mod debug_info;
mod host_layouts;
mod intrinsics;
mod metadata;
mod one_definition;

use crate::{Body, DataLayout, Dialect, Error, Flags, Module, Op, Result};

/// Brings a module to the form that LLVM 22 gives it. Returns a warning if it had to drop the debug info.
pub fn upgrade(module: &mut Module) -> Result<Option<Error>> {
    if let Some(error) = module.dialect.newer_than_22.take() {
        return Err(error);
    }
    if module.dialect.producer.is_some() {
        bitcode::upgrade(module)?;
    } else {
        module.bodies.edit(&module.globals, |_, body| drop_flags_of_annotated_phis(body));
    }
    if module.layout_text.is_empty() {
        module.layout_text = DataLayout::text_for_triple(&module.triple).unwrap_or_default().to_owned();
    }
    attributes::upgrade(module);
    metadata::upgrade(module);
    intrinsics::upgrade(module)?;
    let warning = debug_info::upgrade(module)?;
    let dialect = std::mem::take(&mut module.dialect);
    module.dialect = Dialect { new_float_literals: false, splat_constants: true, is_upgraded: true, ..dialect };
    Ok(warning)
}

/// LLVM's text parser loses the fast-math flags of a phi that has an attachment. That is harmless, so we do too.
fn drop_flags_of_annotated_phis(body: &mut Body) {
    for index in 0..body.layout.len() {
        let block = body.layout[index];
        for at in 0..body[block].insts.len() {
            let inst = body[block].insts[at];
            if !matches!(body[inst].op, Op::Phi) {
                break;
            }
            if body[inst].dbg.is_some() || !body.attachments(inst).is_empty() {
                body[inst].flags = Flags::empty();
            }
        }
    }
}
