//! `amdgpu-preload-kernel-arguments`: marks leading arguments `inreg`, and turns loads of hidden arguments into
//! parameters. [`Plan`] decides, with a reason for each argument; this module applies it.

use std::sync::OnceLock;

use hashbrown::HashMap;
use kernarg_abi::KernelFacts;
use kernarg_abi::hidden::HiddenArg;
use kernarg_abi::preload::Plan;
use kernarg_ir::{
    Attr, AttrKind, AttrList, AttrSet, Body, Entity, Global, GlobalKind, Module, Tables, Value, parallel,
};

use super::by_signature::{BySignature, signature_key};
use super::hidden_loads::{HiddenLoad, HiddenLoads};
use super::{hidden_parameters, is_amdgpu_kernel};
use crate::facts::{Memo, ModuleFacts};

/// Runs the pass as under `-amdgpu-kernarg-preload-count=count`.
pub fn run(module: &mut Module, facts: &ModuleFacts, count: u32) {
    let preloads = |&kernel: &Global| is_amdgpu_kernel(module, kernel) && facts.target(kernel).can_preload();
    let kernels: Vec<Global> = module.globals.order().iter().copied().filter(preloads).collect();
    let signatures = BySignature::new(module, &kernels, Memo::default, |memo, kernel| {
        let facts = facts.kernel_with(module, kernel, memo);
        Signature { plan: Plan::new(&facts, count), facts, checked_plan: OnceLock::new() }
    });
    let finder = HiddenLoads::new(module);
    let mut bodies = std::mem::take(&mut module.bodies);
    let appended = bodies.edit(&module.globals, |kernel, body| {
        let signature = signatures.get(kernel)?;
        let loads = if signature.plan.hidden_room > 0 { finder.under_opt(module, body) } else { Vec::new() };
        (!loads.is_empty()).then(|| (kernel, replace_loads(&module.tables, body, signature.checked_plan(), &loads)))
    });
    module.bodies = bodies;

    let mut hidden: Vec<&[HiddenArg]> = vec![&[]; module.globals.count()];
    appended.into_iter().flatten().for_each(|(kernel, args)| hidden[kernel.index()] = args);
    let key = |kernel: Global| (signature_key(module, kernel), hidden[kernel.index()].len());
    let (headers, indices) = parallel::map_distinct(&kernels, key, InRegMarker::default, |marker, kernel| {
        let (ty, attrs) = signature_key(module, kernel);
        let marked = marker.mark(&module.tables, attrs, signatures.get(kernel).map_or(0, |known| known.plan.marked));
        hidden_parameters::append_to_signature(&module.tables, ty, marked, hidden[kernel.index()])
    });
    for (kernel, index) in kernels.into_iter().zip(indices) {
        let data = &mut module.globals[kernel];
        if let GlobalKind::Function(function) = &mut data.kind {
            (data.value_type, function.attrs) = headers[index];
        }
    }
}

/// The plan for all kernels with one type and one list of attributes.
struct Signature {
    facts: KernelFacts,
    plan: Plan,
    checked_plan: OnceLock<Plan>,
}

impl Signature {
    /// The plan to append hidden parameters by. It is costly, and many kernels load no hidden argument.
    fn checked_plan(&self) -> &Plan {
        self.checked_plan.get_or_init(|| self.plan.clone().checked_against_selection(&self.facts))
    }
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
