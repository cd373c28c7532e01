//! `amdgpu-attributor`: infers function attributes over the call graph, and deletes dead local functions.
//!
//! Unlike LLVM's pass, it changes no body.

mod agprs;
mod bounds;
mod dead;

use hashbrown::HashMap;
use kernarg_abi::ImplicitInputs;
use kernarg_ir::{Attr, AttrList, AttrSet, Entity, Module, Tables, intrinsics};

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

    let mut sets: HashMap<(AttrSet, Inferred), AttrSet> = HashMap::new();
    let mut lists: HashMap<(AttrList, AttrSet), AttrList> = HashMap::new();
    for &function in graph.functions() {
        let opacity = graph.opacity(function);
        if opacity == Some(Opacity::Exempt)
            || opacity.is_some() && module.name_of(function).starts_with(intrinsics::PREFIX)
        {
            continue;
        }
        let index = function.index();
        let inferred = Inferred { waived: !needs.of(function), agprs: agprs[index], bounds: bounds[index] };
        let (tables, list, set) = (&module.tables, module.attrs_of(function), module.function_attrs(function));
        let set = *sets.entry((set, inferred)).or_insert_with(|| inferred.added_to(tables, set));
        if let Some(function) = module.globals[function].as_function_mut() {
            function.attrs = *lists.entry((list, set)).or_insert_with(|| tables.with_function_attrs(list, set));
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
    fn added_to(&self, tables: &Tables, set: AttrSet) -> AttrSet {
        let waivers = self.waived.attributes().map(|name| tables.string_attr(name, ""));
        let agprs = self.agprs.filter(|_| tables.string_value(set, agprs::ATTRIBUTE).is_none());
        let agprs = agprs.map(|count| list_attr(tables, agprs::ATTRIBUTE, &[count]));
        tables.with_attrs(set, agprs.into_iter().chain(waivers).chain(self.bounds.attributes(tables)))
    }
}

/// `"key"="1,2,3"`.
fn list_attr(tables: &Tables, key: &str, numbers: &[u32]) -> Attr {
    tables.string_attr(key, numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
}
