//! Which arguments of definitions and calls are passed in SGPRs. [`kernarg_abi::passing`] has the rule.

use kernarg_abi::passing::{Convention, Marks};
use kernarg_ir::{AttrKind, AttrList, CallView, CallingConv, Global, Module, Tables};

/// Whether `function` gets its parameter `index` in an SGPR, which makes it uniform.
pub fn is_sgpr_parameter(module: &Module, function: Global, index: usize) -> bool {
    let function = module.globals[function].as_function();
    function.is_some_and(|function| is_passed_in_sgpr(&module.tables, function.conv, &[function.attrs], index))
}

/// Whether `call` passes its argument `index` in an SGPR. The attributes of a direct callee count with the call's.
pub fn is_sgpr_argument(module: &Module, call: &CallView<'_>, index: usize) -> bool {
    is_passed_in_sgpr(&module.tables, call.call.conv, &attribute_lists(module, call), index)
}

/// The attributes that hold for a call: its own, and those of a callee that it calls directly with the right type.
pub(super) fn attribute_lists(module: &Module, call: &CallView<'_>) -> [AttrList; 2] {
    let callee =
        call.callee_global(&module.tables).filter(|&it| call.call.has_signature(module.globals[it].value_type));
    [call.call.attrs, callee.map_or(AttrList::EMPTY, |callee| module.attrs_of(callee))]
}

fn is_passed_in_sgpr(tables: &Tables, conv: CallingConv, lists: &[AttrList], index: usize) -> bool {
    let has = |kind| lists.iter().any(|&list| tables.has_attr(tables[list].param(index), kind));
    let marks = Marks { inreg: has(AttrKind::InReg), byval: has(AttrKind::ByVal) };
    conv.keyword().map_or(Convention::Ordinary, Convention::named).passes_in_sgpr(marks)
}
