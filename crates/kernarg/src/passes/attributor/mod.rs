//! `amdgpu-attributor`: infers function attributes over the call graph, and deletes dead local functions.
//!
//! Unlike LLVM's pass, it changes no body.

mod agprs;
mod bounds;
mod dead;

use hashbrown::HashMap;
use kernarg_abi::ImplicitInputs;
use kernarg_ir::{Attr, AttrSet, Entity, Global, Module, Tables, intrinsics, parallel};

use self::bounds::Annotations;
use super::calls::{CallGraph, Opacity};
use super::needs::Needs;
use crate::facts::ModuleFacts;

/// Runs the pass.
pub fn run(module: &mut Module, facts: &ModuleFacts) {
    let graph = CallGraph::new(module);
    let needs = Needs::new(module, facts, &graph);
    let agprs = agprs::infer(module, facts, &graph);
    let bounds = bounds::infer(module, facts, &graph);

    let takes_attributes = |&function: &Global| match graph.opacity(function) {
        Some(Opacity::Exempt) => false,
        Some(_) => !module.name_of(function).starts_with(intrinsics::PREFIX),
        None => true,
    };
    let functions: Vec<Global> = graph.functions().iter().copied().filter(takes_attributes).collect();
    let key = |function: Global| {
        let index = function.index();
        (
            module.attrs_of(function),
            Inferred { waived: !needs.of(function), agprs: agprs[index], bounds: bounds[index] },
        )
    };
    let tables = &module.tables;
    let waivers = ImplicitInputs::ATTRIBUTES.map(|(input, name)| (input, tables.string_attr(name, "")));
    let (lists, indices) = parallel::map_distinct(&functions, key, HashMap::new, |sets, function| {
        let (list, inferred) = key(function);
        let old = tables[list].function;
        let new = *sets.entry((old, inferred)).or_insert_with(|| inferred.added_to(tables, old, &waivers));
        tables.with_function_attrs(list, new)
    });
    for (function, index) in functions.into_iter().zip(indices) {
        if let Some(function) = module.globals[function].as_function_mut() {
            function.attrs = lists[index];
        }
    }
    dead::remove(module, &graph);
}

/// The attributes that one function gets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Inferred {
    waived: ImplicitInputs,
    agprs: Option<u32>,
    bounds: Annotations,
}

impl Inferred {
    fn added_to(&self, tables: &Tables, set: AttrSet, waivers: &[(ImplicitInputs, Attr)]) -> AttrSet {
        let waivers = waivers.iter().filter(|(input, _)| self.waived.contains(*input)).map(|(_, attr)| attr.clone());
        let agprs = self.agprs.filter(|_| tables.string_value(set, agprs::ATTRIBUTE).is_none());
        let agprs = agprs.map(|count| list_attr(tables, agprs::ATTRIBUTE, &[count]));
        tables.with_attrs(set, agprs.into_iter().chain(waivers).chain(self.bounds.attributes(tables)))
    }
}

/// `"key"="1,2,3"`.
fn list_attr(tables: &Tables, key: &str, numbers: &[u32]) -> Attr {
    tables.string_attr(key, numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
}
