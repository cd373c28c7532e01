//! LLVM's three kernel-argument passes, and the analyses beneath them.
//!
//! | Module | Job |
//! |---|---|
//! | [`attributor`] | `amdgpu-attributor` |
//! | [`preload`] | `amdgpu-preload-kernel-arguments` |
//! | [`lower`] | `amdgpu-lower-kernel-arguments` |
//! | [`calls`] | Who calls whom? |
//! | [`needs`] | Which implicit inputs does a function need, and why? |
//! | [`hidden_loads`] | Which loads of hidden arguments does LLVM find? |
//! | [`hidden_parameters`] | Appending hidden arguments to a signature |
//!
//! The analyses change nothing, and take a verified module of any dialect.

pub mod attributor;
mod by_signature;
pub mod calls;
pub mod hidden_loads;
pub mod hidden_parameters;
pub mod limits;
pub mod lower;
pub mod needs;
pub mod preload;

use kernarg_ir::{AttrKind, AttrSet, CallingConv, Global, Module, Tables};

/// Whether the preloading and lowering passes take `function` for a kernel. They leave `spir_kernel` alone.
fn is_amdgpu_kernel(module: &Module, function: Global) -> bool {
    module.globals[function].as_function().is_some_and(|function| function.conv == CallingConv::AMDGPU_KERNEL)
}

/// Whether the attributes of a function, call or parameter say `memory(none)` or `readnone`.
fn accesses_no_memory(tables: &Tables, attrs: AttrSet) -> bool {
    tables.has_attr(attrs, AttrKind::ReadNone) || tables.int_attr(attrs, AttrKind::Memory) == Some(0)
}
