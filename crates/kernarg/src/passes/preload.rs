//! `amdgpu-preload-kernel-arguments`: marks leading arguments `inreg`, and turns loads of hidden arguments into
//! parameters. [`Plan`] decides, with a reason for each argument; this module applies it.

use hashbrown::HashMap;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::preload::Plan;
use kernarg_ir::{Attr, AttrKind, AttrList, AttrSet, Body, Entity, Global, Module, Tables, Type, Value};

use super::hidden_loads::{HiddenLoad, HiddenLoads};
use super::{hidden_parameters, is_amdgpu_kernel};
use crate::facts::ModuleFacts;

/// Runs the pass as under `-amdgpu-kernarg-preload-count=count`.
pub fn run(module: &mut Module, facts: &ModuleFacts, count: u32) {
    let plans = plans(module, facts, count);
    let finder = HiddenLoads::new(module);
    let mut bodies = std::mem::take(&mut module.bodies);
    let appended = bodies.edit(&module.globals, |kernel, body| match &plans[kernel.index()] {
        Some(plan) if plan.hidden_room > 0 => {
            let loads = finder.under_opt(module, body);
            (kernel, replace_loads(&module.tables, body, plan, &loads))
        }
        _ => (kernel, &[][..]),
    });
    module.bodies = bodies;

    let mut hidden: Vec<&[HiddenArg]> = vec![&[]; plans.len()];
    appended.into_iter().for_each(|(kernel, args)| hidden[kernel.index()] = args);
    let mut marker = InRegMarker::default();
    let mut signatures: HashMap<(Type, AttrList, usize), (Type, AttrList)> = HashMap::new();
    for (index, (plan, hidden)) in plans.iter().zip(hidden).enumerate() {
        let (data, tables) = (&mut module.globals[Global::new(index)], &module.tables);
        let signature = data.value_type;
        let (Some(plan), Some(function)) = (plan, data.as_function_mut()) else { continue };
        let edited = *signatures.entry((signature, function.attrs, hidden.len())).or_insert_with(|| {
            let marked = marker.mark(tables, function.attrs, plan.marked);
            hidden_parameters::append_to_signature(tables, signature, marked, hidden)
        });
        function.attrs = edited.1;
        data.value_type = edited.0;
    }
}

/// By [`Global`], the plan of each kernel that can preload. It follows from the signature and attributes alone.
fn plans(module: &Module, facts: &ModuleFacts, count: u32) -> Vec<Option<Plan>> {
    let mut known: HashMap<(Type, AttrList), Plan> = HashMap::new();
    let mut plans = vec![None; module.globals.count()];
    for (kernel, function) in module.globals.functions() {
        if is_amdgpu_kernel(module, kernel) && facts.target(kernel).can_preload() {
            let plan = known.entry((module.globals[kernel].value_type, function.attrs)).or_insert_with(|| {
                let facts = facts.kernel(module, kernel);
                Plan::new(&facts, count).checked_against_selection(&facts)
            });
            plans[kernel.index()] = Some(plan.clone());
        }
    }
    plans
}

/// Appends the hidden parameters that `loads` call for and that fit, and returns them. As in LLVM, the loads stay.
fn replace_loads(tables: &Tables, body: &mut Body, plan: &Plan, loads: &[HiddenLoad]) -> &'static [HiddenArg] {
    let hidden = plan.hidden_parameters(loads.iter().map(|load| load.arg));
    if !hidden.is_empty() {
        let first = hidden_parameters::append_to_body(tables, body, hidden);
        let mut fields: Vec<Option<u8>> = vec![None; body.inst_count()];
        for HiddenLoad { load, arg } in loads {
            fields[load.index()] = hidden.iter().position(|known| known == arg).map(|field| field as u8);
        }
        body.replace_values(|value| Some(Value::Param(first + u32::from(fields[value.as_inst()?.index()]?))));
    }
    hidden
}

/// Adds `inreg` to parameters, and remembers what that makes of each set of attributes.
#[derive(Default)]
struct InRegMarker(HashMap<AttrSet, AttrSet>);

impl InRegMarker {
    /// `list` with `inreg` on the first `count` parameters.
    fn mark(&mut self, tables: &Tables, list: AttrList, count: usize) -> AttrList {
        let old = &tables[list];
        let mut params: Vec<AttrSet> = (0..count.max(old.params.len())).map(|index| old.param(index)).collect();
        for set in &mut params[..count] {
            *set = *self.0.entry(*set).or_insert_with(|| tables.with_attrs(*set, [Attr::Flag(AttrKind::InReg)]));
        }
        tables.attr_list(old.function, old.result, &params)
    }
}
