//! What `opt` 22 does to a module merely by loading it.
//!
//! Readers keep the dialect that they saw. This step turns it into LLVM 22's, and comes before
//! [`verify`](crate::verify()), so nothing here may assume more than the readers check.

mod attributes;
mod bitcode;
mod debug_info;
mod intrinsics;
mod metadata;

use crate::{DataLayout, Dialect, Error, Module, Result};

/// Brings a module to the form that LLVM 22 gives it. Returns a warning if it had to drop the debug info.
pub fn upgrade(module: &mut Module) -> Result<Option<Error>> {
    if let Some(error) = module.dialect.newer_than_22.take() {
        return Err(error);
    }
    if module.dialect.producer.is_some() {
        bitcode::upgrade(module)?;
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
