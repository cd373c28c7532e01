//! Work that kernels with the same type and attributes share.

use kernarg_ir::{AttrList, Entity, Global, Module, Type, parallel};

/// All of a function's header that decides its entry ABI.
pub fn signature_key(module: &Module, function: Global) -> (Type, AttrList) {
    (module.globals[function].value_type, module.attrs_of(function))
}

/// A value for each signature among some kernels.
pub struct BySignature<T> {
    pub values: Vec<T>,
    /// By [`Global`].
    indices: Vec<Option<usize>>,
}

impl<T: Send> BySignature<T> {
    /// Calls `make` on the first kernel of each signature, in parallel, with `scratch` state for each thread.
    pub fn new<S>(
        module: &Module,
        kernels: &[Global],
        scratch: impl Fn() -> S + Sync,
        make: impl Fn(&mut S, Global) -> T + Sync,
    ) -> Self {
        let (values, found) = parallel::map_distinct(kernels, |kernel| signature_key(module, kernel), scratch, make);
        let mut indices = vec![None; module.globals.count()];
        kernels.iter().zip(found).for_each(|(kernel, index)| indices[kernel.index()] = Some(index));
        Self { values, indices }
    }

    /// The value of one of the kernels.
    pub fn get(&self, kernel: Global) -> Option<&T> {
        Some(&self.values[(*self.indices.get(kernel.index())?)?])
    }
}
